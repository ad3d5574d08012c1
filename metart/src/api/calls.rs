//! Calls, constructions and fields, on any receiver and arguments.

use super::{FromValue, Object, Placed};
use crate::value::Destination;
use crate::{Arg, Args, Field, Form, Klass, Method, Permit, Result, Value};
use std::mem::MaybeUninit;

impl Method {
    /// Calls the overload that the arguments pick, on the object that `this` is or points to.
    ///
    /// # Safety
    /// This runs the library's code, so its own rules hold: pointers are valid, whatever it keeps
    /// outlives its use, and it frees nothing that a handle or a view still stands for.
    #[inline(always)]
    pub unsafe fn invoke<'a>(
        self,
        this: impl Into<Arg<'a>>,
        args: impl Args<'a>,
    ) -> Result<Value<'a>> {
        let (this, args) = (this.into(), args.into_list());
        // SAFETY: passed on from the caller, and the plan was selected for these arguments.
        unsafe {
            match self.kept(&this, args.as_ref(), &[]) {
                Some(plan) => match plan.idle_outline() {
                    Some(outline) => outline.pass_as_given(&this, args.as_ref()),
                    None => plan
                        .convert_and_invoke(&this.copy_fields(), args.as_ref())
                        .map(Value::copy_fields),
                },
                None => self
                    .select_and_invoke(this.copy_fields(), args.as_ref())
                    .map(Value::copy_fields),
            }
        }
    }

    #[inline(never)]
    unsafe fn select_and_invoke<'a>(self, this: Arg<'a>, args: &[Arg<'a>]) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller, and the plan was selected for these arguments.
        unsafe { self.select(&this, args, &[])?.invoke(&this, args) }
    }

    /// Calls a static or free function, or a constructor.
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    #[inline(always)]
    pub unsafe fn call<'a>(self, args: impl Args<'a>) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        unsafe { self.invoke(Arg::VOID, args) }
    }
}

impl<'a> Arg<'a> {
    /// Calls a method of the object that this is or points to. An operator may be a free function.
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    #[inline(always)]
    pub unsafe fn call(self, name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
        let plan = match self.own_method(name) {
            Some(method) => method.kept(&self, args, &[]),
            None => None,
        };
        // SAFETY: passed on from the caller, and the plan was selected for these arguments.
        unsafe {
            match plan {
                Some(plan) => plan.invoke(&self, args),
                None => self.copy_fields().call_slowly(name, args).map(Value::copy_fields),
            }
        }
    }

    #[inline(never)]
    unsafe fn call_slowly(self, name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        unsafe {
            let permit = Permit::new();
            if self.form() == Form::Pointer
                && let Ok(object) = self.object(permit)
                && let Some(plan) =
                    object.own_method(name).and_then(|it| it.kept(&object, args, &[]))
            {
                return plan.invoke(&object, args);
            }
            if crate::model::is_operator(name) {
                let operands = [&[self.object(permit).unwrap_or(self)], args].concat();
                if let Some((method, false)) = crate::operator(name, &operands) {
                    return method.call(&operands[..]);
                }
            }
            let (object, method) = self.method_named(permit, name)?;
            method.invoke(object, args)
        }
    }
}

impl Klass {
    /// A new object on the heap, by the constructor that the arguments pick.
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    #[inline(always)]
    pub unsafe fn create<'a>(self, args: impl Args<'a>) -> Result<Object> {
        // SAFETY: passed on from the caller, and a constructor's result owns its object.
        unsafe { self.constructors().call(args).map(|made| Object(made.detach())) }
    }

    /// A new object in `storage`, which has at least [`Klass::size`] bytes and [`Klass::align`].
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    pub unsafe fn create_in<'a, 'storage>(
        self,
        storage: &'storage mut [MaybeUninit<u8>],
        args: impl Args<'a>,
    ) -> Result<Placed<'storage>> {
        let (destination, args) = (Destination::within(self.ty(), storage)?, args.into_list());
        let plan = self.constructors().select(&Arg::VOID, args.as_ref(), &[])?;
        // SAFETY: passed on from the caller, and the result owns its object in that storage.
        unsafe {
            Ok(Placed(
                plan.run(Permit::new(), &Arg::VOID, args.as_ref(), Some(destination))?.detach(),
            ))
        }
    }
}

impl Field {
    /// Its value as a number, a `String` or the like, in the object that `object` is or points to.
    ///
    /// # Safety
    /// That pointer is valid, as are those in the field if they are followed.
    #[inline(always)]
    pub unsafe fn get<'a, T: FromValue>(self, object: impl Into<Arg<'a>>) -> Result<T> {
        #[inline(never)]
        unsafe fn any<T: FromValue>(field: Field, object: Arg) -> Result<T> {
            // SAFETY: passed on from the caller.
            unsafe { T::from_value(field.read(field.holder(Permit::new(), object)?)?) }
        }
        let object = object.into();
        // SAFETY: passed on from the caller.
        unsafe {
            self.read_plain(&object)
                .map_or_else(|| any(self, object.copy_fields()), |it| T::from_value(it))
        }
    }

    /// Assigns to it, converting the value as a call would.
    ///
    /// # Safety
    /// As for [`super::Mut::set`].
    #[inline(always)]
    pub unsafe fn set<'a, 'v>(
        self,
        object: impl Into<Arg<'a>>,
        value: impl Into<Arg<'v>>,
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        self.write(unsafe { Permit::new() }, object.into(), value.into())
    }
}
