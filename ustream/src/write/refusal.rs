//! Makes the error for a refused graph: each field once, with its path, its cause and advice.
//!
//! The walk keeps no paths. So the graph is encoded with its refusals in it, and `inspect` lists those.

use super::adapter_advice;
use super::advice::{self, RefusedValue};
use super::causes::HIDDEN_ADDRESS;
use super::state::Purpose;
use super::walk::{RefusedGraph, Root, WriteContext};
use crate::error::error;
use crate::inspect::paths::{Context, Folding, Options, walk_paths};
use crate::inspect::{Field, Graph, Leaf, with_graph};
use foldhash::{HashMap, HashSet};
use metart::{Error, Result};
use std::fmt::Write;

/// This many refused values of one field are measured. A rule must fit them all.
const MAX_MEASURED: usize = 32;

/// The error for a graph whose save was refused.
#[cold]
pub fn explain(root: Root) -> Error {
    let unexplained =
        || error!(Refused, "cannot save this `{}`: part of it is refused", root.layout().ty);
    encode(&[root], Purpose::Save).err().unwrap_or_else(unexplained)
}

/// One graph with distinct roots, for `inspect` to read. Fails if a value that counts for this purpose
/// is refused. None does in a snapshot.
pub fn encode(roots: &[Root], purpose: Purpose) -> Result<Vec<u8>> {
    WriteContext::of_thread().encode(roots, purpose, |bytes, live| match purpose {
        Purpose::Snapshot => Ok(()),
        _ => with_graph(bytes, |graph| check(graph, live, purpose)),
    })
}

/// The refused values of one field.
struct RefusedField<'g> {
    field: Option<&'g Field>,
    /// Of the first.
    path: String,
    cause: String,
    /// In the body.
    positions: Vec<usize>,
}

fn check(graph: &Graph, mut live: RefusedGraph, purpose: Purpose) -> Result<()> {
    let refused = list(graph, live.hidden_addresses(), purpose);
    if refused.is_empty() {
        return Ok(());
    }
    let positions: Vec<_> = refused.iter().flat_map(|it| it.positions.iter().copied()).collect();
    let mut measured = live.measure(&positions).into_iter();
    let verb = if purpose == Purpose::Save { "save" } else { "compare" };
    let (mut message, mut lacks_rule) = (String::new(), false);
    let owners: Vec<_> = refused.iter().filter_map(|it| Some(it.field?.owner.as_str())).collect();
    for RefusedField { field, path, cause, positions } in refused {
        let values: Vec<RefusedValue> = measured.by_ref().take(positions.len()).flatten().collect();
        let at = if path.is_empty() { String::new() } else { format!("`{path}` of ") };
        let name = values.first().map(|it| advice::rule_name(it.member));
        let name = name.or_else(|| field.map(|it| format!("{}::{}", it.owner, it.name)));
        let name = name.map(|name| format!(": `{name}` is refused")).unwrap_or_default();
        let root = &graph.root().ty().name;
        let _ = writeln!(message, "cannot {verb} {at}this `{root}`{name}, because {cause}");
        if let Some(source) = values.first().and_then(|it| it.member.field).map(|it| &it.source) {
            let _ = writeln!(message, "  --> {}:{}:{}", source.file, source.line, source.column);
        }
        let advice = advice::advise(&values, &cause);
        lacks_rule |= field.is_some() && !advice.has_rule();
        let _ = write!(message, "{advice}");
    }
    message += &adapter_advice::offer(graph.types(), &owners);
    if lacks_rule {
        message += "  = note: where no rule in class.cfg fits, give the class or one that holds it an adapter \
                    or a codec. `skip` leaves a field out, which is safe only if the library can do \
                    without it";
    }
    Err(error!(Refused, "{}", message.trim_end()))
}

fn list<'g>(graph: &'g Graph, hidden: &[usize], purpose: Purpose) -> Vec<RefusedField<'g>> {
    let hidden: HashSet<_> = hidden.iter().copied().collect();
    let folding = if hidden.is_empty() { Folding::Plain } else { Folding::Never };
    let options = Options { shows_all: purpose == Purpose::Save, folding, ..Options::default() };
    let (mut refused, mut indices) = (Vec::<RefusedField>::new(), HashMap::default());
    walk_paths(graph, &options, &mut |path: &str, leaf, context: Context<'g>| {
        let cause = match leaf {
            Leaf::Unknown(cause) => cause,
            _ if hidden.contains(&context.position) => HIDDEN_ADDRESS.to_owned(),
            _ => return,
        };
        let field = context.field;
        let index = *indices.entry(field.map(|it| (&it.owner, &it.name))).or_insert_with(|| {
            refused.push(RefusedField { field, path: path.into(), cause, positions: Vec::new() });
            refused.len() - 1
        });
        let positions = &mut refused[index].positions;
        positions.extend((positions.len() < MAX_MEASURED).then_some(context.position));
    });
    refused
}
