//! What C++ and its ABI make of a class, beyond what libclang tells.

use super::function::FunctionDecl;
use super::types::function_qualifiers;
use crate::clang::{Cursor, CursorKind, Type};
use foldhash::HashSet;
use metart_model::without_template_arguments;

/// The anonymous union or struct that a field is.
pub fn anonymous_record(field: Cursor) -> Option<Cursor> {
    field.ty().canonical().declaration().filter(|class| class.is_anonymous_record())
}

/// The method whose definition the class's vtable is emitted with.
pub fn key_function(class: Type) -> Option<Cursor> {
    let is_key = |method: &Cursor| {
        method.is_virtual()
            && !method.is_pure()
            && !method.is_inline()
            && method.pattern().is_none()
            && !method.is_deleted()
            && method.definition().is_none_or(|definition| !definition.is_inline())
    };
    class.methods().into_iter().find(is_key)
}

pub fn is_polymorphic(class: Type) -> bool {
    class.methods().iter().any(|method| method.is_virtual())
        || class.bases().iter().any(|base| is_polymorphic(base.ty()))
}

/// A specifier of each virtual base, direct or not.
pub fn virtual_bases(class: Type) -> Vec<Cursor> {
    let mut found = Vec::<Cursor>::new();
    for base in class.bases() {
        for base in
            virtual_bases(base.ty()).into_iter().chain(base.is_virtual_base().then_some(base))
        {
            if found.iter().all(|known| known.ty().unqualified() != base.ty().unqualified()) {
                found.push(base);
            }
        }
    }
    found
}

/// The functions of this name in the class, or else in the first base that has any.
pub fn look_up<'tu>(class: Type<'tu>, name: &str) -> Vec<Cursor<'tu>> {
    let own: Vec<_> = class.methods().into_iter().filter(|method| method.name() == name).collect();
    let mut inherited = class.bases().into_iter().map(|base| look_up(base.ty(), name));
    if own.is_empty() { inherited.find(|found| !found.is_empty()).unwrap_or_default() } else { own }
}

/// A name without its template arguments.
pub fn bare_name(cursor: Cursor) -> String {
    without_template_arguments(&cursor.name())
}

/// Whether a constructor is one that the compiler made for `using Base::Base`.
pub fn is_inherited(constructor: Cursor) -> bool {
    let has_other_name =
        |class: Cursor| !class.is_unnamed() && bare_name(class) != bare_name(constructor);
    !constructor.is_defaulted() && constructor.parent().is_some_and(has_other_name)
}

/// A name for messages, with its scopes and no template arguments.
pub fn qualified_name(declaration: Cursor) -> String {
    let scopes =
        declaration.ancestors().filter(|it| it.is_record() || it.kind() == CursorKind::Namespace);
    let scopes = scopes.filter(|scope| !scope.is_unnamed() && !scope.is_inline_namespace());
    scopes.fold(declaration.name(), |name, scope| format!("{}::{name}", scope.name()))
}

/// Whether it is the compiler's own struct behind `va_list`, on x86-64 or on AArch64.
pub fn is_va_list(class: Cursor) -> bool {
    matches!(class.name().as_str(), "__va_list_tag" | "__va_list")
}

/// The declarations in a class's body, and whether they had to be taken from its template.
pub fn written_members(class: Cursor) -> (Vec<Cursor>, bool) {
    let members = class.children();
    let has_body = members.iter().any(|it| {
        it.is_function()
            || matches!(
                it.kind(),
                CursorKind::Field
                    | CursorKind::Variable
                    | CursorKind::Using
                    | CursorKind::Alias
                    | CursorKind::FunctionTemplate
            )
    });
    let mut patterns = std::iter::successors(class.pattern(), |pattern| pattern.pattern());
    match patterns.find_map(Cursor::definition).filter(|_| !has_body) {
        Some(template) => (template.children(), true),
        None => (members, false),
    }
}

/// The functions that a `using` declaration brings into a class.
fn brought_in<'tu>(using: Cursor<'tu>, class: Cursor<'tu>) -> Vec<Cursor<'tu>> {
    fn look_up<'tu>(class: Type<'tu>, wanted: &dyn Fn(&Cursor) -> bool) -> Vec<Cursor<'tu>> {
        let in_base = |base: Cursor<'tu>| match base
            .ty()
            .methods()
            .into_iter()
            .filter(wanted)
            .collect::<Vec<_>>()
        {
            none if none.is_empty() => look_up(base.ty(), wanted),
            found => found,
        };
        class.bases().into_iter().flat_map(in_base).collect()
    }
    let (mut used, name) = (using.used(), using.name());
    // In a template, one that names a dependent base is not resolved.
    if !used.iter().any(|it| it.kind() != CursorKind::Using) {
        let mut classes = class
            .ty()
            .bases()
            .into_iter()
            .filter_map(|it| it.ty().canonical().declaration())
            .chain([class]);
        used = match classes.any(|it| it.name() == bare_name(using)) {
            true => look_up(class.ty(), &|method| method.kind() == CursorKind::Constructor),
            false => look_up(class.ty(), &|method| method.name() == name),
        };
    }
    let is_special = |it: &Cursor| {
        it.is_copy_constructor()
            || it.is_move_constructor()
            || it.is_implicit()
            || (it.kind() == CursorKind::Constructor && it.arguments().is_empty())
    };
    used.retain(|it| {
        (it.is_function() || it.kind() == CursorKind::FunctionTemplate) && !is_special(it)
    });
    used
}

/// Every function that a class declares or republishes.
pub fn member_functions<'tu>(
    class: Cursor<'tu>,
    members: &[Cursor<'tu>],
) -> Vec<FunctionDecl<'tu>> {
    let ty = class.ty().unqualified();
    let is_listed = |method: &Cursor| match method.kind() {
        CursorKind::Destructor => false,
        // Overload resolution passes over a defaulted move that is deleted.
        _ if method.is_defaulted()
            && method.is_deleted()
            && (method.is_move_constructor() || method.is_move_assignment()) =>
        {
            false
        }
        CursorKind::Constructor => !is_inherited(*method),
        _ => !method.is_implicit(),
    };
    let templates = members.iter().copied().filter(|it| it.kind() == CursorKind::FunctionTemplate);
    let declared = ty.methods().into_iter().filter(is_listed).chain(templates);
    let mut decls: Vec<_> = declared.map(|method| FunctionDecl::of(method, Some(ty))).collect();
    for using in members.iter().filter(|member| member.kind() == CursorKind::Using) {
        for function in brought_in(*using, class) {
            let decl = FunctionDecl::of(function, Some(ty));
            let access = if decl.is_constructor() { decl.access } else { using.access() };
            decls.push(FunctionDecl { access, ..decl });
        }
    }
    decls
}

/// Removes what `using` brought in, if a member of the same signature hides it.
pub fn drop_hidden(decls: &mut Vec<FunctionDecl>) {
    let mut seen = HashSet::default();
    decls.retain(|decl| {
        let (name, ty) = (decl.cursor.name(), decl.cursor.ty().canonical());
        let name = if decl.is_constructor() { String::new() } else { name };
        decl.cursor.kind() == CursorKind::FunctionTemplate
            || seen.insert((
                name,
                ty.parameters(),
                function_qualifiers(ty),
                (decl.cursor.kind() == CursorKind::Conversion).then_some(ty),
            ))
    });
}
