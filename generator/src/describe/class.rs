//! Describes a class that is not the standard library's, and decides whether it gets its methods.

use super::budget::Budget;
use super::copies::has_destructor_body;
use super::interner::Interner;
use super::layout::Layouts;
use super::members::{ClassMembers, Members, member_depth};
use super::selection::Selection;
use super::sources::{SkipLog, Sources};
use super::table::{TypeInfo, TypeTable};
use crate::ast::is_polymorphic;
use crate::clang::{Cursor, CursorKind};
use crate::codegen::Traits;
use crate::headers::{Headers, Origin};
use metart_model::{Class, ClassKey, ClassRules, Function, TypeId};

/// A template may mention ever larger instantiations of itself. Those deeper than this get no methods.
const DEPTH_WITH_METHODS: u8 = 2;

pub struct Classes<'a, 'tu> {
    pub headers: &'a Headers,
    pub selection: &'a Selection<'a>,
    pub sources: &'a Sources<'a>,
    pub traits: &'a Traits<'a, 'tu>,
    pub layouts: &'a Layouts<'a, 'tu>,
    pub members: &'a Members<'a, 'tu>,
    pub skipped: &'a SkipLog<'a>,
    pub budget: &'a mut Budget,
}

impl<'tu> Classes<'_, 'tu> {
    /// The class, and the free functions that only it leads to.
    pub fn describe(
        &mut self,
        id: TypeId,
        types: &mut Interner<'_, 'tu>,
    ) -> (Class, Vec<Function>) {
        let TypeInfo { ty, depth, is_requested, .. } = types.table[id];
        let name = types.table.library[id].name.clone();
        let declaration = ty.declaration().expect("it is a class");
        let is_instance = |class: Cursor| class.pattern().is_some();
        let is_own = is_requested
            || (!declaration.is_unnamed()
                && self.selection.is_own(declaration, &name)
                && (!is_instance(declaration) || self.is_affordable(id, types.table)));

        let bases = self.layouts.bases(ty, declaration, &mut types.at(depth, Some(id)));
        for base in bases.iter().filter(|_| is_requested) {
            let base = &mut types.table[base.ty];
            base.is_requested |= base.ty.declaration().is_some_and(is_instance);
        }
        let virtual_bases =
            self.layouts.virtual_bases(ty, declaration, &mut types.at(depth, Some(id)));
        let describe_field = |field: Cursor<'tu>| {
            let depth = member_depth(declaration, depth, field.access());
            self.layouts.field(ty, field, &mut types.at(depth, Some(id)))
        };
        let fields = ty.fields().into_iter().filter_map(describe_field).collect();
        self.layouts.confirm(ty);
        let ClassMembers { constructors, methods, statics, friends } =
            self.members.describe(id, is_own, depth, types);
        let class = Class {
            key: match declaration.kind() {
                CursorKind::Class => ClassKey::Class,
                CursorKind::Union => ClassKey::Union,
                _ => ClassKey::Struct,
            },
            is_own,
            layout_only: (!is_own).then(|| self.cure_for_layout_only(declaration, &name)).flatten(),
            is_polymorphic: is_polymorphic(ty),
            is_abstract: declaration.is_abstract(),
            is_final: self.traits.of(ty).is_final(),
            shallow_copy: None,
            is_exception: false,
            throw: None,
            has_written_copy: super::copies::has_written_copy(ty),
            adapter: None,
            adapter_hint: None,
            array: None,
            refers_to: None,
            intrusive_pointer: None,
            has_destructor_body: has_destructor_body(ty),
            bases,
            virtual_bases,
            fields,
            constructors,
            methods,
            statics,
            vtable: None,
            rules: ClassRules::default(),
            source: self.sources.of(declaration),
        };
        (class, friends)
    }

    fn is_affordable(&mut self, instance: TypeId, table: &TypeTable<'tu>) -> bool {
        if table[instance].depth > DEPTH_WITH_METHODS {
            return false;
        }
        let is_granted = self.budget.grants(instance, table);
        if !is_granted {
            let what = format!("{}::*", table.library[instance].name);
            let reason = "the library has too many instantiations: name this one in `instantiate`";
            self.skipped.add_template(what, reason, table[instance].ty.declaration());
        }
        is_granted
    }

    /// How the user gets the methods of a class that is not the library's own. `None` for one that
    /// can have none to miss: a class with no name, or a struct of the C library.
    fn cure_for_layout_only(&self, class: Cursor<'tu>, name: &str) -> Option<String> {
        let header = self.headers.of(class).filter(|_| !class.is_unnamed())?;
        Some(match header.origin {
            Origin::Standard if class.ty().methods().iter().all(|it| it.is_implicit()) => {
                return None;
            }
            Origin::Own if !self.selection.is_own(class, name) => {
                "have `only` and `exclude` keep it".to_owned()
            }
            Origin::Foreign => format!("give metagen its header too, {}", header.name),
            _ => "name it in `instantiate`".to_owned(),
        })
    }
}
