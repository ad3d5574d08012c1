//! Where the library would get the memory for an object.

use super::Builder;
use super::function::Site;
use super::traits::Member;
use crate::clang::{Cursor, Kind, Type, TypeKind as Shape};
use crate::classes::look_up;
use crate::headers::Origin;
use metart::model::{
    Access, Allocator, BufferAllocator, EntryId, Operators, Scalar, StandardKind, Target, TypeId,
    TypeKind,
};

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn allocator(&mut self, class: Type<'tu>) -> Allocator {
        match (self.operators(class, ""), self.operators(class, "[]")) {
            (Some(single), array) => Allocator::Own { single, array },
            (None, Some(array)) => match self.global_operators(class, "") {
                Some(single) => Allocator::Own { single, array: Some(array) },
                None => Allocator::Global,
            },
            (None, None) if self.is_c_struct(class) => Allocator::Malloc,
            (None, None) => Allocator::Global,
        }
    }

    /// The `allocate` and `deallocate` of an allocator with no state that the class has as a field.
    pub(super) fn member_allocator(&mut self, class: TypeId) -> Option<Operators> {
        let fields = self.slot(class).ty.fields();
        let mut stateless = fields.iter().map(|it| it.ty()).filter(|it| it.size() == Some(1));
        let allocator = stateless.find(|&it| {
            it.declaration().is_some()
                && ["allocate", "deallocate"].iter().all(|name| !look_up(it, name).is_empty())
        })?;
        let takes_count =
            look_up(allocator, "deallocate").iter().all(|it| it.arguments().len() > 1);
        let count = if takes_count { ", *(MetaSize*)argv[1]" } else { "" };
        let made = format!("{} allocator;", self.spell(allocator).ok()?);
        let allocate = format!("{made} *(void**)result = allocator.allocate(*(MetaSize*)argv[0]);");
        let deallocate = format!(
            "{made} allocator.deallocate((decltype(allocator.allocate(0)))*(void**)argv[0]{count});"
        );
        Some(Operators {
            allocate: self.thunk(&allocate).ok()?,
            deallocate: self.thunk(&deallocate).ok()?,
        })
    }

    pub(super) fn is_seen_with_malloc(&self, declaration: Cursor<'tu>) -> bool {
        self.header(declaration)
            .is_some_and(|it| self.context.usage.is_from_malloc(it, declaration))
    }

    /// Follows the header's `malloc` and `free`. `fields` are those that it uses them on.
    pub(super) fn adopt_malloc(&mut self, fields: &[(TypeId, usize)], is_recursive: &[bool]) {
        // Any link may be the first to reach a node, so there the class decides, not the field.
        for id in self.library.ids() {
            let is_node = is_recursive[id.0 as usize]
                && self.library.class(id).is_some_and(|it| !it.is_polymorphic);
            if is_node
                && self.library[id].lifecycle.allocator == Allocator::Global
                && self.slot(id).ty.declaration().is_some_and(|it| self.is_seen_with_malloc(it))
                && !self.has_smart_pointer(id)
            {
                self.def_mut(id).lifecycle.allocator = Allocator::Malloc;
            }
        }
        for &(owner, at) in fields {
            let field = &self.library.class(owner).expect("it has fields").fields[at];
            let TypeKind::Pointer(target) = self.library[field.ty.ty].kind else { continue };
            let rules = &field.rules;
            let has_extent = rules.length.is_some() || rules.end.is_some() || rules.string;
            let is_one = !has_extent && (rules.single || field.target == Target::One);
            let is_served =
                is_one && self.library[target.ty].lifecycle.allocator == Allocator::Malloc;
            let is_polymorphic = self.library.class(target.ty).is_some_and(|it| it.is_polymorphic);
            if rules.allocator.is_some() || is_served || (is_one && is_polymorphic) {
                continue;
            }
            let is_exact = is_one
                && rules.ty.is_none()
                && !self.library.ids().any(|id| id != target.ty && self.is_a(id, target.ty));
            let rules = &mut self.class_mut(owner).fields[at].rules;
            (rules.allocator, rules.operators) = (Some(BufferAllocator::Malloc), None);
            rules.single |= is_exact;
        }
    }

    fn has_smart_pointer(&self, id: TypeId) -> bool {
        self.library.types.iter().any(|def| match &def.kind {
            TypeKind::Standard(it) => matches!(
                it.kind,
                StandardKind::UniquePtr { target, .. } | StandardKind::SharedPtr { target, .. }
                    if target.ty == id
            ),
            _ => false,
        })
    }

    fn is_c_struct(&mut self, class: Type<'tu>) -> bool {
        let declaration = class.declaration().expect("it is a class");
        let mut blocks =
            std::iter::successors(declaration.lexical_parent(), |it| it.lexical_parent());
        let is_in_c = blocks.any(|block| block.kind() == Kind::Linkage)
            || declaration.location().file.is_some_and(|file| self.c_headers.contains(&file));
        is_in_c
            && self.origin(declaration) != Origin::Standard
            && declaration.ancestors().all(|scope| scope.kind() != Kind::Namespace)
            && class.methods().iter().all(|method| method.is_implicit())
            && self.is_trivial(class, Member::Destroy)
    }

    fn global_operators(&mut self, class: Type<'tu>, brackets: &str) -> Option<Operators> {
        let align = class.align().filter(|&align| align > 2 * size_of::<usize>());
        let align = align.map(|align| format!(", ::std::align_val_t({align})")).unwrap_or_default();
        let allocate =
            format!("*(void**)result = ::operator new{brackets}(*(MetaSize*)argv[0]{align});");
        let deallocate = format!("::operator delete{brackets}(*(void**)argv[0]{align});");
        Some(Operators {
            allocate: self.thunk(&allocate).ok()?,
            deallocate: self.thunk(&deallocate).ok()?,
        })
    }

    /// The class's own `operator new` and `operator delete`, if it has either.
    fn operators(&mut self, class: Type<'tu>, brackets: &str) -> Option<Operators> {
        let allocate = self.operator(class, &format!("operator new{brackets}"), &[&[], &["align"]]);
        let tails: [&[&str]; 4] = [&[], &["size"], &["align"], &["size", "align"]];
        let deallocate = self.operator(class, &format!("operator delete{brackets}"), &tails);
        match (allocate, deallocate) {
            (None, None) => None,
            (Some(allocate), Some(deallocate)) => Some(Operators { allocate, deallocate }),
            _ => self.global_operators(class, brackets).map(|global| Operators {
                allocate: allocate.unwrap_or(global.allocate),
                deallocate: deallocate.unwrap_or(global.deallocate),
            }),
        }
    }

    /// The overload that C++ picks, of those whose parameters after the first are one of `tails`.
    fn operator(&mut self, class: Type<'tu>, name: &str, tails: &[&[&str]]) -> Option<EntryId> {
        let align = class.align()?;
        let role = |ty: &Type| match ty.kind() {
            Shape::Scalar(Scalar::UnsignedLong) => "size",
            Shape::Enum if ty.spelling().ends_with("align_val_t") => "align",
            _ => "placement",
        };
        let tail = |site: &Site| site.parameters().iter().skip(1).map(role).collect::<Vec<_>>();
        let is_over_aligned = align > 2 * size_of::<usize>();
        let sites = look_up(class, name).into_iter().map(|method| Site::of(method, Some(class)));
        let (site, tail) = sites
            .filter(|site| !site.cursor.is_deleted() && site.access == Access::Public)
            .map(|site| (tail(&site), site))
            .filter_map(|(tail, site)| Some((tails.iter().position(|it| *it == tail)?, site, tail)))
            .min_by_key(|(rank, _, tail)| (tail.contains(&"align") != is_over_aligned, *rank))
            .map(|(_, site, tail)| (site, tail))?;
        if !tail.contains(&"align") {
            return self.direct_entry(&site).ok();
        }
        let size = if tail.contains(&"size") { "*(MetaSize*)argv[1], " } else { "" };
        let (call, rest) =
            (self.spell(class).ok()? + "::" + name, format!("{size}::std::align_val_t({align})"));
        let body = match site.result().kind() {
            Shape::Void => format!("{call}(*(void**)argv[0], {rest});"),
            _ => format!("*(void**)result = {call}(*(MetaSize*)argv[0], {rest});"),
        };
        self.thunk(&body).ok()
    }
}
