//! A class's constructors, methods, static members and friends.

use super::function::Functions;
use super::interner::Interner;
use super::selection::Selection;
use super::templates::TemplateMembers;
use super::variable::Variables;
use crate::ast::{FunctionDecl, drop_hidden, member_functions, written_members};
use crate::clang::{Cursor, CursorKind, TypeClass};
use crate::codegen::CodeWriter;
use metart_model::templates::Deferred;
use metart_model::{Access, Function, TypeId, Variable};

#[derive(Default)]
pub struct ClassMembers {
    pub constructors: Vec<Function>,
    pub methods: Vec<Function>,
    pub statics: Vec<Variable>,
    /// Free functions that only the class leads to.
    pub friends: Vec<Function>,
}

/// The depth of the types that a member of a class mentions.
pub fn member_depth(declaration: Cursor, class_depth: u8, access: Access) -> u8 {
    class_depth + u8::from(declaration.pattern().is_some()) + u8::from(access != Access::Public)
}

pub struct Members<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub selection: &'a Selection<'a>,
    pub functions: &'a Functions<'a, 'tu>,
    pub variables: &'a Variables<'a, 'tu>,
    pub templates: &'a TemplateMembers<'a, 'tu>,
    /// The instances of function templates that `instantiate` names.
    pub instances: &'a [FunctionDecl<'tu>],
}

impl<'tu> Members<'_, 'tu> {
    /// The public members of an instance, with no code. It notes its other names in `deferred`.
    pub fn stubs(
        &self,
        id: TypeId,
        deferred: &mut Deferred,
        types: &mut Interner<'_, 'tu>,
    ) -> ClassMembers {
        let (ty, name) = (types.table[id].ty, types.table.library[id].name.clone());
        let declaration = ty.declaration().expect("it is a class");
        let mut members = self.describe(id, false, 0, types);
        let void = self.functions.void(types);
        let mut decls = member_functions(declaration, &written_members(declaration).0);
        decls.retain(|it| it.access == Access::Public && !it.cursor.is_deleted());
        for decl in decls.iter().filter(|it| self.selection.keeps_member(&name, it.cursor)) {
            // `int()` and `float()` of a script need to know the result.
            let is_to_number = decl.cursor.kind() == CursorKind::Conversion
                && matches!(decl.result().kind(), TypeClass::Scalar(_));
            let function = match void.filter(|_| !self.code.has_open_questions()) {
                _ if is_to_number => self.functions.describe(decl, types),
                Some(void) => self.functions.stub(decl, void, id),
                None => continue,
            };
            match decl.is_constructor() {
                true => members.constructors.push(function),
                false => members.methods.push(function),
            }
        }
        if !self.code.has_open_questions() {
            deferred.names = super::lazy::nested_names(declaration);
        }
        members
    }

    /// Unless the class `is_own`, only what `instantiate` names is described.
    pub fn describe(
        &self,
        id: TypeId,
        is_own: bool,
        depth: u8,
        types: &mut Interner<'_, 'tu>,
    ) -> ClassMembers {
        let (ty, name) = (types.table[id].ty, types.table.library[id].name.clone());
        let declaration = ty.declaration().expect("it is a class");
        let depth_of = |access| member_depth(declaration, depth, access);
        let (written, is_template) =
            if is_own { written_members(declaration) } else { Default::default() };
        let mut decls = if is_own { member_functions(declaration, &written) } else { Vec::new() };
        self.templates.drop_unchosen(&name, &mut decls);
        drop_hidden(&mut decls);
        decls.extend(self.instances.iter().filter(|it| it.class == Some(ty)).cloned());

        let mut members = ClassMembers::default();
        for decl in self.templates.comparisons(ty, &written) {
            match decl.is_hidden_friend {
                true => members.friends.push(
                    self.functions.describe(&decl, &mut types.at(depth_of(Access::Public), None)),
                ),
                false => decls.push(decl),
            }
        }
        for decl in decls.iter().filter(|it| self.selection.keeps_member(&name, it.cursor)) {
            let types = &mut types.at(depth_of(decl.access), None);
            if self.code.has_open_questions() {
                self.functions.prepare(decl, types);
            } else if decl.is_constructor() {
                members.constructors.push(self.functions.describe(decl, types));
            } else {
                members.methods.push(self.functions.describe(decl, types));
            }
        }
        for &friend in written.iter().filter(|it| is_template && it.kind() == CursorKind::Friend) {
            let types = &mut types.at(depth_of(Access::Public), None);
            let decl = self.templates.friend_of_instance(ty, friend);
            members.friends.extend(decl.map(|decl| self.functions.describe(&decl, types)));
        }
        for member in written.into_iter().filter(|it| it.kind() == CursorKind::Variable) {
            let cursor = if is_template {
                self.templates.static_of_instance(ty, member)
            } else {
                Some(member)
            };
            if let Some(cursor) = cursor.filter(|&it| self.selection.keeps_member(&name, it)) {
                let types = &mut types.at(depth_of(cursor.access()), None);
                members.statics.push(self.variables.describe(cursor, cursor.name(), types));
            }
        }
        members
    }
}
