//! What lies at each offset of a class, padding included.

use metart_model::{Class, Field, Library, TypeDef, TypeId, TypeKind};

pub enum Content<'a> {
    VtablePointer,
    Base(TypeId),
    VirtualBase(TypeId),
    Field(&'a Field),
    Padding,
}

pub struct Part<'a> {
    pub offset: usize,
    pub size: usize,
    pub content: Content<'a>,
}

/// The parts of a complete object, by offset. An anonymous union or struct gives its members.
pub fn parts<'a>(library: &'a Library, ty: &TypeDef, class: &'a Class) -> Vec<Part<'a>> {
    let mut parts = bases(library, class);
    add_fields(library, class, 0, &mut parts);
    parts.sort_by_key(|part| part.offset);

    let mut padded = Vec::new();
    let mut end = 0;
    let mut parts = parts.into_iter().peekable();
    while let Some(mut part) = parts.next() {
        if matches!(part.content, Content::Base(_) | Content::VirtualBase(_)) {
            // As a base, a class gives up its tail padding and its own virtual bases.
            let next = parts.peek().map_or(ty.size, |next| next.offset);
            part.size = part.size.min(next.saturating_sub(part.offset));
        }
        padded.extend(padding(end, part.offset));
        end = end.max(part.offset + part.size);
        padded.push(part);
    }
    padded.extend(padding(end, ty.size));
    padded
}

fn padding<'a>(start: usize, end: usize) -> Option<Part<'a>> {
    (start < end).then(|| Part { offset: start, size: end - start, content: Content::Padding })
}

fn bases<'a>(library: &Library, class: &Class) -> Vec<Part<'a>> {
    let direct = class.bases.iter().filter(|base| !base.is_virtual);
    let direct = direct.map(|base| (base.ty, base.offset, Content::Base(base.ty)));
    let shared = class.virtual_bases.iter().map(|b| (b.ty, b.offset, Content::VirtualBase(b.ty)));
    let mut has_own_vtable_pointer = class.is_dynamic();
    let mut parts = Vec::new();
    for (ty, offset, content) in direct.chain(shared) {
        let is_dynamic = library.class(ty).is_some_and(Class::is_dynamic);
        has_own_vtable_pointer &= !(is_dynamic && offset == 0);
        parts.push(Part { offset, size: library[ty].size, content });
    }
    if has_own_vtable_pointer {
        parts.push(Part { offset: 0, size: size_of::<usize>(), content: Content::VtablePointer });
    }
    parts
}

fn add_fields<'a>(library: &'a Library, class: &'a Class, start: usize, parts: &mut Vec<Part<'a>>) {
    for field in &class.fields {
        let (ty, offset) = (&library[field.ty.ty], start + field.offset);
        match &ty.kind {
            TypeKind::Class(inner) if field.name.is_empty() => {
                add_fields(library, inner, offset, parts);
            }
            _ => {
                let bits = field.bits.map(|bits| usize::from(bits.shift) + usize::from(bits.width));
                let size = bits.map_or(ty.size, |bits| bits.div_ceil(8));
                parts.push(Part { offset, size, content: Content::Field(field) });
            }
        }
    }
}
