//! Sets and maps, ordered and hashed.

use super::class::{StandardClass, Subobject, argument, is_empty, measure, unfamiliar, value};
use super::containers::{Item, WORD};
use super::context::Context;
use crate::ast::template_name;
use crate::clang::Type;
use crate::code::Attempt;
use metart_model::{EntryId, HashShape, Keys, Lookup, Part, StandardKind, StorageKind, TreeShape};

/// The bytes of links before the element of a tree's node. libc++ reuses the padding after its colour.
pub fn tree_links(is_gnu: bool) -> usize {
    if is_gnu { 4 * WORD } else { 3 * WORD + 1 }
}

/// The bytes before the element of a hash table's node. libc++ keeps the hash there too.
pub fn hash_links(is_gnu: bool) -> usize {
    if is_gnu { WORD } else { 2 * WORD }
}

/// What ordered and hashed containers have in common.
struct Entries<'tu> {
    key: Type<'tu>,
    element: Type<'tu>,
    mapped: Option<Part>,
    measured: (usize, usize),
    /// The index of the first template argument that is a functor.
    functors: usize,
}

impl<'tu> Entries<'tu> {
    fn of(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<Self> {
        let key = class.argument(0)?.unqualified();
        if class.name.ends_with("set") {
            let measured = measure(key, cx)?;
            return Ok(Entries { key, element: key, mapped: None, measured, functors: 1 });
        }
        let mapped = class.argument(1)?;
        measure(key, cx).and(measure(mapped, cx))?;
        let element = value_type(class, cx)?;
        let measured = measure(element, cx)?;
        let pair = StandardClass::of(element);
        pair.expect("first", 0)?;
        let mapped = Some(pair.member("second")?.part(cx));
        Ok(Entries { key, element, mapped, measured, functors: 2 })
    }

    /// What a node holds, as the library spells it. libc++ wraps a map's pair in `wrapper`.
    fn held(
        &self,
        class: &StandardClass<'tu>,
        cx: &mut Context<'_, 'tu>,
        wrapper: &str,
    ) -> Attempt<String> {
        if class.is_gnu() || self.mapped.is_none() {
            return cx.speller.spell(self.element);
        }
        let (key, mapped) = (cx.speller.spell(self.key)?, cx.speller.spell(class.argument(1)?)?);
        Ok(format!("std::{wrapper}<{key}, {mapped}>"))
    }

    /// A thunk that passes `arity` keys to a functor, which is `held` unless it is empty.
    fn call(
        &self,
        cx: &mut Context<'_, 'tu>,
        (functor, held): Functor<'_, 'tu>,
        arity: usize,
        result: &str,
    ) -> Attempt<EntryId> {
        let (functor, key) = (cx.speller.spell(functor)?, cx.speller.spell(self.key)?);
        let offset = held.map_or(0, |member| member.offset);
        let keys = (0..arity).map(|index| format!("*static_cast<{key} const*>(argv[{index}])"));
        cx.entries.thunk(&format!(
            "auto& functor = *reinterpret_cast<{functor}*>(static_cast<char*>(self) + {offset});\n\
             *static_cast<{result}*>(result) = static_cast<{result}>(functor({}));",
            keys.collect::<Vec<_>>().join(", ")
        ))
    }

    fn keys(
        &self,
        class: &StandardClass<'tu>,
        cx: &mut Context<'_, 'tu>,
        functors: &[Functor<'_, 'tu>],
        lookup: Attempt<Lookup>,
    ) -> Keys {
        Keys {
            key: cx.types.intern(self.key),
            mapped: self.mapped,
            is_multi: class.name.contains("multi"),
            functors: functors.iter().filter_map(|(_, held)| Some((*held)?.part(cx))).collect(),
            lookup,
        }
    }
}

/// A map's `pair<const Key, Mapped>`.
fn value_type<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<Type<'tu>> {
    let (key, mapped) = (class.argument(0)?, class.argument(1)?);
    let is_it = |pair: &Type| {
        template_name(*pair) == "pair"
            && argument(*pair, 0)
                .is_ok_and(|it| it.is_const() && it.unqualified() == key.unqualified())
            && argument(*pair, 1) == Ok(mapped)
    };
    // The allocator nearly always names it, which saves a pass.
    let allocator = class.argument(class.arguments.len() - 1)?;
    match argument(allocator, 0).ok().filter(is_it) {
        Some(pair) => Ok(pair),
        None => {
            let name = format!("{}::value_type", cx.speller.spell(class.ty)?);
            cx.queries.find_type(&name).map(Type::unqualified).ok_or_else(unfamiliar)
        }
    }
}

/// A comparator, a hash or an equality, and the member that holds it unless it is empty.
type Functor<'a, 'tu> = (Type<'tu>, Option<&'a Subobject<'tu>>);

/// The functor that is template argument `index`. `skipped` others of its type come before it.
fn functor<'a, 'tu>(
    class: &'a StandardClass<'tu>,
    index: usize,
    skipped: usize,
) -> Attempt<Functor<'a, 'tu>> {
    let ty = class.argument(index)?;
    if is_empty(ty) {
        return Ok((ty, None));
    }
    Ok((ty, Some(class.all_of(ty).nth(skipped).ok_or_else(unfamiliar)?)))
}

pub fn ordered<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
) -> Attempt<StandardKind> {
    let entries = Entries::of(class, cx)?;
    let shape = StorageKind::Tree(TreeShape {
        sentinel: class.offset("_M_header|__end_node_|__pair1_")?,
        first: class.pointer("_M_header._M_left|__begin_node_")?,
        len: class.offset("_M_node_count|__size_|__pair3_")?,
    });
    let node = entries.held(class, cx, "__value_type").map(|held| match class.is_gnu() {
        true => format!("std::_Rb_tree_node<{held}>"),
        false => format!("std::__tree_node<{held}, void*>"),
    });
    let item = Item::node(node, entries.measured, tree_links(class.is_gnu()), 0);
    let storage = item.storage(class, cx, shape, None)?;

    let comparator = functor(class, entries.functors, 0)?;
    let [attach, detach] = if class.is_gnu() { GNU_BALANCING } else { LLVM_BALANCING };
    let (attach, detach) = (cx.entries.thunk(attach), cx.entries.thunk(detach));
    let less = entries.call(cx, comparator, 2, "bool");
    let lookup =
        less.and_then(|less| Ok(Lookup::Ordered { less, attach: attach?, detach: detach? }));
    let keys = entries.keys(class, cx, &[comparator], lookup);
    Ok(StandardKind::Associative { element: cx.types.intern(entries.element), keys, storage })
}

const GNU_BALANCING: [&str; 2] = [
    "using Node = std::_Rb_tree_node_base;\n\
     std::_Rb_tree_insert_and_rebalance(argv[2] != nullptr, static_cast<Node*>(argv[0]), \
     static_cast<Node*>(argv[1]), *static_cast<Node*>(self));",
    "using Node = std::_Rb_tree_node_base;\n\
     std::_Rb_tree_rebalance_for_erase(static_cast<Node*>(argv[0]), *static_cast<Node*>(self));",
];

const LLVM_BALANCING: [&str; 2] = [
    "using Node = std::__tree_node_base<void*>;\n\
     using End = std::__tree_end_node<Node*>;\n\
     Node* node = static_cast<Node*>(argv[0]);\n\
     node->__left_ = node->__right_ = nullptr;\n\
     node->__parent_ = static_cast<End*>(argv[1]);\n\
     (argv[2] ? node->__parent_->__left_ : static_cast<Node*>(argv[1])->__right_) = node;\n\
     std::__tree_balance_after_insert(static_cast<End*>(self)->__left_, node);",
    "using Node = std::__tree_node_base<void*>;\n\
     std::__tree_remove(static_cast<std::__tree_end_node<Node*>*>(self)->__left_, \
     static_cast<Node*>(argv[0]));",
];

pub fn hashed<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    let entries = Entries::of(class, cx)?;
    let held = entries.held(class, cx, "__hash_value_type");
    let (size, _) = entries.measured;
    let (item, bucket, next, hash);
    if class.is_tr1() {
        let node = held.map(|held| format!("std::tr1::__detail::_Hash_node<{held}, false>"));
        bucket = node.clone().map(|node| node + "*");
        item = Item::node(node, entries.measured, 0, 1);
        (next, hash) = (size.next_multiple_of(WORD), None);
    } else if class.is_gnu() {
        let is_cached = caches_hashes(class)?;
        let node = held.map(|held| format!("std::__detail::_Hash_node<{held}, {is_cached}>"));
        bucket = Ok("std::__detail::_Hash_node_base*".to_owned());
        item = Item::node(node, entries.measured, hash_links(true), usize::from(is_cached));
        (next, hash) = (0, is_cached.then(|| (item.value + size).next_multiple_of(WORD)));
        let types = cx
            .speller
            .spell(entries.key)
            .ok()
            .zip(cx.speller.spell(class.argument(entries.functors)?).ok());
        if let Some((key, hasher)) = types {
            cx.checks.confirm(
                class.ty,
                &format!("std::__cache_default<{key}, {hasher}>::value == {is_cached}"),
            );
        }
    } else {
        let node = held.map(|held| format!("std::__hash_node<{held}, void*>"));
        bucket = node.clone().map(|node| format!("std::__hash_node_base<{node}*>*"));
        item = Item::node(node, entries.measured, hash_links(false), 0);
        (next, hash) = (0, Some(WORD));
    }
    let buckets = class.offset("_M_buckets|__bucket_list_")?;
    let shape = HashShape {
        buckets,
        bucket_count: match class.instances("__bucket_list_deallocator").next() {
            Some(deallocator) => deallocator.offset,
            None => class.offset("_M_bucket_count")?,
        },
        head: (!class.is_tr1()).then(|| class.pointer("_M_nxt|__next_")).transpose()?,
        len: class.offset("_M_element_count|__table_.__size_|__p2_")?,
        max_load_factor: class.offset("_M_max_load_factor|__max_load_factor_|__p3_")?,
        next_resize: class.offset("_M_next_resize").ok(),
        single_bucket: class.offset("_M_single_bucket").ok(),
        next,
        hash,
    };
    let storage = item.storage(class, cx, StorageKind::Hash(shape), Some(bucket))?;

    // One class may serve as both. Only `tr1` keeps the equality before the hash.
    let is_same = class.argument(entries.functors)? == class.argument(entries.functors + 1)?;
    let hasher = functor(class, entries.functors, usize::from(is_same && class.is_tr1()))?;
    let equality = functor(class, entries.functors + 1, usize::from(is_same && !class.is_tr1()))?;
    let hash = entries.call(cx, hasher, 1, "std::size_t");
    let equal = entries.call(cx, equality, 2, "bool");
    let lookup = hash.and_then(|hash| Ok(Lookup::Hashed { hash, equal: equal? }));
    let keys = entries.keys(class, cx, &[hasher, equality], lookup);
    Ok(StandardKind::Associative { element: cx.types.intern(entries.element), keys, storage })
}

/// Whether libstdc++ keeps each key's hash in its node.
fn caches_hashes(class: &StandardClass) -> Attempt<bool> {
    let table = class.instances("_Hashtable").next().ok_or_else(unfamiliar)?;
    let traits = table.ty.template_arguments().pop().flatten().ok_or_else(unfamiliar)?;
    Ok(value(traits, 0)? != 0)
}
