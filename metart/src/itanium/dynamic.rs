//! Learns the class of a live object from its vtable pointer.

use super::{TypeInfo, primary_address_point};
use crate::Type;
use crate::module::registry;
use crate::sync::Memo;
use std::collections::VecDeque;

/// The dynamic type of an object.
#[derive(Clone, Copy)]
pub struct Dynamic {
    /// Its class or, if no module describes that, the nearest base that one does.
    pub ty: Type,
    /// Of the `ty`.
    pub address: *mut u8,
    /// `ty` is the complete class. A class that is not polymorphic is taken to be.
    pub is_exact: bool,
}

/// By vtable pointer and static type: the class, the distance to it, and whether it is exact.
static KNOWN: Memo<(usize, Type), (Type, isize, bool)> = Memo::new();

/// The dynamic type of the `ty` at `address`. The distance between the two addresses depends only
/// on the vtable pointer, so callers may cache by that until [`crate::generation`] changes.
///
/// # Safety
/// `address` is a live object of type `ty`, or a base of that type in one.
pub unsafe fn dynamic_type(ty: Type, address: *mut u8) -> Dynamic {
    if !ty.class().is_some_and(|class| class.is_polymorphic) {
        return Dynamic { ty, address, is_exact: true };
    }
    // SAFETY: a polymorphic object begins with its vtable pointer.
    let vtable = unsafe { address.cast::<usize>().read() };
    let (ty, distance, is_exact) = KNOWN.get((vtable, ty), || {
        // SAFETY: the object is live and polymorphic.
        let found = unsafe { identify(ty, address) };
        let found = found.unwrap_or(Dynamic { ty, address, is_exact: false });
        (found.ty, found.address.addr().wrapping_sub(address.addr()) as isize, found.is_exact)
    });
    Dynamic { ty, address: address.wrapping_offset(distance), is_exact }
}

/// # Safety
/// `address` is a live polymorphic `ty`.
unsafe fn identify(ty: Type, address: *mut u8) -> Option<Dynamic> {
    // SAFETY: the object is live and polymorphic. So is its complete object, whose parts are those
    // that its type information lists.
    unsafe {
        if let Some((class, whole)) = super::DerivedClass::of(address) {
            return Some(Dynamic { ty: class.base, address: whole, is_exact: false });
        }
        let whole = complete_object(address);
        let has_own_vtable =
            |class: &Type| primary_address_point(*class) == Some(whole.cast::<usize>().read());
        let Some(info) = TypeInfo::of_object(whole) else {
            let exact = registry::class_types().into_iter().find(has_own_vtable)?;
            return Some(Dynamic { ty: exact, address: whole, is_exact: true });
        };
        nearest(info, whole, |info, part, is_exact| {
            let class = described(info, ty)?;
            // Each file may have a class of one name in an unnamed namespace, so only its vtable proves one.
            let is_same =
                class == ty || !class.def().is_local || (is_exact && has_own_vtable(&class));
            (is_same && (is_exact || class.holds(part, ty, address))).then_some(class)
        })
    }
}

/// The described class that `info` names and that derives from `base`.
fn described(info: TypeInfo, base: Type) -> Option<Type> {
    if info.mangled() == base.mangled() {
        return Some(base);
    }
    registry::by_mangled(info.mangled()).filter(|class| class.is_a(base))
}

/// The nearest described class of an object whose own class may be unknown to every module.
///
/// # Safety
/// `address` is a live polymorphic object.
pub unsafe fn described_base(address: *mut u8) -> Option<Dynamic> {
    // SAFETY: the object is live and polymorphic, and so is its complete object.
    unsafe {
        let whole = complete_object(address);
        described_part(TypeInfo::of_object(whole)?, whole)
    }
}

/// The object itself or its nearest base, of a class that a module describes.
///
/// # Safety
/// `whole` is a live complete object of the type that `info` describes.
pub(crate) unsafe fn described_part(info: TypeInfo, whole: *mut u8) -> Option<Dynamic> {
    let known =
        |info: TypeInfo, _, _| registry::by_mangled(info.mangled()).filter(|it| it.is_class());
    // SAFETY: the object has the parts that its type information lists.
    unsafe { nearest(info, whole, known) }
}

/// # Safety
/// `address` is a live polymorphic object.
unsafe fn complete_object(address: *mut u8) -> *mut u8 {
    // SAFETY: two words before the address point stands the distance to the complete object.
    unsafe { address.offset(address.cast::<*const isize>().read().sub(2).read()) }
}

/// The first of a complete object and its bases, breadth first, for which `pick` names a class.
unsafe fn nearest(
    info: TypeInfo,
    whole: *mut u8,
    pick: impl Fn(TypeInfo, *mut u8, bool) -> Option<Type>,
) -> Option<Dynamic> {
    let mut queue = VecDeque::from([(info, whole, true)]);
    while let Some((info, part, is_exact)) = queue.pop_front() {
        if let Some(ty) = pick(info, part, is_exact) {
            return Some(Dynamic { ty, address: part, is_exact });
        }
        // SAFETY: `part` is a live object of the class that `info` describes.
        queue.extend(info.bases().iter().map(|it| (it.info, unsafe { it.locate(part) }, false)));
    }
    None
}
