//! Runs a call that no recipe covers, through [`managed`].

use crate::arguments::Arena;
use crate::errors::{OrRaise, exception};
use crate::instance;
use crate::raw::{Arguments, UnderGil};
use crate::recipe::Recipes;
use metagen::emit::pyi::names;
use metart::managed::{self, Handle, Needs, Operand};
use metart::{Arg, Error, ErrorKind, Form, Method, Selected, Type};
use pyo3::prelude::*;
use smallvec::SmallVec;

/// How a function is called.
#[derive(Clone, Copy)]
pub enum Manner<'a> {
    /// It may add a recipe to these.
    Learning(&'a Recipes),
    Plain,
    WithoutGil,
}

/// The types that the overloads have for the argument at `index`.
fn parameter_types(method: Method, count: usize, names: &[&str], index: usize) -> Vec<Type> {
    let keyword = (index + names.len()).checked_sub(count).map(|at| names[at]);
    let fitting =
        method.functions().filter(|it| (it.required()..=it.params.len()).contains(&count));
    let params = fitting.filter_map(|it| match keyword {
        Some(name) => it.params.iter().find(|param| param.name == name),
        None => it.params.get(index),
    });
    params.map(|param| param.ty).collect()
}

#[inline(never)]
pub fn call(
    py: Python,
    method: Method,
    this: Option<&Bound<PyAny>>,
    arguments: Arguments,
    manner: Manner,
) -> PyResult<Handle> {
    let keywords = arguments.keywords(py)?;
    let names: Vec<_> =
        keywords.iter().map(|name| names::escaped_keyword(name).unwrap_or(name)).collect();
    let wanted = |index| parameter_types(method, arguments.values.len(), &names, index);
    let arena = Arena::default();
    let convert = |(index, value)| arena.operand(value, &|| wanted(index));
    let operands: SmallVec<[_; 6]> =
        arguments.values.iter().enumerate().map(convert).collect::<PyResult<_>>()?;
    let args: SmallVec<[_; 6]> = operands.iter().map(Operand::arg).collect();

    let handle = this.map(instance::handle_of).transpose()?;
    let receiver = handle.map_or(Ok(Arg::VOID), Handle::arg).or_raise()?;
    let plan = method.select(&receiver, &args, &names).map_err(|error| {
        let lacks_out = |(index, arg): (usize, &Arg)| {
            let types = wanted(index);
            !arg.shape().is_place()
                && arg.form() != Form::Pointer
                && !types.is_empty()
                && types
                    .iter()
                    .all(|&it| crate::out::written_type(it).is_some_and(|it| it.class().is_none()))
        };
        exception(
            match error.kind() == ErrorKind::Mismatch && args.iter().enumerate().any(lacks_out) {
                true => Error::new(
                    error.kind(),
                    format!("{error}\nWhere the callee writes to a parameter, pass a metart.Out."),
                ),
                false => error,
            },
        )
    })?;
    if let Manner::Learning(recipes) = manner
        && names.is_empty()
        && managed::needs(&plan) != Needs::Rules
        && let Selected::Kept(plan) = plan
    {
        recipes.learn(py, plan, this, arguments.values);
    }
    let around = |run: &mut dyn FnMut()| match manner {
        Manner::WithoutGil => {
            let mut run = UnderGil(run);
            // The closure must take the whole wrapper. It still runs on this thread.
            Python::attach(|py| {
                py.detach(|| {
                    let whole = &mut run;
                    (whole.0)()
                })
            });
        }
        _ => run(),
    };
    // SAFETY: the user vouches, and the plan is that of these operands.
    unsafe { managed::call_selected(&plan, handle, &operands, &around) }.or_raise()
}
