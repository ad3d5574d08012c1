//! What C++ needs to repeat a call by itself, once the runtime has decided it.

use super::call::metart_thunk;
use super::metart_text;
use super::value::metart_shape;
use crate::method::metart_method;
use crate::types::metart_type;
use metart::model::{Repr, Scalar};
use metart::{CallPlan, Entry, Filling, Form, Outline, Shape, Type, Way};
use std::ffi::c_void;

/// How many default arguments a site can supply.
pub const METART_MAX_DEFAULTS: usize = 6;

/// A thunk with its first argument.
#[repr(C)]
pub struct metart_entry {
    pub thunk: metart_thunk,
    pub target: *const c_void,
}

/// How an argument becomes its parameter.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum metart_way {
    /// The parameter takes the argument's own storage.
    METART_AS_GIVEN,
    /// It takes the object that lies `offset` into the argument.
    METART_OBJECT_AT,
    /// It is a pointer to that object.
    METART_ADDRESS_OF,
    /// It is the argument, a pointer, moved by `offset` unless it is null.
    METART_POINTER_PLUS,
    /// For an integer from `least` to `most`: the same value as an integer, a `float` or a `double`.
    METART_TO_INTEGER,
    METART_TO_FLOAT,
    METART_TO_DOUBLE,
    /// For a C string that is not null: a temporary string of `type_`.
    METART_TO_STRING,
}

/// One argument of a site. For a value that its way does not cover, ask the runtime.
#[repr(C)]
pub struct metart_filling {
    pub shape: metart_shape,
    pub way: metart_way,
    /// The member function itself takes the value of this number.
    pub takes_value: bool,
    /// Or it takes the first word of the payload.
    pub takes_word: bool,
    pub offset: usize,
    pub least: i64,
    pub most: i64,
    pub type_: metart_type,
}

/// A call that the runtime has decided. It lasts as long as the process. For a receiver and arguments
/// of the same shapes, C++ may fill the parameters and run `entry` itself.
#[repr(C)]
pub struct metart_site {
    pub method: metart_method,
    pub self_: metart_shape,
    /// To add to the receiver's address.
    pub self_offset: usize,
    /// If `is_direct`, the pointer to the member function itself.
    pub member: [usize; 2],
    /// Each parameter and the result is a number, an enum, a pointer or a reference, of one word, and
    /// none is left to its default.
    pub is_direct: bool,
    /// The result is a `float` or a `double`.
    pub returns_real: bool,
    pub result: metart_shape,
    pub name: metart_text,
    pub args: *const metart_filling,
    /// The storage of the parameters after the arguments.
    pub defaults: [*const c_void; METART_MAX_DEFAULTS],
    /// It writes the result's payload or, if `object_size` is set, constructs the result.
    pub entry: metart_entry,
    /// How many bytes of a payload it writes.
    pub result_size: usize,
    /// How much to get from `operator new` for the result.
    pub object_size: usize,
    /// Destroys such a result, if anything has to.
    pub destroy: metart_entry,
    /// `destroy` frees the memory too.
    pub destroy_frees: bool,
}

/// A site, and what it points to.
struct Kept {
    site: metart_site,
    _fillings: Vec<metart_filling>,
    _outline: Outline,
}

// SAFETY: a site and all that it points to are constant.
unsafe impl Send for Kept {}
// SAFETY: as above.
unsafe impl Sync for Kept {}

fn entry(entry: Option<Entry>) -> metart_entry {
    let raw = entry.map(Entry::raw);
    metart_entry {
        thunk: raw.and_then(|it| it.thunk),
        target: raw.map_or(std::ptr::null(), |it| it.target.as_ptr().cast()),
    }
}

fn is_word(ty: Type) -> bool {
    let is_number = ty.storage_scalar().is_some_and(|it| it.size() <= size_of::<usize>());
    is_number || ty.pointee().or(ty.referent()).is_some() || ty == Type::VOID
}

fn filling(shape: Shape, way: &Way, is_as_given: bool, param: Type) -> Option<metart_filling> {
    use metart_way::*;
    let (mut offset, mut range, mut type_) = (0, 0..=0, None);
    let kind = match *way {
        _ if is_as_given => METART_AS_GIVEN,
        Way::Object(at) | Way::Address(at) | Way::Pointer(at) => {
            offset = at;
            match way {
                Way::Object(_) => METART_OBJECT_AT,
                Way::Address(_) => METART_ADDRESS_OF,
                _ => METART_POINTER_PLUS,
            }
        }
        Way::Integer(ref covered, to) => {
            range = covered.clone();
            match to {
                Scalar::Float => METART_TO_FLOAT,
                Scalar::Double => METART_TO_DOUBLE,
                _ => METART_TO_INTEGER,
            }
        }
        Way::String(ty, _) if !shape.is_text() => {
            type_ = Some(ty);
            METART_TO_STRING
        }
        _ => return None,
    };
    let is_by_value = param.referent().is_none();
    // A narrower integer would have to be extended, and a real number is in other registers.
    let is_whole = |it: Scalar| it.size() >= size_of::<i32>() && it.repr() != Repr::Float;
    let takes_word = match shape.form {
        Form::Lvalue | Form::Rvalue if kind == METART_ADDRESS_OF => is_by_value && offset == 0,
        Form::Lvalue | Form::Rvalue => is_as_given && !is_by_value,
        Form::Immediate => {
            is_as_given && is_by_value && param.storage_scalar().is_some_and(is_whole)
        }
        _ => is_as_given && is_by_value,
    };
    let (least, most) = range.into_inner();
    let (shape, takes_value) = (shape.into(), is_as_given && is_by_value);
    Some(metart_filling { shape, way: kind, takes_value, takes_word, offset, least, most, type_ })
}

fn describe(plan: &'static CallPlan) -> Option<Kept> {
    let outline = plan.outline().filter(|it| !it.result_may_borrow)?;
    let (function, (this, args)) = (plan.function(), plan.shapes());
    let made = Some(outline.result.ty).filter(|_| outline.makes_object);
    let (destroy, destroy_frees) = made.map_or(Some((None, false)), Type::plain_deletion)?;
    let (mut fillings, mut defaults) = (Vec::new(), [std::ptr::null(); METART_MAX_DEFAULTS]);
    for (at, (parameter, declared)) in outline.parameters.iter().zip(&function.params).enumerate() {
        match parameter {
            Filling::Argument(index, way) if *index == at => {
                fillings.push(filling(args[at], way, outline.as_given >> at & 1 == 1, declared.ty)?)
            }
            Filling::Constant(bits) => {
                *defaults.get_mut(at.checked_sub(args.len())?)? = bits.as_ptr().cast()
            }
            Filling::Argument(..) => return None,
        }
    }
    let params = function.params.iter().map(|param| param.ty);
    let is_direct = outline.is_member_pointer
        && params.len() == args.len()
        && params.chain([function.result.ty]).all(is_word);
    let site = metart_site {
        method: Some(plan.method()),
        self_: this.into(),
        self_offset: outline.this_offset,
        member: outline.entry.raw().target,
        is_direct,
        returns_real: function.result.ty.scalar().is_some_and(|it| it.repr() == Repr::Float),
        result: metart_shape { is_owned: made.is_some(), ..outline.result.into() },
        name: metart_text::new(plan.method().name()),
        args: fillings.as_ptr(),
        defaults,
        entry: entry(Some(outline.entry)),
        result_size: function.result.ty.size(),
        object_size: made.map_or(0, Type::size),
        destroy: entry(destroy),
        destroy_frees,
    };
    Some(Kept { site, _fillings: fillings, _outline: outline })
}

#[inline]
pub fn site(plan: &'static CallPlan) -> Option<&'static metart_site> {
    plan.attachment(|| describe(plan))?.as_ref().map(|kept| &kept.site)
}
