//! Turns the text of one key into a C++ function, with the class's names in scope.

use super::{Halt, Outcome, Tools};
use crate::clang::Type;
use crate::code::FragmentKind;
use crate::codegen::{Bound, ClassScope, Methods};
use crate::config::{AdapterTable, Written};
use crate::describe::interner::Interner;
use metart_model::{Constant, EntryId};

/// The headers that every adapter may use.
const INCLUDES: [&str; 6] =
    ["<new>", "<string>", "<tuple>", "<type_traits>", "<utility>", "<vector>"];

/// What a key's text is to its function.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    /// An expression whose value is returned.
    Value,
    /// An expression that is returned as a reference if it is one.
    Reference,
    Statements,
}

/// The keys of one adapter, for one class.
pub(super) struct Keys<'b, 'a, 'tu> {
    pub tools: Tools<'b, 'tu>,
    pub types: &'b mut Interner<'a, 'tu>,
    pub ty: Type<'tu>,
    /// Its spelling.
    pub class: String,
    pub table: &'b AdapterTable,
    /// The text to blame for a default.
    origin: &'b Written,
    /// Declarations that begin each function.
    pub prologue: String,
}

/// What to do about a key that does not compile.
pub(super) fn advice(key: &str, table: &AdapterTable) -> String {
    match table.get(key) {
        None if key != "as" => format!("give the C++ for this class as `{key} = \"...\"`"),
        _ => "docs/adapters.md tells what each key may use".to_owned(),
    }
}

impl<'b, 'a, 'tu> Keys<'b, 'a, 'tu> {
    pub fn new(
        tools: Tools<'b, 'tu>,
        types: &'b mut Interner<'a, 'tu>,
        ty: Type<'tu>,
        table: &'b AdapterTable,
        origin: &'b Written,
    ) -> Outcome<Self> {
        let headers = INCLUDES.into_iter().chain(table.include.iter().map(|it| it.text.as_str()));
        headers.for_each(|header| tools.code.include(header));
        tools.code.support("MetaAdapter", include_str!("support.inc"));
        let class = tools.speller.spell(ty).map_err(|it| Halt::Fault("as", origin.clone(), it))?;
        let mut keys = Keys { tools, types, ty, class, table, origin, prologue: String::new() };
        if let Some(code) = table.get("code") {
            let namespace = keys.declare("code", &format!("namespace @ {{\n{}\n}}", code.cpp()))?;
            keys.prologue = format!("using namespace {namespace}; ");
        }
        Ok(keys)
    }

    pub fn fault(&self, key: &'static str, reason: String) -> Halt {
        Halt::Fault(key, self.table.get(key).unwrap_or(self.origin).clone(), reason)
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.get(key).is_some()
    }

    /// What `compile` makes of a key that the class can do without. A shipped one need not compile.
    pub fn optional_key<T>(
        &mut self,
        key: &str,
        compile: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        match self.has(key).then(|| compile(self)) {
            Some(Err(Halt::Fault(_, written, _))) if written.is_shipped() => Ok(None),
            compiled => compiled.transpose(),
        }
    }

    pub fn declare(&mut self, key: &'static str, text: &str) -> Outcome<String> {
        self.tools.code.declare(key, text).map_err(|reason| self.fault(key, reason))
    }

    pub fn alias(&mut self, key: &'static str, spelling: &str) -> Outcome<String> {
        self.declare(key, &format!("using @ = {spelling};"))
    }

    pub fn entry(&mut self, key: &'static str, statements: &str) -> Outcome<EntryId> {
        self.tools.entries.thunk(statements).map_err(|reason| self.fault(key, reason))
    }

    /// A const object, for `decltype`.
    pub fn sample(&self) -> String {
        format!("::std::declval<{} const&>()", self.class)
    }

    /// `None` until libclang has been asked, so that a pass can ask several questions.
    pub fn ask_type(&mut self, key: &'static str, spelling: &str) -> Outcome<Option<Type<'tu>>> {
        let answer =
            self.tools.queries.resolve_type(spelling).map_err(|reason| self.fault(key, reason))?;
        Ok(answer.map(Type::unqualified))
    }

    pub fn ask_bool(&mut self, key: &'static str, condition: &str) -> Outcome<Option<bool>> {
        let text = format!("constexpr long long @ = bool({condition});");
        let answer = self.tools.queries.ask(&text, FragmentKind::Question);
        let answer = answer.map_err(|reason| self.fault(key, reason))?;
        Ok(answer.map(|it| it.evaluate() == Some(Constant::Integer(1))))
    }

    /// What `when` says of this class.
    pub fn applies(&mut self) -> Outcome<bool> {
        let condition =
            self.define("when", "true", "constexpr bool @()", "", |it| format!("return {it};"))?;
        self.ask_bool("when", &format!("{condition}()"))?.ok_or(Halt::Pending)
    }

    /// The name of the function for a key, whose text is `default` unless the table gives one.
    pub fn function(
        &mut self,
        key: &'static str,
        default: &str,
        body: Body,
        parameters: &str,
    ) -> Outcome<String> {
        let result = match body {
            Body::Value => "auto",
            Body::Reference => "decltype(auto)",
            Body::Statements => "void",
        };
        self.define(key, default, &format!("inline {result} @({parameters})"), parameters, |text| {
            match body == Body::Statements || text.trim_end().ends_with(';') {
                true => format!("{text};"),
                false => format!("return ({text});"),
            }
        })
    }

    /// The function for `construct`. It takes an address before `parameters`, and returns the object.
    pub fn constructor(&mut self, default: &str, parameters: &str) -> Outcome<String> {
        self.constructor_from("construct", default, parameters)
    }

    /// Like [`Keys::constructor`], for any key that gives a constructor's arguments.
    pub fn constructor_from(
        &mut self,
        key: &'static str,
        default: &str,
        parameters: &str,
    ) -> Outcome<String> {
        let head = format!("inline {}* @(void* meta_place, {parameters})", self.class);
        let statement = |arguments: &str| format!("return ::new (meta_place) Self({arguments});");
        self.define(key, default, &head, parameters, statement)
    }

    /// An alias for the type that a key names.
    pub fn named_type(&mut self, key: &'static str) -> Outcome<String> {
        self.type_around(key, str::to_owned)
    }

    /// An alias for the type that `spell` makes of a key's text.
    pub fn type_around(&mut self, key: &'static str, spell: fn(&str) -> String) -> Outcome<String> {
        let statement = |text: &str| format!("return MetaBox<{}>();", spell(text));
        let function = self.define(key, "void", "inline auto @()", "", statement)?;
        self.alias(key, &format!("decltype({function}())::Type"))
    }

    pub fn define(
        &mut self,
        key: &'static str,
        default: &str,
        head: &str,
        parameters: &str,
        statements: impl Fn(&str) -> String,
    ) -> Outcome<String> {
        let (text, scope) = match self.table.get(key) {
            Some(written) => {
                let scope = ClassScope {
                    code: self.tools.code,
                    speller: self.tools.speller,
                    class: self.ty,
                };
                let bound = scope.bind(&written.cpp(), parameters, Methods::ThroughSelf);
                let Bound { declarations, text } =
                    bound.map_err(|reason| self.fault(key, reason))?;
                (text, declarations)
            }
            None => (default.to_owned(), format!("using Self = {}; ", self.class)),
        };
        let (prologue, statements) = (&self.prologue, statements(&text));
        self.declare(key, &format!("{head} {{ {prologue}{scope}{{ {statements} }} }}"))
    }
}
