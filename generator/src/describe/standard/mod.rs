//! Recognises the classes of libstdc++ and libc++, and describes each for the runtime's adapters.
//!
//! Invariant: every offset is read from the library's own headers, by its member's name, and none is
//! assumed. A class whose members are not the expected ones is described as unsupported.

mod anatomy;
mod containers;
mod iterators;
mod keyed;
mod pointers;
mod upkeep;
mod values;

use crate::clang::{Kind, Type};
use crate::describe::Builder;
use crate::headers::Origin;
use anatomy::{Anatomy, template_name};
use metart_model::{CompositeFamily, SequenceFamily, Standard, StandardKind, ViewFamily};

/// A description, or the reason for having none, worded to follow "because".
type Described<T = StandardKind> = Result<T, String>;

const NAMESPACES: [&str; 3] = ["std", "__gnu_cxx", "__gnu_debug"];

fn is_in_library(ty: Type) -> bool {
    let scopes = ty.declaration().into_iter().flat_map(|class| class.ancestors());
    let outermost = scopes.filter(|scope| scope.kind() == Kind::Namespace).last();
    outermost.is_some_and(|namespace| NAMESPACES.contains(&namespace.name().as_str()))
}

fn is_exception(ty: Type) -> bool {
    template_name(ty) == "exception"
        || ty.bases().iter().any(|base| is_exception(base.ty().unqualified()))
}

/// Whether a class is described here. Exceptions are not: libraries derive from them, so they need
/// the bases and vtables of ordinary classes.
pub(super) fn claims(ty: Type) -> bool {
    is_in_library(ty) && !is_exception(ty)
}

pub(super) fn is_container_iterator(ty: Type) -> bool {
    claims(ty) && iterators::family(&template_name(ty)).is_some()
}

/// Whether the program has written this instance of a standard template itself, as it may
/// `std::hash`, `std::less` or `std::default_delete`. It is then a class like any other.
pub(super) fn is_specialised<'tu>(ty: Type<'tu>, builder: &Builder<'_, 'tu>) -> bool {
    let ty = ty.unqualified();
    let mut members = ty.fields().into_iter().chain(ty.bases()).chain(ty.methods());
    members.find(|it| !it.is_implicit()).is_some_and(|member| {
        builder.header(member).is_some_and(|header| header.origin != Origin::Standard)
    })
}

/// Whether it is the library's own instance of the template `name`.
fn is_standard<'tu>(ty: Type<'tu>, name: &str, builder: &Builder<'_, 'tu>) -> bool {
    is_in_library(ty) && template_name(ty) == name && !is_specialised(ty, builder)
}

/// Describes a complete class that this module [`claims`].
pub(super) fn describe<'tu>(ty: Type<'tu>, builder: &mut Builder<'_, 'tu>) -> Standard {
    let class = Anatomy::of(ty);
    let kind = recognise(&class, builder);
    if kind.is_ok() {
        class.confirm(builder);
    }
    let kind = kind.unwrap_or_else(|reason| StandardKind::Unsupported { reason });
    let after_load = (class.name == "priority_queue").then(|| values::heap_order(&class, builder));
    let period = (class.name == "duration").then(|| values::period(&class).ok()).flatten();
    Standard { library: class.library, kind, after_load: after_load.and_then(Result::ok), period }
}

fn recognise<'tu>(class: &Anatomy<'tu>, builder: &mut Builder<'_, 'tu>) -> Described {
    use CompositeFamily as Composite;
    use SequenceFamily as Sequence;
    match class.name.as_str() {
        // A nested class, or one of GNU's extensions, may share a name with a standard one.
        _ if !class.is_in_std() => iterators::describe(class, builder),
        "basic_string" => values::string(class, builder),
        "path" => values::path(class, builder),
        "basic_string_view" => values::view(class, builder, ViewFamily::StringView),
        "span" => values::view(class, builder, ViewFamily::Span),
        "initializer_list" => values::view(class, builder, ViewFamily::InitializerList),
        "vector" => containers::sequence(class, builder, Sequence::Vector),
        "deque" => containers::sequence(class, builder, Sequence::Deque),
        "list" => containers::sequence(class, builder, Sequence::List),
        "forward_list" => containers::sequence(class, builder, Sequence::ForwardList),
        "valarray" => containers::sequence(class, builder, Sequence::Valarray),
        "set" | "multiset" | "map" | "multimap" => keyed::ordered(class, builder),
        "unordered_set" | "unordered_multiset" | "unordered_map" | "unordered_multimap" => {
            keyed::hashed(class, builder)
        }
        "bitset" => values::bitset(class),
        "pair" => values::named(class, builder, Composite::Pair, &["first", "second"]),
        "stack" | "queue" => values::named(class, builder, Composite::Adaptor, &["c"]),
        "priority_queue" => values::named(class, builder, Composite::Adaptor, &["c", "comp"]),
        "reverse_iterator" => {
            values::named(class, builder, Composite::IteratorAdaptor, &["current"])
        }
        "move_iterator" => {
            values::named(class, builder, Composite::IteratorAdaptor, &["_M_current|__current_"])
        }
        "reference_wrapper" => {
            values::named(class, builder, Composite::ReferenceWrapper, &["_M_data|__f_"])
        }
        "enable_shared_from_this" => {
            values::named(class, builder, Composite::SharedFromThis, &["_M_weak_this|__weak_this_"])
        }
        "duration" => values::named(class, builder, Composite::Duration, &["__r|__rep_"]),
        "time_point" => values::named(class, builder, Composite::TimePoint, &["__d|__d_"]),
        "complex" => values::repeated(class, builder, Composite::Complex, 2),
        "atomic" => values::atomic(class, builder),
        "array" => values::array(class, builder),
        "tuple" => values::tuple(class, builder),
        "optional" => values::optional(class, builder),
        "expected" => values::expected(class, builder),
        "unexpected" => {
            values::named(class, builder, Composite::Unexpected, &["_M_unex|_M_val|__unex_"])
        }
        "variant" => values::variant(class, builder),
        "unique_ptr" | "auto_ptr" => pointers::unique(class, builder),
        "shared_ptr" | "weak_ptr" => pointers::shared(class, builder),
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
        _ => iterators::describe(class, builder),
    }
}

fn erased(class: &Anatomy, flag: &str) -> Described {
    Ok(StandardKind::Erased { flag: class.offset(flag)? })
}
