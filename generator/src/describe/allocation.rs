//! Where the library would get the memory for an object.

use super::Builder;
use super::function::Site;
use super::traits::Member;
use crate::clang::{Cursor, Kind, Type, TypeKind as Shape};
use crate::classes::look_up;
use crate::headers::Origin;
use foldhash::HashSet;
use metart_model::{
    Access, Allocator, BufferAllocator, EntryId, Operators, Scalar, StandardKind, TypeDef, TypeId,
    TypeKind,
};

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn allocator(&mut self, class: Type<'tu>) -> Allocator {
        let (single, array) = (self.operators(class, ""), self.operators(class, "[]"));
        let is_array_sized =
            self.overload(class, "operator delete[]").is_some_and(|it| it.1.contains(&"size"));
        let is_placed = !look_up(class, "operator new").is_empty()
            && self.operator(class, "operator new").is_none();
        match (single, array) {
            (Some(_), _) if is_placed => Allocator::Placement,
            (None, None) if self.is_c_struct(class) => Allocator::Malloc,
            (None, None) => Allocator::Global,
            _ => match single.or_else(|| self.global_operators(class, "")) {
                Some(single) => Allocator::Own { single, array, is_array_sized },
                None => Allocator::Global,
            },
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

    /// Follows the header's `malloc` and `free`, and its `new` and `delete`. `fields` are those that
    /// it uses the former on.
    pub(super) fn adopt_malloc(&mut self, fields: &[(TypeId, usize)], is_recursive: &[bool]) {
        let deleted = self.deleted_by_smart_pointers();
        for id in self.library.ids() {
            let Some((class, declaration)) =
                self.library.class(id).zip(self.slot(id).ty.declaration())
            else {
                continue;
            };
            let is_seen_with_new = deleted.contains(&id)
                || self
                    .header(declaration)
                    .is_some_and(|it| self.context.usage.is_from_new(it, declaration));
            // Any link may be the first to reach a node, so there the class decides, not the field.
            let is_node = is_recursive[id.0 as usize] && !class.is_polymorphic;
            let shown = match self.library[id].lifecycle.allocator {
                Allocator::Malloc if is_seen_with_new => Allocator::Global,
                Allocator::Global
                    if is_node && !is_seen_with_new && self.is_seen_with_malloc(declaration) =>
                {
                    Allocator::Malloc
                }
                allocator => allocator,
            };
            self.def_mut(id).lifecycle.allocator = match self.slot(id).allocator {
                Some(BufferAllocator::Malloc) => Allocator::Malloc,
                Some(_) if shown == Allocator::Malloc => Allocator::Global,
                _ => shown,
            };
        }
        for &(owner, at) in fields {
            let field = &self.library.class(owner).expect("it has fields").fields[at];
            let TypeKind::Pointer(target) = self.library[field.ty.ty].kind else { continue };
            let rules = &field.rules;
            let has_extent = rules.length.is_some() || rules.end.is_some() || rules.string;
            let class_decides = self.library[target.ty].lifecycle.allocator == Allocator::Malloc
                || self.library.class(target.ty).is_some_and(|it| it.is_polymorphic);
            if rules.allocator.is_none() && (has_extent || !class_decides) {
                let rules = &mut self.class_mut(owner).fields[at].rules;
                (rules.allocator, rules.operators) = (Some(BufferAllocator::Malloc), None);
            }
        }
    }

    /// The types that a `unique_ptr` frees with `delete`.
    fn deleted_by_smart_pointers(&self) -> HashSet<TypeId> {
        let target = |def: &TypeDef| match &def.kind {
            TypeKind::Standard(it) => match it.kind {
                StandardKind::UniquePtr { target, deleter: None, .. } => Some(target.ty),
                _ => None,
            },
            _ => None,
        };
        self.library.types.iter().filter_map(target).collect()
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
        let allocate = self.operator(class, &format!("operator new{brackets}"));
        let deallocate = self.operator(class, &format!("operator delete{brackets}"));
        match (allocate, deallocate) {
            (None, None) => None,
            (Some(allocate), Some(deallocate)) => Some(Operators { allocate, deallocate }),
            _ => self.global_operators(class, brackets).map(|global| Operators {
                allocate: allocate.unwrap_or(global.allocate),
                deallocate: deallocate.unwrap_or(global.deallocate),
            }),
        }
    }

    /// The overload that a plain `new` or `delete` picks, and the roles of the parameters after its
    /// first that have no default.
    fn overload(&self, class: Type<'tu>, name: &str) -> Option<(Site<'tu>, Vec<&'static str>)> {
        let tails: &[&[&str]] = match name.starts_with("operator new") {
            true => &[&[], &["align"]],
            false => &[&[], &["size"], &["align"], &["size", "align"]],
        };
        let role = |ty: &Type| match ty.kind() {
            Shape::Scalar(Scalar::UnsignedLong) => "size",
            Shape::Enum if ty.spelling().ends_with("align_val_t") => "align",
            _ => "placement",
        };
        let tail = |site: &Site| {
            let given =
                site.cursor.arguments().iter().filter(|it| it.initializer().is_none()).count();
            site.parameters().iter().take(given).skip(1).map(role).collect::<Vec<_>>()
        };
        let is_over_aligned = class.align()? > 2 * size_of::<usize>();
        let sites = look_up(class, name).into_iter().map(|method| Site::of(method, Some(class)));
        sites
            .filter(|site| !site.cursor.is_deleted())
            .map(|site| (tail(&site), site))
            .filter_map(|(tail, site)| Some((tails.iter().position(|it| *it == tail)?, site, tail)))
            .min_by_key(|(rank, _, tail)| (tail.contains(&"align") != is_over_aligned, *rank))
            .map(|(_, site, tail)| (site, tail))
    }

    /// A private one serves too if it is defined, since the library's own code uses it.
    fn operator(&mut self, class: Type<'tu>, name: &str) -> Option<EntryId> {
        let (site, tail) = self.overload(class, name)?;
        let is_defined = site.cursor.access() == Access::Public
            || site.cursor.definition().is_some()
            || self.context.symbols.is_some_and(|it| it.defines(&site.cursor.symbol()));
        is_defined.then_some(())?;
        if !tail.contains(&"align") && tail.len() + 1 == site.parameters().len() {
            return self.direct_entry(&site).ok();
        }
        let align = class.align()?;
        let argument = |role: &&str| match *role {
            "size" => ", *(MetaSize*)argv[1]".to_owned(),
            _ => format!(", ::std::align_val_t({align})"),
        };
        let call = self.spell(class).ok()? + "::" + name;
        let rest: String = tail.iter().map(argument).collect();
        let body = match site.result().kind() {
            Shape::Void => format!("{call}(*(void**)argv[0]{rest});"),
            _ => format!("*(void**)result = {call}(*(MetaSize*)argv[0]{rest});"),
        };
        self.thunk(&body).ok()
    }
}
