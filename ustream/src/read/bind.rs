//! Compiles the plan that loads one of a stream's types as one of the program's.
//!
//! Invariant: a mismatch becomes a step that fails, so it matters only if a value meets it.

use super::convert::Conversion;
use super::matching::{has_become, match_fields};
use super::plan::{Action, Elements, Head, Mapping, Op, Part, PlanBody, PlanRef, Plans};
use crate::error::error;
use crate::format::schema::{Def, Field, Order, Schema, StoredType};
use metart::layout::{Adapted, Buffer, Layout, LayoutKind, Length, Member};
use metart::model::Scalar;
use metart::{Error, Type};

pub struct Binder<'a> {
    pub schema: &'a Schema,
    pub plans: &'a mut Plans,
    /// Plans for elements and stand-ins, which are compiled later so that a recursive type ends.
    waiting: Vec<(usize, PlanRef)>,
}

/// The plan for values of the stream's type `number`, as `layout`.
#[inline]
pub fn plan_for(
    schema: &Schema,
    plans: &mut Plans,
    number: usize,
    layout: &'static Layout,
) -> PlanRef {
    plans.find(number, layout).unwrap_or_else(|| {
        let mut binder = Binder { schema, plans, waiting: Vec::new() };
        let plan = binder.now(number, layout);
        while let Some((number, next)) = binder.waiting.pop() {
            binder.now(number, next.layout);
        }
        plan
    })
}

fn mismatch(stored: &StoredType, layout: &Layout) -> Error {
    use LayoutKind::*;
    let (name, ty) = (&stored.name, layout.ty);
    let with =
        |rule| format!(": it was saved with a {rule} rule, which this module's class.cfg lacks");
    let without =
        |rule| format!(": it was saved without the `{rule}` rule that this module's class.cfg has");
    let hint = match (&stored.def, layout.kind()) {
        (Def::StandIn(_), _) => {
            ": it was saved by a codec, which must be registered to load it".into()
        }
        (_, Codec { .. }) => ": it was saved without the codec that is now registered".into(),
        (_, Opaque(opaque)) => format!(", because {}", opaque.cause),
        (Def::Record(_), Record(_)) if ty.class().is_some() => {
            format!(
                ": if it was renamed, set `was = \"{name}\"` under [class.\"{ty}\"] in class.cfg"
            )
        }
        (Def::Span, Pointer(_)) => with("`string`, `length`, `end` or `allocator`"),
        (Def::Pointer, Buffer(buffer)) => without(match &buffer.length {
            Length::Terminated => "string",
            Length::End(_) => "end",
            Length::Product { constant: 1, factors } if factors.is_empty() => "allocator",
            Length::Product { .. } => "length",
        }),
        (Def::Choice(_), Bytes(_)) => with("`tag`"),
        (Def::Bytes { .. }, Union(_)) => without("tag"),
        (Def::Bytes { .. }, Bytes(_)) => ": its layout has changed".into(),
        _ => String::new(),
    };
    error!(Mismatch, "the stream holds a `{name}` where a `{ty}` is wanted{hint}")
}

fn single(action: Action) -> PlanBody {
    PlanBody { ops: vec![Op::new(0, action)], ..PlanBody::default() }
}

/// The type of the one field of a stored wrapper such as `std::atomic`.
fn wrapped(fields: &[Field]) -> Option<usize> {
    matches!(fields, [only] if only.name.is_empty()).then(|| fields[0].ty)
}

/// Appends a part's steps at its offset, and joins copies that follow one another.
pub fn append(ops: &mut Vec<Op>, offset: usize, more: impl IntoIterator<Item = Op>) {
    for mut op in more {
        op.offset += offset;
        match (ops.last_mut(), &op.action) {
            (Some(Op { offset, action: Action::Copy(len), .. }), Action::Copy(more))
                if *offset + *len == op.offset =>
            {
                *len += more;
            }
            _ => ops.push(op),
        }
    }
}

impl Binder<'_> {
    /// A plan that may be compiled only before [`plan_for`] returns.
    fn later(&mut self, number: usize, layout: &'static Layout) -> PlanRef {
        if self.schema[number].is_plain && layout.is_plain() {
            return self.now(number, layout);
        }
        self.plans.find(number, layout).unwrap_or_else(|| {
            let plan = self.plans.add(number, self.schema[number].min_size, layout);
            self.waiting.push((number, plan));
            plan
        })
    }

    /// A compiled plan. One of the two types must hold the part by value, which bounds the depth.
    pub fn now(&mut self, number: usize, layout: &'static Layout) -> PlanRef {
        let known = self.plans.find(number, layout);
        let plan =
            known.unwrap_or_else(|| self.plans.add(number, self.schema[number].min_size, layout));
        if plan.body.get().is_none() {
            let stored = &self.schema[number];
            let mut body = self
                .compile(number, plan)
                .unwrap_or_else(|| single(Action::Fail(mismatch(stored, layout))));
            body.is_dense = matches!(body.ops[..], [Op { action: Action::Copy(len), .. }] if len == layout.size);
            plan.body.get_or_init(|| body);
        }
        plan
    }

    fn compile(&mut self, number: usize, plan: PlanRef) -> Option<PlanBody> {
        let (stored, layout) = (&self.schema[number], plan.layout);
        let mapping = |mapping| Some(PlanBody { mapping, ..single(Action::ByMapping(plan)) });
        match (&stored.def, layout.kind()) {
            (Def::Record(fields), _) if is_stored_by_fields(&stored.name, fields, layout) => {
                mapping(Mapping::ByFields(self.now(number, Layout::declared(layout.ty))))
            }
            (Def::Bytes { len, facts }, LayoutKind::Bytes(known)) => {
                let fits = *len == layout.size || (*len < layout.size && !facts.is_empty());
                let is_same = !facts.is_empty() || has_become(&stored.name, layout.ty);
                (fits && is_same && facts.iter().all(|it| known.facts.contains(it)))
                    .then(|| single(Action::Copy(*len)))
            }
            (Def::Record(fields), LayoutKind::Record(record))
                if has_become(&stored.name, layout.ty)
                    || (wrapped(fields).is_some() && content(layout).is_some()) =>
            {
                Some(self.record(number, fields, layout, record))
            }
            (Def::Record(fields), LayoutKind::Lock) if fields.is_empty() => {
                let ops =
                    [Action::Skip(number), Action::Construct(layout.ty)].map(|it| Op::new(0, it));
                Some(PlanBody { ops: ops.into(), ..PlanBody::default() })
            }
            (Def::Record(fields), _) if wrapped(fields).is_some() => {
                let plan = self.now(wrapped(fields)?, layout);
                let mapping = Mapping::Fields(vec![Some(Part { offset: 0, plan })]);
                Some(PlanBody { ops: plan.body().ops.clone(), mapping, ..PlanBody::default() })
            }
            (_, LayoutKind::Record(_)) => {
                let member = content(layout)?;
                Some(self.inner(number, member.offset, member.layout, Vec::new()))
            }
            (
                Def::Choice(stored),
                LayoutKind::Choice { .. }
                | LayoutKind::Union(_)
                | LayoutKind::Adapted(Adapted::Choice(_)),
            ) => mapping(self.alternatives(stored, layout)),
            (_, LayoutKind::Choice { choice, alternatives }) if choice.is_optional() => {
                let engage = vec![Op::new(0, Action::Engage(*choice))];
                Some(self.inner(number, choice.value_offset(), alternatives[0], engage))
            }
            (_, LayoutKind::Adapted(Adapted::Choice(it))) if it.def.is_optional => {
                mapping(Mapping::Present(self.now(number, it.alternatives[0].layout)))
            }
            (Def::Pointer, LayoutKind::Adapted(Adapted::Pointer(it))) => {
                mapping(Mapping::Shared(self.plans.cast_list(it.pointee.layout)))
            }
            (Def::Sequence(_) | Def::Array { .. }, _) => self.sequence(&stored.def, plan),
            (
                Def::Pointer,
                LayoutKind::Pointer(pointer)
                | LayoutKind::Buffer(Buffer { plain: Some(pointer), .. }),
            ) => {
                Some(single(Action::Pointer(pointer, self.plans.cast_list(pointer.pointee.layout))))
            }
            (Def::Pointer, LayoutKind::Shared { element: pointee, .. }) => {
                mapping(Mapping::Shared(self.plans.cast_list(pointee)))
            }
            (Def::Pointer, LayoutKind::Iterator { .. } | LayoutKind::Opaque(_))
            | (Def::Span, LayoutKind::View { .. } | LayoutKind::Buffer(_)) => {
                mapping(Mapping::None)
            }
            (
                Def::Span,
                LayoutKind::Container(_)
                | LayoutKind::Text { .. }
                | LayoutKind::Adapted(Adapted::Container(_)),
            ) => mapping(Mapping::BufferAsContainer),
            (&Def::StandIn(stored), LayoutKind::Codec { stand_in, .. }) => {
                mapping(Mapping::StandIn(self.later(stored, stand_in)))
            }
            _ => Conversion::new(stored, layout, None).map(|it| single(it.into())),
        }
    }

    /// Loads a stored value as the content of a wrapper or an `optional`, after `ops`.
    fn inner(
        &mut self,
        number: usize,
        offset: usize,
        layout: &'static Layout,
        mut ops: Vec<Op>,
    ) -> PlanBody {
        let plan = self.now(number, layout);
        append(&mut ops, offset, plan.body().ops.iter().cloned());
        PlanBody { ops, mapping: Mapping::Inner(Part { offset, plan }), ..PlanBody::default() }
    }

    /// A union's members match by name. A variant's match by type, or else by position.
    fn alternatives(&mut self, stored: &[Field], layout: &'static Layout) -> Mapping {
        let (members, is_union) =
            (layout.alternatives(), matches!(layout.kind(), LayoutKind::Union(_)));
        let mut matched =
            if is_union { match_fields(stored, &members) } else { vec![None; stored.len()] };
        let name = |old: usize| &self.schema[stored[old].ty].name;
        let tests: [&dyn Fn(usize, usize) -> bool; 3] = [
            &|old, new| name(old) == members[new].layout.ty.name(),
            &|old, new| has_become(name(old), members[new].layout.ty),
            &|old, new| stored.len() == members.len() && old == new,
        ];
        let mut is_taken =
            Vec::from_iter((0..members.len()).map(|new| matched.contains(&Some(new))));
        for test in tests {
            for old in (0..stored.len()).filter(|&old| stored[old].name.is_empty()) {
                matched[old] = matched[old]
                    .or_else(|| (0..members.len()).find(|&new| !is_taken[new] && test(old, new)));
                matched[old].iter().for_each(|&new| is_taken[new] = true);
            }
        }
        let plans = stored.iter().zip(matched).map(|(field, new)| match new {
            Some(new) => (new, self.now(field.ty, members[new].layout)),
            None => (usize::MAX, self.gone(field, layout)),
        });
        Mapping::Alternatives(plans.collect())
    }

    /// A plan that fails, for an alternative that is gone.
    fn gone(&mut self, field: &Field, choice: &Layout) -> PlanRef {
        let name = if field.name.is_empty() { &self.schema[field.ty].name } else { &field.name };
        let error = error!(
            Mismatch,
            "the stream holds the alternative `{name}`, which `{}` no longer has", choice.ty
        );
        let plan = self.plans.add(usize::MAX, 1, Layout::of(Type::VOID));
        plan.body.get_or_init(|| single(Action::Fail(error)));
        plan
    }

    fn sequence(&mut self, def: &Def, plan: PlanRef) -> Option<PlanBody> {
        let (head, number, stored_functors) = match def {
            Def::Sequence(it) => {
                let is_hashed = it.order == Order::Hashed;
                (Head::Counted { is_hashed }, it.element, &it.functors[..])
            }
            &Def::Array { element, len } => (Head::Fixed(len), element, &[][..]),
            _ => return None,
        };
        let (element, container) = match plan.layout.kind() {
            LayoutKind::Container(it) => (it.element, Some(it)),
            &(LayoutKind::Text { character: element, .. }
            | LayoutKind::BufferElements { element }
            | LayoutKind::Array { element, .. }) => (element, None),
            LayoutKind::Bits(_) => (Layout::of(Type::of_scalar(Scalar::Bool)), None),
            LayoutKind::LiveArray(it) => (it.element, None),
            LayoutKind::Adapted(Adapted::Container(it)) => (it.elements.layout, None),
            _ => return None,
        };
        let element = self.later(number, element);
        // The state of an adapted container is stored as a functor is, and is loaded aside.
        let state = match plan.layout.kind() {
            LayoutKind::Adapted(Adapted::Container(it)) if !stored_functors.is_empty() => {
                it.state.map(|it| (0, it))
            }
            _ => None,
        };
        let own_functors = container.map_or(state.as_slice(), |it| &it.functors);
        let mut functors = Vec::new();
        for at in 0..stored_functors.len().max(own_functors.len()) {
            match (stored_functors.get(at), own_functors.get(at)) {
                (Some(&stored), Some(&(offset, layout))) => {
                    let plan = self.now(stored, layout);
                    append(&mut functors, offset, plan.body().ops.iter().cloned());
                }
                (Some(&stored), None) => functors.push(Op::new(0, Action::Skip(stored))),
                (None, own) => {
                    functors.extend(own.map(|it| Op::new(it.0, Action::Construct(it.1.ty))))
                }
            }
        }
        let vector = container.and_then(|it| it.container.vector());
        let is_dense = element.body.get().is_some_and(|body| body.is_dense);
        let is_simple =
            is_dense && functors.is_empty() && matches!(head, Head::Counted { is_hashed: false });
        let action = match (plan.layout.kind(), head, vector) {
            (LayoutKind::Text { text, .. }, ..) if is_simple && text.is_plain() => {
                Action::PlainText(text, plan)
            }
            (LayoutKind::Text { text, .. }, ..) if is_simple => Action::Text(text, plan),
            (LayoutKind::Text { .. } | LayoutKind::Bits(_), ..) if is_dense => {
                Action::ByMapping(plan)
            }
            (LayoutKind::Text { .. } | LayoutKind::Bits(_), ..) => return None,
            (_, _, Some(vector)) if is_simple => {
                Action::DenseVector(vector, element.layout.size, plan)
            }
            (&LayoutKind::Array { len, .. }, Head::Fixed(stored), _)
                if is_dense && len == stored =>
            {
                Action::Copy(plan.layout.size)
            }
            _ => Action::ByMapping(plan),
        };
        let has_pointer_keys = container.is_some_and(|it| it.has_pointer_keys());
        let mapping =
            Mapping::Elements(Elements { head, element, functors, vector, has_pointer_keys });
        Some(PlanBody { mapping, ..single(action) })
    }
}

/// Whether a stream has the fields of a class, or of a base of it, where this program has an adapter.
fn is_stored_by_fields(name: &str, fields: &[Field], layout: &'static Layout) -> bool {
    let has_adapter = match layout.kind() {
        LayoutKind::Record(record) => {
            let mut bases = record.members.iter().filter(|it| it.name.is_empty());
            bases.any(|it| it.layout.ty.class_adapter().is_some())
                && !fields.iter().any(|it| it.name.is_empty())
        }
        _ => layout.ty.class_adapter().is_some(),
    };
    has_adapter && has_become(name, layout.ty) && layout != Layout::declared(layout.ty)
}

/// The one member of a standard wrapper such as `std::atomic` or `std::array`.
fn content(layout: &'static Layout) -> Option<&'static Member> {
    match layout.kind() {
        LayoutKind::Record(record) if layout.ty.standard().is_some() => match &record.members[..] {
            [only] if only.name.is_empty() => Some(only),
            _ => None,
        },
        _ => None,
    }
}
