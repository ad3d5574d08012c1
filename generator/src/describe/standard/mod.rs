//! Recognises the classes of libstdc++ and libc++, and describes each for the runtime's adapters.
//!
//! Invariant: every offset is read from the library's own headers, by its member's name, and none is
//! assumed. A class whose members are not the expected ones is described as unsupported.

mod allocator;
mod class;
mod containers;
mod context;
mod iterators;
mod keyed;
mod pointers;
mod values;

pub use context::Context;

use crate::ast::{is_standard_class, template_name};
use crate::clang::Type;
use crate::code::Attempt;
use class::StandardClass;
use metart_model::{CompositeFamily, SequenceFamily, Standard, StandardKind, ViewFamily};

pub fn is_container_iterator(ty: Type) -> bool {
    is_standard_class(ty) && iterators::family(&template_name(ty)).is_some()
}

/// Describes a complete class for which [`is_standard_class`] holds.
pub fn describe<'tu>(ty: Type<'tu>, cx: &mut Context<'_, 'tu>) -> Standard {
    let class = StandardClass::of(ty);
    let kind = recognise(&class, cx);
    if kind.is_ok() {
        class.confirm(cx);
    }
    let kind = kind.unwrap_or_else(|reason| StandardKind::Unsupported { reason });
    let after_load = (class.name == "priority_queue").then(|| values::heap_order(&class, cx));
    let period = (class.name == "duration").then(|| values::period(&class).ok()).flatten();
    Standard { library: class.library, kind, after_load: after_load.and_then(Result::ok), period }
}

fn recognise<'tu>(class: &StandardClass<'tu>, cx: &mut Context<'_, 'tu>) -> Attempt<StandardKind> {
    use CompositeFamily as Composite;
    use SequenceFamily as Sequence;
    match class.name.as_str() {
        // A nested class, or one of GNU's extensions, may share a name with a standard one.
        _ if !class.is_in_std() => iterators::describe(class, cx),
        "basic_string" => values::string(class, cx),
        "path" => values::path(class, cx),
        "basic_string_view" => values::view(class, cx, ViewFamily::StringView),
        "span" => values::view(class, cx, ViewFamily::Span),
        "initializer_list" => values::view(class, cx, ViewFamily::InitializerList),
        "vector" => containers::sequence(class, cx, Sequence::Vector),
        "deque" => containers::sequence(class, cx, Sequence::Deque),
        "list" => containers::sequence(class, cx, Sequence::List),
        "forward_list" => containers::sequence(class, cx, Sequence::ForwardList),
        "valarray" => containers::sequence(class, cx, Sequence::Valarray),
        "set" | "multiset" | "map" | "multimap" => keyed::ordered(class, cx),
        "unordered_set" | "unordered_multiset" | "unordered_map" | "unordered_multimap" => {
            keyed::hashed(class, cx)
        }
        "bitset" => values::bitset(class),
        "pair" => values::named(class, cx, Composite::Pair, &["first", "second"]),
        "stack" | "queue" => values::named(class, cx, Composite::Adaptor, &["c"]),
        "priority_queue" => values::named(class, cx, Composite::Adaptor, &["c", "comp"]),
        "reverse_iterator" => values::named(class, cx, Composite::IteratorAdaptor, &["current"]),
        "move_iterator" => {
            values::named(class, cx, Composite::IteratorAdaptor, &["_M_current|__current_"])
        }
        "reference_wrapper" => {
            values::named(class, cx, Composite::ReferenceWrapper, &["_M_data|__f_"])
        }
        "enable_shared_from_this" => {
            values::named(class, cx, Composite::SharedFromThis, &["_M_weak_this|__weak_this_"])
        }
        "duration" => values::named(class, cx, Composite::Duration, &["__r|__rep_"]),
        "time_point" => values::named(class, cx, Composite::TimePoint, &["__d|__d_"]),
        "complex" => values::repeated(class, cx, Composite::Complex, 2),
        "atomic" => values::atomic(class, cx),
        "array" => values::array(class, cx),
        "tuple" => values::tuple(class, cx),
        "optional" => values::optional(class, cx),
        "expected" => values::expected(class, cx),
        "unexpected" => {
            values::named(class, cx, Composite::Unexpected, &["_M_unex|_M_val|__unex_"])
        }
        "variant" => values::variant(class, cx),
        "unique_ptr" | "auto_ptr" => pointers::unique(class, cx),
        "shared_ptr" | "weak_ptr" => pointers::shared(class, cx),
        "function" => erased(class, "_M_manager|__f_.__f_"),
        "move_only_function" => erased(class, "_M_invoke"),
        "any" => erased(class, "_M_manager|__h_"),
        "exception_ptr" => erased(class, "_M_exception_object|__ptr_"),
        "thread" => erased(class, "_M_thread|__t_"),
        "mutex"
        | "recursive_mutex"
        | "timed_mutex"
        | "recursive_timed_mutex"
        | "shared_mutex"
        | "shared_timed_mutex"
        | "condition_variable"
        | "condition_variable_any" => Ok(StandardKind::Lock),
        _ => iterators::describe(class, cx),
    }
}

fn erased(class: &StandardClass, flag: &str) -> Attempt<StandardKind> {
    Ok(StandardKind::Erased { flag: class.offset(flag)? })
}
