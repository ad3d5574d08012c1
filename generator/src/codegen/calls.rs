//! The entries through which a function is called.
//!
//! Invariant: wherever C++ gives a function's address, the entry holds that address, and its thunk
//! serves every function whose arguments are passed in the same way.

use super::entries::{EntryTable, THUNK_PARAMETERS, thunk_field};
use super::mangling::Mangler;
use super::speller::Speller;
use super::traits::{SpecialMember, Traits};
use super::writer::CodeWriter;
use crate::ast::{FunctionDecl, key_function, virtual_bases};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::{Attempt, EntryField};
use metart_model::{Access, Callable, EntryId, Function, Repr, Scalar};

/// Finds the method that a pointer to a virtual one means in a given vtable, and calls that.
const CALL_EXACTLY: &str = "const MetaEntry* entry = ((const MetaEntry* const*)target)[0]; \
    const char* slots = ((const char* const*)target)[1] + 2 * sizeof(void*); \
    MetaWords method = {{*(const MetaSize*)(slots + (entry->target.word[0] & ~MetaSize(1)))}}; \
    entry->thunk(&method, self, argv, result);";

/// The statement that leaves the value of `call`, whose type is spelled `spelled`, in `result`.
pub(super) fn store(ty: Type, spelled: &str, call: &str) -> String {
    match ty.kind() {
        TypeClass::Void => format!("{call};"),
        _ if spelled.ends_with('&') => {
            format!("auto&& value = {call}; *(void**)result = (void*)__builtin_addressof(value);")
        }
        TypeClass::Record => format!("::new (result) {spelled}({call});"),
        _ => format!("*({spelled}*)result = {call};"),
    }
}

pub struct Calls<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub traits: &'a Traits<'a, 'tu>,
    pub mangler: &'a Mangler<'a, 'tu>,
}

impl<'tu> Calls<'_, 'tu> {
    pub fn callable(&self, decl: &FunctionDecl<'tu>, function: &Function) -> Attempt<Callable> {
        let is_direct = !decl.is_constructor()
            && !decl.is_hidden_friend
            && !decl.is_constrained
            && decl.explicit_object().is_none();
        let entry = match is_direct {
            true => self.direct_entry(decl)?,
            false => self.entry_by_name(decl, function.params.len(), false)?,
        };
        let is_implemented = decl.cursor.is_virtual() && !decl.cursor.is_pure();
        let qualified = is_implemented.then(|| self.qualified_entry(decl).ok()).flatten();
        let shorter = function
            .shorter_counts()
            .filter_map(|count| Some((count, self.entry_by_name(decl, count, false).ok()?)))
            .collect();
        Ok(Callable { entry, is_direct, qualified, shorter })
    }

    /// The statements that make `call`, and leave its value or its reference in `result`.
    pub fn store_result(&self, ty: Type<'tu>, call: &str) -> Attempt<String> {
        Ok(store(ty, &self.speller.spell(ty.unqualified())?, call))
    }

    /// A call with arguments of the function's own types, for `decltype`.
    pub fn unevaluated_call(&self, decl: &FunctionDecl<'tu>) -> Attempt<String> {
        let count = decl.parameters().len();
        let call = match decl.class.filter(|_| decl.is_constructor()) {
            Some(class) => {
                format!(
                    "{}({})",
                    self.speller.spell(class)?,
                    self.arguments(&decl.parameters()[..count])?
                )
            }
            None => self.call_by_name(decl, count, None, false)?,
        };
        Ok(call.replace("*)self", "*)nullptr").replace("*)argv[", "*)((void**)nullptr)["))
    }

    pub(super) fn spell_name(&self, decl: &FunctionDecl<'tu>) -> Attempt<String> {
        Ok(match &decl.instance {
            Some(name) => name.clone(),
            None if decl.cursor.kind() == CursorKind::Conversion => {
                format!("operator {}", self.speller.spell(decl.result())?)
            }
            None => decl.cursor.name(),
        })
    }

    pub fn direct_entry(&self, decl: &FunctionDecl<'tu>) -> Attempt<EntryId> {
        self.with_address(decl, |mut fields| {
            fields.extend((!decl.needs_object()).then(|| EntryField::new("MetaSize @", "0")));
            self.entries.add(fields)
        })
    }

    /// Calls `make` with the entry fields for the function's shared thunk and its address, whatever
    /// its access.
    fn with_address(
        &self,
        decl: &FunctionDecl<'tu>,
        make: impl Fn(Vec<EntryField>) -> Attempt<EntryId>,
    ) -> Attempt<EntryId> {
        let thunk = self.shared_thunk(decl.ty(), &decl.parameters(), decl.needs_object())?;
        let (scope, name) = (self.speller.scope(decl.cursor)?, self.spell_name(decl)?);
        let (result, parameters) = self.speller.signature(decl.cursor)?;
        let class = if decl.needs_object() { scope.as_str() } else { "" };
        let pointer = format!("{result} ({class}*@){parameters}");
        let finish =
            |address: String| make(vec![thunk_field(&thunk), EntryField::new(&pointer, address)]);
        let address = format!("&{scope}{name}");
        let through_subclass = || {
            let member =
                format!("static constexpr {} = &@::{name};", pointer.replace('@', "address"));
            let subclass = self.subclass(decl, &member)?;
            finish(format!("{subclass}::address"))
        };
        match decl.cursor.access() {
            Access::Public => finish(address),
            // Clang checks access in an explicit instantiation too, where a name is overloaded.
            Access::Protected if self.can_be_derived_from(decl) => through_subclass(),
            _ => self.code.expose_member(&pointer, &address).and_then(finish),
        }
    }

    fn can_be_derived_from(&self, decl: &FunctionDecl<'tu>) -> bool {
        let is_union = decl.cursor.parent().is_some_and(|class| class.kind() == CursorKind::Union);
        !is_union && decl.owner().is_some_and(|owner| !self.traits.of(owner).is_final())
    }

    /// A class, never instantiated, that has `member` and may use its base's protected members.
    fn subclass(&self, decl: &FunctionDecl<'tu>, member: &str) -> Attempt<String> {
        let owner = self.speller.spell(decl.owner().expect("a protected function is a member"))?;
        self.code.declare("Heir", &format!("struct @ : {owner} {{ ~@(); {member} }};"))
    }

    /// A type that is passed and returned just as `ty` is.
    pub(super) fn erase(&self, ty: Type<'tu>) -> Attempt<String> {
        let is_integer = |scalar: Scalar| matches!(scalar.repr(), Repr::Signed | Repr::Unsigned);
        match ty.kind() {
            TypeClass::Pointer | TypeClass::LvalueReference | TypeClass::RvalueReference => {
                Ok("void*".into())
            }
            TypeClass::Scalar(it) if is_integer(it) && it.size() == 4 && it != Scalar::Wchar => {
                Ok("int".into())
            }
            TypeClass::Scalar(it) if is_integer(it) && it.size() == 8 => Ok("long".into()),
            TypeClass::Enum => {
                self.erase(ty.declaration().expect("it is an enum").underlying().canonical())
            }
            _ => self.speller.spell(ty.unqualified()),
        }
    }

    pub(super) fn shared_thunk(
        &self,
        function: Type<'tu>,
        parameters: &[Type<'tu>],
        has_object: bool,
    ) -> Attempt<String> {
        let returned = function.result().expect("it is a function");
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for (at, &ty) in parameters.iter().enumerate() {
            let erased = self.erase(ty)?;
            arguments.push(match ty.kind() {
                _ if ty.is_reference() => format!("argv[{at}]"),
                TypeClass::Record => self.argument(ty, at)?,
                _ => format!("*({erased}*)argv[{at}]"),
            });
            types.push(erased);
        }
        types.extend(function.is_variadic().then(|| "...".to_owned()));
        let (result, types, arguments) =
            (self.erase(returned)?, types.join(", "), arguments.join(", "));
        let call = match has_object {
            true => format!(
                "((MetaAny*)self->**({result} (MetaAny::* const*)({types}))target)({arguments})"
            ),
            false => format!("(*({result} (* const*)({types}))target)({arguments})"),
        };
        self.entries.thunk_name(&store(returned, &result, &call))
    }

    /// The expression for `argv[at]`, for a parameter of this type.
    fn argument(&self, ty: Type<'tu>, at: usize) -> Attempt<String> {
        let value = self.speller.spell(ty.without_reference())?;
        Ok(match ty.kind() {
            TypeClass::Record if self.traits.of(ty).can_only_be_copied() => {
                format!("*({value} const*)argv[{at}]")
            }
            TypeClass::Record | TypeClass::RvalueReference => {
                format!("({value}&&)*({value}*)argv[{at}]")
            }
            _ => format!("*({value}*)argv[{at}]"),
        })
    }

    pub(super) fn arguments(&self, parameters: &[Type<'tu>]) -> Attempt<String> {
        let types = parameters.iter().copied().enumerate();
        Ok(types.map(|(at, ty)| self.argument(ty, at)).collect::<Attempt<Vec<_>>>()?.join(", "))
    }

    /// A call with the first `count` arguments. `through` is the class to name it in, if not its own.
    fn call_by_name(
        &self,
        decl: &FunctionDecl<'tu>,
        count: usize,
        through: Option<&str>,
        is_qualified: bool,
    ) -> Attempt<String> {
        let (name, arguments) =
            (self.spell_name(decl)?, self.arguments(&decl.parameters()[..count])?);
        let scope = match through {
            Some(class) => format!("{class}::"),
            None if decl.is_hidden_friend => String::new(),
            None => self.speller.scope(decl.cursor)?,
        };
        if !decl.needs_object() {
            return Ok(format!("{scope}{name}({arguments})"));
        }
        let (class, qualifiers) = (scope.trim_end_matches(':'), decl.qualifiers());
        let reference = if qualifiers.ends_with('&') { "" } else { "&" };
        let scope = if is_qualified { scope.as_str() } else { "" };
        Ok(format!("(({class}{qualifiers}{reference})*({class}*)self).{scope}{name}({arguments})"))
    }

    fn entry_by_name(
        &self,
        decl: &FunctionDecl<'tu>,
        count: usize,
        is_qualified: bool,
    ) -> Attempt<EntryId> {
        if let Some(class) = decl.class.filter(|_| decl.is_constructor()) {
            if let Some(entry) = self.trivial_constructor(class, decl.cursor) {
                return entry;
            }
            if decl.cursor.is_copy_constructor() {
                self.traits.check_elements_copy(class)?;
            }
            let (class, arguments) =
                (self.speller.spell(class)?, self.arguments(&decl.parameters()[..count])?);
            return self.entries.plain_thunk(&format!("::new (result) {class}({arguments});"));
        }
        let is_protected = decl.cursor.access() == Access::Protected;
        let call = self.call_by_name(decl, count, is_protected.then_some("@"), is_qualified)?;
        let body = self.store_result(decl.result(), &call)?;
        if !is_protected {
            return self.entries.plain_thunk(&body);
        }
        let subclass = self.subclass(
            decl,
            &format!("METART_PLAIN static void run{THUNK_PARAMETERS} {{ {body} }}"),
        )?;
        self.entries.sized(&format!("{subclass}::run"), 0)
    }

    /// An entry that calls a method of any access on its `class`, with no argument, and drops the
    /// result.
    pub fn bare_call(&self, decl: &FunctionDecl<'tu>) -> Attempt<EntryId> {
        let (class, owner) =
            (decl.class.expect("it is a method"), decl.owner().expect("it is a method"));
        let (class, owner, name) =
            (self.speller.spell(class)?, self.speller.spell(owner)?, decl.cursor.name());
        let object = format!("(({owner}*)({class}*)self)");
        if decl.cursor.access() == Access::Public {
            return self.entries.plain_thunk(&format!("{object}->{name}();"));
        }
        let (result, parameters) =
            (self.speller.spell(decl.result())?, self.speller.parameters(decl.ty())?);
        let method = self.code.expose_member(
            &format!("{result} ({owner}::*@){parameters}"),
            &format!("&{owner}::{name}"),
        )?;
        self.entries.plain_thunk(&format!("({object}->*{method})();"))
    }

    /// Calls this very implementation of a virtual method. Through the class's vtable, that costs
    /// the compiler no function, and needs no symbol of the method's.
    fn qualified_entry(&self, decl: &FunctionDecl<'tu>) -> Attempt<EntryId> {
        let owner = decl.owner().expect("a virtual function is a member");
        let is_simple = key_function(owner).is_some() && virtual_bases(owner).is_empty();
        let Some(vtable) = is_simple.then(|| self.mangler.vtable(owner)).flatten() else {
            return self.entry_by_name(decl, decl.parameters().len(), true);
        };
        let thunk = self.entries.thunk_name(CALL_EXACTLY)?;
        self.with_address(decl, |fields| {
            let [shared, method] = [&fields[0], &fields[1]];
            let text = format!(
                "constexpr struct {{ MetaThunk thunk; {}; }} @ = {{{}, {}}};",
                method.declaration.replace('@', "method"),
                shared.value,
                method.value
            );
            let method = EntryField::new(
                "const void* @",
                format!("&{}", self.code.declare("virtual", &text)?),
            );
            self.entries.add(vec![
                thunk_field(&thunk),
                method,
                EntryField::new("const void* @", &vtable),
            ])
        })
    }

    /// An entry for a constructor that only zeroes or copies bytes.
    fn trivial_constructor(
        &self,
        class: Type<'tu>,
        constructor: Cursor,
    ) -> Option<Attempt<EntryId>> {
        let members = [SpecialMember::Default, SpecialMember::Copy, SpecialMember::Move];
        let member =
            members.into_iter().find(|it| constructor.is_defaulted() && it.is(constructor))?;
        let body = match member {
            _ if !self.traits.is_trivial(class, member) => return None,
            SpecialMember::Default => "__builtin_memset(result, 0, *(const MetaSize*)target);",
            _ => "__builtin_memcpy(result, argv[0], *(const MetaSize*)target);",
        };
        let size = class.size()?;
        Some(self.entries.thunk_name(body).and_then(|thunk| self.entries.sized(&thunk, size)))
    }
}
