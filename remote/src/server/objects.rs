//! The objects that one client holds, and its operations on them.
//!
//! Invariant: an id is never used again, and means something only to its own client.

use super::observers::{Whole, kind_and_name, path_after};
use crate::error::error;
use crate::operation::{Action, Operation, Scope};
use crate::permissions::Permissions;
use crate::protocol::{Answer, Change, Fault, Reference};
use crate::results::{Kind, Produced};
use crate::value::Value;
use metart::managed::{Handle, Permit, may_point};
use metart::model::Special;
use metart::{Error, ErrorKind, Result};
use std::collections::BTreeMap;
use std::rc::Rc;

#[derive(Clone)]
pub struct Entry {
    pub handle: Rc<Handle>,
    kind: Kind,
    pub whole: Rc<Whole>,
    /// From the whole to it.
    path: String,
    /// It was reached through a private field by a client that may not write those.
    pub is_protected: bool,
}

pub struct Objects {
    permit: Permit,
    pub client: u64,
    pub permissions: Permissions,
    limit: usize,
    entries: BTreeMap<u64, Entry>,
    pub last_id: u64,
}

/// One operation as it runs.
struct Running<'a> {
    objects: &'a Objects,
    is_on_protected: bool,
    /// It only compares its operands.
    only_looks: bool,
    gives_protected: bool,
    is_update: bool,
}

impl Scope<u64> for Running<'_> {
    fn object(&mut self, id: &u64) -> Result<Rc<Handle>> {
        let entry = self.objects.get(*id)?;
        // Being const protects the object, and not what its pointers lead to.
        if entry.is_protected && may_point(entry.handle.ty()) && !self.only_looks {
            return Err(Permissions::protected());
        }
        self.gives_protected |= entry.is_protected;
        Ok(entry.handle.clone())
    }

    fn allow(&mut self, action: Action) -> Result<()> {
        let permissions = self.objects.permissions;
        match action {
            _ if self.is_on_protected && action.is_update() => return Err(Permissions::protected()),
            Action::Call(function, object) => permissions.check_call(function, object)?,
            Action::WriteToCopy(function) => {
                return Err(error!(
                    Mismatch,
                    "`{}` may change or keep an argument that is not in its process, and would get \
                     only a copy: make that object on the server, or `send` it there. If the call is \
                     on a published object, do that after `lookup`",
                    function.name
                ));
            }
            Action::Read(field) => {
                permissions.check_read(field)?;
                self.gives_protected |= permissions.protects(field);
            }
            Action::Write(field) => permissions.check_write(field)?,
            Action::Edit | Action::Subscript => {}
            Action::Dereference => permissions.check_addresses()?,
            Action::Cast => permissions.check_casts()?,
            Action::Load(stream) => permissions.check_load(stream)?,
        }
        self.is_update |= action.is_update();
        Ok(())
    }
}

/// Whether it is an object of its own, and no part of another, nor an iterator or a handle into one.
fn stands_alone(handle: &Handle) -> bool {
    let is_view = may_point(handle.ty()) && handle.ty().def().lifecycle.destroy == Special::Trivial;
    handle.is_owner() && !is_view
}

impl Objects {
    pub fn new(permit: Permit, client: u64, permissions: Permissions, limit: usize) -> Objects {
        Objects { permit, client, permissions, limit, entries: BTreeMap::new(), last_id: 0 }
    }

    pub fn get(&self, id: u64) -> Result<&Entry> {
        self.entries.get(&id).ok_or_else(|| error!(Null, "this client has no object {id}"))
    }

    pub fn release(&mut self, id: u64) {
        self.entries.remove(&id);
    }

    /// Drops those that the client has never heard of, newest first.
    pub fn release_after(&mut self, id: u64) {
        while let Some(last) = self.entries.last_entry().filter(|it| *it.key() > id) {
            last.remove();
        }
    }

    fn check_room(&self) -> Result<()> {
        let limit = self.limit;
        let full =
            || error!(Denied, "a client may hold {limit} objects (see --max-objects): drop some");
        (self.entries.len() < limit).then_some(()).ok_or_else(full)
    }

    pub fn add(&mut self, entry: Entry) -> Result<Reference> {
        self.check_room()?;
        self.last_id += 1;
        let reference =
            Reference { id: self.last_id, ty: entry.handle.ty().name().into(), kind: entry.kind };
        self.entries.insert(self.last_id, entry);
        Ok(reference)
    }

    pub fn apply(
        &mut self,
        target: Option<u64>,
        operation: Operation<u64>,
    ) -> Result<Answer, Fault> {
        use Operation::{Construct, Contains, Copy, Equal, Load, Operator};
        let is_new = matches!(operation, Construct { .. } | Load { .. } | Copy { .. });
        if is_new {
            self.check_room()?;
        }
        let source = target.map(|id| self.get(id)).transpose()?;
        let is_on_protected = source.is_some_and(|it| it.is_protected);
        let is_comparison = |name: &str| {
            metart::managed::Operator::holds(name.trim_start_matches("operator"), None).is_some()
        };
        let assigns = matches!(&operation, Operator { name, .. } if name.ends_with('=') && !is_comparison(name));
        let mut running = Running {
            objects: self,
            is_on_protected,
            only_looks: matches!(&operation, Equal { .. } | Contains { .. })
                || matches!(&operation, Operator { name, .. } if is_comparison(name)),
            gives_protected: is_on_protected && operation != Copy { is_deep: true },
            is_update: false,
        };
        let outcome = operation.apply(self.permit, source.map(|it| &*it.handle), &mut running);
        let Running { gives_protected, is_update, .. } = running;
        let failure = outcome.as_ref().err();
        if let Some(source) = source.filter(|_| is_update && failure.is_none_or(Error::was_thrown))
        {
            source.whole.report(self.client, || self.change(source, &operation, failure));
        }

        let (permit, last_id, target) = (self.permit, self.last_id, target.filter(|_| !is_new));
        let mut refer = |mut handle: Handle, kind| {
            let is_protected = gives_protected && (!handle.is_owner() || may_point(handle.ty()));
            if is_protected {
                handle = handle.into_const();
            }
            let source =
                target.and_then(|id| self.entries.get(&id)).filter(|_| !stands_alone(&handle));
            let (whole, path) = source.map_or_else(Default::default, |it| {
                (it.whole.clone(), path_after(&it.path, &operation))
            });
            self.add(Entry { handle: handle.into(), kind, whole, path, is_protected })
        };
        let answer = match outcome {
            Ok(outcome) => outcome.result.into_value(&mut refer).and_then(|value| {
                let written = outcome
                    .written
                    .into_iter()
                    .map(|(at, it)| Ok((at, it.into_value(&mut refer)?)));
                Ok(Answer { value, written: written.collect::<Result<_>>()? })
            }),
            Err(error) if is_on_protected && (error.kind() == ErrorKind::Const || assigns) => {
                return Err(Permissions::protected().into());
            }
            Err(error) => {
                let thrown = error.thrown_handle(permit).map(Produced::Viewed);
                let mut fault = Fault::from(error);
                fault.thrown = thrown.and_then(|it| it.into_value(&mut refer).ok()).map(Box::new);
                return Err(fault);
            }
        };
        answer.map_err(|error| {
            self.release_after(last_id);
            if is_update {
                error.context("the call has run, but its result is lost")
            } else {
                error
            }
            .into()
        })
    }

    fn change(&self, source: &Entry, operation: &Operation<u64>, error: Option<&Error>) -> Change {
        let (kind, name) = kind_and_name(operation);
        let mut name_type = |id| Ok(Value::Object(self.get(id)?.handle.ty().name().to_owned()));
        let args = operation.values().map(|it| match it {
            Value::Stream(_) | Value::Array(_) => Value::Stream(Vec::new()),
            _ => it.clone().map(&mut name_type).unwrap_or(Value::Null),
        });
        let (target, error) = (source.path.clone(), error.map(Error::to_string));
        Change {
            number: 0,
            kind: kind.into(),
            name: name.into(),
            target,
            args: args.collect(),
            is_local: false,
            error,
        }
    }
}

/// Newest first, as at the end of a C++ block.
impl Drop for Objects {
    fn drop(&mut self) {
        self.release_after(0);
    }
}
