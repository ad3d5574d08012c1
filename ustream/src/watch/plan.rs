//! Where a type keeps its values, its pointers and its containers, for the types that can be watched.

use crate::inspect::labels::{is_library_class, is_raw_pointer};
use foldhash::HashSet;
use metart::layout::{Collection, Layout, LayoutKind, Pointer};

/// A longer array of pointers is not listed element by element.
const MAX_ARRAY_LEN: usize = 256;

/// What an object is watched as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ObjectRole {
    /// A root, or the target of a pointer.
    Entry,
    Element,
    /// An element that goes by its key.
    MapElement,
}

#[derive(Clone, Copy)]
pub enum FieldKind {
    /// Anything that has no pointers, and that a snapshot of its own lists.
    Value,
    Pointer(Pointer),
    /// A container whose elements are objects of their own, in an order that it keeps.
    Elements(&'static Collection, ObjectRole),
}

/// A field, or a part of one.
pub struct WatchedField {
    /// What it adds to its object's path.
    pub segment: String,
    pub offset: usize,
    pub is_public: bool,
    pub layout: &'static Layout,
    pub kind: FieldKind,
}

pub struct WatchPlan {
    pub layout: &'static Layout,
    pub role: ObjectRole,
    /// In the order of their paths.
    pub fields: Vec<WatchedField>,
    pub key: Option<WatchedField>,
    /// The indices of the fields that are pointers or containers.
    pub edges: Vec<usize>,
    /// The strings among the values and the key, each with its offset.
    pub texts: Vec<(usize, metart::standard::Text)>,
    /// It has values that may change while its own bytes and its strings do not.
    pub is_partial: bool,
}

impl WatchPlan {
    pub fn of(layout: &'static Layout, role: ObjectRole) -> Option<WatchPlan> {
        let unnamed = |offset, layout| WatchedField {
            segment: String::new(),
            offset,
            is_public: true,
            layout,
            kind: FieldKind::Value,
        };
        let (mut fields, mut key) = (Vec::new(), None);
        match pair(layout).filter(|_| role == ObjectRole::MapElement) {
            Some([first, second]) => {
                key = Some(unnamed(first.0, first.1));
                add(unnamed(second.0, second.1), &mut fields)?;
            }
            None => add(unnamed(0, layout), &mut fields)?,
        }
        let values = || fields.iter().chain(&key).filter(|it| matches!(it.kind, FieldKind::Value));
        let text = |field: &WatchedField| match *field.layout.kind() {
            LayoutKind::Text { text, .. } => Some((field.offset, text)),
            _ => None,
        };
        let texts = values().filter_map(text).collect();
        let is_partial = values().any(|it| text(it).is_none() && !it.layout.is_plain());
        let edges =
            (0..fields.len()).filter(|&at| !matches!(fields[at].kind, FieldKind::Value)).collect();
        Some(WatchPlan { layout, role, fields, key, edges, texts, is_partial })
    }
}

/// The name that a snapshot gives to an entry, if it is an object of a class of the library's.
pub fn class_name(layout: &Layout) -> Option<&'static str> {
    let is_record = matches!(layout.kind(), LayoutKind::Record(_));
    Some(layout.ty.name()).filter(|name| is_record && is_library_class(name))
}

/// Whether a pointer to it can be followed. With pointers of its own, it cannot lie in a value.
pub fn may_be_target(layout: &'static Layout) -> bool {
    let is_named = matches!(layout.kind(), LayoutKind::Record(it) if it.stored().all(|it| !it.name.is_empty()));
    is_named && class_name(layout).is_some() && layout.reachable().has_pointers
}

/// The offsets and the layouts of a pair's parts.
fn pair(layout: &'static Layout) -> Option<[(usize, &'static Layout); 2]> {
    let LayoutKind::Record(record) = layout.kind() else { return None };
    Vec::from_iter(record.stored().map(|it| (it.offset, it.layout))).try_into().ok()
}

/// How a snapshot lists the elements, unless it sorts them or gives them paths of another form.
fn role_of_elements(it: &'static Collection) -> Option<ObjectRole> {
    (it.functors.is_empty() && !it.container.is_hashed() && !it.has_pointer_keys()).then_some(())?;
    let Some(keys) = it.container.keys().filter(|keys| keys.mapped.is_some()) else {
        return Some(ObjectRole::Element);
    };
    let [(_, key), (_, mapped)] = pair(it.element)?;
    let is_leaf =
        matches!(key.kind(), LayoutKind::Number(_) | LayoutKind::Enum(_) | LayoutKind::Text { .. });
    // A snapshot adds a value for the key of a class that may be stored in one byte.
    let may_be_empty = match mapped.kind() {
        LayoutKind::Record(record) => record.stored().count() <= 1,
        form => matches!(form, LayoutKind::Lock),
    };
    (is_leaf && !keys.is_multi && !may_be_empty).then_some(ObjectRole::MapElement)
}

fn add(field: WatchedField, fields: &mut Vec<WatchedField>) -> Option<()> {
    let (layout, has_links) = (field.layout, field.layout.reachable().has_pointers);
    let part = |segment: &str, offset, layout| WatchedField {
        segment: format!("{}{segment}", field.segment),
        offset: field.offset + offset,
        layout,
        ..field
    };
    let elements = match layout.kind() {
        LayoutKind::Container(it) => role_of_elements(it).map(|role| FieldKind::Elements(it, role)),
        _ => None,
    };
    match (layout.kind(), elements) {
        (_, Some(kind)) => fields.push(WatchedField { kind, ..field }),
        (LayoutKind::Record(record), _) if has_links || class_name(layout).is_some() => {
            let (is_wrapper, mut names) = (record.stored().count() == 1, HashSet::default());
            for member in record.stored() {
                let segment = match &*member.name {
                    "" if is_wrapper => String::new(),
                    // A snapshot has names of its own for these.
                    name if name.is_empty() || name.starts_with('(') || !names.insert(name) => {
                        return None;
                    }
                    name => format!(".{name}"),
                };
                if member.is_compared {
                    member.bits.is_none().then_some(())?;
                    let is_public = field.is_public && member.is_public;
                    add(
                        WatchedField { is_public, ..part(&segment, member.offset, member.layout) },
                        fields,
                    )?;
                }
            }
        }
        (&LayoutKind::Array { element, len: len @ ..=MAX_ARRAY_LEN }, _) if has_links => {
            (0..len).try_for_each(|at| {
                add(part(&format!("[{at}]"), at * element.size, element), fields)
            })?;
        }
        (&LayoutKind::Pointer(pointer), _) => {
            let is_public = field.is_public && !is_raw_pointer(layout.ty.name());
            fields.push(WatchedField { kind: FieldKind::Pointer(pointer), is_public, ..field });
        }
        (LayoutKind::Codec { .. } | LayoutKind::Adapted(_), _) => return None,
        // Its snapshot goes by its type alone, which knows of no rule of its field's.
        _ if !has_links && layout == Layout::of(layout.ty) => fields.push(field),
        _ => return None,
    }
    Some(())
}
