//! Matches a stream's types with the program's, by name, and compiles the plans.
//!
//! Invariant: a mismatch becomes a step that fails, so it matters only if a value meets it.

use super::convert::conversion;
use super::plan::{Action, Body, Elements, Head, Job, Op, Part, PlanRef, Plans};
use crate::error::error;
use crate::format::schema::{Def, Field, Order, Schema, StoredType};
use metart::layout::{Buffer, Layout, LayoutKind, Length, Member};
use metart::model::Scalar;
use metart::{Error, Result, Type};

pub struct Binder<'a> {
    pub schema: &'a Schema,
    pub plans: &'a mut Plans,
    /// Plans that a container leads to, which wait so that binding never recurses on a cycle.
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

/// A name less its template arguments, which may change while the class stays the same.
fn family(name: &str) -> String {
    let mut depth = 0usize;
    let is_outside = |&character: &char| {
        depth += usize::from(character == '<');
        let is_outside = depth == 0;
        depth -= usize::from(character == '>' && depth > 0);
        is_outside
    };
    name.chars().filter(is_outside).collect()
}

/// Whether the class that a stream calls `name` has become `ty`.
pub fn has_become(name: &str, ty: Type) -> bool {
    let earlier = ty.class().map_or(&[][..], |class| &class.rules.was);
    let is_unnamed = |name: &str| name.ends_with(')');
    let name_family = family(name);
    [ty.name()]
        .into_iter()
        .chain(earlier.iter().map(String::as_str))
        .any(|it| family(it) == name_family)
        || (is_unnamed(name) && is_unnamed(ty.name()))
        || is_nested_in_renamed(name, ty)
}

/// A nested class keeps its identity when the class around it is renamed.
fn is_nested_in_renamed(name: &str, ty: Type) -> bool {
    fn split(name: &str) -> Option<(&str, &str)> {
        let last = metart::model::unqualified(name);
        Some((name[..name.len() - last.len()].strip_suffix("::")?, last))
    }
    split(name).zip(split(ty.name())).is_some_and(|((old_scope, old), (scope, new))| {
        old == new
            && metart::find_type(scope).ok().flatten().is_some_and(|it| has_become(old_scope, it))
    })
}

/// The program's type for an entry that a pointer to `pointee` leads to.
pub fn entry_type(stored: &StoredType, pointee: Option<Type>) -> Result<Type> {
    let name = stored.name.as_str();
    if let Some(pointee) = pointee.filter(|pointee| pointee.name() == name) {
        return Ok(pointee);
    }
    let fits = |ty: &Type| pointee.is_none_or(|pointee| ty.is_a(pointee));
    let named = match (metart::renamed_class(name), metart::find_type(name)?) {
        (Some(renamed), Some(current)) if fits(&renamed) && fits(&current) => {
            Some(likelier(stored, renamed, current)?)
        }
        (Some(renamed), _) if fits(&renamed) => Some(renamed),
        (renamed, current) => current.or(renamed),
    };
    let unknown = || {
        error!(
            NotFound,
            "the stream holds a `{name}`, and no module describes one: link or load its module, or \
             if it was renamed, set `was = \"{name}\"` under its [class] in class.cfg"
        )
    };
    let Some(pointee) = pointee else { return named.ok_or_else(unknown) };
    let is_class = matches!(stored.def, Def::Record(_) | Def::StandIn(_));
    match named {
        Some(ty) if ty.is_a(pointee) => Ok(ty),
        _ if !is_class || has_become(name, pointee) => Ok(pointee),
        Some(ty) => {
            Err(error!(Mismatch, "the stream holds a `{ty}` where a `{pointee}` is wanted"))
        }
        None => metart::derived_classes(pointee)
            .into_iter()
            .find(|it| it.name() == name)
            .ok_or_else(unknown),
    }
}

/// One class has given its name to another. Only the fields tell which of them a stream means.
fn likelier(stored: &StoredType, renamed: Type, current: Type) -> Result<Type> {
    let differences = |ty: Type| match (&stored.def, Layout::of(ty).kind()) {
        (Def::Record(fields), LayoutKind::Record(record)) => {
            let matched =
                super::record::matches(fields, &record.members).into_iter().flatten().count();
            fields.len() + record.members.len() - 2 * matched
        }
        _ => usize::MAX,
    };
    match differences(renamed).cmp(&differences(current)) {
        std::cmp::Ordering::Less => Ok(renamed),
        _ if renamed == current => Ok(current),
        std::cmp::Ordering::Greater => Ok(current),
        std::cmp::Ordering::Equal => Err(error!(
            Mismatch,
            "the stream holds a `{current}`, which is also an earlier name of `{renamed}`, and their fields \
             do not tell which it is: load it with a module that has only one of them under that name"
        )),
    }
}

fn mismatch(stored: &StoredType, layout: &Layout) -> Error {
    let (name, ty) = (&stored.name, layout.ty);
    let hint = match (&stored.def, layout.kind()) {
        (Def::StandIn(_), _) => {
            ": it was saved by a codec, which must be registered to load it".into()
        }
        (_, LayoutKind::Codec { .. }) => {
            ": it was saved without the codec that is now registered".into()
        }
        (_, LayoutKind::Opaque(opaque)) => format!(", because {}", opaque.cause),
        (Def::Record(_), LayoutKind::Record(_)) if ty.class().is_some() => {
            format!(
                ": if it was renamed, set `was = \"{name}\"` under [class.\"{ty}\"] in class.cfg"
            )
        }
        (Def::Span, LayoutKind::Pointer(_)) => {
            ": it was saved with a `string`, `length`, `end` or `allocator` rule, which this \
             module's class.cfg lacks"
                .into()
        }
        (Def::Pointer, LayoutKind::Buffer(buffer)) => {
            let rule = match &buffer.length {
                Length::Terminated => "`string`",
                Length::End(_) => "`end`",
                Length::Product { constant: 1, factors } if factors.is_empty() => "`allocator`",
                Length::Product { .. } => "`length`",
            };
            format!(": it was saved without the {rule} rule that this module's class.cfg has")
        }
        (Def::Choice(_), LayoutKind::Bytes(_)) => {
            ": it was saved with a `tag` rule, which this module's class.cfg lacks".into()
        }
        (Def::Bytes { .. }, LayoutKind::Union(_)) => {
            ": it was saved without the `tag` rule that this module's class.cfg has".into()
        }
        (Def::Bytes { .. }, LayoutKind::Bytes(_)) => ": its layout has changed".into(),
        _ => String::new(),
    };
    error!(Mismatch, "the stream holds a `{name}` where a `{ty}` is wanted{hint}")
}

fn single(action: Action) -> Body {
    Body { ops: vec![Op::new(0, action)], ..Body::default() }
}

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
    /// A plan that is compiled before the next one runs.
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

    fn compile(&mut self, number: usize, plan: PlanRef) -> Option<Body> {
        let (stored, layout) = (&self.schema[number], plan.layout);
        let job = |job| Some(Body { job, ..single(Action::Job(plan)) });
        match (&stored.def, layout.kind()) {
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
                Some(Body { ops: ops.into(), ..Body::default() })
            }
            (Def::Record(fields), _) if wrapped(fields).is_some() => {
                let plan = self.now(wrapped(fields)?, layout);
                let job = Job::Fields(vec![Some(Part { offset: 0, plan })]);
                Some(Body { ops: plan.body().ops.clone(), job, ..Body::default() })
            }
            (_, LayoutKind::Record(_)) => {
                let member = content(layout)?;
                Some(self.inner(number, member.offset, member.layout, Vec::new()))
            }
            (Def::Choice(stored), LayoutKind::Choice { alternatives, .. }) => {
                let members: Vec<_> =
                    alternatives.iter().map(|it| Member::part(layout.ty, "", 0, it)).collect();
                job(self.alternatives(stored, layout, &members))
            }
            (Def::Choice(stored), LayoutKind::Union(union)) => {
                job(self.alternatives(stored, layout, &union.members))
            }
            (_, LayoutKind::Choice { choice, alternatives }) if choice.is_optional() => {
                let engage = vec![Op::new(0, Action::Engage(*choice))];
                Some(self.inner(number, choice.value_offset(), alternatives[0], engage))
            }
            (Def::Sequence(_) | Def::Array { .. }, _) => self.sequence(&stored.def, plan),
            (Def::Pointer, LayoutKind::Pointer(pointer)) => {
                Some(single(Action::Pointer(pointer, self.plans.cast_list(pointer.pointee.layout))))
            }
            (Def::Pointer, LayoutKind::Buffer(Buffer { plain: Some(pointer), .. })) => {
                Some(single(Action::Pointer(pointer, self.plans.cast_list(pointer.pointee.layout))))
            }
            (Def::Pointer, LayoutKind::Shared { element: pointee, .. }) => {
                job(Job::Pointer(self.plans.cast_list(pointee)))
            }
            (Def::Pointer, LayoutKind::Iterator { .. } | LayoutKind::Opaque(_))
            | (Def::Span, LayoutKind::View { .. } | LayoutKind::Buffer(_)) => job(Job::Nothing),
            (Def::Span, LayoutKind::Container(_) | LayoutKind::Text { .. }) => job(Job::Adopt),
            (&Def::StandIn(stored), LayoutKind::Codec { stand_in, .. }) => {
                job(Job::StandIn(self.later(stored, stand_in)))
            }
            _ => conversion(stored, layout, None).map(single),
        }
    }

    fn inner(
        &mut self,
        number: usize,
        offset: usize,
        layout: &'static Layout,
        mut ops: Vec<Op>,
    ) -> Body {
        let plan = self.now(number, layout);
        append(&mut ops, offset, plan.body().ops.iter().cloned());
        Body { ops, job: Job::Inner(Part { offset, plan }), ..Body::default() }
    }

    /// A union's members match by name. A variant's match by type, or else by place.
    fn alternatives(
        &mut self,
        stored: &[Field],
        layout: &'static Layout,
        members: &[Member],
    ) -> Job {
        let is_union = matches!(layout.kind(), LayoutKind::Union(_));
        let mut matched = if is_union {
            super::record::matches(stored, members)
        } else {
            vec![None; stored.len()]
        };
        let mut taken: Vec<_> =
            (0..members.len()).map(|new| matched.contains(&Some(new))).collect();
        let tests: [&dyn Fn(usize, usize) -> bool; 3] = [
            &|old, new| {
                stored[old].name.is_empty()
                    && self.schema[stored[old].ty].name == members[new].layout.ty.name()
            },
            &|old, new| {
                stored[old].name.is_empty()
                    && has_become(&self.schema[stored[old].ty].name, members[new].layout.ty)
            },
            &|old, new| stored[old].name.is_empty() && stored.len() == members.len() && old == new,
        ];
        for test in tests {
            for (old, found) in matched.iter_mut().enumerate().filter(|it| it.1.is_none()) {
                *found = (0..members.len()).find(|&new| !taken[new] && test(old, new));
                found.iter().for_each(|&new| taken[new] = true);
            }
        }
        let plans = stored.iter().zip(matched).map(|(field, new)| match new {
            Some(new) => (new, self.now(field.ty, members[new].layout)),
            None => (usize::MAX, self.gone(field, layout)),
        });
        Job::Alternatives(plans.collect())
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

    fn sequence(&mut self, def: &Def, plan: PlanRef) -> Option<Body> {
        let (head, number, stored_functors) = match def {
            Def::Sequence(it) => (
                Head::Counted { is_hashed: it.order == Order::Hashed },
                it.element,
                &it.functors[..],
            ),
            &Def::Array { element, len } => (Head::Fixed(len), element, &[][..]),
            _ => return None,
        };
        let (element, container) = match plan.layout.kind() {
            LayoutKind::Container(it) => (it.element, Some(it)),
            &(LayoutKind::Text { character: element, .. }
            | LayoutKind::BufferElements { element }
            | LayoutKind::Array { element, .. }) => (element, None),
            LayoutKind::Bits(_) => (Layout::of(Type::of_scalar(Scalar::Bool)), None),
            _ => return None,
        };
        let element = self.later(number, element);
        let own_functors = container.map_or(&[][..], |it| &it.functors);
        let mut functors = Vec::new();
        for at in 0..stored_functors.len().max(own_functors.len()) {
            match (stored_functors.get(at), own_functors.get(at)) {
                (Some(&stored), Some(&(offset, layout))) => {
                    append(
                        &mut functors,
                        offset,
                        self.now(stored, layout).body().ops.iter().cloned(),
                    );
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
            (LayoutKind::Bits(_), ..) if is_dense => Action::Job(plan),
            (LayoutKind::Text { .. } | LayoutKind::Bits(_), ..) => return None,
            (_, _, Some(vector)) if is_simple => {
                Action::DenseVector(vector, element.layout.size, plan)
            }
            (&LayoutKind::Array { len, .. }, Head::Fixed(stored), _)
                if is_dense && len == stored =>
            {
                Action::Copy(plan.layout.size)
            }
            _ => Action::Job(plan),
        };
        let has_pointer_keys = container.is_some_and(|it| it.has_pointer_keys());
        let job = Job::Elements(Elements { head, element, functors, vector, has_pointer_keys });
        Some(Body { job, ..single(action) })
    }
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
