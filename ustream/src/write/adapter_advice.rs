//! Offers an adapter for the class that a refused field belongs to, or lies inside of.
//!
//! It is never applied unasked, since a container's elements may not be all its state.

use crate::format::schema::StoredType;
use metart::Type;
use metart::layout::{Layout, LayoutKind, LayoutSet};
use metart::model::{AdapterHint, without_template_arguments};

/// Whether `class` is made of the class named `owner`, other than as its elements.
fn is_made_of(class: Type, owner: &str) -> bool {
    let arguments = class.name().split_once('<').map_or("", |it| it.1);
    let (mut work, mut seen) = (vec![Layout::of(class)], LayoutSet::default());
    while let Some(layout) = work.pop() {
        if layout.ty != class && arguments.contains(layout.ty.name()) || !seen.insert(layout) {
            continue;
        }
        if layout.ty.subobjects().iter().any(|part| part.ty.name() == owner) {
            return true;
        }
        work.extend(layout.parts());
        if let LayoutKind::Pointer(pointer) = layout.kind() {
            work.push(pointer.pointee.layout);
        }
    }
    false
}

/// The lines for each class of the stream that has a hint and is made of one of `owners`, which are
/// the names of the classes that declare the refused fields.
pub fn offer(types: &[StoredType], owners: &[&str]) -> String {
    let mut offers = Vec::new();
    let types = types.iter().filter_map(|it| metart::find_type(&it.name).ok().flatten());
    for ty in types {
        let hint = ty.class().and_then(|class| class.adapter_hint.as_ref());
        let name = without_template_arguments(ty.name());
        let offer = match hint.filter(|_| owners.iter().any(|owner| is_made_of(ty, owner))) {
            Some(AdapterHint::Kind(kind)) => format!(
                "  = help: `{name}` has the interface of a standard {kind}. If it holds nothing more, \
                 these lines in class.cfg settle all of its fields\n      \
                 [class.\"{name}\"]\n      as = \"{kind}\"\n"
            ),
            Some(AdapterHint::Withdrawn(reason)) => {
                format!(
                    "  = note: the adapter that ships for `{ty}` is withdrawn, because {reason}\n"
                )
            }
            None => continue,
        };
        if !offers.contains(&offer) {
            offers.push(offer);
        }
    }
    offers.concat()
}
