//! The elements of containers.

use super::anchor::{Anchor, Step};
use super::profile::{Profile, has_nodes};
use super::raw::layout;
use super::{Handle, Operand, call};
use crate::error::error;
use crate::model::StandardKind;
use crate::standard::Adapter;
use crate::{Arg, Form, Method, Number, Result, container};

fn index_of(key: &Operand) -> Option<i128> {
    key.arg().number().and_then(Number::to_integer)
}

/// The `size` and `operator[]` of a class that is known to be a sequence.
#[inline]
fn sequence_methods(object: &Arg) -> Option<(Method, Method)> {
    let find = || object.own_method("size").zip(object.own_method("operator[]"));
    let is_sequence = object.ty().protocols().is_sequence && object.shape().is_place();
    is_sequence.then(|| *Profile::of(object.ty()).sequence_methods.get_or_init(find))?
}

impl Handle {
    /// `value`, which lies in the element at `start` of this node `container`.
    fn in_node(&self, container: &Arg, start: *mut u8, value: Arg) -> Handle {
        let has_own_allocator = container.ty().subobjects().iter().filter_map(|it| it.ty.standard()).any(|it| {
            matches!(&it.kind, StandardKind::Sequence { storage, .. } | StandardKind::Associative { storage, .. }
                if storage.upkeep.allocator.is_some())
        });
        let mut handle = self.beyond(value);
        handle.anchor = Some(Anchor::new(self, Step::Node(has_own_allocator.then_some(start))));
        handle
    }

    /// Element `index` of this `container`, which is `element`.
    fn element(&self, container: &Arg, index: usize, element: Arg) -> Result<Handle> {
        Ok(match container.ty().subobjects().iter().any(|it| has_nodes(it.ty)) {
            _ if layout::extent(container).contains(&element.address().addr()) => {
                self.part(container, element)
            }
            true => self.in_node(container, element.address(), element),
            false => self.reached(element, Some(Step::Index(index))),
        })
    }

    /// `value` as a part of an element, if it lies in one of this `object` or of a vector in it.
    pub(super) fn element_around(&self, object: &Arg, value: Arg) -> Option<Handle> {
        let address = value.address().addr();
        let position = |row: &Arg| match container::contiguous(*row) {
            Some(run) => layout::run_extent(run)
                .contains(&address)
                .then(|| (address - run.first.addr()) / run.element.ty.size()),
            None => container::elements(*row)
                .ok()?
                .position(|it| layout::extent(&it).contains(&address)),
        };
        let part_of = |holder: &Handle, row: &Arg, index| {
            let element = container::nth(*row, index).ok()?;
            Some(holder.element(row, index, element).ok()?.part(&element, value))
        };
        match object.adapter() {
            Some(Adapter::Container(_)) if !value.shape().is_place() => None,
            // A search would cost as much as the container is long.
            Some(Adapter::Container(it)) if has_nodes(object.ty()) => {
                let mapped =
                    it.keys().and_then(|keys| keys.mapped).filter(|it| it.ty.ty == value.ty());
                let offset =
                    mapped.map(|it| it.offset).or((it.element() == value.ty()).then_some(0))?;
                Some(self.in_node(object, value.address().wrapping_sub(offset), value))
            }
            Some(Adapter::Container(_)) => part_of(self, object, position(object)?),
            _ => layout::vectors(*object).find_map(|vector| {
                let index = position(&vector)?;
                part_of(&self.part(object, vector), &vector, index)
            }),
        }
    }

    /// The element of a vector, if it has so many.
    #[inline]
    pub fn vector_element(&self, index: usize) -> Option<Handle> {
        let element = self.arg().ok()?.span()?.get(index)?;
        Some(self.reached(element, Some(Step::Index(index))))
    }

    /// The element at `index`, whatever the container's keys are, or a part of a tuple.
    pub fn nth(&self, index: usize) -> Result<Handle> {
        let container = self.arg()?;
        self.element(&container, index, container::nth(container, index)?)
    }

    /// The elements of an array or a standard container. Those of a map are pairs.
    pub fn elements(&self) -> Result<Vec<Handle>> {
        let container = self.arg()?;
        container::elements(container)?
            .enumerate()
            .map(|(index, it)| self.element(&container, index, it))
            .collect()
    }

    /// The parts of a pair, a tuple, a `reference_wrapper` or the like.
    pub fn parts(&self) -> Result<Vec<Handle>> {
        let whole = self.arg()?;
        Ok(container::parts(whole)
            .into_iter()
            .flatten()
            .map(|it| self.related(&whole, it))
            .collect())
    }

    /// What an `optional` or a `variant` holds, if anything.
    pub fn held(&self) -> Result<Option<Handle>> {
        Ok(container::optional(self.arg()?).flatten().map(|it| self.reached(it, Some(Step::Held))))
    }

    /// The length of a class of the library that is known to be a sequence.
    pub fn array_len(&self) -> Result<Option<usize>> {
        let object = self.arg()?;
        let len = |(size, _)| self.permit().invoke(size, object, ())?.get();
        sequence_methods(&object).map(len).transpose()
    }

    /// The element of such a class, if it has so many.
    pub fn array_element(&self, index: usize) -> Result<Option<Handle>> {
        let object = self.arg()?;
        let Some((size, subscript)) = sequence_methods(&object) else { return Ok(None) };
        if index >= self.permit().invoke(size, object, ())?.get()? {
            return Ok(None);
        }
        let key = Arg::integer(index as i128);
        if subscript.functions().all(|it| it.result.ty.referent().is_some()) {
            let element = self.permit().invoke(subscript, object, [key])?;
            return Ok(Some(self.reached(element.as_arg(), Some(Step::Subscript(index)))));
        }
        let element = call(self.permit(), subscript, Some(self), &[key.into()])?;
        Ok(Some(match element.shape().is_place() && !element.is_owner() {
            true => self.reached(element.arg()?, Some(Step::Subscript(index))),
            false => element,
        }))
    }

    /// Where that element of this `object` is now.
    pub(super) fn array_address(&self, object: Arg, index: usize) -> Result<Option<*mut u8>> {
        let Some((size, subscript)) = sequence_methods(&object) else {
            return Ok(None);
        };
        let is_there = index < self.permit().invoke(size, object, ())?.get()?;
        let element = || self.permit().invoke(subscript, object, [Arg::integer(index as i128)]);
        is_there.then(|| Ok(element()?.address())).transpose()
    }

    /// `self[key]`: of a standard container, an array, a pointer, or a class with an `operator[]`.
    pub fn at(&self, key: &Operand) -> Result<Handle> {
        let (permit, object) = (self.permit(), self.arg()?);
        if let (Form::Pointer, Some(index)) = (object.form(), index_of(key)) {
            let ty = object.object(permit)?.ty();
            if ty.size() == 0 {
                return Err(error!(Mismatch, "a `{ty}` is only declared, so it cannot be read"));
            }
            let offset = (index as isize).wrapping_mul(ty.size() as isize);
            let pointer =
                Arg::pointer(ty, object.address().wrapping_offset(offset), object.is_const());
            return Ok(self.part(&object, pointer.object(permit)?));
        }
        let is_own = |it: &Method| it.functions().any(|it| !it.is_implicit);
        let is_of_library = object.ty().class().is_some();
        if let Some(subscript) =
            is_of_library.then(|| object.own_method("operator[]")).flatten().filter(is_own)
        {
            return self.subscript(subscript, key);
        }
        if container::is_map(object) == Some(true)
            && let Some(pair) = container::find(permit, object, key.arg())?
        {
            return Ok(self.in_node(&object, pair.address(), container::nth(pair, 1)?));
        }
        self.element(
            &object,
            index_of(key).unwrap_or(0) as usize,
            container::at(permit, object, key.arg())?,
        )
    }

    fn subscript(&self, subscript: Method, key: &Operand) -> Result<Handle> {
        let is_index = key.arg().ty().enumeration().is_none() && self.ty().protocols().is_sequence;
        let Some(index) = index_of(key).filter(|_| is_index) else {
            return call(self.permit(), subscript, Some(self), std::slice::from_ref(key));
        };
        match self.array_element(usize::try_from(index).unwrap_or(usize::MAX))? {
            Some(element) => Ok(element),
            None => {
                let len = self.array_len()?.unwrap_or(0);
                Err(error!(Index, "index {index} is outside a `{}` of {len}", self.ty()))
            }
        }
    }
}
