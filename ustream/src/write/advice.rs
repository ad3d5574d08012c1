//! Works out the `class.cfg` lines that would settle a refused field, from its live values.
//!
//! Invariant: a line is offered only if every value that was measured bears it out. What is merely
//! possible is offered as a comment, so the whole of any advice can be pasted. A name only breaks a tie.

use super::refusal::{HIDDEN_ADDRESS, allocator_name};
use metart::heap::Family;
use metart::layout::{Doubt, Layout, LayoutKind, Member};
use metart::model::{Allocator, BufferAllocator, ClassKey, Field, Special, Target, TypeKind};
use metart::standard::Adapter;
use metart::{Live, suggest};
use std::fmt;
use std::ops::RangeInclusive;

/// A class with more integers has only its first ones multiplied.
const MOST_FACTORS: usize = 24;
/// Of the counts that fit a block, so many are considered.
const MOST_COUNTS: usize = 4096;

/// One refused value of a field.
pub struct Measured {
    pub member: &'static Member,
    pub pointed: Option<Pointed>,
}

/// What a refused pointer leads to, and what lies beside the pointer.
pub struct Pointed {
    pub element: &'static Layout,
    /// It is a `void*`, which is measured in bytes.
    pub is_void: bool,
    pub doubt: Option<Doubt>,
    pub array: Option<Array>,
    /// By their paths.
    pub integers: Vec<(String, usize)>,
    /// Pointers of the same type, each with how many elements further it leads.
    pub pointers: Vec<(String, usize)>,
}

/// A block, seen as an array.
pub struct Array {
    /// How many elements it may have been allocated for.
    pub counts: RangeInclusive<usize>,
    /// Those elements fill it.
    pub is_whole: bool,
    pub has_cookie: bool,
    pub family: Option<Family>,
    /// The allocator knows the size that was asked for.
    pub is_exact: bool,
    /// No block is smaller, so nearly any small number fits it.
    pub is_least: bool,
    pub holds_address: bool,
    /// How many characters come before a zero.
    pub text_len: Option<usize>,
}

#[derive(Default)]
pub struct Advice {
    note: Option<String>,
    /// Such as `[field."Image::data"]`.
    table: String,
    /// The table stands in `class.cfg` already.
    has_rules: bool,
    lines: Vec<String>,
    /// Lines that only the user can choose between.
    choices: Vec<String>,
}

impl Advice {
    pub fn is_measured(&self) -> bool {
        !self.lines.is_empty()
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.iter().try_for_each(|note| writeln!(f, "  = note: {note}"))?;
        let table = &self.table;
        match (self.is_measured(), self.has_rules) {
            (true, false) => writeln!(
                f,
                "  = help: add this to class.cfg, and run metagen again\n      {table}"
            )?,
            (true, true) => writeln!(
                f,
                "  = help: set this in its table in class.cfg, and run metagen again\n      {table}"
            )?,
            (false, _) if self.choices.is_empty() => return Ok(()),
            (false, _) => writeln!(
                f,
                "  = help: nothing shows which is true. If you know, add it to class.cfg without the `#`\n      # {table}"
            )?,
        }
        self.lines.iter().try_for_each(|line| writeln!(f, "      {line}"))?;
        self.choices
            .iter()
            .flat_map(|it| it.lines())
            .try_for_each(|line| writeln!(f, "      # {line}"))
    }
}

/// How `class.cfg` names a member. An anonymous union goes by its first field.
pub fn rule_name(member: &Member) -> String {
    format!("{}::{}", member.owner.0, member.field.map_or(member.name.as_str(), first_name))
}

fn first_name(field: &Field<Live>) -> &str {
    let first = field.ty.ty.class().and_then(|class| class.fields.first());
    first.filter(|_| field.name.is_empty()).map_or(&field.name, first_name)
}

/// For the refused values of one field, of which the first has this cause.
pub fn advise(measured: &[Measured], cause: &str) -> Advice {
    let Some((member, field)) = measured.first().and_then(|it| Some((it.member, it.member.field?)))
    else {
        return Advice::default();
    };
    let rules = &field.rules;
    let mut advice = Advice {
        table: format!("[field.{:?}]", rule_name(member)),
        has_rules: rules.single
            || rules.string
            || rules.length.is_some()
            || rules.end.is_some()
            || rules.ty.is_some(),
        ..Advice::default()
    };
    let pointed: Option<Vec<_>> = measured.iter().map(|it| it.pointed.as_ref()).collect();
    let is_void = member.layout.ty.pointee().is_some_and(|it| it.ty == metart::Type::VOID);
    match (pointed, field.ty.ty.class()) {
        _ if cause == HIDDEN_ADDRESS => {
            advice.choices.push(format!(
                "type = {:?}  # if it is only data that looks like an address",
                field.ty.ty.name()
            ));
        }
        (Some(pointed), _) if !is_void || pointed.iter().all(|it| it.array.is_some()) => {
            advice.for_pointer(member, &pointed)
        }
        _ if is_void => advice.choices.push(POINTS_TO_A_CLASS.into()),
        _ if field.is_storage => {
            advice.choices.push("type = \"<class>\"  # if it always holds one".into())
        }
        (_, Some(union)) if union.key == ClassKey::Union && rules.tag.is_none() => {
            advice.choices.push(match &union.fields[..] {
                [only] => format!("type = {:?}  # if it is always constructed", only.ty.ty.name()),
                fields => union_rule(member, fields) + "  # a lock needs only `skip`",
            })
        }
        _ => {}
    }
    advice
}

fn union_rule(member: &Member, fields: &[Field<Live>]) -> String {
    let siblings =
        member.owner.0.subobjects().iter().filter_map(|it| it.ty.class()).flat_map(|it| &it.fields);
    let enums = siblings.filter_map(|it| match it.ty.ty.kind() {
        TypeKind::Enum(values) => Some((it.name.as_str(), values.names())),
        _ => None,
    });
    suggest::union_rule(
        &fields.iter().map(first_name).collect::<Vec<_>>(),
        &enums.collect::<Vec<_>>(),
    )
}

/// A product of a pointer's sibling integers, by their places in [`Pointed::integers`].
type Product = Vec<usize>;

impl Pointed {
    fn value(&self, path: &str) -> Option<usize> {
        self.integers.iter().find(|it| it.0 == path).map(|it| it.1)
    }
}

impl Advice {
    fn for_pointer(&mut self, member: &Member, all: &[&Pointed]) {
        let first = all[0];
        let (element, ty) = (first.element, first.element.ty);
        let is_buffer = matches!(member.layout.kind(), LayoutKind::Buffer(it) if it.allocation.single.is_none());
        let is_field =
            matches!(member.layout.kind(), LayoutKind::Pointer(_) | LayoutKind::Buffer(_));
        let arrays: Option<Vec<_>> = all.iter().map(|it| it.array.as_ref()).collect();
        match (first.doubt, arrays) {
            (Some(Doubt::OtherFamily(block)), _) if !is_buffer => match block.family {
                Some(Family::NewArray) if is_field => self.for_array(member, all),
                Some(family @ (Family::Malloc | Family::New))
                    if ty.class().is_some()
                        && matches!(member.layout.kind(), LayoutKind::Pointer(_))
                        || !is_field =>
                {
                    (self.table, self.has_rules) = (format!("[class.{:?}]", ty.name()), false);
                    self.lines.push(format!("allocator = {:?}", allocator_name(family)));
                }
                family => self
                    .lines
                    .extend(family.map(|it| format!("allocator = {:?}", allocator_name(it)))),
            },
            (Some(Doubt::OtherFamily(_) | Doubt::NoCookie), Some(arrays)) => {
                self.add_allocator(member, element, arrays[0])
            }
            (Some(Doubt::MayBeDerived), _) => self.choices.extend([
                format!("single = true  # if it is always exactly a {ty}"),
                "type = \"<class>*\"  # if it is always that class".into(),
            ]),
            (Some(Doubt::NoBlock | Doubt::UnknownAllocator), None)
                if !is_buffer && !self.has_rules =>
            {
                self.choices.push("single = true  # if it points to one object, and a copy may get its own from new".into());
            }
            (
                None
                | Some(
                    Doubt::NoBlock
                    | Doubt::TooLarge(_)
                    | Doubt::TooSmall(_)
                    | Doubt::Unmeasurable(_),
                ),
                Some(_),
            ) => self.for_array(member, all),
            _ => {}
        }
    }

    /// For pointers that each lead to the start of a block.
    fn for_array(&mut self, member: &Member, all: &[&Pointed]) {
        let arrays: Vec<_> = all.iter().filter_map(|it| it.array.as_ref()).collect();
        let (first, Some(array)) = (all[0], arrays.first()) else { return };
        let (element, ty) = (first.element, first.element.ty);
        let length = length_of(all, &arrays);
        let (least, most) =
            length.as_ref().map_or(array.counts.clone().into_inner(), |it| (it.count, it.count));
        let count = if least == most { least.to_string() } else { format!("{least} to {most}") };
        let unit = if first.is_void { "bytes".to_owned() } else { format!("`{ty}`") };
        let fills =
            |it: &&Array| it.text_len.is_some_and(|len| len > 0 && it.counts.contains(&(len + 1)));
        let is_weak = arrays.iter().all(|it| it.is_least);
        let is_text = arrays.iter().all(fills) && (length.is_none() || is_weak || array.is_exact);
        let length = length.filter(|_| !is_text);
        let which =
            length.as_ref().map_or(String::new(), |it| format!(", which is `{}`", it.expression));
        self.note = Some(match array {
            Array { is_whole: false, .. } => format!(
                "this block is no whole number of {unit}: it may hold a derived class, or data after one"
            ),
            Array { holds_address: true, .. } => {
                format!("this block holds {count} {unit}, and among them an address")
            }
            _ => format!("this block holds {count} {unit}{which}"),
        });
        let sizes = (least.max(1) - 1) * element.size + 1..(most + 1) * element.size;
        let mut derived = metart::derived_classes(ty);
        derived.retain(|it| sizes.contains(&it.size()) && !element.is_polymorphic());
        let as_derived =
            |it| format!("type = \"{it}*\"  # if it always points to one of that class");
        self.choices.extend(derived.iter().map(as_derived));
        if arrays.iter().any(|it| !it.is_whole || it.holds_address) {
            return;
        }
        let is_array = member.field.is_some_and(|it| matches!(it.target, Target::Array { .. }))
            || matches!(member.layout.ty.adapter(), Some(Adapter::Unique(it)) if it.is_array());
        let is_one = !is_array
            && arrays.iter().all(|it| {
                it.counts.contains(&1) && it.family != Some(Family::NewArray) && !it.has_cookie
            });
        // Room that is not in use holds no object, and must not be read as one.
        let may_be_raw =
            !array.has_cookie && ty.flattened().0.def().lifecycle.destroy != Special::Trivial;
        let mut lines = match &length {
            _ if !derived.is_empty() => Vec::new(),
            _ if is_text => vec!["string = true".to_owned()],
            Some(length) if !is_weak && !may_be_raw && !first.is_void => length.lines.clone(),
            None if is_one
                && array.is_exact
                && !first.is_void
                && all.iter().all(|it| it.integers.iter().all(|it| it.1 != 1)) =>
            {
                vec!["single = true".to_owned()]
            }
            _ => Vec::new(),
        };
        if !lines.is_empty() {
            self.lines.append(&mut lines);
            return self.add_allocator(member, element, array);
        }
        let is_field =
            matches!(member.layout.kind(), LayoutKind::Pointer(_) | LayoutKind::Buffer(_));
        let roundest =
            (least..=most).take(MOST_COUNTS).max_by_key(|it| it.trailing_zeros()).unwrap_or(most);
        let choices = [
            first.is_void.then(|| POINTS_TO_A_CLASS.to_owned()),
            (is_one && !first.is_void).then(|| "single = true  # if it points to one object, of exactly that type".to_owned()),
            array.text_len.map(|_| "string = true  # if it points to text that ends in a zero".to_owned()),
            length.map(|it| format!("{}  # if it points to that many, all constructed", it.lines.join("\n"))),
            (is_field && !is_one && !self.has_rules && !first.is_void).then(|| format!("length = \"{roundest}\"  # if it always points to that many, all constructed")),
            (is_field && first.doubt.is_some_and(|it| matches!(it, Doubt::TooLarge(_))) && matches!(member.layout.kind(), LayoutKind::Buffer(it) if it.allocation.single.is_none()))
                .then(|| "spare = true  # if the rest of the block is only room to grow".to_owned()),
        ];
        self.choices.extend(choices.into_iter().flatten());
    }

    /// Says how the block was allocated, where that is not what the rules so far would take it for.
    fn add_allocator(&mut self, member: &Member, element: &'static Layout, array: &Array) {
        let rules = member.field.map(|field| &field.rules);
        let is_single = self.lines.first().is_some_and(|it| it.starts_with("single"));
        let assumed = match rules.and_then(|it| it.allocator) {
            Some(BufferAllocator::Malloc) => Family::Malloc,
            Some(BufferAllocator::New) => Family::New,
            _ if is_single && element.ty.def().lifecycle.allocator == Allocator::Malloc => {
                Family::Malloc
            }
            _ if is_single => Family::New,
            _ => Family::NewArray,
        };
        let is_in_c = member.owner.0.def().lifecycle.allocator == Allocator::Malloc;
        let shown = match array.family {
            Some(family) => family,
            None if array.has_cookie => Family::NewArray,
            None if is_in_c => Family::Malloc,
            None if assumed == Family::NewArray && element.array_cookie() > 0 => Family::New,
            None if rules.is_some_and(|it| it.allocator.is_some()) => return,
            None => return self.choices.push("allocator = \"malloc\"  # for free, or \"new\" for operator delete. The default is delete[]: a save under AddressSanitizer tells".into()),
        };
        self.lines
            .extend((shown != assumed).then(|| format!("allocator = {:?}", allocator_name(shown))));
    }
}

/// What counts the elements of a field's blocks.
struct Length {
    expression: String,
    /// In the first block.
    count: usize,
    lines: Vec<String>,
}

fn length_of(all: &[&Pointed], arrays: &[&Array]) -> Option<Length> {
    by_pointers(all, arrays).or_else(|| by_integers(all, arrays))
}

/// A pointer that marks the end of the block, and perhaps one more for the end of the elements.
fn by_pointers(all: &[&Pointed], arrays: &[&Array]) -> Option<Length> {
    let everywhere = |name: &str, test: &dyn Fn(usize, &Array) -> bool| {
        all.iter()
            .zip(arrays)
            .all(|(it, array)| it.pointers.iter().any(|it| it.0 == name && test(it.1, array)))
    };
    let inside = all[0]
        .pointers
        .iter()
        .filter(|it| everywhere(&it.0, &|at, array| at <= *array.counts.end()));
    let mut inside: Vec<_> = inside.collect();
    inside.sort_by_key(|it| (it.1, suggest::may_count_room(&it.0)));
    let (limit, count) = inside
        .pop()
        .filter(|it| it.1 > 0 && everywhere(&it.0, &|at, array| array.counts.contains(&at)))?;
    // With another pointer inside, the user must say whether the elements end there or only a cursor stands there.
    let is_plain = all[0].element.is_plain() || arrays[0].has_cookie;
    let lines = match inside[..] {
        [(end, _)] if !is_plain => vec![format!("end = {end:?}"), format!("capacity = {limit:?}")],
        _ => vec![format!("end = {limit:?}")],
    };
    Some(Length { expression: format!("{limit} - this pointer"), count: *count, lines })
}

fn by_integers(all: &[&Pointed], arrays: &[&Array]) -> Option<Length> {
    let integers = &all[0].integers;
    let few = 0..integers.len().min(MOST_FACTORS);
    let pairs = few.clone().flat_map(|a| (a + 1..few.end).map(move |b| vec![a, b]));
    let triples =
        pairs.clone().flat_map(|it| (it[1] + 1..few.end).map(move |c| vec![it[0], it[1], c]));
    let products = (0..integers.len()).map(|a| vec![a]).chain(pairs).chain(triples);
    let value = |product: &Product, pointed: &Pointed| {
        product.iter().try_fold(1usize, |all, &at| all.checked_mul(pointed.value(&integers[at].0)?))
    };
    let fits = |product: &Product| {
        let counts = all.iter().map(|it| value(product, it));
        counts.clone().zip(arrays).all(|(count, array)| count.is_some_and(|it| array.counts.contains(&it)))
            // Any flag or count of owners is 1.
            && counts.flatten().any(|count| count > 1)
    };
    let has_destructor = all[0].element.array_cookie() > 0 && !arrays[0].has_cookie;
    let is_preferred =
        |product: &Product| suggest::may_count_room(&integers[product[0]].0) != has_destructor;
    let rank = |it: &Product| (it.len(), std::cmp::Reverse(value(it, all[0])), !is_preferred(it));
    let best = products.filter(fits).min_by_key(rank)?;
    let expression = best.iter().map(|&at| integers[at].0.as_str()).collect::<Vec<_>>().join(" * ");
    Some(Length {
        count: value(&best, all[0])?,
        lines: vec![format!("length = {expression:?}")],
        expression,
    })
}
const POINTS_TO_A_CLASS: &str = "type = \"<class>*\"  # if it always points to one";
