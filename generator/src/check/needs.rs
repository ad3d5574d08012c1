//! What inline code calls and refers to.
//!
//! Invariant: libclang shows no implicit call, so those are inferred from the classes, erring
//! towards too many.

use crate::ast::{is_inherited, is_polymorphic, look_up, virtual_bases};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use foldhash::HashSet;

/// Something that a compiler emits, or expects a library to define.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node<'tu> {
    Function(Cursor<'tu>),
    Variable(Cursor<'tu>),
    /// By its parameter.
    DefaultArgument(Cursor<'tu>),
    Vtable(Type<'tu>),
    TypeInfo(Type<'tu>),
    Destructor(Type<'tu>),
}

#[derive(Default)]
pub struct Needs<'tu>(pub Vec<Node<'tu>>);

#[derive(PartialEq)]
enum Subobject<'tu> {
    Base(Type<'tu>),
    Field(Cursor<'tu>),
}

/// How an expression is used.
#[derive(Clone, Copy, Default)]
struct ExprContext {
    /// It initialises what a `new` makes, so it is no temporary.
    is_allocated: bool,
    /// Its address is taken, or a reference is bound to it.
    is_bound: bool,
}

fn class_of(ty: Type) -> Option<Type> {
    Some(ty.leaf()).filter(|leaf| leaf.kind() == TypeClass::Record)
}

fn is_destructor(method: Cursor) -> bool {
    method.kind() == CursorKind::Destructor
}

impl<'tu> Needs<'tu> {
    fn call(&mut self, function: Cursor<'tu>) {
        self.0.push(Node::Function(function.canonical()));
    }

    /// Calls the first of a class's methods that passes one of `tests`, which are tried in order.
    fn call_member(&mut self, ty: Type<'tu>, tests: &[&dyn Fn(Cursor<'tu>) -> bool]) {
        let methods = class_of(ty).map(Type::methods).unwrap_or_default();
        let passing = |test: &&dyn Fn(Cursor<'tu>) -> bool| {
            methods.iter().find(|&&it| test(it) && !it.is_deleted())
        };
        if let Some(&method) = tests.iter().find_map(passing) {
            self.call(method);
        }
    }

    pub fn destructor(&mut self, class: Type<'tu>) {
        self.call_member(class, &[&is_destructor]);
    }

    fn destroy(&mut self, ty: Type<'tu>) {
        self.0.extend(class_of(ty).map(Node::Destructor));
    }

    fn operator(&mut self, ty: Option<Type<'tu>>, name: &str) {
        let operators = ty.and_then(class_of).map(|class| look_up(class, name)).unwrap_or_default();
        let usable = operators.into_iter().filter(|it| it.access() == metart_model::Access::Public);
        usable.filter(|it| it.arguments().len() == 1).for_each(|it| self.call(it));
    }

    /// What a vtable that is emitted here holds: every virtual method that nothing overrides.
    pub fn virtuals(&mut self, class: Type<'tu>, overridden: &mut HashSet<Cursor<'tu>>) {
        for method in class.methods().into_iter().filter(|method| method.is_virtual()) {
            if !overridden.contains(&method.canonical())
                && !method.is_pure()
                && !method.is_deleted()
            {
                self.call(method);
            }
            overridden.extend(method.overridden().into_iter().map(Cursor::canonical));
        }
        class.bases().into_iter().for_each(|base| self.virtuals(base.ty(), overridden));
    }

    /// A function's definition.
    pub fn body(&mut self, function: Cursor<'tu>) {
        let mut initialized = Vec::new();
        // An initialiser shows as the name of a field or a base, and then an expression.
        let mut is_named = false;
        for child in function.children() {
            match child.kind() {
                CursorKind::InitializedField => {
                    initialized.extend(child.referenced().map(Subobject::Field));
                    is_named = true;
                }
                CursorKind::TypeName | CursorKind::TemplateName => {
                    is_named = function.kind() == CursorKind::Constructor
                }
                _ if child.is_statement() => self.code(child),
                _ if child.is_expression() && is_named => {
                    initialized.push(Subobject::Base(child.ty().unqualified()));
                    self.code(child);
                }
                _ => {}
            }
        }
        let is_special =
            matches!(function.kind(), CursorKind::Constructor | CursorKind::Destructor);
        if let Some(class) = function.parent().filter(|_| is_special) {
            self.implicit_calls(function, class.ty().unqualified(), &initialized);
        }
    }

    /// What a constructor or a destructor does to the parts of its class that it does not mention.
    fn implicit_calls(
        &mut self,
        function: Cursor<'tu>,
        class: Type<'tu>,
        initialized: &[Subobject<'tu>],
    ) {
        let shared = virtual_bases(class);
        if is_polymorphic(class) || !shared.is_empty() {
            self.0.push(Node::Vtable(class));
        }
        if function.is_virtual() {
            self.operator(Some(class), "operator delete");
        }
        if class.declaration().is_some_and(|it| it.kind() == CursorKind::Union) {
            return;
        }
        let is_delegating = initialized.contains(&Subobject::Base(class));
        let bases = class
            .bases()
            .into_iter()
            .chain(shared)
            .map(|it| Subobject::Base(it.ty().unqualified()));
        for part in bases.chain(class.fields().into_iter().map(Subobject::Field)) {
            let (ty, default) = match part {
                Subobject::Base(ty) => (ty, None),
                Subobject::Field(field) => {
                    (field.ty(), field.children().pop().filter(|it| it.is_expression()))
                }
            };
            self.destroy(ty);
            if !is_destructor(function) && !is_delegating && !initialized.contains(&part) {
                self.construct(function, ty, default);
            }
        }
    }

    /// What `constructor` does to a part of type `ty` that it does not mention.
    fn construct(&mut self, constructor: Cursor<'tu>, ty: Type<'tu>, default: Option<Cursor<'tu>>) {
        let is_move = constructor.is_move_constructor();
        if constructor.is_defaulted() && (is_move || constructor.is_copy_constructor()) {
            return self.call_member(
                ty,
                &[&|it| is_move && it.is_move_constructor(), &Cursor::is_copy_constructor],
            );
        }
        default.into_iter().for_each(|value| self.code(value));
        let parameters = |function: Cursor<'tu>| function.ty().canonical().parameters();
        let is_passed_on = |it: Cursor<'tu>| {
            it.kind() == CursorKind::Constructor
                && parameters(it) == parameters(constructor)
                && is_inherited(constructor)
        };
        // The expression may be only an array's length.
        if default.is_none_or(|value| class_of(value.ty()).is_none()) {
            self.call_member(ty, &[&is_passed_on, &Cursor::is_default_constructor]);
        }
    }

    /// A statement, an expression or a variable.
    pub fn code(&mut self, cursor: Cursor<'tu>) {
        let mut pending = vec![(cursor, ExprContext::default())];
        while let Some((cursor, context)) = pending.pop() {
            let kind = cursor.kind();
            let children = match kind {
                CursorKind::Variable | CursorKind::Parameter => {
                    cursor.initializer().into_iter().collect()
                }
                // Its template arguments are not evaluated. With no target, it is one of them.
                CursorKind::Name if cursor.referenced().is_some() => Vec::new(),
                CursorKind::Unevaluated | CursorKind::Alias | CursorKind::StaticAssert => {
                    Vec::new()
                }
                _ if cursor.is_record() => Vec::new(),
                _ => cursor.children(),
            };
            self.node(cursor, &children, context);
            let inner = ExprContext {
                is_allocated: kind == CursorKind::New
                    || (kind == CursorKind::Implicit && context.is_allocated),
                is_bound: matches!(kind, CursorKind::Call | CursorKind::Operator),
            };
            pending.extend(children.into_iter().map(|child| (child, inner)));
        }
    }

    fn node(&mut self, cursor: Cursor<'tu>, children: &[Cursor<'tu>], context: ExprContext) {
        match cursor.kind() {
            CursorKind::Variable => self.destroy(cursor.ty()),
            CursorKind::Name | CursorKind::Member => match cursor.referenced() {
                Some(it) if it.is_function() && !it.is_virtual() => self.call(it),
                Some(it) if it.kind() == CursorKind::Variable && it.is_global() => {
                    let is_folded = it.definition().is_none() && it.initializer().is_some();
                    self.0.extend(
                        (context.is_bound || !is_folded).then(|| Node::Variable(it.canonical())),
                    );
                }
                _ => {}
            },
            CursorKind::Call => {
                let callee = cursor.referenced().filter(|it| it.is_function());
                callee.into_iter().for_each(|callee| self.invoke(cursor, callee));
                let result = callee.and_then(|callee| callee.ty().canonical().result());
                if !context.is_allocated && !result.is_some_and(Type::is_reference) {
                    self.destroy(cursor.ty());
                }
            }
            CursorKind::New => self.operator(cursor.ty().canonical().pointee(), "operator new"),
            CursorKind::Delete => {
                let object = children.last().and_then(|it| it.ty().canonical().pointee());
                if let Some(object) = object {
                    self.call_member(object, &[&|it| is_destructor(it) && !it.is_virtual()]);
                }
                self.operator(object, "operator delete");
            }
            CursorKind::NeedsTypeInfo | CursorKind::Throw | CursorKind::Catch => {
                let types =
                    children.iter().chain([&cursor]).filter_map(|it| class_of(it.ty().core()));
                self.0.extend(types.filter(|&class| is_polymorphic(class)).map(Node::TypeInfo));
            }
            _ => {}
        }
    }

    fn invoke(&mut self, call: Cursor<'tu>, callee: Cursor<'tu>) {
        // libclang calls no operator expression dynamic, and a pure function has no code to need.
        let is_pure_operator = callee.is_pure() && metart_model::is_operator(&callee.name());
        if !call.is_dynamic_call() && !is_pure_operator {
            self.call(callee);
        }
        // A default argument shows as an empty node, at the end.
        let is_default =
            |it: &Cursor| it.kind() == CursorKind::Implicit && it.children().is_empty();
        let defaults = call.arguments().into_iter().rev().take_while(is_default).count();
        let parameters = callee.arguments().into_iter().rev().take(defaults);
        self.0.extend(parameters.map(Node::DefaultArgument));
    }
}
