//! Methods, constructors and free functions.

use super::{Access, Constant, Links, Qualified, Source, Stored};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Function<L: Links = Stored> {
    /// `insert`, `operator[]`, `operator bool`, `as<int>`. A constructor has its class's unqualified
    /// name, and a free function its qualified one.
    pub name: String,
    /// As the header would write it: `int BSTree::insert(const std::string& key, int n = 1) const`.
    pub signature: String,
    pub kind: FunctionKind,
    pub access: Access,
    pub params: Vec<Param<L>>,
    /// The class itself for a constructor.
    pub result: Qualified<L>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub ref_qualifier: RefQualifier,
    pub is_virtual: bool,
    pub is_pure: bool,
    pub is_explicit: bool,
    pub is_noexcept: bool,
    /// The headers hold its body and that of all that it calls, and none of them throws.
    pub is_seen_not_to_throw: bool,
    pub is_deleted: bool,
    /// Declared by the compiler.
    pub is_implicit: bool,
    /// It ends in `...`, and is called with its named parameters alone.
    pub is_variadic: bool,
    /// A template, or a member of one, that was not instantiated. It has no parameters here.
    pub is_template: bool,
    /// What is known of it in that case.
    pub stub: Option<super::templates::Stub>,
    /// An instance of a function template, which loses a tie against a plain function.
    pub is_instance: bool,
    /// The base that declares a method which `using` republishes. `this` points to that base.
    pub declared_in: Option<L::Type>,
    /// `returns = "owned"`: the caller deletes the result.
    pub returns_owned: bool,
    /// `safe`: whether its Rust binding needs no `unsafe`, whatever its types suggest.
    pub is_safe: Option<bool>,
    /// The object has to outlive the result, as `[[clang::lifetimebound]]` or `result_borrows` says.
    pub bounds_result: bool,
    /// How to call it, or the reason why not, worded to follow "because".
    pub call: Result<Callable<L>, String>,
    pub source: Source,
}

impl<L: Links> Function<L> {
    /// A public function with no parameter and no qualifier, which no header declares.
    pub fn bare(
        name: &str,
        signature: String,
        kind: FunctionKind,
        result: Qualified<L>,
        call: Result<Callable<L>, String>,
    ) -> Self {
        Function {
            name: name.to_owned(),
            signature,
            kind,
            access: Access::Public,
            params: Vec::new(),
            result,
            is_const: false,
            is_volatile: false,
            ref_qualifier: RefQualifier::None,
            is_virtual: false,
            is_pure: false,
            is_explicit: false,
            is_noexcept: false,
            is_seen_not_to_throw: false,
            is_deleted: false,
            is_implicit: false,
            is_variadic: false,
            is_template: false,
            stub: None,
            is_instance: false,
            declared_in: None,
            returns_owned: false,
            is_safe: None,
            bounds_result: false,
            call,
            source: Source::default(),
        }
    }

    /// The numbers of arguments that need one of [`Callable::shorter`].
    pub fn shorter_counts(&self) -> std::ops::Range<usize> {
        let is_computed =
            |it: &Param<L>| it.default.as_ref().is_some_and(|it| it.constant.is_none());
        self.required()..self.params.iter().rposition(is_computed).map_or(0, |last| last + 1)
    }

    /// How many arguments a call must give.
    pub fn required(&self) -> usize {
        self.params.iter().take_while(|param| param.default.is_none()).count()
    }

    /// Whether it is a stub that can take `count` arguments.
    pub fn stub_takes(&self, count: usize) -> bool {
        let count = u8::try_from(count).unwrap_or(u8::MAX);
        self.stub.is_some_and(|it| (it.arity.0..=it.arity.1).contains(&count))
    }

    /// The names that find it. An instance of a template, if it has arguments to be chosen by, also
    /// goes by the template's: `format` for `format<int>`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_deduced = self.is_instance && !self.params.is_empty();
        let template = super::templates::split_template(&self.name).filter(|_| is_deduced);
        std::iter::once(self.name.as_str()).chain(template.map(|it| it.0))
    }

    /// Whether it overrides `base`, a method of one of its class's bases.
    pub fn overrides(&self, base: &Function<L>) -> bool {
        base.is_virtual
            && self.name == base.name
            && (self.is_const, self.ref_qualifier) == (base.is_const, base.ref_qualifier)
            && self.params.iter().map(|it| it.ty).eq(base.params.iter().map(|it| it.ty))
    }

    /// Whether it has the same parameter and result types.
    pub fn has_types_of(&self, other: &Function<L>) -> bool {
        (self.result.ty, self.is_variadic) == (other.result.ty, other.is_variadic)
            && self.params.iter().map(|it| it.ty).eq(other.params.iter().map(|it| it.ty))
    }

    pub fn is_constructor(&self) -> bool {
        self.kind == FunctionKind::Constructor
    }

    /// Whether it is called on an object.
    pub fn needs_object(&self) -> bool {
        matches!(self.kind, FunctionKind::Method | FunctionKind::Conversion)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FunctionKind {
    Method,
    Conversion,
    Static,
    Constructor,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefQualifier {
    None,
    Lvalue,
    Rvalue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Callable<L: Links = Stored> {
    /// Takes every parameter, and dispatches a virtual method on the object.
    pub entry: L::Entry,
    /// The entry's target is the pointer to this function or member function itself.
    pub is_direct: bool,
    /// Calls this very implementation of a virtual method, as `object.Class::method()` does.
    pub qualified: Option<L::Entry>,
    /// Entries that take only so many arguments, and leave the rest to the compiler. They are needed
    /// only for default arguments that have no [`DefaultArgument::constant`].
    pub shorter: Vec<(usize, L::Entry)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Param<L: Links = Stored> {
    /// Empty if the header gives none.
    pub name: String,
    /// Arrays and functions have decayed to pointers.
    pub ty: L::Type,
    pub default: Option<DefaultArgument>,
    pub custody: Custody,
    /// The argument has to outlive the result, as `[[clang::lifetimebound]]` or `result_borrows` says.
    pub bounds_result: bool,
    /// The length that it was declared with, if it is an array.
    pub extent: Option<usize>,
    pub measured: Measured,
}

/// For a declaration of a callback's type, a bit for each of the callback's parameters whose length is
/// the next. Only their names tell that, and the type itself has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Measured(pub u32);

impl Measured {
    /// The callback's function, with names that say the same.
    pub fn apply<L: Links>(self, function: &Function<L>) -> Function<L>
    where
        Function<L>: Clone,
    {
        let mut named = function.clone();
        for at in (1..named.params.len().min(32)).filter(|at| self.0 >> (at - 1) & 1 != 0) {
            (named.params[at - 1].name, named.params[at].name) = ("data".into(), "length".into());
        }
        named
    }
}

impl<L: Links> Param<L> {
    /// With no default and no rule.
    pub fn named(name: &str, ty: L::Type) -> Self {
        let (name, custody) = (name.to_owned(), Custody::Unknown);
        let measured = Measured::default();
        Param { name, ty, default: None, custody, bounds_result: false, extent: None, measured }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefaultArgument {
    pub text: String,
    /// Its exact value, where the parameter is a scalar, an enum or a pointer, passed by value.
    pub constant: Option<Constant>,
}

/// What the callee does with an object that it is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Custody {
    #[default]
    Unknown,
    /// It will delete the object.
    Takes,
    /// It never deletes the object.
    Borrows,
    /// It keeps a pointer to the object where that cannot be seen.
    Keeps,
}
