//! [`Reference`]: a replicated object or a part of one, whose changes go through the log.

use super::apply::{self, may_be_part};
use super::draft::{Draft, write_back};
use super::format::{Argument, Base, Batch, Operation, Step, Update};
use super::node::{Node, Origin};
use super::path::{self, settle};
use super::shared::{Shared, Turn};
use super::state::State;
use super::values::store_plain;
use super::write::Proposal;
use metart::managed::parameters::written_type;
use metart::managed::{Call, Handle, Operand, may_point};
use metart::{
    Arg, Args, Error, ErrorKind, Field, FromValue, Klass, Method, Result, SelectedPlan, Type,
    container,
};
use smallvec::SmallVec;
use std::rc::Rc;

/// A replicated object, or something that was reached from one. A clone stands for the same object.
#[derive(Clone)]
pub struct Reference {
    pub(super) shared: Rc<Shared>,
    pub(super) node: Rc<Node>,
    pub(super) is_reader: bool,
    pub(super) is_stale: bool,
}

/// The result of a call, or the value of a field or an element.
pub struct Returned {
    /// Its local value. Read it before the replica is used again, and never change it.
    pub handle: Handle,
    /// Present if it is, or may point to, a part of the replicated object.
    pub reference: Option<Reference>,
}

/// While it lasts, no read brings the replica up to date, so that its objects stay where they are.
pub struct Reading(Turn);

impl Reading {
    #[inline]
    fn new(turn: Turn) -> Reading {
        turn.0.readers.set(turn.0.readers.get() + 1);
        Reading(turn)
    }
}

impl Drop for Reading {
    #[inline]
    fn drop(&mut self) {
        self.0.0.readers.set(self.0.0.readers.get() - 1);
    }
}

impl Returned {
    /// A number, an enum or a text.
    pub fn get<T: FromValue>(&self) -> Result<T> {
        T::from_value(self.handle.permit(), self.handle.arg()?)
    }

    /// The part of the replicated object that it is or points to.
    pub fn into_reference(self) -> Result<Reference> {
        let message = format!(
            "this `{}` is a value, and no part of the replicated object",
            self.handle.shape()
        );
        self.reference.ok_or_else(|| Error::new(ErrorKind::Mismatch, message))
    }
}

fn is_written(plan: &SelectedPlan, index: usize) -> bool {
    written_type(plan.parameter(index).ty).is_some()
}

/// Roughly what it takes in a record.
fn stored_len(argument: &Argument) -> usize {
    match argument {
        Argument::Text(bytes)
        | Argument::Buffer { bytes, .. }
        | Argument::Copy { stream: bytes, .. } => bytes.len(),
        Argument::List(items) => items.iter().map(stored_len).sum(),
        _ => 8,
    }
}

/// How a record names a method, or a function if there is no `target`.
fn operation(method: Method, plan: &SelectedPlan, target: Option<Arg>) -> Result<Operation> {
    let function = plan.function();
    if target.is_some_and(|it| it.own_method(method.name()) == Some(method)) {
        return Ok(Operation::Call(method.name().to_owned()));
    } else if target.is_none() && metart::get_function(method.name()).is_ok_and(|it| it == method) {
        return Ok(Operation::Function(method.name().to_owned()));
    }
    let class = method.scope().map(|it| it.name().to_owned());
    let name = if class.is_some() { method.name() } else { &function.name }.to_owned();
    apply::overload(class.as_deref(), &name, &function.signature)
        .map_err(|cause| cause.context("other replicas could not find this function"))?;
    Ok(Operation::Overload {
        class,
        name,
        signature: function.signature.clone(),
        has_target: target.is_some(),
    })
}

impl Reference {
    /// The same object, through which only const methods can be called and nothing can be changed. Of
    /// a method that has both forms, it calls the const one, which needs no record in the log.
    pub fn reader(&self) -> Reference {
        Reference { is_reader: true, is_stale: false, ..self.clone() }
    }

    /// Like [`Reference::reader`], but a read does not ask the log what has been acknowledged. It sees
    /// the updates that had arrived a few milliseconds ago, and never goes back.
    pub fn stale_reader(&self) -> Reference {
        Reference { is_reader: true, is_stale: true, ..self.clone() }
    }

    pub fn ty(&self) -> Type {
        self.node.handle.borrow().ty()
    }

    /// Whether it is a value that a call has returned, such as an iterator, and not a view of a part.
    pub fn is_copy(&self) -> bool {
        self.node.handle.borrow().is_owner() && self.node.fixed_path().is_none()
    }

    /// Changes when a snapshot replaces the local object, after which earlier handles are out of date.
    #[inline]
    pub fn generation(&self) -> u32 {
        self.shared.generation.get()
    }

    /// Brings the replica up to date, and keeps it so for a read.
    #[inline]
    pub fn read(&self) -> Result<Reading> {
        let turn = self.shared.take_turn()?;
        self.shared.refresh(self.is_stale)?;
        Ok(Reading::new(turn))
    }

    /// Like [`Reference::read`], if that needs neither the log nor a wait.
    #[inline]
    pub fn read_at_once(&self) -> Option<Reading> {
        (self.is_stale && self.shared.has_just_looked())
            .then(|| self.shared.try_take_turn())?
            .map(Reading::new)
    }

    /// Keeps the replica as it is, for reading what a call has just returned.
    pub fn hold(&self) -> Result<Reading> {
        self.shared.take_turn().map(Reading::new)
    }

    /// As C++ would see it: const or not. The caller has the turn.
    fn handle(&self) -> Result<Rc<Handle>> {
        let handle = self.shared.inspect(|state| self.node.current(state))?;
        if self.is_reader { handle.to_const().map(Rc::new) } else { Ok(handle) }
    }

    /// The local object, as const.
    pub fn view(&self, _: &Reading) -> Result<Handle> {
        Ok(Handle::clone(&*self.handle()?).into_const())
    }

    /// The local object, to pass to an update of this replica, or to store in such an argument. The
    /// update then gets each replica's own object. Nothing else may change it.
    pub fn lend(&self, _: &Reading) -> Result<Handle> {
        let handle = self.handle()?;
        let object = handle.arg()?;
        self.shared.lent.borrow_mut().add(&self.node, object);
        // A smart pointer parameter must not take it from the replica.
        if handle.is_owner() { handle.address_of()?.object() } else { Ok(Handle::clone(&handle)) }
    }

    fn with_node(&self, node: Rc<Node>) -> Reference {
        Reference { node, ..self.clone() }
    }

    /// What `step` has given. `is_view` if it lies in this object or in its container's memory.
    fn derived(
        &self,
        handle: Handle,
        step: impl FnOnce() -> Option<Step>,
        is_view: bool,
    ) -> Result<Returned> {
        if !(may_be_part(&handle) || is_view && handle.shape().is_place()) {
            return Ok(Returned { handle, reference: None });
        }
        let (object, is_pointed_to) = settle(handle.clone())?;
        let is_within = is_view && !is_pointed_to && !handle.is_owner();
        let node =
            self.shared.inspect(|state| Ok(self.node.child(object, step(), is_within, state)))?;
        Ok(Returned { handle, reference: Some(self.with_node(node)) })
    }

    /// The value of a field. A number is given as its place where it has one.
    pub fn field(&self, field: Field) -> Result<Returned> {
        let (_reading, this) = (self.read()?, self.handle()?);
        let place = field.ty().storage_scalar().and_then(|_| this.field_place(field).ok());
        let value = place.map_or_else(|| this.field(field), Ok)?;
        match field.is_static() {
            true => Ok(Returned { handle: value, reference: None }),
            false => self.derived(
                value,
                || self.field_name(field).ok().map(Step::Field),
                field.ty().referent().is_none(),
            ),
        }
    }

    /// The name that finds this very field from the object's own class.
    fn field_name(&self, field: Field) -> Result<String> {
        let (class, own) = (Klass::of(self.ty())?, field.def().map(std::ptr::from_ref));
        let is_it = |name: &String| {
            class.field(name).is_ok_and(|it| it.def().map(std::ptr::from_ref) == own)
        };
        let qualified = || field.scope().map(|it| format!("{it}::{}", field.name())).filter(is_it);
        let unknown =
            || Error::new(ErrorKind::Mismatch, format!("a `{class}` has no field `{field}`"));
        Some(field.name().to_owned()).filter(is_it).or_else(qualified).ok_or_else(unknown)
    }

    pub fn get(&self, name: &str) -> Result<Returned> {
        self.field(Klass::of(self.ty())?.field(name)?)
    }

    /// The same object as a base class, or as a class that it really is.
    pub fn cast(&self, class: Type) -> Result<Reference> {
        let (_turn, handle) = (self.shared.take_turn()?, self.handle()?.cast(class)?);
        let step = Some(Step::Cast(class.name().to_owned()));
        self.shared.inspect(|state| Ok(self.with_node(self.node.child(handle, step, true, state))))
    }

    /// `self[key]`. It is an update only where it calls a library's `operator[]` that is not const, and
    /// the class is not known to be a container.
    pub fn at(&self, key: &Operand) -> Result<Returned> {
        let _turn = self.shared.take_turn()?;
        if !apply::has_plain_subscript(&*self.handle()?)? {
            return self.invoke(
                Klass::of(self.ty())?.method("operator[]")?,
                std::slice::from_ref(key),
                &[],
            );
        }
        let _reading = self.read()?;
        let step = || store_plain(self.shared.permit, key.arg()).map(Step::Item);
        self.derived(path::item(&*self.handle()?, key)?, step, true)
    }

    /// The element at a position, whatever the container's keys are.
    pub fn nth(&self, index: usize) -> Result<Returned> {
        let (_reading, this) = (self.read()?, self.handle()?);
        self.element(&this, index, path::element(&this, index)?)
    }

    fn element(&self, whole: &Handle, index: usize, element: Handle) -> Result<Returned> {
        // The order of a set or a map may depend on addresses.
        let has_keys = container::is_map(whole.arg()?).is_some();
        self.derived(element, || (!has_keys).then_some(Step::Element(index as u64)), true)
    }

    /// The elements of a container or a tuple, or what a range-`for` gives.
    pub fn elements(&self) -> Result<Vec<Returned>> {
        let (_reading, this) = (self.read()?, self.handle()?);
        if container::len(this.arg()?).is_err() {
            let each = |(index, it): (u64, Result<Handle>)| {
                self.derived(it?, || Some(Step::Iteration(index)), false)
            };
            return (0..).zip(this.iterate()?).map(each).collect();
        }
        let all = this.elements()?.into_iter().enumerate();
        all.map(|(index, element)| self.element(&this, index, element)).collect()
    }

    /// The keys of a map, each with its value.
    pub fn entries(&self) -> Result<Vec<(Returned, Returned)>> {
        let (_reading, this) = (self.read()?, self.handle()?);
        let entry = |pair: Handle| {
            let key = pair.nth(0)?;
            let step = || store_plain(self.shared.permit, key.arg().ok()?).map(Step::Item);
            let value = self.derived(pair.nth(1)?, step, true)?;
            Ok((self.derived(key, || None, false)?, value))
        };
        this.elements()?.into_iter().map(entry).collect()
    }

    /// What the class's `operator->` leads to.
    pub fn pointee(&self) -> Result<Returned> {
        let mut reached = self.invoke(Klass::of(self.ty())?.method("operator->")?, &[], &[])?;
        while let Some(next) =
            reached.reference.as_ref().filter(|_| reached.handle.shape().is_place())
        {
            reached = next.invoke(Klass::of(next.ty())?.method("operator->")?, &[], &[])?;
        }
        Ok(reached)
    }

    /// Calls a method: here if the overload is const, and otherwise in every replica.
    pub fn call<'a>(&self, name: &str, args: impl Args<'a>) -> Result<Returned> {
        let operands: SmallVec<[Operand; 4]> =
            args.into_list().as_ref().iter().map(|&it| it.into()).collect();
        self.invoke(Klass::of(self.ty())?.method(name)?, &operands, &[])
    }

    /// Whether a call may write to an argument that is a part of this replica.
    pub(super) fn is_written_by(&self, plan: &SelectedPlan, args: &[Operand]) -> bool {
        let lent = self.shared.lent.borrow();
        let is_part = |it: &Operand| lent.find(self.shared.permit, it.arg()).is_some();
        args.iter().enumerate().any(|(index, it)| is_written(plan, index) && is_part(it))
    }

    /// Like [`Reference::call`]. `keywords` name the last of `args`.
    pub fn invoke(&self, method: Method, args: &[Operand], keywords: &[&str]) -> Result<Returned> {
        let (permit, _turn, this) = (self.shared.permit, self.shared.take_turn()?, self.handle()?);
        let call = Call::select(permit, method, Some(&this), args, keywords)?;
        let (plan, has_target) = (call.plan(), call.plan().function().needs_object());
        let is_local = |it: &Operand| self.shared.lent.borrow().find(permit, it.arg()).is_none();
        for (index, arg) in
            args.iter().enumerate().filter(|it| is_written(plan, it.0) && is_local(it.1))
        {
            super::draft::check_output(plan.parameter(index).ty, arg.arg())?;
        }
        if has_target && !plan.function().is_const || self.is_written_by(plan, args) {
            let operation = operation(method, plan, has_target.then(|| this.arg()).transpose()?)?;
            return self.update(operation, args, keywords, Some(plan));
        }
        let (_reading, this) = (self.read()?, self.handle()?);
        let result =
            Call::select(permit, method, Some(&this), args, keywords)?.run(&|run| run())?;
        let step = || {
            let is_own = this.arg().ok()?.own_method(method.name()) == Some(method);
            let arguments =
                args.iter().map(|it| store_plain(permit, it.arg())).collect::<Option<_>>()?;
            let keywords = keywords.iter().map(|&it| it.to_owned()).collect();
            is_own.then(|| Step::Call { name: method.name().to_owned(), arguments, keywords })
        };
        self.derived(result, step, false)
    }

    pub(super) fn update_by_function(
        &self,
        function: Method,
        plan: &SelectedPlan,
        args: &[Operand],
        keywords: &[&str],
    ) -> Result<Returned> {
        let _turn = self.shared.take_turn()?;
        self.update(operation(function, plan, None)?, args, keywords, Some(plan))
    }

    /// Of one that has only read this object. A copy that it gives is the caller's own.
    pub(super) fn result_of_function(&self, handle: Handle) -> Result<Returned> {
        if handle.is_owner() {
            Ok(Returned { handle, reference: None })
        } else {
            self.derived(handle, || None, false)
        }
    }

    /// Assigns to a field. A static one is no part of any object, and stays local.
    pub fn set_field(&self, field: Field, value: &Operand) -> Result<()> {
        if field.is_static() {
            let message =
                format!("`{field}` is static, so it is not replicated: set it through its class");
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        self.edit(Operation::Set(self.field_name(field)?), &[value]).map(drop)
    }

    pub fn set<'a>(&self, name: &str, value: impl Into<Arg<'a>>) -> Result<()> {
        self.set_field(Klass::of(self.ty())?.field(name)?, &value.into().into())
    }

    pub fn assign(&self, value: &Operand) -> Result<()> {
        self.edit(Operation::Assign, &[value]).map(drop)
    }

    /// `self[key] = value`.
    pub fn set_item(&self, key: &Operand, value: &Operand) -> Result<()> {
        self.edit(Operation::SetItem, &[key, value]).map(drop)
    }

    /// Before an index or, with none, at the end of a sequence or into a set.
    pub fn insert(&self, index: Option<usize>, value: &Operand) -> Result<()> {
        match index {
            Some(index) => {
                self.edit(Operation::Insert, &[&Arg::integer(index as i128).into(), value])
            }
            None => self.edit(Operation::Push, &[value]),
        }
        .map(drop)
    }

    pub fn erase(&self, key: &Operand) -> Result<()> {
        self.edit(Operation::Erase, &[key]).map(drop)
    }

    /// Erases an element of a sequence or a map, and gives it. A negative index counts from the end.
    pub fn take(&self, key: &Operand) -> Result<Returned> {
        self.edit(Operation::Take, &[key])
    }

    pub fn clear(&self) -> Result<()> {
        self.edit(Operation::Clear, &[]).map(drop)
    }

    fn edit(&self, operation: Operation, args: &[&Operand]) -> Result<Returned> {
        let _turn = self.shared.take_turn()?;
        self.handle()?.arg()?.check_writable()?;
        let args: SmallVec<[Operand; 2]> = args.iter().map(|it| it.arg().into()).collect();
        self.update(operation, &args, &[], None)
    }

    /// The caller has the turn.
    fn update(
        &self,
        operation: Operation,
        args: &[Operand],
        keywords: &[&str],
        plan: Option<&SelectedPlan>,
    ) -> Result<Returned> {
        let (shared, is_written) =
            (&*self.shared, |index| plan.is_some_and(|it| is_written(it, index)));
        let lent = shared.lent.borrow();
        let mut draft =
            Draft::new(shared.permit, &lent, operation.has_target().then_some(&self.node));
        let arguments =
            args.iter().enumerate().map(|(index, it)| draft.store(it.arg(), is_written(index)));
        let arguments: Vec<_> = arguments.collect::<Result<_>>()?;
        let nodes = draft.objects;
        drop(lent);
        let keywords = keywords.iter().map(|&it| it.to_owned()).collect();
        let mut update = Update { operation, objects: Vec::new(), arguments, keywords };

        // What the library may keep a pointer to is not the caller's to get back.
        let is_output = |index: usize| {
            let pointee = plan.and_then(|it| it.parameter(index).ty.pointee());
            is_written(index)
                && pointee.is_none_or(|it| !may_point(it.ty) || it.ty.standard().is_some())
        };
        let is_awaited = shared.batch_depth.get() == 0
            || matches!(update.operation, Operation::Take)
            || (0..args.len()).any(is_output);
        if !is_awaited && let Some(paths) = nodes.iter().map(|it| it.fixed_path()).collect() {
            let len = update.arguments.iter().map(stored_len).sum();
            update.objects = paths;
            shared.enqueue(update, len)?;
            return Ok(Returned {
                handle: Handle::constant(shared.permit, Arg::VOID),
                reference: None,
            });
        }
        shared.flush()?;
        let (applied, reference) = shared.with_state(|state| {
            let (position, applied) = state.submit(|state| propose(&update, &nodes, state))?;
            let applied = applied.unwrap_or_else(|| {
                Err(Error::new(ErrorKind::Internal, "an update has no outcome"))
            });
            let reference = self.note_results(
                position,
                update.operation.has_target(),
                applied.as_ref().ok(),
                state,
            );
            shared.tidy(state);
            Ok((applied, reference))
        })?;
        let applied = applied?;
        for index in (0..args.len()).filter(|&it| is_output(it)) {
            write_back(&args[index], &update.arguments[index], &applied.arguments, index)?;
        }
        Ok(Returned { handle: applied.result, reference })
    }

    /// Has later updates name the result, and a target that is a copy, by this one's position.
    fn note_results(
        &self,
        position: u64,
        has_target: bool,
        applied: Option<&apply::Applied>,
        state: &State,
    ) -> Option<Reference> {
        let object = state.object().ok()?;
        if object.base(Base::Target(position)).is_some() && has_target {
            let before = self.node.origin.replace(Origin::Logged(Base::Target(position)));
            (!matches!(before, Origin::Logged(_))).then(|| self.shared.note_logged(&self.node));
        }
        let (base, result) =
            (Base::Result(position), applied.map(|it| &it.result).filter(|it| may_be_part(it))?);
        let (part, _) = settle(result.clone()).ok()?;
        if path::is_same(&part, &object.root) && !part.is_owner() {
            return Some(self.with_node(Node::new(part, Origin::Fixed(Vec::new()), state)));
        }
        let node = Node::new(part, Origin::Logged(base), state);
        self.shared.note_logged(&node);
        Some(self.with_node(node))
    }
}

fn propose(update: &Update, nodes: &[Rc<Node>], state: &State) -> Result<Proposal> {
    let names = nodes.iter().map(|it| it.name(state)).collect::<Result<Vec<_>>>()?;
    let (is_conditional, delays_snapshot) =
        (names.iter().any(|it| !it.is_fixed), names.iter().any(|it| it.is_hidden));
    let handles =
        || nodes.iter().map(|it| it.current(state).map(|it| Handle::clone(&it))).collect();
    let objects = is_conditional.then(handles).transpose()?;
    let updates = Rc::new([Update {
        objects: names.into_iter().map(|it| it.path).collect(),
        ..update.clone()
    }]);
    Ok(Proposal {
        batch: Batch { is_conditional, is_checked: false, delays_snapshot, updates },
        objects,
    })
}
