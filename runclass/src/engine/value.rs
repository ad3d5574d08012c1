//! [`Value`]: what an expression gives, and what a variable holds.
//!
//! Invariant: this is where statements reach the library's code. A statement is trusted as compiled
//! C++ would be; if it breaks the library's rules, the worker is lost and nothing else.

use crate::failure::{Failure, Result};
use metart::managed::{self, Edit, Handle, Operand};
use metart::{Arg, Field, Form, Klass, Member, Method, Number, Type, container};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Temporary,
    /// It is a variable's.
    Named,
    Moved,
}

#[derive(Clone)]
pub struct Value {
    handle: Rc<Handle>,
    /// Of a braced list.
    items: Option<Rc<[Value]>>,
    category: Category,
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Value {
        Value { handle: Rc::new(handle), items: None, category: Category::Temporary }
    }
}

impl Value {
    /// A number, `nullptr` or nothing.
    pub fn plain(arg: Arg<'static>) -> Value {
        // SAFETY: it points to nothing.
        Handle::new(unsafe { metart::Value::from_arg(arg) }).into()
    }

    pub fn text(bytes: &[u8]) -> Value {
        let buffer: Rc<[u8]> = [bytes, &[0]].concat().into();
        // SAFETY: the handle holds the buffer.
        unsafe { Handle::lent(Arg::terminated_text(&buffer), Box::new(buffer.clone())) }.into()
    }

    pub fn list(items: Vec<Value>) -> Result<Value> {
        let items: Rc<[Value]> = items.into();
        let args: Rc<[Arg]> = items.iter().map(Value::arg).collect::<Result<_>>()?;
        // SAFETY: the handle holds the arguments, and the items that they borrow from.
        let handle = unsafe {
            let held = std::mem::transmute::<Rc<[Arg<'_>]>, Rc<[Arg<'static>]>>(args.clone());
            Handle::lent(Arg::list(&args), Box::new((held, items.clone())))
        };
        drop(args);
        Ok(Value { items: Some(items), ..handle.into() })
    }

    /// A new `ty`, as `T{}` makes it.
    pub fn zero(ty: Type) -> Result<Value> {
        match Klass::of(ty) {
            Ok(class) => Value::call(class.constructors(), None, &[]),
            Err(_) if ty.pointee().is_some() => Value::plain(Arg::NULL).stored(ty),
            Err(_) if ty.storage_scalar().is_some() => {
                Value::plain(Arg::number_as(ty, Number::Integer(0))?).stored(ty)
            }
            Err(_) => Value::list(Vec::new())?.stored(ty),
        }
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

    fn operand(&self) -> Result<Operand<'_>> {
        let shape = self.handle.shape();
        Ok(match &self.items {
            Some(items) => {
                Operand::list(items.iter().map(Value::operand).collect::<Result<Vec<_>>>()?)
            }
            None if !shape.is_place() && shape.form != Form::Pointer => self.arg()?.into(),
            None if self.category == Category::Moved => self.handle.operand()?.moved(),
            None => self.handle.operand()?,
        })
    }

    /// Another view of the same memory, which keeps this value alive.
    fn viewed(&self, arg: Arg) -> Value {
        // SAFETY: each caller passes something that lives as long as this value.
        unsafe { Handle::lent(arg, Box::new(self.clone())) }.into()
    }

    pub fn named(self) -> Value {
        Value { category: Category::Named, ..self }
    }

    pub fn moved(self) -> Value {
        Value { category: Category::Moved, ..self }
    }

    pub fn into_const(self) -> Result<Value> {
        Ok(if self.handle.shape().is_place() { self.viewed(self.arg()?.to_const()) } else { self })
    }

    /// Whether it is a new object that has no name yet.
    pub fn is_temporary(&self) -> bool {
        self.category == Category::Temporary && self.handle.is_owner()
    }

    pub fn index(&self) -> Result<usize> {
        let number = self.arg()?.number().and_then(Number::to_integer);
        number
            .and_then(|it| it.try_into().ok())
            .ok_or_else(|| Failure::refused("this must be a whole number, 0 or more"))
    }

    /// What a variable holds of it: the same object, but its own number, pointer or string.
    pub fn kept(self) -> Result<Value> {
        let arg = self.arg()?;
        if let Some(items) = &self.items {
            return Value::list(items.iter().cloned().map(Value::kept).collect::<Result<_>>()?);
        }
        Ok(match arg.number() {
            _ if !arg.shape().is_place() || self.is_temporary() && arg.ty().is_class() => self,
            Some(number) => Value::plain(Arg::number_as(arg.ty(), number).or_else(|_| {
                Ok::<_, Failure>(Arg::integer(number.to_integer().unwrap_or_default()))
            })?),
            None if self.category == Category::Moved => self.handle.taken()?.into(),
            None if arg.ty().is_class() && container::is_text(arg.shape()) => {
                self.handle.copied()?.into()
            }
            None => self.loaded()?,
        })
    }

    /// The value of a pointer that lies in memory. Anything else is unchanged.
    fn loaded(&self) -> Result<Value> {
        let arg = self.arg()?;
        Ok(if arg.shape().is_place() && arg.ty().pointee().is_some() {
            self.viewed(arg.loaded())
        } else {
            self.clone()
        })
    }

    /// A new `ty` with this value, which keeps what that points to. A pointer is held by value.
    pub fn converted(&self, ty: Type) -> Result<Value> {
        let arg = self.arg()?;
        if let Some(target) = ty.pointee() {
            let pointer = self.stored(ty)?.loaded()?;
            let is_same_object = target.ty.is_class()
                && !arg.is_null()
                && target.is_const == arg.loaded().is_const();
            return if is_same_object && arg.loaded().ty().is_a(target.ty) {
                self.object()?.cast(target.ty)?.address()
            } else {
                Ok(pointer)
            };
        }
        if arg.shape().is_place() && arg.ty() == ty {
            return Ok(if self.category == Category::Moved {
                self.handle.taken()
            } else {
                self.handle.copied()
            }?
            .into());
        }
        let given: Vec<&Value> =
            self.items.as_ref().map_or(vec![self], |items| items.iter().collect());
        let args = given.iter().map(|it| it.arg()).collect::<Result<Vec<_>>>()?;
        match Klass::of(ty).map(Klass::constructors) {
            Ok(constructors) if ty.class().is_some() && constructors.accepts(&Arg::VOID, &args) => {
                Value::call(constructors, None, &given)
            }
            Ok(constructors)
                if ty.standard().is_some() && constructors.accepts(&Arg::VOID, &[]) =>
            {
                let made = Value::zero(ty)?;
                made.assign(self).map(|()| made)
            }
            _ => self.stored(ty),
        }
    }

    /// A new `ty` in memory with this value, even if that is a pointer.
    pub fn stored(&self, ty: Type) -> Result<Value> {
        // SAFETY: see the module's invariant.
        let made = Handle::new(unsafe { self.arg()?.converted(ty) }?);
        if ty.storage_scalar().is_some() || self.handle.shape().is_text() && ty.is_class() {
            return Ok(made.into());
        }
        let made = Rc::new(made);
        // SAFETY: the handle holds the object, and all that it may point to.
        Ok(unsafe { Handle::lent(made.arg()?, Box::new((made.clone(), self.clone()))) }.into())
    }

    /// The member of this name, and the object that has it: this one, or what it points to.
    pub fn member(&self, name: &str) -> Result<(Value, Member)> {
        let arg = self.arg()?;
        // SAFETY: see the module's invariant.
        let (owner, member) = unsafe { arg.member(name) }?;
        let is_itself =
            arg.shape().is_place() && (owner.ty(), owner.address()) == (arg.ty(), arg.address());
        Ok((if is_itself { self.clone() } else { self.object()?.cast(owner.ty())? }, member))
    }

    /// A number comes in place, so that a call can write to it.
    pub fn field(&self, field: Field) -> Result<Value> {
        let place = field.ty().storage_scalar().and_then(|_| self.field_place(field).ok());
        place.map_or_else(|| Ok(self.handle.field(field)?.into()), Ok)
    }

    pub fn field_place(&self, field: Field) -> Result<Value> {
        Ok(self.handle.field_place(field)?.into())
    }

    /// The object that it is or points to, as its dynamic class.
    pub fn object(&self) -> Result<Value> {
        // SAFETY: see the module's invariant.
        Ok(Value::from(unsafe { self.handle.object() }?).named())
    }

    /// What an `optional` or a `variant` holds.
    pub fn held(&self) -> Result<Value> {
        let nothing = || Failure::refused(format!("the `{}` holds nothing", self.handle.ty()));
        self.handle.held()?.map(Value::from).ok_or_else(nothing)
    }

    pub fn cast(self, class: Type) -> Result<Value> {
        Ok(if self.handle.ty() == class {
            self
        } else {
            // SAFETY: an object is cast only where it has such a part.
            unsafe { self.handle.cast(class) }?.into()
        })
    }

    /// The same address, as a pointer to `target`.
    pub fn reinterpreted(&self, target: Type) -> Result<Value> {
        let pointer = self.arg()?.loaded();
        Ok(self.viewed(Arg::pointer(target, pointer.address(), pointer.is_const())))
    }

    pub fn address(&self) -> Result<Value> {
        Ok(self.handle.address_of()?.into())
    }

    pub fn nth(&self, index: usize) -> Result<Value> {
        Ok(self.handle.nth(index)?.into())
    }

    /// What `[]` applies to. A class with no such operator may convert to a pointer.
    fn indexable(&self) -> Result<Value> {
        let arg = self.arg()?;
        let class =
            Klass::of(arg.ty()).ok().filter(|it| arg.shape().is_place() && it.def().is_some());
        let Some(class) = class.filter(|it| it.method("operator[]").is_err()) else {
            return self.loaded();
        };
        let names = class
            .member_names()
            .into_iter()
            .filter(|it| it.starts_with("operator ") && it.ends_with('*'));
        let conversions =
            names.filter_map(|name| class.method(name).ok()).filter(|it| it.accepts(&arg, &[]));
        match conversions.min_by_key(|method| method.functions().all(|it| it.is_const)) {
            Some(conversion) => Value::call(conversion, Some(self), &[]),
            None => Ok(self.clone()),
        }
    }

    pub fn at(&self, key: &Value) -> Result<Value> {
        if let Some(items) = &self.items {
            let outside = || Failure::refused(format!("the list has {} items", items.len()));
            return items.get(key.index()?).cloned().ok_or_else(outside);
        }
        // SAFETY: see the module's invariant.
        Ok(unsafe { self.indexable()?.handle.at(&key.operand()?) }?.into())
    }

    pub fn assign(&self, value: &Value) -> Result<()> {
        self.edit(Edit::Assign(&value.operand()?))
    }

    pub fn set_field(&self, field: Field, value: &Value) -> Result<()> {
        self.edit(Edit::Field(field, &value.operand()?))
    }

    pub fn set_at(&self, key: &Value, value: &Value) -> Result<()> {
        self.indexable()?.edit(Edit::Set(&key.operand()?, &value.operand()?))
    }

    fn edit(&self, edit: Edit) -> Result<()> {
        // SAFETY: see the module's invariant.
        Ok(unsafe { self.handle.edit(edit) }?)
    }

    pub fn call(method: Method, this: Option<&Value>, args: &[&Value]) -> Result<Value> {
        let operands = args.iter().map(|it| it.operand()).collect::<Result<Vec<_>>>()?;
        // SAFETY: see the module's invariant.
        Ok(unsafe { managed::call(method, this.map(|it| &*it.handle), &operands, &[]) }?.into())
    }
}
