//! What conversions make for the length of a call, and what has to outlast it.

use crate::model::{StandardKind, TypeKind};
use crate::sync::leak;
use crate::{Arg, Form, Result, Type, Value, container};
use std::ops::RangeInclusive;

enum Temporary {
    Object(Value<'static>),
    /// Words, so that any character type is aligned.
    Text(Box<[u32]>),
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

/// The temporaries of one call, destroyed last first as C++ does.
#[derive(Default)]
pub(crate) struct Temporaries(Vec<Temporary>);

impl Drop for Temporaries {
    #[inline]
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}

fn span(first: *const u8, len: usize) -> RangeInclusive<usize> {
    first.addr()..=first.addr() + len
}

impl Temporary {
    fn holds(&self, address: usize) -> bool {
        match self {
            Temporary::Text(words) => {
                span(words.as_ptr().cast(), size_of_val(&**words)).contains(&address)
            }
            Temporary::Array(array) => span(array.first, array.bytes).contains(&address),
            Temporary::Object(value) => {
                let run = container::contiguous(value.as_arg());
                span(value.address(), value.ty().size()).contains(&address)
                    || run.is_some_and(|it| {
                        span(it.first, it.len * it.element.ty.size()).contains(&address)
                    })
                    || value.kept.as_ref().is_some_and(|it| it.holds(address))
            }
        }
    }
}

/// Calls `visit` with the offset of each pointer or reference that a `ty` holds by value.
pub(super) fn each_pointer(ty: Type, offset: usize, visit: &mut dyn FnMut(usize)) {
    const WORD: usize = size_of::<usize>();
    match ty.kind() {
        TypeKind::Pointer(_) | TypeKind::LvalueReference(_) | TypeKind::RvalueReference(_) => {
            visit(offset)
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
                (0..ty.size() / WORD).for_each(|word| visit(offset + word * WORD));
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

/// Whether values of `ty` point to things that they do not own, as a `string_view` does.
pub(crate) fn is_view(ty: Type) -> bool {
    let mut has_pointer = false;
    if ty.is_trivial() {
        each_pointer(ty, 0, &mut |_| has_pointer = true);
    }
    has_pointer
}

impl Temporaries {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Keeps `value`, and gives it as something that may be moved from if nothing else has it.
    pub fn hold<'a>(&mut self, value: Value) -> Arg<'a> {
        let mut arg = Arg::new(value.arg.shape, value.arg.payload);
        if value.is_owned() || value.has_temporaries() {
            arg = if value.is_owned() { arg.moved() } else { arg };
            arg.shape.is_owned = false;
            // SAFETY: the arguments that it may point into outlive the call.
            self.0.push(Temporary::Object(unsafe { value.detach() }));
        }
        arg
    }

    /// Keeps a copy of `bytes` with a NUL of any width after it.
    pub fn hold_text(&mut self, bytes: &[u8]) -> *mut u8 {
        self.0.push(Temporary::Text(vec![0; bytes.len() / 4 + 2].into()));
        let Some(Temporary::Text(words)) = self.0.last_mut() else { unreachable!() };
        let first = words.as_mut_ptr().cast::<u8>();
        // SAFETY: the words have room for the bytes.
        unsafe { first.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        first
    }

    /// Keeps an array that is moved from `values`.
    ///
    /// # Safety
    /// Each value is a `ty` that may be moved from.
    pub unsafe fn hold_array(&mut self, ty: Type, values: &[Arg]) -> Result<*mut u8> {
        let bytes = (values.len() * ty.size()).max(1);
        let first = ty.allocate_bytes(bytes, true)?.as_ptr();
        let mut array = Elements { ty, first, bytes, len: 0 };
        for value in values {
            // SAFETY: the memory has room for each value, and the caller vouches for them.
            unsafe { ty.move_construct(first.add(array.len * ty.size()), value.storage()) }?;
            array.len += 1;
        }
        self.0.push(Temporary::Array(array));
        Ok(first)
    }

    fn holds(&self, address: usize) -> bool {
        self.0.iter().any(|temporary| temporary.holds(address))
    }

    /// Whether `value` is, points into, or holds a pointer into one of them.
    fn are_reached_from(&self, value: &Arg, is_own_object: bool) -> bool {
        if !is_own_object {
            let has_address = value.shape.is_place() || value.form() == Form::Pointer;
            return has_address && self.holds(value.address().addr());
        }
        let mut is_reached = false;
        each_pointer(value.ty(), 0, &mut |offset| {
            // SAFETY: the offset lies in the live object. The pointer may be unset, and is only compared.
            let pointer = unsafe { value.address().add(offset).cast::<[u8; 8]>().read_volatile() };
            is_reached |= self.holds(usize::from_ne_bytes(pointer));
        });
        is_reached
    }

    /// Hands them to `result` if it would dangle without them.
    pub fn leave_to(self, result: &mut Value) {
        if self.are_reached_from(&result.arg, result.is_owned()) {
            *result.kept = Some(Box::new(self));
        }
    }

    /// Keeps them for good if `object`, which no handle of ours owns, would dangle without them.
    pub fn leave_in(self, object: &Arg) {
        if !self.is_empty() && self.are_reached_from(object, true) {
            leak(self);
        }
    }
}
