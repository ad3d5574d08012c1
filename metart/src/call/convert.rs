//! Finds the conversion from an argument to a parameter: by reference, or by value.

use super::rank::{Reference, qualifiers};
use super::{ArgInfo, Conversion, ConversionStep, Rank, arithmetic};
use crate::error::error;
use crate::layout::Pointers;
use crate::model::{PointerKind, Qualified, Scalar, Special, TypeKind, ViewFamily};
use crate::standard::Adapter;
use crate::value::{Condition, SmartPointer};
use crate::{Form, Live, Shape, Type};

/// The state of one search for conversions.
#[derive(Default)]
pub(crate) struct ConversionSearch {
    /// What the choice has assumed about the values, each with the index of its argument.
    pub(super) conditions: Vec<(usize, Condition)>,
    /// The items of a list took part, so the choice holds for this call alone.
    pub(super) depends_on_items: bool,
    /// The index of the caller's argument, while a constructor is being chosen for it.
    pub(super) argument: Option<usize>,
    /// C++ allows one user conversion in a sequence.
    pub(super) is_within_user: bool,
    /// With only one candidate, the items of a list are not checked until the value is built.
    pub(super) defers_list_checks: bool,
    /// The result will be stored, so it may not point into the caller's text.
    pub(super) is_stored: bool,
    /// How many lists enclose the argument.
    pub(super) depth: usize,
}

/// From an object to itself or to one of its bases.
pub(crate) fn related(from: Type, to: Type) -> Option<Conversion> {
    if from == to {
        return Some(Conversion::new(Rank::Exact, to));
    }
    let step = match from.is_a(to).then(|| from.base(to))? {
        Ok(base) if base.is_public => ConversionStep::Upcast(base),
        Ok(_) => {
            ConversionStep::Refuse(error!(Mismatch, "`{to}` is not a public base of `{from}`"))
        }
        Err(ambiguous) => ConversionStep::Refuse(ambiguous),
    };
    Some(Conversion::new(Rank::Conversion, to).then(step))
}

fn is_choice(ty: Type) -> bool {
    matches!(ty.adapter(), Some(Adapter::Choice(_)))
        || matches!(ty.class_adapter(), Some(crate::model::ClassAdapter::Choice(_)))
}

pub(super) fn is_unique_pointer(ty: Type) -> bool {
    SmartPointer::of(ty).is_some_and(|it| it.kind == PointerKind::Unique)
}

/// Whether the callee may move from the caller's object and leave it as it was.
fn moves_as_bytes(ty: Type) -> bool {
    ty.is_trivial() && ty.flattened().0.def().lifecycle.move_construct == Special::Trivial
}

/// Whether values of `ty` point to things that they do not own, as a `string_view` does.
fn is_view(ty: Type) -> bool {
    ty.is_trivial() && !Pointers::of(ty).inline.is_empty()
}

/// Whether a stored `target` would point into a text that the caller is about to free.
pub(super) fn would_dangle(from: Shape, target: Type) -> bool {
    let target = target.without_reference();
    let is_char = |it: Qualified<Live>| it.is_const && it.ty.scalar() == Some(Scalar::Char);
    let is_string = from.is_place()
        && matches!(from.ty.adapter(), Some(Adapter::Text(text)) if text.width() == 1);
    match target.adapter() {
        _ if from.is_text() => is_view(target),
        Some(Adapter::View(view)) if view.family() == ViewFamily::StringView => {
            is_string && from.form == Form::Rvalue
        }
        _ => is_string && target.pointee().is_some_and(is_char),
    }
}

impl ConversionSearch {
    /// A search for a value that is stored rather than passed.
    pub fn for_storing() -> ConversionSearch {
        ConversionSearch {
            is_stored: true,
            defers_list_checks: true,
            ..ConversionSearch::default()
        }
    }

    /// The conversion to a parameter of type `param`, if there is one.
    pub fn convert(&mut self, arg: &ArgInfo, param: Type) -> Option<Conversion> {
        if self.is_stored && would_dangle(arg.shape, param) {
            let text = if arg.shape.is_text() { *arg } else { ArgInfo::text() };
            return Some(self.convert_as_it_is(&text, param)?.after(ConversionStep::Pool));
        }
        self.convert_as_it_is(arg, param)
    }

    fn convert_as_it_is(&mut self, arg: &ArgInfo, param: Type) -> Option<Conversion> {
        match param.kind() {
            _ if arg.form() == Form::Void => None,
            TypeKind::LvalueReference(target) => self.bind(arg, *target, false),
            TypeKind::RvalueReference(target) => self.bind(arg, *target, true),
            _ => self.pass(arg, param),
        }
    }

    pub(super) fn bind(
        &mut self,
        arg: &ArgInfo,
        target: Qualified<Live>,
        is_rvalue: bool,
    ) -> Option<Conversion> {
        let shape = arg.shape;
        let takes_temporary = is_rvalue || target.is_const;
        // A `const unique_ptr&` cannot take ownership, so it gets a temporary that never deletes.
        if let Some(Adapter::Unique(to)) =
            target.ty.adapter().filter(|_| target.is_const && !is_rvalue)
            && (to.deleter().is_none()
                && !to.is_array()
                && shape.is_place()
                && shape.ty.is_a(to.target().ty))
            && (to.target().is_const || !shape.is_const)
            && !self.is_stored
        {
            return Some(
                Conversion::new(Rank::User, target.ty)
                    .then(ConversionStep::Unowned(target.ty))
                    .into_extension(),
            );
        }
        let mut found = match related(shape.ty, target.ty).filter(|_| shape.is_place()) {
            Some(found) => {
                let keeps_const = target.is_const || !shape.is_const;
                match (is_rvalue, shape.form) {
                    (true, Form::Rvalue) | (false, Form::Lvalue) if keeps_const => found,
                    (false, _) if target.is_const => found,
                    (true, _) => found.then(ConversionStep::Copy).into_extension(),
                    (false, _) => return None,
                }
            }
            None => match takes_temporary {
                true => self.make(arg, target.ty).map(|it| it.then(ConversionStep::CopyScalar)),
                false => self.operator_conversion(arg, |search, it| search.bind(it, target, false)),
            }
            .or_else(|| {
                self.through_pointer(arg, |search, it| search.bind(it, target, is_rvalue))
            })?,
        };
        found.reference =
            Some(Reference { is_rvalue: Some(is_rvalue), qualifiers: qualifiers(target) });
        // Any other temporary unique pointer would delete the object.
        let is_unique = is_unique_pointer(target.ty);
        if is_unique && !is_rvalue && shape.is_implicitly_movable() && found.rank == Rank::User {
            return None;
        }
        // The value needs a copy only if the callee could write to the caller's variable.
        if !(is_rvalue && shape.is_place()) {
            found.steps.retain(|step| !matches!(step, ConversionStep::CopyScalar));
        }
        Some(found)
    }

    /// To a `ty` that the callee may move from.
    pub(super) fn pass(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        let Some(found) = related(arg.ty(), ty).filter(|_| arg.shape.is_place()) else {
            let made = self.make(arg, ty);
            return made.or_else(|| self.through_pointer(arg, |search, it| search.pass(it, ty)));
        };
        let may_move = arg.form() == Form::Rvalue && !arg.is_const();
        Some(match ty.check_deep_copy() {
            Err(shallow) => found.then(ConversionStep::Refuse(shallow)),
            Ok(()) if may_move || moves_as_bytes(ty) => found,
            Ok(()) => found.then(ConversionStep::Copy),
        })
    }

    /// To a new value of `ty`, from anything but an object of that type.
    fn make(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        let standard = match ty.kind() {
            // A closure is no pointer, though its argument holds one.
            TypeKind::Pointer(_) if arg.ty().arity().is_some() => {
                super::callable::conversion(arg, ty)
            }
            _ if arg.ty().arity().is_some() => None,
            TypeKind::Pointer(target) => self.point(arg, ty, *target),
            _ if arg.form() == Form::List && !is_choice(ty) => {
                return self.list_conversion(arg, ty);
            }
            TypeKind::Scalar(Scalar::Nullptr) => {
                (arg.form() == Form::Null).then(|| Conversion::new(Rank::Exact, ty))
            }
            TypeKind::Scalar(_) | TypeKind::Enum(_) => arithmetic::conversion(arg, ty),
            TypeKind::Array { .. } => self.convert_to_std_class(arg, ty),
            _ => None,
        };
        if standard.as_ref().is_some_and(|it| !it.is_extension) || self.is_within_user {
            return standard;
        }
        let user = self.user_conversion(arg, ty);
        [standard, user].into_iter().flatten().min_by_key(|it| it.is_extension)
    }

    /// Dereferences a pointer, which C++ itself would not do.
    fn through_pointer(
        &mut self,
        arg: &ArgInfo,
        convert: impl FnOnce(&mut ConversionSearch, &ArgInfo) -> Option<Conversion>,
    ) -> Option<Conversion> {
        let target = arg.shape.pointed().filter(|it| it.ty.is_class())?;
        let object = ArgInfo::shaped(Shape::new(target.ty, Form::Lvalue, target.is_const));
        let found = self.without_user_conversions(|search| convert(search, &object))?;
        Some(found.after(ConversionStep::Follow).into_extension())
    }

    /// Runs `find` with user conversions ruled out.
    pub fn without_user_conversions<T>(
        &mut self,
        find: impl FnOnce(&mut ConversionSearch) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.is_within_user, true);
        let found = find(self);
        self.is_within_user = outer;
        found
    }

    /// Runs `find` with one more user conversion allowed, as for what an `optional` wraps.
    pub fn allowing_user_conversion<T>(
        &mut self,
        find: impl FnOnce(&mut ConversionSearch) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.is_within_user, false);
        let found = find(self);
        self.is_within_user = outer;
        found
    }

    /// Runs `find`, which checks the items of lists if there are several candidates.
    pub fn checking_lists_if<T>(
        &mut self,
        has_rivals: bool,
        find: impl FnOnce(&mut ConversionSearch) -> T,
    ) -> T {
        let outer = self.defers_list_checks;
        self.defers_list_checks &= !has_rivals;
        let found = find(self);
        self.defers_list_checks = outer;
        found
    }

    /// Records that the choice depends on whether `conversion` keeps the value of `argument`.
    pub(super) fn record_condition(&mut self, argument: usize, conversion: &Conversion) {
        if let Some(ty) = conversion.check {
            let argument = self.argument.unwrap_or(argument);
            let condition = (argument, Condition { ty, fits: !conversion.is_lossy });
            self.depends_on_items |= self.depth > 0;
            if self.depth == 0 && !self.conditions.contains(&condition) {
                self.conditions.push(condition);
            }
        }
    }

    /// The best of several conversions of one argument that keep its value, if one is best.
    pub fn best<T>(&mut self, mut found: Vec<(T, Conversion)>) -> Option<(T, Conversion)> {
        found.iter().for_each(|(_, conversion)| self.record_condition(0, conversion));
        let key = |it: &Conversion| (it.is_lossy, it.is_extension, it.weight());
        found.sort_by_key(|(_, conversion)| key(conversion));
        let is_tie = matches!(&found[..], [(_, a), (_, b), ..] if key(a) == key(b));
        found.into_iter().next().filter(|_| !is_tie)
    }
}
