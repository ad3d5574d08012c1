//! What C++ needs to repeat a call by itself, once the runtime has decided it.

use crate::boundary::metart_text;
use crate::call::metart_thunk;
use crate::method::metart_method;
use crate::value::metart_shape;
use metart::model::Repr;
use metart::{Entry, Plan, Shortcut, Type};
use std::ffi::c_void;

/// A thunk with its first argument.
#[repr(C)]
pub struct metart_entry {
    pub thunk: metart_thunk,
    pub target: *const c_void,
}

/// A call that needs no conversion. It lasts as long as the process. For a receiver and arguments of
/// the same shapes, C++ may run `entry` on their addresses.
#[repr(C)]
pub struct metart_site {
    pub method: metart_method,
    pub self_: metart_shape,
    /// To add to the receiver's address.
    pub self_offset: usize,
    /// If `is_direct`, the pointer to the member function itself.
    pub member: [usize; 2],
    /// Each parameter and the result is a number, an enum, a pointer or a reference, of one word.
    pub is_direct: bool,
    /// The result is a `float` or a `double`.
    pub returns_real: bool,
    /// Bit `i` is set if parameter `i` is no reference.
    pub by_value: u32,
    pub result: metart_shape,
    pub name: metart_text,
    pub args: *const metart_shape,
    /// It writes the result's payload or, if `object_size` is set, constructs the result.
    pub entry: metart_entry,
    /// How much to get from `operator new` for the result.
    pub object_size: usize,
    /// Destroys such a result, if anything has to.
    pub destroy: metart_entry,
    /// `destroy` frees the memory too.
    pub destroy_frees: bool,
}

// SAFETY: a site and all that it points to are constant.
unsafe impl Send for metart_site {}
// SAFETY: as above.
unsafe impl Sync for metart_site {}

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

fn describe(plan: &'static Plan, shortcut: &Shortcut) -> Option<metart_site> {
    let (function, (this, args)) = (plan.function(), plan.shapes());
    let made = Some(shortcut.result.ty).filter(|_| shortcut.makes_object);
    let (destroy, destroy_frees) = made.map_or(Some((None, false)), Type::plain_deletion)?;
    let params = || function.params.iter().map(|param| param.ty);
    let is_direct = shortcut.is_member_pointer
        && params().len() <= u32::BITS as usize
        && params().chain([function.result.ty]).all(is_word);
    Some(metart_site {
        method: Some(plan.method()),
        self_: this.into(),
        self_offset: shortcut.this_offset,
        member: shortcut.entry.raw().target,
        is_direct,
        returns_real: function.result.ty.scalar().is_some_and(|it| it.repr() == Repr::Float),
        by_value: params().rev().fold(0, |bits, ty| bits << 1 | u32::from(ty.referent().is_none())),
        result: metart_shape { is_owned: made.is_some(), ..shortcut.result.into() },
        name: metart_text::new(plan.method().name()),
        args: args.as_ptr().cast(),
        entry: entry(Some(shortcut.entry)),
        object_size: made.map_or(0, Type::size),
        destroy: entry(destroy),
        destroy_frees,
    })
}

#[inline]
pub fn site(plan: &'static Plan) -> Option<&'static metart_site> {
    let shortcut = plan.shortcut()?;
    plan.attachment(|| describe(plan, shortcut))?.as_ref()
}
