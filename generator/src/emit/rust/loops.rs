//! `IntoIterator`, and `iter`, for whatever C++ can loop over.

use super::function::Binding;
use super::names::Taken;
use super::params::Operand;
use super::types::{Kind, Types, reference};
use super::{Context, indented, standard};
use metart_model::{Iteration, TypeId};

/// A loop over `self`, which is borrowed for `'r`.
pub struct Loop {
    pub item: String,
    pub iterator: String,
    /// An expression over `__this`, which is a raw pointer.
    pub expression: String,
}

impl Loop {
    pub fn boxed(item: String, expression: &str) -> Loop {
        let iterator = format!("rt::Box<dyn rt::Iterator<Item = {item}> + 'r>");
        Loop { item, iterator, expression: format!("rt::Box::new({expression})") }
    }
}

/// The number of elements of `self`, as an `i128`, if it is a sequence.
pub fn sequence_size(types: &Types, id: Option<TypeId>, bindings: &[Binding]) -> Option<String> {
    types.library[id?].protocols.as_ref().filter(|it| it.is_sequence)?;
    let is_it = |it: &&Binding| {
        it.form.function.name == "size"
            && it.params.is_empty()
            && it.conditions.is_empty()
            && !it.is_mutable
    };
    let size = bindings.iter().find(is_it).filter(|it| it.output.ty.starts_with(['i', 'u']))?;
    let unwrap = if size.has_result { ".or_panic()" } else { "" };
    Some(format!("unsafe {{ self.{}(){unwrap} as i128 }}", size.name))
}

/// The item of a loop, and an expression for the next one over `__loop`.
fn element(
    types: &Types,
    range: TypeId,
    iteration: &Iteration,
    is_mutable: bool,
) -> Option<(String, String)> {
    let (id, life) = (iteration.element, "'r");
    let Kind::Reference { to, .. } = types.kind(id) else {
        return match types.kind(id) {
            Kind::Opaque => Some((types.owner(id, "'r"), "__loop.next_object()".to_owned())),
            kind => {
                kind.is_value().then(|| (types.spell(id, life), "__loop.next_value()".to_owned()))
            }
        };
    };
    let kind = types.kind(to.ty);
    let each = |make: &str| {
        format!(
            "rt::Ok(__loop.next_value::<*mut {}>()?.map(|__it| {make}))",
            types.spell(to.ty, "'_")
        )
    };
    // An iterator may hold its element, which then changes at the next step. It has no need to if
    // the range itself has such elements.
    let has_elements = !types.borrows(range) && types.pointers.has_many(range, to.ty);
    let is_in_place = iteration.is_listable
        || (has_elements && (kind == Kind::Opaque || (is_mutable && !to.is_const)));
    Some(match kind {
        _ if kind.is_value() && (!is_in_place || types.borrows(to.ty)) => {
            (types.spell(to.ty, life), each("__it.read()"))
        }
        Kind::Opaque if !is_in_place && types.is_copyable(to.ty) => {
            (types.owner(to.ty, "'r"), each("rt::copied(&*__it).or_panic()"))
        }
        _ if kind.is_value() || kind == Kind::Opaque => {
            let is_mutable = is_mutable && !to.is_const;
            let borrow = reference("*__it", is_mutable, "'_");
            (
                types.reference(to.ty, is_mutable, "'r"),
                format!("rt::Ok(__loop.next_reference()?.map(|__it| {borrow}))"),
            )
        }
        _ => return None,
    })
}

fn over(context: &Context, id: TypeId, bindings: &[Binding], is_mutable: bool) -> Option<Loop> {
    let types = &context.types;
    if types.standard(id).is_some() {
        return standard::elements(types, id, is_mutable);
    }
    let protocols = types.library[id].protocols.as_deref()?;
    let iteration = protocols.range.filter(|_| is_mutable).or(protocols.const_range);
    if let Some((item, next)) = iteration.and_then(|it| element(types, id, &it, is_mutable)) {
        let is_needed =
            !is_mutable || item.starts_with("&'r mut ") || protocols.const_range.is_none();
        let expression = format!("rt::Iter::over(__this, {is_mutable}, |__loop| {next})");
        return is_needed.then(|| Loop {
            iterator: format!("rt::Iter<'r, {item}>"),
            item,
            expression,
        });
    }
    let size = sequence_size(types, Some(id), bindings)
        .filter(|_| !is_mutable)?
        .replace("self.", "__this.");
    let is_it = |it: &&Binding| {
        matches!(&it.params[..], [only] if matches!(only.operand, Operand::Value(id) if matches!(types.kind(id), Kind::Number(_))))
            && it.form.function.name == "operator[]"
            && it.conditions.is_empty()
            && !it.is_mutable
    };
    let index = bindings.iter().find(is_it)?;
    let unwrap = if index.has_result { ".or_panic()" } else { "" };
    let items = format!(
        "{{ let __this = &*__this; (0..{size}).map(move |__at| __this.{}(__at as _){unwrap}) }}",
        index.name
    );
    Some(Loop::boxed(index.output.ty.clone(), &items))
}

/// The traits. It adds the methods to `items`.
pub fn implement(
    context: &Context,
    id: TypeId,
    bindings: &[Binding],
    items: &mut Vec<String>,
    taken: &mut Taken,
) -> String {
    let (types, mut text) = (&context.types, String::new());
    let (this, outer) =
        (types.spell(id, "'a"), if types.has_lifetime(id) { "<'r, 'a: 'r>" } else { "<'r>" });
    for (name, is_mutable) in [("iter", false), ("iter_mut", true)] {
        let Some(Loop { item, iterator, expression }) = over(context, id, bindings, is_mutable)
        else {
            continue;
        };
        let borrowed = reference(&this, is_mutable, "'r");
        let address = if is_mutable { "rt::address_mut(self)" } else { "rt::address(self)" };
        let start = format!(
            "unsafe {{ <{this} as rt::Iterable<'r, {is_mutable}>>::iterate({address}.cast()) }}"
        );
        let iterate = format!(
            "type Iter = {iterator};\nunsafe fn iterate(__this: *mut Self) -> Self::Iter {{ unsafe {{ {expression} }} }}"
        );
        text += &format!(
            "impl{outer} rt::Iterable<'r, {is_mutable}> for {this} {{\n{}}}\n",
            indented(&iterate)
        );
        let into = format!(
            "type Item = {item};\ntype IntoIter = {iterator};\nfn into_iter(self) -> Self::IntoIter {{ {start} }}"
        );
        text += &format!("impl{outer} rt::IntoIterator for {borrowed} {{\n{}}}\n", indented(&into));
        if taken.take(name) {
            let receiver = reference("self", is_mutable, "'r");
            items.push(format!("/// Its elements.\npub fn {name}<'r>({receiver}) -> {iterator} {{\n    {start}\n}}\n"));
        }
    }
    text + &consuming(types, id).unwrap_or_default()
}

/// A loop that takes the range by value, where its items are copies or lie elsewhere, as for a pair of iterators.
fn consuming(types: &Types, id: TypeId) -> Option<String> {
    let iteration = types.library[id]
        .protocols
        .as_ref()?
        .const_range
        .filter(|_| types.standard(id).is_none())?;
    let (item, next) = element(types, id, &iteration, false)?;
    let inside = &types.pointers.contents(id).parts;
    let lies_elsewhere = types.borrows(id)
        && !(item.starts_with('&')
            && types
                .pointers
                .contents(iteration.element)
                .pointers
                .iter()
                .any(|it| inside.contains(&it.target)));
    let (this, is_opaque) = (types.spell(id, "'r"), types.kind(id) == Kind::Opaque);
    let (name, items) = match is_opaque {
        _ if item.contains("'r") && !lies_elsewhere => return None,
        true => (
            "Consumable<'r>",
            format!(
                "unsafe fn next(__loop: &mut rt::Loop) -> rt::Result<rt::Option<{item}>> {{ unsafe {{ {next} }} }}"
            ),
        ),
        false if types.has_lifetime(id) => (
            "IntoIterator",
            format!(
                "type IntoIter = rt::Iter<'r, {item}>;\n\
                 fn into_iter(self) -> Self::IntoIter {{ unsafe {{ rt::Iter::consuming(rt::Box::new(self), |__loop| {next}) }} }}"
            ),
        ),
        false => return None,
    };
    Some(format!(
        "impl<'r> rt::{name} for {this} {{\n{}}}\n",
        indented(&format!("type Item = {item};\n{items}"))
    ))
}
