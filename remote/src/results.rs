//! Handles as plain data: what has no identity is copied, and anything else is referred to.

use crate::encoding::{MAX_DEPTH, too_deep};
use crate::error::error;
use crate::value::{Array, Value};
use metart::container::{self, SmartPointer};
use metart::managed::{Handle, Permit, is_collection, is_hashable, is_object_class, unique_key};
use metart::model::{CompositeFamily, PointerKind, Repr, Scalar, StandardKind, TypeKind};
use metart::standard::Adapter;
use metart::{Arg, Form, Number, Result};
use serde::{Deserialize, Serialize};
use std::convert::Infallible;

/// What an operation has given.
pub enum Produced {
    /// The result of a call. If the handle owns it, it may be taken apart.
    Returned(Handle),
    /// A field or an element, which stays where it is.
    Viewed(Handle),
    /// A new object, which stays one even if it is a container or a string.
    Constructed(Handle),
    /// Elements, which are each viewed unless their handle owns them.
    Elements(Vec<Handle>),
    Plain(Value<Infallible>),
}

/// How an object that stays where it is can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Object,
    /// A multimap and a multiset too, since their keys repeat.
    Sequence,
    Map,
    Set,
    /// To something other than a class or a text.
    Pointer,
}

impl Kind {
    fn of_container(container: Arg) -> Kind {
        match unique_key(container.ty()).and_then(|_| container::is_map(container)) {
            Some(true) => Kind::Map,
            Some(false) => Kind::Set,
            None => Kind::Sequence,
        }
    }
}

impl Produced {
    /// `refer` keeps an object that cannot be copied, and gives the reference to it.
    pub fn into_value<O>(
        self,
        refer: &mut dyn FnMut(Handle, Kind) -> Result<O>,
    ) -> Result<Value<O>> {
        let mut converter = Converter { refer, depth: 0 };
        let mut returned = |handle: Handle| match handle.is_owner() {
            true if is_object_class(handle.ty()) => converter.object(handle, Kind::Object),
            is_taken => converter.convert(handle, is_taken),
        };
        match self {
            Produced::Returned(handle) => returned(handle),
            Produced::Elements(all) => {
                all.into_iter().map(returned).collect::<Result<_>>().map(Value::List)
            }
            Produced::Viewed(handle) => converter.convert(handle, false),
            Produced::Constructed(handle) if is_collection(handle.ty()) => {
                converter.collection(handle, false)
            }
            Produced::Constructed(handle) => converter.object(handle, Kind::Object),
            Produced::Plain(value) => value.map(&mut |never| match never {}),
        }
    }
}

/// A value that needs no handle: nothing, a number or a text.
fn simple<O>(permit: Permit, arg: Arg) -> Option<Result<Value<O>>> {
    if let Some(number) = arg.number() {
        return Some(Ok(match (arg.ty().scalar(), number) {
            (None, Number::Integer(value)) => Value::Enum { ty: arg.ty().name().into(), value },
            (Some(Scalar::Nullptr), _) => Value::Null,
            (Some(it), _) if it.repr() == Repr::Float => Value::Real(number.to_f64()),
            (Some(it), Number::Integer(value)) if it != Scalar::Bool && !it.is_python_str() => {
                Value::Integer(value)
            }
            (scalar, _) => Value::typed(scalar.unwrap_or(Scalar::UnsignedInt128), number),
        }));
    }
    if arg.form() == Form::Void || arg.is_null() {
        return Some(Ok(Value::Null));
    }
    let is_text = container::is_text(arg.shape()) && !is_object_class(arg.ty());
    let text = is_text.then(|| container::text(permit, arg))??;
    Some(text.map(|text| match arg.ty().standard().map(|it| &it.kind) {
        Some(StandardKind::String { is_path: true, .. }) => Value::Path(text.into()),
        _ => Value::Text(text.into()),
    }))
}

/// The numbers of an object of an array class, or of a container that holds them side by side.
pub(crate) fn array(object: Arg) -> Result<Array> {
    let numbers = |shape, element: metart::Type, all: &mut dyn Iterator<Item = Arg>| {
        let scalar = element.scalar().filter(|&it| it != Scalar::LongDouble);
        let unfit = || error!(Mismatch, "only an array of numbers can be sent, not of `{element}`");
        let (scalar, mut bytes) = (scalar.ok_or_else(unfit)?, Vec::new());
        for number in all {
            let bits =
                number.number().and_then(|it| it.to_bits_rounding(scalar)).ok_or_else(unfit)?;
            bytes.extend(&bits.to_le_bytes()[..scalar.size()]);
        }
        let element = scalar.name().into();
        Ok(Array { element, shape, bytes, is_writable: false })
    };
    if let Some(run) = container::contiguous(object).filter(|_| object.ty().array_class().is_none())
    {
        return numbers(vec![run.len as u64], run.element.ty, &mut container::elements(object)?);
    }
    let array = object.array()?;
    let shape = array.raw().shape.iter().map(|&it| it as u64).collect();
    numbers(shape, array.raw().element.ty, &mut array.elements())
}

struct Converter<'r, O> {
    refer: &'r mut dyn FnMut(Handle, Kind) -> Result<O>,
    depth: usize,
}

/// The value as an object of its own, if its container is about to be destroyed.
fn extracted(handle: Handle, is_taken: bool) -> Handle {
    match is_taken && !handle.is_owner() {
        true => handle.taken().or_else(|_| handle.copied()).unwrap_or(handle),
        false => handle,
    }
}

impl<O> Converter<'_, O> {
    fn object(&mut self, handle: Handle, kind: Kind) -> Result<Value<O>> {
        (self.refer)(handle, kind).map(Value::Object)
    }

    /// A container that `is_taken` becomes a list, a set or a map, and any other is referred to.
    fn convert(&mut self, handle: Handle, is_taken: bool) -> Result<Value<O>> {
        let arg = handle.arg()?;
        if let Some(value) = simple(handle.permit(), arg) {
            return value;
        }
        match (arg.form(), arg.ty().kind()) {
            (Form::Pointer, TypeKind::Class(_) | TypeKind::Standard(_)) => {
                self.convert(handle.object()?, false)
            }
            (Form::Pointer, _) => self.object(handle, Kind::Pointer),
            (_, TypeKind::Pointer(_) | TypeKind::Array { len: None, .. }) => {
                self.convert(handle.loaded()?, false)
            }
            _ if SmartPointer::of(arg.ty()).is_some() => self.smart_pointer(handle, is_taken),
            (_, TypeKind::Class(class)) if class.value_adapter().is_none() => {
                let is_base = class.is_polymorphic && !is_taken;
                let object = if is_base { handle.object()? } else { extracted(handle, is_taken) };
                self.object(object, Kind::Object)
            }
            _ if arg.ty().adapted_container().is_some() => self.collection(handle, is_taken),
            (_, TypeKind::Array { .. }) => self.collection(handle, is_taken),
            _ if container::optional(arg).is_some() && !container::is_expected(arg.ty()) => {
                handle.held()?.map_or(Ok(Value::Null), |held| self.convert(held, is_taken))
            }
            _ => self.standard(handle, is_taken),
        }
    }

    /// A pointer that owns one object gives that object.
    fn smart_pointer(&mut self, mut handle: Handle, is_taken: bool) -> Result<Value<O>> {
        let ty = handle.ty();
        let owns_object = |it: &SmartPointer| {
            !it.is_array && it.kind != PointerKind::Weak && it.target.ty.is_class()
        };
        let Some(pointer) = SmartPointer::of(ty).filter(owns_object) else {
            return self.object(extracted(handle, is_taken), Kind::Object);
        };
        if container::smart_pointer(handle.arg()?).is_some_and(|it| it.is_null()) {
            return Ok(Value::Null);
        }
        if pointer.kind == PointerKind::Unique {
            // A standard one gives its object up.
            handle = extracted(handle, is_taken);
            if handle.ty() != ty {
                return Produced::Returned(handle).into_value(self.refer);
            } else if is_taken && ty.class().is_some() {
                // An adapted one cannot, and a callee may still take it.
                return self.object(handle, Kind::Object);
            }
        }
        self.convert(handle.object()?, false)
    }

    fn standard(&mut self, handle: Handle, is_taken: bool) -> Result<Value<O>> {
        use CompositeFamily as Family;
        let (family, declared) = match handle.ty().adapter() {
            Some(Adapter::View(_)) => return self.collection(handle, false),
            _ if is_collection(handle.ty()) => return self.collection(handle, is_taken),
            Some(Adapter::Composite(family, declared)) => (family, declared),
            _ => return self.object(extracted(handle, is_taken), Kind::Object),
        };
        let mut parts = || {
            let are_taken = declared.iter().map(|it| is_taken && it.ty.ty.referent().is_none());
            self.all(handle.parts()?.into_iter().zip(are_taken))
        };
        match (family, declared.len()) {
            (Family::Pair | Family::Tuple, _) => parts().map(Value::Tuple),
            (Family::Atomic | Family::ReferenceWrapper, 1) => parts().map(|mut it| it.remove(0)),
            (Family::Complex, 2) => {
                let part = |it: &Value<O>| it.number().map_or(f64::NAN, Number::to_f64);
                parts().map(|it| Value::Complex(part(&it[0]), part(&it[1])))
            }
            (Family::Empty, _) if handle.ty().name() == "std::monostate" => Ok(Value::Null),
            _ => self.object(extracted(handle, is_taken), Kind::Object),
        }
    }

    fn all(&mut self, handles: impl Iterator<Item = (Handle, bool)>) -> Result<Vec<Value<O>>> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let all = handles.map(|(handle, is_taken)| self.convert(handle, is_taken)).collect();
        self.depth -= 1;
        all
    }

    fn collection(&mut self, handle: Handle, is_taken: bool) -> Result<Value<O>> {
        let (permit, arg) = (handle.permit(), handle.arg()?);
        let kind = Kind::of_container(arg);
        if !is_taken || unique_key(arg.ty()).is_some_and(|it| !is_hashable(it)) {
            return self.object(extracted(handle, is_taken), kind);
        }
        let plain = container::elements(arg).ok();
        let items = match plain.and_then(|all| all.map(|it| simple(permit, it)).collect()) {
            Some(items) => items,
            None => self.all(handle.elements()?.into_iter().map(|it| (it, true))),
        };
        items.map(match kind {
            Kind::Map => Value::Map,
            Kind::Set => Value::Set,
            _ => Value::List,
        })
    }
}
