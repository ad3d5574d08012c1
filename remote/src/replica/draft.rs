//! Turns the arguments of an update into what a record holds.

use super::format::{Argument, Link, Passing, Step};
use super::node::Node;
use super::search::{Visit, Walk};
use super::values::{Arguments, set_nested, store_constant};
use foldhash::HashMap;
use metart::managed::parameters::written_type;
use metart::managed::{Handle, Operand, Permit, may_point};
use metart::model::StandardKind;
use metart::{Arg, Error, ErrorKind, Form, Result, Type};
use smallvec::SmallVec;
use std::rc::Rc;

/// The parts of a replica that have been given out as plain C++ objects, by their addresses. Only
/// through those can an argument be, or point to, a part of it.
#[derive(Default)]
pub struct Lent {
    nodes: HashMap<(usize, Type), Rc<Node>>,
    /// How many were left by the last clean-up.
    kept: usize,
}

fn key(object: Arg) -> (usize, Type) {
    let whole = object.most_derived();
    (whole.address().addr(), whole.ty())
}

fn is_at(node: &Node, place: (usize, Type)) -> bool {
    node.handle.borrow().arg().is_ok_and(|it| key(it) == place)
}

impl Lent {
    pub fn add(&mut self, node: &Rc<Node>, object: Arg) {
        self.nodes.insert(key(object), node.clone());
        if self.nodes.len() > 2 * self.kept + 64 {
            let is_unused_copy =
                |it: &Rc<Node>| Rc::strong_count(it) == 1 && it.handle.borrow().is_owner();
            self.nodes.retain(|&place, node| is_at(node, place) && !is_unused_copy(node));
            self.kept = self.nodes.len();
        }
    }

    /// The part that a value is, or points to.
    pub fn find(&self, permit: Permit, value: Arg) -> Option<&Rc<Node>> {
        let object = match value.form() {
            _ if self.nodes.is_empty() => return None,
            Form::Pointer if !value.is_null() => value.object(permit).ok()?,
            Form::Lvalue | Form::Rvalue => value,
            _ => return None,
        };
        self.nodes.get(&key(object)).filter(|it| is_at(it, key(object)))
    }
}

/// The arguments of one update, and the parts of the replica that they name.
pub struct Draft<'l> {
    permit: Permit,
    lent: &'l Lent,
    pub objects: SmallVec<[Rc<Node>; 1]>,
}

fn passing(value: Arg) -> Passing {
    match (value.form(), value.is_const()) {
        (Form::Pointer, false) => Passing::Pointer,
        (Form::Pointer, true) => Passing::ConstPointer,
        (_, true) => Passing::ConstLvalue,
        (Form::Rvalue, _) => Passing::Rvalue,
        _ => Passing::Lvalue,
    }
}

fn refused(value: Arg, cause: impl std::fmt::Display) -> Error {
    let message = format!("a `{}` cannot be sent to other replicas: {cause}", value.shape());
    Error::new(ErrorKind::Refused, message)
}

impl<'l> Draft<'l> {
    pub fn new(permit: Permit, lent: &'l Lent, target: Option<&Rc<Node>>) -> Draft<'l> {
        Draft { permit, lent, objects: target.cloned().into_iter().collect() }
    }

    fn index_of(&mut self, node: &Rc<Node>) -> u64 {
        let known = self.objects.iter().position(|it| Rc::ptr_eq(it, node));
        known.unwrap_or_else(|| {
            self.objects.push(node.clone());
            self.objects.len() - 1
        }) as u64
    }

    /// `is_written` says whether the callee may write to it.
    pub fn store(&mut self, value: Arg, is_written: bool) -> Result<Argument> {
        let value = if is_written { value } else { value.loaded() };
        if let Some(items) = value.items() {
            return items
                .iter()
                .map(|&it| self.store(it, false))
                .collect::<Result<_>>()
                .map(Argument::List);
        }
        if let Some(node) = self.lent.find(self.permit, value) {
            return Ok(Argument::Object { passing: passing(value), index: self.index_of(node) });
        }
        if value.shape().is_buffer() {
            let bytes = self.permit.bytes(value).filter(|_| !may_point(value.ty()));
            let bytes =
                bytes.ok_or_else(|| refused(value, "its elements hold addresses"))?.to_vec().into();
            return Ok(Argument::Buffer {
                ty: value.ty().name().to_owned(),
                is_const: value.is_const(),
                bytes,
            });
        }
        if !value.shape().is_place()
            && let Some(constant) = store_constant(self.permit, value)
        {
            return Ok(constant);
        }
        let object = match value.form() {
            Form::Pointer if value.ty().is_class() || is_written && value.ty().size() > 0 => {
                value.object(self.permit)?
            }
            Form::Lvalue | Form::Rvalue => value,
            _ => return Err(refused(value, "nothing says how much it points to")),
        };
        let links = self.links(object).map_err(|cause| refused(value, cause))?;
        let stream = match links.is_empty() {
            true => ustream::handles::dump_value(self.permit, object),
            false => object.most_derived().copied().and_then(|copy| {
                let copy = Handle::new(self.permit, copy);
                links.iter().try_for_each(|it| set_nested(&copy, &it.fields, &Arg::NULL.into()))?;
                ustream::handles::dump(&copy)
            }),
        };
        let stream = stream.map_err(|cause| refused(value, cause))?.into();
        Ok(Argument::Copy { passing: passing(value), stream, links })
    }

    /// The pointers in a local object that lead into the replica.
    fn links(&mut self, object: Arg) -> Result<Vec<Link>, String> {
        let (permit, lent, mut links) = (self.permit, self.lent, Vec::new());
        if lent.nodes.is_empty() || !may_point(object.most_derived().ty()) {
            return Ok(links);
        }
        let part = |visit: &Visit| match visit.is_pointed_to {
            true => lent.find(permit, visit.value),
            // A pointer into a pool, which a walk does not follow.
            false => lent
                .nodes
                .get(&(visit.value.loaded().address().addr(), visit.value.ty().pointee()?.ty)),
        };
        let refusal = Walk::new(permit, object.most_derived()).find(
            |visit| part(visit).is_none(),
            |walk, index, visit| {
                let node = part(visit)?;
                let is_direct =
                    walk.lineage(index).iter().rev().skip(1).all(|it| !it.is_pointed_to);
                let name = |step| if let Step::Field(name) = step { Some(name) } else { None };
                let fields = walk.steps_to(index).and_then(|it| it.into_iter().map(name).collect());
                match fields.filter(|_| is_direct) {
                    Some(fields) => links.push(Link { fields, index: self.index_of(node) }),
                    None => {
                        return Some(
                            "it points into the replica, and not from a field of its own"
                                .to_owned(),
                        );
                    }
                }
                None
            },
        );
        refusal.map_or(Ok(links), Err)
    }
}

/// Whether it is or holds pointers through which an object can be changed.
fn has_mutable_pointers(ty: Type) -> bool {
    let is_mutable = ty.pointee().is_some_and(|it| !it.is_const && it.ty.is_class());
    let parts = match ty.standard().map(|it| &it.kind) {
        Some(
            StandardKind::Sequence { element, .. } | StandardKind::Associative { element, .. },
        ) => vec![*element],
        Some(StandardKind::Composite { parts, .. }) => parts.iter().map(|it| it.ty.ty).collect(),
        _ => Vec::new(),
    };
    is_mutable || parts.into_iter().any(has_mutable_pointers)
}

/// Refuses an out-parameter in which a call could leave pointers into the replica, since a change through
/// those would miss the log.
pub fn check_output(param: Type, value: Arg) -> Result<()> {
    match written_type(param)
        .filter(|&it| !matches!(value.form(), Form::List | Form::Null) && has_mutable_pointers(it))
    {
        Some(ty) => Err(Error::new(
            ErrorKind::Refused,
            format!(
                "a replica cannot give its parts through a `{ty}` that is an out-parameter: reach them by a result or a field"
            ),
        )),
        None => Ok(()),
    }
}

/// Gives the caller's out-parameter what the update has written to its copy.
pub fn write_back(
    operand: &Operand,
    stored: &Argument,
    loaded: &Arguments,
    index: usize,
) -> Result<()> {
    let (ours, Some(copy)) = (operand.arg(), loaded.handle(index)) else { return Ok(()) };
    let (permit, Ok(written)) = (copy.permit(), copy.arg()) else { return Ok(()) };
    match stored {
        Argument::Buffer { is_const: false, .. } => {
            crate::system::copy_buffer(permit, written, ours);
            Ok(())
        }
        Argument::Copy { links, stream, .. } if links.is_empty() && !ours.is_const() => {
            let object =
                |it| if ours.form() == Form::Pointer { Arg::object(it, permit) } else { Ok(it) };
            match object(ours)?.assign(permit, object(written)?) {
                // The class has no assignment, which is of no harm if the call has not changed it.
                Err(error) if !error.was_thrown() => {
                    let now = ustream::handles::dump_value(permit, object(written)?);
                    let message = format!(
                        "the update has taken effect, but what it wrote to a `{}` cannot come back: \
                         {error}. Make that a part of the replica",
                        ours.ty()
                    );
                    let is_same = now.is_ok_and(|it| it[..] == stream[..]);
                    is_same.then_some(()).ok_or_else(|| Error::new(ErrorKind::Refused, message))
                }
                assigned => assigned,
            }
        }
        _ => Ok(()),
    }
}
