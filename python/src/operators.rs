//! C++ operators, members or not, as special methods.

use crate::arguments::Arena;
use crate::cpython::{self, AnyResult, Arguments, CallCache, PERMIT};
use crate::errors::{OrRaise, raised};
use crate::invoke::{self, Manner};
use crate::{object, results};
use metart::managed::parameters::bare;
use metart::managed::{self, Handle, Operand};
use metart::model::python::{self as names, OperatorKind, OperatorMethod};
use metart::model::{is_operator, is_ordering, unqualified};
use metart::{Klass, Live, Method, SymbolKind, Type};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

pub type Overload = &'static metart::model::Function<Live>;

/// One special method of one class.
pub struct Operator {
    pub method: OperatorMethod,
    pub overloads: Vec<Overload>,
    /// The cached calls, if Python's operands or result differ from those of C++.
    indirect: CallCache,
}

impl Operator {
    pub fn apply<'py>(&self, values: &[Bound<'py, PyAny>], cache: &CallCache) -> AnyResult<'py> {
        let (name, kind) = (&self.method.operator, self.method.kind);
        let swapped;
        let operands = match (values, kind) {
            ([_], OperatorKind::Unary) => values,
            // `None` would convert to a null `const char*`, which few constructors survive.
            ([_, right], OperatorKind::Comparison) if right.is_none() => {
                return not_implemented(right);
            }
            ([right, left], OperatorKind::Reflected) => {
                swapped = [left.clone(), right.clone()];
                &swapped[..]
            }
            ([_, _], _) => values,
            _ => return Err(raised!(Mismatch, "`{name}` takes other operands")),
        };
        let (py, is_in_place) = (operands[0].py(), kind == OperatorKind::InPlace);
        let is_indirect = is_in_place || kind == OperatorKind::Reflected;
        let cache = if is_indirect { &self.indirect } else { cache };
        let finish = |result| if is_in_place { operands[0].clone() } else { result };
        if let Some(result) = cache.call(py, operands) {
            return result.map(finish);
        }
        let arena = Arena::default();
        let converted: Vec<_> =
            match operands.iter().map(|it| arena.operand(it, &Vec::new)).collect() {
                Err(error) if error.is_instance_of::<PyTypeError>(py) => {
                    return not_implemented(&operands[0]);
                }
                converted => converted?,
            };
        let args: Vec<_> = converted.iter().map(Operand::arg).collect();
        let (method, this, rest) = match (managed::Operator::find(name, &args), kind) {
            (Some(found), _) if found.is_member => (found.method, operands.first(), &operands[1..]),
            (Some(found), _) => (found.method, None, operands),
            (None, OperatorKind::Unary) => {
                return Err(raised!(Mismatch, "no `{name}` takes this object"));
            }
            (None, OperatorKind::Comparison) => return self.compare(operands, converted),
            (None, OperatorKind::InPlace) => return not_implemented(&operands[0]),
            (None, _) => return self.on_numbers(&operands[0], converted),
        };
        let result =
            invoke::call(method, this, Arguments::positional(rest), Manner::Caching(cache))?;
        results::to_python(py, result).map(finish)
    }

    /// Python's own operator, on what the operands convert to.
    fn on_numbers<'py>(&self, left: &Bound<'py, PyAny>, operands: Vec<Operand>) -> AnyResult<'py> {
        let Ok(pair) = operands.try_into() else { unreachable!("arithmetic has two operands") };
        let Some(numbers) = managed::Operator::numbers(PERMIT, &pair).or_raise()? else {
            return not_implemented(left);
        };
        let [a, b] = numbers.map(|it| results::to_python(left.py(), Handle::constant(PERMIT, it)));
        let prefix = if self.method.kind == OperatorKind::Reflected { "__r" } else { "__" };
        let name = self.method.name.replacen(prefix, "__", 1);
        left.py().import("operator")?.call_method1(name, (a?, b?))
    }

    /// A comparison that has no operator of its own for these operands.
    fn compare<'py>(&self, values: &[Bound<'py, PyAny>], operands: Vec<Operand>) -> AnyResult<'py> {
        let (left, right) = (&values[0], &values[1]);
        let symbol = self.method.operator.trim_start_matches("operator");
        let Ok(operands) = operands.try_into() else {
            unreachable!("a comparison has two operands")
        };
        match (managed::Operator::compare(PERMIT, symbol, operands).or_raise()?, symbol) {
            (Some(answer), _) => answer.into_bound_py_any(left.py()),
            (_, "==") => object::__eq__(left, right),
            (_, "!=") if cpython::handle_in(right).is_some() => {
                (!left.eq(right)?).into_bound_py_any(left.py())
            }
            _ => not_implemented(left),
        }
    }
}

/// What `first, a, b` does in C++, where the library defines `operator,`.
#[pyfunction]
#[pyo3(signature = (first, *rest))]
fn comma<'py>(first: Bound<'py, PyAny>, rest: &Bound<'py, PyTuple>) -> AnyResult<'py> {
    rest.iter().try_fold(first, |left, right| {
        let (values, arena) = ([left, right], Arena::default());
        let operands =
            [arena.operand(&values[0], &Vec::new)?, arena.operand(&values[1], &Vec::new)?];
        let args = operands.each_ref().map(Operand::arg);
        let lacking = || {
            raised!(
                Mismatch,
                "no `operator,` takes a `{}` and a `{}`",
                args[0].shape(),
                args[1].shape()
            )
        };
        let found = managed::Operator::find("operator,", &args).ok_or_else(lacking)?;
        results::to_python(rest.py(), found.apply(PERMIT, &operands).or_raise()?)
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module: comma)
}

fn not_implemented<'py>(operand: &Bound<'py, PyAny>) -> AnyResult<'py> {
    Ok(operand.py().NotImplemented().into_bound(operand.py()))
}

/// The free operators of all modules.
fn free_operators() -> Vec<Overload> {
    static KNOWN: Mutex<(usize, Vec<Overload>)> = Mutex::new((0, Vec::new()));
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if known.0 != metart::generation() {
        let names = metart::names(SymbolKind::Function).into_iter();
        let operators = names.filter(|name| is_operator(unqualified(name)));
        let sets = operators.filter_map(|name| metart::get_function(name).ok());
        *known = (metart::generation(), sets.flat_map(Method::functions).collect());
    }
    known.1.clone()
}

/// The special method of each operator that takes the class or the enum.
pub fn of(ty: Type) -> impl Iterator<Item = Operator> {
    let (mut found, is_active) = (BTreeMap::new(), metart::templates::is_active());
    let mut add = |methods: Vec<OperatorMethod>, overload: Option<Overload>| {
        for method in methods {
            let name = method.name.clone();
            let empty =
                || Operator { method, overloads: Vec::new(), indirect: CallCache::default() };
            found.entry(name).or_insert_with(empty).overloads.extend(overload);
        }
    };
    if let Ok(class) = Klass::of(ty) {
        let names = class.member_names().into_iter().filter(|name| is_operator(name));
        let members = names.filter_map(|name| class.method(name).ok()).flat_map(Method::functions);
        for it in members.filter(|it| !it.is_deleted) {
            for count in (0..2).filter(|&count| is_active && it.stub_takes(count)) {
                add(names::operator_methods(&it.name, count + 1, 0), Some(it));
            }
            if !(is_active && it.is_template) {
                add(names::operator_methods(&it.name, it.params.len() + 1, 0), Some(it));
            }
        }
    }
    // Those of another library's instance are not listed.
    if ty.is_deferred() {
        for name in ["operator+", "operator-", "operator*", "operator/"] {
            (0..2).for_each(|position| add(names::operator_methods(name, 2, position), None));
        }
    }
    for it in free_operators().into_iter().filter(|it| !it.is_deleted) {
        if is_active && it.is_template && ty.class().is_some() && ty.is_associated_with(&it.name) {
            for (count, position) in
                [(1, 0), (2, 0), (2, 1)].into_iter().filter(|at| it.stub_takes(at.0))
            {
                add(names::operator_methods(&it.name, count, position), Some(it));
            }
        }
        for position in (0..it.params.len()).filter(|&at| ty.is_a(bare(it.params[at].ty))) {
            add(names::operator_methods(&it.name, it.params.len(), position), Some(it));
        }
    }
    if managed::may_be_number(ty) {
        add(names::number_methods(), None);
    }
    if is_ordering(ty.name()) {
        add(names::comparison_methods(), None);
    }
    found.into_values()
}
