//! What lies inside a value, and which of its pointers may be followed.

use super::{Printer, Style};
use crate::heap::Heap;
use crate::layout::{self, Layout, LayoutKind, Proof};
use crate::model::{self, ClassKey, CompositeFamily, Target};
use crate::standard::Adapter;
use crate::value::DataMember;
use crate::{Arg, Form, Live, Permit, Shape, Type, container};
use std::ops::Range;

/// What is known of the pointers in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// A pointer leads to one object, or to a C string.
    Single,
    /// A pointer leads to one object if the allocator shows one there.
    Unproven,
    /// It may lead to an array, or to nothing.
    Unknown,
    /// The value is a member of a union, so its bytes may be another member's.
    Inactive,
}

impl Trust {
    fn single_if(is_single: bool) -> Trust {
        if is_single { Trust::Single } else { Trust::Unknown }
    }

    /// For what a caller holds: a pointer to an object or to text is taken to lead to one.
    pub fn of_result(shape: Shape) -> Trust {
        let target = shape.pointed().map_or(shape.ty, |it| it.ty);
        Trust::single_if(target.is_class() || container::is_text(shape))
    }

    pub(super) fn of_element(ty: Type) -> Trust {
        Trust::single_if(ty.flattened().0.pointee().is_some_and(|it| it.ty.is_class()))
    }

    pub(super) fn of_smart(ty: Type) -> Trust {
        Trust::single_if(container::SmartPointer::of(ty).is_some_and(|it| !it.is_array))
    }

    fn of_field(field: &model::Field<Live>) -> Trust {
        let rules = &field.rules;
        let is_many = rules.length.is_some() || rules.end.is_some() || rules.skip;
        match field.target {
            _ if is_many => Trust::Unknown,
            _ if rules.single || rules.string => Trust::Single,
            Target::One => Trust::Single,
            Target::Unknown => Trust::Unproven,
            Target::Array { .. } => Trust::Unknown,
        }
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
    pub fn target(&self, permit: Permit) -> Option<Arg<'a>> {
        target(permit, &mut Heap::default(), self.value, self.trust)
    }
}

pub(super) fn target<'a>(
    permit: Permit,
    heap: &mut Heap,
    value: Arg<'a>,
    trust: Trust,
) -> Option<Arg<'a>> {
    let (pointer, trust) = match trust {
        Trust::Inactive => return None,
        _ => container::smart_pointer(value)
            .map_or((value.loaded(), trust), |it| (it, Trust::of_smart(value.ty()))),
    };
    let (ty, start) = (pointer.ty(), pointer.address().addr());
    let proof = match trust {
        Trust::Single => Proof::Rule,
        Trust::Unproven if ty.is_class() => Proof::None,
        _ => return None,
    };
    let may_follow = pointer.form() == Form::Pointer
        && heap.is_object(ty, start)
        && Layout::of(ty).may_show(heap, start, proof);
    may_follow.then(|| pointer.object(permit).ok())?.map(Arg::most_derived)
}

/// False for a string, a vector or a view whose elements lie in no readable memory.
pub(super) fn is_readable(heap: &mut Heap, value: Arg) -> bool {
    container::contiguous(value).is_none_or(|it| {
        heap.can_read(it.first.addr(), it.element.ty.size().saturating_mul(it.len))
    })
}

/// The member of a union that its `tag` in `owner` selects, if any. `None` if no rule says.
fn active_member(owner: Arg, union: &DataMember) -> Option<Option<DataMember>> {
    let tag = owner.field_named(union.def()?.rules.tag.as_ref()?).ok()?.read(owner).ok()?;
    let LayoutKind::Record(record) = Layout::declared(owner.ty()).kind() else { return None };
    let is_same = |ours: &DataMember, theirs: &layout::Member| {
        ours.def().zip(theirs.field).is_some_and(|(a, b)| std::ptr::eq(a, b))
    };
    let member = record.members.iter().find(|it| is_same(union, it))?;
    let LayoutKind::Union(tagged) = member.layout.kind() else { return None };
    let index = tagged.case(tag.number()?.to_integer()?)?;
    Some(index.and_then(|index| union.members().find(|it| is_same(it, &tagged.members[index]))))
}

/// The fields of `object`, or of an anonymous member of it, each with the base that has it.
fn fields<'a>(base: Type, object: Arg<'a>, trust: Trust, found: &mut Vec<(Child<'a>, Type)>) {
    let is_union = object.ty().class().is_some_and(|class| class.key == ClassKey::Union);
    let is_inactive = trust == Trust::Inactive || is_union;
    for member in DataMember::declared(&object.ty().subobjects()[0]) {
        let (member, prefix) = match active_member(object, &member).filter(|_| !is_inactive) {
            Some(Some(active)) => (active, member.def().map_or("", |it| &it.name)),
            Some(None) => continue,
            None => (member, ""),
        };
        let (Some(field), Ok(mut value)) = (member.def(), member.within(object)) else { continue };
        let mut trust = if is_inactive { Trust::Inactive } else { Trust::of_field(field) };
        if field.name.is_empty() {
            fields(base, value, trust, found);
            continue;
        }
        // As a pointer, so that it is probed and its cycles are marked.
        if let Some(to) = field.ty.ty.referent() {
            value = Arg::pointer(to.ty, value.referred().address(), to.is_const);
            let is_text = to.ty.is_character();
            trust = if is_inactive { trust } else { Trust::single_if(!is_text) };
        }
        let label = [prefix, &field.name].join(if prefix.is_empty() { "" } else { "." });
        found.push((Child { label, value, trust }, base));
    }
}

/// Those of the bases come first, as they are constructed.
fn members<'a>(object: Arg<'a>, trust: Trust) -> Option<Vec<Child<'a>>> {
    object.ty().confirm().ok()?;
    let mut parts: Vec<_> = object.ty().subobjects().iter().collect();
    parts.retain(|part| trust != Trust::Inactive || part.fixed_offset().is_some());
    parts.sort_by_key(|part| std::cmp::Reverse(part.depth()));
    let mut found = Vec::new();
    for part in parts {
        let value = object.base(part).ok()?;
        match part.ty.adapter() {
            None if part.depth() > 0 && !has_fields(value) => {
                found.push((Child { label: part.ty.to_string(), value, trust }, part.ty))
            }
            None => fields(part.ty, value, trust, &mut found),
            Some(Adapter::Composite(
                CompositeFamily::SharedFromThis | CompositeFamily::Empty,
                _,
            )) => {}
            Some(_) => found.push((Child { label: part.ty.to_string(), value, trust }, part.ty)),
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

/// Whether an object is shown by its fields: it is of a class with no elements that can be listed.
pub(super) fn has_fields(value: Arg) -> bool {
    value.ty().class().is_some() && value.as_adapted().is_none_or(|it| it.get(0).is_err())
}

/// The fields, elements or parts of an object at some positions. `None` if it has no such thing.
pub fn children_in(_: Permit, value: Arg, trust: Trust, range: Range<usize>) -> Option<Children> {
    children(&mut Heap::default(), value, trust, range)
}

pub(super) fn children<'a>(
    heap: &mut Heap,
    value: Arg<'a>,
    trust: Trust,
    range: Range<usize>,
) -> Option<Children<'a>> {
    if trust == Trust::Inactive && value.ty().class_adapter().is_some() {
        return None;
    }
    if value.shape().is_place() && has_fields(value) {
        let mut listed = members(value, trust)?;
        let total = listed.len();
        listed.truncate(range.end);
        listed.drain(..range.start.min(listed.len()));
        return Some(Children { listed, total });
    }
    let is_standard = value.ty().is_class();
    if (is_standard && trust == Trust::Inactive) || !is_readable(heap, value) {
        return None;
    }
    let items: Box<dyn ExactSizeIterator<Item = Arg<'a>>> =
        match (value.items(), container::elements(value)) {
            (Some(items), _) => Box::new(items.iter().copied()),
            (_, Ok(elements)) => Box::new(elements),
            _ => Box::new(container::parts(value)?),
        };
    let (total, is_map) = (items.len(), container::is_map(value) == Some(true));
    let child = |(index, item): (usize, Arg<'a>)| {
        let entry = is_map
            .then(|| container::nth(item, 0).ok().zip(container::nth(item, 1).ok()))
            .flatten();
        let style = Style { depth: 2, values: 16, width: usize::MAX, ..Style::default() };
        let key =
            entry.map_or_else(|| index.to_string(), |(key, _)| Printer::print(key, None, style));
        let value = entry.map_or(item, |(_, mapped)| mapped);
        let trust = if is_standard { Trust::of_element(value.ty()) } else { trust };
        Child { label: format!("[{key}]"), value, trust }
    };
    let listed = items.enumerate().take(range.end).skip(range.start).map(child).collect();
    Some(Children { listed, total })
}
