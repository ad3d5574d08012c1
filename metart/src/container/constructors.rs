//! The constructors that the runtime supplies for standard classes.

use super::edit::{insert, push, resize, resize_string};
use super::methods::{SIZE, element_of, param, synthesize};
use super::read::index;
use crate::call::{Candidate, Construct, Native};
use crate::model::{CompositeFamily, unqualified};
use crate::standard::Adapter;
use crate::value::{Destination, contiguous, is_path};
use crate::{Arg, Permit, Result, Type, Value};

/// A sequence of so many elements, which are copies of the second argument if there is one.
fn repeated<'s>(permit: Permit, destination: Destination<'s>, args: &[Arg]) -> Result<Value<'s>> {
    let (count, made) = (index(args[0])?, destination.empty(permit)?);
    let this = made.as_arg();
    match (args.get(1).map(|it| it.to_const()), this.as_string()) {
        (None, _) => resize(permit, this, count),
        (Some(value), Some(string)) => resize_string(permit, string, count, value.loaded().bits()),
        // At the front of a list, which need not be walked to.
        (Some(value), _) if this.as_container().is_some() && contiguous(this).is_none() => {
            (0..count).try_for_each(|_| insert(permit, this, 0.into(), value).map(drop))
        }
        (Some(value), _) => (0..count).try_for_each(|_| push(permit, this, value).map(drop)),
    }?;
    Ok(made)
}

/// The constructors of a standard class, or of any other type for which a module lists none.
pub(crate) fn constructors(class: Type) -> Vec<Candidate> {
    let declare = |params: &[(&str, Type)], construct: Construct| {
        let (name, params) = (unqualified(class.name()), params.iter().map(param).collect());
        synthesize(class, name, params, None, false, Native::Constructor(construct))
    };
    let mut list = vec![
        declare(&[], |permit, new, _| new.empty(permit)),
        declare(&[("value", class)], |permit, new, args| new.moved_from(permit, &args[0])),
    ];
    let (is_sequence, is_string) = match class.adapter() {
        Some(Adapter::Container(container)) => (container.keys().is_none(), false),
        Some(Adapter::Bits(bits)) => (bits.fixed_len().is_none(), false),
        Some(Adapter::Text(_)) => (!is_path(class), true),
        _ => (false, false),
    };
    if let Some(element) = element_of(class).filter(|_| is_sequence) {
        list.push(declare(&[("count", SIZE), ("value", element)], repeated));
        list.extend((!is_string).then(|| declare(&[("count", SIZE)], repeated)));
    }
    if let Some(Adapter::Composite(family, parts @ [_, _, ..])) = class.adapter()
        && family != CompositeFamily::Adaptor
    {
        let params: Vec<_> = parts.iter().map(|part| ("", part.ty.ty)).collect();
        list.push(declare(&params, |permit, new, args| new.parts(permit, args)));
    }
    list
}
