//! Pointer and array types that are made on demand, since no module may list them.

use super::registry::intern;
use crate::error::error;
use crate::model::{Lifecycle, Qualified, TypeKind};
use crate::types::Description;
use crate::{Live, Result, Type};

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
