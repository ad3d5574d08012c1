//! Reads streams by their own schema, with no module: their values, their paths and their differences.
//!
//! Invariant: nothing here touches a live object, and nothing here is `unsafe`.

#![forbid(unsafe_code)]

pub(crate) mod compare;
mod digest;
mod graph;
pub(crate) mod leaf;
mod names;
pub(crate) mod outline;
mod parts;

pub use crate::format::schema::{Def, Field, Order, Sequence, StoredType};
pub use crate::format::tables::{Holder, Place};
pub use compare::{Difference, diff};
pub use graph::{Graph, Graphs, Node, Row, Target, Value};
pub use leaf::Leaf;
pub use parts::{Part, Position};

use crate::error::error;
use metart::{Error, Result};
use outline::{Context, Options, outline};

/// A path, or a name for the root's, which is empty.
pub(crate) fn shown(path: &str) -> &str {
    if path.is_empty() { "(root)" } else { path }
}

impl Graph<'_> {
    /// Calls `each` with every path and its value. The order depends on no address.
    pub fn leaves(&self, mut each: impl FnMut(&str, Leaf)) {
        let options = Options { shows_all: true, ..Options::default() };
        outline(self, &options, &mut |path: &str, leaf, _: Context| each(path, leaf));
    }
}

/// One value of a [`snapshot`](crate::snapshot).
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Such as `tree.root_.left.key`, `list.head.next{500}.value` or `world.data[0..4096]`.
    pub path: String,
    pub value: Leaf,
    /// Only public fields, and no raw pointer, lie on the way to it.
    pub is_public: bool,
}

/// The values that lie under named roots. An entry in `names` goes by its name.
pub(crate) fn entries(graph: &Graph, roots: &[(u32, &str)], names: &[(u32, &str)]) -> Vec<Entry> {
    let options =
        Options { unfolded: Some(&Default::default()), roots, names, ..Options::default() };
    let mut entries = Vec::new();
    outline(graph, &options, &mut |path: &str, value, context: Context| {
        entries.push(Entry { path: path.into(), value, is_public: context.is_public });
    });
    entries
}

/// Runs `action` on the one graph that this crate has just written.
pub(crate) fn with_graph<T>(bytes: &[u8], action: impl FnOnce(&Graph) -> Result<T>) -> Result<T> {
    action(&Graphs::from_bytes(bytes).read()?.expect("it was written with one graph"))
}

/// What a graph is walked for, as a refusal words it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Save,
    Compare,
}

/// Fails on the first value of a graph that was refused, with its path and the cure.
pub(crate) fn check_refusals(graph: &Graph, verb: Verb) -> Result<()> {
    let options = Options {
        shows_all: verb == Verb::Save,
        unfolded: Some(&Default::default()),
        ..Options::default()
    };
    let (mut first, mut others) = (None, Vec::new());
    outline(graph, &options, &mut |path: &str, leaf, context: Context| {
        let Leaf::Unknown(cause) = leaf else { return };
        others.extend(
            context
                .field
                .map(|it| format!("{}::{}", it.owner, it.name))
                .filter(|it| others.len() < 16 && !others.contains(it)),
        );
        first.get_or_insert_with(|| refusal(&graph.root().ty().name, path, &cause, context, verb));
    });
    match (first, others.get(1..).unwrap_or_default()) {
        (None, _) => Ok(()),
        (Some(message), []) => Err(Error::new(metart::ErrorKind::Refused, message)),
        (Some(message), others) => {
            Err(error!(Refused, "{message}\n  = note: also refused: `{}`", others.join("`, `")))
        }
    }
}

fn refusal(root: &str, path: &str, cause: &str, context: Context, verb: Verb) -> String {
    let verb = if verb == Verb::Save { "save" } else { "compare" };
    let at = if path.is_empty() { String::new() } else { format!("`{path}` of ") };
    let Some(Field { owner, name, .. }) = context.field else {
        return format!("cannot {verb} {at}this `{root}`, because {cause}");
    };
    // A rule names an anonymous union by any of its members.
    let name = name.trim_start_matches('(').split(['|', ')']).next().unwrap_or(name);
    let mut message =
        format!("cannot {verb} {at}this `{root}`: `{owner}::{name}` is refused, because {cause}");
    let class = metart::find_type(owner).ok().flatten().and_then(|ty| ty.class());
    if let Some(declared) =
        class.and_then(|class| class.fields.iter().find(|field| field.name == *name))
    {
        message += &format!(
            "\n  --> {}:{}:{}",
            declared.source.file, declared.source.line, declared.source.column
        );
    }
    if !context.cure.is_empty() {
        let lines = context.cure.replace('\n', "\n      ");
        let choice = if context.cure.contains('\n') { "the lines that fit" } else { "this" };
        message += &format!(
            "\n  = help: add {choice} to class.cfg, and run metagen again\n      [field.\"{owner}::{name}\"]\n      {lines}"
        );
        if !cause.contains("codec") {
            message += &format!(
                "\n  = note: where no rule fits, give `{owner}` or a class that holds it a codec (`ustream::codec`)"
            );
        }
    }
    message
}
