//! How each parameter is declared in Rust, and how its argument reaches C++.

use super::Context;
use super::borrows::Borrows;
use super::callbacks::{Incoming, callable};
use super::names::Taken;
use super::types::{Kind, Types, reference};
use metart_model::{
    Constant, Custody, Function, Param, Qualified, Repr, Scalar, StandardKind, TypeId, ViewFamily,
    measures,
};

/// An argument as an expression.
#[derive(Clone)]
pub enum Passed {
    Value(String),
    /// The address of an object, for a reference or for a class that Rust cannot pass.
    Address(String),
}

/// What an operator's trait has to give for a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Value(TypeId),
    Reference(TypeId),
    Text,
    Other,
}

pub struct Parameter {
    pub name: String,
    pub ty: String,
    /// Statements, in which [`TRY`] follows what gives a `Result`.
    pub setup: Vec<String>,
    /// One for each C++ parameter that it stands for.
    pub passed: Vec<Passed>,
    pub operand: Operand,
    /// What the caller has to promise.
    pub condition: Option<String>,
    /// C++ gets a temporary, to which the result must not point.
    pub is_converted: bool,
}

/// Becomes a `?`, or a panic where the function has no `Result`.
pub const TRY: &str = "\u{2}";

/// Whether the header says `size_t` before `name`, which is a parameter or the function.
pub fn is_size(function: &Function, name: &str) -> bool {
    let is_word = |it: char| it.is_alphanumeric() || it == '_' || it == ':';
    ["size_t", "size_type"].iter().flat_map(|it| function.signature.split(it).skip(1)).any(|rest| {
        let next = rest.strip_prefix(' ').unwrap_or(rest).split(|it| !is_word(it)).next();
        next.is_some_and(|it| it.rsplit("::").next() == Some(name))
    })
}

/// The function type or the `std::function` of a parameter that takes a closure.
pub fn closure_type(types: &Types, param: &Param) -> Option<TypeId> {
    let id = match types.kind(param.ty) {
        Kind::Pointer(to) | Kind::Reference { to, .. } if types.kind(to.ty) == Kind::Function => {
            to.ty
        }
        Kind::Reference { to, is_rvalue } if to.is_const || is_rvalue => to.ty,
        _ => param.ty,
    };
    callable(types, id).map(|_| id)
}

/// The parameters of one function, called with some of its arguments.
pub struct Parameters<'a> {
    pub context: &'a Context<'a>,
    pub function: &'a Function,
    pub borrows: &'a Borrows,
    /// The result is a copy, which is made before any temporary is destroyed.
    pub copies_result: bool,
    /// Its closures may borrow, and end with the call.
    pub is_scoped: bool,
}

/// One parameter, and what is known of it.
struct Site<'a> {
    param: &'a Param,
    index: usize,
    name: String,
    /// `'r` if the result borrows it.
    life: &'static str,
    /// The library may point to it after the call, so it cannot be a temporary.
    must_last: bool,
}

impl Site<'_> {
    fn declared(&self, ty: String, passed: Passed) -> Parameter {
        Parameter {
            name: self.name.clone(),
            ty,
            setup: Vec::new(),
            passed: vec![passed],
            operand: Operand::Other,
            condition: None,
            is_converted: false,
        }
    }

    /// C++ gets the address of `made`, which is kept until the call has returned.
    fn converted(&self, ty: String, made: String, address: &str) -> Parameter {
        let name = &self.name;
        let passed = Passed::Address(address.replace('@', name));
        let setup = vec![format!("let mut {name} = {made};")];
        Parameter { setup, is_converted: true, ..self.declared(ty, passed) }
    }

    fn is_nullable(&self) -> bool {
        self.param.default.as_ref().is_some_and(|it| it.constant == Some(Constant::Null))
    }

    fn must_be_valid(&self) -> Option<String> {
        Some(format!(
            "`{}` is valid for all that the library does with it, and for as long.",
            self.name
        ))
    }
}

const OWNED: &str = "rt::address_mut(&mut *@)";
const ON_STACK: &str = "rt::address_mut(&mut @)";

impl Parameters<'_> {
    pub fn all(&self) -> Vec<Parameter> {
        let (mut all, mut taken, mut at) = (Vec::new(), Taken::default(), 0);
        let params = &self.function.params[..self.borrows.params.len()];
        while let Some(param) = params.get(at) {
            let is_borrowed = self.borrows.params[at] && !self.copies_result;
            let site = Site {
                param,
                index: at,
                name: taken.unique(self.context.types.names.parameter(&param.name, at)),
                life: if is_borrowed { "'r" } else { "'_" },
                must_last: is_borrowed || self.borrows.is_kept[at],
            };
            let mut parameter = self.parameter(&site, params.get(at + 1));
            if self.borrows.is_kept[at] && parameter.condition.is_none() {
                let name = &site.name;
                parameter.condition = Some(format!(
                    "The library may keep a pointer to `{name}`, or into it, which has to stay valid while it does."
                ));
            }
            at += parameter.passed.len();
            all.push(parameter);
        }
        all
    }

    fn is_vouched_for(&self) -> bool {
        self.function.is_safe == Some(true)
    }

    fn parameter(&self, site: &Site, next: Option<&Param>) -> Parameter {
        let (types, id, name) = (&self.context.types, site.param.ty, &site.name);
        if let Some(closure) = self.closure(site) {
            return closure;
        }
        let gives_place = types.is_raw(self.function.result.ty) && !self.function.needs_object();
        match types.kind(id) {
            Kind::Pointer(to) => {
                let slice = next.and_then(|length| self.slice(site, to, length));
                slice.unwrap_or_else(|| self.pointer(site, to))
            }
            Kind::Reference { to, is_rvalue: false } => self.reference(site, to),
            // It is moved from, but has to outlive the reference to it that may come back.
            Kind::Reference { to, .. }
                if site.life == "'r" && gives_place && types.owned_class(to.ty).is_none() =>
            {
                self.reference(site, to)
            }
            Kind::Reference { to, .. } if types.kind(to.ty) == Kind::Opaque => {
                self.object(site, to.ty, true)
            }
            Kind::Reference { to, .. } if types.kind(to.ty).is_value() => self.copy(site, to.ty),
            Kind::Reference { to, .. } => self.reference(site, to),
            Kind::Opaque => self.object(site, id, false),
            _ => {
                let mut value = self.value(site, id);
                value.passed = vec![Passed::Value(name.clone())];
                value
            }
        }
    }

    /// For a function pointer or a `std::function`.
    fn closure(&self, site: &Site) -> Option<Parameter> {
        let (types, name) = (&self.context.types, &site.name);
        let id = closure_type(types, site.param).filter(|_| !site.must_last)?;
        let incoming =
            Incoming::of(self.context, &site.param.measured.apply(callable(types, id)?), "'static");
        let (ty, is_scoped) = (format!("__FUNCTION.parameter({})", site.index), self.is_scoped);
        let (handler, lent) = (incoming.handler(name), format!("__{name}"));
        let mut setup = vec![format!("let mut {name} = {name};")];
        let is_function = types.kind(id) == Kind::Function;
        if is_function && !is_scoped {
            setup.push(format!("let {name} = rt::lasting_pointer({ty}, {handler}){TRY};"));
        } else {
            setup.push(format!("let {lent} = rt::Lent::new({ty}, {is_scoped}, {handler}){TRY};"));
            let method = if is_function {
                "pointer".to_owned()
            } else {
                format!("function::<{}>", types.path(id))
            };
            setup.push(format!("let mut {name} = {lent}.{method}(){TRY};"));
        }
        let passed = match types.kind(site.param.ty) {
            Kind::Pointer(_) => Passed::Value(name.clone()),
            _ if is_function => Passed::Address(name.clone()),
            _ => Passed::Address(OWNED.replace('@', name)),
        };
        Some(Parameter {
            setup,
            is_converted: true,
            ..site.declared(incoming.closure(is_scoped), passed)
        })
    }

    /// A value that Rust holds. What is passed is left to the caller.
    fn value(&self, site: &Site, id: TypeId) -> Parameter {
        let (types, name) = (&self.context.types, &site.name);
        let mut ty = types.spell(id, site.life);
        if types.kind(id) == Kind::Number(Scalar::UnsignedLong)
            && is_size(self.function, &site.param.name)
        {
            ty = "usize".to_owned();
        }
        let mut value = site.declared(ty, Passed::Value(name.clone()));
        value.operand = Operand::Value(id);
        value.condition = site.must_be_valid().filter(|_| types.is_raw(id));
        if self.context.text_constructor(id).is_some() {
            // An `impl` parameter may not have an anonymous lifetime.
            let life = if site.life == "'_" { "'t" } else { site.life };
            value.setup.push(format!("let {name}: {} = {name}.into();", types.spell(id, life)));
            value.ty = format!("impl rt::Into<{}>", types.spell(id, life));
        }
        value
    }

    /// A value that C++ takes by reference.
    fn copy(&self, site: &Site, id: TypeId) -> Parameter {
        let (mut value, name) = (self.value(site, id), &site.name);
        value.setup.push(format!("let mut {name} = {name};"));
        value.passed = vec![Passed::Address(format!("rt::address_mut(&mut {name})"))];
        value
    }

    /// Whether nothing can point to the argument itself after the call, whatever it points to.
    fn may_be_copied(&self, site: &Site, id: TypeId) -> bool {
        let types = &self.context.types;
        let is_result = matches!(types.kind(self.function.result.ty), Kind::Reference { to, .. } | Kind::Pointer(to) if to.ty == id);
        !site.must_last
            || (self.context.text_constructor(id).is_some() && !is_result && site.life == "'r")
    }

    fn reference(&self, site: &Site, to: Qualified) -> Parameter {
        let (types, name) = (&self.context.types, &site.name);
        let kind = types.kind(to.ty);
        let is_small = kind.is_number()
            || matches!(kind, Kind::Pointer(_))
            || self.context.text_constructor(to.ty).is_some();
        if to.is_const && is_small && self.may_be_copied(site, to.ty) {
            return self.copy(site, to.ty);
        }
        if let Some(converted) = to.is_const.then(|| self.standard(site, to.ty)).flatten() {
            return converted;
        }
        if matches!(kind, Kind::Function | Kind::Elements(..)) {
            let ty = types.spell(site.param.ty, "'_");
            let raw = site.declared(ty, Passed::Address(format!("{name} as *mut u8")));
            return Parameter { condition: site.must_be_valid(), ..raw };
        }
        let (ty, address) = self.borrowed(site, to);
        let mut parameter = site.declared(ty, Passed::Address(address));
        if to.is_const {
            parameter.operand = Operand::Reference(to.ty);
        }
        parameter.condition = site.must_be_valid().filter(|_| types.is_raw(to.ty));
        if !to.is_const && types.has_lifetime(to.ty) {
            parameter.condition = Some(format!(
                "What the call has `{name}` point to stays valid while that is used."
            ));
        }
        parameter
    }

    /// A Rust reference, and the address that it gives.
    fn borrowed(&self, site: &Site, to: Qualified) -> (String, String) {
        let (types, name) = (&self.context.types, &site.name);
        let suffix = if to.is_const { "" } else { "_mut" };
        if !self.context.repeated_bases.contains(&to.ty) {
            let inside = &types.pointers.contents(to.ty).parts;
            let result = types.pointers.contents(self.function.result.ty);
            // The result borrows what a struct points to, and the struct only if it could point into that.
            let is_past = types.has_lifetime(to.ty)
                && result.borrows()
                && result
                    .pointers
                    .iter()
                    .all(|it| !inside.contains(&it.target) && types.kind(it.target) != Kind::Void);
            let ty = reference(
                &types.spell(to.ty, site.life),
                !to.is_const,
                if is_past { "'_" } else { site.life },
            );
            return (ty, format!("rt::address{suffix}({name})"));
        }
        let base = types.spell(to.ty, "'static");
        let ty = reference(&format!("impl rt::Inherits<{base}>"), !to.is_const, site.life);
        (ty, format!("rt::base_address{suffix}::<{base}>({name})"))
    }

    /// A class that is passed by value, or that `is_moved` from.
    fn object(&self, site: &Site, id: TypeId, is_moved: bool) -> Parameter {
        let (types, name) = (&self.context.types, &site.name);
        if let Some(converted) = self.standard(site, id) {
            return converted;
        }
        if let Some(class) = types.owned_class(id) {
            let made = format!("rt::adopt::<{}, _>({name}){TRY}", types.path(id));
            return site.converted(self.context.derived_owner(class), made, OWNED);
        }
        if types.is_copyable(id) && !is_moved {
            let (ty, made) =
                (types.reference(id, false, site.life), format!("rt::copied({name}){TRY}"));
            return Parameter {
                operand: Operand::Reference(id),
                is_converted: false,
                ..site.converted(ty, made, OWNED)
            };
        }
        let life = if site.life == "'r" { "'r" } else { "'static" };
        Parameter {
            is_converted: false,
            ..site.converted(types.owner(id, life), name.clone(), OWNED)
        }
    }

    /// A standard class that is made from a Rust value.
    fn standard(&self, site: &Site, id: TypeId) -> Option<Parameter> {
        let (types, name) = (&self.context.types, &site.name);
        if let Some(&StandardKind::View { family, element, .. }) = types.standard(id) {
            return self.view(site, id, family, element);
        }
        if site.must_last {
            return None;
        }
        let (ty, made) = types.conversion(id, name)?;
        let operand = if ty == "&str" { Operand::Text } else { Operand::Other };
        if types.plain_vector(id).is_some() {
            let made = match types.kind(site.param.ty) {
                Kind::Reference { is_rvalue: false, .. } => format!("rt::lend_vector({name})"),
                _ => format!("rt::StackVector::<{}>::new({name}){TRY}", types.path(id)),
            };
            return Some(site.converted(ty, made, ON_STACK));
        }
        if !types.is_string(id) {
            return Some(Parameter { operand, ..site.converted(ty, made + TRY, OWNED) });
        }
        let made = format!(
            "rt::StackString::new::<{}>(&mut __{name}, {name}.as_ref()){TRY}",
            types.path(id)
        );
        let mut string = site.converted(ty, made, "@.address()");
        string.setup.insert(0, format!("let mut __{name} = rt::StringStorage::uninit();"));
        Some(Parameter { operand: Operand::Text, ..string })
    }

    fn view(
        &self,
        site: &Site,
        id: TypeId,
        family: ViewFamily,
        element: Qualified,
    ) -> Option<Parameter> {
        let (types, name) = (&self.context.types, &site.name);
        let layout = types.view_layout(id).filter(|_| !types.views_pointers(id))?;
        let is_text = family == ViewFamily::StringView && types.is_char(element.ty);
        let is_mutable = family == ViewFamily::Span && !element.is_const;
        let (ty, items) = match is_text {
            true => (bytes(site), format!("{name}.as_ref()")),
            false => (
                reference(&format!("[{}]", types.spell(element.ty, "'_")), is_mutable, site.life),
                name.clone(),
            ),
        };
        let item = if is_text { "u8" } else { "_" };
        let made = format!("rt::view_of::<{}, {item}>({items}, {layout}){TRY}", types.path(id));
        let operand = if is_text { Operand::Text } else { Operand::Other };
        let mut view = site.converted(ty, made, ON_STACK);
        if site.param.ty == id {
            view.passed = vec![Passed::Value(name.clone())];
        }
        Some(Parameter { operand, is_converted: false, ..view })
    }

    /// A pointer and the length after it, as one slice.
    fn slice(&self, site: &Site, to: Qualified, length: &Param) -> Option<Parameter> {
        let (types, name) = (&self.context.types, &site.name);
        let Kind::Number(integer) = types.kind(length.ty) else { return None };
        let is_integer =
            matches!(integer.repr(), Repr::Signed | Repr::Unsigned) && integer.size() > 1;
        let kind = types.kind(to.ty);
        let is_bytes = kind == Kind::Void
            || (kind.is_number()
                && types.library[to.ty].size == 1
                && kind != Kind::Number(Scalar::Bool));
        // A count of points beside a pointer to numbers, or a size in bytes, is no length of theirs.
        let counts_items = match length.name.to_lowercase().as_str() {
            "n" | "count" | "len" | "length" | "num" => true,
            name => kind == Kind::Plain && !name.contains("size") && !name.contains("bytes"),
        };
        let is_slice = is_integer
            && measures(&length.name, &site.param.name)
            && site.param.custody != Custody::Takes
            && (is_bytes || (counts_items && kind.is_value() && !types.borrows(to.ty)));
        if !is_slice {
            return None;
        }
        let is_text = is_bytes && to.is_const;
        let element = if is_bytes { "u8".to_owned() } else { types.spell(to.ty, "'_") };
        let ty = if is_text {
            bytes(site)
        } else {
            reference(&format!("[{element}]"), !to.is_const, site.life)
        };
        let pointer = if to.is_const { "as_ptr" } else { "as_mut_ptr" };
        let mut slice = site.declared(ty, Passed::Value(format!("{name}.{pointer}()")));
        slice.setup.extend(is_text.then(|| format!("let {name}: &[u8] = {name}.as_ref();")));
        slice
            .setup
            .push(format!("let __{name}: {} = rt::length({name}){TRY};", types.number(integer)));
        slice.passed.push(Passed::Value(format!("__{name}")));
        // Only bytes with a `size_t` are the standard library's own convention.
        if !is_bytes || integer != Scalar::UnsignedLong {
            slice.condition =
                Some(format!("`{}` is the length of `{name}`, as its name suggests.", length.name));
        }
        Some(slice)
    }

    fn text(&self, site: &Site) -> Parameter {
        let name = &site.name;
        let (ty, made) = match (site.must_last, site.is_nullable()) {
            (true, false) => (reference("rt::CStr", false, site.life), format!("{name}.as_ptr()")),
            (true, true) => (
                format!("rt::Option<{}>", reference("rt::CStr", false, site.life)),
                format!("{name}.map_or(rt::ptr::null(), rt::CStr::as_ptr)"),
            ),
            (false, false) => (
                "impl rt::CText".to_owned(),
                format!("rt::CText::terminated(&{name}, &mut __{name}){TRY}"),
            ),
            (false, true) => (
                "rt::Option<&str>".to_owned(),
                format!("rt::optional_text({name}, &mut __{name}){TRY}"),
            ),
        };
        let mut text = site.declared(ty, Passed::Value(name.clone()));
        text.setup.extend(
            (!site.must_last)
                .then(|| format!("let mut __{name}: rt::TextBuffer = rt::Default::default();")),
        );
        text.setup.push(format!("let {name} = {made};"));
        text.is_converted = !site.must_last;
        if text.is_converted && !site.is_nullable() {
            text.operand = Operand::Text;
        }
        text
    }

    /// Whether another parameter may say where the text ends, so that C++ need not look for its NUL.
    fn may_be_delimited(&self, site: &Site) -> bool {
        let (types, params) =
            (&self.context.types, &self.function.params[..self.borrows.params.len()]);
        let (text, at) = (site.param, site.index);
        let is_end = |it: &Param| {
            it.ty == text.ty
                && ["end", "last", "limit", "stop"]
                    .iter()
                    .any(|word| it.name.to_lowercase().contains(word))
        };
        let is_length = |it: &Param| match types.kind(it.ty) {
            Kind::Number(Scalar::UnsignedLong) => is_size(self.function, &it.name) || it.name.is_empty(),
            _ => false,
        } || (types.kind(it.ty).is_number() && metart_model::is_likely_length(&it.name));
        let is_begin = at > 0 && params[at - 1].ty == text.ty && is_end(text);
        is_begin || params.get(at + 1).is_some_and(|it| is_end(it) || is_length(it))
    }

    fn pointer(&self, site: &Site, to: Qualified) -> Parameter {
        let (types, name, param) = (&self.context.types, &site.name, site.param);
        let kind = types.kind(to.ty);
        if to.is_const
            && types.is_char(to.ty)
            && (self.is_vouched_for() || !self.may_be_delimited(site))
        {
            return self.text(site);
        }
        if param.custody == Custody::Takes && kind.is_class() {
            let base = types.spell(to.ty, "'static");
            let given = format!("rt::give_away::<{base}>({name})");
            return site.declared(self.context.derived_owner(to.ty), Passed::Value(given));
        }
        let is_one_object = self.is_vouched_for() && (kind.is_value() || kind == Kind::Opaque);
        if is_one_object && let Some(len) = param.extent.filter(|_| kind.is_value()) {
            let ty = reference(
                &format!("[{}; {len}]", types.spell(to.ty, site.life)),
                !to.is_const,
                site.life,
            );
            return site.declared(ty, Passed::Value(name.clone()));
        }
        if is_one_object && site.is_nullable() {
            let ty = format!("rt::Option<{}>", types.reference(to.ty, !to.is_const, site.life));
            return site.declared(ty, Passed::Value(name.clone()));
        }
        if is_one_object {
            let (ty, address) = self.borrowed(site, to);
            return site.declared(ty, Passed::Value(address));
        }
        let raw = match kind.is_class() {
            true => {
                let pointer = if to.is_const { "ConstPointer" } else { "MutPointer" };
                let life = if types.has_lifetime(to.ty) { "'t" } else { "'_" };
                let ty = format!("impl rt::{pointer}<{}>", types.spell(to.ty, life));
                site.declared(ty, Passed::Value(format!("rt::{pointer}::into_pointer({name})")))
            }
            false => site.declared(types.spell(param.ty, "'_"), Passed::Value(name.clone())),
        };
        Parameter { condition: site.must_be_valid(), ..raw }
    }
}

/// A text or bytes, which are borrowed if the library may go on pointing to them.
fn bytes(site: &Site) -> String {
    match site.must_last {
        true => reference("(impl rt::AsRef<[u8]> + ?rt::Sized)", false, site.life),
        false => "impl rt::AsRef<[u8]>".to_owned(),
    }
}
