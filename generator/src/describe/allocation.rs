//! Finds the allocation functions that a class declares, or that its language implies.

use crate::ast::{FunctionDecl, look_up};
use crate::clang::{CursorKind, File, Type, TypeClass};
use crate::codegen::{Calls, EntryTable, SpecialMember, Speller, Traits};
use crate::headers::{Headers, Origin};
use crate::symbols::Symbols;
use foldhash::HashSet;
use metart_model::{Access, Allocator, EntryId, Operators, Scalar};

pub struct Allocators<'a, 'tu> {
    pub headers: &'a Headers,
    pub symbols: Option<&'a Symbols>,
    pub speller: &'a Speller<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub traits: &'a Traits<'a, 'tu>,
    pub calls: &'a Calls<'a, 'tu>,
    /// Headers that declare C functions, and nothing of C++.
    pub c_headers: &'a HashSet<File<'tu>>,
}

impl<'tu> Allocators<'_, 'tu> {
    pub fn of(&self, class: Type<'tu>) -> Allocator {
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
    pub fn member_allocator(&self, class: Type<'tu>) -> Option<Operators> {
        let fields = class.fields();
        let mut stateless = fields.iter().map(|it| it.ty()).filter(|it| it.size() == Some(1));
        let allocator = stateless.find(|&it| {
            it.declaration().is_some()
                && ["allocate", "deallocate"].iter().all(|name| !look_up(it, name).is_empty())
        })?;
        let takes_count =
            look_up(allocator, "deallocate").iter().all(|it| it.arguments().len() > 1);
        let count = if takes_count { ", *(MetaSize*)argv[1]" } else { "" };
        let made = format!("{} allocator;", self.speller.spell(allocator).ok()?);
        let allocate = format!("{made} *(void**)result = allocator.allocate(*(MetaSize*)argv[0]);");
        let deallocate = format!(
            "{made} allocator.deallocate((decltype(allocator.allocate(0)))*(void**)argv[0]{count});"
        );
        Some(Operators {
            allocate: self.entries.thunk(&allocate).ok()?,
            deallocate: self.entries.thunk(&deallocate).ok()?,
        })
    }

    fn is_c_struct(&self, class: Type<'tu>) -> bool {
        let declaration = class.declaration().expect("it is a class");
        let mut blocks =
            std::iter::successors(declaration.lexical_parent(), |it| it.lexical_parent());
        let is_in_c = blocks.any(|block| block.kind() == CursorKind::Linkage)
            || declaration.location().file.is_some_and(|file| self.c_headers.contains(&file));
        is_in_c
            && self.headers.origin(declaration) != Origin::Standard
            && declaration.ancestors().all(|scope| scope.kind() != CursorKind::Namespace)
            && class.methods().iter().all(|method| method.is_implicit())
            && self.traits.is_trivial(class, SpecialMember::Destroy)
    }

    fn global_operators(&self, class: Type<'tu>, brackets: &str) -> Option<Operators> {
        let align = class.align().filter(|&align| align > 2 * size_of::<usize>());
        let align = align.map(|align| format!(", ::std::align_val_t({align})")).unwrap_or_default();
        let allocate =
            format!("*(void**)result = ::operator new{brackets}(*(MetaSize*)argv[0]{align});");
        let deallocate = format!("::operator delete{brackets}(*(void**)argv[0]{align});");
        Some(Operators {
            allocate: self.entries.thunk(&allocate).ok()?,
            deallocate: self.entries.thunk(&deallocate).ok()?,
        })
    }

    /// The class's own `operator new` and `operator delete`, if it has either.
    fn operators(&self, class: Type<'tu>, brackets: &str) -> Option<Operators> {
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
    fn overload(
        &self,
        class: Type<'tu>,
        name: &str,
    ) -> Option<(FunctionDecl<'tu>, Vec<&'static str>)> {
        let usual: &[&[&str]] = match name.starts_with("operator new") {
            true => &[&[], &["align"]],
            false => &[&[], &["size"], &["align"], &["size", "align"]],
        };
        let role = |ty: &Type| match ty.kind() {
            TypeClass::Scalar(Scalar::UnsignedLong) => "size",
            TypeClass::Enum if ty.spelling().ends_with("align_val_t") => "align",
            _ => "placement",
        };
        let roles = |decl: &FunctionDecl| {
            let required =
                decl.cursor.arguments().iter().filter(|it| it.initializer().is_none()).count();
            decl.parameters().iter().take(required).skip(1).map(role).collect::<Vec<_>>()
        };
        let is_over_aligned = class.align()? > 2 * size_of::<usize>();
        let decls =
            look_up(class, name).into_iter().map(|method| FunctionDecl::of(method, Some(class)));
        decls
            .filter(|decl| !decl.cursor.is_deleted())
            .map(|decl| (roles(&decl), decl))
            .filter_map(|(extra, decl)| {
                Some((usual.iter().position(|it| *it == extra)?, decl, extra))
            })
            .min_by_key(|(rank, _, extra)| (extra.contains(&"align") != is_over_aligned, *rank))
            .map(|(_, decl, extra)| (decl, extra))
    }

    /// A private one is used too if it is defined, since the library's own code uses it.
    fn operator(&self, class: Type<'tu>, name: &str) -> Option<EntryId> {
        let (decl, extra) = self.overload(class, name)?;
        let is_defined = decl.cursor.access() == Access::Public
            || decl.cursor.definition().is_some()
            || self.symbols.is_some_and(|it| it.defines(&decl.cursor.symbol()));
        is_defined.then_some(())?;
        if !extra.contains(&"align") && extra.len() + 1 == decl.parameters().len() {
            return self.calls.direct_entry(&decl).ok();
        }
        let align = class.align()?;
        let argument = |role: &&str| match *role {
            "size" => ", *(MetaSize*)argv[1]".to_owned(),
            _ => format!(", ::std::align_val_t({align})"),
        };
        let call = self.speller.spell(class).ok()? + "::" + name;
        let rest: String = extra.iter().map(argument).collect();
        let body = match decl.result().kind() {
            TypeClass::Void => format!("{call}(*(void**)argv[0]{rest});"),
            _ => format!("*(void**)result = {call}(*(MetaSize*)argv[0]{rest});"),
        };
        self.entries.thunk(&body).ok()
    }
}
