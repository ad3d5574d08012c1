//! Pointer, array and callable types that are made on demand, since no module may list them.

use super::registry::intern;
use crate::error::error;
use crate::model::{Lifecycle, Qualified, TypeKind};
use crate::sync::{read, write};
use crate::types::Description;
use crate::{Live, Result, Type};
use std::ops::RangeInclusive;
use std::sync::RwLock;

static CALLABLES: RwLock<Vec<(Type, RangeInclusive<usize>)>> = RwLock::new(Vec::new());

impl Type {
    /// The type `target*`.
    pub fn pointer_to(target: Qualified<Live>) -> Type {
        let name = match (target.is_const, target.ty.pointee()) {
            (false, _) => format!("{}*", target.ty),
            (true, None) => format!("const {}*", target.ty),
            (true, Some(_)) => format!("{} const*", target.ty),
        };
        let (kind, size) = (TypeKind::Pointer(target), size_of::<usize>());
        intern(&name, |name| Description::unlisted(name, size, size, kind, Lifecycle::trivial()))
    }

    /// What a [`crate::Closure`] that takes so many arguments is to overload resolution.
    pub(crate) fn callable(arity: RangeInclusive<usize>) -> Type {
        if let Some(known) = read(&CALLABLES).iter().find(|it| it.1 == arity) {
            return known.0;
        }
        let name = match (*arity.start(), *arity.end()) {
            (1, 1) => "callable that takes 1 argument".to_owned(),
            (least, usize::MAX) => format!("callable that takes {least} or more arguments"),
            (least, most) if least == most => format!("callable that takes {most} arguments"),
            (least, most) => format!("callable that takes {least} to {most} arguments"),
        };
        let lifecycle = Lifecycle::unavailable("it is no object type");
        let ty =
            intern(&name, |name| Description::unlisted(name, 0, 1, TypeKind::Function, lifecycle));
        write(&CALLABLES).push((ty, arity));
        ty
    }

    /// What [`Type::callable`] was given for it.
    #[inline]
    pub(crate) fn arity(self) -> Option<RangeInclusive<usize>> {
        matches!(self.kind(), TypeKind::Function).then_some(())?;
        read(&CALLABLES).iter().find(|it| it.0 == self).map(|it| it.1.clone())
    }

    /// The type `element[len]`. The element is not an array.
    pub fn array_of(element: Type, len: usize) -> Result<Type> {
        let name = format!("{element}[{len}]");
        let size = element.size().checked_mul(len).filter(|size| (1..1 << 40).contains(size));
        let size = size.ok_or_else(|| error!(Range, "there can be no `{name}`"))?;
        let (kind, lifecycle) = (TypeKind::Array { element, len: Some(len) }, element.lifecycle());
        let align = element.align();
        Ok(intern(&name, |name| Description::unlisted(name, size, align, kind, lifecycle.clone())))
    }
}
