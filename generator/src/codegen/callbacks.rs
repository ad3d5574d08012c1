//! The functions through which C++ enters a callback, and the class that stands for any subclass.
//!
//! Invariant: an entry function serves every signature whose arguments are passed in the same way.

use super::calls::{Calls, store};
use crate::ast::FunctionDecl;
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::Attempt;
use metart_model::EntryId;

/// The name by which a fragment asks for all of `callbacks.inc`.
const SUPPORT: &str = "MetaCallback";

impl<'tu> Calls<'_, 'tu> {
    /// A parameter list, and a body that gives those parameters to the callback at `source`.
    /// `spell` gives the type of each. An object goes ahead of `argv`.
    fn forward(
        &self,
        function: Type<'tu>,
        (source, has_object): (&str, bool),
        result: &str,
        spell: impl Fn(Type<'tu>) -> Attempt<String>,
    ) -> Attempt<(String, String)> {
        self.code.support(SUPPORT, include_str!("callbacks.inc"));
        let mut list = Vec::from_iter(has_object.then(|| "void* self".to_owned()));
        let mut addresses = vec![if has_object { "self" } else { "nullptr" }.to_owned()];
        for (at, ty) in function.parameters().into_iter().enumerate() {
            list.push(format!("{} a{at}", spell(ty)?));
            addresses.push(format!("(void*)__builtin_addressof(a{at})"));
        }
        let returned = function.result().expect("it is a function");
        let (storage, address, ending) = match returned.kind() {
            TypeClass::Void => (String::new(), "nullptr", String::new()),
            TypeClass::Record => {
                let is_copied = self.traits.of(returned).can_only_be_copied();
                let cast =
                    if is_copied { format!("{result} const&") } else { format!("{result}&&") };
                let ending = format!("made.is_made = true; return ({cast})made.value;");
                (format!("MetaResult<{result}> made;"), "&made", ending)
            }
            _ if result.ends_with('&') => {
                let target = result.trim_end_matches('&');
                (format!("{target}* made;"), "&made", format!("return ({result})*made;"))
            }
            _ => (format!("{result} made;"), "&made", "return made;".to_owned()),
        };
        let body = format!(
            "const {SUPPORT}* to = {source}; void* argv[] = {{{}}}; {storage} \
             if (void* failure = to->run(to, argv + 1, {address})) meta_throw(failure); {ending}",
            addresses.join(", ")
        );
        Ok((list.join(", "), body))
    }

    /// The address of a function that can stand for a `function`, or for a method of that type.
    pub fn entry_function(&self, function: Type<'tu>, has_object: bool) -> Attempt<EntryId> {
        let result = self.erase(function.result().expect("it is a function"))?;
        let erase =
            |ty: Type<'tu>| if ty.is_reference() { Ok("char&".into()) } else { self.erase(ty) };
        let (list, body) =
            self.forward(function, ("METART_CALLBACK", has_object), &result, erase)?;
        let text = format!("METART_ENTRY {result} @({list}) {{ {body} }}");
        let name = self.code.declare("enter", &text)?;
        self.entries.typed_address(&format!("{result} (*@)({list})"), &name)
    }

    /// An entry that calls any function of this type, once its target has been filled in.
    pub fn open_entry(&self, function: Type<'tu>, has_object: bool) -> Attempt<EntryId> {
        let thunk = self.shared_thunk(function, &function.parameters(), has_object)?;
        self.entries.sized(&thunk, 0)
    }

    /// An entry that constructs `class`, a `std::function` or the like, around the callback at `this`.
    pub fn functor(&self, class: Type<'tu>, function: Type<'tu>) -> Attempt<EntryId> {
        let result =
            self.speller.spell(function.result().expect("it is a function").unqualified())?;
        let forwarded =
            |ty: Type<'tu>| Ok(self.speller.spell(ty)? + if ty.is_reference() { "" } else { "&&" });
        let (list, body) = self.forward(function, ("callback", false), &result, forwarded)?;
        let noexcept = if function.is_noexcept() { " noexcept" } else { "" };
        let functor = self.code.declare(
            "Functor",
            &format!(
                "struct @ : MetaFunctor {{ using MetaFunctor::MetaFunctor; \
                 METART_ENTRY {result} operator()({list}) const{noexcept} {{ {body} }} }};"
            ),
        )?;
        self.entries
            .thunk(&format!("::new (result) {}({functor}(self));", self.speller.spell(class)?))
    }

    /// An entry that calls the `class` at `this`, a `std::function` or the like.
    pub fn functor_call(&self, class: Type<'tu>, function: Type<'tu>) -> Attempt<EntryId> {
        let (class, arguments) =
            (self.speller.spell(class)?, self.arguments(&function.parameters())?);
        let result = function.result().expect("it is a function");
        let call = format!("(*({class}*)self)({arguments})");
        self.entries.plain_thunk(&store(result, &self.speller.spell(result.unqualified())?, &call))
    }

    /// The name of a class that derives from `base`, and overrides these `pure` methods with traps.
    /// Its constructor passes all but its first argument on.
    pub fn concrete_class(&self, base: Type<'tu>, pure: &[Cursor<'tu>]) -> Attempt<String> {
        let mut methods = Vec::new();
        for &method in pure {
            let (result, parameters) = self.speller.signature(method)?;
            let name = self.spell_name(&FunctionDecl::of(method, None))?;
            let result = if method.kind() == CursorKind::Conversion { "" } else { &result };
            let head = (format!("{name}{parameters}"), result.to_owned());
            if methods.iter().all(|it: &(String, _)| it.0 != head.0) {
                methods.push(head);
            }
        }
        let trap = |(head, result): (_, String)| {
            format!("{result} {head} noexcept override {{ __builtin_trap(); }} ")
        };
        let (base, methods) =
            (self.speller.spell(base)?, String::from_iter(methods.into_iter().map(trap)));
        self.code.declare(
            "Concrete",
            &format!(
                "struct @ final : {base} {{ template <class... A> @(MetaAny*, A&&... a) : \
                 {base}(static_cast<A&&>(a)...) {{}} {methods}}}; \
                 static_assert(sizeof(@) == sizeof({base}), \"a derived class has another layout\");"
            ),
        )
    }

    /// An entry that constructs a [`concrete_class`](Self::concrete_class) from these parameters.
    pub fn concrete_constructor(&self, class: &str, parameters: &[Type<'tu>]) -> Attempt<EntryId> {
        let (comma, arguments) =
            (if parameters.is_empty() { "" } else { ", " }, self.arguments(parameters)?);
        self.entries
            .plain_thunk(&format!("::new (result) {class}((MetaAny*)nullptr{comma}{arguments});"))
    }
}
