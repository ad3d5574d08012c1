//! The overload sets that `super()` calls.

use super::{Overridable, virtual_methods};
use crate::call::Candidate;
use crate::model::{Callable, Function};
use crate::sync::leak;
use crate::{Entry, Klass, Live, Method};

/// `declared`, as a function that is not virtual and that runs `entry`.
fn fixed(
    declared: &Function<Live>,
    actual: &Function<Live>,
    entry: Option<Entry>,
) -> &'static Function<Live> {
    let reason = match &actual.call {
        _ if actual.is_pure => "it is pure",
        Err(reason) => reason,
        Ok(_) => "the library does not export it",
    };
    let call = entry.map(|entry| Callable {
        entry,
        is_direct: false,
        qualified: None,
        shorter: Vec::new(),
    });
    leak(Function {
        call: call.ok_or_else(|| reason.to_owned()),
        is_virtual: false,
        result: actual.result,
        ..declared.clone()
    })
}

/// What a subclass inherits for one virtual method.
pub(super) struct Inherited {
    pub method: Overridable,
    pub is_overridden: bool,
    /// Each calls its code: on the whole object, and on the part that declares it.
    pub entries: Option<(Entry, Entry)>,
}

/// `method`, in which no virtual overload leads to an override of a subclass of `class`.
pub(super) fn without_dispatch(method: Method, class: Klass, inherited: &[Inherited]) -> Method {
    let is_whole = method.scope() == Some(class.ty());
    let on_whole = |declared, own: &Inherited| {
        Candidate::new(fixed(declared, own.method.function, own.entries.map(|it| it.0)), None)
    };
    let candidate = |it: &Candidate| {
        let is_it = |own: &&Inherited| {
            it.function.overrides(own.method.function)
                && (is_whole || it.owner.is_some_and(|it| it.ty == own.method.class()))
        };
        let own_code = |actual, entry| Candidate::new(fixed(it.function, actual, entry), it.owner);
        match inherited.iter().find(is_it) {
            _ if !it.function.is_virtual => *it,
            // Dispatch finds the same code, and has the entries that compute default arguments.
            Some(own) if !own.is_overridden && it.function.call.is_ok() => *it,
            Some(own) if is_whole => on_whole(it.function, own),
            Some(own) => own_code(own.method.function, own.entries.map(|it| it.1)),
            // A method of a class further up means that class's own code, as `Base::name` does.
            None => {
                own_code(it.function, it.function.call.as_ref().ok().and_then(|it| it.qualified))
            }
        }
    };
    let mut candidates: Vec<_> = method.candidates().iter().map(candidate).collect();
    // One override gets all the overloads of its name, also those that the class hides.
    for own in inherited.iter().filter(|it| is_whole && it.method.function.name == method.name()) {
        if !candidates.iter().any(|it| it.function.overrides(own.method.function)) {
            candidates.push(on_whole(own.method.function, own));
        }
    }
    Method::new(method.name(), method.scope(), false, candidates)
}

/// The virtual methods that `class` inherits from bases whose methods are not described, such as a
/// `std::streambuf`. They can be called only through [`super::Subclass::base_method`].
pub fn undescribed_methods(class: Klass) -> Vec<Method> {
    let is_described = |it: &crate::Subobject| it.ty.class().is_some_and(|it| it.is_own);
    if class.ty().def().derivation.is_none() || class.ty().subobjects().iter().all(is_described) {
        return Vec::new();
    }
    let mut functions: Vec<_> =
        virtual_methods(class).unwrap_or_default().iter().map(|it| it.function).collect();
    functions.retain(|it| matches!(class.find_member(&it.name), Ok(None)));
    functions.sort_by_key(|it| &it.name);
    let refused = |it: &&Function<Live>| {
        let call = Err("its class is not described, so only a subclass can call it".to_owned());
        Candidate::new(leak(Function { call, ..(*it).clone() }), None)
    };
    let overloads = functions.chunk_by(|a, b| a.name == b.name);
    overloads
        .map(|it| {
            Method::new(&it[0].name, Some(class.ty()), false, it.iter().map(refused).collect())
        })
        .collect()
}
