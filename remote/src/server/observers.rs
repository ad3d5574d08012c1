//! Which object a reference was reached from, and who is told of its updates.

use crate::error::error;
use crate::operation::Operation;
use crate::protocol::Change;
use crate::protocol::frames::encoded;
use crate::value::Value;
use metart::Result;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

/// How many bytes of updates may wait for one observer.
const MAX_WAITING: usize = 64 << 20;
/// Of a path, which grows with each step along a list.
const MAX_PATH: usize = 200;

/// An object, together with all that has been reached from it.
#[derive(Default)]
pub struct Whole {
    updates: Cell<u64>,
    feeds: RefCell<Vec<Weak<Feed>>>,
}

/// The updates that one observer has yet to get.
pub struct Feed {
    /// The client that asked for it.
    client: u64,
    /// Each is encoded.
    waiting: RefCell<VecDeque<Vec<u8>>>,
    bytes: Cell<usize>,
}

impl Whole {
    pub fn observe(&self, client: u64) -> Rc<Feed> {
        let feed = Rc::new(Feed { client, waiting: RefCell::default(), bytes: Cell::new(0) });
        self.feeds.borrow_mut().push(Rc::downgrade(&feed));
        feed
    }

    /// Counts an update that `client` has made. `describe` runs only if it has an observer.
    pub fn report(&self, client: u64, describe: impl FnOnce() -> Change) {
        self.updates.set(self.updates.get() + 1);
        let mut feeds = self.feeds.borrow_mut();
        feeds.retain(|it| it.upgrade().is_some_and(|it| it.bytes.get() <= MAX_WAITING));
        let Some(mut change) = (!feeds.is_empty()).then(describe) else { return };
        for feed in feeds.iter().filter_map(Weak::upgrade) {
            (change.number, change.is_local) = (self.updates.get(), feed.client == client);
            let bytes = encoded(&change);
            feed.bytes.set(feed.bytes.get() + bytes.len());
            feed.waiting.borrow_mut().push_back(bytes);
        }
    }
}

impl Feed {
    pub fn has_news(&self) -> bool {
        self.bytes.get() > 0
    }

    /// The next updates, up to about `limit` bytes.
    pub fn take<O>(&self, limit: usize) -> Result<Value<O>> {
        if self.bytes.get() > MAX_WAITING {
            return Err(error!(
                Disconnected,
                "the observer has fallen too far behind, and has ended"
            ));
        }
        let (mut waiting, mut len) = (self.waiting.borrow_mut(), 0);
        let mut taken = Vec::new();
        while let Some(next) = waiting.front().filter(|it| len == 0 || len + it.len() <= limit) {
            len += next.len();
            taken.extend(waiting.pop_front().map(Value::Bytes));
        }
        self.bytes.set(self.bytes.get() - len);
        Ok(Value::List(taken))
    }
}

fn key_text(key: &Value<u64>) -> String {
    match key {
        Value::Text(text) => {
            format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(MAX_PATH)]))
        }
        other => other.number().map_or_else(|| "...".to_owned(), |it| it.to_string()),
    }
}

/// The path of what `operation` gives, from that of its target.
pub fn path_after(path: &str, operation: &Operation<u64>) -> String {
    let dot = if path.is_empty() { "" } else { "." };
    let path = if path.len() > MAX_PATH { "..." } else { path };
    match operation {
        Operation::Get { name } => format!("{path}{dot}{name}"),
        Operation::Call { name, .. } => format!("{path}{dot}{name}()"),
        Operation::Item { key } => format!("{path}[{}]", key_text(key)),
        Operation::Elements | Operation::Range { .. } => format!("{path}[...]"),
        _ => path.to_owned(),
    }
}

/// What an observer calls an operation, and the member that it names.
pub fn kind_and_name(operation: &Operation<u64>) -> (&'static str, &str) {
    match operation {
        Operation::Call { name, .. } | Operation::Operator { name, .. } => ("call", name),
        Operation::Set { name, .. } => ("set", name),
        Operation::SetItem { .. } => ("set_item", ""),
        Operation::Insert { .. } => ("insert", ""),
        Operation::Erase { .. } | Operation::Take { .. } => ("erase", ""),
        Operation::Clear => ("clear", ""),
        Operation::Assign { .. } => ("assign", ""),
        Operation::Len => ("call", "size"),
        _ => ("call", "operator[]"),
    }
}
