//! The methods of standard classes. The runtime supplies them, so that a module
//! need not compile each for every instantiation.

use super::edit::{add_key, clear, erase, insert, push, resize, set};
use super::read::{at, find, has_value, index, len, nth};
use crate::call::{Candidate, Native};
use crate::error::error;
use crate::layout::Adapted;
use crate::model::{
    CompositeFamily, ContainerKind, Function, FunctionKind, Param, Qualified, Scalar,
};
use crate::standard::{Adapter, is_expected};
use crate::sync::leak;
use crate::value::{
    RawSlice, contiguous, contiguous_element, optional, parts, smart_pointer, smart_target,
};
use crate::{Arg, Live, Permit, Result, Type};

const VOID: Type = Type::VOID;
const BOOL: Type = Type::of_scalar(Scalar::Bool);
pub(super) const SIZE: Type = Type::of_scalar(Scalar::UnsignedLong);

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
    let kind = if result.is_some() { FunctionKind::Method } else { FunctionKind::Constructor };
    let call = Err("the runtime supplies it, and it has no code to bind".to_owned());
    let bare =
        Function::bare(name, signature, kind, Qualified::plain(result.unwrap_or(class)), call);
    let function = leak(Function {
        params,
        is_const,
        is_explicit: result.is_none(),
        is_implicit: true,
        ..bare
    });
    Candidate { function, owner: None, native: Some(native) }
}

pub(crate) fn param((name, ty): &(&str, Type)) -> Param<Live> {
    Param::named(name, *ty)
}

fn void<T>(_: T) -> Arg<'static> {
    Arg::VOID
}

/// Adds to `$list` a method under each of the names. Its body sees the permit, the object and the
/// arguments. It `reads`, `writes`, or `finds` an element, which it may add while no other moves.
macro_rules! declare {
    ($list:ident, $class:ident: $(
        $access:ident $($name:literal)|+ ($permit:pat, $this:ident $(, $arg:ident: $ty:expr)*) -> $result:expr => $body:expr;
    )*) => {{$({
        let native = Native::Method(|$permit, $this, args| {
            let &[$($arg),*] = args else { unreachable!() };
            Result::map($body, Arg::from)
        });
        let params: &[(&str, Type)] = &[$((stringify!($arg), $ty)),*];
        for name in [$($name),+] {
            let (params, is_const) = (params.iter().map(param).collect(), stringify!($access) == "reads");
            let mut method = synthesize($class, name, params, Some($result), is_const, native);
            if stringify!($access) == "finds" {
                method.function = leak(Function { bounds_result: true, ..method.function.clone() });
            }
            $list.push(method);
        }
    })*}};
}

fn last_index(this: Arg) -> Result<usize> {
    len(this)?.checked_sub(1).ok_or_else(|| error!(Index, "the `{}` is empty", this.ty()))
}

fn pop(permit: Permit, this: Arg) -> Result<()> {
    match this.as_container().is_some_and(|mut it| it.edit(permit).is_ok_and(|it| it.try_pop())) {
        true => Ok(()),
        false => erase(permit, this, last_index(this)?.into()).map(drop),
    }
}

fn held(this: Arg) -> Result<Arg> {
    optional(this).flatten().ok_or_else(|| error!(Null, "the `{}` holds nothing", this.ty()))
}

/// The value of an `expected`, or its error.
fn expected_part(permit: Permit, this: Arg, wants_value: bool) -> Result<Arg> {
    match (held(this)?, has_value(this) == Some(true)) {
        (error, false) if wants_value => {
            Err(error!(Null, "the `{}` holds the error {}", this.ty(), error.print(permit)))
        }
        (_, true) if !wants_value => Err(error!(Null, "the `{}` holds no error", this.ty())),
        (held, _) if held.ty().name() == "std::in_place_t" => Ok(Arg::VOID),
        (held, _) => Ok(held),
    }
}

fn part(this: Arg, index: usize) -> Result<Arg> {
    let part = parts(this).and_then(|mut parts| parts.nth(index));
    part.map(Arg::loaded).ok_or_else(|| error!(Index, "the `{}` has no such part", this.ty()))
}

fn data(this: Arg) -> Arg {
    contiguous(this).map_or(Arg::NULL, RawSlice::data)
}

pub(super) fn element_of(class: Type) -> Option<Type> {
    contiguous_element(class).map(|it| it.ty).or_else(|| match class.adapter()? {
        Adapter::Container(container) => Some(container.element()),
        Adapter::Bits(_) => Some(BOOL),
        Adapter::Composite(CompositeFamily::Adaptor, [inner, ..]) => element_of(inner.ty.ty),
        _ => None,
    })
}

fn container_methods(class: Type, adapter: Adapter, element: Type, list: &mut Vec<Candidate>) {
    declare! { list, class:
        reads "size" (_, this) -> SIZE => len(this);
        reads "empty" (_, this) -> BOOL => len(this).map(|len| len == 0);
    }
    if let Adapter::Container(container) = adapter
        && let Some(keys) = container.keys()
    {
        let key = keys.key;
        declare! { list, class:
            reads "contains" (permit, this, key: key) -> BOOL => find(permit, this, key).map(|it| it.is_some());
            writes "erase" (permit, this, key: key) -> SIZE => erase(permit, this, key);
            writes "clear" (permit, this) -> VOID => clear(permit, this).map(void);
        }
        if !keys.is_multi {
            declare! { list, class:
                reads "count" (permit, this, key: key) -> SIZE => find(permit, this, key).map(|it| usize::from(it.is_some()));
            }
        }
        match keys.mapped.map(|part| part.ty.ty) {
            None => declare! { list, class:
                writes "insert" | "emplace" (permit, this, key: key) -> BOOL => push(permit, this, key);
            },
            Some(mapped) => declare! { list, class:
                reads "at" (permit, this, key: key) -> mapped => at(permit, this, key);
                finds "operator[]" (permit, this, key: key) -> mapped => at(permit, this, key).or_else(|_| nth(add_key(permit, this, key, None)?.0, 1));
                writes "insert" | "emplace" (permit, this, key: key, value: mapped) -> BOOL => insert(permit, this, key, value);
                writes "insert_or_assign" (permit, this, key: key, value: mapped) -> VOID => set(permit, this, key, value).map(void);
            },
        }
        return;
    }
    declare! { list, class:
        reads "at" | "operator[]" (permit, this, index: SIZE) -> element => at(permit, this, index);
        reads "front" (_, this) -> element => nth(this, 0);
        reads "back" (_, this) -> element => last_index(this).and_then(|last| nth(this, last));
    }
    if let Some(element) = contiguous_element(class) {
        declare! { list, class: reads "data" (_, this) -> Type::pointer_to(element) => Ok(data(this)); }
    }
    match adapter {
        Adapter::Text(_) => {
            let characters = Type::pointer_to(element.const_if(true));
            declare! { list, class:
                reads "length" (_, this) -> SIZE => len(this);
                reads "c_str" (_, this) -> characters => Ok(data(this).to_const());
                writes "append" | "operator+=" (permit, this, text: class) -> VOID => push(permit, this, text).map(void);
            }
        }
        Adapter::Bits(bits) => {
            declare! { list, class: writes "set" (permit, this, index: SIZE, value: BOOL) -> VOID => set(permit, this, index, value).map(void); }
            if bits.fixed_len().is_some() {
                return;
            }
        }
        Adapter::Container(_) => {}
        _ => return,
    }
    declare! { list, class:
        writes "push_back" | "emplace_back" (permit, this, value: element) -> VOID => push(permit, this, value).map(void);
        writes "push_front" (permit, this, value: element) -> VOID => insert(permit, this, 0.into(), value).map(void);
        writes "pop_back" (permit, this) -> VOID => pop(permit, this).map(void);
        writes "pop_front" (permit, this) -> VOID => erase(permit, this, 0.into()).map(void);
        writes "insert" (permit, this, index: SIZE, value: element) -> VOID => insert(permit, this, index, value).map(void);
        writes "erase" (permit, this, index: SIZE) -> VOID => erase(permit, this, index).map(void);
        writes "resize" (permit, this, size: SIZE) -> VOID => index(size).and_then(|size| resize(permit, this, size)).map(void);
        writes "clear" (permit, this) -> VOID => clear(permit, this).map(void);
    }
}

fn pointer_methods(class: Type, target: Qualified<Live>, list: &mut Vec<Candidate>) {
    declare! { list, class:
        reads "get" | "operator->" (_, this) -> Type::pointer_to(target) => Ok(smart_pointer(this).unwrap_or(Arg::NULL));
        reads "operator*" (permit, this) -> target.ty => this.object(permit);
        reads "operator bool" (permit, this) -> BOOL => Ok(this.object(permit).is_ok());
        writes "reset" (permit, this) -> VOID => clear(permit, this).map(void);
    }
    if let Some(Adapter::Shared(_)) = class.adapter() {
        declare! { list, class:
            reads "use_count" (_, this) -> SIZE => Ok(this.use_count().unwrap_or(0));
        }
    }
}

/// The `operator=` of a class that declares none for its own type. It hides those of the bases.
pub(crate) fn assignment(class: Type) -> Vec<Candidate> {
    let mut list = Vec::new();
    let is_own = |it: &Function<Live>| {
        let takes_class = |param: &Param<Live>| param.ty.without_reference() == class;
        it.name == "operator="
            && it.params.iter().all(takes_class)
            && it.stub.is_none_or(|it| !it.is_generic)
    };
    if !class.class().is_some_and(|def| def.methods.iter().any(is_own)) {
        declare! { list, class: writes "operator=" (permit, this, value: class) -> VOID => this.assign(permit, value).map(void); }
    }
    list
}

fn array_element<'a>(object: Arg<'a>, indices: &[Arg]) -> Result<Arg<'a>> {
    let indices = indices.iter().map(|&it| index(it).map(|it| it as isize));
    object.array()?.get(&indices.collect::<Result<Vec<_>>>()?)
}

/// The methods that its adapter gives a class, less those whose names it has itself.
fn adapted_methods(class: Type) -> Vec<Candidate> {
    let mut list = Vec::new();
    match class.adapted() {
        Some(Adapted::Container(it)) => {
            declare! { list, class:
                reads "size" (_, this) -> SIZE => len(this);
                reads "empty" (_, this) -> BOOL => len(this).map(|len| len == 0);
            }
            match (it.def.kind, &it.elements.part_types()[..]) {
                (ContainerKind::Map, &[key, mapped]) => declare! { list, class:
                    reads "contains" (permit, this, key: key) -> BOOL => find(permit, this, key).map(|it| it.is_some());
                    reads "at" | "operator[]" (permit, this, key: key) -> mapped => at(permit, this, key);
                    writes "insert_or_assign" (permit, this, key: key, value: mapped) -> VOID => set(permit, this, key, value).map(void);
                },
                (ContainerKind::Set, &[key]) => declare! { list, class:
                    reads "contains" (permit, this, key: key) -> BOOL => find(permit, this, key).map(|it| it.is_some());
                    writes "insert" (permit, this, key: key) -> BOOL => push(permit, this, key);
                },
                (_, &[element]) => declare! { list, class:
                    reads "at" | "operator[]" (permit, this, index: SIZE) -> element => at(permit, this, index);
                    writes "push_back" (permit, this, value: element) -> VOID => push(permit, this, value).map(void);
                },
                _ => {}
            }
        }
        Some(Adapted::Choice(it)) => declare! { list, class:
            reads "has_value" (_, this) -> BOOL => Ok(held(this).is_ok());
            reads "value" (_, this) -> if it.def.is_optional { it.alternatives[0].layout.ty } else { VOID } => held(this);
        },
        Some(Adapted::Pointer(it)) => pointer_methods(class, it.def.target, &mut list),
        None => {}
    }
    if let Some(array) = class.array_adapter() {
        let (element, long) = (
            if let [only] = array.elements[..] { only } else { VOID },
            Type::of_scalar(Scalar::Long),
        );
        declare! { list, class:
            reads "operator[]" (_, this, row: long, column: long) -> element => array_element(this, &[row, column]);
            reads "operator[]" (_, this, i: long, j: long, k: long) -> element => array_element(this, &[i, j, k]);
        }
    }
    if list.is_empty() {
        return list;
    }
    let classes = class.subobjects().iter().filter_map(|part| part.ty.class());
    let own: Vec<_> = classes.flat_map(|it| &it.methods).map(|it| &it.name).collect();
    list.retain(|it| !own.contains(&&it.function.name));
    list
}

/// The methods of a standard class, or of one that has an adapter.
pub(crate) fn methods(class: Type) -> Vec<Candidate> {
    let mut list = Vec::new();
    let Some(adapter) = class.adapter() else { return adapted_methods(class) };
    match (adapter, element_of(class), smart_target(class)) {
        (_, Some(element), _) => container_methods(class, adapter, element, &mut list),
        (.., Some(target)) => pointer_methods(class, target, &mut list),
        (Adapter::Erased(_), ..) => {
            list.extend(class.def().callback.iter().map(|it| Candidate::new(&it.function, None)));
        }
        (Adapter::Choice(choice), ..) if choice.is_optional() => declare! { list, class:
            reads "has_value" | "operator bool" (_, this) -> BOOL => Ok(held(this).is_ok());
            reads "value" | "operator*" (_, this) -> choice.alternatives()[0].ty => held(this);
            writes "emplace" (permit, this, value: choice.alternatives()[0].ty) -> VOID => this.assign(permit, value).map(void);
            writes "reset" (permit, this) -> VOID => clear(permit, this).map(void);
        },
        (Adapter::Choice(choice), ..) if is_expected(class) => declare! { list, class:
            reads "has_value" | "operator bool" (_, this) -> BOOL => Ok(has_value(this) == Some(true));
            reads "value" | "operator*" (permit, this) -> choice.alternatives()[1].ty => expected_part(permit, this, true);
            reads "error" (permit, this) -> choice.alternatives()[0].ty => expected_part(permit, this, false);
        },
        (Adapter::Choice(_), ..) => declare! { list, class:
            reads "value" (_, this) -> VOID => held(this);
            reads "index" (_, this) -> SIZE => Ok(this.alternative().unwrap_or(usize::MAX));
        },
        (Adapter::Composite(family, [first, ..]), ..) => match (family, first.ty.ty) {
            (CompositeFamily::Tuple | CompositeFamily::Pair, _) => declare! { list, class:
                reads "size" (_, this) -> SIZE => len(this);
                reads "get" (permit, this, index: SIZE) -> VOID => at(permit, this, index);
            },
            (CompositeFamily::Unexpected, ty) => {
                declare! { list, class: reads "error" (_, this) -> ty => part(this, 0); }
            }
            (CompositeFamily::Duration, ty) => {
                declare! { list, class: reads "count" (_, this) -> ty => part(this, 0); }
            }
            (CompositeFamily::Complex, ty) => declare! { list, class:
                reads "real" (_, this) -> ty => part(this, 0);
                reads "imag" (_, this) -> ty => part(this, 1);
            },
            _ => {}
        },
        _ => {}
    }
    list
}
