//! [`Proxy`]: an object in a server's worker.

use super::link::Link;
use super::{IntoArguments, Remote};
use crate::operation::Operation;
use crate::protocol::{Answer, Command, Reference};
use crate::results::Kind;
use crate::value::Value;
use metart::{Error, Result};
use std::fmt;
use std::sync::Arc;

/// The server drops its reference to the object when the last clone is dropped.
#[derive(Clone)]
pub struct Proxy(Arc<Object>);

struct Object {
    link: Arc<Link>,
    remote: Remote,
    reference: Reference,
}

impl Drop for Object {
    fn drop(&mut self) {
        self.link.release(self.reference.id);
    }
}

#[derive(Debug)]
pub struct Response {
    pub value: Value<Proxy>,
    /// What a callee has left in each [`Value::Out`], and the bytes of each array that it changed, by
    /// their positions.
    pub written: Vec<(usize, Value<Proxy>)>,
}

/// What the library threw, which `error.downcast_ref()` gives if a module describes it.
#[derive(Debug)]
pub struct Thrown(pub Value<Proxy>);

impl Remote {
    pub(super) fn request(&self, link: &Arc<Link>, command: Command) -> Result<Response> {
        let mut proxy = |reference| {
            Ok(Value::Object(Proxy(Arc::new(Object {
                link: link.clone(),
                remote: self.clone(),
                reference,
            }))))
        };
        match link.request(command, &self.deadline())? {
            Ok(Answer { value, written }) => {
                let value = value.map(&mut proxy)?;
                let written = written.into_iter().map(|(at, it)| Ok((at, it.map(&mut proxy)?)));
                Ok(Response { value, written: written.collect::<Result<_>>()? })
            }
            Err(mut fault) => Err(match fault.thrown.take() {
                Some(thrown) => Error::from(fault).with_payload(Thrown(thrown.map(&mut proxy)?)),
                None => fault.into(),
            }),
        }
    }

    /// The worker of the first of this connection's objects in a value.
    pub(super) fn link_within(&self, value: &Value<Proxy>) -> Option<Arc<Link>> {
        match value {
            Value::Object(Proxy(it)) => Arc::ptr_eq(&it.remote.0, &self.0).then(|| it.link.clone()),
            _ => value.items()?.iter().find_map(|it| self.link_within(it)),
        }
    }

    /// An argument that lives in another worker goes by value.
    pub(super) fn apply_on(
        &self,
        link: &Arc<Link>,
        target: Option<u64>,
        operation: Operation<Proxy>,
    ) -> Result<Response> {
        // The arguments must not be released before the request has gone.
        let mut kept = Vec::new();
        let mut refer = |proxy: Proxy| {
            if !Arc::ptr_eq(&proxy.0.link, link) {
                return proxy.dump().map(Value::Stream);
            }
            let id = proxy.id();
            kept.push(proxy);
            Ok(Value::Object(id))
        };
        let operation = operation.map(&mut |value| value.map(&mut refer))?;
        self.request(link, Command::Apply { target, operation })
    }
}

impl Proxy {
    pub(super) fn id(&self) -> u64 {
        self.0.reference.id
    }

    /// Until [`Proxy::unlock`], the object's worker serves no other client. If this one is silent for
    /// five seconds while another waits, its requests fail as `LockLost`, up to and with that call.
    pub fn lock(&self) -> Result<()> {
        self.ask(Command::Lock(true)).map(drop)
    }

    /// Call it once for each [`Proxy::lock`], even if that has failed.
    pub fn unlock(&self) -> Result<()> {
        self.ask(Command::Lock(false)).map(drop)
    }

    pub(super) fn ask(&self, command: Command) -> Result<Value<Proxy>> {
        Ok(self.0.remote.request(&self.0.link, command)?.value)
    }

    pub fn remote(&self) -> &Remote {
        &self.0.remote
    }

    /// Of its dynamic class.
    pub fn type_name(&self) -> &str {
        &self.0.reference.ty
    }

    pub fn kind(&self) -> Kind {
        self.0.reference.kind
    }

    pub fn apply(&self, operation: Operation<Proxy>) -> Result<Response> {
        self.0.remote.apply_on(&self.0.link, Some(self.id()), operation)
    }

    fn value(&self, operation: Operation<Proxy>) -> Result<Value<Proxy>> {
        Ok(self.apply(operation)?.value)
    }

    pub fn call(&self, method: &str, arguments: impl IntoArguments) -> Result<Value<Proxy>> {
        self.value(Operation::Call { name: method.into(), arguments: arguments.into_arguments() })
    }

    /// A field, private or not.
    pub fn get(&self, field: &str) -> Result<Value<Proxy>> {
        self.value(Operation::Get { name: field.into() })
    }

    pub fn set(&self, field: &str, value: impl Into<Value<Proxy>>) -> Result<()> {
        self.value(Operation::Set { name: field.into(), value: value.into() }).map(drop)
    }

    pub fn size(&self) -> Result<usize> {
        self.value(Operation::Len)?.get()
    }

    pub fn at(&self, key: impl Into<Value<Proxy>>) -> Result<Value<Proxy>> {
        self.value(Operation::Item { key: key.into() })
    }

    pub fn set_at(
        &self,
        key: impl Into<Value<Proxy>>,
        value: impl Into<Value<Proxy>>,
    ) -> Result<()> {
        self.value(Operation::SetItem { key: key.into(), value: value.into() }).map(drop)
    }

    /// To the end of a sequence, or into a set.
    pub fn push(&self, value: impl Into<Value<Proxy>>) -> Result<()> {
        self.value(Operation::Insert { index: None, value: value.into() }).map(drop)
    }

    pub fn erase(&self, key: impl Into<Value<Proxy>>) -> Result<()> {
        self.value(Operation::Erase { key: key.into() }).map(drop)
    }

    /// All that a loop over it gives, in one request.
    pub fn elements(&self) -> Result<Vec<Value<Proxy>>> {
        self.value(Operation::Elements)?.get()
    }

    /// Its whole graph, for `ustream::load`.
    pub fn dump(&self) -> Result<Vec<u8>> {
        self.value(Operation::Dump)?.into_bytes()
    }

    /// Its fields, for a person.
    pub fn print(&self) -> Result<String> {
        self.value(Operation::Print)?.get()
    }

    /// A number that is the same for all proxies of one object.
    pub fn identity(&self) -> Result<u64> {
        self.ask(Command::Identity(self.id()))?.get()
    }

    /// Lets any client look it up, until it is unpublished or the server ends.
    pub fn publish(&self, name: &str) -> Result<()> {
        self.ask(Command::Publish { object: self.id(), name: name.into() }).map(drop)
    }
}

/// Whether two are clones of one proxy.
impl PartialEq for Proxy {
    fn eq(&self, other: &Proxy) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} at {}>", self.type_name(), self.0.remote.address())
    }
}
