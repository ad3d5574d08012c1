//! Works out the `class.cfg` lines that would settle a refused field, from its live values.
//!
//! Invariant: a line is suggested only if it fits every value that was measured. One that is merely
//! possible is commented out, so all advice can be pasted as it is. A field's name only breaks a tie.

use super::causes::{HIDDEN_ADDRESS, allocator_name};
use metart::heap::Family;
use metart::layout::{Doubt, Layout, LayoutKind, Member};
use metart::model::{Allocator, BufferAllocator, ClassKey, Field, Special, Target, TypeKind};
use metart::standard::Adapter;
use metart::{Live, suggest};
use std::fmt;
use std::ops::RangeInclusive;

/// A class with more integers has only its first ones multiplied.
const MAX_FACTORS: usize = 24;
/// At most this many of the counts that fit a block are considered.
const MAX_COUNTS: usize = 4096;
const POINTS_TO_A_CLASS: &str = "type = \"<class>*\"  # if it always points to one";

/// One refused value of a field.
pub struct RefusedValue {
    pub member: &'static Member,
    pub pointer: Option<RefusedPointer>,
}

/// What a refused pointer leads to, and what lies beside the pointer.
pub struct RefusedPointer {
    pub element: &'static Layout,
    /// It is a `void*`, which is measured in bytes.
    pub is_void: bool,
    pub doubt: Option<Doubt>,
    pub block: Option<ArrayBlock>,
    /// The integer fields beside it, by their paths.
    pub integers: Vec<(String, usize)>,
    /// The pointers of the same type beside it, each with how many elements further it leads.
    pub pointers: Vec<(String, usize)>,
}

/// A block, seen as an array.
pub struct ArrayBlock {
    /// How many elements it may have been allocated for.
    pub counts: RangeInclusive<usize>,
    /// Those elements fill it.
    pub is_filled: bool,
    pub has_cookie: bool,
    pub family: Option<Family>,
    /// The allocator knows the size that was asked for.
    pub is_exact: bool,
    /// No block is smaller, so nearly any small number fits it.
    pub is_smallest: bool,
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
    table_exists: bool,
    lines: Vec<String>,
    /// Lines that only the user can choose between.
    choices: Vec<String>,
}

impl Advice {
    pub fn has_rule(&self) -> bool {
        !self.lines.is_empty()
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.note.iter().try_for_each(|note| writeln!(f, "  = note: {note}"))?;
        let (help, mark) = match (self.has_rule(), self.table_exists) {
            (true, false) => ("add this to class.cfg, and run metagen again", ""),
            (true, true) => ("set this in its table in class.cfg, and run metagen again", ""),
            (false, _) if self.choices.is_empty() => return Ok(()),
            (false, _) => (
                "nothing shows which is true. If you know, add it to class.cfg without the `#`",
                "# ",
            ),
        };
        writeln!(f, "  = help: {help}\n      {mark}{}", self.table)?;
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
pub fn advise(measured: &[RefusedValue], cause: &str) -> Advice {
    let Some((member, field)) = measured.first().and_then(|it| Some((it.member, it.member.field?)))
    else {
        return Advice::default();
    };
    let rules = &field.rules;
    let mut advice = Advice {
        table: format!("[field.{:?}]", rule_name(member)),
        table_exists: rules.single
            || rules.string
            || rules.length.is_some()
            || rules.end.is_some()
            || rules.ty.is_some(),
        ..Advice::default()
    };
    let pointed: Option<Vec<_>> = measured.iter().map(|it| it.pointer.as_ref()).collect();
    let is_void = member.layout.ty.pointee().is_some_and(|it| it.ty == metart::Type::VOID);
    let choice = match (pointed, field.ty.ty.class()) {
        _ if cause == HIDDEN_ADDRESS => {
            format!(
                "type = {:?}  # if it is only data that looks like an address",
                field.ty.ty.name()
            )
        }
        (Some(pointed), _) if !is_void || pointed.iter().all(|it| it.block.is_some()) => {
            advice.for_pointer(member, &pointed);
            return advice;
        }
        _ if is_void => POINTS_TO_A_CLASS.into(),
        _ if field.is_storage => "type = \"<class>\"  # if it always holds one".into(),
        (_, Some(union)) if union.key == ClassKey::Union && rules.tag.is_none() => {
            match &union.fields[..] {
                [only] => format!("type = {:?}  # if it is always constructed", only.ty.ty.name()),
                fields => union_rule(member, fields) + "  # a lock needs only `skip`",
            }
        }
        _ => return advice,
    };
    advice.choices.push(choice);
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

/// Whether the member is itself the pointer, and not a container of pointers.
pub fn is_pointer_field(member: &Member) -> bool {
    matches!(member.layout.kind(), LayoutKind::Pointer(_) | LayoutKind::Buffer(_))
}

fn has_length_rule(member: &Member) -> bool {
    matches!(member.layout.kind(), LayoutKind::Buffer(it) if it.allocation.single.is_none())
}

fn allocator_rule(family: Family) -> String {
    format!("allocator = {:?}", allocator_name(family))
}

/// A product of a pointer's sibling integers, as indices into [`RefusedPointer::integers`].
type Product = Vec<usize>;

impl Advice {
    fn for_pointer(&mut self, member: &Member, all: &[&RefusedPointer]) {
        use Doubt::*;
        let (first, kind) = (all[0], member.layout.kind());
        let (ty, is_field) = (first.element.ty, is_pointer_field(member));
        let blocks: Option<Vec<_>> = all.iter().map(|it| it.block.as_ref()).collect();
        match (first.doubt, blocks) {
            (Some(OtherFamily(block)), _) if !has_length_rule(member) => {
                let is_for_class =
                    !is_field || ty.class().is_some() && matches!(kind, LayoutKind::Pointer(_));
                match block.family {
                    Some(Family::NewArray) if is_field => return self.for_array(member, all),
                    Some(Family::Malloc | Family::New) if is_for_class => {
                        (self.table, self.table_exists) =
                            (format!("[class.{:?}]", ty.name()), false);
                    }
                    _ => {}
                }
                self.lines.extend(block.family.map(allocator_rule));
            }
            (Some(OtherFamily(_) | NoCookie), Some(blocks)) => {
                self.add_allocator(member, first.element, blocks[0])
            }
            (Some(MayBeDerived), _) => self.choices.extend([
                format!("single = true  # if it is always exactly a {ty}"),
                "type = \"<class>*\"  # if it is always that class".into(),
            ]),
            (Some(NoBlock | UnknownAllocator), None)
                if !has_length_rule(member) && !self.table_exists =>
            {
                let condition = "if it points to one object, and a copy may get its own from new";
                self.choices.push(format!("single = true  # {condition}"));
            }
            (None | Some(NoBlock | TooLarge(_) | TooSmall(_) | Unmeasurable(_)), Some(_)) => {
                self.for_array(member, all)
            }
            _ => {}
        }
    }

    /// For pointers that each lead to the start of a block.
    fn for_array(&mut self, member: &Member, all: &[&RefusedPointer]) {
        let arrays: Vec<_> = all.iter().filter_map(|it| it.block.as_ref()).collect();
        let (first, Some(array)) = (all[0], arrays.first()) else { return };
        let (element, ty) = (first.element, first.element.ty);
        let length = length_of(all, &arrays);
        let (least, most) =
            length.as_ref().map_or(array.counts.clone().into_inner(), |it| (it.count, it.count));
        let count = if least == most { least.to_string() } else { format!("{least} to {most}") };
        let unit = if first.is_void { "bytes".to_owned() } else { format!("`{ty}`") };
        let fills = |it: &&ArrayBlock| {
            it.text_len.is_some_and(|len| len > 0 && it.counts.contains(&(len + 1)))
        };
        let is_weak = arrays.iter().all(|it| it.is_smallest);
        let is_text = arrays.iter().all(fills) && (length.is_none() || is_weak || array.is_exact);
        let length = length.filter(|_| !is_text);
        let which =
            length.as_ref().map_or(String::new(), |it| format!(", which is `{}`", it.expression));
        self.note = Some(match array {
            ArrayBlock { is_filled: false, .. } => format!(
                "this block is no whole number of {unit}: it may hold a derived class, or data after one"
            ),
            ArrayBlock { holds_address: true, .. } => {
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
        if arrays.iter().any(|it| !it.is_filled || it.holds_address) {
            return;
        }
        let is_array = member.field.is_some_and(|it| matches!(it.target, Target::Array { .. }))
            || matches!(member.layout.ty.adapter(), Some(Adapter::Unique(it)) if it.is_array());
        let is_one = !is_array
            && arrays.iter().all(|it| {
                it.counts.contains(&1) && it.family != Some(Family::NewArray) && !it.has_cookie
            });
        // Spare capacity holds no object, and must not be read as one.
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
        let is_field = is_pointer_field(member);
        let roundest =
            (least..=most).take(MAX_COUNTS).max_by_key(|it| it.trailing_zeros()).unwrap_or(most);
        let choices = [
            first.is_void.then(|| POINTS_TO_A_CLASS.to_owned()),
            (is_one && !first.is_void).then(|| {
                "single = true  # if it points to one object, of exactly that type".to_owned()
            }),
            array
                .text_len
                .map(|_| "string = true  # if it points to text that ends in a zero".to_owned()),
            length.map(|it| {
                format!("{}  # if it points to that many, all constructed", it.lines.join("\n"))
            }),
            (is_field && !is_one && !self.table_exists && !first.is_void).then(|| {
                format!(
                    "length = \"{roundest}\"  # if it always points to that many, all constructed"
                )
            }),
            (matches!(first.doubt, Some(Doubt::TooLarge(_))) && has_length_rule(member)).then(
                || "spare = true  # if the rest of the block is only room to grow".to_owned(),
            ),
        ];
        self.choices.extend(choices.into_iter().flatten());
    }

    /// Says how the block was allocated, where that is not what the rules so far would take it for.
    fn add_allocator(&mut self, member: &Member, element: &'static Layout, array: &ArrayBlock) {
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
        self.lines.extend((shown != assumed).then(|| allocator_rule(shown)));
    }
}

/// What counts the elements of a field's blocks.
struct Length {
    expression: String,
    /// In the first block.
    count: usize,
    lines: Vec<String>,
}

fn length_of(all: &[&RefusedPointer], arrays: &[&ArrayBlock]) -> Option<Length> {
    by_pointers(all, arrays).or_else(|| by_integers(all, arrays))
}

/// A pointer that marks the end of the block, and perhaps one more for the end of the elements.
fn by_pointers(all: &[&RefusedPointer], arrays: &[&ArrayBlock]) -> Option<Length> {
    let everywhere = |name: &str, test: &dyn Fn(usize, &ArrayBlock) -> bool| {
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
    // Another pointer into the block may be the end of the elements, or only a cursor.
    let is_plain = all[0].element.is_plain() || arrays[0].has_cookie;
    let lines = match inside[..] {
        [(end, _)] if !is_plain => vec![format!("end = {end:?}"), format!("capacity = {limit:?}")],
        _ => vec![format!("end = {limit:?}")],
    };
    Some(Length { expression: format!("{limit} - this pointer"), count: *count, lines })
}

fn by_integers(all: &[&RefusedPointer], arrays: &[&ArrayBlock]) -> Option<Length> {
    let integers = &all[0].integers;
    let few = 0..integers.len().min(MAX_FACTORS);
    let pairs = few.clone().flat_map(|a| (a + 1..few.end).map(move |b| vec![a, b]));
    let triples =
        pairs.clone().flat_map(|it| (it[1] + 1..few.end).map(move |c| vec![it[0], it[1], c]));
    let products = (0..integers.len()).map(|a| vec![a]).chain(pairs).chain(triples);
    let value = |product: &Product, pointed: &RefusedPointer| {
        let factor = |at: usize| pointed.integers.iter().find(|it| it.0 == integers[at].0);
        product.iter().try_fold(1usize, |all, &at| all.checked_mul(factor(at)?.1))
    };
    let fits = |product: &Product| {
        let counts = all.iter().map(|it| value(product, it));
        counts.clone().zip(arrays).all(|(count, array)| count.is_some_and(|it| array.counts.contains(&it)))
            // A count that is always 1 could as well be a flag or a reference count.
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
