//! The elements of containers.

use super::anchor::{Census, Step};
use super::profile::{Profile, has_nodes};
use super::{Handle, Operand, call};
use crate::error::error;
use crate::model::Walks;
use crate::standard::{Adapter, Container};
use crate::{Arg, Form, Klass, Member, Method, Number, Result, Type, container};
use std::cell::Cell;

fn index_of(key: &Operand) -> Option<i128> {
    key.arg().number().and_then(Number::to_integer)
}

fn adapter_of(ty: Type) -> Option<Container> {
    match ty.adapter()? {
        Adapter::Container(container) => Some(container),
        _ => None,
    }
}

/// The `size` and `operator[]` of a class of the library that acts as an array.
fn array_methods(ty: Type) -> Option<(Method, Method)> {
    let class = Klass::of(ty).ok()?;
    let method = |name| match class.find_member(name) {
        Ok(Some(Member::Method(method))) => Some(method),
        _ => None,
    };
    let is_map = ["find", "contains"].into_iter().any(|name| method(name).is_some());
    let takes_index = |it: &Method| {
        it.functions().any(|it| {
            it.params
                .first()
                .is_some_and(|it| it.ty.referent().map_or(it.ty, |it| it.ty).scalar().is_some())
        })
    };
    let size = method("size").filter(|it| it.functions().any(|it| it.required() == 0));
    size.zip(method("operator[]").filter(takes_index)).filter(|_| !is_map)
}

impl Handle {
    /// Element `index` of this `container`, which is `element`.
    fn element(&self, container: &Arg, index: usize, element: Arg) -> Result<Handle> {
        let inside = element.address().addr().wrapping_sub(container.address().addr());
        Ok(match container.ty().subobjects().iter().any(|it| has_nodes(it.ty)) {
            _ if inside < container.ty().size() => self.part(container, element),
            true => self.reached(element, Some(Step::Node(Cell::new(Census::of(*container)?)))),
            false => self.reached(element, Some(Step::Index(index, adapter_of(container.ty())))),
        })
    }

    /// `value` as a part of an element, if it lies in one of this `object` or of a vector in it.
    pub(super) fn element_around(&self, object: &Arg, value: Arg) -> Option<Handle> {
        let within = |holder: &Arg| {
            let run = container::contiguous(*holder)?;
            let index = value.address().addr().wrapping_sub(run.first.addr())
                / run.element.ty.size().max(1);
            (index < run.len).then_some(index)
        };
        let part_of = |holder: &Handle, container: &Arg, index, element: Arg| {
            Some(holder.element(container, index, element).ok()?.part(&element, value))
        };
        if let Some(Adapter::Container(container)) =
            object.ty().adapter().filter(|_| object.shape.is_place())
        {
            let mapped =
                container.keys().and_then(|keys| keys.mapped).filter(|it| it.ty.ty == value.ty());
            let start = value.address().wrapping_sub(mapped.map_or(0, |it| it.offset));
            let index = match container.walks() {
                _ if !value.shape.is_place() => return None,
                Walks::Array => within(object)?,
                _ if has_nodes(object.ty()) => 0,
                _ => container::elements(*object).ok()?.position(|it| it.address() == start)?,
            };
            // SAFETY: a standard container refers only to its elements, or to a map's values.
            let element = unsafe { Arg::place(container.element(), start, value.is_const()) };
            return part_of(self, object, index, element);
        }
        let vectors = object.shape.is_place().then(|| &Profile::of(object.ty()).vectors)?;
        vectors.iter().find_map(|&(offset, ty)| {
            // SAFETY: the profile gives the place of a vector in the live object.
            let vector = unsafe { Arg::place(ty, object.address().add(offset), false) };
            let index = within(&vector)?;
            part_of(&self.part(object, vector), &vector, index, container::nth(vector, index).ok()?)
        })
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

    /// Whether a class acts as an array: it has `size()` and `operator[]`, and finds no keys.
    pub fn is_array(ty: Type) -> bool {
        array_methods(ty).is_some()
    }

    /// The length of a class of the library that acts as an array.
    ///
    /// # Safety
    /// As for [`call`].
    pub unsafe fn array_len(&self) -> Result<Option<usize>> {
        let object = self.arg()?;
        // SAFETY: passed on from the caller.
        array_methods(object.ty())
            .map(|(size, _)| unsafe { size.invoke(object, ()) }?.get())
            .transpose()
    }

    /// `self[key]`: of a standard container, an array, a pointer, or a class with an `operator[]`.
    ///
    /// # Safety
    /// As for [`call`], and a pointer has such an element.
    pub unsafe fn at(&self, key: &Operand) -> Result<Handle> {
        let object = self.arg()?;
        // SAFETY: passed on from the caller.
        unsafe {
            if let (Form::Pointer, Some(index)) = (object.form(), index_of(key)) {
                let first = object.object()?;
                if first.ty().size() == 0 {
                    return Err(error!(
                        Mismatch,
                        "a `{}` is only declared, so it cannot be read",
                        first.ty()
                    ));
                }
                let at = first
                    .address()
                    .wrapping_offset((index as isize).wrapping_mul(first.ty().size() as isize));
                return Ok(self.part(&object, Arg::place(first.ty(), at, first.is_const())));
            }
            let is_own = |it: Method| it.functions().any(|it| !it.is_implicit);
            if let Some(subscript) = object.own_method("operator[]").filter(|it| is_own(*it)) {
                return self.subscript(subscript, key);
            }
            if container::is_map(object) == Some(true)
                && let Some(pair) = container::find(object, key.arg())?
            {
                return Ok(self.element(&object, 0, pair)?.part(&pair, container::nth(pair, 1)?));
            }
            self.element(
                &object,
                index_of(key).unwrap_or(0) as usize,
                container::at(object, key.arg())?,
            )
        }
    }

    unsafe fn subscript(&self, subscript: Method, key: &Operand) -> Result<Handle> {
        // SAFETY: passed on from the caller.
        unsafe {
            let is_index = key.arg().ty().enumeration().is_none();
            let (Some(index), Some(len), true) = (index_of(key), self.array_len()?, is_index)
            else {
                return call(subscript, Some(self), std::slice::from_ref(key), &[]);
            };
            let Some(index) = usize::try_from(index).ok().filter(|&it| it < len) else {
                return Err(error!(Index, "index {index} is outside a `{}` of {len}", self.ty()));
            };
            let element = call(subscript, Some(self), &[Arg::integer(index as i128).into()], &[])?;
            let step = array_methods(self.ty()).map(|(size, _)| Step::Subscript {
                size,
                subscript,
                index,
            });
            match element.shape().is_place() && !element.is_owner() {
                true => Ok(self.reached(element.arg()?, step)),
                false => Ok(element),
            }
        }
    }

    /// What lies between two pointers or standard iterators that `begin()` and `end()` of this object
    /// gave. `None` for an iterator of any other kind.
    ///
    /// # Safety
    /// They are such a pair.
    pub unsafe fn between(&self, begin: &Handle, end: &Handle) -> Result<Option<Vec<Handle>>> {
        let (object, begin, end) = (self.place()?, begin.arg()?, end.arg()?);
        // SAFETY: the two are live iterators, and the caller vouches for what lies between them.
        unsafe {
            let (ty, is_const, first, last) = match begin.ty().adapter() {
                _ if begin.form() == Form::Pointer => {
                    (begin.ty(), begin.is_const(), begin.address(), end.address())
                }
                Some(Adapter::Iterator(cursor)) => {
                    let (element, first) = (cursor.element(), cursor.position(begin.address()));
                    let last = cursor.position(end.address());
                    if cursor.walks() != Walks::Array && first != last {
                        return self.walked_member(first, last, element.is_const).map(Some);
                    }
                    (element.ty, element.is_const, first, last)
                }
                _ => return Ok(None),
            };
            let addresses = (first.addr()..last.addr()).step_by(ty.size().max(1));
            Ok(Some(
                addresses
                    .map(|at| self.related(&object, Arg::place(ty, first.with_addr(at), is_const)))
                    .collect(),
            ))
        }
    }

    /// The elements from `first` to `last` of the container, among this object's fields, that has them.
    fn walked_member(&self, first: *mut u8, last: *mut u8, is_const: bool) -> Result<Vec<Handle>> {
        let class = Klass::of(self.ty())?;
        let fields = class.member_names().into_iter().filter_map(|name| class.field(name).ok());
        let containers =
            fields.filter(|it| matches!(it.ty().adapter(), Some(Adapter::Container(_))));
        for member in containers.map(|field| self.field(field)) {
            let member = member?;
            let member = if is_const {
                member.part(&member.arg()?, member.arg()?.to_const())
            } else {
                member
            };
            let is_at = |element: &Handle, at| element.arg().is_ok_and(|it| it.address() == at);
            let elements = member.elements()?.into_iter().skip_while(|it| !is_at(it, first));
            let found: Vec<_> = elements.take_while(|it| !is_at(it, last)).collect();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Err(error!(
            Unavailable,
            "a `{class}` cannot be walked, because its iterators belong to none of its own fields"
        ))
    }
}
