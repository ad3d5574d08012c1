//! Finds a member by its name, starting from a value rather than a class.

use crate::error::error;
use crate::model::{is_operator, unqualified};
use crate::{Arg, Error, Field, Klass, Member, Method, Result, Type, Value};

impl<'a> Arg<'a> {
    /// The member in this object's own type or, failing that, in its dynamic class.
    fn own_member(self, name: &str) -> Result<Option<(Arg<'a>, Member)>> {
        let find = |object: Arg<'a>| match object.shape.is_place() && object.ty().is_class() {
            true => Ok(object.ty().members().find(name)?.map(|member| (object, member))),
            false => Ok(None),
        };
        match find(self) {
            Ok(None) => find(self.most_derived()),
            Err(error) if error.kind() == crate::ErrorKind::NotFound => find(self.most_derived()),
            found => found,
        }
    }

    #[cold]
    fn unknown_member(self, what: &str, name: &str) -> Error {
        let class = Klass::of(self.most_derived().ty());
        class.map_or_else(|cause| cause, |class| class.ty().members().unknown(what, name))
    }

    /// The member of this name, and the object that has it: this one, or what it points to.
    ///
    /// # Safety
    /// A pointer is null or leads to an object that lives for `'a`.
    pub unsafe fn find_member(self, name: &str) -> Result<Option<(Arg<'a>, Member)>> {
        match self.own_member(name)? {
            // SAFETY: passed on from the caller.
            None if self.shape.pointed().is_some() => unsafe { self.object() }?.own_member(name),
            found => Ok(found),
        }
    }

    /// Like [`Arg::find_member`], but an unknown name is an error.
    ///
    /// # Safety
    /// As for [`Arg::find_member`].
    pub unsafe fn member(self, name: &str) -> Result<(Arg<'a>, Member)> {
        // SAFETY: passed on from the caller.
        unsafe {
            self.find_member(name)?
                .map_or_else(|| Err(self.object()?.unknown_member("member", name)), Ok)
        }
    }

    /// The field of this name in this very object.
    #[inline]
    pub fn field_named(self, name: &str) -> Result<Field> {
        match self.own_member(name)? {
            Some((_, Member::Field(field))) => Ok(field),
            Some((object, Member::Method(_))) => Klass::of(object.ty())?.field(name),
            None => Err(self.unknown_member("field", name)),
        }
    }

    /// The method that a call by name on this very object finds at once.
    #[inline(always)]
    pub fn own_method(&self, name: &str) -> Option<Method> {
        if self.shape.is_place() { self.ty().members().own_method(name) } else { None }
    }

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
        // SAFETY: passed on from the caller.
        unsafe {
            match plan {
                Some(plan) => plan.invoke(&self, args),
                None => self.unpacked().call_slowly(name, args).map(Value::unpacked),
            }
        }
    }

    #[inline(never)]
    unsafe fn call_slowly(self, name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        unsafe {
            if is_operator(name) {
                let operands = [&[self.object().unwrap_or(self)], args].concat();
                if let Some((method, false)) = operator(name, &operands) {
                    return method.call(&operands[..]);
                }
            }
            match self.find_member(name)? {
                Some((object, Member::Method(method))) => method.invoke(object, args),
                Some((object, Member::Field(_))) => {
                    Err(error!(Mismatch, "`{}::{name}` is a field, not a method", object.ty()))
                }
                None => Err(self.object()?.unknown_member("method", name)),
            }
        }
    }
}

/// The namespaces that argument-dependent lookup searches for a type, each ending in `::`.
fn namespaces(ty: Type) -> impl Iterator<Item = &'static str> {
    ty.subobjects().iter().flat_map(|part| {
        let outer = |scope: &&'static str| {
            let name = scope.strip_suffix("::").unwrap_or(scope);
            (!scope.is_empty()).then(|| &name[..name.len() - unqualified(name).len()])
        };
        std::iter::successors(Some(part.ty.name()), outer).skip(1)
    })
}

/// The overload set of an operator, such as `operator==`, that can take these operands, and whether
/// it is a member of the first. A free one is sought in the operands' namespaces.
pub fn operator(name: &str, operands: &[Arg]) -> Option<(Method, bool)> {
    let (first, rest) = operands.split_first()?;
    if let Ok(Some((object, Member::Method(method)))) = first.own_member(name)
        && method.accepts(&object, rest)
    {
        return Some((method, true));
    }
    let is_user_type = |it: &&Arg| it.ty().is_class() || it.ty().enumeration().is_some();
    let scopes = operands.iter().filter(is_user_type).flat_map(|it| namespaces(it.ty()));
    let mut free =
        scopes.filter_map(|scope| crate::lookup::loaded_function(&format!("{scope}{name}")));
    free.find(|method| method.accepts(&Arg::VOID, operands)).map(|method| (method, false))
}
