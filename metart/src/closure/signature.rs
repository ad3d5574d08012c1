//! [`Signature`]: what a callback has to know of the function that it stands for.

use crate::error::error;
use crate::invoke::result_shape;
use crate::model::{Function, Measured, Repr, TypeKind};
use crate::sync::{Memo, leak};
use crate::{Entry, Form, Live, Result, Shape, Type};
use std::ops::RangeInclusive;

/// The parameters and the result of a function pointer, a `std::function` or a virtual method.
pub struct Signature {
    function: &'static Function<Live>,
    /// See [`crate::model::CallbackType::enter`].
    pub(super) enter: Entry,
    /// Of each argument, as a handler gets it.
    pub(super) shapes: Box<[Shape]>,
    pub(crate) result: Shape,
    pub(crate) receiver: Option<Receiver>,
}

/// How one slot of a subclass's vtable leads to its object.
#[derive(Clone, Copy)]
pub(crate) struct Receiver {
    pub class: Type,
    /// From the object to the `this` that the slot is called with, and from that to the state.
    pub offset: usize,
    pub to_state: isize,
    /// The implementation that is overridden. It takes the whole object.
    pub base: Option<Entry>,
    /// The part of a covariant result that the slot's callers expect.
    pub result_base: Option<&'static crate::Subobject>,
}

fn is_user_data(ty: Type) -> bool {
    ty.pointee().is_some_and(|it| it.ty == Type::VOID)
}

impl Signature {
    pub(crate) fn new(
        function: &'static Function<Live>,
        enter: Entry,
        receiver: Option<Receiver>,
    ) -> &'static Signature {
        // The callee may move from an object that it gets by value.
        let shape = |ty: Type| match result_shape(ty) {
            shape if shape.is_place() && ty.referent().is_none() => {
                Shape { form: Form::Rvalue, ..shape }
            }
            shape => shape,
        };
        let shapes = function.params.iter().map(|it| shape(it.ty)).collect();
        leak(Signature {
            function,
            enter,
            shapes,
            result: result_shape(function.result.ty),
            receiver,
        })
    }

    /// That of a function type, or of a `std::function`.
    pub fn of(ty: Type) -> Result<&'static Signature> {
        static KNOWN: Memo<usize, &'static Signature> = Memo::new();
        let refusal = |reason: &str| {
            error!(Unavailable, "no callback can stand for a `{ty}`, because {reason}")
        };
        let def = ty
            .def()
            .callback
            .as_deref()
            .ok_or_else(|| refusal("no module describes its parameters"))?;
        let enter = *def.enter.as_ref().map_err(|reason| refusal(reason))?;
        Ok(KNOWN.get(std::ptr::from_ref(def).addr(), || Signature::new(&def.function, enter, None)))
    }

    /// The same, for a declaration that names these lengths.
    pub(super) fn measuring(&'static self, measured: Measured) -> &'static Signature {
        static KNOWN: Memo<(usize, Measured), &'static Signature> = Memo::new();
        let named = || Signature::new(leak(measured.apply(self.function)), self.enter, None);
        if measured.0 == 0 {
            self
        } else {
            KNOWN.get((std::ptr::from_ref(self).addr(), measured), named)
        }
    }

    #[inline(always)]
    pub fn function(&self) -> &'static Function<Live> {
        self.function
    }

    /// The parameters that a callable of this arity gets: all, or else all but each `void*`.
    pub fn passed(function: &Function<Live>, arity: &RangeInclusive<usize>) -> Option<Vec<usize>> {
        let all = 0..function.params.len();
        let fewer = || all.clone().filter(|&at| !is_user_data(function.params[at].ty)).collect();
        let passed: Vec<_> =
            if arity.contains(&all.len()) { all.clone().collect() } else { fewer() };
        arity.contains(&passed.len()).then_some(passed)
    }

    /// No less than the bytes of the arguments that a caller puts on the stack.
    pub(super) fn stack_bytes(&self) -> usize {
        // The result's address and `this` may take a register each.
        let (mut integers, mut floats) =
            (usize::from(self.result.is_place()) + usize::from(self.receiver.is_some()), 0);
        let (mut bytes, mut has_objects) = (8 * integers, false);
        for ty in self.function.params.iter().map(|it| it.ty) {
            let is_float = ty.scalar().is_some_and(|it| it.repr() == Repr::Float);
            let is_word = ty.size() <= 8 && !ty.is_class() && *ty.kind() != TypeKind::Bytes;
            *(if is_float { &mut floats } else { &mut integers }) += 1;
            has_objects |= !is_word;
            bytes += ty.size().next_multiple_of(8) + ty.align().saturating_sub(8);
        }
        if has_objects || integers > 6 || floats > 8 { bytes } else { 0 }
    }
}
