//! The layouts of the standard library's classes.

use super::class::is_empty;
use super::*;
use crate::Live;
use crate::model::{CompositeFamily, Part, StandardLibrary, Walks};
use crate::standard::{Adapter, UniquePtr};

pub(super) fn describe(ty: Type, rule: Rule) -> LayoutKind {
    let outside = |what: &str| format!("it {what} something that the graph does not hold");
    let Some(adapter) = ty.adapter() else { return LayoutKind::refused("no module is loaded") };
    match adapter {
        Adapter::Text(text) => LayoutKind::Text { text, character: Layout::of(text.character()) },
        Adapter::View(view) => {
            let element = view.element().ty;
            let pointee = Pointee::borrowed(element, outside("views"), element.is_character());
            LayoutKind::View { view, pointee }
        }
        Adapter::Container(container) => {
            if let Err(error) = container.check_buildable() {
                return LayoutKind::refused(error.message());
            }
            let element = Layout::ruled(container.element(), rule);
            let functors = container.functors().iter().map(|it| (it.offset, Layout::of(it.ty.ty)));
            LayoutKind::Container(Collection { container, element, functors: functors.collect() })
        }
        Adapter::Bits(bits) => LayoutKind::Bits(bits),
        Adapter::Composite(family, parts) => composite(ty, family, parts, rule),
        Adapter::Choice(choice) => {
            let alternatives = choice.alternatives().iter().map(|it| Layout::ruled(it.ty, rule));
            LayoutKind::Choice { choice, alternatives: alternatives.collect() }
        }
        Adapter::Unique(unique) => unique_pointer(ty, unique, rule),
        Adapter::Shared(shared) => {
            let pointee = shared.target().ty;
            let alias = Pointee::borrowed(pointee, outside("shares an owner but points to"), false);
            LayoutKind::Shared { shared, element: Layout::of(pointee), alias }
        }
        Adapter::Iterator(cursor) => {
            let element = cursor.element().ty;
            let pointee = match cursor.walks() {
                Walks::Array => Pointee::borrowed(element, outside("points into"), false),
                _ => leak(Pointee::new(Layout::of(element), Role::Iterator(cursor))),
            };
            LayoutKind::Iterator { cursor, pointee }
        }
        Adapter::Erased(offset) => LayoutKind::Opaque(Opaque {
            content_word: Some(offset),
            cause: format!("what a `{ty}` holds cannot be seen"),
        }),
        Adapter::Lock => LayoutKind::Lock,
        Adapter::Bytes(padding) => {
            let library = ty.standard().map(|standard| standard.library);
            let is_gnu = library == Some(StandardLibrary::Gnu);
            let facts = vec![format!("{ty} of {}", if is_gnu { "libstdc++" } else { "libc++" })];
            LayoutKind::Bytes(Bytes { facts, padding: padding.to_vec(), storage: None })
        }
        Adapter::Unsupported(reason) => {
            LayoutKind::refused(format!("it is a `{ty}`, and {reason}"))
        }
    }
}

fn composite(ty: Type, family: CompositeFamily, parts: &[Part<Live>], rule: Rule) -> LayoutKind {
    let names: &[&str] = match family {
        CompositeFamily::Duration => {
            let count = parts.first().and_then(|part| part.ty.ty.scalar());
            if let Some(count) = count {
                return LayoutKind::Duration { count, ratio: crate::standard::tick(ty) };
            }
            &["count"]
        }
        CompositeFamily::SharedFromThis => return LayoutKind::Record(Record::default()),
        CompositeFamily::Pair => &["first", "second"],
        CompositeFamily::Complex if parts.len() == 2 => &["real", "imag"],
        CompositeFamily::Adaptor => &["container", "compare"],
        CompositeFamily::IteratorAdaptor => &["base"],
        CompositeFamily::TimePoint => &["since_epoch"],
        CompositeFamily::Tuple => &[],
        _ => &[""],
    };
    let members = parts.iter().enumerate().map(|(at, part)| {
        let name = names.get(at).map_or_else(|| at.to_string(), |&name| name.to_owned());
        Member::part(ty, &name, part.offset, Layout::ruled(part.ty.ty, rule))
    });
    let hooks = ty.standard().and_then(|it| it.after_load).map(|entry| (0, entry));
    let hooks = hooks.into_iter().collect();
    LayoutKind::Record(Record { members: members.collect(), hooks, ..Record::default() })
}

fn unique_pointer(ty: Type, unique: UniquePtr, rule: Rule) -> LayoutKind {
    let (target, offset) = (unique.target().ty, unique.pointer_offset());
    let pointee = match unique.deleter() {
        _ if unique.is_array() => {
            Pointee::borrowed(target, "nothing tells how long its array is".into(), false)
        }
        Some(deleter) if rule != Rule::One(Proof::Rule) && target.size() > 0 => {
            let cause =
                format!("its deleter, `{}`, may not be one for what `new` makes", deleter.ty.ty);
            Pointee::borrowed(target, cause, false)
        }
        _ => field::single(target),
    };
    let proof = if unique.deleter().is_some() { Proof::Rule } else { Proof::Owner };
    let pointer = LayoutKind::Pointer(Pointer {
        offset,
        pointee,
        proof,
        is_unique: true,
        is_reference: false,
    });
    let Some(deleter) = unique.deleter().filter(|it| !is_empty(Layout::of(it.ty.ty))) else {
        return pointer;
    };
    let members = vec![
        Member::part(ty, "", 0, Layout::made(ty, pointer)),
        Member::part(ty, "deleter", deleter.offset, Layout::of(deleter.ty.ty)),
    ];
    LayoutKind::Record(Record { members, ..Record::default() })
}
