//! Enums, constants, variables and typedefs.

use super::names::{Path, ROOT, Scope, Taken, identifier, is_reserved, snake};
use super::types::{Kind, Types};
use super::{Emitter, docs, indented};
use metart_model::{Access, Constant, Enum, Scalar, TypeId, Variable, enclosing, unqualified};
use std::collections::HashMap;

/// A constant, or else a function that reaches the variable. `class` has it as a static member.
fn variable(
    types: &Types,
    variable: &Variable,
    class: Option<&str>,
    name: &str,
    taken: &mut Taken,
) -> Option<String> {
    let (id, cpp_name) = (variable.ty.ty, unqualified(&variable.name));
    let documented = |name: &str| {
        docs::comment(&variable.source.doc, &[format!("C++: {}", docs::code(&variable.name))])
            + &docs::alias(cpp_name, name)
    };
    let constant = match &variable.constant {
        Some(Constant::Text(text)) => Some(("&'static str".to_owned(), format!("{text:?}"))),
        Some(constant)
            if types.kind(id).is_number() && types.kind(id) != Kind::Number(Scalar::Nullptr) =>
        {
            types.literal(id, constant).map(|it| (types.spell(id, "'static"), it))
        }
        _ => None,
    };
    if let Some((ty, value)) = constant {
        let name = taken.unique(identifier(name));
        return Some(format!("{}pub const {name}: {ty} = {value};\n", documented(&name)));
    }
    variable.address.as_ref().ok()?;
    let (name, ty) = (taken.unique(identifier(&snake(name))), types.spell(id, "'static"));
    let class = class.map_or("rt::None".to_owned(), |it| format!("rt::Some({it:?})"));
    let address =
        format!("__VARIABLE.address(&{ROOT}__BINDINGS, {class}, {:?}).cast()", variable.name);
    // Nothing tells when the library changes one that is not const.
    let (result, body) = match types.kind(id) {
        Kind::Elements(..) | Kind::Function => (format!("*mut {ty}"), address),
        _ if variable.ty.is_const => {
            (format!("&'static {ty}"), format!("unsafe {{ &*{address} }}"))
        }
        _ => (format!("*mut {ty}"), address),
    };
    let cache = "static __VARIABLE: rt::LazyVariable = rt::LazyVariable::new();";
    Some(format!(
        "{}pub fn {name}() -> {result} {{\n    {cache}\n    {body}\n}}\n",
        documented(&name)
    ))
}

impl Emitter<'_> {
    pub fn enumeration(&mut self, id: TypeId, def: &Enum) -> String {
        let types = &self.context.types;
        let (Path { scope, name }, cpp_name) = (types.names.of(id), &types.library[id].name);
        let (number, mut taken) = (types.number(def.underlying), Taken::default());
        let (mut constants, mut outside, mut labels) = (String::new(), String::new(), Vec::new());
        for enumerator in &def.enumerators {
            let Some(value) =
                types.number_literal(def.underlying, &Constant::Integer(enumerator.value))
            else {
                continue;
            };
            let (own, doc) =
                (taken.unique(identifier(&enumerator.name)), docs::comment(&enumerator.doc, &[]));
            constants += &format!("{doc}pub const {own}: Self = Self({value});\n");
            labels.push(format!("{value} {:?}", enumerator.name));
            // C++ has the enumerators of an unscoped enum beside it. Those in a class are the class's.
            if !def.is_scoped
                && types.names.path_for(cpp_name).name
                    == types.names.path_for(unqualified(cpp_name)).name
            {
                let beside = self.modules.values(scope).unique(identifier(&enumerator.name));
                outside += &format!("{doc}pub const {beside}: {name} = {name}::{own};\n");
            }
        }
        let mut text = docs::comment(&def.source.doc, &[format!("C++: {}", docs::code(cpp_name))]);
        text += &docs::alias(unqualified(cpp_name), name);
        text += "#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]\n#[repr(transparent)]\n";
        text += &format!("pub struct {name}(pub {number});\n");
        if !constants.is_empty() {
            text += &format!("impl {name} {{\n{}}}\n", indented(&constants));
        }
        text += &format!(
            "rt::enumeration!({ROOT}__BINDINGS, {cpp_name:?}, {name}, {number}, [{}]);\n",
            labels.join(", ")
        );
        if !def.is_closed() {
            text += &format!("rt::enumeration!(flags {name});\n");
        }
        text + &outside
    }

    /// The static members of a class, and the enumerators of its unscoped enums.
    pub fn statics(&self, id: TypeId, taken: &mut Taken) -> Vec<String> {
        let types = &self.context.types;
        let name = &types.library[id].name;
        let statics = types.library.class(id).into_iter().flat_map(|it| &it.statics);
        let statics = statics.filter(|it| it.access == Access::Public);
        let mut items: Vec<_> =
            statics.filter_map(|it| variable(types, it, Some(name), &it.name, taken)).collect();
        for inner in types.library.ids().filter(|&it| {
            types.kind(it) == Kind::Enum && enclosing(&types.library[it].name) == name
        }) {
            let metart_model::TypeKind::Enum(def) = &types.library[inner].kind else { continue };
            for enumerator in def.enumerators.iter().filter(|_| !def.is_scoped) {
                let value =
                    types.literal(inner, &Constant::Integer(enumerator.value)).unwrap_or_default();
                let (name, doc) = (
                    taken.unique(identifier(&enumerator.name)),
                    docs::comment(&enumerator.doc, &[]),
                );
                items.push(format!("{doc}pub const {name}: {} = {value};\n", types.path(inner)));
            }
        }
        items
    }

    pub fn variables(&mut self) {
        let types = &self.context.types;
        for global in &types.library.variables {
            let scope = types.names.path_for(&global.name).scope;
            let item = variable(
                types,
                global,
                None,
                unqualified(&global.name),
                self.modules.values(&scope),
            );
            self.modules.add(&scope, &item.unwrap_or_default());
        }
    }

    pub fn aliases(&mut self) {
        let types = &self.context.types;
        let mut taken = HashMap::<Scope, Taken>::new();
        // The others are spellings of a template's instance.
        let is_typedef = |name: &str| !name.contains(['<', ' ']) && !is_reserved(name);
        for alias in types.library.aliases.iter().filter(|it| is_typedef(&it.name)) {
            let Path { scope, name } = types.names.path_for(&alias.name);
            let names = taken.entry(scope.clone()).or_insert_with(|| types.names.types_in(&scope));
            if matches!(
                types.kind(alias.ty),
                Kind::Reference { .. } | Kind::Elements(..) | Kind::Function
            ) || !names.take(&name)
            {
                continue;
            }
            let (generics, life) =
                if types.has_lifetime(alias.ty) { ("<'a>", "'a") } else { ("", "'static") };
            let doc = docs::comment("", &[format!("C++: {}", docs::code(&alias.name))]);
            self.modules.add(
                &scope,
                &format!("{doc}pub type {name}{generics} = {};\n", types.spell(alias.ty, life)),
            );
        }
    }
}
