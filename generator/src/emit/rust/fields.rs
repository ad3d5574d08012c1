//! The struct of a class, and the methods that reach the public fields which are not Rust fields.

use super::docs;
use super::names::{Taken, identifier, snake};
use super::overloads::extended;
use super::registers::Registers;
use super::types::{Kind, Types, reference};
use metart_model::{Access, ClassKey, Field, Repr, Scalar, TypeId, TypeKind};

/// A field of the class, of one of its bases, or of an anonymous member.
struct Member<'a> {
    field: &'a Field,
    /// The class, or the virtual base, from which `offset` counts.
    origin: TypeId,
    offset: usize,
    is_public: bool,
    /// It shares its bytes with a member of a union for which not all bytes are valid.
    may_be_inactive: bool,
    /// Its name, if it is a field of the Rust struct.
    native: Option<String>,
}

pub struct Layout<'a> {
    types: &'a Types<'a>,
    id: TypeId,
    members: Vec<Member<'a>>,
}

impl<'a> Layout<'a> {
    pub fn of(types: &'a Types<'a>, id: TypeId) -> Self {
        let mut layout = Layout { types, id, members: Vec::new() };
        layout.collect(id, id, 0, true, false);
        let is_plain = types.kind(id) == Kind::Plain;
        let bases = if is_plain { types.ancestors(id) } else { types.repeated_bases(id) };
        for base in bases {
            let (origin, offset) = base.fixed_offset().map_or((base.id, 0), |it| (id, it));
            layout.collect(base.id, origin, offset, base.is_public, false);
        }
        let mut seen = Taken::default();
        layout.members.iter_mut().for_each(|it| it.is_public &= seen.take(&it.field.name));
        if is_plain {
            layout.members.sort_by_key(|it| it.offset);
            layout.choose_native_fields();
        }
        layout
    }

    fn collect(
        &mut self,
        class: TypeId,
        origin: TypeId,
        start: usize,
        is_public: bool,
        may_be_inactive: bool,
    ) {
        let Some(def) = self.types.library.class(class) else { return };
        let may_be_inactive =
            may_be_inactive || (def.key == ClassKey::Union && !self.is_numbers(class));
        for field in &def.fields {
            let (offset, is_public) =
                (start + field.offset, is_public && field.access == Access::Public);
            match field.name.is_empty() {
                true => self.collect(field.ty.ty, origin, offset, is_public, may_be_inactive),
                false => self.members.push(Member {
                    field,
                    origin,
                    offset,
                    is_public,
                    may_be_inactive,
                    native: None,
                }),
            }
        }
    }

    /// Whether any bytes are a valid value of it.
    fn is_numbers(&self, id: TypeId) -> bool {
        let is_number = |id: &TypeId| match self.types.kind(*id) {
            Kind::Number(scalar) => !matches!(scalar.repr(), Repr::Bool | Repr::Null),
            kind => matches!(kind, Kind::Enum | Kind::Plain | Kind::Array(..)),
        };
        self.types.pointers.contents(id).parts.iter().all(is_number)
    }

    fn size(&self, member: &Member) -> usize {
        let bytes = |bits: metart_model::Bits| usize::from(bits.shift + bits.width).div_ceil(8);
        member.field.bits.map_or(self.types.library[member.field.ty.ty].size, bytes)
    }

    fn is_aligned(&self, member: &Member) -> bool {
        let align = self.types.library[member.field.ty.ty].align.max(1);
        member.offset.is_multiple_of(align) && align <= self.types.library[self.id].align
    }

    fn choose_native_fields(&mut self) {
        let (types, mut taken, mut end) = (self.types, Taken::default(), 0);
        for at in 0..self.members.len() {
            let (member, next) = (&self.members[at], self.members.get(at + 1));
            let (ty, size) = (member.field.ty.ty, self.size(member));
            // Rust would write over a neighbour that lies in this one's padding.
            let overlaps = next.is_some_and(|it| it.offset < member.offset + size)
                && types.kind(ty).is_class()
                && !types.is_writable_base(ty);
            let is_native = member.is_public
                && member.offset >= end
                && member.field.bits.is_none()
                && types.kind(ty).is_value()
                && self.is_aligned(member)
                && !(types.is_raw(ty) || member.may_be_inactive || overlaps);
            if is_native {
                end = member.offset + size;
                self.members[at].native =
                    Some(taken.unique(identifier(&snake(&member.field.name))));
            }
        }
    }

    fn documented(&self, member: &Member, name: &str, notes: &[String]) -> String {
        docs::comment(&member.field.source.doc, notes) + &docs::alias(&member.field.name, name)
    }

    /// The struct, with assertions of its layout.
    pub fn definition(&self) -> String {
        let (types, def) = (self.types, &self.types.library[self.id]);
        let name = &types.names.of(self.id).name;
        if types.kind(self.id) == Kind::Opaque {
            return format!("#[repr(C)]\npub struct {name} {{\n    __opaque: rt::Opaque,\n}}\n");
        }
        // What Rust cannot see is passed in the same registers as in C++.
        let (filler, unit) = match types.registers(self.id) {
            Some(Registers::Floats(float, _)) => (types.number(float), float.size()),
            _ => ("u8".to_owned(), 1),
        };
        let (mut fields, mut checks, mut end, mut align) =
            (String::new(), String::new(), 0usize, 1);
        let hidden = |from: usize, to: usize, next_align: usize| {
            let is_there = |it: &Member| {
                it.native.is_none() && it.offset < to && it.offset + self.size(it) > from
            };
            let is_padding = from.next_multiple_of(next_align) == to
                && !self.members.iter().any(is_there)
                && self.has_only_listed_members();
            match is_padding || from == to {
                true => String::new(),
                false => format!(
                    "__hidden{from}: [rt::MaybeUninit<{filler}>; {}],\n",
                    (to - from) / unit
                ),
            }
        };
        for member in &self.members {
            let (Some(field), ty) = (&member.native, member.field.ty.ty) else { continue };
            fields += &hidden(end, member.offset, types.library[ty].align);
            fields += &self.documented(member, field, &[]);
            fields += &format!("pub {field}: {},\n", types.spell(ty, "'a"));
            checks += &format!(
                "    assert!(rt::offset_of!({}, {field}) == {});\n",
                types.spell(self.id, "'_"),
                member.offset
            );
            (end, align) = (member.offset + self.size(member), align.max(types.library[ty].align));
        }
        fields += &hidden(end, def.size, def.align);
        let has_lifetime = types.has_lifetime(self.id);
        let shows_lifetime =
            self.members.iter().any(|it| it.native.is_some() && types.has_lifetime(it.field.ty.ty));
        if has_lifetime && !shows_lifetime {
            fields += "__borrows: rt::Borrows<'a>,\n";
        }
        format!(
            "#[derive(rt::Clone, rt::Copy)]\n#[repr(C{})]\npub struct {name}{} {{\n{}}}\n{}",
            if align < def.align { format!(", align({})", def.align) } else { String::new() },
            if has_lifetime { "<'a>" } else { "" },
            super::indented(&fields),
            if checks.is_empty() { checks } else { format!("const _: () = {{\n{checks}}};\n") },
        )
    }

    /// Whether `members` lack nothing: no base is repeated, or is a standard class.
    fn has_only_listed_members(&self) -> bool {
        fn count(types: &Types, id: TypeId) -> Option<usize> {
            types.library.class(id)?.bases.iter().map(|it| Some(1 + count(types, it.ty)?)).sum()
        }
        count(self.types, self.id) == Some(self.types.ancestors(self.id).len())
    }

    pub fn accessors(&self, taken: &mut Taken) -> Vec<String> {
        let members = self.members.iter().filter(|it| it.is_public && it.native.is_none());
        members.flat_map(|it| self.accessors_of(it, taken)).collect()
    }

    fn accessors_of(&self, member: &Member, taken: &mut Taken) -> Vec<String> {
        let (types, field, id) = (self.types, member.field, member.field.ty.ty);
        let stem = identifier(&snake(&field.name));
        let setter = |stem: &str| format!("set_{}", extended(stem, "").trim_end_matches('_'));
        // A method of the same name has the first claim.
        let is_free =
            [stem.clone(), setter(&stem), extended(&stem, "mut")].iter().all(|it| !taken.has(it));
        let stem = if is_free { stem } else { extended(&stem, "field") };
        let at = |is_mutable| {
            let origin = types.base_address(self.id, member.origin, is_mutable).unwrap_or_default();
            format!("{origin}.add({})", member.offset)
        };
        let inactive =
            member.may_be_inactive.then_some("It is the member of its union that is in use.");
        let points = (types.borrows(id) || types.is_raw(id))
            .then_some("What it is made to point to is valid for as long as the library uses it.");
        let mut method = |name: String, condition: Option<&str>, rest: String, body: String| {
            let name = taken.unique(name);
            let mut notes = vec![format!("The field {}.", docs::code(&field.name))];
            notes.extend(condition.iter().flat_map(|it| ["# Safety".to_owned(), (*it).to_owned()]));
            let qualifier = if condition.is_some() { "unsafe " } else { "" };
            format!(
                "{}#[inline]\npub {qualifier}fn {name}{rest} {{\n    unsafe {{ {body} }}\n}}\n",
                self.documented(member, &name, &notes)
            )
        };
        let (kind, ty, value) = (types.kind(id), types.spell(id, "'_"), types.names.local("value"));
        let is_copied = kind.is_number()
            || (types.is_raw(id) && !matches!(kind, Kind::Elements(..)))
            || (kind.is_value() && !self.is_aligned(member));
        let (getter, changer) = match (field.bits, kind) {
            (Some(bits), _) => {
                let (scalar, is_enum) = match &types.library[id].kind {
                    TypeKind::Enum(def) => (def.underlying, true),
                    TypeKind::Scalar(scalar) => (*scalar, false),
                    _ => return Vec::new(),
                };
                let (place, number) = (
                    format!("rt::bit_field({}, {})", bits.shift, bits.width),
                    types.number(scalar),
                );
                let cast =
                    if scalar == Scalar::Bool { "!= 0".to_owned() } else { format!("as {number}") };
                let read =
                    format!("{place}.read({}, {}) {cast}", at(false), number.starts_with('i'));
                let (read, inner) =
                    if is_enum { (format!("{ty}({read})"), ".0") } else { (read, "") };
                let write = format!("{place}.write({}, {value}{inner} as i128)", at(true));
                (
                    (format!("(&self) -> {ty}"), read),
                    (setter(&stem), format!("(&mut self, {value}: {ty})"), write),
                )
            }
            _ if is_copied => {
                let read = format!("{}.cast::<{ty}>().read_unaligned()", at(false));
                let write = format!("{}.cast::<{ty}>().write_unaligned({value})", at(true));
                (
                    (format!("(&self) -> {ty}"), read),
                    (setter(&stem), format!("(&mut self, {value}: {ty})"), write),
                )
            }
            (_, Kind::Elements(element, Some(len))) if types.kind(element) == Kind::Opaque => {
                let (index, size) = (types.names.local("index"), types.library[element].size);
                let nth = |is_mutable| {
                    format!(
                        "assert!({index} < {len}); {}",
                        reference(
                            &format!("*{}.add({index} * {size}).cast()", at(is_mutable)),
                            is_mutable,
                            "'_"
                        )
                    )
                };
                let exclusive = (
                    extended(&stem, "mut"),
                    format!("(&mut self, {index}: usize) -> &mut {ty}"),
                    nth(true),
                );
                ((format!("(&self, {index}: usize) -> &{ty}"), nth(false)), exclusive)
            }
            (_, Kind::Elements(..)) => {
                let exclusive = (
                    extended(&stem, "mut"),
                    format!("(&mut self) -> *mut {ty}"),
                    format!("{}.cast()", at(true)),
                );
                ((format!("(&self) -> *const {ty}"), format!("{}.cast()", at(false))), exclusive)
            }
            _ => {
                let exclusive = (
                    extended(&stem, "mut"),
                    format!("(&mut self) -> &mut {ty}"),
                    format!("&mut *{}.cast()", at(true)),
                );
                ((format!("(&self) -> &{ty}"), format!("&*{}.cast()", at(false))), exclusive)
            }
        };
        let mut all = vec![method(stem.clone(), inactive, getter.0, getter.1)];
        if !field.ty.is_const && !matches!(kind, Kind::Reference { .. }) {
            all.push(method(
                changer.0,
                points.filter(|_| kind != Kind::Opaque).or(inactive),
                changer.1,
                changer.2,
            ));
        }
        all
    }
}
