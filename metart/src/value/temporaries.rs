//! The temporaries that conversions make for a call. A result that points into one keeps them.

use super::{Arg, Form, Permit, RawSlice, Value};
use crate::layout::Pointers;
use crate::sync::leak;
use crate::{Result, Type};
use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

pub(crate) enum Temporary {
    Object(Value<'static>),
    Unowned(#[expect(dead_code, reason = "it is only dropped")] Unowned),
    /// Words, so that any character type is aligned.
    Text(Vec<u32>),
    Array(Elements),
    /// The address of a function, and what keeps that callable.
    Code(usize, #[expect(dead_code, reason = "it is only dropped")] Box<dyn Any>),
}

/// A `unique_ptr` that releases its object before it is destroyed.
pub(crate) struct Unowned(Value<'static>);

impl Drop for Unowned {
    fn drop(&mut self) {
        if let Some(crate::standard::Adapter::Unique(unique)) = self.0.ty().adapter() {
            // SAFETY: the pointer is live, and ours to write.
            unsafe { unique.exchange(self.0.address(), std::ptr::null_mut()) };
        }
    }
}

thread_local! {
    /// While it is set, temporaries go here instead of being destroyed.
    static RETAINED: RefCell<Option<Vec<Temporary>>> = const { RefCell::new(None) };
}

/// Objects side by side, of which `len` are alive.
pub(crate) struct Elements {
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
        let held = self.held.get_mut();
        if !held.is_empty() {
            _ = RETAINED.try_with(|it| it.borrow_mut().as_mut().map(|all| all.append(held)));
        }
        while held.pop().is_some() {}
    }
}

impl Temporary {
    /// The memory of a text, or of an array and the type of its elements.
    pub fn extent(&self) -> (std::ops::Range<usize>, Option<Type>) {
        let (first, len, ty) = match self {
            Temporary::Text(words) => (words.as_ptr().addr(), size_of_val(&**words), None),
            Temporary::Array(array) => {
                (array.first.addr(), array.bytes, Some(array.ty).filter(|_| array.len > 0))
            }
            Temporary::Code(address, _) => (*address, 0, None),
            Temporary::Object(_) | Temporary::Unowned(_) => (0, 0, None),
        };
        (first..first + len, ty)
    }

    fn holds(&self, address: usize) -> bool {
        let within = |first: *const u8, len| address.wrapping_sub(first.addr()) <= len;
        match self {
            Temporary::Object(value) => {
                let elements = super::contiguous(value.as_arg());
                within(value.address(), value.ty().size())
                    || elements.is_some_and(|it| within(it.first, it.len * it.element.ty.size()))
                    || value.kept.as_ref().is_some_and(|it| it.holds(address))
            }
            _ => address.wrapping_sub(self.extent().0.start) <= self.extent().0.len(),
        }
    }
}

impl Temporaries {
    #[inline]
    pub fn new(permit: Permit) -> Temporaries {
        Temporaries { held: RefCell::default(), permit }
    }

    /// All the temporaries that `body` makes, for a caller that will find out how long they are needed.
    pub fn retained(body: impl FnOnce()) -> Vec<Temporary> {
        let outer = RETAINED.replace(Some(Vec::new()));
        body();
        RETAINED.replace(outer).unwrap_or_default()
    }

    /// Runs the library's code. The calls that its callbacks make have temporaries of their own.
    #[inline]
    pub fn apart<T>(body: impl FnOnce() -> T) -> T {
        let outer = RETAINED.try_with(RefCell::take).ok().flatten();
        let result = body();
        if outer.is_some() {
            RETAINED.set(outer);
        }
        result
    }

    /// Whether this runs within [`Temporaries::retained`].
    pub fn are_retained() -> bool {
        RETAINED.try_with(|it| it.borrow().is_some()) == Ok(true)
    }

    /// A `unique_ptr` of type `ty` that leads to `object` for the length of the call, and never owns it.
    pub fn hold_unowned<'t>(&'t self, ty: Type, object: Arg<'t>) -> Result<Arg<'t>> {
        let pointer = Unowned(super::Destination::heap(ty).adopt(self.permit, object)?);
        let arg = Arg::new(super::Shape::new(ty, Form::Lvalue, true), pointer.0.arg.payload);
        self.held.borrow_mut().push(Temporary::Unowned(pointer));
        Ok(arg)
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
        if !temporaries.is_empty()
            && !Self::are_retained()
            && temporaries.are_reached_from(&result.arg, result.is_owned())
        {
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
            // SAFETY: it is destroyed with the other temporaries, and under the permit what it points to lasts that long.
            self.held.borrow_mut().push(Temporary::Object(unsafe { value.detach() }));
        }
        arg
    }

    /// Keeps a copy of these characters, with a NUL after it.
    pub fn hold_text(&self, character: Type, bytes: &[u8]) -> RawSlice {
        let mut words = vec![0; bytes.len() / 4 + 2];
        let first = words.as_mut_ptr().cast::<u8>();
        // SAFETY: the words are enough for the bytes.
        unsafe { first.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.held.borrow_mut().push(Temporary::Text(words));
        let element = character.const_if(true);
        RawSlice { element, first, len: bytes.len() / character.size().max(1) }
    }

    /// Keeps `owner`, without which the function at `address` could not be called.
    pub fn hold_code(&self, address: *mut u8, owner: impl Any) {
        self.held.borrow_mut().push(Temporary::Code(address.addr(), Box::new(owner)));
    }

    /// Keeps a copy of a text, and gives that.
    pub fn hold_terminated<'t>(&'t self, text: &[u8]) -> Arg<'t> {
        let copy = self.hold_text(Type::of_scalar(crate::model::Scalar::Char), text);
        // SAFETY: the copy is held, and a NUL follows it.
        Arg::terminated_text(unsafe { std::slice::from_raw_parts(copy.first, text.len() + 1) })
    }

    /// Keeps an array that is moved from `values`.
    pub fn hold_array(&self, ty: Type, values: &[Arg]) -> Result<RawSlice> {
        let bytes = (values.len() * ty.size()).max(1);
        let first = ty.allocate_bytes(bytes, true)?.as_ptr();
        let mut array = Elements { ty, first, bytes, len: 0 };
        for value in values {
            // SAFETY: the memory is enough for each value, whose type is checked.
            unsafe { ty.move_construct(first.add(array.len * ty.size()), value.storage_of(ty)?) }?;
            array.len += 1;
        }
        self.held.borrow_mut().push(Temporary::Array(array));
        let element = ty.const_if(true);
        Ok(RawSlice { element, first, len: values.len() })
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
        Pointers::of(value.ty()).inline.iter().any(|&(offset, _)| {
            // SAFETY: the offset lies in the live object. The pointer may be unset, and is only compared.
            let pointer = unsafe { value.address().add(offset).cast::<[u8; 8]>().read_volatile() };
            self.holds(usize::from_ne_bytes(pointer))
        })
    }

    /// Leaks them if `object`, which no handle of ours owns, would dangle without them.
    pub fn leave_in(&self, object: &Arg) {
        if !self.is_empty() && !Self::are_retained() && self.are_reached_from(object, true) {
            leak(self.held.take());
        }
    }
}
