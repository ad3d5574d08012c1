//! The red-black tree of `set` and `map`. The library's own code balances it.

use super::RawContainer;
use super::associative::Functors;
use crate::memory::{WORD, prefetch};
use crate::model::{Keys, StandardLibrary, StorageKind, TreeShape};
use crate::standard::raw::{pointer, put};
use crate::standard::{Adapter, Text};
use crate::{Entry, Live, Type};
use std::cmp::Ordering;
use std::ptr::null_mut;

/// Whether `ty` is a `set` or a `map` of plain `std::string`s with the default comparator, which a
/// type's name leaves out.
pub(super) fn has_byte_order(ty: Type, keys: &Keys<Live>) -> bool {
    let name = match keys.mapped {
        Some(mapped) => format!("std::map<std::string, {}>", mapped.ty.ty),
        None => "std::set<std::string>".to_owned(),
    };
    ty.name() == name && matches!(keys.key.adapter(), Some(Adapter::Text(it)) if it.is_plain())
}

/// Most keys differ in their first bytes, where a call of `memcmp` would cost more than it saves.
#[inline(always)]
fn compare(left: &[u8], right: &[u8]) -> Ordering {
    const SHORT: usize = 8;
    match left.iter().zip(right).take(SHORT).find(|(a, b)| a != b) {
        Some((a, b)) => a.cmp(b),
        None if left.len().min(right.len()) <= SHORT => left.len().cmp(&right.len()),
        None => left.cmp(right),
    }
}

/// The offsets of a node's pointers.
#[derive(Clone, Copy)]
pub(super) struct Links {
    pub left: usize,
    pub right: usize,
    pub parent: usize,
    /// In the sentinel.
    pub root: usize,
}

impl Links {
    #[inline]
    pub fn of(library: StandardLibrary) -> &'static Links {
        match library {
            StandardLibrary::Gnu => {
                &Links { parent: WORD, left: 2 * WORD, right: 3 * WORD, root: WORD }
            }
            StandardLibrary::Llvm => &Links { left: 0, right: WORD, parent: 2 * WORD, root: 0 },
        }
    }

    /// The node after one that is not the last.
    #[inline]
    pub unsafe fn successor(&self, mut node: *mut u8) -> *mut u8 {
        // SAFETY: a later node exists, so the walk meets it before the sentinel.
        unsafe {
            let right = pointer(node, self.right);
            if !right.is_null() {
                return self.leftmost(right);
            }
            loop {
                let parent = pointer(node, self.parent);
                if pointer(parent, self.left) == node {
                    return parent;
                }
                node = parent;
            }
        }
    }

    /// It prefetches each right child on the way, which a walk will soon come to.
    #[inline]
    unsafe fn leftmost(&self, mut node: *mut u8) -> *mut u8 {
        loop {
            // SAFETY: a child is null or a live node.
            let (child, right) = unsafe { (pointer(node, self.left), pointer(node, self.right)) };
            prefetch(right.wrapping_add(self.left));
            if child.is_null() {
                return node;
            }
            node = child;
        }
    }
}

/// Where a new node goes.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    parent: *mut u8,
    is_left: bool,
    /// The node that would come before it, or null.
    before: *mut u8,
}

/// One live tree. Each `node` that its methods take holds a live key.
pub(super) struct Tree<'a> {
    pub container: &'a RawContainer<'a>,
    pub shape: &'a TreeShape,
    pub functors: Functors,
    pub less: Entry,
    pub attach: Entry,
    pub detach: Entry,
}

impl Tree<'_> {
    fn links(&self) -> &'static Links {
        Links::of(self.container.library)
    }

    fn sentinel(&self) -> *mut u8 {
        self.container.members.address(self.shape.sentinel)
    }

    #[inline]
    unsafe fn less(&self, left: *mut u8, right: *mut u8) -> bool {
        if self.container.has_byte_order {
            // SAFETY: both keys are plain strings.
            return unsafe { compare(Text::read_plain(left), Text::read_plain(right)) }.is_lt();
        }
        // SAFETY: both are keys, and the thunk gives a `bool`.
        unsafe { self.functors.call(self.less, &[left, right]) }
    }

    /// The position after every key that is not greater.
    pub unsafe fn leaf_for(&self, key: *mut u8) -> Leaf {
        let links = self.links();
        let mut leaf = Leaf { parent: self.sentinel(), is_left: true, before: null_mut() };
        // SAFETY: a child is null or a live node.
        unsafe {
            let mut node = pointer(leaf.parent, links.root);
            while !node.is_null() {
                let is_left = self.less(key, self.container.value_of(node));
                leaf = Leaf {
                    parent: node,
                    is_left,
                    before: if is_left { leaf.before } else { node },
                };
                node = pointer(node, if is_left { links.left } else { links.right });
            }
        }
        leaf
    }

    /// The last node whose key equals the one that `leaf` was found for.
    pub unsafe fn equal_before(&self, leaf: Leaf, key: *mut u8) -> Option<*mut u8> {
        // SAFETY: `before` is a live node unless it is null.
        let is_equal = !leaf.before.is_null()
            && !unsafe { self.less(self.container.value_of(leaf.before), key) };
        is_equal.then_some(leaf.before)
    }

    /// The first node with this key.
    pub unsafe fn find(&self, key: *mut u8) -> Option<*mut u8> {
        let (links, mut found) = (self.links(), None);
        // SAFETY: a child is null or a live node.
        unsafe {
            let mut node = pointer(self.sentinel(), links.root);
            while !node.is_null() {
                let is_before = self.less(self.container.value_of(node), key);
                found = if is_before { found } else { Some(node) };
                node = pointer(node, if is_before { links.right } else { links.left });
            }
            found.filter(|&node| !self.less(key, self.container.value_of(node)))
        }
    }

    /// `leaf` is where the new `node` belongs.
    #[inline]
    pub unsafe fn link(&self, leaf: Leaf, node: *mut u8) {
        let side = if leaf.is_left { node } else { null_mut() };
        if leaf.before.is_null() {
            self.container.members.set(self.shape.first, node);
        }
        // SAFETY: the leaf is free, and the library's balancing cannot throw.
        let _ =
            unsafe { self.attach.call(self.sentinel(), &[node, leaf.parent, side], null_mut()) };
        self.container.members.add(self.shape.len, 1);
    }

    pub unsafe fn unlink(&self, node: *mut u8) {
        let members = self.container.members;
        let mut first = members.pointer(self.shape.first);
        // SAFETY: the node is in the tree, and the library's balancing cannot throw.
        unsafe {
            if first == node {
                let is_last = members.word(self.shape.len) == 1;
                first = if is_last { self.sentinel() } else { self.links().successor(node) };
            }
            let _ = self.detach.call(self.sentinel(), &[node], null_mut());
        }
        members.set(self.shape.first, first);
        members.add(self.shape.len, -1);
    }

    /// Links each of `nodes` into an empty tree. A key that comes in order takes one comparison.
    /// Returns whether keys that must differ are equal.
    pub unsafe fn link_all(&self, nodes: impl Iterator<Item = *mut u8>) -> bool {
        let (container, mut last, mut has_duplicate) = (self.container, null_mut::<u8>(), false);
        let is_multi = container.is_multi();
        // SAFETY: each node holds a live key, and `last` is the greatest so far.
        unsafe {
            for node in nodes {
                let (key, last_key) = (container.value_of(node), container.value_of(last));
                let is_in_order = !last.is_null()
                    && if is_multi { !self.less(key, last_key) } else { self.less(last_key, key) };
                let mut leaf = Leaf { parent: last, is_left: false, before: last };
                if !is_in_order {
                    leaf = self.leaf_for(key);
                    has_duplicate |= !is_multi && self.equal_before(leaf, key).is_some();
                }
                self.link(leaf, node);
                if leaf.before == last {
                    last = node;
                }
            }
        }
        has_duplicate
    }
}

impl RawContainer<'_> {
    /// The element with this key, found with no `std::string` made. `None` unless the container's
    /// keys compare as bytes.
    #[inline]
    pub fn find_text(&self, key: &[u8]) -> Option<Option<*mut u8>> {
        let (StorageKind::Tree(shape), true) = (&self.storage.shape, self.has_byte_order) else {
            return None;
        };
        let links = Links::of(self.library);
        let mut node = self.members.pointer(shape.sentinel + links.root);
        while !node.is_null() {
            // SAFETY: the node is live, and its key is a plain string.
            node = unsafe {
                match compare(key, Text::read_plain(self.value_of(node))) {
                    Ordering::Equal => return Some(Some(self.value_of(node))),
                    order => pointer(node, if order.is_lt() { links.left } else { links.right }),
                }
            };
        }
        Some(None)
    }

    /// Forgets every node.
    pub(super) fn tree_reset(&self, shape: &TreeShape) {
        let (links, sentinel) = (Links::of(self.library), self.members.address(shape.sentinel));
        self.members.set(shape.sentinel + links.root, 0usize);
        self.members.set(shape.first, sentinel);
        self.members.set(shape.len, 0usize);
        if self.library == StandardLibrary::Gnu {
            self.members.set(shape.sentinel + links.right, sentinel);
        }
    }

    pub(super) fn tree_release(&self, shape: &TreeShape) {
        let links = Links::of(self.library);
        let mut node = self.members.pointer(shape.sentinel + links.root);
        // SAFETY: each left child is rotated up until a node has none, so each is freed once.
        unsafe {
            while !node.is_null() {
                let (left, right) = (pointer(node, links.left), pointer(node, links.right));
                if left.is_null() {
                    self.items().free(node, 1);
                    node = right;
                } else {
                    put(node, links.left, pointer(left, links.right));
                    put(left, links.right, node);
                    node = left;
                }
            }
        }
        self.tree_reset(shape);
    }
}
