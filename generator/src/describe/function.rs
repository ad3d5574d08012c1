//! Describes a function: its name, its parameters and their defaults.

use super::constants::{constant, has_side_effects, initializer_text};
use super::{Builder, names, text};
use crate::clang::{Cursor, Kind, Type, TypeKind};
use metart_model::{
    Access, Constant, Custody, DefaultArgument, Function, FunctionKind, Param, Qualified,
    RefQualifier, TypeId, unqualified, without_template_arguments,
};

/// A function, as one scope offers it.
pub struct Site<'tu> {
    pub cursor: Cursor<'tu>,
    /// The class that lists it, which derives from the one that declares it if `using` is at work.
    pub class: Option<Type<'tu>>,
    pub access: Access,
    /// Its name with template arguments, for an instance of a function template.
    pub instance: Option<String>,
    /// Only argument-dependent look-up finds it.
    pub is_hidden_friend: bool,
    /// Only constraints tell it from another overload, which GCC 12 cannot do for an address.
    pub is_constrained: bool,
}

impl<'tu> Site<'tu> {
    pub fn of(cursor: Cursor<'tu>, class: Option<Type<'tu>>) -> Self {
        Site {
            cursor,
            class,
            access: cursor.access(),
            instance: None,
            is_hidden_friend: false,
            is_constrained: false,
        }
    }

    pub fn ty(&self) -> Type<'tu> {
        self.cursor.ty().canonical()
    }

    pub fn result(&self) -> Type<'tu> {
        self.ty().result().expect("it is a function")
    }

    /// The class that declares it.
    pub fn owner(&self) -> Option<Type<'tu>> {
        let declaring = self.cursor.parent().filter(|scope| scope.is_record());
        declaring.map(|class| class.ty().unqualified()).or(self.class)
    }

    pub fn is_constructor(&self) -> bool {
        self.cursor.declared_kind() == Kind::Constructor
    }

    pub fn kind(&self) -> FunctionKind {
        match self.cursor.declared_kind() {
            Kind::Constructor => FunctionKind::Constructor,
            Kind::Conversion => FunctionKind::Conversion,
            Kind::Method if self.cursor.is_static() => FunctionKind::Static,
            Kind::Method => FunctionKind::Method,
            _ => FunctionKind::Free,
        }
    }

    /// The type of a parameter that is written `this T& self`.
    pub fn explicit_object(&self) -> Option<Type<'tu>> {
        let first = self.cursor.arguments().into_iter().next()?;
        let may_be = self.kind() == FunctionKind::Method && Some(first.ty().core()) == self.owner();
        (may_be && first.printed(false).starts_with("this ")).then(|| first.ty().canonical())
    }

    /// The types of the arguments that a call gives.
    pub fn parameters(&self) -> Vec<Type<'tu>> {
        self.ty().parameters().split_off(self.explicit_object().is_some().into())
    }

    /// What the object must be, such as ` const&`.
    pub fn qualifiers(&self) -> String {
        match self.explicit_object().map(|object| (object.kind(), object.pointee())) {
            None => names::function_qualifiers(self.ty()),
            Some((TypeKind::RvalueReference, Some(it))) => format!("{}&&", names::qualifiers(it)),
            Some((_, Some(it))) => format!("{}&", names::qualifiers(it)),
            Some((_, None)) => " const".to_owned(),
        }
    }
}

impl<'tu> Builder<'_, 'tu> {
    /// Meets the types of a function, and asks what calling it will need.
    pub(super) fn sketch_function(&mut self, site: &Site<'tu>) {
        if site.cursor.kind() == Kind::FunctionTemplate {
            self.void();
            return;
        }
        for ty in site.ty().parameters().into_iter().chain([site.result()]) {
            self.intern(ty);
        }
        let _ = self.check_callable(site);
    }

    pub(super) fn function(&mut self, site: &Site<'tu>) -> Function {
        let (cursor, kind) = (site.cursor, site.kind());
        let is_template = cursor.kind() == Kind::FunctionTemplate;
        let class = site.class.map(|class| self.name(class));
        let name = match (&site.instance, &class) {
            (_, Some(class)) if site.is_constructor() => {
                without_template_arguments(unqualified(class))
            }
            (Some(name), _) => name.clone(),
            _ if cursor.kind() == Kind::Conversion => {
                format!("operator {}", self.name(site.result()))
            }
            _ => cursor.name(),
        };
        let scope = class.map_or_else(|| self.scope_name(cursor), |class| class + "::");
        let (params, mut written) =
            if is_template { Default::default() } else { self.params(site) };
        let result = match site.class.filter(|_| site.is_constructor()) {
            Some(class) => self.qualified(class),
            None if is_template => Qualified::plain(self.void().unwrap_or(TypeId(0))),
            None => self.qualified(site.result()),
        };

        let (ty, qualifiers) = (site.ty(), site.qualifiers());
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
            format!("template <...> {returns}{scope}{name}{}{qualifiers}", text::tidy(list))
        } else {
            format!("{returns}{scope}{name}({}){qualifiers}", written.join(", "))
        };

        let call = match is_template {
            true => Err("it is a template: name an instance of it in `instantiate`".to_owned()),
            false => self.callable(site, &params),
        };
        let declared_in =
            site.owner().filter(|&owner| Some(owner) != site.class && !site.is_constructor());
        Function {
            name: if kind == FunctionKind::Free { scope + &name } else { name },
            signature,
            kind,
            access: site.access,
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
            is_deleted: cursor.is_deleted(),
            is_implicit: cursor.is_implicit(),
            is_variadic: ty.is_variadic(),
            is_template,
            is_instance: site.instance.is_some(),
            declared_in: declared_in.map(|owner| self.intern(owner)),
            returns_owned: false,
            bounds_result: cursor.ty().spelling().ends_with("lifetimebound]]"),
            call,
            source: self.source(cursor),
        }
    }

    /// What Clang printed, unless that names a file or is not as the header has it.
    fn readable(&mut self, printed: String, is_plain: bool, ty: Type<'tu>) -> String {
        match is_plain && !printed.contains(" at ") {
            true => text::tidy(&printed),
            false => self.name(ty),
        }
    }

    /// The parameters, and each as the header would write it.
    fn params(&mut self, site: &Site<'tu>) -> (Vec<Param>, Vec<String>) {
        let (cursor, types) = (site.cursor, site.parameters());
        let last = |function: Cursor<'tu>| {
            let mut all = function.declared_parameters();
            (all.len() == cursor.arguments().len())
                .then(|| all.split_off(all.len() - types.len().min(all.len())))
        };
        // A definition may add names and defaults, and an instantiation's stay with its template.
        let patterns = std::iter::successors(cursor.pattern(), |it| it.pattern());
        let versions = [cursor].into_iter().chain(cursor.definition()).chain(patterns);
        let versions: Vec<_> = versions.filter_map(last).collect();
        let (mut params, mut written) = (Vec::new(), Vec::new());
        for (at, &ty) in types.iter().enumerate() {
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
                        text::tidy(&first.printed(false))
                    }
                    _ => format!("{} {name}", self.name(ty)).trim_end().to_owned(),
                };
            text.extend(default.iter().flat_map(|default| [" = ", &default.text]));
            written.push(text);
            let bounds_result = versions.iter().any(|it| it.has_attribute("lifetimebound"));
            let extent = versions.iter().find_map(|it| it.ty().canonical().count());
            let (ty, custody) = (self.intern(ty), Custody::Unknown);
            params.push(Param { name, ty, default, custody, bounds_result, extent });
        }
        (params, written)
    }
}
