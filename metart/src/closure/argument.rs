//! [`Closure`]: a callable as an argument, and the C++ values that it converts to.

use super::{Callback, Handler, Invocation, Returned, Signature};
use crate::error::error;
use crate::model::{Function, Measured};
use crate::value::{Destination, Temporaries};
use crate::{Arg, Entry, Live, Result, Type, Value};
use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

/// Something that can be called, and that has no C++ type until it is given to a parameter or a field.
pub trait Callable {
    /// How many arguments it takes. See [`Signature::passed`].
    fn arity(&self) -> RangeInclusive<usize>;

    fn bind(&self, signature: &'static Signature) -> Result<Callback>;

    /// Its own address, if it is a C++ function of just that type.
    fn address(&self, _: &Function<Live>) -> Option<*mut u8> {
        None
    }
}

/// An argument for any `std::function` or function pointer whose parameters the callable can take.
///
/// A `std::function` keeps what it needs. A function pointer is the same each time, and is valid until
/// the closure is dropped.
pub struct Closure<'a> {
    callable: Box<dyn Callable + 'a>,
    ty: Type,
    bound: RefCell<Vec<Callback>>,
    /// Of the parameter or the field that it is being given to.
    measured: Cell<Measured>,
}

impl<'a> Closure<'a> {
    pub fn new(callable: impl Callable + 'a) -> Closure<'a> {
        Closure {
            ty: Type::callable(callable.arity()),
            callable: Box::new(callable),
            bound: RefCell::default(),
            measured: Cell::default(),
        }
    }

    /// Whether it has been converted to a function pointer, which ends with it.
    pub fn has_function_pointer(&self) -> bool {
        !self.bound.borrow().is_empty()
    }

    /// Tells `value`, if it is a closure, of the declaration that it is converted for next.
    /// Nearly no declaration has anything to tell, and each conversion leaves the closure with nothing.
    #[inline]
    pub(crate) fn declare(value: &Arg, measured: Measured) {
        if measured != Measured::default() {
            Closure::of(value).inspect(|it| it.measured.set(measured));
        }
    }

    fn of<'c>(value: &Arg<'c>) -> Option<&'c Closure<'c>> {
        // SAFETY: under the permit a pointer is valid, and one of such a type leads to a closure.
        value.ty().arity().and_then(|_| unsafe { value.address().cast::<Closure>().as_ref() })
    }
}

impl<'c> From<&'c Closure<'_>> for Arg<'c> {
    fn from(closure: &'c Closure<'_>) -> Self {
        Arg::pointer(closure.ty, std::ptr::from_ref(closure).cast_mut().cast(), false)
    }
}

/// A pointer to a function of type `ty`, for the closure `value`.
pub(crate) fn function_pointer<'t>(
    value: Arg<'t>,
    ty: Type,
    temporaries: &'t Temporaries,
) -> Result<Arg<'t>> {
    let closure = Closure::of(&value).ok_or_else(|| value.shape().is_not(ty))?;
    let measured = closure.measured.take();
    let own = ty.def().callback.as_ref().and_then(|it| closure.callable.address(&it.function));
    if let Some(address) = own {
        return Ok(Arg::pointer(ty, address, false));
    }
    let signature = Signature::of(ty)?.measuring(measured);
    let known =
        closure.bound.borrow().iter().find(|it| std::ptr::eq(it.signature(), signature)).cloned();
    let callback = match known {
        Some(known) => known,
        None => closure
            .callable
            .bind(signature)
            .inspect(|it| closure.bound.borrow_mut().push(it.clone()))?,
    };
    let address = callback.function_pointer()?;
    temporaries.hold_code(address, callback);
    Ok(Arg::pointer(ty, address, false))
}

/// Calls a C++ function that has the signature's own types.
struct Forward(Entry);

impl Handler for Forward {
    fn call(&self, call: &Invocation) -> Result<Returned> {
        call.forward(self.0, std::ptr::null_mut())
    }
}

/// A `std::function` of type `ty`, for a closure or for a function pointer with the same signature.
pub(crate) fn function_object<'t>(value: Arg, ty: Type) -> Result<Value<'t>> {
    let value = value.loaded();
    let closure = Closure::of(&value).map(|it| (it, it.measured.take()));
    let signature = Signature::of(ty)?;
    let callback = match (closure, value.ty().def().callback.as_deref()) {
        (Some((closure, measured)), _) => closure.callable.bind(signature.measuring(measured))?,
        _ if value.is_null() => return Destination::heap(ty).null(),
        (_, Some(def)) if def.function.has_types_of(signature.function()) => {
            let call = def.function.call.as_ref().map_err(|it| error!(Unavailable, "{it}"))?;
            Callback::new(signature, Forward(call.entry.with_target([value.address().addr(), 0])))
        }
        _ => return Err(value.shape().is_not(ty)),
    };
    // SAFETY: the entry constructs a `ty` around a callback of its signature.
    unsafe {
        Destination::heap(ty)
            .build(|at| signature.enter.call(callback.as_ptr().cast_mut().cast(), &[], at))
    }
}
