//! The class hierarchy as a Graphviz graph.
//!
//! Invariant: a name reaches the graph only as a quoted label, whatever it holds.

use std::collections::BTreeSet;

use metart_model::{Access, Base, Library, TypeId};

const SETTINGS: [&str; 4] = [
    // Hierarchies are wide and shallow, so they read best from left to right.
    "    rankdir=RL",
    // Unrelated classes fill the gaps, rather than one long column.
    "    pack=true",
    "    node [shape=box, fontname=Helvetica]",
    "    edge [arrowhead=empty, fontname=Helvetica, fontsize=10]",
];

/// Whether a file that begins so was written here.
pub fn is_output(head: &str) -> bool {
    head.lines().skip(1).take(SETTINGS.len()).eq(SETTINGS)
}

/// The library's classes and all their bases, with an arrow from each class to its direct bases.
pub fn render(library: &Library) -> String {
    let mut lines = vec![format!("digraph {} {{", quoted(&library.name))];
    lines.extend(SETTINGS.map(str::to_owned));
    let shown = shown_types(library);
    lines.extend(shown.iter().map(|&id| node(library, id)));
    for &id in &shown {
        lines.extend(bases(library, id).iter().map(|base| edge(id, base)));
    }
    lines.push("}\n".to_owned());
    lines.join("\n")
}

fn shown_types(library: &Library) -> BTreeSet<TypeId> {
    let is_own = |&id: &TypeId| library.class(id).is_some_and(|class| class.is_own);
    let mut pending: Vec<_> = library.ids().filter(is_own).collect();
    let mut shown = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if shown.insert(id) {
            pending.extend(bases(library, id).iter().map(|base| base.ty));
        }
    }
    shown
}

fn bases(library: &Library, id: TypeId) -> &[Base] {
    library.class(id).map_or(&[], |class| &class.bases)
}

fn node(library: &Library, id: TypeId) -> String {
    let style = match library.class(id) {
        Some(class) if class.is_own && class.is_abstract => {
            ", fontname=\"Helvetica-Oblique\", style=rounded"
        }
        Some(class) if class.is_own => "",
        _ => ", color=gray50, fontcolor=gray40",
    };
    format!("    t{} [label={}{style}]", id.0, quoted(&library[id].name))
}

fn edge(derived: TypeId, base: &Base) -> String {
    let attributes = match (base.access, base.is_virtual) {
        (Access::Public, false) => String::new(),
        (Access::Public, true) => " [style=dashed, label=\"virtual\"]".to_owned(),
        (access, false) => format!(" [label=\"{access}\"]"),
        (access, true) => format!(" [style=dashed, label=\"{access} virtual\"]"),
    };
    format!("    t{} -> t{}{attributes}", derived.0, base.ty.0)
}

/// Graphviz reads backslash escapes and HTML entities even inside quotes.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}
