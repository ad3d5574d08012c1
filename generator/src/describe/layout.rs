//! A class's bases and fields, and the checks that confirm their offsets.

use super::interner::Interner;
use super::sources::Sources;
use crate::ast::{anonymous_record, virtual_bases};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::codegen::{CodeWriter, EntryTable, LayoutChecks, Queries, Speller};
use metart_model::{Access, Base, Bits, Field, FieldRules, Scalar, Target, VirtualBase};

pub struct Layouts<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub checks: &'a LayoutChecks<'a, 'tu>,
    pub sources: &'a Sources<'a>,
}

impl<'tu> Layouts<'_, 'tu> {
    pub fn virtual_bases(
        &self,
        ty: Type<'tu>,
        declaration: Cursor<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Vec<VirtualBase> {
        let describe = |base: Cursor<'tu>| {
            let offset = declaration.base_offset(base).map(|bits| bits / 8);
            let offset = offset.or_else(|| self.indirect_offset(ty, base.ty())).unwrap_or_default();
            VirtualBase { ty: types.intern(base.ty()), offset }
        };
        virtual_bases(ty).into_iter().map(describe).collect()
    }

    /// libclang gives only the offsets of direct bases, but it can fold a cast of a known object.
    fn indirect_offset(&self, class: Type<'tu>, base: Type<'tu>) -> Option<usize> {
        class.declaration().filter(|declaration| !declaration.is_abstract())?;
        let (class, base) =
            (self.speller.spell(class).ok()?, self.speller.spell(base.unqualified()).ok()?);
        let object = self.code.declare("object", &format!("extern {class} @;")).ok()?;
        let distance = format!(
            "(char*)({base}*)__builtin_addressof({object}) - (char*)__builtin_addressof({object})"
        );
        self.queries
            .integer(&format!("__builtin_constant_p({distance}) ? {distance} : -1"))?
            .try_into()
            .ok()
    }

    pub fn bases(
        &self,
        ty: Type<'tu>,
        declaration: Cursor<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Vec<Base> {
        let bases = ty.bases();
        let describe = |base: &Cursor<'tu>| {
            let offset = declaration.base_offset(*base).unwrap_or_default() / 8;
            let is_virtual = base.is_virtual_base();
            let spelled =
                self.speller.spell(ty).ok().zip(self.speller.spell(base.ty().unqualified()).ok());
            let upcast = spelled.and_then(|(class, base)| {
                // An only base that comes first has nowhere else to be.
                if bases.len() == 1 && offset == 0 && !is_virtual {
                    self.checks.confirm(ty, &format!("__is_base_of({base}, {class})"));
                    return None;
                }
                self.entries
                    .plain_thunk(&format!("*(void**)result = ({base}*)({class}*)self;"))
                    .ok()
            });
            Base { ty: types.intern(base.ty()), access: base.access(), is_virtual, offset, upcast }
        };
        bases.iter().map(describe).collect()
    }

    pub fn field(
        &self,
        owner: Type<'tu>,
        field: Cursor<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> Option<Field> {
        let name = if anonymous_record(field).is_some() { String::new() } else { field.name() };
        let (position, width) = (field.field_offset()?, field.bit_width());
        if name.is_empty() && width.is_some() {
            return None;
        }
        let bits = width.map(|width| {
            // No pointer to member reaches a bit-field, so a private one cannot be confirmed.
            let class = self.speller.spell(owner).ok().filter(|_| field.access() == Access::Public);
            let read = |class| format!("*(MetaSize*)result = MetaSize((({class}*)self)->{name});");
            let probe = class.and_then(|class| self.entries.plain_thunk(&read(class)).ok());
            let width = width.min(8 * field.ty().size().unwrap_or(1));
            Bits { shift: (position % 8) as u8, width: width as u8, probe }
        });
        Some(Field {
            name,
            ty: types.qualified(field.ty()),
            access: field.access(),
            is_mutable: field.is_mutable(),
            offset: position / 8,
            bits,
            target: Target::Unknown,
            is_storage: is_storage(field),
            is_address: is_address(field.ty()),
            measured: crate::ast::measured(field),
            rules: FieldRules::default(),
            source: self.sources.of(field),
        })
    }

    pub fn confirm(&self, class: Type<'tu>) {
        if !self.code.has_open_questions() {
            self.confirm_fields(class, class, 0);
        }
    }

    /// `part` is `class` itself, or an anonymous member of it that lies at `start`.
    fn confirm_fields(&self, class: Type<'tu>, part: Type<'tu>, start: usize) {
        for field in part.fields().into_iter().filter(|field| field.bit_width().is_none()) {
            let offset = start + field.field_offset().unwrap_or_default() / 8;
            match anonymous_record(field) {
                Some(inner) => self.confirm_fields(class, inner.ty(), offset),
                None => self.checks.confirm_field(class, field, offset),
            }
        }
    }
}

/// Whether a type, or an element or an argument of it, is one of the standard's integers for addresses.
fn is_address(ty: Type) -> bool {
    // libclang gives no declaration for a name that `using` brought in, as `std::uintptr_t`.
    let spelling = ty.spelling();
    match ty.declaration().filter(|it| it.kind() == CursorKind::Alias) {
        _ if matches!(spelling.rsplit([' ', ':']).next(), Some("uintptr_t" | "intptr_t")) => true,
        Some(alias) if is_address(alias.aliased()) => true,
        _ => ty
            .element()
            .into_iter()
            .chain(ty.template_arguments().into_iter().flatten())
            .any(is_address),
    }
}

/// Whether a field is raw storage for objects: aligned bytes, or a `std::aligned_storage`.
fn is_storage(field: Cursor) -> bool {
    let (ty, leaf) = (field.ty().canonical(), field.ty().leaf());
    let is_byte = matches!(
        leaf.kind(),
        TypeClass::Scalar(Scalar::Char | Scalar::UnsignedChar | Scalar::SignedChar)
    ) || (leaf.kind() == TypeClass::Enum && leaf.spelling() == "std::byte");
    let is_aligned = || field.children().iter().any(|child| child.kind() == CursorKind::Aligned);
    let is_made_for_it = || {
        let mut scopes = leaf.declaration().into_iter().flat_map(|it| it.ancestors().chain([it]));
        scopes.any(|it| ["aligned_storage", "aligned_union"].contains(&it.name().as_str()))
    };
    (ty.kind() == TypeClass::Array && is_byte && is_aligned())
        || (leaf.kind() == TypeClass::Record && is_made_for_it())
}
