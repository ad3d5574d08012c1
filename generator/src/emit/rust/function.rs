//! One Rust function for one overload with one number of arguments.

use super::borrows::Borrows;
use super::names::{ROOT, Taken};
use super::params::{Parameter, Parameters, Passed, TRY};
use super::registers::Registers;
use super::results::{Output, Results, Storage, Twin, can_be_copied};
use super::types::Kind;
use super::{Context, docs};
use metart_model::abi::GUARDED_REGISTERS;
use metart_model::{Access, Callable, Function, TypeId, unqualified};

/// The longest tuple of arguments that the runtime passes.
const MOST_ARGUMENTS: usize = 16;

/// Where a method is bound.
#[derive(Clone, Copy)]
pub struct Member {
    /// The class whose `impl` it goes in.
    pub class: TypeId,
    /// The class that lists it, which is that class or a base.
    pub listed_in: TypeId,
    /// It is a constructor, and makes an object of a subclass.
    pub is_for_subclass: bool,
}

/// Which form of a function to bind.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    pub function: &'a Function,
    pub member: Option<Member>,
    /// How many arguments the caller gives.
    pub count: usize,
    pub twin: Option<Twin>,
    /// Its closures may borrow, and end with the call.
    pub is_scoped: bool,
}

pub struct Binding<'a> {
    pub form: Form<'a>,
    pub name: String,
    pub params: Vec<Parameter>,
    pub output: Output,
    /// What the caller has to promise, whether or not the library is trusted.
    pub conditions: Vec<String>,
    pub has_result: bool,
    pub is_mutable: bool,
    /// The declaration of `self`, or of the value from which an object of a subclass is made.
    receiver: Option<String>,
    /// The result borrows what `self` points to, rather than `self`.
    outlives_receiver: bool,
    body: String,
}

impl<'a> Binding<'a> {
    /// Fails with the reason, worded to follow "because".
    pub fn new(
        context: &'a Context<'a>,
        form: Form<'a>,
        name: String,
    ) -> Result<Binding<'a>, String> {
        let Form { function, member, count, twin, is_scoped } = form;
        let (types, callable) = (&context.types, function.call.as_ref().map_err(Clone::clone)?);
        let class = member.map(|it| it.class);
        let is_mutable = function.needs_object() && (!function.is_const || twin == Some(Twin::Mut));
        let borrows = Borrows::of(context, function, class, count);
        let parameters = |copies_result| {
            Parameters { context, function, borrows: &borrows, copies_result, is_scoped }.all()
        };

        // Where it can, the result is copied, so that the arguments that it points into may be converted.
        let is_borrowed = |at: usize| borrows.params[at] && !borrows.is_kept[at];
        let mut params = parameters(true);
        let mut at = 0;
        let is_copied = can_be_copied(types, function.result.ty)
            && params.iter().any(|it| {
                at += it.passed.len();
                is_borrowed(at - it.passed.len()) && (it.is_converted || !it.ty.starts_with('&'))
            });
        if !is_copied && borrows.params.contains(&true) {
            params = parameters(false);
        }
        let lends = |it: &&Parameter| it.ty.contains("'r");
        let life =
            if borrows.receiver || params.iter().any(|it| lends(&it)) { "'r" } else { "'static" };
        let may_write = match borrows.receiver {
            true => is_mutable,
            false => params.iter().filter(lends).all(|it| it.ty.starts_with("&'r mut")),
        };
        let mut output =
            Results { types, function, class, life, is_copied, may_write, twin }.output();
        let derived =
            member.filter(|it| it.is_for_subclass).and_then(|it| types.names.trait_of(it.class));
        let state = derived.map(|it| {
            let mut taken = Taken::default();
            params.iter().for_each(|it| _ = taken.take(&it.name));
            let name = taken.unique(types.names.local("state"));
            output.storage = Storage::Subclass(name.clone());
            format!("{name}: impl {it}")
        });
        let is_tied = output.ty.contains("'r");
        let outlives_receiver = is_tied
            && borrows.receiver
            && class.is_some_and(|it| points_past(context, it, function, &output));
        let receiver = function.needs_object().then(|| {
            let life = if is_tied && borrows.receiver && !outlives_receiver { "'r " } else { "" };
            format!("&{life}{}self", if is_mutable { "mut " } else { "" })
        });
        let receiver = receiver.or(state);

        let (entry_count, defaults) = defaults(context, function, callable, count)?;
        let is_whole = entry_count == function.params.len();
        let moves_objects = (function.params.iter())
            .any(|it| types.kind(it.ty) == Kind::Opaque && !types.is_passed_view(it.ty));
        let is_quiet =
            (function.is_noexcept || function.is_seen_not_to_throw) && is_whole && !moves_objects;
        let has_result =
            output.may_fail || derived.is_some() || !(is_quiet || function.is_noexcept);

        let mut conditions: Vec<_> = params.iter().filter_map(|it| it.condition.clone()).collect();
        conditions.extend(output.condition.iter().chain(&borrows.conditions).cloned());
        let others = [
            (
                function.access != Access::Public && derived.is_none(),
                "It is protected, so the caller keeps the class's invariants.",
            ),
            (function.is_variadic, "It reads no argument beyond its named ones."),
            (
                function.is_safe == Some(false),
                "`class.cfg` says that it has conditions of its own.",
            ),
        ];
        conditions.extend(others.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        if function.is_safe == Some(true) {
            conditions.clear();
        }

        let this = match member.filter(|_| function.needs_object()) {
            None => None,
            Some(member) => {
                let declaring = function.declared_in.unwrap_or(member.listed_in);
                let this = types.base_address(member.class, declaring, is_mutable);
                Some(this.ok_or("its class has the base that declares it more than once")?)
            }
        };
        let passed = params.iter().flat_map(|it| it.passed.clone()).chain(defaults).collect();
        let call =
            Call { context, function, passed, is_direct: callable.is_direct && is_whole, is_quiet };
        let scope = member.map_or(&function.name, |it| &types.library[it.listed_in].name);
        let mut lines = vec![format!(
            "static __FUNCTION: rt::Function = rt::Function::new(&{ROOT}__BINDINGS, {scope:?}, {:?}, {entry_count});",
            function.signature
        )];
        lines.push("unsafe {".to_owned());
        let mut statements: Vec<_> = params.iter().flat_map(|it| it.setup.clone()).collect();
        statements.extend(this.map(|it| format!("let __this = {it};")));
        statements.push(format!("let __result = {};", call.expression(&output.storage)));
        statements.push(if has_result {
            format!("rt::Ok({})", output.expression)
        } else {
            output.expression.clone()
        });
        lines.extend(statements.iter().map(|it| format!("    {it}")));
        lines.push("}".to_owned());
        let body = lines.join("\n    ").replace(TRY, if has_result { "?" } else { ".or_panic()" });
        Ok(Binding {
            form,
            name,
            params,
            output,
            conditions,
            has_result,
            is_mutable,
            receiver,
            outlives_receiver,
            body,
        })
    }

    pub fn render(&self, is_trusted: bool) -> String {
        let function = self.form.function;
        let mut notes = vec![format!("C++: {}", docs::code(&function.signature))];
        let mut conditions = self.conditions.clone();
        if !is_trusted {
            conditions.push(
                "The call keeps the library's own rules. `--trust` says that once for all calls."
                    .to_owned(),
            );
        }
        if !conditions.is_empty() {
            notes.extend(["# Safety".to_owned(), conditions.join("\n")]);
        }
        let params = self.params.iter().map(|it| format!("{}: {}", it.name, it.ty));
        let params = self.receiver.clone().into_iter().chain(params).collect::<Vec<_>>().join(", ");
        let result = match (self.has_result, self.output.ty.as_str()) {
            (true, ty) => format!(" -> rt::Result<{ty}>"),
            (false, "()") => String::new(),
            (false, ty) => format!(" -> {ty}"),
        };
        let is_used =
            |life: &&str| [&params, &result, &self.body].iter().any(|it| mentions(it, life));
        let lives: Vec<_> = ["'r", "'t"].into_iter().filter(is_used).collect();
        let generics =
            if lives.is_empty() { String::new() } else { format!("<{}>", lives.join(", ")) };
        format!(
            "{}{}#[inline]\npub {}fn {}{generics}({params}){result}{} {{\n    {}\n}}\n",
            docs::comment(&function.source.doc, &notes),
            docs::alias(unqualified(&function.name), &self.name),
            if conditions.is_empty() { "" } else { "unsafe " },
            self.name,
            if self.outlives_receiver { " where 'a: 'r" } else { "" },
            self.body,
        )
    }
}

/// Whether Rust code has this lifetime in it.
fn mentions(code: &str, life: &str) -> bool {
    // The first line of a body holds the C++ signature.
    let code =
        code.strip_prefix("static ").and_then(|it| it.split_once('\n')).map_or(code, |it| it.1);
    code.split(life).skip(1).any(|rest| rest.starts_with([' ', ',', '>']))
}

/// Whether `class` is a struct that holds pointers, and the result can only lead where those do.
fn points_past(context: &Context, class: TypeId, function: &Function, output: &Output) -> bool {
    let (types, result) = (&context.types, function.result.ty);
    let inside = &types.pointers.contents(class).parts;
    let targets = types.pointers.contents(result);
    types.has_lifetime(class)
        && !output.ty.contains("mut ")
        && targets
            .pointers
            .iter()
            .all(|it| !inside.contains(&it.target) && types.kind(it.target) != Kind::Void)
}

/// How many parameters the entry takes that a call with `count` arguments goes through, and the
/// default arguments that fill them.
fn defaults(
    context: &Context,
    function: &Function,
    callable: &Callable,
    count: usize,
) -> Result<(usize, Vec<Passed>), String> {
    let constant = |at: usize| {
        let param = &function.params[at];
        context
            .types
            .literal(param.ty, param.default.as_ref()?.constant.as_ref()?)
            .map(Passed::Value)
    };
    let entries = [function.params.len()].into_iter().chain(callable.shorter.iter().map(|it| it.0));
    let filled = |taken: usize| Some((taken, (count..taken).map(constant).collect::<Option<_>>()?));
    (entries.filter(|&it| it >= count).find_map(filled))
        .ok_or_else(|| "its default argument cannot be supplied here".to_owned())
}

struct Call<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    passed: Vec<Passed>,
    /// Its entry holds its address.
    is_direct: bool,
    /// No exception can come out of it.
    is_quiet: bool,
}

impl Call<'_> {
    fn registers_of(&self, id: TypeId) -> Option<Registers> {
        let types = &self.context.types;
        types.is_passed_view(id).then_some(Registers::Integers(2)).or_else(|| types.registers(id))
    }

    /// The integer and the floating-point registers that the arguments take, if Rust can pass them all.
    fn registers(&self) -> Option<[usize; 2]> {
        let mut used = [usize::from(self.function.needs_object()), 0];
        for param in &self.function.params {
            match self.registers_of(param.ty)? {
                Registers::Integers(count) => used[0] += count,
                Registers::Floats(_, count) => used[1] += count,
            }
        }
        Some(used).filter(|_| {
            self.is_direct && !self.function.is_variadic && self.passed.len() < MOST_ARGUMENTS
        })
    }

    fn expression(&self, storage: &Storage) -> String {
        let Call { context, function, is_quiet, .. } = *self;
        let (types, result) = (&context.types, function.result.ty);
        let expression = |it: &Passed| match it {
            Passed::Value(it) | Passed::Address(it) => format!("{it}, "),
        };
        let (this, target) = match (function.needs_object(), function.is_virtual) {
            (true, true) => ("__this, ", "__FUNCTION.dispatch(__this)"),
            (true, false) => ("__this, ", "__FUNCTION.target()"),
            _ => ("", "__FUNCTION.target()"),
        };
        let arguments =
            format!("({this}{})", String::from_iter(self.passed.iter().map(expression)))
                .replace(", )", ",)");
        let used = self.registers();
        let can_guard =
            used.is_some_and(|it| it[0] <= GUARDED_REGISTERS[0] && it[1] <= GUARDED_REGISTERS[1]);
        let in_memory = types.is_returned_in_memory(result, context.options.is_aarch64);
        let ty = match storage {
            Storage::None => Some("()"),
            Storage::Value(ty) => Some(ty.as_str()),
            _ => None,
        };
        match (ty, self.registers_of(result)) {
            (Some(ty), returned)
                if is_quiet
                    && used.is_some()
                    && (returned.is_some() || (in_memory && types.kind(result) == Kind::Plain)) =>
            {
                return format!("{target}.direct::<{ty}>({arguments})");
            }
            (Some(ty), Some(returned)) if can_guard => {
                let guard =
                    if matches!(returned, Registers::Floats(..)) { "floats" } else { "integers" };
                return format!("{target}.{guard}::<{ty}>({arguments}){TRY}");
            }
            _ => {}
        }
        let stored = |at: &str| match can_guard && in_memory {
            true => format!("{target}.in_memory({arguments}, {at})"),
            false => self.through_thunk(at),
        };
        match storage {
            Storage::None => format!("{}{TRY}", stored("rt::ptr::null_mut()")),
            Storage::Value(ty) => format!("rt::returned::<{ty}>(|__at| {}){TRY}", stored("__at")),
            Storage::Heap(ty) => format!("rt::construct::<{ty}>(|__at| {}){TRY}", stored("__at")),
            Storage::Subclass(state) => {
                format!(
                    "rt::construct_subclass({state}, (Self::__VIRTUAL, Self::__dispatch), |__at| {}){TRY}",
                    stored("__at")
                )
            }
            Storage::Vector(ty) => {
                format!("rt::returned_items::<{ty}>(|__at| {}){TRY}", stored("__at"))
            }
            Storage::String(ty) => {
                format!("rt::returned_bytes::<{ty}>(|__at| {}){TRY}", stored("__at"))
            }
        }
    }

    fn through_thunk(&self, result: &str) -> String {
        let address = |it: &Passed| match it {
            Passed::Value(value) => format!("rt::address(&{{ {value} }})"),
            Passed::Address(address) => address.clone(),
        };
        format!(
            "__FUNCTION.{}({}, &[{}], {result})",
            if self.is_quiet { "unguarded_thunk" } else { "thunk" },
            if self.function.needs_object() { "__this" } else { "rt::ptr::null_mut()" },
            self.passed.iter().map(address).collect::<Vec<_>>().join(", "),
        )
    }
}
