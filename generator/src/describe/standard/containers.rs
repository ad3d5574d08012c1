//! Sequences, and the nodes that containers are made of.

use super::allocator::describe_allocator;
use super::class::{StandardClass, measure};
use super::context::Context;
use crate::clang::TypeClass;
use crate::code::Attempt;
use metart_model::{
    DequeShape, Extent, ListShape, Scalar, SequenceFamily, Slice, StandardKind, Storage,
    StorageKind,
};

pub const WORD: usize = size_of::<usize>();

/// What a container allocates for each element, or for each run of them.
pub struct Item {
    pub spelling: Attempt<String>,
    pub size: usize,
    pub align: usize,
    /// The offset of the element.
    pub value: usize,
}

impl Item {
    /// A node that has `before` bytes of links before its element, and `after` words after it.
    pub fn node(
        spelling: Attempt<String>,
        (size, align): (usize, usize),
        before: usize,
        after: usize,
    ) -> Item {
        let (value, align) = (before.next_multiple_of(align), align.max(WORD));
        let size = ((value + size).next_multiple_of(WORD) + after * WORD).next_multiple_of(align);
        Item { spelling, size, align, value }
    }

    /// Has the user's compiler confirm the size, and describes the container.
    pub fn storage<'tu>(
        self,
        class: &StandardClass<'tu>,
        cx: &mut Context<'_, 'tu>,
        shape: StorageKind,
        table_entry: Option<Attempt<String>>,
    ) -> Attempt<Storage> {
        let has_nodes = !matches!(shape, StorageKind::Array { .. } | StorageKind::Deque(_));
        if let Some(node) = self.spelling.as_ref().ok().filter(|_| has_nodes) {
            cx.checks.confirm(class.ty, &format!("sizeof({node}) == {}", self.size));
        }
        let upkeep = describe_allocator(class, cx, self.spelling, table_entry)?;
        Ok(Storage {
            shape,
            item_size: self.size,
            item_align: self.align,
            value: self.value,
            upkeep,
        })
    }
}

/// The bytes of links before the element of a list's node.
pub const LIST_LINKS: usize = 2 * WORD;

pub fn sequence<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
    family: SequenceFamily,
) -> Attempt<StandardKind> {
    let element = class.argument(0)?.unqualified();
    if family == SequenceFamily::Vector && element.kind() == TypeClass::Scalar(Scalar::Bool) {
        return bit_vector(class, cx);
    }
    let measured @ (size, align) = measure(element, cx)?;
    let spelling = cx.speller.spell(element);
    let plain = || Item { spelling: spelling.clone(), size, align, value: 0 };
    let node = |gnu: &str, llvm: &str, links| {
        let spell = |element| match class.is_gnu() {
            true => format!("std::{gnu}<{element}>"),
            false => format!("std::{llvm}<{element}, void*>"),
        };
        Item::node(spelling.clone().map(spell), measured, links, 0)
    };
    let (item, shape) = match family {
        SequenceFamily::Vector => {
            let data = class.pointer("_M_start|__begin_")?;
            let extent = Extent::End(class.pointer("_M_finish|__end_")?);
            let capacity = Some(class.offset("_M_end_of_storage|__cap_|__end_cap_")?);
            (plain(), StorageKind::Array { slice: Slice { data, extent }, capacity })
        }
        SequenceFamily::Valarray => {
            let data = class.pointer("_M_data|__begin_")?;
            let extent = class.offset("_M_size").map(Extent::Count);
            let extent = extent.or_else(|_| class.pointer("__end_").map(Extent::End))?;
            (plain(), StorageKind::Array { slice: Slice { data, extent }, capacity: None })
        }
        SequenceFamily::Deque => (plain(), deque(class, cx, &spelling, size)?),
        SequenceFamily::List => {
            let first_link = class.pointer("_M_next|__prev_")?;

            let len = class.offset("_M_size|__size_|__size_alloc_").ok();
            let shape = StorageKind::List(ListShape { sentinel: first_link, len });
            (node("_List_node", "__list_node", LIST_LINKS), shape)
        }
        SequenceFamily::ForwardList => {
            let shape = StorageKind::ForwardList { head: class.pointer("_M_next|__next_")? };
            (node("_Fwd_list_node", "__forward_list_node", WORD), shape)
        }
    };
    let table_entry =
        (family == SequenceFamily::Deque).then(|| spelling.clone().map(|it| it + "*"));
    let storage = item.storage(class, cx, shape, table_entry)?;
    Ok(StandardKind::Sequence { family, element: cx.types.intern(element), storage })
}

fn deque<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
    element: &Attempt<String>,
    size: usize,
) -> Attempt<StorageKind> {
    let map = class.pointer("_M_map|__front_cap_|__map_.__first_")?;
    let (start, finish, block_len, by_library);
    if class.is_gnu() {
        (start, finish) = (class.pointer("_M_start._M_cur")?, class.pointer("_M_finish._M_cur")?);
        block_len = (512 / size).max(1);
        by_library = Ok(format!("std::__deque_buf_size({size})"));
    } else {
        class
            .pointer("__map_.__end_")
            .and_then(|_| class.expect("__map_.__end_", map + 2 * WORD))?;
        (start, finish) = (class.offset("__start_")?, class.offset("__size_")?);
        block_len = if size < 256 { 4096 / size } else { 16 };
        by_library =
            element.as_ref().map(|it| format!("std::__deque_block_size<{it}, long>::value"));
    }
    if let Ok(by_library) = by_library {
        cx.checks.confirm(class.ty, &format!("{by_library} == {block_len}"));
    }
    Ok(StorageKind::Deque(DequeShape { map, start, finish, block_len }))
}

fn bit_vector<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    Ok(StandardKind::BitVector {
        words: class.pointer("_M_start._M_p|__begin_")?,
        end: class.offset("_M_finish._M_p|__size_")?,
        capacity: class.offset("_M_end_of_storage|__cap_|__cap_alloc_")?,
        upkeep: describe_allocator(class, cx, Ok("std::size_t".to_owned()), None)?,
    })
}
