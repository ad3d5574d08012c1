//! Calls, constructions and fields, on any receiver and arguments.

use super::{FromValue, Object, Placed};
use crate::value::Destination;
use crate::{Arg, Args, Build, Field, Klass, Method, Module, Permit, Result, Value};
use std::mem::MaybeUninit;

impl Method {
    /// Calls the overload that the arguments select, on the object that `this` is or points to.
    ///
    /// # Safety
    /// This runs the library's code, so its own rules hold: pointers are valid, whatever it keeps
    /// outlives its use, and it frees nothing that a handle or a view still refers to.
    #[inline(always)]
    pub unsafe fn invoke<'a>(
        self,
        this: impl Into<Arg<'a>>,
        args: impl Args<'a>,
    ) -> Result<Value<'a>> {
        self.run(permit!(), &this.into(), args.into_list().as_ref())
    }

    /// Calls a static or free function, or a constructor.
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    #[inline(always)]
    pub unsafe fn call<'a>(self, args: impl Args<'a>) -> Result<Value<'a>> {
        self.run(permit!(), &Arg::VOID, args.into_list().as_ref())
    }
}

impl<'a> Arg<'a> {
    /// Calls a method of the object that this is or points to. An operator may be a free function.
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    #[inline(always)]
    pub unsafe fn call(self, name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
        self.call_by_name(permit!(), name, args)
    }
}

impl Build {
    /// Makes the module or finds it in the cache, and loads it.
    ///
    /// # Safety
    /// As for [`crate::load`], for the module and for each instance that is compiled later.
    pub unsafe fn load(&self) -> Result<Module> {
        self.run()?.load(permit!())
    }
}

impl Klass {
    /// A new object on the heap, by the constructor that the arguments select.
    ///
    /// # Safety
    /// As for [`Method::invoke`].
    #[inline(always)]
    pub unsafe fn create<'a>(self, args: impl Args<'a>) -> Result<Object> {
        let made = self.constructors().run(permit!(), &Arg::VOID, args.into_list().as_ref())?;
        // SAFETY: a constructor's result owns its object, and borrows nothing.
        Ok(Object(unsafe { made.detach() }))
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
        let made = plan.run_steps(permit!(), &Arg::VOID, args.as_ref(), Some(destination))?;
        // SAFETY: the result borrows only the storage, and `Placed` has that lifetime.
        Ok(Placed(unsafe { made.detach() }))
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
        fn general<T: FromValue>(field: Field, permit: Permit, object: Arg) -> Result<T> {
            T::from_value(permit, field.read(field.holder(permit, object)?)?)
        }
        let (permit, object) = (permit!(), object.into());
        match self.read_plain(&object) {
            Some(value) => T::from_value(permit, value),
            None => general(self, permit, object.copy_fields()),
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
        self.write(permit!(), object.into(), value.into())
    }
}
