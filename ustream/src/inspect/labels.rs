//! How paths are spelled, and the paths that a walk has given to entries and sequences.
//!
//! `watch` builds the same paths from live objects, with the functions here.

use super::{Graph, Location, Node, Parent, Target};
use crate::format::schema::{Def, StoredType};
use crate::format::wire::Cursor;
use foldhash::HashMap;
use std::cell::OnceCell;

/// An entry with a longer path is labelled with a number instead.
const MAX_LABEL_LEN: usize = 160;

/// What a field adds to a path. A wrapper's content and an anonymous union's members go without.
pub fn segment<'k>(key: &'k str, ty: &StoredType) -> [&'k str; 2] {
    let is_anonymous = key.starts_with('(') && matches!(ty.def, Def::Choice(_));
    if key.is_empty() || is_anonymous { [""; 2] } else { [".", key] }
}

/// Whether a type is one of the library's own, whose name is listed and whose fields are blamed.
pub fn is_library_class(name: &str) -> bool {
    !name.starts_with("std::")
}

/// Whether a type is a raw pointer or a reference, behind which nothing counts as public.
pub fn is_raw_pointer(name: &str) -> bool {
    name.ends_with(['*', '&'])
}

/// A path, or a name for the root's, which is empty.
pub fn shown(path: &str) -> &str {
    if path.is_empty() { "(root)" } else { path.trim_start_matches('.') }
}

/// How a pointer to this path is shown.
pub fn reference(path: &str) -> String {
    format!("&{}", shown(path))
}

/// An entry's path.
#[derive(Clone)]
pub struct Label {
    text: Box<str>,
    /// Where its last step begins and ends, and how often that is taken.
    step: (u16, u16),
    repeats: u32,
}

impl Label {
    pub fn named(name: &str) -> Label {
        Label { text: name.into(), step: (0, 0), repeats: 0 }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it is the path that leads to its entry, and not a name or a number.
    pub fn is_path(&self) -> bool {
        self.repeats > 0
    }

    /// For an entry that is first met at `path`, inside the one with the label `outer`. A step that
    /// is taken again and again is counted, as in `head.next{500}`.
    pub fn shortened(outer: Option<&Label>, path: &str, numbered: &mut usize) -> Label {
        let outer = outer.filter(|outer| path.starts_with(&*outer.text));
        let (start, step) =
            outer.map_or((0, path), |outer| (outer.text.len(), &path[outer.text.len()..]));
        let is_repeat = |it: &&Label| {
            it.repeats > 0 && it.text.get(it.step.0.into()..it.step.1.into()) == Some(step)
        };
        match outer.filter(is_repeat) {
            Some(outer) if !step.is_empty() => {
                let text =
                    format!("{}{{{}}}", &outer.text[..outer.step.1.into()], outer.repeats + 1);
                Label { text: text.into(), repeats: outer.repeats + 1, step: outer.step }
            }
            _ if path.len() > MAX_LABEL_LEN => {
                *numbered += 1;
                Label::named(&format!("#{numbered}"))
            }
            _ => Label { text: path.into(), step: (start as u16, path.len() as u16), repeats: 1 },
        }
    }
}

/// A sequence that a location lies in.
struct Sequence {
    path: String,
    element: usize,
    entry: u32,
    /// For elements that do not go by their index: their segment, and whether that names a map's value.
    segments: HashMap<usize, (String, bool)>,
}

pub struct Labels<'g> {
    graph: &'g Graph<'g>,
    /// By id.
    labels: Vec<Option<Label>>,
    numbered: usize,
    /// See [`Graph::positions`].
    positions: OnceCell<Vec<(usize, u32)>>,
    /// By position.
    sequences: HashMap<usize, Option<Sequence>>,
}

impl<'g> Labels<'g> {
    pub fn new(graph: &'g Graph<'g>) -> Self {
        let sequence = |id| match graph.target(id)? {
            Target::Location(Location::Within {
                parent: Parent::Element { position, .. }, ..
            }) => Some((position, None)),
            _ => None,
        };
        let sequences =
            (1..=graph.ids()).filter(|_| graph.has_locations()).filter_map(sequence).collect();
        let labels = vec![None; graph.ids() as usize + 1];
        Labels { graph, labels, numbered: 0, positions: OnceCell::new(), sequences }
    }

    pub fn label(&self, id: u32) -> Option<&str> {
        self.labels[id as usize].as_ref().map(|label| &*label.text)
    }

    pub fn set_label(&mut self, id: u32, label: Label) {
        self.labels[id as usize] = Some(label);
    }

    /// The label for an entry that is first met at `path`, inside the entry `from`.
    pub fn shortened(&mut self, from: u32, path: &str) -> Label {
        Label::shortened(self.labels[from as usize].as_ref(), path, &mut self.numbered)
    }

    /// Notes the path of a value, if a location lies in it.
    pub fn note_value(&mut self, node: Node, path: &str, entry: u32) {
        if let Def::Sequence(sequence) = &node.ty().def
            && let Some(wanted) = self.sequences.get_mut(&node.position)
        {
            let (path, element, segments) = (path.into(), sequence.element, HashMap::default());
            *wanted = Some(Sequence { path, element, entry, segments });
        }
    }

    /// Likewise for an element that does not go by its index.
    pub fn note_element(&mut self, sequence: Node, index: usize, segment: &str, is_mapped: bool) {
        if let Some(Some(wanted)) = self.sequences.get_mut(&sequence.position) {
            wanted.segments.insert(index, (segment.into(), is_mapped));
        }
    }

    /// The entry that a location lies in, if no pointer has led to that.
    pub fn unreached_parent(&self, id: u32) -> Option<u32> {
        let Target::Location(Location::Within { parent, .. }) = self.graph.target(id)? else {
            return None;
        };
        let entry = match parent {
            Parent::Entry(entry) => entry,
            Parent::Element { position, .. } if self.sequences.get(&position)?.is_none() => {
                let all = self.positions.get_or_init(|| self.graph.positions());
                all[..all.partition_point(|it| it.0 <= position)].last()?.1
            }
            _ => return None,
        };
        self.label(entry).is_none().then_some(entry)
    }

    /// The path of an id's target and the entry that it lies in, once the walk has come to it.
    pub fn location(&self, id: u32) -> Option<(String, Option<u32>)> {
        let (parent, mut steps, base) = match self.graph.target(id)? {
            Target::Entry(entry, _) => return Some((self.label(entry)?.into(), Some(entry))),
            Target::Location(Location::Within { parent, steps, base }) => {
                (parent, Cursor(steps), base)
            }
            Target::Location(_) => return None,
        };
        let (mut path, mut number, entry) = match parent {
            Parent::Entry(entry) => {
                (self.label(entry)?.to_owned(), self.graph.entry(entry)?.number, Some(entry))
            }
            Parent::Variable { name, ty } => {
                (format!("::{name}"), self.graph.listed_type(ty), None)
            }
            Parent::Element { position, index } => {
                let sequence = self.sequences.get(&position)?.as_ref()?;
                let (mut path, mut number) = (sequence.path.clone(), sequence.element);
                match sequence.segments.get(&index) {
                    None => path += &format!("[{index}]"),
                    Some((segment, false)) => path += segment,
                    Some((segment, true)) => {
                        path += segment;
                        let step = steps.varint().ok();
                        path += [".(key)", "", ".(pair)"][step.unwrap_or(2).min(2)];
                        number =
                            step.map_or(Some(number), |step| Some(self.step(number, step)?.1))?;
                    }
                }
                (path, number, Some(sequence.entry))
            }
        };
        while let Ok(step) = steps.varint() {
            let (segment, next) = self.step(number, step)?;
            (path, number) = (path + &segment, next);
        }
        Some((if base == 0 { path } else { format!("{path} (base {})", base + 1) }, entry))
    }

    /// One step of a location from a value of this type: its segment, and the type that it leads to.
    fn step(&self, number: usize, index: usize) -> Option<(String, usize)> {
        let dotted = |name: &str| if name.is_empty() { String::new() } else { format!(".{name}") };
        match &self.graph.types()[number].def {
            Def::Record(fields) => {
                let ty = fields.get(index)?.ty;
                let key = &self.graph.keys(number)[index];
                Some((segment(key, &self.graph.types()[ty]).concat(), ty))
            }
            Def::Choice(alternatives) => {
                alternatives.get(index).map(|it| (dotted(&it.name), it.ty))
            }
            &Def::Array { element, .. } => Some((format!("[{index}]"), element)),
            Def::Sequence(sequence) => Some((format!("[{index}]"), sequence.element)),
            _ => None,
        }
    }
}
