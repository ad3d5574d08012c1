//! A function as the member of one class or namespace.

use super::types::{cv_qualifiers, function_qualifiers};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use metart_model::{Access, FunctionKind};

/// A function's declaration, with the scope that lists it.
#[derive(Clone)]
pub struct FunctionDecl<'tu> {
    pub cursor: Cursor<'tu>,
    /// The class that lists it, which derives from the one that declares it if `using` brought it in.
    pub class: Option<Type<'tu>>,
    pub access: Access,
    /// Its name with template arguments, for an instance of a function template.
    pub instance: Option<String>,
    /// Only argument-dependent look-up finds it.
    pub is_hidden_friend: bool,
    /// Only constraints tell it from another overload, which GCC 12 cannot do for an address.
    pub is_constrained: bool,
}

impl<'tu> FunctionDecl<'tu> {
    pub fn of(cursor: Cursor<'tu>, class: Option<Type<'tu>>) -> Self {
        FunctionDecl {
            cursor,
            class,
            access: cursor.access(),
            instance: None,
            is_hidden_friend: false,
            is_constrained: false,
        }
    }

    pub fn hidden_friend(cursor: Cursor<'tu>) -> Self {
        FunctionDecl { is_hidden_friend: true, ..FunctionDecl::of(cursor, None) }
    }

    pub fn ty(&self) -> Type<'tu> {
        self.cursor.ty().canonical()
    }

    pub fn result(&self) -> Type<'tu> {
        self.ty().result().expect("it is a function")
    }

    /// The class that declares it.
    pub fn owner(&self) -> Option<Type<'tu>> {
        let declaring = self.cursor.parent().filter(|scope| scope.is_record());
        declaring.map(|class| class.ty().unqualified()).or(self.class)
    }

    pub fn needs_object(&self) -> bool {
        matches!(self.kind(), FunctionKind::Method | FunctionKind::Conversion)
    }

    pub fn is_constructor(&self) -> bool {
        self.cursor.declared_kind() == CursorKind::Constructor
    }

    pub fn kind(&self) -> FunctionKind {
        match self.cursor.declared_kind() {
            CursorKind::Constructor => FunctionKind::Constructor,
            CursorKind::Conversion => FunctionKind::Conversion,
            CursorKind::Method if self.cursor.is_static() => FunctionKind::Static,
            CursorKind::Method => FunctionKind::Method,
            _ => FunctionKind::Free,
        }
    }

    /// The type of a parameter that is written `this T& self`.
    pub fn explicit_object(&self) -> Option<Type<'tu>> {
        let first = self.cursor.arguments().into_iter().next()?;
        let may_be = self.kind() == FunctionKind::Method && Some(first.ty().core()) == self.owner();
        (may_be && first.printed(false).starts_with("this ")).then(|| first.ty().canonical())
    }

    /// The types of the arguments that a call gives.
    pub fn parameters(&self) -> Vec<Type<'tu>> {
        self.ty().parameters().split_off(self.explicit_object().is_some().into())
    }

    /// What the object must be, such as ` const&`.
    pub fn qualifiers(&self) -> String {
        match self.explicit_object().map(|object| (object.kind(), object.pointee())) {
            None => function_qualifiers(self.ty()),
            Some((TypeClass::RvalueReference, Some(it))) => format!("{}&&", cv_qualifiers(it)),
            Some((_, Some(it))) => format!("{}&", cv_qualifiers(it)),
            Some((_, None)) => " const".to_owned(),
        }
    }
}
