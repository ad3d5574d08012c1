//! [`DataMember`]: where a data member lies in the objects of one class.

use super::{Arg, Form, Permit};
use crate::bits::{BitField, read_bits, write_bits};
use crate::error::error;
use crate::model::{self, CompositeFamily, Qualified, Repr, Variable};
use crate::number::fits;
use crate::standard::Adapter;
use crate::{Live, Result, Subobject, Type};

/// A scalar or an enum at a fixed offset in objects of `owner`, which needs no more than a copy.
#[derive(Clone, Copy)]
pub struct PlainField {
    pub owner: Type,
    pub ty: Type,
    pub offset: usize,
    pub size: usize,
    pub is_const: bool,
}

/// A [`PlainField`] that is known to be right, since only a [`DataMember`] can make one.
pub(crate) struct PlainAccessor(PlainField);

impl PlainAccessor {
    #[inline(always)]
    pub fn field(&self) -> &PlainField {
        &self.0
    }

    #[inline(always)]
    fn address_in(&self, object: &Arg) -> Option<*mut u8> {
        let is_owner = self.0.owner == object.ty() && object.shape.is_place();
        is_owner.then(|| object.address().wrapping_add(self.0.offset))
    }

    #[inline(always)]
    pub fn read<'a>(&self, object: &Arg<'a>) -> Option<Arg<'a>> {
        // SAFETY: the field lies in the live object.
        Some(Arg::immediate(self.0.ty, unsafe { read_bits(self.address_in(object)?, self.0.size) }))
    }

    /// Sets it to a value of its own type. `None` if the write needs more than that.
    #[inline(always)]
    pub fn write(&self, _: Permit, object: &Arg, value: &Arg) -> Option<()> {
        let at = self.address_in(object)?;
        let is_copy = value.ty() == self.0.ty
            && value.form() == Form::Immediate
            && !self.0.is_const
            && !object.is_const();
        // SAFETY: the field lies in the live object, and may be written.
        is_copy.then(|| unsafe { write_bits(at, self.0.size, value.bits()) })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DataMember {
    part: &'static Subobject,
    /// From `part`.
    offset: usize,
    ty: Qualified<Live>,
    /// A member of a `std::pair` has none.
    def: Option<&'static model::Field<Live>>,
}

fn fields(
    part: &'static Subobject,
    holder: Type,
    start: usize,
) -> impl Iterator<Item = DataMember> {
    let defs = holder.class().map_or(&[][..], |class| &class.fields).iter();
    defs.map(move |def| DataMember { part, offset: start + def.offset, ty: def.ty, def: Some(def) })
}

impl DataMember {
    /// The data members that `part` declares, or the two of a pair.
    pub fn declared(part: &'static Subobject) -> impl Iterator<Item = DataMember> {
        let halves = match part.ty.adapter() {
            Some(Adapter::Composite(CompositeFamily::Pair, parts)) => parts,
            _ => &[],
        };
        let half = move |it: &model::Part<Live>| DataMember {
            part,
            offset: it.offset,
            ty: it.ty,
            def: None,
        };
        fields(part, part.ty, 0).chain(halves.iter().map(half))
    }

    /// The members of this member, such as an anonymous union.
    pub fn members(&self) -> impl Iterator<Item = DataMember> + use<> {
        fields(self.part, self.ty.ty, self.offset)
    }

    pub fn is_in_public_base(&self) -> bool {
        self.part.is_public
    }

    pub fn ty(&self) -> Qualified<Live> {
        self.ty
    }

    pub fn def(&self) -> Option<&'static model::Field<Live>> {
        self.def
    }

    /// In a complete object.
    pub fn offset(&self) -> usize {
        self.part.offset + self.offset
    }

    pub fn plain(&self) -> Option<PlainAccessor> {
        let Qualified { ty, is_const, .. } = self.ty;
        let owner = self.part.whole();
        let is_plain = self.def?.bits.is_none()
            && ty.storage_scalar()?.repr() != Repr::Null
            && (self.part.depth() == 0 || owner.confirm().is_ok());
        let offset = self.part.fixed_offset().filter(|_| is_plain)? + self.offset;
        Some(PlainAccessor(PlainField { owner, ty, offset, size: ty.size(), is_const }))
    }

    /// Its place, and whether it is signed.
    fn bits(&self) -> Option<(BitField, bool)> {
        let bits = self.def?.bits?.into();
        Some((bits, self.ty.ty.storage_scalar()?.repr() == Repr::Signed))
    }

    pub fn is_bit_field(&self) -> bool {
        self.bits().is_some()
    }

    /// Whether it is const in `object`.
    pub fn is_const_in(&self, object: &Arg) -> bool {
        self.ty.is_const || (object.is_const() && !self.def.is_some_and(|def| def.is_mutable))
    }

    fn address_in(&self, object: Arg) -> Result<*mut u8> {
        self.part.whole().confirm()?;
        Ok(object.base(self.part)?.address().wrapping_add(self.offset))
    }

    /// The member within `object`, or a bit-field's value. A reference is not looked through.
    pub fn within<'a>(&self, object: Arg<'a>) -> Result<Arg<'a>> {
        let (ty, at) = (self.ty.ty, self.address_in(object)?);
        // SAFETY: the member lies there, in the live object.
        Ok(unsafe {
            match self.bits() {
                Some((bits, is_signed)) => Arg::immediate(ty, bits.read(at, is_signed) as u128),
                None => Arg::place(ty, at, self.is_const_in(&object)),
            }
        })
    }

    /// Sets a bit-field, if it holds the value.
    pub fn write_bit_field(&self, _: Permit, object: Arg, value: &Arg) -> Result<()> {
        let given = self.bits().zip(value.number()).filter(|_| !self.is_const_in(&object));
        let ((bits, is_signed), number) = given.ok_or_else(|| value.shape.is_not(self.ty.ty))?;
        let fitting = number.to_integer().filter(|&it| fits(it, bits.width, is_signed));
        let fitting =
            fitting.ok_or_else(|| error!(Range, "{number} does not fit in {} bits", bits.width))?;
        // SAFETY: the bits lie in the live object, and may be written.
        unsafe { bits.write(self.address_in(object)?, fitting) };
        Ok(())
    }
}

/// The variable itself; for a `thread_local` one, that of this thread.
pub(crate) fn variable_place(variable: &'static Variable<Live>) -> Result<Arg<'static>> {
    let entry = variable.address.as_ref().map_err(|reason| {
        error!(Unavailable, "`{}` has no address, because {reason}", variable.name)
    })?;
    // SAFETY: an entry with a thunk takes nothing and returns the address, and a variable lives
    // as long as its module.
    unsafe {
        let address = match entry.raw().thunk {
            None => entry.address(),
            Some(_) => entry.get(std::ptr::null_mut(), &[])?,
        };
        Ok(Arg::place(variable.ty.ty, address, variable.ty.is_const))
    }
}
