//! Handles to the elements of standard containers, and of the library's own sequences.

use super::classify::has_nodes;
use super::locator::{Locator, Relation};
use super::raw_reads::{extent, vectors};
use super::{Handle, Operand, call};
use crate::error::error;
use crate::model::StandardKind::{Associative, Sequence};
use crate::standard::Adapter;
use crate::sync::RefreshedTable;
use crate::{Arg, Form, Method, Number, Result, Type, Value, container};

fn index_of(key: &Operand) -> Option<i128> {
    key.arg().number().and_then(Number::to_integer)
}

/// The `size` and `operator[]` of a class that is known to be a sequence.
#[inline]
fn sequence_methods(object: &Arg) -> Option<(Method, Method)> {
    static CACHE: RefreshedTable<Option<(Method, Method)>> = RefreshedTable::new();
    let find = || object.own_method("size").zip(object.own_method("operator[]"));
    let is_sequence = object.ty().protocols().is_sequence && object.shape().is_place();
    is_sequence.then(|| *CACHE.get(object.ty().index(), find))?
}

fn has_custom_allocator(container: Type) -> bool {
    let mut kinds = container.subobjects().iter().filter_map(|it| Some(&it.ty.standard()?.kind));
    kinds.any(|kind| match kind {
        Sequence { storage, .. } | Associative { storage, .. } => {
            storage.upkeep.allocator.is_some()
        }
        _ => false,
    })
}

/// The index of the element of `container` that `address` lies in.
fn index_around(container: Arg, address: usize) -> Option<usize> {
    let Some(slice) = container::contiguous(container) else {
        return container::elements(container).ok()?.position(|it| extent(&it).contains(&address));
    };
    let index = address.checked_sub(slice.first.addr())?.checked_div(slice.element.ty.size())?;
    (index < slice.len).then_some(index)
}

/// A copy of the key that finds `element` in an adapted set or map, if there is such a key.
fn key_of(container: &Arg, element: Arg) -> Option<Value<'static>> {
    let class = container.collection().ty().adapted_container()?;
    (!class.def.is_multi).then_some(class.def.elements.find?)?;
    let is_map = container::is_map(*container)?;
    if is_map { container::parts(element)?.next()? } else { element }.copied().ok()
}

impl Handle {
    /// `value`, which lies in the element at `start` of this node-based container.
    fn in_node(&self, start: *mut u8, value: Arg) -> Handle {
        let mut handle = self.owned_elsewhere(value);
        let searched = has_custom_allocator(self.ty()).then_some(start);
        handle.locator = Some(Locator::new(self, Relation::Node(searched)));
        handle
    }

    /// The handle for `element`, which is at `index` in this `container`.
    fn element(&self, container: &Arg, index: usize, element: Arg) -> Handle {
        if container.collection().as_adapted().is_some() {
            let relation = key_of(container, element).map_or(Relation::Index(index), Relation::Key);
            self.dependent(element, Some(relation))
        } else if extent(container).contains(&element.address().addr()) {
            self.part(container, element)
        } else if container.ty().subobjects().iter().any(|it| has_nodes(it.ty)) {
            self.in_node(element.address(), element)
        } else {
            self.dependent(element, Some(Relation::Index(index)))
        }
    }

    /// `value` as a part of an element, if it lies in one of this `object` or of a vector in it.
    pub(super) fn in_element(&self, object: &Arg, value: Arg) -> Option<Handle> {
        let part_of = |holder: &Handle, container: Arg, index| {
            let element = container::nth(container, index).ok()?;
            Some(holder.element(&container, index, element).part(&element, value))
        };
        let address = value.address().addr();
        match object.adapter() {
            Some(Adapter::Container(_)) if !value.shape().is_place() => None,
            // The type tells which part of an element it is. A search would take linear time.
            Some(Adapter::Container(it)) if has_nodes(object.ty()) => {
                let mapped = it.keys().and_then(|it| it.mapped).filter(|it| it.ty.ty == value.ty());
                let whole = (it.element() == value.ty()).then_some(0);
                let offset = mapped.map(|it| it.offset).or(whole)?;
                Some(self.in_node(value.address().wrapping_sub(offset), value))
            }
            Some(Adapter::Container(_)) => part_of(self, *object, index_around(*object, address)?),
            _ => {
                let (vector, index) =
                    vectors(*object).find_map(|it| Some((it, index_around(it, address)?)))?;
                part_of(&self.part(object, vector), vector, index)
            }
        }
    }

    /// The element of a vector, if the index is in range.
    #[inline]
    pub fn vector_element(&self, index: usize) -> Option<Handle> {
        let element = self.arg().ok()?.span()?.get(index)?;
        Some(self.dependent(element, Some(Relation::Index(index))))
    }

    /// The element at `index`, whatever the container's keys are, or a part of a tuple.
    pub fn nth(&self, index: usize) -> Result<Handle> {
        let container = self.arg()?;
        match container::nth(container, index) {
            Ok(element) => Ok(self.element(&container, index, element)),
            Err(error) => {
                self.copied_elements()?.and_then(|it| it.into_iter().nth(index)).ok_or(error)
            }
        }
    }

    /// Constant copies of the elements of an adapted container, if they have no address.
    fn copied_elements(&self) -> Result<Option<Vec<Handle>>> {
        let Some(adapted) = self.arg()?.collection().as_adapted() else { return Ok(None) };
        let handle = |copy| self.link_element(Handle::new(self.permit(), copy)).into_const();
        Ok(adapted.copies()?.map(|all| all.into_iter().map(handle).collect()))
    }

    /// The elements of an array or a standard container. Those of a map are pairs.
    pub fn elements(&self) -> Result<Vec<Handle>> {
        let container = self.arg()?;
        let all = match container::elements(container) {
            Ok(all) => all.enumerate(),
            Err(error) => return self.copied_elements()?.ok_or(error),
        };
        Ok(all.map(|(index, it)| self.element(&container, index, it)).collect())
    }

    /// The parts of a pair, a tuple, a `reference_wrapper` or the like.
    pub fn parts(&self) -> Result<Vec<Handle>> {
        let whole = self.arg()?;
        let parts = container::parts(whole).into_iter().flatten();
        Ok(parts.map(|it| self.related(&whole, it)).collect())
    }

    /// What an `optional` or a `variant` holds, if anything.
    pub fn held(&self) -> Result<Option<Handle>> {
        let held = container::optional(self.arg()?).flatten();
        Ok(held.map(|it| self.dependent(it, Some(Relation::Held))))
    }

    /// The length of a class of the library's, if it is known to be a sequence.
    pub fn sequence_len(&self) -> Result<Option<usize>> {
        let object = self.arg()?;
        let len = |(size, _)| self.permit().invoke(size, object, ())?.get();
        sequence_methods(&object).map(len).transpose()
    }

    /// The `operator[]` of such a sequence, if the index is in range.
    #[inline]
    fn checked_subscript(&self, object: Arg, index: usize) -> Result<Option<Method>> {
        let Some((size, subscript)) = sequence_methods(&object) else { return Ok(None) };
        Ok((index < self.permit().invoke(size, object, ())?.get()?).then_some(subscript))
    }

    /// The element of such a sequence, if the index is in range.
    pub fn sequence_element(&self, index: usize) -> Result<Option<Handle>> {
        let (object, key) = (self.arg()?, Arg::integer(index as i128));
        let Some(subscript) = self.checked_subscript(object, index)? else { return Ok(None) };
        let located =
            |element: Arg| Some(self.dependent(element, Some(Relation::Subscript(index))));
        if subscript.functions().all(|it| it.result.ty.referent().is_some()) {
            return Ok(located(self.permit().invoke(subscript, object, [key])?.as_arg()));
        }
        let element = call(self.permit(), subscript, Some(self), &[key.into()])?;
        let is_reference = element.shape().is_place() && !element.is_owner();
        Ok(if is_reference { located(element.arg()?) } else { Some(element) })
    }

    /// Where that element of this `object` is now.
    pub(super) fn subscript_address(&self, object: Arg, index: usize) -> Result<Option<*mut u8>> {
        let Some(subscript) = self.checked_subscript(object, index)? else { return Ok(None) };
        Ok(Some(self.permit().invoke(subscript, object, [Arg::integer(index as i128)])?.address()))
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
        let subscript = object.ty().class().and_then(|_| object.own_method("operator[]"));
        if let Some(subscript) = subscript.filter(|it| it.functions().any(|it| !it.is_implicit)) {
            return self.subscript(subscript, key);
        }
        if container::is_map(object) == Some(true)
            && let Some(pair) = container::find(permit, object, key.arg())?
        {
            let value = container::nth(pair, 1)?;
            if object.collection().as_adapted().is_none() {
                return Ok(self.in_node(pair.address(), value));
            }
            let relation = match key_of(&object, pair) {
                Some(key) => Relation::Key(key),
                None => Relation::Node(Some(pair.address())),
            };
            return Ok(self.dependent(pair, Some(relation)).part(&pair, value));
        }
        if let (Some(_), None) = (object.as_adapted(), container::is_map(object))
            && let Some(index) = index_of(key).and_then(|it| usize::try_from(it).ok())
        {
            return self.nth(index);
        }
        let element = container::at(permit, object, key.arg())?;
        Ok(self.element(&object, index_of(key).unwrap_or(0) as usize, element))
    }

    /// The library's own `operator[]`. The index of a sequence is checked first.
    fn subscript(&self, subscript: Method, key: &Operand) -> Result<Handle> {
        let is_index = key.arg().ty().enumeration().is_none() && self.ty().protocols().is_sequence;
        let Some(index) = index_of(key).filter(|_| is_index) else {
            return call(self.permit(), subscript, Some(self), std::slice::from_ref(key));
        };
        self.sequence_element(usize::try_from(index).unwrap_or(usize::MAX))?.ok_or_else(|| {
            let len = self.sequence_len().ok().flatten().unwrap_or(0);
            error!(Index, "index {index} is outside a `{}` of {len}", self.ty())
        })
    }
}
