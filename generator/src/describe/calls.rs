//! The entries through which a function is called.
//!
//! Invariant: wherever C++ gives a function's address, the entry holds that address, and its thunk
//! serves every function whose arguments travel in the same way.

use super::function::Site;
use super::names::is_local;
use super::requests::{THUNK_PARAMETERS, thunk_cell};
use super::{Attempt, Builder};
use crate::clang::{Kind, Type, TypeKind};
use crate::classes::{key_function, virtual_bases};
use crate::code::Cell;
use metart_model::{Access, Callable, EntryId, FunctionKind, Param, Repr, Scalar};

/// Finds the method that a pointer to a virtual one means in a given vtable, and calls that.
const CALL_EXACTLY: &str = "const MetaEntry* entry = ((const MetaEntry* const*)target)[0]; \
    const char* slots = ((const char* const*)target)[1] + 2 * sizeof(void*); \
    MetaWords method = {{*(const MetaSize*)(slots + (entry->target.word[0] & ~MetaSize(1)))}}; \
    entry->thunk(&method, self, argv, result);";

fn needs_object(site: &Site) -> bool {
    matches!(site.kind(), FunctionKind::Method | FunctionKind::Conversion)
}

/// The statement that leaves the value of `call`, whose type is spelled `spelled`, in `result`.
fn store(ty: Type, spelled: &str, call: &str) -> String {
    match ty.kind() {
        TypeKind::Void => format!("{call};"),
        TypeKind::Record => format!("::new (result) {spelled}({call});"),
        _ => format!("*({spelled}*)result = {call};"),
    }
}

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn callable(&mut self, site: &Site<'tu>, params: &[Param]) -> Attempt<Callable> {
        self.check_callable(site)?;
        let is_direct = !site.is_constructor()
            && !site.is_hidden_friend
            && !site.is_constrained
            && site.explicit_object().is_none();
        let entry = match is_direct {
            true => self.direct_entry(site)?,
            false => self.entry_by_name(site, params.len(), false)?,
        };
        let is_implemented = site.cursor.is_virtual() && !site.cursor.is_pure();
        let qualified = is_implemented.then(|| self.qualified_entry(site).ok()).flatten();
        let required = params.iter().take_while(|param| param.default.is_none()).count();
        let is_computed =
            |param: &Param| param.default.as_ref().is_some_and(|it| it.constant.is_none());
        let shorter = (required..params.iter().rposition(is_computed).map_or(0, |last| last + 1))
            .filter_map(|count| Some((count, self.entry_by_name(site, count, false).ok()?)))
            .collect();
        Ok(Callable { entry, is_direct, qualified, shorter })
    }

    pub(super) fn check_callable(&mut self, site: &Site<'tu>) -> Attempt<()> {
        let is_abstract =
            || site.class.and_then(Type::declaration).is_some_and(|it| it.is_abstract());
        match site.access {
            _ if site.cursor.is_deleted() => return Err("it is deleted".to_owned()),
            _ if site.is_constructor() && is_abstract() => {
                return Err("its class is abstract".to_owned());
            }

            Access::Private => return Err("it is private".to_owned()),
            Access::Protected if site.is_constructor() => return Err("it is protected".to_owned()),
            // The old way to forbid a copy is to declare it and never define it.
            Access::Protected if site.cursor.is_copy_assignment() => {
                return Err("it is protected".to_owned());
            }
            _ => {}
        }
        if site.result().core().kind() == TypeKind::Undeduced {
            self.deduce_result(site)?;
        }
        let by_value = site.parameters().into_iter().chain([site.result()]);
        if let Some(ty) = by_value.clone().find(|&ty| self.is_disputed(ty)) {
            return Err(format!("the compiler and libclang disagree on `{}`", self.name(ty)));
        }
        match by_value.into_iter().find(|ty| ty.kind() == TypeKind::Record && ty.size().is_none()) {
            Some(ty) => Err(format!(
                "`{}` is passed by value, and the headers only declare it: name its header too",
                self.name(ty)
            )),
            None => Ok(()),
        }
    }

    /// A member of a template learns its `auto` only when it is called. The next pass sees it.
    fn deduce_result(&mut self, site: &Site<'tu>) -> Attempt<()> {
        let call = self.unevaluated_call(site)?;
        self.resolve(&format!("decltype({call})")).map(drop)
    }

    /// A call with arguments of the function's own types, for `decltype`.
    pub(super) fn unevaluated_call(&mut self, site: &Site<'tu>) -> Attempt<String> {
        let count = site.parameters().len();
        let call = match site.class.filter(|_| site.is_constructor()) {
            Some(class) => format!("{}({})", self.spell(class)?, self.arguments(site, count)?),
            None => self.call_by_name(site, count, None, false)?,
        };
        Ok(call.replace("*)self", "*)nullptr").replace("*)argv[", "*)((void**)nullptr)["))
    }

    fn spell_name(&mut self, site: &Site<'tu>) -> Attempt<String> {
        Ok(match &site.instance {
            Some(name) => name.clone(),
            None if site.cursor.kind() == Kind::Conversion => {
                format!("operator {}", self.spell(site.result())?)
            }
            None => site.cursor.name(),
        })
    }

    pub(super) fn direct_entry(&mut self, site: &Site<'tu>) -> Attempt<EntryId> {
        self.with_address(site, |builder, mut cells| {
            cells.extend((!needs_object(site)).then(|| Cell::new("MetaSize @", "0")));
            builder.entry(cells)
        })
    }

    /// Gives `make` the function's shared thunk and its address, in each way that may reach it.
    fn with_address(
        &mut self,
        site: &Site<'tu>,
        make: impl Fn(&mut Self, Vec<Cell>) -> Attempt<EntryId>,
    ) -> Attempt<EntryId> {
        let thunk = self.shared_thunk(site)?;
        let (scope, name) = (self.spell_scope(site.cursor)?, self.spell_name(site)?);
        let (result, parameters) = self.spell_signature(site.cursor)?;
        let class = if needs_object(site) { scope.as_str() } else { "" };
        let pointer = format!("{result} ({class}*@){parameters}");
        let finish = |builder: &mut Self, address: String| {
            make(builder, vec![thunk_cell(&thunk), Cell::new(&pointer, address)])
        };
        let address = format!("&{scope}{name}");
        let through_heir = |builder: &mut Self| {
            let member =
                format!("static constexpr {} = &@::{name};", pointer.replace('@', "address"));
            let heir = builder.heir(site, &member)?;
            finish(builder, format!("{heir}::address"))
        };
        match site.cursor.access() {
            Access::Public => finish(self, address),
            // Clang checks access in an explicit instantiation too, where a name is overloaded.
            Access::Protected if self.can_be_derived_from(site) => through_heir(self),
            _ => self.expose(&pointer, &address).and_then(|address| finish(self, address)),
        }
    }

    fn can_be_derived_from(&mut self, site: &Site<'tu>) -> bool {
        let is_union = site.cursor.parent().is_some_and(|class| class.kind() == Kind::Union);
        !is_union && site.owner().is_some_and(|owner| !self.traits(owner).is_final())
    }

    /// A class, never instantiated, that has `member` and may use its base's protected members.
    fn heir(&mut self, site: &Site<'tu>, member: &str) -> Attempt<String> {
        let owner = self.spell(site.owner().expect("a protected function is a member"))?;
        self.declare("Heir", &format!("struct @ : {owner} {{ ~@(); {member} }};"))
    }

    /// A type that is passed and returned just as `ty` is.
    fn erase(&mut self, ty: Type<'tu>) -> Attempt<String> {
        let is_integer = |scalar: Scalar| matches!(scalar.repr(), Repr::Signed | Repr::Unsigned);
        match ty.kind() {
            TypeKind::Pointer | TypeKind::LvalueReference | TypeKind::RvalueReference => {
                Ok("void*".into())
            }
            TypeKind::Scalar(it) if is_integer(it) && it.size() == 4 && it != Scalar::Wchar => {
                Ok("int".into())
            }
            TypeKind::Scalar(it) if is_integer(it) && it.size() == 8 => Ok("long".into()),
            TypeKind::Enum => {
                self.erase(ty.declaration().expect("it is an enum").underlying().canonical())
            }
            _ => self.spell(ty.unqualified()),
        }
    }

    fn shared_thunk(&mut self, site: &Site<'tu>) -> Attempt<String> {
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for (at, ty) in site.parameters().into_iter().enumerate() {
            let erased = self.erase(ty)?;
            arguments.push(match ty.kind() {
                _ if ty.is_reference() => format!("argv[{at}]"),
                TypeKind::Record => self.argument(ty, at)?,
                _ => format!("*({erased}*)argv[{at}]"),
            });
            types.push(erased);
        }
        types.extend(site.ty().is_variadic().then(|| "...".to_owned()));
        let (result, types, arguments) =
            (self.erase(site.result())?, types.join(", "), arguments.join(", "));
        let call = match needs_object(site) {
            true => format!(
                "((MetaAny*)self->**({result} (MetaAny::* const*)({types}))target)({arguments})"
            ),
            false => format!("(*({result} (* const*)({types}))target)({arguments})"),
        };
        self.thunk_name(&store(site.result(), &result, &call))
    }

    /// The expression for `argv[at]`, for a parameter of this type.
    fn argument(&mut self, ty: Type<'tu>, at: usize) -> Attempt<String> {
        let value = self.spell(ty.pointee().filter(|_| ty.is_reference()).unwrap_or(ty))?;
        Ok(match ty.kind() {
            TypeKind::Record if self.traits(ty).can_only_be_copied() => {
                format!("*({value} const*)argv[{at}]")
            }
            TypeKind::Record | TypeKind::RvalueReference => {
                format!("({value}&&)*({value}*)argv[{at}]")
            }
            _ => format!("*({value}*)argv[{at}]"),
        })
    }

    fn arguments(&mut self, site: &Site<'tu>, count: usize) -> Attempt<String> {
        let types = site.parameters().into_iter().take(count).enumerate();
        Ok(types.map(|(at, ty)| self.argument(ty, at)).collect::<Attempt<Vec<_>>>()?.join(", "))
    }

    /// A call with the first `count` arguments. `through` is the class to name it in, if not its own.
    fn call_by_name(
        &mut self,
        site: &Site<'tu>,
        count: usize,
        through: Option<&str>,
        is_qualified: bool,
    ) -> Attempt<String> {
        let (name, arguments) = (self.spell_name(site)?, self.arguments(site, count)?);
        let scope = match through {
            Some(class) => format!("{class}::"),
            None if site.is_hidden_friend => String::new(),
            None => self.spell_scope(site.cursor)?,
        };
        if !needs_object(site) {
            return Ok(format!("{scope}{name}({arguments})"));
        }
        let (class, qualifiers) = (scope.trim_end_matches(':'), site.qualifiers());
        let reference = if qualifiers.ends_with('&') { "" } else { "&" };
        let scope = if is_qualified { scope.as_str() } else { "" };
        Ok(format!("(({class}{qualifiers}{reference})*({class}*)self).{scope}{name}({arguments})"))
    }

    fn entry_by_name(
        &mut self,
        site: &Site<'tu>,
        count: usize,
        is_qualified: bool,
    ) -> Attempt<EntryId> {
        if let Some(class) = site.class.filter(|_| site.is_constructor()) {
            if let Some(entry) = self.trivial_constructor(class, site.cursor) {
                return entry;
            }
            if site.cursor.is_copy_constructor() {
                self.check_elements_copy(class)?;
            }
            let (class, arguments) = (self.spell(class)?, self.arguments(site, count)?);
            return self.plain_thunk(&format!("::new (result) {class}({arguments});"));
        }
        let is_protected = site.cursor.access() == Access::Protected;
        let call = self.call_by_name(site, count, is_protected.then_some("@"), is_qualified)?;
        let body = match site.result() {
            result if result.is_reference() => {
                format!(
                    "auto&& value = {call}; *(void**)result = (void*)__builtin_addressof(value);"
                )
            }
            result => store(result, &self.spell(result.unqualified())?, &call),
        };
        if !is_protected {
            return self.plain_thunk(&body);
        }
        let heir = self
            .heir(site, &format!("METART_PLAIN static void run{THUNK_PARAMETERS} {{ {body} }}"))?;
        self.sized_entry(&format!("{heir}::run"), 0)
    }

    /// An entry that calls a method of any access on its `class`, with no argument, and drops the result.
    pub(super) fn bare_call(&mut self, site: &Site<'tu>) -> Attempt<EntryId> {
        let (class, owner) =
            (site.class.expect("it is a method"), site.owner().expect("it is a method"));
        let (class, owner, name) = (self.spell(class)?, self.spell(owner)?, site.cursor.name());
        let object = format!("(({owner}*)({class}*)self)");
        if site.cursor.access() == Access::Public {
            return self.plain_thunk(&format!("{object}->{name}();"));
        }
        let (result, parameters) = (self.spell(site.result())?, self.spell_parameters(site.ty())?);
        let method = self
            .expose(&format!("{result} ({owner}::*@){parameters}"), &format!("&{owner}::{name}"))?;
        self.plain_thunk(&format!("({object}->*{method})();"))
    }

    /// Calls this very implementation of a virtual method. Through the class's vtable, that costs
    /// the compiler no function, and needs no symbol of the method's.
    fn qualified_entry(&mut self, site: &Site<'tu>) -> Attempt<EntryId> {
        let owner = site.owner().expect("a virtual function is a member");
        let is_simple = key_function(owner).is_some() && virtual_bases(owner).is_empty();
        let Some(vtable) = is_simple.then(|| self.vtable_symbol(owner)).flatten() else {
            return self.entry_by_name(site, site.parameters().len(), true);
        };
        let thunk = self.thunk_name(CALL_EXACTLY)?;
        self.with_address(site, |builder, cells| {
            let [shared, method] = [&cells[0], &cells[1]];
            let text = format!(
                "constexpr struct {{ MetaThunk thunk; {}; }} @ = {{{}, {}}};",
                method.declaration.replace('@', "method"),
                shared.value,
                method.value
            );
            let method =
                Cell::new("const void* @", format!("&{}", builder.declare("virtual", &text)?));
            builder.entry(vec![thunk_cell(&thunk), method, Cell::new("const void* @", &vtable)])
        })
    }

    /// The address of the class's vtable, unless that is known to be missing.
    pub(super) fn vtable_symbol(&mut self, class: Type<'tu>) -> Option<String> {
        let symbol =
            format!("_ZTV{}", Some(self.mangled_by_compiler(class)).filter(|it| !it.is_empty())?);
        let is_missing = self.context.symbols.is_some_and(|symbols| !symbols.defines(&symbol));
        if is_missing && key_function(class).is_some_and(|key| key.definition().is_none()) {
            return None;
        }
        // A class of one translation unit has no table that another could define.
        if is_local(class) {
            return None;
        }
        // With no key function it is emitted wherever a constructor is, which may be nowhere. And
        // unlike an `asm` label, a `weakref` declares no rival to the vtable under LTO.
        self.declare("vtable", &format!("static char @ __attribute__((weakref(\"{symbol}\")));"))
            .map(|name| format!("&{name}"))
            .ok()
    }
}
