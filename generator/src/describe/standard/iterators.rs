//! The iterators of containers.

use super::class::{StandardClass, argument, measure, unfamiliar};
use super::containers::{LIST_LINKS, WORD};
use super::context::Context;
use super::keyed::{hash_links, tree_links};
use crate::clang::Type;
use crate::code::Attempt;
use metart_model::{DebugIterator, IteratorLayout, StandardKind, Walks};

/// How an iterator's template arguments name its element.
pub enum Naming {
    First,
    /// The argument at this index points or refers to it.
    Pointee(usize),
    /// The first points to a node, whose own first argument it is.
    Node,
    /// They do not, so the compiler is asked.
    Asked,
}

pub fn family(name: &str) -> Option<(Walks, Naming)> {
    Some(match name.replace("const_", "").as_str() {
        "__normal_iterator" | "__wrap_iter" => (Walks::Array, Naming::Pointee(0)),
        "_Deque_iterator" | "__deque_iterator" => (Walks::Deque, Naming::Pointee(1)),
        "_List_iterator" | "__list_iterator" => (Walks::List, Naming::First),
        "_Fwd_list_iterator" => (Walks::ForwardList, Naming::First),
        "__forward_list_iterator" => (Walks::ForwardList, Naming::Node),
        "_Rb_tree_iterator" | "__tree_iterator" => (Walks::Tree, Naming::First),
        "__map_iterator" => (Walks::Tree, Naming::Asked),
        "_Node_iterator" => (Walks::Hash, Naming::First),
        "__hash_iterator" => (Walks::Hash, Naming::Node),
        "__hash_map_iterator" => (Walks::Hash, Naming::Asked),
        "_Hashtable_iterator" => (Walks::Buckets, Naming::First),
        _ => return None,
    })
}

/// Describes an iterator, or else a class that has no adapter.
pub fn describe<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
) -> Attempt<StandardKind> {
    if class.name == "_Safe_iterator" {
        return checked(class, cx);
    }
    let Some((walks, naming)) = family(&class.name) else { return super::values::other(class) };
    let pointee = |ty: Type<'tu>| ty.pointee().ok_or_else(unfamiliar);
    let element = match naming {
        Naming::First => class.argument(0)?,
        Naming::Pointee(index) => pointee(class.argument(index)?)?,
        Naming::Node => argument(pointee(class.argument(0)?)?, 0)?,
        Naming::Asked => {
            let name = format!("{}::value_type", cx.speller.spell(class.ty)?);
            cx.queries.find_type(&name).ok_or_else(unfamiliar)?
        }
    };
    let links = match walks {
        Walks::Array | Walks::Deque | Walks::Buckets => 0,
        Walks::List => LIST_LINKS,
        Walks::ForwardList => WORD,
        Walks::Tree => tree_links(class.is_gnu()),
        Walks::Hash => hash_links(class.is_gnu()),
    };
    let value = if links == 0 { 0 } else { links.next_multiple_of(measure(element, cx)?.1) };
    let pointer = match (walks, naming) {
        // A map's iterator is the tree's or the table's, wrapped.
        (_, Naming::Asked) => class.offset("__i_")?,
        (Walks::Deque, _) => class.pointer("_M_cur|__ptr_")?,
        _ => class.pointer("_M_current|_M_node|_M_cur|_M_cur_node|__i_|__i|__ptr_|__node_")?,
    };
    let mut element = cx.types.qualified(element);
    element.is_const |= class.name.contains("const_");
    Ok(StandardKind::Iterator {
        element,
        layout: IteratorLayout { walks, pointer, value, debug: None },
    })
}

/// The wrapper that `_GLIBCXX_DEBUG` puts around an iterator.
fn checked<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let inner = class.argument(0)?;
    let StandardKind::Iterator { element, mut layout } = describe(&StandardClass::of(inner), cx)?
    else {
        return Err(unfamiliar());
    };
    layout.pointer += class.all_of(inner).next().ok_or_else(unfamiliar)?.offset;
    let links = class.instances("_Safe_iterator_base").next().ok_or_else(unfamiliar)?;
    layout.debug = Some(DebugIterator { offset: links.offset, is_const: element.is_const });
    Ok(StandardKind::Iterator { element, layout })
}
