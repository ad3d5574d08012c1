//! Describes a function: its name, its parameters and their defaults.

use super::interner::Interner;
use super::lazy;
use super::sources::Sources;
use crate::ast::{
    FunctionDecl, Names, Throws, constant, function_qualifiers, has_side_effects, initializer_text,
    tidy_declaration,
};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::Attempt;
use crate::codegen::{Calls, LayoutChecks, Queries};
use metart_model::{
    Access, Callable, Constant, Custody, DefaultArgument, Function, FunctionKind, Param, Qualified,
    RefQualifier, TypeId, unqualified, without_template_arguments,
};

const IS_A_TEMPLATE: &str = "it is a template: name an instance of it in `instantiate`";

pub struct Functions<'a, 'tu> {
    pub names: &'a Names<'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub checks: &'a LayoutChecks<'a, 'tu>,
    pub calls: &'a Calls<'a, 'tu>,
    pub sources: &'a Sources<'a>,
    pub throws: &'a Throws<'tu>,
}

impl<'tu> Functions<'_, 'tu> {
    /// Only interns a function's types and asks its questions, for a round that another will follow.
    pub fn prepare(&self, decl: &FunctionDecl<'tu>, types: &mut Interner<'_, 'tu>) {
        if decl.cursor.kind() == CursorKind::FunctionTemplate {
            self.void(types);
            return;
        }
        for ty in decl.ty().parameters().into_iter().chain([decl.result()]) {
            types.intern(ty);
        }
        let _ = self.check_callable(decl);
    }

    pub fn describe(&self, decl: &FunctionDecl<'tu>, types: &mut Interner<'_, 'tu>) -> Function {
        self.describe_with(decl, types, |function| match function.is_template {
            true => Err(IS_A_TEMPLATE.to_owned()),
            false => self.check_callable(decl).and_then(|()| self.calls.callable(decl, function)),
        })
    }

    /// `call` gets all the rest of the description, and makes the entries.
    pub fn describe_with(
        &self,
        decl: &FunctionDecl<'tu>,
        types: &mut Interner<'_, 'tu>,
        call: impl FnOnce(&Function) -> Attempt<Callable>,
    ) -> Function {
        let (cursor, kind) = (decl.cursor, decl.kind());
        let is_template = cursor.kind() == CursorKind::FunctionTemplate;
        let class = decl.class.map(|class| self.names.of(class));
        let name = match (&decl.instance, &class) {
            (_, Some(class)) if decl.is_constructor() => {
                without_template_arguments(unqualified(class))
            }
            (Some(name), _) => name.clone(),
            _ if cursor.kind() == CursorKind::Conversion => {
                format!("operator {}", self.names.of(decl.result()))
            }
            _ => cursor.name(),
        };
        let scope = class.map_or_else(|| self.names.scope(cursor), |class| class + "::");
        let (params, mut written) =
            if is_template { Default::default() } else { self.params(decl, types) };
        let result = match decl.class.filter(|_| decl.is_constructor()) {
            Some(class) => types.qualified(class),
            None if is_template => Qualified::plain(self.void(types).unwrap_or(TypeId(0))),
            None => types.qualified(decl.result()),
        };

        let (ty, qualifiers) = (decl.ty(), decl.qualifiers());
        written.extend(ty.is_variadic().then(|| "...".to_owned()));
        let returns = match cursor.ty().result() {
            Some(result)
                if !matches!(kind, FunctionKind::Constructor | FunctionKind::Conversion) =>
            {
                let is_plain = is_template
                    || (cursor.pattern().is_none() && !result.spelling().contains("auto"));
                self.readable(result.spelling(), is_plain, result) + " "
            }
            _ => String::new(),
        };
        let signature = if is_template {
            let shown = cursor.display_name();
            let list = shown.strip_prefix(&cursor.name()).unwrap_or("(...)");
            format!("template <...> {returns}{scope}{name}{}{qualifiers}", tidy_declaration(list))
        } else {
            format!("{returns}{scope}{name}({}){qualifiers}", written.join(", "))
        };

        let declared_in =
            decl.owner().filter(|&owner| Some(owner) != decl.class && !decl.is_constructor());
        let function = Function {
            name: if kind == FunctionKind::Free { scope + &name } else { name },
            signature,
            kind,
            access: decl.access,
            params,
            result,
            is_const: qualifiers.contains("const"),
            is_volatile: qualifiers.contains("volatile"),
            ref_qualifier: match qualifiers.matches('&').count() {
                0 => RefQualifier::None,
                1 => RefQualifier::Lvalue,
                _ => RefQualifier::Rvalue,
            },
            is_virtual: cursor.is_virtual(),
            is_pure: cursor.is_pure(),
            is_explicit: cursor.is_explicit(),
            is_noexcept: cursor.ty().is_noexcept() || ty.is_noexcept(),
            is_seen_not_to_throw: !is_template
                && !cursor.is_deleted()
                && self.throws.cannot_throw(cursor),
            is_deleted: cursor.is_deleted(),
            is_implicit: cursor.is_implicit(),
            is_variadic: ty.is_variadic(),
            is_template,
            stub: is_template.then(|| lazy::stub(cursor)),
            is_instance: decl.instance.is_some(),
            declared_in: declared_in.map(|owner| types.intern(owner)),
            returns_owned: false,
            is_safe: None,
            bounds_result: cursor.ty().spelling().ends_with("lifetimebound]]"),
            call: Err(String::new()),
            source: self.sources.of(cursor),
        };
        Function { call: call(&function), ..function }
    }

    /// A function of a template as it is written there. `class` lists it, if it is a member.
    pub fn stub(&self, decl: &FunctionDecl<'tu>, void: TypeId, class: TypeId) -> Function {
        let (cursor, kind, written) =
            (decl.cursor, decl.kind(), lazy::written_version(decl.cursor));
        let owner = decl.class.and_then(Type::declaration).map(|it| it.name());
        let name = match cursor.kind() {
            _ if decl.is_constructor() => owner.clone().unwrap_or_default(),
            CursorKind::Conversion => format!("operator {}", self.names.of(decl.result())),
            _ => cursor.name(),
        };
        let scope = owner.map_or_else(|| self.names.scope(cursor), |class| class + "::");
        let (shown, qualifiers) = (written.display_name(), function_qualifiers(written.ty()));
        let list = tidy_declaration(shown.strip_prefix(&written.name()).unwrap_or("(...)"));
        let signature = format!("template <...> {scope}{name}{list}{qualifiers}");
        let name = if kind == FunctionKind::Free { scope + &name } else { name };
        let result = Qualified::plain(if decl.is_constructor() { class } else { void });
        let call = Err(IS_A_TEMPLATE.to_owned());
        Function {
            is_const: qualifiers.contains("const"),
            is_explicit: cursor.is_explicit(),
            is_virtual: cursor.is_virtual(),
            is_pure: cursor.is_pure(),
            is_template: true,
            stub: Some(lazy::stub(cursor)),
            source: self.sources.of(written),
            ..Function::bare(&name, signature, kind, result, call)
        }
    }

    /// What Clang printed, unless that names a file or is not as the header has it.
    fn readable(&self, printed: String, is_plain: bool, ty: Type<'tu>) -> String {
        match is_plain && !printed.contains(" at ") {
            true => tidy_declaration(&printed),
            false => self.names.of(ty),
        }
    }

    /// The parameters, and each as the header would write it.
    fn params(
        &self,
        decl: &FunctionDecl<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> (Vec<Param>, Vec<String>) {
        let (cursor, parameters) = (decl.cursor, decl.parameters());
        let last = |function: Cursor<'tu>| {
            let mut all = function.declared_parameters();
            (all.len() == cursor.arguments().len())
                .then(|| all.split_off(all.len() - parameters.len().min(all.len())))
        };
        // A definition may add names and defaults, and an instantiation's stay with its template.
        let patterns = std::iter::successors(cursor.pattern(), |it| it.pattern());
        let versions = [cursor].into_iter().chain(cursor.definition()).chain(patterns);
        let versions: Vec<_> = versions.filter_map(last).collect();
        let (mut params, mut written) = (Vec::new(), Vec::new());
        for (at, &ty) in parameters.iter().enumerate() {
            let versions: Vec<_> = versions.iter().filter_map(|it| it.get(at).copied()).collect();
            let name = versions
                .iter()
                .map(|it| it.name())
                .find(|name| !name.is_empty())
                .unwrap_or_default();
            let default = versions.iter().find_map(|&version| {
                let text = initializer_text(version)?.replace("__null", "NULL");
                let is_exact = version.ty().unqualified() == ty || version == versions[0];
                // A null pointer is the same in every instance of a template.
                let constant = constant(version, ty)
                    .filter(|it| (is_exact || *it == Constant::Null) && !has_side_effects(version));
                Some(DefaultArgument { text, constant })
            });
            let mut text =
                match versions.first().filter(|it| it.name() == name && cursor.pattern().is_none())
                {
                    Some(first) if !first.printed(false).contains(" at ") => {
                        tidy_declaration(&first.printed(false))
                    }
                    _ => format!("{} {name}", self.names.of(ty)).trim_end().to_owned(),
                };
            text.extend(default.iter().flat_map(|default| [" = ", &default.text]));
            written.push(text);
            let bounds_result = versions.iter().any(|it| it.has_attribute("lifetimebound"));
            let extent = versions.iter().find_map(|it| it.ty().canonical().count());
            let (ty, custody) = (types.intern(ty), Custody::Unknown);
            let measured = versions.first().map(|&it| crate::ast::measured(it)).unwrap_or_default();
            params.push(Param { name, ty, default, custody, bounds_result, extent, measured });
        }
        (params, written)
    }

    /// Fails with the reason why no generated code can call it.
    fn check_callable(&self, decl: &FunctionDecl<'tu>) -> Attempt<()> {
        let is_abstract =
            || decl.class.and_then(Type::declaration).is_some_and(|it| it.is_abstract());
        match decl.access {
            _ if decl.cursor.is_deleted() => return Err("it is deleted".to_owned()),
            _ if decl.is_constructor() && is_abstract() => {
                return Err("its class is abstract".to_owned());
            }

            Access::Private => return Err("it is private".to_owned()),
            Access::Protected if decl.is_constructor() => return Err("it is protected".to_owned()),
            // The old way to forbid a copy is to declare it and never define it.
            Access::Protected if decl.cursor.is_copy_assignment() => {
                return Err("it is protected".to_owned());
            }
            _ => {}
        }
        if decl.result().core().kind() == TypeClass::Undeduced {
            self.deduce_result(decl)?;
        }
        self.check_by_value(decl.ty())
    }

    /// Fails if a function of this type takes or returns an object whose layout is not known.
    pub fn check_by_value(&self, function: Type<'tu>) -> Attempt<()> {
        let by_value = function.parameters().into_iter().chain(function.result());
        if let Some(ty) = by_value.clone().find(|&ty| self.checks.is_disputed(ty)) {
            return Err(format!("the compiler and libclang disagree on `{}`", self.names.of(ty)));
        }
        match by_value.into_iter().find(|ty| ty.kind() == TypeClass::Record && ty.size().is_none())
        {
            Some(ty) => {
                // If it is an instance that another module describes, nothing else instantiates it.
                if lazy::is_instance(ty) {
                    self.queries
                        .find_type(&format!("char[sizeof({})]", self.calls.speller.spell(ty)?));
                }
                Err(format!(
                    "`{}` is passed by value, and the headers only declare it: name its header too",
                    self.names.of(ty)
                ))
            }
            None => Ok(()),
        }
    }

    /// The `auto` of a template's member is deduced only when it is called. The next round sees it.
    fn deduce_result(&self, decl: &FunctionDecl<'tu>) -> Attempt<()> {
        let call = self.calls.unevaluated_call(decl)?;
        self.queries.resolve_type(&format!("decltype({call})")).map(drop)
    }

    /// The id of `void`, which no declaration need mention.
    pub fn void(&self, types: &mut Interner<'_, 'tu>) -> Option<TypeId> {
        Some(types.intern(self.queries.find_type("void")?))
    }
}
