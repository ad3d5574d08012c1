//! Carries an operation out, by the rules of [`metart::managed`].

use super::{Action, Operation, Scope};
use crate::arguments::{Argument, Objects, Wanted};
use crate::encoding::{MAX_ITEMS, too_many_items};
use crate::error::error;
use crate::results::{self, Produced};
use crate::value::{Arguments, Value};
use metart::managed::parameters::{bare, fitting, item_types, parameter_types, written_type};
use metart::managed::{self, Call, Edit, Elements, Handle, Operand, Operator, Permit};
use metart::model::templates::DeferredKind;
use metart::print::Style;
use metart::{Arg, Field, Form, Klass, Member, Method, Module, Result, Symbol, Type, container};
use std::rc::Rc;
use ustream::handles;

pub struct Run<'s, O> {
    pub permit: Permit,
    pub scope: &'s mut dyn Scope<O>,
    pub written: Vec<(usize, Produced)>,
}

impl<O> Objects<O> for Run<'_, O> {
    fn object(&mut self, reference: &O) -> Result<Rc<Handle>> {
        self.scope.object(reference)
    }

    fn load(&mut self, permit: Permit, stream: &[u8]) -> Result<Handle> {
        self.scope.allow(Action::Load(stream))?;
        handles::load(permit, stream)
    }
}

const NOTHING: Produced = Produced::Plain(Value::Null);

fn truth(answer: bool) -> Produced {
    Produced::Plain(Value::Bool(answer))
}

fn listed(elements: Elements) -> Result<Produced> {
    let all = elements.take(MAX_ITEMS + 1).collect::<Result<Vec<_>>>()?;
    (all.len() <= MAX_ITEMS).then_some(Produced::Elements(all)).ok_or_else(too_many_items)
}

/// The lazy module that knows a name, which it may not have described.
pub(crate) fn deferred(name: &str) -> Option<(Module, DeferredKind)> {
    metart::modules().into_iter().find_map(|module| Some((module, module.deferred(name)?)))
}

/// What a qualified name stands for. An instance of a template is fetched, or compiled if that is allowed.
pub(crate) fn symbol(name: &str) -> Result<Option<Symbol>> {
    match (metart::find(name)?, deferred(name)) {
        (None, Some((module, DeferredKind::Plain))) => module.instantiate(name).map(Some),
        // C++ deduces its arguments from those of the constructor.
        (None, Some(_)) => Ok(Some(Symbol::Function(Method::by_compiler(name)))),
        (found, _) => Ok(found),
    }
}

/// Whether it is an instance of a template, whose `operator<<` may be compiled later.
pub(crate) fn is_instance(ty: Type) -> bool {
    ty.class().is_some_and(|it| it.adapter.is_none())
        && ty.name().contains('<')
        && metart::templates::is_active()
}

fn function(name: &str) -> Result<Method> {
    metart::get_function(name).or_else(|error| match symbol(name)? {
        Some(Symbol::Function(function)) => Ok(function),
        _ => Err(error),
    })
}

/// For a class's own, the error suggests one of its members.
fn variable(name: &str) -> Result<Field> {
    metart::get_variable(name).or_else(|error| match metart::find_type(metart::enclosing(name)) {
        Ok(Some(class)) if class.class().is_some() => {
            Klass::of(class)?.field(metart::model::unqualified(name))
        }
        _ => Err(error),
    })
}

/// A derived class may have no entry of its own for a protocol.
fn by_nearest_base<T>(object: Arg, ask: impl Fn(&Arg) -> Option<Result<T>>) -> Result<T> {
    let lacking = || error!(Mismatch, "a `{}` does not have this operation", object.ty());
    let mut bases = object.ty().subobjects().iter();
    bases.find_map(|base| ask(&object.cast(base.ty).ok()?)).ok_or_else(lacking)?
}

/// The types that an element of a container, or the value of a map, may be meant for.
fn element_types(container: &Handle) -> Vec<Type> {
    let elements = item_types(container.ty());
    match container.arg().ok().and_then(container::is_map) {
        Some(true) => elements.into_iter().filter_map(|pair| item_types(pair).pop()).collect(),
        _ => elements,
    }
}

impl<O> Run<'_, O> {
    fn argument(&mut self, value: &Value<O>, wanted: Wanted) -> Result<Argument> {
        Argument::new(self.permit, value, wanted, self)
    }

    /// The runtime lets an assignment turn an integer into an `enum class`, which a call does not.
    fn stored(&mut self, value: &Value<O>, wanted: Wanted) -> Result<Argument> {
        let is_scoped = |ty: &Type| ty.enumeration().is_some_and(|it| it.is_scoped);
        let is_number = value.number().is_some() && !matches!(value, Value::Enum { .. });
        match is_number.then(|| wanted().into_iter().map(bare).find(is_scoped)).flatten() {
            Some(ty) => {
                Err(error!(Mismatch, "a number is no `enum class {ty}`: give an enumerator"))
            }
            None => self.argument(value, wanted),
        }
    }

    fn handle(&mut self, value: &Value<O>) -> Result<Rc<Handle>> {
        match self.argument(value, &Vec::new)? {
            Argument::Object(handle) if !handle.shape().is_text() => Ok(handle),
            _ => Err(error!(Mismatch, "a C++ object is needed here")),
        }
    }

    pub fn on_module(&mut self, operation: &Operation<O>) -> Result<Produced> {
        let nothing = Handle::constant(self.permit, Arg::VOID);
        match operation {
            Operation::Construct { class, arguments } => {
                let constructors = metart::get_class(class)?.constructors();
                self.call(constructors, None, arguments).map(Produced::Constructed)
            }
            Operation::Call { name, arguments } => {
                self.call(function(name)?, None, arguments).map(Produced::Returned)
            }
            Operation::Get { name } => match symbol(name)? {
                Some(Symbol::Variable(field)) => self.read(&nothing, field),
                Some(Symbol::Enumerator(value)) => {
                    Ok(Produced::Viewed(Handle::constant(self.permit, value)))
                }
                _ => self.read(&nothing, variable(name)?),
            },
            Operation::Set { name, value } => self.write(&nothing, variable(name)?, value),
            Operation::Operator { name, others, is_reflected } => {
                self.operator(name, None, others, *is_reflected)
            }
            Operation::Load { value: Value::Stream(stream) } => {
                self.load(self.permit, stream).map(Produced::Returned)
            }
            _ => Err(error!(Mismatch, "this operation needs an object")),
        }
    }

    pub fn on_object(&mut self, operation: &Operation<O>, target: &Handle) -> Result<Produced> {
        let (permit, object) = (self.permit, target.arg()?);
        let plain = |value| Ok(Produced::Plain(value));
        match operation {
            Operation::Call { name, arguments } => match self.member(target, name)? {
                (owner, Member::Method(method)) => {
                    let this = owner.as_ref().unwrap_or(target);
                    self.call(method, Some(this), arguments).map(Produced::Returned)
                }
                _ => Err(error!(Mismatch, "`{name}` is a field, not a method")),
            },
            Operation::Get { name } | Operation::Set { name, .. } => {
                let (owner, Member::Field(field)) = self.member(target, name)? else {
                    return Err(error!(Mismatch, "`{name}` is a method, not a field"));
                };
                let owner = owner.as_ref().unwrap_or(target);
                match operation {
                    Operation::Set { value, .. } => self.write(owner, field, value),
                    _ => self.read(owner, field),
                }
            }
            Operation::Operator { name, others, is_reflected } => {
                self.operator(name, Some(target), others, *is_reflected)
            }
            Operation::Item { key } => match self.item(target, key)? {
                element if element.is_owner() => Ok(Produced::Returned(element)),
                element => Ok(Produced::Viewed(element)),
            },
            Operation::SetItem { key, value } => {
                let is_own = target.ty().class().is_some() && container::is_map(object).is_none();
                self.scope.allow(Action::Edit)?;
                if is_own || object.form() == Form::Pointer {
                    let element = self.item(target, key)?;
                    element.assign(&self.stored(value, &|| vec![element.ty()])?.operand()?)?;
                    return Ok(NOTHING);
                }
                let key = self.key(target, key)?;
                let value = self.stored(value, &|| element_types(target))?;
                self.edit(target, Edit::Set(&key.operand()?, &value.operand()?))
            }
            Operation::Insert { index, value } => {
                let value = self.stored(value, &|| item_types(target.ty()))?;
                let (at, value) =
                    (index.map(|it| Arg::integer(it.into()).into()), value.operand()?);
                self.edit(
                    target,
                    at.as_ref().map_or(Edit::Push(&value), |at| Edit::Insert(at, &value)),
                )
            }
            Operation::Erase { key } => {
                let key = self.key(target, key)?;
                self.edit(target, Edit::Erase(&key.operand()?))
            }
            Operation::Take { key } => self.take(target, key),
            Operation::Clear => self.edit(target, Edit::Clear),
            Operation::Assign { value } => {
                let value = self.argument(value, &|| vec![target.ty()])?;
                self.edit(target, Edit::Assign(&value.operand()?))
            }
            Operation::Len => match object
                .own_method("size")
                .filter(|_| target.ty().protocols().has_len)
            {
                Some(size) => self.call(size, Some(target), &vec![].into()).map(Produced::Returned),
                None => plain(Value::Integer(container::len(object)? as i128)),
            },
            Operation::Contains { key } => {
                target.contains(&self.argument(key, &Vec::new)?.operand()?).map(truth)
            }
            Operation::Elements => listed(target.iterate()?),
            Operation::Range { end } => {
                self.scope.allow(Action::Dereference)?;
                listed(target.as_iterator()?.iterate_to(&self.handle(end)?.as_iterator()?)?)
            }
            Operation::Truth => target.truth().map(truth),
            Operation::Text
                if target.ty().protocols().print.is_none() && is_instance(target.ty()) =>
            {
                match Method::printer(object) {
                    Some(printer) => managed::call(permit, printer, None, &[target.operand()?])
                        .map(Produced::Returned),
                    None => self.on_object(&Operation::Print, target),
                }
            }
            Operation::Text => {
                let text = |it: &Arg| Some(container::text(permit, *it)?.map(Vec::from));
                plain(Value::Text(by_nearest_base(object, |it| {
                    text(it).or_else(|| permit.streamed(it))
                })?))
            }
            Operation::Print => {
                let style = Style { shows_addresses: false, ..Style::default() };
                plain(Value::Text(target.print(style)?.into()))
            }
            Operation::Hash => {
                plain(Value::Integer(by_nearest_base(object, |it| permit.hash(it))? as i128))
            }
            Operation::Array => plain(Value::Array(results::array(object)?.into())),
            Operation::Dump => plain(Value::Stream(handles::dump(target)?)),
            Operation::Copy { is_deep } => {
                let can_copy = object.shape().is_place() && target.ty().check_copyable().is_ok();
                let copy =
                    if can_copy && !is_deep { target.copied() } else { handles::clone(target) };
                copy.map(Produced::Returned)
            }
            Operation::Equal { other } => handles::equal(target, &*self.handle(other)?).map(truth),
            Operation::Cast { class } => {
                self.scope.allow(Action::Cast)?;
                target.cast(metart::get_class(class)?.ty()).map(Produced::Constructed)
            }
            Operation::Construct { .. } | Operation::Load { .. } => self.on_module(operation),
        }
    }

    /// The member, and its object if that is another: one behind the class's `operator->`, say.
    fn member(&mut self, target: &Handle, name: &str) -> Result<(Option<Handle>, Member)> {
        if let Some(found) = target.find_member(name)? {
            return Ok(found);
        }
        if target.ty().class().is_none() || target.arg()?.own_method("operator->").is_none() {
            return target.member(name);
        }
        let Some(pointer) = target.arrow()? else { return target.member(name) };
        let (owner, member) = pointer.member(name)?;
        Ok((owner.or(Some(pointer)), member))
    }

    fn read(&mut self, owner: &Handle, field: Field) -> Result<Produced> {
        self.scope.allow(Action::Read(field))?;
        owner.field(field).map(Produced::Viewed)
    }

    fn write(&mut self, owner: &Handle, field: Field, value: &Value<O>) -> Result<Produced> {
        self.scope.allow(Action::Write(field))?;
        let value = self.stored(value, &|| vec![field.ty()])?;
        owner.edit(Edit::Field(field, &value.operand()?)).map(|()| NOTHING)
    }

    fn edit(&mut self, target: &Handle, edit: Edit) -> Result<Produced> {
        self.scope.allow(Action::Edit)?;
        target.edit(edit).map(|()| NOTHING)
    }

    fn call(
        &mut self,
        method: Method,
        this: Option<&Handle>,
        given: &Arguments<O>,
    ) -> Result<Handle> {
        let (count, names) =
            (given.values.len(), Vec::from_iter(given.keywords.iter().map(|it| &**it)));
        if names.len() > count {
            return Err(error!(Mismatch, "there are more keywords than arguments"));
        }
        // A stub has no parameters, from which an `Out` or an array could take its type.
        let (method, is_untyped) = (method.completed(), |it: &Value<O>| {
            matches!(it, Value::Out { .. } | Value::Array(_) | Value::Duration(_))
        });
        let lacks_parameters = method.has_deferred()
            && given.values.iter().any(is_untyped)
            && fitting(method, count).next().is_none();
        let method = if lacks_parameters { method.declared() } else { method };
        let mut arguments = Vec::with_capacity(count);
        for (at, value) in given.values.iter().enumerate() {
            arguments.push(self.argument(value, &|| parameter_types(method, count, &names, at))?);
        }
        let operands = arguments.iter().map(Argument::operand).collect::<Result<Vec<_>>>()?;
        let call = Call::select(self.permit, method, this, &operands, &names)?;
        let function = call.plan().function();
        self.scope.allow(Action::Call(function, this.map(Handle::ty)))?;
        for (at, value) in given.values.iter().enumerate() {
            if matches!(value, Value::Stream(_))
                && written_type(call.plan().parameter(at).ty).is_some()
            {
                self.scope.allow(Action::WriteToCopy(function))?;
            }
        }
        let result = call.run(&|run| run())?;
        drop(call);
        drop(operands);
        for (at, (argument, value)) in arguments.into_iter().zip(&given.values).enumerate() {
            self.written.extend(argument.written(value)?.map(|it| (at, it)));
        }
        let is_copied = function.result.ty.referent().is_some_and(|it| it.is_const);
        if is_copied { result.copied_if_small() } else { Ok(result) }
    }

    fn operator(
        &mut self,
        name: &str,
        target: Option<&Handle>,
        others: &Arguments<O>,
        is_reflected: bool,
    ) -> Result<Produced> {
        let lacking = || error!(NotFound, "no `{name}` takes these operands");
        let others = others.values.iter().map(|it| self.argument(it, &Vec::new));
        let others = others.collect::<Result<Vec<_>>>()?;
        let operands =
            target.map(Handle::operand).into_iter().chain(others.iter().map(Argument::operand));
        let mut operands = operands.collect::<Result<Vec<_>>>()?;
        if !(1..=2).contains(&operands.len()) || is_reflected && operands.len() == 1 {
            return Err(lacking());
        }
        if is_reflected {
            operands.reverse();
        }
        let args = Vec::from_iter(operands.iter().map(Operand::arg));
        if let Some(found) = Operator::find(name, &args) {
            let (this, rest) = args.split_at(found.is_member.into());
            let plan = found.method.select(this.first().unwrap_or(&Arg::VOID), rest, &[])?;
            self.scope.allow(Action::Call(plan.function(), this.first().map(Arg::ty)))?;
            if !found.is_member && written_type(plan.parameter(is_reflected.into()).ty).is_some() {
                self.scope.allow(Action::Edit)?;
            }
            return found.apply(self.permit, &operands).map(Produced::Returned);
        }
        let symbol = name.trim_start_matches("operator");
        let pair = operands.try_into().map_err(|_| lacking())?;
        let answer = match (Operator::compare(self.permit, symbol, pair)?, target, &others[..]) {
            (None, Some(target), [Argument::Object(other)]) if matches!(symbol, "==" | "!=") => {
                // An object that is no plain value, and that we do not own, is compared by address.
                let by_value =
                    managed::is_plain_value(target.ty()) || target.is_owner() && other.is_owner();
                let same_values =
                    if by_value { handles::equal } else { |_: &Handle, _: &Handle| Ok(false) };
                let is_equal = managed::builtin_equal(target, other, same_values)? == Some(true);
                Some(is_equal == (symbol == "=="))
            }
            (answer, ..) => answer,
        };
        answer.map(truth).ok_or_else(lacking)
    }

    /// A negative index of a sequence becomes the one that it stands for.
    fn key(&mut self, target: &Handle, key: &Value<O>) -> Result<Argument> {
        let object = target.arg()?;
        if let &Value::Integer(index @ ..0) = key
            && managed::unique_key(target.ty()).is_none()
            && object.shape().is_place()
            && let Some(len) = target.sequence_len()?.or_else(|| container::len(object).ok())
            && index + len as i128 >= 0
        {
            return Ok(Argument::Literal(Arg::integer(index + len as i128)));
        }
        self.argument(key, &Vec::new)
    }

    fn item(&mut self, target: &Handle, key: &Value<O>) -> Result<Handle> {
        let object = target.arg()?;
        let subscript = target.ty().class().and_then(|_| object.own_method("operator[]"));
        if object.form() == Form::Pointer {
            self.scope.allow(Action::Dereference)?;
        } else if let Value::Tuple(indices) = key {
            let indices_of = |it: &Value<O>| it.number()?.to_integer().map(|it| it as isize);
            if let Some(indices) = indices.iter().map(indices_of).collect::<Option<Vec<_>>>() {
                if target.ty().array_class().is_some() {
                    return target.array_element(&indices);
                }
                if let Some(method) =
                    subscript.filter(|&it| fitting(it, indices.len()).next().is_some())
                {
                    let values = indices.into_iter().map(|it| Value::Integer(it as i128));
                    return self.call(method, Some(target), &Vec::from_iter(values).into());
                }
            }
        }
        let may_write = |it: Method| it.functions().any(|it| !it.is_const && !it.is_implicit);
        if subscript.is_some_and(may_write)
            && !object.is_const()
            && !target.ty().protocols().is_sequence
        {
            self.scope.allow(Action::Subscript)?;
        }
        let key = self.key(target, key)?;
        let has_repeated_keys =
            container::is_map(object).is_some() && managed::unique_key(target.ty()).is_none();
        match &key {
            Argument::Literal(index) if has_repeated_keys && subscript.is_none() => {
                target.nth(index.number().and_then(|it| it.to_integer()).unwrap_or(-1) as usize)
            }
            key => target.at(&key.operand()?),
        }
    }

    fn take(&mut self, target: &Handle, key: &Value<O>) -> Result<Produced> {
        self.scope.allow(Action::Edit)?;
        target.arg()?.check_writable()?;
        target.check_resizable()?;
        let element = self.item(target, key)?;
        let taken = match element.ty().is_class() {
            // An adapted container cannot erase, and must fail before its element is moved from.
            true if target.ty().adapted_container().is_some() => element.copied(),
            true => element.taken().or_else(|_| element.copied()),
            false => element.loaded(),
        }?;
        target.edit(Edit::Erase(&self.key(target, key)?.operand()?))?;
        Ok(Produced::Returned(taken))
    }
}
