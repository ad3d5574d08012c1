//! Settles what C++ leaves open about a field, from the header's signs and `class.cfg`.

use super::class::{Placed, Placement, place_fields};
use super::*;
use metart::Live;
use metart::model::{BufferAllocator, ClassKey, Factor, Operators, Qualified, Scalar, Target};
use metart::standard::Adapter;

const SINGLE: &str = "single = true  # it points to one object";
const LENGTH: &str = "length = \"FIELD\"  # it points to that many elements, all constructed";
const END: &str = "end = \"FIELD\"  # that pointer marks the end of its elements";
const STRING: &str = "string = true  # it points to text that ends in a zero";

/// The fields that a rule can name.
pub(super) struct Scope<'a>(pub &'a [Placed]);

impl Scope<'_> {
    /// The field `name` of the same class as `from`, or else of a base.
    fn find(&self, from: &Placed, name: &str) -> Option<&Placed> {
        let named = || self.0.iter().filter(|it| it.field.name == name);
        let inherited = || named().rfind(|it| from.owner.0.is_a(it.owner.0));
        named().find(|it| it.owner == from.owner).or_else(inherited)
    }

    fn distance(&self, from: &Placed, name: &str) -> Option<isize> {
        Some(self.find(from, name)?.offset.wrapping_sub(from.offset) as isize)
    }

    fn sibling(&self, from: &Placed, name: &str) -> Option<Sibling> {
        let field = self.find(from, name)?.field;
        let (scalar, bits) = (field.ty.ty.storage_scalar()?, field.bits.map(Into::into));
        Some(Sibling { distance: self.distance(from, name)?, scalar, bits })
    }

    /// Whether this pointer is the `end` or the `capacity` of a buffer, which sets it.
    fn is_implied(&self, placed: &Placed) -> bool {
        let names = |from: &Placed, name: &Option<String>| {
            let found = name.as_ref().and_then(|name| self.find(from, name));
            !from.field.rules.skip && found.is_some_and(|it| std::ptr::eq(it, placed))
        };
        placed.field.ty.ty.pointee().is_some()
            && self
                .0
                .iter()
                .any(|it| names(it, &it.field.rules.end) || names(it, &it.field.rules.capacity))
    }
}

/// The member for a field, unless it needs none.
pub(super) fn member(placed: &Placed, scope: &Scope) -> Option<Member> {
    let field = placed.field;
    let rules = &field.rules;
    let is_marker = matches!(field.ty.ty.kind(), TypeKind::Array { len: Some(0), .. })
        && field.ty.ty.flattened().0.scalar().is_none_or(|it| it.size() > 1)
        && scope.0.iter().any(|it| it.offset > placed.offset);
    if is_marker || scope.is_implied(placed) {
        return None;
    }
    let shape = if rules.skip { Shape::of(field.ty.ty) } else { shape(placed, scope) };
    Some(Member {
        owner: placed.owner,
        name: name_of(field),
        was: &rules.was,
        offset: placed.offset,
        shape,
        bits: field.bits.map(Into::into),
        is_public: placed.is_public,
        is_compared: !rules.ignore_in_comparison,
        is_skipped: rules.skip,
    })
}

/// An anonymous union goes by the names of its members, as in `(number|text)`.
fn name_of(field: &metart::model::Field<Live>) -> String {
    let Some(class) = field.ty.ty.class().filter(|_| field.name.is_empty()) else {
        return field.name.clone();
    };
    let members: Vec<_> =
        class.fields.iter().map(|it| name_of(it).replace(['(', ')'], "")).collect();
    format!("({})", members.join("|"))
}

fn shape(placed: &Placed, scope: &Scope) -> &'static Shape {
    let (field, declared) = (placed.field, placed.field.ty.ty);
    let rules = &field.rules;
    let ty = rules.ty.unwrap_or(declared);
    let unusable = |cause: String| Shape::made(declared, Form::refused(cause));
    let stale = || unusable("its rule names a field that its class does not have".into());
    if let Some(cause) = misfit(declared, ty) {
        return unusable(cause);
    }
    if field.is_storage && rules.ty.is_none() && codec_of(ty).is_none() {
        let cause = "its bytes look like room for objects".into();
        let refusal = Refusal::new(cause, &["type = \"T\"  # it always holds a T"]);
        return Shape::made(ty, Form::Opaque(Opaque { emptiness: Emptiness::Never, refusal }));
    }
    if let Some(tag) = &rules.tag {
        let union = tagged_union(placed, ty, tag, scope);
        return union.map_or_else(stale, |union| Shape::made(ty, Form::Union(union)));
    }
    if let Some(union) = ty.class().filter(|it| it.key == ClassKey::Union)
        && matches!(Shape::of(ty).form(), Form::Opaque(_))
    {
        let is_visible = |it: &&Placed| placed.owner.0.is_a(it.owner.0);
        let siblings: Vec<_> = scope.0.iter().filter(is_visible).copied().collect();
        return Shape::made(ty, class::refused_union(ty, union, &siblings));
    }
    let allocator = rules.allocator.unwrap_or(BufferAllocator::NewArray);
    let is_allocated_apart =
        rules.single && rules.allocator.is_some_and(|it| it != BufferAllocator::New);
    let element_rule = if rules.string { Rule::Text(allocator) } else { Rule::Plain };
    if rules.length.is_some() || rules.end.is_some() || is_allocated_apart {
        let form = counted(placed, scope).map(|(length, capacity)| {
            buffer(ty, element_rule, (length, capacity), (allocator, rules.operators))
        });
        return form.map_or_else(stale, |form| Shape::made(ty, form));
    }
    let is_raw = ty.flattened().0.pointee().is_some();
    let rule = match &field.target {
        _ if rules.string => element_rule,
        _ if rules.single || rules.ty.is_some() => Rule::Single,
        Target::Array { sign, length } if is_raw => {
            let counter = length.as_ref().map(|it| LENGTH.replace("FIELD", it));
            let cause = format!("it may point to an array, since {sign}");
            let cures = [counter.as_deref().unwrap_or(LENGTH), END, SINGLE];
            Rule::Unsettled { refusal: leak(Refusal::new(cause, &cures)), is_counted: true }
        }
        Target::Unknown if is_raw => {
            let cause = "nothing tells whether it points to one object or to an array".into();
            let refusal = leak(Refusal::new(cause, &[SINGLE, LENGTH, END]));
            Rule::Unsettled { refusal, is_counted: false }
        }
        _ => Rule::Plain,
    };
    Shape::ruled(ty, rule)
}

/// Why a field that is declared as one type cannot be taken for another.
fn misfit(declared: Type, real: Type) -> Option<String> {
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

fn counted(placed: &Placed, scope: &Scope) -> Option<(Length, Option<Bound>)> {
    let rules = &placed.field.rules;
    let (mut constant, mut factors) = (1usize, Vec::new());
    for factor in rules.length.iter().flatten() {
        match factor {
            Factor::Field(name) => factors.push(scope.sibling(placed, name)?),
            &Factor::Number(number) => constant = constant.saturating_mul(number as usize),
        }
    }
    let length = match &rules.end {
        Some(end) => Length::End(scope.distance(placed, end)?),
        None => Length::Product { constant, factors },
    };
    let Some(capacity) = &rules.capacity else { return Some((length, None)) };
    let count = scope.sibling(placed, capacity).map(Bound::Count);
    Some((length, Some(count.or_else(|| scope.distance(placed, capacity).map(Bound::End))?)))
}

fn buffer(
    ty: Type,
    rule: Rule,
    (length, capacity): (Length, Option<Bound>),
    (allocator, operators): (BufferAllocator, Option<Operators<Live>>),
) -> Form {
    let (target, offset, is_unique) = match (ty.pointee(), ty.adapter()) {
        (Some(target), _) => (target.ty, 0, false),
        (_, Some(Adapter::Unique(it)))
            if it.deleter().is_none_or(|it| class::is_empty(Shape::of(it.ty.ty))) =>
        {
            (it.target().ty, it.pointer_offset(), true)
        }
        _ => return Form::refused(format!("a `{ty}` cannot be given a length")),
    };
    let target = if target == Type::VOID { Type::of_scalar(Scalar::UnsignedChar) } else { target };
    if target.size() == 0 {
        return Form::refused(format!("the size of a `{target}` is unknown"));
    }
    let element = Shape::ruled(target, rule);
    let run = Shape::made(ty, Form::Run { element });
    let aim = leak(Aim { pointee: element, role: Role::Elements(run) });
    Form::Buffer(Buffer { offset, aim, run, length, capacity, allocator, operators, is_unique })
}

fn tagged_union(placed: &Placed, ty: Type, tag: &str, scope: &Scope) -> Option<Union> {
    let class = ty.class()?;
    let within =
        Placement { owner: placed.owner, offset: placed.offset, is_public: placed.is_public };
    let mut inner = Vec::new();
    place_fields(class, within, &mut inner);
    let all = [scope.0, &inner].concat();
    let (mut used, mut members, mut cases) = (Vec::new(), Vec::new(), Vec::new());
    for (value, name) in &placed.field.rules.cases {
        if name.is_empty() {
            cases.push((*value, None));
            continue;
        }
        let holds = |field: &&metart::model::Field<Live>| {
            let anonymous = field.ty.ty.class().filter(|_| field.name.is_empty());
            field.name == *name
                || anonymous.is_some_and(|it| it.fields.iter().any(|it| it.name == *name))
        };
        let field = class.fields.iter().find(holds)?;
        if !used.iter().any(|&it| std::ptr::eq(it, field)) {
            used.push(field);
            let placed = Placed { field, ..*placed };
            members.push(Member { offset: 0, ..member(&placed, &Scope(&all))? });
        }
        cases.push((*value, used.iter().position(|&it| std::ptr::eq(it, field))));
    }
    let is_complete = used.len() == class.fields.len();
    Some(Union { tag: scope.sibling(placed, tag)?, members, cases, is_complete })
}

pub fn is_character(ty: Type) -> bool {
    use Scalar::*;
    matches!(ty.scalar(), Some(Char | Wchar | Char8 | Char16 | Char32))
}

/// Why no rule can make an object of this type worth following a pointer to.
fn dead_end(pointee: Type) -> Option<Refusal> {
    if codec_of(pointee).is_some() {
        return None;
    }
    Some(match (pointee.kind(), pointee.adapter()) {
        (TypeKind::Void, _) => Refusal::new(
            "a `void*` does not say what it points to".into(),
            &[
                "type = \"T*\"  # it points to one T",
                "length = \"FIELD\"  # it points to that many bytes",
            ],
        ),
        (TypeKind::Function, _) => {
            Refusal::skip("it points to a function that no module knows by name".into())
        }
        (TypeKind::Incomplete, _) => Refusal::skip(format!(
            "the headers do not define `{pointee}`, so only a codec for its owner can store it"
        )),
        (_, Some(Adapter::Unsupported(reason))) => {
            Refusal::skip(format!("it points to a `{pointee}`, and {reason}"))
        }
        (TypeKind::Opaque, _) => {
            Refusal::skip(format!("nothing is known of what a `{pointee}` holds"))
        }
        _ if pointee.size() == 0 => Refusal::skip(format!("the size of a `{pointee}` is unknown")),
        _ => return None,
    })
}

/// The aim of a pointer that is known to lead to one object.
pub(super) fn single(pointee: Type) -> &'static Aim {
    match dead_end(pointee) {
        Some(refusal) => Aim::borrowed(pointee, refusal, false),
        None => Shape::of(pointee).aim(),
    }
}

pub(super) fn pointer(ty: Type, target: Qualified<Live>, rule: Rule, is_reference: bool) -> Form {
    let pointee = target.ty;
    let is_class = pointee.class().is_some() || pointee.standard().is_some();
    let may_be_literal = target.is_const && is_character(pointee);
    let aim = match rule {
        Rule::Text(allocator) if pointee.scalar().is_some() => {
            return buffer(ty, Rule::Plain, (Length::Terminated, None), (allocator, None));
        }
        _ if rule == Rule::Single || dead_end(pointee).is_some() => single(pointee),
        Rule::Unsettled { refusal, is_counted } if is_counted || is_class => {
            Aim::borrowed(pointee, refusal.clone(), false)
        }
        _ if is_class => single(pointee),
        _ => {
            let cause = format!("nothing tells how many `{pointee}` it points to");
            let cures: &[_] = match () {
                () if is_reference => &[SINGLE],
                () if is_character(pointee) => &[STRING, LENGTH],
                () => &[LENGTH, END, SINGLE],
            };
            Aim::borrowed(pointee, Refusal::new(cause, cures), may_be_literal)
        }
    };
    let hold = if rule == Rule::Single { Hold::Settled } else { Hold::Raw };
    Form::Pointer(Pointer { offset: 0, aim, hold, is_reference })
}

/// The aim of a `unique_ptr` that needs a rule.
pub(super) fn unsettled_owner(pointee: Type, cause: String, is_array: bool) -> &'static Aim {
    Aim::borrowed(pointee, Refusal::new(cause, &[if is_array { LENGTH } else { SINGLE }]), false)
}
