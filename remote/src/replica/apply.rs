//! Applies one update to this process's copy of the object.

use super::format::{Argument, Base, Operation, Path, Update, damaged};
use super::path::{follow, item, settle};
use super::values::{self, Arguments};
use crate::events::{self, UpdateArgument};
use metart::managed::{Call, Edit, Handle, Operand, Permit, is_small_value, may_point};
use metart::model::Repr;
use metart::{Arg, Error, ErrorKind, Form, Klass, Method, Number, Result, container};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// So many results of updates are kept, for later updates to name.
const MAX_RESULTS: usize = 16_384;

/// The object, and the parts of it that updates have returned.
pub struct Object {
    pub root: Handle,
    results: BTreeMap<(u64, Base), Handle>,
}

/// What an update gave.
pub struct Applied {
    pub result: Handle,
    /// They hold what it wrote to its out-parameters.
    pub arguments: Arguments,
}

/// Whether a change made through a value could change the object that it came from.
pub fn may_be_part(value: &Handle) -> bool {
    let shape = value.shape();
    match shape.form {
        Form::Pointer => value.arg().is_ok_and(|it| !it.is_null()),
        _ if !shape.is_place() => false,
        _ if value.is_owner() => may_point(shape.ty),
        _ => !(shape.is_const && is_small_value(shape.ty) && !may_point(shape.ty)),
    }
}

/// The one overload that has this signature.
pub fn overload(class: Option<&str>, name: &str, signature: &str) -> Result<Method> {
    let all = match class {
        Some(class) => metart::get_class(class)?.method(name)?,
        None => metart::get_function(name)?,
    };
    let found =
        all.overloads().iter().find(|it| it.functions().all(|it| it.signature == signature));
    found
        .copied()
        .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no `{signature}`")))
}

fn call(
    permit: Permit,
    method: Method,
    this: Option<&Handle>,
    args: &[Operand],
    update: &Update,
) -> Result<Handle> {
    let keywords = SmallVec::<[_; 2]>::from_iter(update.keywords.iter().map(String::as_str));
    // The writer has found an overload, so this module differs, or a template cannot be compiled here.
    let lacking = |cause: Error| Error::new(ErrorKind::Module, cause.to_string());
    Call::select(permit, method, this, args, &keywords).map_err(lacking)?.run(&|run| run())
}

pub fn construct(permit: Permit, class: Klass, constructor: &Update) -> Result<Handle> {
    let arguments = Arguments::load(permit, &constructor.arguments, &[])?;
    call(permit, class.constructors(), None, &arguments.operands()?, constructor)
}

fn take(container: &Handle, key: &Operand) -> Result<Handle> {
    container.check_resizable()?;
    let index = key.arg().number().and_then(Number::to_integer);
    if let (Some(index @ ..0), None) = (index, container::is_map(container.arg()?))
        && let from_start @ 0.. = index + container::len(container.arg()?)? as i128
    {
        return take(container, &Arg::integer(from_start).into());
    }
    let element = item(container, key)?;
    let taken = match element.arg()?.loaded().shape().is_place() {
        true if container.ty().adapted_container().is_none() => {
            element.taken().or_else(|_| element.copied())
        }
        true => element.copied(),
        false => element.loaded(),
    }?;
    container.edit(Edit::Erase(key)).map(|()| taken)
}

fn run(
    permit: Permit,
    update: &Update,
    target: Option<&Handle>,
    args: &[Operand],
) -> Result<Handle> {
    if let Operation::Overload { class, name, signature, .. } = &update.operation {
        return call(permit, overload(class.as_deref(), name, signature)?, target, args, update);
    }
    if let Operation::Function(name) = &update.operation {
        return call(permit, metart::get_function(name)?, None, args, update);
    }
    let target = target.ok_or_else(|| damaged("an update has no target"))?;
    let edit = match (&update.operation, args) {
        (Operation::Call(name), _) => {
            let own = target.arg()?.own_method(name);
            let method = own.map_or_else(|| Klass::of(target.ty())?.method(name), Ok)?;
            return call(permit, method, Some(target), args, update);
        }
        (Operation::Take, [key]) => return take(target, key),
        (Operation::Set(name), [value]) => Edit::Field(target.arg()?.field_named(name)?, value),
        (Operation::Assign, [value]) => Edit::Assign(value),
        (Operation::SetItem, [key, value])
            if target.ty().class().is_some() && container::len(target.arg()?).is_err() =>
        {
            return target.at(key)?.assign(value).map(|()| Handle::constant(permit, Arg::VOID));
        }
        (Operation::SetItem, [key, value]) => Edit::Set(key, value),
        (Operation::Insert, [index, value]) => Edit::Insert(index, value),
        (Operation::Push, [value]) => Edit::Push(value),
        (Operation::Erase, [key]) => Edit::Erase(key),
        (Operation::Clear, []) => Edit::Clear,
        _ => return Err(damaged("an update has the wrong arguments")),
    };
    target.edit(edit).map(|()| Handle::constant(permit, Arg::VOID))
}

/// Whether other replicas may not have had this failure, so that this one cannot go on.
pub fn is_local_failure(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), Module | Pinned | Internal | Damaged | Truncated | Io | NotFound)
}

impl Object {
    pub fn new(root: Handle) -> Object {
        Object { root, results: BTreeMap::new() }
    }

    pub fn base(&self, base: Base) -> Option<&Handle> {
        base.position().map_or(Some(&self.root), |position| self.results.get(&(position, base)))
    }

    pub fn resolve(&self, path: &Path) -> Result<Handle> {
        let gone =
            || Error::new(ErrorKind::Null, "the object that an earlier update returned is gone");
        follow(self.base(path.base).ok_or_else(gone)?, &path.steps)
    }

    /// Forgets the results of the records up to `position`.
    pub fn forget_results(&mut self, position: u64) {
        self.results = self.results.split_off(&(position + 1, Base::Root));
    }

    fn keep(&mut self, position: u64, base: Base, handle: Handle) {
        self.results.insert((position, base), handle);
        if self.results.len() > MAX_RESULTS {
            self.results.pop_first();
        }
    }

    /// Keeps what later updates may name of the one at `position`.
    pub fn keep_results(
        &mut self,
        position: u64,
        result: Option<&Handle>,
        copied_target: Option<Handle>,
    ) {
        copied_target.into_iter().for_each(|it| self.keep(position, Base::Target(position), it));
        if let Some(Ok((part, _))) = result.filter(|it| may_be_part(it)).cloned().map(settle) {
            self.keep(position, Base::Result(position), part);
        }
    }

    /// Also gives the update's target, if that is a copy such as an iterator. The writer has handles for
    /// the update's objects already, and its `own` copies must be the ones to change.
    pub fn apply(
        &self,
        update: &Update,
        own: Option<&[Handle]>,
    ) -> (Result<Applied>, Option<Handle>) {
        let resolved: SmallVec<[Handle; 1]>;
        let objects = match (own, &update.objects[..]) {
            (Some(own), _) => own,
            (_, [Path { base: Base::Root, steps }]) if steps.is_empty() => {
                std::slice::from_ref(&self.root)
            }
            (_, paths) => match paths.iter().map(|it| self.resolve(it)).collect() {
                Ok(all) => {
                    resolved = all;
                    &resolved
                }
                Err(error) => return (Err(error), None),
            },
        };
        let (permit, target) =
            (self.root.permit(), objects.first().filter(|_| update.operation.has_target()));
        let applied = Arguments::load(permit, &update.arguments, objects).and_then(|arguments| {
            let result = run(permit, update, target, &arguments.operands()?)?;
            Ok(Applied { result, arguments })
        });
        let address = |it: &Handle| it.fixed().map(|it| it.address());
        (applied, target.filter(|it| it.is_owner() && address(it) != address(&self.root)).cloned())
    }
}

fn describe_argument(argument: &Argument, objects: &[Path]) -> UpdateArgument {
    match argument {
        Argument::Null => UpdateArgument::Null,
        &Argument::Integer(value) => UpdateArgument::Integer(value),
        &Argument::Real(value) => UpdateArgument::Real(value),
        Argument::Number { ty, bits, .. } => {
            let value = values::number(ty, *bits).ok();
            match value.and_then(|it| it.ty().storage_scalar().map(|it| it.repr()).zip(it.number()))
            {
                Some((Repr::Bool, _)) => UpdateArgument::Bool(*bits != 0),
                Some((Repr::Float, number)) => UpdateArgument::Real(number.to_f64()),
                Some((_, number)) => {
                    UpdateArgument::Integer(number.to_integer().unwrap_or(*bits as i128))
                }
                None => UpdateArgument::Other(ty.clone()),
            }
        }
        Argument::Text(bytes) => UpdateArgument::Text(bytes.to_vec()),
        Argument::List(items) => {
            UpdateArgument::List(items.iter().map(|it| describe_argument(it, objects)).collect())
        }
        Argument::Buffer { ty, bytes, .. } => {
            UpdateArgument::Other(format!("{} bytes of {ty}", bytes.len()))
        }
        Argument::Copy { stream, .. } => UpdateArgument::Stream(stream.to_vec()),
        &Argument::Object { index, .. } => UpdateArgument::Other(
            objects.get(index as usize).map_or(String::new(), |it| format!("&{it}")),
        ),
    }
}

/// An update as observers get it, but for what only its application tells.
pub fn describe(update: &Update) -> events::Update {
    let (kind, name) = match &update.operation {
        Operation::Call(name) | Operation::Function(name) | Operation::Overload { name, .. } => {
            ("call", name.as_str())
        }
        Operation::Set(name) => ("set", name.as_str()),
        Operation::Construct | Operation::Assign => ("assign", ""),
        Operation::SetItem => ("set_item", ""),
        Operation::Insert | Operation::Push => ("insert", ""),
        Operation::Erase | Operation::Take => ("erase", ""),
        Operation::Clear => ("clear", ""),
    };
    let target = update.objects.first().filter(|_| update.operation.has_target());
    events::Update {
        kind: kind.to_owned(),
        name: name.to_owned(),
        target: target.map_or(String::new(), Path::to_string),
        args: update.arguments.iter().map(|it| describe_argument(it, &update.objects)).collect(),
        ..events::Update::default()
    }
}

/// Whether `[]` on a value only looks: it has no `operator[]` of the library's, or is known to be a
/// container.
pub fn has_plain_subscript(value: &Handle) -> Result<bool> {
    let object = value.arg()?;
    Ok(object.ty().class().is_none()
        || object.ty().protocols().is_sequence
        || container::len(object).is_ok())
}
