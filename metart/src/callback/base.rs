//! The overload set that `super()` calls.

use super::Overridable;
use crate::call::Candidate;
use crate::model::{Callable, Function};
use crate::sync::leak;
use crate::{Entry, Klass, Method};

/// `method`, with each virtual overload replaced by the code that a subclass of `class` inherits.
/// `entry` calls that code for one of `inherited`: on the whole object, or else on its own class.
pub(super) fn without_dispatch(
    method: Method,
    class: Klass,
    inherited: &'static [Overridable],
    entry: impl Fn(usize, bool) -> Option<Entry>,
) -> Method {
    let is_whole = method.scope() == Some(class.ty());
    let replace = |declared: &Function<_>, index: usize, owner: Option<_>| {
        let (actual, qualified) = (inherited[index].function, entry(index, is_whole));
        let call = actual.call.clone().map(|it| Callable { qualified, ..it });
        let (is_pure, result) = (actual.is_pure, actual.result);
        let function = leak(Function { call, is_pure, result, ..declared.clone() });
        Candidate::new(function, owner.filter(|_| !is_whole))
    };
    let candidate = |it: &Candidate| {
        // A method of a class further up means that class's own code, as `Base::name` does.
        let is_it = |own: &Overridable| {
            it.function.overrides(own.function)
                && (is_whole || it.owner.is_some_and(|it| it.ty == own.class()))
        };
        let index = inherited.iter().position(is_it).filter(|_| it.function.is_virtual);
        index.map_or(*it, |index| replace(it.function, index, it.owner))
    };
    let mut candidates: Vec<_> = method.candidates().iter().map(candidate).collect();
    // One override gets all the overloads of its name, also those that the class hides.
    for (index, own) in
        inherited.iter().enumerate().filter(|it| is_whole && it.1.function.name == method.name())
    {
        if !candidates.iter().any(|it| it.function.overrides(own.function)) {
            candidates.push(replace(own.function, index, None));
        }
    }
    Method::new(method.name(), method.scope(), true, candidates)
}
