//! Describes a class that is not the standard library's, and decides whether it gets its methods.

use super::budget::Budget;
use super::copies::has_destructor_body;
use super::interner::Interner;
use super::layout::Layouts;
use super::lazy;
use super::members::{ClassMembers, Members, member_depth};
use super::selection::Selection;
use super::sources::{SkipLog, Sources};
use super::table::{TypeInfo, TypeTable};
use crate::ast::is_polymorphic;
use crate::clang::{Cursor, CursorKind};
use crate::codegen::Traits;
use crate::headers::{Headers, Origin};
use metart_model::templates::Deferred;
use metart_model::{Class, ClassAdapter, ClassKey, ClassRules, Function, TypeId};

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
    pub is_lazy: bool,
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
        let is_wanted = !declaration.is_unnamed() && !types.table.is_known(id);
        let is_selected = is_wanted && self.selection.is_own(declaration, &name);
        let (mut is_own, mut deferred) = (is_requested, None);
        if self.is_lazy && is_instance(declaration) {
            // Another library's instance has stubs too where the interface names it.
            let is_named = depth == 0 && self.headers.origin(declaration) == Origin::Foreign;
            if is_requested || is_selected || (is_wanted && is_named) {
                let is_small = lazy::is_small(ty);
                is_own &= is_small;
                deferred = (!is_own).then(|| Deferred { is_small, names: Vec::new() });
            }
        } else if is_selected && !is_own {
            is_own = !is_instance(declaration) || self.is_affordable(id, types.table);
        }

        let bases = self.layouts.bases(ty, declaration, &mut types.at(depth, Some(id)));
        for base in bases.iter().filter(|_| is_requested && is_own) {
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
        let ClassMembers { constructors, methods, statics, friends } = match &mut deferred {
            Some(deferred) => self.members.stubs(id, deferred, types),
            None => self.members.describe(id, is_own, depth, types),
        };
        if self.is_lazy
            && is_own
            && is_instance(declaration)
            && !self.sources.code.has_open_questions()
        {
            let nested = lazy::nested_names(declaration).into_iter();
            types
                .table
                .library
                .deferred
                .extend(nested.map(|it| (format!("{name}::{}", it.0), it.1)));
        }
        let is_layout_only = !is_own && deferred.is_none();
        let class = Class {
            key: match declaration.kind() {
                CursorKind::Class => ClassKey::Class,
                CursorKind::Union => ClassKey::Union,
                _ => ClassKey::Struct,
            },
            is_own,
            layout_only: is_layout_only
                .then(|| self.cure_for_layout_only(declaration, &name))
                .flatten(),
            deferred,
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

    /// Another library's container or smart pointer is known by its adapter alone, so it loses its stubs.
    pub fn prefer_adapter(&self, id: TypeId, class: &mut Class, table: &TypeTable<'tu>) {
        let (declaration, name) = (table[id].ty.declaration(), &table.library[id].name);
        let is_value = class.array.is_none()
            && class.adapter.as_ref().is_some_and(|it| !matches!(it, ClassAdapter::StandIn(_)));
        let foreign = declaration.filter(|&it| self.headers.origin(it) == Origin::Foreign);
        let is_plain = is_value && class.deferred.is_some() && !table[id].is_requested;
        if let Some(declaration) = foreign.filter(|_| is_plain) {
            class.layout_only = self.cure_for_layout_only(declaration, name);
            (class.deferred, class.constructors, class.methods) = Default::default();
        }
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
