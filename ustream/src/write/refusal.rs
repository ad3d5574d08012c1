//! Words the refusals of a graph: each field once, with its path, its cause and what would settle it.

use super::advice::{self, Measured};
use super::state::{Purpose, SpanInfo};
use super::walk::{Root, WriteContext};
use crate::error::error;
use crate::inspect::paths::{Context, Options, walk_paths};
use crate::inspect::{Field, Graph, Leaf};
use foldhash::{HashMap, HashSet};
use metart::heap::Family;
use metart::layout::{Doubt, Pointee, Role};
use metart::{Result, Static, Type};
use std::fmt::Write;

/// So many refused values of one field are measured. A rule must fit them all.
const MOST_MEASURED: usize = 32;

// Each cause follows "because".
pub const HIDDEN_ADDRESS: &str = "it holds an address, which would mean nothing in a copy";
pub const END_OR_NEIGHBOUR: &str = "it may point past the end of an array, or to an object that the allocator put right behind that";
pub const IN_CODEC: &str =
    "it points into an object that a codec stores, so it would not point into that object's copy";
pub const OWNS_A_PART: &str = "what it owns lies inside another object of the graph";
pub const NO_SHARED_OWNER: &str = "no `shared_ptr` in the graph owns what it points to, so the copy's \
                                   would have expired: save the `shared_ptr` that does";

pub fn misplaced(ty: Type) -> String {
    format!(
        "it points into memory of the graph that is not declared to hold so many `{ty}`, such as bytes \
         used as storage, the room to spare in another field's block, or an object that a codec stores"
    )
}

pub fn known_to_static(found: &Static) -> String {
    format!(
        "the static pointer `{}` leads to the same object, and would not lead to its copy: if that does \
         no harm, `single = true` says so",
        found.name
    )
}

pub fn allocator_name(family: Family) -> &'static str {
    match family {
        Family::Malloc => "malloc",
        Family::New => "new",
        Family::NewArray => "new[]",
    }
}

pub fn doubted(doubt: Doubt, pointee: &Pointee, span: SpanInfo) -> String {
    let ty = pointee.layout.ty;
    let is_buffer = matches!(pointee.role, Role::Elements(it) if it.single.is_none());
    let wanted = if is_buffer {
        format!("the {} `{ty}` that its rule gives", span.count + span.spare)
    } else {
        format!("one `{ty}`")
    };
    match doubt {
        Doubt::Wild => format!("it leads to no `{ty}`: it was never set, is stale, or carries a tag"),
        Doubt::Freed => "what it points to has been freed".into(),
        Doubt::Static => format!(
            "it points to a static `{ty}` that no module knows by name: give metagen a header that declares it"
        ),
        Doubt::NoBlock if matches!(pointee.role, Role::Elements(_)) => {
            "no block begins where it points, so its allocator could not free a copy's elements".into()
        }
        Doubt::NoBlock => format!(
            "the `{ty}` that it points to is no block of its own: it lies on the stack, in a pool, or in \
             an array or an object that the graph does not hold"
        ),
        Doubt::UnknownAllocator => {
            "this program's allocator cannot be asked whether it points to one object or to an array".into()
        }
        Doubt::TooSmall(block) => format!("its block, of {} bytes, is too small for {wanted}", block.size),
        Doubt::TooLarge(block) => format!("its block, of {} bytes, holds more than {wanted}", block.size),
        Doubt::OtherFamily(block) => format!(
            "its block comes from `{}`, and a copy's would not",
            block.family.map_or("", allocator_name)
        ),
        Doubt::NoCookie => "its block does not come from `new[]`, and a copy's would".into(),
        Doubt::Unmeasurable(_) => format!(
            "`{ty}` is so small that an allocator does not tell one from several, or from a derived class"
        ),
        Doubt::MayBeDerived => {
            format!("`{ty}` is not polymorphic and has derived classes, so its real class is unknown")
        }
        Doubt::TrailingArray => format!(
            "`{ty}` ends in an array that may run on past it: if it never does, give that field its own `type`"
        ),
        Doubt::Placement => format!("the `operator new` of `{ty}` cannot be called with a size alone"),
    }
}

/// The refused values of one field.
struct Refused<'g> {
    field: Option<&'g Field>,
    /// Of the first.
    path: String,
    cause: String,
    /// In the body.
    positions: Vec<usize>,
}

/// Fails if the graph that `context` has just written has a refusal that counts for its purpose.
pub fn check(
    context: &mut WriteContext,
    roots: &[Root],
    graph: &Graph,
    purpose: Purpose,
) -> Result<()> {
    let refused = list(graph, context.hidden_addresses(), purpose);
    if refused.is_empty() {
        return Ok(());
    }
    let positions: Vec<_> = refused.iter().flat_map(|it| it.positions.iter().copied()).collect();
    let mut measured = context.measure(roots, &positions).into_iter();
    let (verb, root) =
        (if purpose == Purpose::Save { "save" } else { "compare" }, &graph.root().ty().name);
    let (mut message, mut is_open) = (String::new(), false);
    for Refused { field, path, cause, positions } in refused {
        let measured: Vec<Measured> = measured.by_ref().take(positions.len()).flatten().collect();
        let at = if path.is_empty() { String::new() } else { format!("`{path}` of ") };
        let name = measured.first().map(|it| advice::rule_name(it.member));
        let _ = match name.or_else(|| field.map(|it| format!("{}::{}", it.owner, it.name))) {
            Some(name) => writeln!(
                message,
                "cannot {verb} {at}this `{root}`: `{name}` is refused, because {cause}"
            ),
            None => writeln!(message, "cannot {verb} {at}this `{root}`, because {cause}"),
        };
        if let Some(source) = measured.first().and_then(|it| it.member.field).map(|it| &it.source) {
            let _ = writeln!(message, "  --> {}:{}:{}", source.file, source.line, source.column);
        }
        let advice = advice::advise(&measured, &cause);
        is_open |= field.is_some() && !advice.is_measured();
        let _ = write!(message, "{advice}");
    }
    if is_open {
        message += "  = note: where no rule in class.cfg fits, give the class or one that holds it a codec \
                    (`ustream::codec`). `skip` leaves a field out, which is safe only if the library can do \
                    without it";
    }
    Err(error!(Refused, "{}", message.trim_end()))
}

fn list<'g>(graph: &'g Graph, hidden: &[usize], purpose: Purpose) -> Vec<Refused<'g>> {
    let (hidden, none): (HashSet<_>, _) = (hidden.iter().copied().collect(), HashSet::default());
    let options = Options {
        shows_all: purpose == Purpose::Save,
        unfolded: hidden.is_empty().then_some(&none),
        ..Options::default()
    };
    let (mut refused, mut ranks) = (Vec::<Refused>::new(), HashMap::default());
    walk_paths(graph, &options, &mut |path: &str, leaf, context: Context<'g>| {
        let cause = match leaf {
            Leaf::Unknown(cause) => cause,
            _ if hidden.contains(&context.position) => HIDDEN_ADDRESS.to_owned(),
            _ => return,
        };
        let field = context.field;
        let rank = *ranks.entry(field.map(|it| (&it.owner, &it.name))).or_insert_with(|| {
            refused.push(Refused { field, path: path.into(), cause, positions: Vec::new() });
            refused.len() - 1
        });
        let positions = &mut refused[rank].positions;
        if positions.len() < MOST_MEASURED {
            positions.push(context.position);
        }
    });
    refused
}
