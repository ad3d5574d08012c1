//! What conversions make for the length of a call, and what has to outlast it.

use super::{Arg, Form, Permit, Run, Value};
use crate::model::{Qualified, StandardKind, TypeKind};
use crate::sync::leak;
use crate::{Result, Type};
use std::cell::RefCell;
use std::marker::PhantomData;

enum Temporary {
    Object(Value<'static>),
    /// Words, so that any character type is aligned.
    Text(Vec<u32>),
    Array(Elements),
}

/// Objects side by side, of which `len` are alive.
struct Elements {
    ty: Type,
    first: *mut u8,
    bytes: usize,
    len: usize,
}

impl Drop for Elements {
    fn drop(&mut self) {
        // SAFETY: `hold_array` allocated the memory, and constructed `len` elements in it.
        unsafe {
            (0..self.len)
                .rev()
                .for_each(|at| _ = self.ty.destroy(self.first.add(at * self.ty.size())));
            self.ty.deallocate_bytes(self.first, self.bytes, true);
        }
    }
}

/// The temporaries of one call, destroyed last first as C++ does. None moves while it is held.
pub(crate) struct Temporaries {
    held: RefCell<Vec<Temporary>>,
    pub permit: Permit,
}

/// Temporaries that end before `'a` does.
pub(crate) struct Scope<'a> {
    pub temporaries: Temporaries,
    outer: PhantomData<&'a ()>,
}

impl Drop for Temporaries {
    #[inline]
    fn drop(&mut self) {
        while self.held.get_mut().pop().is_some() {}
    }
}

impl Temporary {
    fn holds(&self, address: usize) -> bool {
        let within = |first: *const u8, len| address.wrapping_sub(first.addr()) <= len;
        match self {
            Temporary::Text(words) => within(words.as_ptr().cast(), size_of_val(&**words)),
            Temporary::Array(array) => within(array.first, array.bytes),
            Temporary::Object(value) => {
                let run = crate::container::contiguous(value.as_arg());
                within(value.address(), value.ty().size())
                    || run.is_some_and(|it| within(it.first, it.len * it.element.ty.size()))
                    || value.kept.as_ref().is_some_and(|it| it.holds(address))
            }
        }
    }
}

/// Calls `visit` for each pointer or reference that a `ty` holds by value, with its offset and what
/// it points to, which is `void` if that is unknown.
pub(crate) fn each_pointer(ty: Type, offset: usize, visit: &mut dyn FnMut(usize, Type)) {
    const WORD: usize = size_of::<usize>();
    match ty.kind() {
        TypeKind::Pointer(to) | TypeKind::LvalueReference(to) | TypeKind::RvalueReference(to) => {
            visit(offset, to.ty)
        }
        TypeKind::Class(_) => {
            for part in ty.subobjects() {
                for field in part.ty.class().map_or(&[][..], |class| &class.fields) {
                    each_pointer(field.ty.ty, offset + part.offset + field.offset, visit);
                }
            }
        }
        TypeKind::Standard(standard) => match standard.kind {
            StandardKind::View { .. } | StandardKind::Iterator { .. } => {
                (0..ty.size() / WORD).for_each(|word| visit(offset + word * WORD, Type::VOID));
            }
            StandardKind::Composite { ref parts, .. } => {
                parts.iter().for_each(|part| each_pointer(part.ty.ty, offset + part.offset, visit));
            }
            StandardKind::Optional { value, .. } => each_pointer(value.ty, offset, visit),
            _ => {}
        },
        _ => {}
    }
}

impl Temporaries {
    #[inline]
    pub fn new(permit: Permit) -> Temporaries {
        Temporaries { held: RefCell::default(), permit }
    }

    /// The result of `body`, which keeps the temporaries if it would dangle without them.
    #[inline]
    pub fn scope<'a>(
        permit: Permit,
        body: impl for<'t> FnOnce(&'t Scope<'a>) -> Result<Value<'t>>,
    ) -> Result<Value<'a>> {
        let scope = Scope { temporaries: Temporaries::new(permit), outer: PhantomData };
        // SAFETY: it points into what lives for `'a`, or into a temporary, which it then keeps.
        let mut result = unsafe { body(&scope)?.detach() };
        let temporaries = scope.temporaries;
        if !temporaries.is_empty() && temporaries.are_reached_from(&result.arg, result.is_owned()) {
            temporaries.held.borrow_mut().extend(result.kept.take().map(|inner| {
                let mut holder = Value::VOID;
                *holder.kept = Some(inner);
                Temporary::Object(holder)
            }));
            *result.kept = Some(Box::new(temporaries));
        }
        Ok(result)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.held.borrow().is_empty()
    }

    /// Keeps `value`, and gives it as something that may be moved from if nothing else has it.
    pub fn hold<'t>(&'t self, value: Value<'t>) -> Arg<'t> {
        let mut arg = if value.is_owned() { value.arg.moved() } else { value.arg };
        arg.shape.is_owned = false;
        if value.is_owned() || value.has_temporaries() {
            // SAFETY: the permit vouches that what it points to is there for its destructor.
            self.held.borrow_mut().push(Temporary::Object(unsafe { value.detach() }));
        }
        arg
    }

    /// Keeps a copy of these characters, with a NUL after it.
    pub fn hold_text(&self, character: Type, bytes: &[u8]) -> Run {
        let mut words = vec![0; bytes.len() / 4 + 2];
        let first = words.as_mut_ptr().cast::<u8>();
        // SAFETY: the words have room for the bytes.
        unsafe { first.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.held.borrow_mut().push(Temporary::Text(words));
        let element = Qualified { is_const: true, ..Qualified::plain(character) };
        Run { element, first, len: bytes.len() / character.size().max(1) }
    }

    /// Keeps an array that is moved from `values`.
    pub fn hold_array(&self, ty: Type, values: &[Arg]) -> Result<Run> {
        let bytes = (values.len() * ty.size()).max(1);
        let first = ty.allocate_bytes(bytes, true)?.as_ptr();
        let mut array = Elements { ty, first, bytes, len: 0 };
        for value in values {
            // SAFETY: the memory has room for each value, whose type is checked.
            unsafe { ty.move_construct(first.add(array.len * ty.size()), value.storage_of(ty)?) }?;
            array.len += 1;
        }
        self.held.borrow_mut().push(Temporary::Array(array));
        let element = Qualified { is_const: true, ..Qualified::plain(ty) };
        Ok(Run { element, first, len: values.len() })
    }

    fn holds(&self, address: usize) -> bool {
        self.held.borrow().iter().any(|temporary| temporary.holds(address))
    }

    /// Whether `value` is, points into, or holds a pointer into one of them.
    fn are_reached_from(&self, value: &Arg, is_own_object: bool) -> bool {
        if !is_own_object || !value.shape.is_place() {
            let has_address = value.shape.is_place() || value.form() == Form::Pointer;
            return has_address && self.holds(value.address().addr());
        }
        let mut is_reached = false;
        each_pointer(value.ty(), 0, &mut |offset, _| {
            // SAFETY: the offset lies in the live object. The pointer may be unset, and is only compared.
            let pointer = unsafe { value.address().add(offset).cast::<[u8; 8]>().read_volatile() };
            is_reached |= self.holds(usize::from_ne_bytes(pointer));
        });
        is_reached
    }

    /// Keeps them for good if `object`, which no handle of ours owns, would dangle without them.
    pub fn leave_in(&self, object: &Arg) {
        if !self.is_empty() && self.are_reached_from(object, true) {
            leak(self.held.take());
        }
    }
}
