//! Makes objects of a class.

use super::members::{functions_of, overrides};
use crate::call::{Candidate, some_of};
use crate::error::error;
use crate::model::{Access, ClassKey, Custody, DefaultArgument, Param, unqualified};
use crate::{
    Arg, Args, Error, Field, Form, Klass, Method, Object, Placed, Result, Subobject, Type, Value,
    container,
};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// The fields that a braced list initialises, if the class is an aggregate with no base.
fn aggregate_fields(ty: Type) -> Option<Vec<Field>> {
    let class = ty.class()?;
    let is_open = |it: &crate::model::Field<crate::Live>| {
        it.access == Access::Public
            && !it.name.is_empty()
            && !it.ty.is_const
            && it.ty.ty.referent().is_none()
    };
    let is_aggregate = class.bases.is_empty()
        && !class.is_polymorphic
        && !class.fields.is_empty()
        && class.fields.iter().all(is_open)
        && class.constructors.iter().all(|it| it.is_implicit);
    let count = if class.key == ClassKey::Union { 1 } else { usize::MAX };
    is_aggregate.then(|| Klass::listed(ty).fields().take(count).collect())
}

/// # Safety
/// As for any [`crate::call::Native`] constructor.
unsafe fn initialise(this: Arg<'static>, args: &[Arg<'static>]) -> Result<Value<'static>> {
    let ty = this.ty();
    let given = Klass::listed(ty).fields().zip(args).filter(|(_, arg)| arg.form() != Form::Void);
    // SAFETY: passed on from the caller. The object is whole before any field is assigned.
    unsafe {
        ty.default_construct(this.address())?;
        for (field, arg) in given {
            field.set(this, *arg).inspect_err(|_| _ = ty.destroy(this.address()))?;
        }
    }
    Ok(Value::VOID)
}

pub(super) fn constructors(ty: Type) -> Method {
    let declared = ty.class().map_or(&[][..], |class| &class.constructors);
    let mut candidates: Vec<_> = declared.iter().map(|it| Candidate::new(it, None)).collect();
    if candidates.is_empty() {
        candidates = container::constructors(ty);
    }
    let name = unqualified(ty.name());
    if let Some(fields) = aggregate_fields(ty) {
        let param = |field: &Field| Param {
            name: field.name().to_owned(),
            ty: field.ty(),
            default: Some(DefaultArgument { text: "{}".to_owned(), constant: None }),
            custody: Custody::Unknown,
        };
        candidates.push(container::synthesize(
            ty,
            name,
            fields.iter().map(param).collect(),
            None,
            false,
            initialise,
        ));
    }
    Method::new(name, Some(ty), false, candidates)
}

impl Klass {
    /// The pure virtual methods that nothing in it overrides.
    pub fn pure_methods(self) -> Vec<&'static str> {
        let parts = self.ty().subobjects();
        let pure = |part: &'static Subobject| {
            let below =
                move || parts.iter().filter(move |it| it.ty != part.ty && it.contains(part));
            let declared =
                functions_of(part).iter().filter(|it| it.is_pure && it.declared_in.is_none());
            declared.filter(move |pure| {
                !below()
                    .flat_map(functions_of)
                    .any(|it| it.declared_in.is_none() && overrides(it, pure))
            })
        };
        parts.iter().flat_map(pure).map(|it| it.signature.as_str()).collect()
    }

    /// Why an abstract class has no objects.
    #[cold]
    pub(crate) fn abstract_error(self) -> Error {
        let pure = some_of(self.pure_methods().into_iter().map(|it| format!("\n  {it}")), "");
        let pure = if pure.is_empty() { "\n  its destructor" } else { &pure };
        error!(
            Unavailable,
            "`{self}` is abstract: create a class that derives from it and overrides{pure}"
        )
    }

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
        let (size, align) = (self.size(), self.align());
        if storage.len() < size || !storage.as_ptr().addr().is_multiple_of(align) {
            let (len, at) = (storage.len(), storage.as_ptr());
            return Err(error!(
                Range,
                "a `{self}` needs {size} bytes aligned to {align}, and was given {len} at {at:p}"
            ));
        }
        let args = args.into_list();
        let plan = self.constructors().select(&Arg::VOID, args.as_ref(), &[])?;
        // SAFETY: passed on from the caller, and the storage has been checked.
        unsafe {
            Ok(Placed(
                plan.run(&Arg::VOID, args.as_ref(), Some(NonNull::from(storage).cast()))?.detach(),
            ))
        }
    }
}
