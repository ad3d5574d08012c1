//! Binds the functions of one class or one namespace, each in all of its forms.

use super::function::{Binding, Form, Member};
use super::names::{Scope, Taken};
use super::overloads::{copies, extended, name_all, with_defaults};
use super::params::closure_type;
use super::types::{Kind, Types};
use super::{Context, Emitter, docs};
use metart_model::{Access, Function, TypeId};
use std::collections::BTreeMap;

/// How much of the library is bound.
#[derive(Default)]
pub struct Tally {
    pub callable: usize,
    pub bound: usize,
    /// Each with its reason, in Markdown.
    pub left_out: Vec<String>,
}

/// Whether a user may expect a binding, or else to be told why there is none.
pub fn is_listed(types: &Types, function: &Function, class: Option<TypeId>) -> bool {
    let def = class.and_then(|it| types.library.class(it));
    let is_special = function.is_constructor() || function.name == "operator=";
    // The compiler's own are `Clone` and Rust's assignment, but for that of an opaque class.
    let is_wanted = !function.is_implicit
        || match class.filter(|_| function.name == "operator=") {
            Some(class) => {
                types.kind(class) == Kind::Opaque
                    && def.is_some_and(|it| it.shallow_copy.is_none() && !it.is_abstract)
                    && matches!(
                        types.kind(function.params[0].ty),
                        Kind::Reference { is_rvalue: false, .. }
                    )
            }
            None => copies(types, function).is_none(),
        };
    function.access <= if is_special { Access::Public } else { Access::Protected }
        && is_wanted
        && !function.is_deleted
        && !(function.is_implicit && function.call.is_err())
        && !(function.is_constructor() && def.is_some_and(|it| it.is_abstract))
}

/// The functions of one scope.
pub struct Bound<'a> {
    pub bindings: Vec<Binding<'a>>,
    /// Each function, and the reason if it has no binding.
    pub outcomes: Vec<(&'a Function, Option<String>)>,
}

/// The name of each function that is no template.
pub fn named<'a>(
    types: &Types,
    functions: &[&'a Function],
    taken: &mut Taken,
) -> Vec<(&'a Function, String)> {
    let plain: Vec<_> = functions.iter().copied().filter(|it| !it.is_template).collect();
    plain.iter().copied().zip(name_all(types, &plain, taken)).collect()
}

/// Binds functions whose own names have been taken. It takes those of their other forms.
pub fn bind<'a>(
    context: &'a Context<'a>,
    functions: Vec<(&'a Function, String)>,
    member: Option<Member>,
    taken: &mut Taken,
) -> Bound<'a> {
    let (mut bindings, mut outcomes) = (Vec::new(), Vec::new());
    for (function, name) in functions {
        let (before, mut reason) = (bindings.len(), None);
        let counts = function.required()..=function.params.len();
        for (count, is_scoped) in counts.flat_map(|count| [(count, false), (count, true)]) {
            let mut own = with_defaults(&name, function, count);
            if is_scoped {
                let takes_closure = function.params[..count]
                    .iter()
                    .any(|it| closure_type(&context.types, it).is_some());
                if !takes_closure || function.is_constructor() {
                    continue;
                }
                own = extended(&own, "scoped");
            }
            let form = Form { function, member, count, twin: None, is_scoped };
            let mut binding = match Binding::new(context, form, own) {
                Ok(binding) => binding,
                Err(cause) => {
                    reason = Some(cause);
                    continue;
                }
            };
            if binding.name != name {
                binding.name = taken.unique(binding.name);
            }
            let twin = binding.output.twin.map(|it| (it, extended(&binding.name, it.word())));
            bindings.push(binding);
            // C++ may have an overload of its own by that name.
            if let Some((twin, name)) = twin.filter(|it| taken.take(&it.1)) {
                bindings.extend(Binding::new(context, Form { twin: Some(twin), ..form }, name));
            }
        }
        outcomes.push((function, reason.filter(|_| bindings.len() == before)));
    }
    Bound { bindings, outcomes }
}

impl Tally {
    /// Counts the functions of a scope, and gives the lines for those that are left out.
    pub fn add(&mut self, bound: &Bound, listed: &[&Function]) -> Vec<String> {
        let outcomes = bound.outcomes.iter().filter(|it| !it.0.is_implicit);
        self.callable += outcomes.clone().filter(|it| it.0.call.is_ok()).count();
        self.bound += outcomes.clone().filter(|it| it.1.is_none()).count();
        let templates =
            listed.iter().filter(|it| it.is_template).map(|it| (*it, it.call.as_ref().err()));
        let line = |(function, reason): (&Function, Option<&String>)| {
            Some(format!("{}, because {}", docs::code(&function.signature), docs::prose(reason?)))
        };
        let lines: Vec<_> =
            outcomes.map(|it| (it.0, it.1.as_ref())).chain(templates).filter_map(line).collect();
        self.left_out.extend(lines.iter().cloned());
        lines
    }
}

impl Emitter<'_> {
    pub fn free_functions(&mut self) {
        let (context, types) = (self.context, &self.context.types);
        let mut scopes = BTreeMap::<Scope, Vec<&Function>>::new();
        for function in types.library.functions.iter().filter(|it| is_listed(types, it, None)) {
            let known = scopes.entry(types.names.path_for(&function.name).scope).or_default();
            known.push(function);
        }
        for (scope, functions) in scopes {
            let taken = self.modules.values(&scope);
            let bound = bind(context, named(types, &functions, taken), None, taken);
            self.tally.add(&bound, &functions);
            for binding in &bound.bindings {
                self.modules.add(&scope, &binding.render(context.options.is_trusted));
            }
            self.modules.add(&scope, &self.operators.implement(context, &bound.bindings));
        }
    }
}
