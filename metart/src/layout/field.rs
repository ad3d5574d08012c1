//! Decides what a field holds where its type does not say, from the header's code and `class.cfg`.

use super::class::{FieldAt, fields_at};
use super::*;
use crate::Live;
use crate::model::{Factor, Field, FieldRules, Qualified, Repr, Scalar, Target};
use crate::standard::Adapter;

/// The fields that a rule can name.
pub(super) struct Scope<'a>(pub &'a [FieldAt]);

impl Scope<'_> {
    /// The field `name` of the same class as `from`, or else of a base.
    fn find(&self, from: &FieldAt, name: &str) -> Option<&FieldAt> {
        let named = || self.0.iter().filter(|it| it.field.name == name);
        let inherited = || named().rfind(|it| from.owner.0.is_a(it.owner.0));
        named().find(|it| it.owner == from.owner).or_else(inherited)
    }

    fn distance(&self, from: &FieldAt, name: &str) -> Option<isize> {
        Some(self.find(from, name)?.offset.wrapping_sub(from.offset) as isize)
    }

    /// The number at a path such as `count` or `size.width`.
    fn sibling(&self, from: &FieldAt, path: &str) -> Option<SiblingField> {
        let mut names = path.split('.');
        let first = self.find(from, names.next()?)?;
        let (mut field, mut distance) = (first.field, first.offset.wrapping_sub(from.offset));
        for name in names {
            let LayoutKind::Record(record) = Layout::declared(field.ty.ty).kind() else {
                return None;
            };
            let member = record.members.iter().rfind(|member| member.name == name)?;
            (field, distance) = (member.field?, distance.wrapping_add(member.offset));
        }
        let (scalar, bits) = (field.ty.ty.storage_scalar()?, field.bits.map(Into::into));
        Some(SiblingField { distance: distance as isize, scalar, bits, expression: None })
    }

    /// The integer fields that code in the same class can name.
    fn integers(&self, from: &FieldAt) -> Vec<SiblingField> {
        let visible = self.0.iter().filter(|it| from.owner.0.is_a(it.owner.0));
        let is_integer = |it: Scalar| matches!(it.repr(), Repr::Signed | Repr::Unsigned);
        let integers = visible.filter(|it| it.field.ty.ty.scalar().is_some_and(is_integer));
        integers.filter_map(|it| self.sibling(from, &it.field.name)).collect()
    }

    /// Whether this pointer is the `end` or the `capacity` of a buffer, and so is stored with that.
    fn is_implied(&self, placed: &FieldAt) -> bool {
        let names = |from: &FieldAt, name: &Option<String>| {
            let found = name.as_ref().and_then(|name| self.find(from, name));
            !from.field.rules.skip && found.is_some_and(|it| std::ptr::eq(it, placed))
        };
        let sets =
            |it: &FieldAt| names(it, &it.field.rules.end) || names(it, &it.field.rules.capacity);
        placed.field.ty.ty.pointee().is_some() && self.0.iter().any(sets)
    }
}

/// The member for a field, unless it needs none.
pub(super) fn member(placed: &FieldAt, scope: &Scope) -> Option<Member> {
    let field = placed.field;
    let rules = &field.rules;
    let is_marker = matches!(field.ty.ty.kind(), TypeKind::Array { len: Some(0), .. })
        && field.ty.ty.flattened().0.scalar().is_none_or(|it| it.size() > 1)
        && scope.0.iter().any(|it| it.offset > placed.offset);
    if is_marker || scope.is_implied(placed) {
        return None;
    }
    let layout = if rules.skip { Layout::of(field.ty.ty) } else { layout(placed, scope) };
    Some(Member {
        owner: placed.owner,
        field: Some(field),
        name: name_of(field),
        was: &rules.was,
        offset: placed.offset,
        layout,
        bits: field.bits.map(Into::into),
        is_public: placed.is_public,
        is_compared: !rules.ignore_in_comparison,
        is_skipped: rules.skip,
    })
}

/// An anonymous union goes by the names of its members, as in `(number|text)`.
fn name_of(field: &Field<Live>) -> String {
    let Some(class) = field.ty.ty.class().filter(|_| field.name.is_empty()) else {
        return field.name.clone();
    };
    let members: Vec<_> =
        class.fields.iter().map(|it| name_of(it).replace(['(', ')'], "")).collect();
    format!("({})", members.join("|"))
}

/// A field with `when` is a union of itself alone.
fn layout(placed: &FieldAt, scope: &Scope) -> &'static Layout {
    let layout = unconditional_layout(placed, scope);
    let Some(condition) = placed.field.rules.computed.when else { return layout };
    let members =
        vec![Member { field: Some(placed.field), ..Member::part(placed.owner.0, "", 0, layout) }];
    let union = Union {
        tag: condition.into(),
        members,
        cases: vec![(0, None), (1, Some(0))],
        is_complete: false,
    };
    Layout::made(placed.field.ty.ty, LayoutKind::Union(union))
}

fn unconditional_layout(placed: &FieldAt, scope: &Scope) -> &'static Layout {
    let (field, declared) = (placed.field, placed.field.ty.ty);
    let rules = &field.rules;
    let ty = rules.ty.unwrap_or(declared);
    let unusable = |cause: String| Layout::made(declared, LayoutKind::refused(cause));
    let stale = || unusable("its rule names a field that its class does not have".into());
    if let Some(cause) = why_incompatible(declared, ty) {
        return unusable(cause);
    }
    if field.is_storage && rules.ty.is_none() && !is_adapted(ty) {
        return unusable("its bytes are room for objects".into());
    }
    if let Some(tag) = &rules.tag {
        let union = tagged_union(placed, ty, tag, scope);
        return union.map_or_else(stale, |union| Layout::made(ty, LayoutKind::Union(union)));
    }
    let rule = match &field.target {
        _ if rules.string => Rule::Text(rules.allocator.unwrap_or(BufferAllocator::NewArray)),
        _ if rules.single || rules.ty.is_some() => Rule::One(Proof::Rule),
        _ if field.is_address => Rule::Address,
        Target::Array { sign } => Rule::Array(sign),
        Target::One => Rule::One(Proof::Header),
        Target::Unknown => Rule::Plain,
    };
    let is_counted = rules.length.is_some() || rules.end.is_some();
    let single = match rule {
        _ if is_counted || rules.allocator.is_none_or(|it| it == BufferAllocator::New) => None,
        Rule::One(proof) => Some(proof),
        Rule::Plain => ty.pointee().filter(|it| it.ty.is_class()).map(|_| Proof::None),
        _ => None,
    };
    if !is_counted
        && single.is_none()
        && !(rules.string && ty.pointee().is_some_and(|it| it.ty.scalar().is_some()))
    {
        return Layout::ruled(ty, rule);
    }
    let Some((length, capacity)) = counted(placed, scope) else { return stale() };
    let element_rule = if rules.string && is_counted { rule } else { Rule::Plain };
    if let Length::Product { constant, factors } = &length
        && is_counted
        && let Some((element, capacity)) = array_in(declared, ty)
    {
        let (element, is_constructed) = (Layout::ruled(element, rule), rules.ty.is_none());
        let array = LiveArray {
            element,
            capacity,
            factors: factors.clone(),
            constant: *constant,
            is_constructed,
        };
        return Layout::made(declared, LayoutKind::LiveArray(array));
    }
    let integers = if capacity.is_some() { Vec::new() } else { scope.integers(placed) };
    let kind = buffer(ty, element_rule, rules, single, (length, capacity, integers));
    Layout::made(ty, kind)
}

/// The element and the length of the array that a field is. Storage holds as many of its `type` as fit.
fn array_in(declared: Type, real: Type) -> Option<(Type, usize)> {
    match (real.kind(), declared.kind()) {
        (&TypeKind::Array { element, len }, _) => Some((element, len.filter(|&len| len > 0)?)),
        (_, TypeKind::Array { .. }) if real.pointee().is_none() => {
            Some((real, declared.size().checked_div(real.size())?))
        }
        _ => None,
    }
}

/// Why a field that is declared as one type cannot be taken for another.
fn why_incompatible(declared: Type, real: Type) -> Option<String> {
    let moved = |(base, derived): (Qualified<Live>, Qualified<Live>)| {
        derived.ty.base(base.ty).is_ok_and(|part| part.offset != 0)
    };
    if real.size() > declared.size() {
        Some(format!("its `type`, `{real}`, is larger than the field"))
    } else if declared.pointee().zip(real.pointee()).is_some_and(moved) {
        Some(format!("a `{declared}` and a `{real}` to one object have different addresses"))
    } else {
        None
    }
}

fn counted(placed: &FieldAt, scope: &Scope) -> Option<(Length, Option<Capacity>)> {
    let rules = &placed.field.rules;
    let (mut constant, mut factors) =
        (1usize, Vec::from_iter(rules.computed.length.map(Into::into)));
    for factor in rules.length.iter().flatten() {
        match factor {
            Factor::Field(name) => factors.push(scope.sibling(placed, name)?),
            &Factor::Number(number) => constant = constant.saturating_mul(number as usize),
        }
    }
    let length = match &rules.end {
        None if rules.string && rules.length.is_none() => Length::Terminated,
        Some(end) => Length::End(scope.distance(placed, end)?),
        None => Length::Product { constant, factors },
    };
    let Some(capacity) = &rules.capacity else { return Some((length, None)) };
    let count = rules
        .computed
        .capacity
        .map(Into::into)
        .or_else(|| scope.sibling(placed, capacity))
        .map(Capacity::Count);
    Some((length, Some(count.or_else(|| scope.distance(placed, capacity).map(Capacity::End))?)))
}

fn buffer(
    ty: Type,
    element_rule: Rule,
    rules: &FieldRules<Live>,
    single: Option<Proof>,
    (length, capacity, integers): (Length, Option<Capacity>, Vec<SiblingField>),
) -> LayoutKind {
    let (target, offset, is_unique) = match (ty.pointee(), ty.adapter()) {
        (Some(target), _) => (target.ty, 0, false),
        (_, Some(Adapter::Unique(it)))
            if it.deleter().is_none_or(|it| class::is_empty(Layout::of(it.ty.ty))) =>
        {
            (it.target().ty, it.pointer_offset(), true)
        }
        _ => return LayoutKind::refused(format!("a `{ty}` cannot be given a length")),
    };
    let target = if target == Type::VOID { Type::of_scalar(Scalar::UnsignedChar) } else { target };
    if target.size() == 0 {
        return LayoutKind::refused(format!("the size of a `{target}` is unknown"));
    }
    let element = Layout::ruled(target, element_rule);
    let allocation = Allocation {
        elements: Layout::made(ty, LayoutKind::BufferElements { element }),
        allocator: rules.allocator.unwrap_or(BufferAllocator::NewArray),
        operators: rules.operators,
        single,
        may_be_larger: rules.spare
            || rules.capacity.is_some()
            || matches!(length, Length::Terminated),
    };
    let pointee = leak(Pointee::new(element, Role::Elements(allocation)));
    let is_reference = false;
    let plain = single.map(|proof| Pointer {
        offset,
        pointee: element.as_object(),
        proof,
        is_unique,
        is_reference,
    });
    let buffer =
        Buffer { offset, pointee, allocation, length, capacity, integers, is_unique, plain };
    LayoutKind::Buffer(buffer)
}

fn tagged_union(placed: &FieldAt, ty: Type, tag: &str, scope: &Scope) -> Option<Union> {
    let class = ty.class()?;
    let all = [scope.0, &fields_at(class, placed.owner, placed.offset, placed.is_public)].concat();
    let (mut used, mut members, mut cases) = (Vec::new(), Vec::new(), Vec::new());
    for (value, name) in &placed.field.rules.cases {
        if name.is_empty() {
            cases.push((*value, None));
            continue;
        }
        let holds = |field: &&Field<Live>| {
            let anonymous = field.ty.ty.class().filter(|_| field.name.is_empty());
            field.name == *name
                || anonymous.is_some_and(|it| it.fields.iter().any(|it| it.name == *name))
        };
        let field = class.fields.iter().find(holds)?;
        if !used.iter().any(|&it| std::ptr::eq(it, field)) {
            used.push(field);
            // A rule names a member of an anonymous union through the class around it.
            let owner =
                if placed.field.name.is_empty() { placed.owner } else { (ty, placed.offset) };
            let placed = FieldAt { field, ..*placed };
            members.push(Member { offset: 0, owner, ..member(&placed, &Scope(&all))? });
        }
        cases.push((*value, used.iter().position(|&it| std::ptr::eq(it, field))));
    }
    let is_complete = used.len() == class.fields.len();
    let tag =
        placed.field.rules.computed.tag.map(Into::into).or_else(|| scope.sibling(placed, tag))?;
    Some(Union { tag, members, cases, is_complete })
}

/// Why a pointer to this type is never followed, whatever the rules say.
fn why_unfollowable(ty: Type) -> Option<String> {
    if codec_of(ty).is_some() {
        return None;
    }
    Some(match (ty.kind(), ty.adapter()) {
        (TypeKind::Void, _) => "a `void*` does not say what it points to".into(),
        (TypeKind::Function, _) => "it points to a function that no module knows by name".into(),
        (TypeKind::Incomplete, _) if ty.name().ends_with('>') => {
            format!("the headers make no instance `{ty}`: give metagen `--instantiate '{ty}'`")
        }
        (TypeKind::Incomplete, _) => format!("the headers do not define `{ty}`"),
        (_, Some(Adapter::Unsupported(reason))) => format!("it points to a `{ty}`, and {reason}"),
        (TypeKind::Opaque, _) => format!("nothing is known of what a `{ty}` holds"),
        _ if ty.size() == 0 => format!("the size of a `{ty}` is unknown"),
        _ => return None,
    })
}

/// For a pointer that may lead to one object.
pub(super) fn single(ty: Type) -> &'static Pointee {
    why_unfollowable(ty)
        .map_or_else(|| Layout::of(ty).as_object(), |it| Pointee::borrowed(ty, it, false))
}

pub(super) fn pointer(
    ty: Type,
    target: Qualified<Live>,
    rule: Rule,
    is_reference: bool,
) -> LayoutKind {
    let to = target.ty;
    let proof = match rule {
        Rule::One(proof) => proof,
        _ if is_reference && to.is_class() => Proof::Header,
        _ => Proof::None,
    };
    let pointee = match rule {
        Rule::Text(allocator) if to.scalar().is_some() => {
            let rules = FieldRules { allocator: Some(allocator), ..FieldRules::default() };
            return buffer(ty, Rule::Plain, &rules, None, (Length::Terminated, None, Vec::new()));
        }
        _ if proof != Proof::None || why_unfollowable(to).is_some() => single(to),
        Rule::Array(sign) => {
            Pointee::borrowed(to, format!("it may point to an array, since {sign}"), false)
        }
        _ if to.is_class() => single(to),
        _ => {
            let cause = format!("nothing tells how many `{to}` it points to");
            Pointee::borrowed(to, cause, target.is_const && to.is_character())
        }
    };
    LayoutKind::Pointer(Pointer { offset: 0, pointee, proof, is_unique: false, is_reference })
}
