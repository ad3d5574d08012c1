//! [`Value`]: what an expression gives, and what a variable holds.

use crate::failure::{Failure, Result};
use metart::managed::{self, Edit, Handle, Operand, Permit};
use metart::{Arg, Field, Form, Klass, Member, Method, Number, Type, container};
use metart_remote::replica::{self, Reference, Returned};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Temporary,
    /// It belongs to a variable.
    Named,
    Moved,
}

#[derive(Clone)]
pub struct Value {
    pub handle: Rc<Handle>,
    /// Of a braced list.
    items: Option<Rc<[Value]>>,
    category: Category,
    /// The replicated object that it is, holds or points to. Changes then go through that.
    pub shared: Option<Reference>,
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Value {
        Value { handle: Rc::new(handle), items: None, category: Category::Temporary, shared: None }
    }
}

impl From<Returned> for Value {
    fn from(Returned { handle, reference }: Returned) -> Value {
        Value { shared: reference, ..handle.into() }
    }
}

impl Value {
    pub fn shared(handle: Rc<Handle>) -> Value {
        Value { handle, items: None, category: Category::Named, shared: None }
    }

    pub fn list(permit: Permit, items: Vec<Value>) -> Result<Value> {
        let list = Handle::list(permit, items.iter().map(|it| it.handle.clone()).collect())?;
        Ok(Value { items: Some(items.into()), ..list.into() })
    }

    pub fn replicated(reference: &Reference) -> Result<Value> {
        let handle = reference.lend(&reference.hold()?)?;
        Ok(Value { shared: Some(reference.clone()), ..handle.into() })
    }

    /// Another view of the same object, such as a pointer to it.
    pub fn viewed_as(&self, handle: Handle) -> Value {
        Value { shared: self.shared.clone(), ..handle.into() }
    }

    /// The type that a variable with this value would have in C++.
    pub fn type_of(arg: Arg) -> Option<Type> {
        match arg.form() {
            Form::Void | Form::Null | Form::List => None,
            Form::Text | Form::TerminatedText => metart::find_type("std::string").ok()?,
            Form::Pointer => arg.shape().pointed().map(Type::pointer_to),
            Form::Immediate | Form::Lvalue | Form::Rvalue => Some(arg.ty()),
        }
    }

    pub fn arg(&self) -> Result<Arg<'_>> {
        Ok(self.handle.arg()?)
    }

    pub fn operand(&self) -> Result<Operand<'_>> {
        let shape = self.handle.shape();
        if let Some(reference) = &self.shared {
            reference.lend(&reference.hold()?)?;
        }
        Ok(match &self.items {
            Some(items) => {
                Operand::list(items.iter().map(Value::operand).collect::<Result<Vec<_>>>()?)
            }
            None if !shape.is_place() && shape.form != Form::Pointer && !shape.is_text() => {
                self.arg()?.into()
            }
            None if self.is_movable() => self.handle.operand()?.moved(),
            None => self.handle.operand()?,
        })
    }

    pub fn named(self) -> Value {
        Value { category: Category::Named, ..self }
    }

    pub fn moved(self) -> Value {
        Value { category: Category::Moved, ..self }
    }

    pub fn into_const(self) -> Result<Value> {
        Ok(if self.handle.shape().is_place() {
            Value {
                shared: self.shared.as_ref().map(Reference::reader),
                ..self.handle.to_const()?.into()
            }
        } else {
            self
        })
    }

    /// Whether it is a new object that has no name yet.
    pub fn is_temporary(&self) -> bool {
        self.category == Category::Temporary && self.handle.is_owner()
    }

    /// Moving from a replicated object would change it outside its log.
    fn is_movable(&self) -> bool {
        self.category == Category::Moved && self.shared.is_none()
    }

    pub fn index(&self) -> Result<usize> {
        let number = self.arg()?.number().and_then(Number::to_integer);
        number
            .and_then(|it| it.try_into().ok())
            .ok_or_else(|| Failure::refused("this must be a whole number, 0 or more"))
    }

    /// The value as a variable stores it: an object is shared, and a number, pointer or string is
    /// copied.
    pub fn into_stored(self) -> Result<Value> {
        let arg = self.arg()?;
        if let Some(items) = &self.items {
            let items = items.iter().cloned().map(Value::into_stored).collect::<Result<_>>()?;
            return Value::list(self.handle.permit(), items);
        }
        Ok(match arg.number() {
            _ if !arg.shape().is_place() || self.is_temporary() && arg.ty().is_class() => self,
            Some(_) => self.handle.loaded()?.into(),
            None if self.is_movable() => self.handle.taken()?.into(),
            None if arg.ty().is_class() && container::is_text(arg.shape()) => {
                self.handle.copied()?.into()
            }
            None => self.loaded()?,
        })
    }

    /// The value of a pointer that lies in memory. Anything else is unchanged.
    fn loaded(&self) -> Result<Value> {
        let is_stored = self.handle.shape().is_place() && self.handle.ty().pointee().is_some();
        Ok(if is_stored { self.viewed_as(self.handle.loaded()?) } else { self.clone() })
    }

    /// A new `ty` with this value, which keeps what that points to. A pointer is held by value.
    pub fn converted(&self, ty: Type) -> Result<Value> {
        let (permit, arg) = (self.handle.permit(), self.arg()?);
        if let Some(target) = ty.pointee() {
            let pointer = self.handle.converted(ty)?.loaded()?;
            let is_same_object = !arg.is_null()
                && target.is_const == arg.loaded().is_const()
                && target.ty.is_class()
                && arg.loaded().ty().is_a(target.ty);
            return match is_same_object {
                true => Ok(self.viewed_as(self.handle.object()?.cast(target.ty)?.address_of()?)),
                false => Ok(self.viewed_as(pointer)),
            };
        }
        if arg.shape().is_place() && arg.ty() == ty {
            let is_moved = self.is_movable();
            return Ok(if is_moved { self.handle.taken() } else { self.handle.copied() }?.into());
        }
        let sources: Vec<&Value> =
            self.items.as_ref().map_or(vec![self], |items| items.iter().collect());
        let args = sources.iter().map(|it| it.arg()).collect::<Result<Vec<_>>>()?;
        match Klass::of(ty).map(Klass::constructors) {
            Ok(constructors) if ty.class().is_some() && constructors.accepts(&Arg::VOID, &args) => {
                Value::call(permit, constructors, None, &sources)
            }
            Ok(constructors)
                if ty.standard().is_some() && constructors.accepts(&Arg::VOID, &[]) =>
            {
                let made = Handle::blank(permit, ty)?;
                made.assign(&self.operand()?)?;
                Ok(made.into())
            }
            _ => Ok(self.handle.converted(ty)?.into()),
        }
    }

    fn owner(&self, (owner, member): (Option<Handle>, Member)) -> (Value, Member) {
        (owner.map_or_else(|| self.clone(), |it| self.viewed_as(it).named()), member)
    }

    /// The member of this name, and the object that has it: this one, or what it points to.
    pub fn member(&self, name: &str) -> Result<(Value, Member)> {
        Ok(self.owner(self.handle.member(name)?))
    }

    /// The same, without the search for a name to suggest.
    pub fn find_member(&self, name: &str) -> Option<(Value, Member)> {
        Some(self.owner(self.handle.find_member(name).ok()??))
    }

    /// A number is returned as an lvalue, so that a call can write to it.
    pub fn field(&self, field: Field) -> Result<Value> {
        if let Some(reference) = &self.shared {
            return Ok(reference.field(field)?.into());
        }
        let place = field.ty().storage_scalar().and_then(|_| self.handle.field_place(field).ok());
        Ok(place.map_or_else(|| self.handle.field(field), Ok)?.into())
    }

    /// The object that it is or points to, as its dynamic class.
    pub fn object(&self) -> Result<Value> {
        Ok(self.viewed_as(self.handle.object()?).named())
    }

    /// That object as a `class`.
    pub fn object_as(&self, class: Type) -> Result<Value> {
        Ok(self.viewed_as(self.handle.object()?.cast(class)?).named())
    }

    /// What an `optional` or a `variant` holds.
    pub fn held(&self) -> Result<Value> {
        let nothing = || Failure::refused(format!("the `{}` holds nothing", self.handle.ty()));
        self.handle.held()?.map(|it| self.viewed_as(it)).ok_or_else(nothing)
    }

    pub fn nth(&self, index: usize) -> Result<Value> {
        match &self.shared {
            Some(reference) => Ok(reference.nth(index)?.into()),
            None => Ok(self.handle.nth(index)?.into()),
        }
    }

    /// The end of its chain of `operator->` calls, if it has that operator.
    pub fn arrow(&self) -> Result<Option<Value>> {
        match &self.shared {
            Some(reference) => Ok(Some(reference.pointee()?.into())),
            None => Ok(self.handle.arrow()?.map(Value::from)),
        }
    }

    /// The replicated object that it is itself, for a change. A pointer or an `optional` only leads to one.
    fn shared_itself(&self) -> Result<Option<&Reference>> {
        let is_itself =
            |it: &Reference| self.handle.shape().is_place() && it.ty().is_a(self.handle.ty());
        match &self.shared {
            Some(reference) if !is_itself(reference) => Err(Failure::refused(
                "this leads into a replica: assign to the field or the element itself",
            )),
            shared => Ok(shared.as_ref()),
        }
    }

    /// What `[]` applies to. A class with no such operator may convert to a pointer.
    fn indexable(&self) -> Result<Value> {
        let arg = self.arg()?;
        let class =
            Klass::of(arg.ty()).ok().filter(|it| arg.shape().is_place() && it.def().is_some());
        let Some(class) = class.filter(|_| arg.own_method("operator[]").is_none()) else {
            return self.loaded();
        };
        let names = class
            .member_names()
            .into_iter()
            .filter(|it| it.starts_with("operator ") && it.ends_with('*'));
        let conversions =
            names.filter_map(|name| class.method(name).ok()).filter(|it| it.accepts(&arg, &[]));
        match conversions.min_by_key(|method| method.functions().all(|it| it.is_const)) {
            Some(conversion) => Value::call(self.handle.permit(), conversion, Some(self), &[]),
            None => Ok(self.clone()),
        }
    }

    pub fn at(&self, key: &Value) -> Result<Value> {
        if let Some(items) = &self.items {
            let outside = || Failure::refused(format!("the list has {} items", items.len()));
            return items.get(key.index()?).cloned().ok_or_else(outside);
        }
        let (container, key) = (self.indexable()?, key.operand()?);
        match container.shared_itself() {
            Ok(Some(reference)) => Ok(reference.at(&key)?.into()),
            Ok(None) => Ok(container.handle.at(&key)?.into()),
            Err(_) => Ok(container.handle.at(&key)?.into_const().into()),
        }
    }

    pub fn assign(&self, value: &Value) -> Result<()> {
        match self.shared_itself()? {
            Some(reference) => Ok(reference.assign(&value.operand()?)?),
            None => Ok(self.handle.assign(&value.operand()?)?),
        }
    }

    pub fn set_field(&self, field: Field, value: &Value) -> Result<()> {
        match &self.shared {
            Some(reference) => Ok(reference.set_field(field, &value.operand()?)?),
            None => Ok(self.handle.edit(Edit::Field(field, &value.operand()?))?),
        }
    }

    pub fn set_at(&self, key: &Value, value: &Value) -> Result<()> {
        let (container, key, value) = (self.indexable()?, key.operand()?, value.operand()?);
        match container.shared_itself()? {
            Some(reference) => Ok(reference.set_item(&key, &value)?),
            None => Ok(container.handle.edit(Edit::Set(&key, &value))?),
        }
    }

    pub fn call(
        permit: Permit,
        method: Method,
        this: Option<&Value>,
        args: &[&Value],
    ) -> Result<Value> {
        Value::call_by_names(permit, method, this, args, &[])
    }

    /// `names` name the last of `args`.
    pub fn call_by_names(
        permit: Permit,
        method: Method,
        this: Option<&Value>,
        args: &[&Value],
        names: &[String],
    ) -> Result<Value> {
        let operands = args.iter().map(|it| it.operand()).collect::<Result<Vec<_>>>()?;
        let names = Vec::from_iter(names.iter().map(|it| &**it));
        if let Some(reference) = this.and_then(|it| it.shared.as_ref()) {
            return Ok(reference.invoke(method, &operands, &names)?.into());
        }
        let this = this.map(|it| &*it.handle);
        let lent = Vec::from_iter(args.iter().filter_map(|it| it.shared.clone()));
        if !lent.is_empty() {
            return Ok(
                replica::call_with_parts(permit, method, this, &operands, &names, &lent)?.into()
            );
        }
        Ok(managed::Call::select(permit, method, this, &operands, &names)?
            .run(&|run| run())?
            .into())
    }
}
