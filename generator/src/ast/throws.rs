//! Tells from inline bodies that a function without `noexcept` still cannot throw.
//!
//! Invariant: code that libclang does not show counts as throwing. That is a function with no
//! body, a virtual call, a default argument, and whatever the compiler calls behind a statement.

use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use foldhash::HashMap;
use std::cell::RefCell;

/// The answers so far, for functions and for classes.
#[derive(Default)]
pub struct Throws<'tu>(RefCell<HashMap<Cursor<'tu>, bool>>);

impl<'tu> Throws<'tu> {
    pub fn cannot_throw(&self, function: Cursor<'tu>) -> bool {
        function.ty().canonical().is_noexcept()
            || self.remembered(function.canonical(), || self.is_quiet_function(function))
    }

    /// Recursion finds `false`, which is the safe answer.
    fn remembered(&self, key: Cursor<'tu>, find: impl FnOnce() -> bool) -> bool {
        if let Some(&known) = self.0.borrow().get(&key) {
            return known;
        }
        self.0.borrow_mut().insert(key, false);
        let answer = find();
        self.0.borrow_mut().insert(key, answer);
        answer
    }

    fn is_quiet_function(&self, function: Cursor<'tu>) -> bool {
        if !function.is_function() || function.is_virtual() {
            return false;
        }
        let is_defaulted = function.is_defaulted() && is_special(function);
        // These two run the members' own, of which nothing is written.
        if is_defaulted
            || matches!(function.kind(), CursorKind::Constructor | CursorKind::Destructor)
        {
            let owner = function.parent().map(Cursor::ty);
            if !owner.is_some_and(|owner| self.has_quiet_parts(owner)) {
                return false;
            }
        }
        is_defaulted
            || function.definition().is_some_and(|definition| {
                let children = definition.children();
                let mut code = children.iter().filter(|it| it.kind() != CursorKind::Parameter);
                children.iter().any(|it| it.is_statement()) && code.all(|&it| self.is_quiet(it))
            })
    }

    /// Whether a value can be made with no argument, copied, moved and destroyed without throwing.
    fn is_quiet_type(&self, ty: Type<'tu>) -> bool {
        let ty = ty.canonical().leaf();
        if ty.kind() != TypeClass::Record {
            return true;
        }
        let is_quiet =
            |it: Cursor<'tu>| !is_special(it) || it.is_deleted() || self.cannot_throw(it);
        ty.declaration().is_some_and(|class| {
            self.remembered(class, || {
                // A template could stand in for a special member.
                let declared = class.pattern().unwrap_or(class).children();
                declared.iter().all(|it| it.kind() != CursorKind::FunctionTemplate)
                    && self.has_quiet_parts(ty)
                    && ty.methods().into_iter().all(is_quiet)
            })
        })
    }

    fn has_quiet_parts(&self, class: Type<'tu>) -> bool {
        let is_instance = class.declaration().is_none_or(|it| it.pattern().is_some());
        let has_quiet_initializer = |field: Cursor<'tu>| match is_instance {
            // An instance's initializers are not instantiated until they are used.
            true => self.has_no_initializer(class, field),
            false => field.children().into_iter().all(|it| self.is_quiet(it)),
        };
        class.bases().into_iter().all(|base| self.is_quiet_type(base.ty()))
            && (class.fields().into_iter())
                .all(|field| self.is_quiet_type(field.ty()) && has_quiet_initializer(field))
    }

    fn has_no_initializer(&self, instance: Type<'tu>, field: Cursor<'tu>) -> bool {
        let written = instance.declaration().and_then(Cursor::pattern).map(Cursor::children);
        let is_it = |it: &Cursor| it.kind() == CursorKind::Field && it.name() == field.name();
        let written = written.into_iter().flatten().find(is_it);
        written.is_some_and(|it| !it.children().iter().any(|it| it.is_expression()))
    }

    fn is_quiet(&self, code: Cursor<'tu>) -> bool {
        let children = code.children();
        let is_quiet_itself = match code.kind() {
            CursorKind::Unevaluated => return true,
            CursorKind::New | CursorKind::Delete | CursorKind::NeedsTypeInfo => false,
            CursorKind::HiddenCalls => false,
            CursorKind::Call => {
                code.referenced().is_some_and(|callee| self.cannot_throw(callee))
                    && code.arguments().iter().all(|it| !is_default_argument(*it))
                    && self.is_quiet_type(code.ty())
            }
            // The conversions of its items are not shown.
            CursorKind::List => {
                let is_record =
                    |it: &Cursor| it.ty().canonical().leaf().kind() == TypeClass::Record;
                let ty = code.ty().canonical().leaf();
                !children.iter().any(is_record)
                    && self.is_quiet_type(ty)
                    && (ty.kind() != TypeClass::Record || !ty.fields().iter().any(is_record))
            }
            CursorKind::Variable => self.is_quiet_type(code.ty()),
            // Its first use in a thread runs its initializer.
            CursorKind::Name | CursorKind::Member => code
                .referenced()
                .is_none_or(|it| it.kind() != CursorKind::Variable || !it.is_thread_local()),
            _ => true,
        };
        is_quiet_itself && children.into_iter().all(|it| self.is_quiet(it))
    }
}

fn is_special(function: Cursor) -> bool {
    function.kind() == CursorKind::Destructor
        || function.is_default_constructor()
        || function.is_copy_constructor()
        || function.is_move_constructor()
        || function.is_copy_assignment()
        || function.is_move_assignment()
}

/// libclang shows nothing of one, not even its place.
fn is_default_argument(argument: Cursor) -> bool {
    argument.kind() == CursorKind::Implicit
        && argument.children().is_empty()
        && argument.location().file.is_none()
}
