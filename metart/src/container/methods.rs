//! The methods and constructors of standard classes. The runtime supplies them, so that a module
//! need not compile each for every instantiation.

use super::edit::add_key;
use super::{
    at, clear, contiguous, erase, find, insert, len, nth, optional, push, resize, set,
    smart_pointer,
};
use crate::call::{Candidate, Native};
use crate::error::error;
use crate::model::{
    Access, CompositeFamily, Custody, Function, FunctionKind, Param, Qualified, RefQualifier,
    Scalar, Source, Special, unqualified,
};
use crate::standard::{Adapter, Tuning};
use crate::sync::leak;
use crate::{Arg, Form, Live, Result, Shape, Type, Value};

const BOOL: Type = Type::of_scalar(Scalar::Bool);
const SIZE: Type = Type::of_scalar(Scalar::UnsignedLong);

/// A member of `class` that `native` carries out. With no `result`, it is a constructor.
pub(crate) fn synthesize(
    class: Type,
    name: &str,
    params: Vec<Param<Live>>,
    result: Option<Type>,
    is_const: bool,
    native: Native,
) -> Candidate {
    let shown = params.iter().map(|it| {
        let default = it.default.as_ref().map(|it| format!(" = {}", it.text)).unwrap_or_default();
        format!("{} {}{default}", it.ty, it.name)
    });
    let signature = format!(
        "{}{class}::{name}({}){}",
        result.map(|ty| format!("{ty} ")).unwrap_or_default(),
        shown.collect::<Vec<_>>().join(", "),
        if is_const { " const" } else { "" }
    );
    let function = leak(Function {
        name: name.to_owned(),
        signature,
        kind: if result.is_some() { FunctionKind::Method } else { FunctionKind::Constructor },
        access: Access::Public,
        params,
        result: Qualified::plain(result.unwrap_or(class)),
        is_const,
        is_volatile: false,
        ref_qualifier: RefQualifier::None,
        is_virtual: false,
        is_pure: false,
        is_explicit: result.is_none(),
        is_noexcept: false,
        is_deleted: false,
        is_implicit: true,
        is_variadic: false,
        is_template: false,
        is_instance: false,
        declared_in: None,
        returns_owned: false,
        call: Err("the runtime supplies it, and it has no code to bind".to_owned()),
        source: Source::default(),
    });
    Candidate { function, owner: None, native: Some(native) }
}

fn param((name, ty): &(&str, Type)) -> Param<Live> {
    Param { name: (*name).to_owned(), ty: *ty, default: None, custody: Custody::Unknown }
}

/// What a native method gives back.
trait Outcome {
    fn into_arg(self) -> Arg<'static>;
}

impl Outcome for () {
    fn into_arg(self) -> Arg<'static> {
        Arg::VOID
    }
}

macro_rules! outcomes {
    ($($ty:ty),*) => {$(
        impl Outcome for $ty {
            fn into_arg(self) -> Arg<'static> {
                self.into()
            }
        }
    )*};
}

outcomes!(bool, usize, Arg<'static>);

/// Adds to `$list` a method under each of the names. Its body sees the object and the arguments.
macro_rules! declare {
    ($list:ident, $class:ident: $(
        $access:ident $($name:literal)|+ ($this:ident $(, $arg:ident: $ty:expr)*) -> $result:expr => $body:expr;
    )*) => {{$({
        #[allow(unused_unsafe, reason = "some bodies need none")]
        let native: Native = |$this, args| {
            let &[$($arg),*] = args else { unreachable!() };
            // SAFETY: whoever calls a method vouches for its object and its arguments.
            let outcome: Result<_> = unsafe { $body };
            Ok(Value::borrowed(outcome?.into_arg()))
        };
        let params: &[(&str, Type)] = &[$((stringify!($arg), $ty)),*];
        for name in [$($name),+] {
            let (params, is_const) = (params.iter().map(param).collect(), stringify!($access) == "reads");
            $list.push(synthesize($class, name, params, Some($result), is_const, native));
        }
    })*}};
}

fn last_index(this: Arg) -> Result<usize> {
    len(this)?.checked_sub(1).ok_or_else(|| error!(Index, "the `{}` is empty", this.ty()))
}

fn held(this: Arg) -> Result<Arg> {
    optional(this).flatten().ok_or_else(|| error!(Null, "the `{}` holds nothing", this.ty()))
}

fn part(this: Arg, index: usize) -> Result<Arg> {
    let part = super::parts(this).and_then(|mut parts| parts.nth(index));
    part.map(Arg::loaded).ok_or_else(|| error!(Index, "the `{}` has no such part", this.ty()))
}

fn data(this: Arg) -> Arg {
    contiguous(this)
        .map_or(Arg::NULL, |run| Arg::pointer(run.element.ty, run.first, run.element.is_const))
}

fn element_of(class: Type) -> Option<Type> {
    super::contiguous_element(class).map(|it| it.ty).or_else(|| match class.adapter()? {
        Adapter::Container(container) => Some(container.element()),
        Adapter::Bits(_) => Some(BOOL),
        Adapter::Composite(CompositeFamily::Adaptor, [inner, ..]) => element_of(inner.ty.ty),
        _ => None,
    })
}

fn container_methods(class: Type, adapter: Adapter, element: Type, list: &mut Vec<Candidate>) {
    const VOID: Type = Type::VOID;
    declare! { list, class:
        reads "size" (this) -> SIZE => len(this);
        reads "empty" (this) -> BOOL => len(this).map(|len| len == 0);
    }
    if let Some(keys) = super::keys_of(adapter) {
        let key = keys.key;
        declare! { list, class:
            reads "contains" (this, key: key) -> BOOL => find(this, key).map(|it| it.is_some());
            writes "erase" (this, key: key) -> SIZE => erase(this, key);
            writes "clear" (this) -> VOID => clear(this);
        }
        if !keys.is_multi {
            declare! { list, class:
                reads "count" (this, key: key) -> SIZE => find(this, key).map(|it| usize::from(it.is_some()));
            }
        }
        match keys.mapped.map(|part| part.ty.ty) {
            None => declare! { list, class:
                writes "insert" | "emplace" (this, key: key) -> BOOL => push(this, key);
            },
            Some(mapped) => declare! { list, class:
                reads "at" (this, key: key) -> mapped => at(this, key);
                writes "operator[]" (this, key: key) -> mapped => at(this, key).or_else(|_| nth(add_key(this, key, None)?.0, 1));
                writes "insert" | "emplace" (this, key: key, value: mapped) -> BOOL => insert(this, key, value);
                writes "insert_or_assign" (this, key: key, value: mapped) -> VOID => set(this, key, value);
            },
        }
        return;
    }
    declare! { list, class:
        reads "at" | "operator[]" (this, index: SIZE) -> element => at(this, index);
        reads "front" (this) -> element => nth(this, 0);
        reads "back" (this) -> element => last_index(this).and_then(|last| nth(this, last));
    }
    if let Some(element) = super::contiguous_element(class) {
        declare! { list, class: reads "data" (this) -> Type::pointer_to(element) => Ok(data(this)); }
    }
    match adapter {
        Adapter::Text(_) => {
            let characters =
                Type::pointer_to(Qualified { is_const: true, ..Qualified::plain(element) });
            declare! { list, class:
                reads "length" (this) -> SIZE => len(this);
                reads "c_str" (this) -> characters => Ok(data(this).to_const());
                writes "append" | "operator+=" (this, text: class) -> VOID => push(this, text).map(drop);
            }
        }
        Adapter::Bits(bits) => {
            declare! { list, class: writes "set" (this, index: SIZE, value: BOOL) -> VOID => set(this, index, value); }
            if bits.fixed_len().is_some() {
                return;
            }
        }
        Adapter::Container(_) => {}
        _ => return,
    }
    declare! { list, class:
        writes "push_back" | "emplace_back" (this, value: element) -> VOID => push(this, value).map(drop);
        writes "push_front" (this, value: element) -> VOID => insert(this, 0.into(), value).map(drop);
        writes "pop_back" (this) -> VOID => last_index(this).and_then(|last| erase(this, last.into())).map(drop);
        writes "pop_front" (this) -> VOID => erase(this, 0.into()).map(drop);
        writes "insert" (this, index: SIZE, value: element) -> VOID => insert(this, index, value).map(drop);
        writes "erase" (this, index: SIZE) -> VOID => erase(this, index).map(drop);
        writes "resize" (this, size: SIZE) -> VOID => super::index(size).and_then(|size| resize(this, size));
        writes "clear" (this) -> VOID => clear(this);
    }
}

fn pointer_methods(class: Type, target: Qualified<Live>, list: &mut Vec<Candidate>) {
    declare! { list, class:
        reads "get" | "operator->" (this) -> Type::pointer_to(target) => Ok(smart_pointer(this).unwrap_or(Arg::NULL));
        reads "operator*" (this) -> target.ty => this.object();
        reads "operator bool" (this) -> BOOL => Ok(this.object().is_ok());
        writes "reset" (this) -> Type::VOID => clear(this);
    }
    if let Some(Adapter::Shared(_)) = class.adapter() {
        declare! { list, class:
            reads "use_count" (this) -> SIZE => Ok(match this.ty().adapter() {
                Some(Adapter::Shared(it)) => it.block(this.address()).map_or(0, |block| block.use_count()),
                _ => 0,
            });
        }
    }
}

/// The `operator=` of a class that declares none for its own type. It hides those of the bases.
pub(crate) fn assignment(class: Type) -> Vec<Candidate> {
    let mut list = Vec::new();
    let is_own = |it: &Function<Live>| {
        let takes_class =
            |param: &Param<Live>| param.ty.referent().map_or(param.ty, |it| it.ty) == class;
        it.name == "operator=" && it.params.iter().all(takes_class) && !it.is_template
    };
    if !class.class().is_some_and(|def| def.methods.iter().any(is_own)) {
        declare! { list, class: writes "operator=" (this, value: class) -> Type::VOID => this.assign(value); }
    }
    list
}

/// The methods of a standard class.
pub(crate) fn methods(class: Type) -> Vec<Candidate> {
    let mut list = Vec::new();
    let Some(adapter) = class.adapter() else { return list };
    match (adapter, element_of(class), super::smart_target(class)) {
        (_, Some(element), _) => container_methods(class, adapter, element, &mut list),
        (.., Some(target)) => pointer_methods(class, target, &mut list),
        (Adapter::Choice(choice), ..) if choice.is_optional() => declare! { list, class:
            reads "has_value" | "operator bool" (this) -> BOOL => Ok(held(this).is_ok());
            reads "value" | "operator*" (this) -> choice.alternatives()[0].ty => held(this);
            writes "emplace" (this, value: choice.alternatives()[0].ty) -> Type::VOID => this.assign(value);
            writes "reset" (this) -> Type::VOID => clear(this);
        },
        (Adapter::Choice(_), ..) => declare! { list, class:
            reads "value" (this) -> Type::VOID => held(this);
            reads "index" (this) -> SIZE => Ok(match this.ty().adapter() {
                Some(Adapter::Choice(it)) => it.index(this.address()).unwrap_or(usize::MAX),
                _ => usize::MAX,
            });
        },
        (Adapter::Composite(family, [first, ..]), ..) => match (family, first.ty.ty) {
            (CompositeFamily::Tuple | CompositeFamily::Pair, _) => declare! { list, class:
                reads "size" (this) -> SIZE => len(this);
                reads "get" (this, index: SIZE) -> Type::VOID => at(this, index);
            },
            (CompositeFamily::Duration, ty) => {
                declare! { list, class: reads "count" (this) -> ty => part(this, 0); }
            }
            (CompositeFamily::Complex, ty) => declare! { list, class:
                reads "real" (this) -> ty => part(this, 0);
                reads "imag" (this) -> ty => part(this, 1);
            },
            _ => {}
        },
        _ => {}
    }
    list
}

/// Value-initialises a `ty`, also a container for which the module has no constructor.
///
/// # Safety
/// `place` is aligned, unused room for one.
pub(super) unsafe fn make_empty(ty: Type, place: *mut u8) -> Result<()> {
    let is_missing = matches!(ty.def().lifecycle.default_construct, Special::Unavailable(_));
    // SAFETY: passed on from the caller.
    unsafe {
        match ty.adapter().filter(|_| is_missing) {
            Some(Adapter::Container(it)) if it.functors().is_empty() => {
                it.build(place, 0, Tuning::DEFAULT)?.finish()
            }
            Some(Adapter::Text(text)) => text.construct(place, &[]),
            _ => ty.default_construct(place),
        }
    }
}

/// Constructs a sequence of so many elements, which are copies of the second argument if there is one.
///
/// # Safety
/// As for any [`Native`] constructor.
unsafe fn repeated(this: Arg<'static>, args: &[Arg<'static>]) -> Result<Value<'static>> {
    // SAFETY: passed on from the caller. The sequence is whole before it grows.
    unsafe {
        let count = super::index(args[0])?;
        make_empty(this.ty(), this.address())?;
        let filled = match args.get(1) {
            None => resize(this, count),
            Some(value) if super::is_text(this.shape) => {
                let width = value.ty().size();
                let unit = value.loaded().bits().to_le_bytes();
                resize(this, count).map(|()| {
                    let first = data(this).address();
                    (0..count).for_each(|at| first.add(at * width).copy_from(unit.as_ptr(), width));
                })
            }
            // At the front of a list, which need not be walked to.
            Some(value)
                if matches!(this.ty().adapter(), Some(Adapter::Container(_)))
                    && contiguous(this).is_none() =>
            {
                (0..count).try_for_each(|_| insert(this, 0.into(), value.to_const()).map(drop))
            }
            Some(value) => (0..count).try_for_each(|_| push(this, value.to_const()).map(drop)),
        };
        filled.map(|()| Value::VOID).inspect_err(|_| _ = this.ty().destroy(this.address()))
    }
}

/// The constructors of a standard class, or of any other type for which a module lists none.
pub(crate) fn constructors(class: Type) -> Vec<Candidate> {
    let name = unqualified(class.name());
    let declare = |params: &[(&str, Type)], native: Native| {
        synthesize(class, name, params.iter().map(param).collect(), None, false, native)
    };
    // SAFETY: a native constructor gets room for its class, and arguments of its parameters' types.
    let mut list = unsafe {
        vec![
            declare(&[], |this, _| make_empty(this.ty(), this.address()).map(|()| Value::VOID)),
            declare(&[("value", class)], |this, args| {
                this.ty().move_construct(this.address(), args[0].storage()).map(|()| Value::VOID)
            }),
        ]
    };
    let is_sequence = match class.adapter() {
        Some(Adapter::Container(container)) => container.keys().is_none(),
        Some(Adapter::Bits(bits)) => bits.fixed_len().is_none(),
        adapter => matches!(adapter, Some(Adapter::Text(_))) && !super::text::is_path(class),
    };
    if let Some(element) = element_of(class).filter(|_| is_sequence) {
        list.push(declare(&[("count", SIZE), ("value", element)], repeated));
        list.extend(
            (!super::is_text(Shape::new(class, Form::Lvalue, false)))
                .then(|| declare(&[("count", SIZE)], repeated)),
        );
    }
    if let Some(Adapter::Composite(family, parts @ [_, _, ..])) = class.adapter()
        && family != CompositeFamily::Adaptor
    {
        let params: Vec<_> = parts.iter().map(|part| ("", part.ty.ty)).collect();
        list.push(declare(&params, |this, args| {
            let Some(Adapter::Composite(_, parts)) = this.ty().adapter() else { unreachable!() };
            // SAFETY: as above.
            unsafe {
                this.address().write_bytes(0, this.ty().size());
                super::make::place_parts(this.address(), parts, args).map(|()| Value::VOID)
            }
        }));
    }
    list
}
