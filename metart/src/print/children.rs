//! What lies inside a value, and which of its pointers may be followed.

use super::{Style, probe};
use crate::model::{self, ClassKey, CompositeFamily, Target};
use crate::number::BitField;
use crate::standard::Adapter;
use crate::{Arg, Form, Live, Shape, Subobject, Type, container};

/// What is known of the pointers in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// A pointer leads to one object, or to a C string.
    Single,
    /// It may lead to an array, or to nothing.
    Unknown,
    /// The value is a member of a union, so its bytes may be another member's.
    Inactive,
}

impl Trust {
    fn single_if(is_single: bool) -> Trust {
        if is_single { Trust::Single } else { Trust::Unknown }
    }

    /// For what a caller holds: a pointer to an object or to text is taken at its word.
    pub fn of_result(shape: Shape) -> Trust {
        let target = shape.pointed().map_or(shape.ty, |it| it.ty);
        Trust::single_if(target.is_class() || container::is_text(shape))
    }

    pub(super) fn of_element(ty: Type) -> Trust {
        Trust::single_if(ty.flattened().0.pointee().is_some_and(|it| it.ty.is_class()))
    }

    pub(super) fn of_smart(ty: Type) -> Trust {
        Trust::single_if(match ty.adapter() {
            Some(Adapter::Unique(pointer)) => !pointer.is_array(),
            Some(Adapter::Shared(pointer)) => !pointer.is_array(),
            _ => false,
        })
    }

    fn of_field(field: &model::Field<Live>) -> Trust {
        let rules = &field.rules;
        let is_many = rules.length.is_some() || rules.end.is_some() || rules.skip;
        Trust::single_if(!is_many && (rules.single || rules.string || field.target == Target::One))
    }
}

/// A field, an element or a part.
pub struct Child<'a> {
    /// `count_`, `Base::count_` if that is shadowed, `[3]` or `["key"]`.
    pub label: String,
    pub value: Arg<'a>,
    pub trust: Trust,
}

/// The first children of a value, and how many it has.
pub struct Children<'a> {
    pub listed: Vec<Child<'a>>,
    pub total: usize,
}

impl<'a> Child<'a> {
    /// What it points to, as its dynamic class, if it is a pointer that may be followed.
    ///
    /// # Safety
    /// As for [`Arg::print_with`].
    pub unsafe fn target(&self) -> Option<Arg<'a>> {
        let (pointer, trust) = match self.trust {
            Trust::Inactive => return None,
            trust => container::smart_pointer(self.value)
                .map_or((self.value.loaded(), trust), |it| (it, Trust::of_smart(self.value.ty()))),
        };
        let may_follow = trust == Trust::Single && pointer.form() == Form::Pointer;
        if !may_follow || !probe::is_object(pointer.ty(), pointer.address()) {
            return None;
        }
        // SAFETY: passed on from the caller.
        unsafe { pointer.object() }.ok().map(Arg::most_derived)
    }
}

/// The member of a union that its `tag` in `owner` selects, if any. `None` if no rule says.
fn active_member(
    owner: Arg,
    union: &model::Field<Live>,
) -> Option<Option<&'static model::Field<Live>>> {
    let tag = owner.field_named(union.rules.tag.as_ref()?).ok()?.read(owner).ok()?;
    let tag = tag.number()?.to_integer()?;
    let (_, name) = union.rules.cases.iter().find(|(value, _)| *value == tag)?;
    let member =
        union.ty.ty.class()?.fields.iter().find(|it| it.name == *name && it.bits.is_none());
    (name.is_empty() || member.is_some()).then_some(member.filter(|_| !name.is_empty()))
}

/// The fields of `part`, or of an anonymous member of it, which lies at `at`.
unsafe fn fields<'a>(
    part: &Subobject,
    ty: Type,
    at: Arg<'a>,
    trust: Trust,
    found: &mut Vec<(Child<'a>, Type)>,
) {
    let Some(class) = ty.class() else { return };
    let is_inactive = trust == Trust::Inactive || class.key == ClassKey::Union;
    for field in &class.fields {
        let trust = if is_inactive { Trust::Inactive } else { Trust::of_field(field) };
        // SAFETY: the field lies in the live object.
        unsafe {
            let place = at.part(field.ty.ty, at.address().add(field.offset), field.ty.is_const);
            if let Some(active) = active_member(at, field).filter(|_| !is_inactive) {
                found.extend(active.map(|member| {
                    let value = place.part(member.ty.ty, place.address(), member.ty.is_const);
                    let label =
                        [&*field.name, &member.name].join(".").trim_start_matches('.').to_owned();
                    (Child { label, value, trust: Trust::of_field(member) }, part.ty)
                }));
                continue;
            }
            let (value, trust) =
                match (field.bits.zip(field.ty.ty.storage_scalar()), field.ty.ty.referent()) {
                    _ if field.name.is_empty() => {
                        fields(part, field.ty.ty, place, trust, found);
                        continue;
                    }
                    (Some((bits, scalar)), _) => {
                        let bits = BitField::from(bits)
                            .read(place.address(), scalar.repr() == model::Repr::Signed);
                        (Arg::immediate(field.ty.ty, bits as u128), trust)
                    }
                    // As a pointer, so that it is probed and its cycles are marked.
                    (_, Some(_)) => {
                        let target = place.referred();
                        let trust = if is_inactive {
                            trust
                        } else {
                            Trust::single_if(
                                target.ty().scalar().is_none_or(|it| !container::is_character(it)),
                            )
                        };
                        (Arg::pointer(target.ty(), target.address(), target.is_const()), trust)
                    }
                    _ => (place, trust),
                };
            found.push((Child { label: field.name.clone(), value, trust }, part.ty));
        }
    }
}

/// Those of the bases come first, as they are constructed.
unsafe fn members<'a>(object: Arg<'a>, trust: Trust) -> Option<Vec<Child<'a>>> {
    object.ty().confirm().ok()?;
    let mut parts: Vec<_> = object.ty().subobjects().iter().collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.depth()));
    let mut found = Vec::new();
    for part in
        parts.into_iter().filter(|it| trust != Trust::Inactive || it.fixed_offset().is_some())
    {
        // SAFETY: the part is one of the live object's own.
        unsafe {
            let at = object.part(part.ty, part.locate(object.address()).ok()?, false);
            match part.ty.adapter() {
                None => fields(part, part.ty, at, trust, &mut found),
                Some(Adapter::Composite(
                    CompositeFamily::SharedFromThis | CompositeFamily::Empty,
                    _,
                )) => {}
                Some(_) => {
                    found.push((Child { label: part.ty.to_string(), value: at, trust }, part.ty))
                }
            }
        }
    }
    let mut later = foldhash::HashSet::default();
    for (child, owner) in found.iter_mut().rev() {
        if !later.insert(child.label.clone()) {
            child.label = format!("{owner}::{}", child.label);
        }
    }
    Some(found.into_iter().map(|(child, _)| child).collect())
}

/// The first `limit` fields, elements or parts of an object. `None` if it has no such thing.
///
/// # Safety
/// As for [`Arg::print_with`].
pub unsafe fn children<'a>(value: Arg<'a>, trust: Trust, limit: usize) -> Option<Children<'a>> {
    // SAFETY: passed on from the caller.
    unsafe { children_in(value, trust, 0..limit) }
}

/// Like [`children`], for those at some positions.
///
/// # Safety
/// As for [`Arg::print_with`].
pub unsafe fn children_in<'a>(
    value: Arg<'a>,
    trust: Trust,
    range: std::ops::Range<usize>,
) -> Option<Children<'a>> {
    if value.shape.is_place() && value.ty().class().is_some() {
        // SAFETY: a place is a live object of its type.
        let mut listed = unsafe { members(value, trust) }?;
        let total = listed.len();
        listed.truncate(range.end);
        listed.drain(..range.start.min(listed.len()));
        return Some(Children { listed, total });
    }
    let is_standard = value.ty().standard().is_some();
    if (is_standard && trust == Trust::Inactive)
        || container::contiguous(value).is_some_and(|it| !probe::is_readable_run(it))
    {
        return None;
    }
    let items: Box<dyn ExactSizeIterator<Item = Arg<'a>>> =
        match (value.items(), container::elements(value)) {
            (Some(items), _) => Box::new(items.iter().copied()),
            (_, Ok(elements)) => elements,
            _ => Box::new(container::parts(value)?),
        };
    let (total, is_map) = (items.len(), container::is_map(value) == Some(true));
    let child = |(index, item): (usize, Arg<'a>)| {
        let entry =
            container::nth(item, 0).ok().zip(container::nth(item, 1).ok()).filter(|_| is_map);
        let style = Style {
            depth: 2,
            values: 16,
            width: usize::MAX,
            follows_pointers: false,
            ..Style::default()
        };
        // SAFETY: no pointer is followed.
        let key =
            entry.map_or_else(|| index.to_string(), |(key, _)| unsafe { key.print_with(style) });
        let value = entry.map_or(item, |(_, mapped)| mapped);
        let trust = if is_standard { Trust::of_element(value.ty()) } else { trust };
        Child { label: format!("[{key}]"), value, trust }
    };
    let listed = items.enumerate().take(range.end).skip(range.start).map(child).collect();
    Some(Children { listed, total })
}
