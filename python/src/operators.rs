//! C++ operators, members or not, as special methods.

use crate::arguments::Arena;
use crate::cpython::{self, AnyResult, Arguments, CallCache, UnderGil};
use crate::errors::raised;
use crate::function::{Function, Target};
use crate::invoke::{self, Manner};
use crate::{object, protocols, results};
use metagen::emit::pyi::names::{self, Role};
use metart::managed::parameters::bare;
use metart::managed::{self, Operand};
use metart::model::{is_operator, unqualified};
use metart::{Klass, Live, Member, Method, SymbolKind, Type};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

type Overload = &'static metart::model::Function<Live>;

#[derive(Default)]
pub struct Operator {
    pub name: &'static str,
    pub overloads: Vec<Overload>,
    role: Option<Role>,
    /// Python gives the right operand first.
    is_reflected: bool,
    /// For an operator whose operands or result are not as Python has them.
    indirect: CallCache,
}

impl Operator {
    fn find(&self, operands: &[Bound<PyAny>]) -> PyResult<Option<managed::Operator>> {
        let arena = Arena::default();
        let converted: PyResult<Vec<_>> =
            operands.iter().map(|it| arena.operand(it, &Vec::new)).collect();
        let converted = match converted {
            Err(error)
                if error.is_instance_of::<pyo3::exceptions::PyTypeError>(operands[0].py()) =>
            {
                return Ok(None);
            }
            converted => converted?,
        };
        let args: Vec<_> = converted.iter().map(Operand::arg).collect();
        Ok(managed::Operator::find(self.name, &args))
    }

    pub fn apply<'py>(
        &self,
        py: Python<'py>,
        arguments: Arguments<'_, 'py>,
        cache: &CallCache,
    ) -> AnyResult<'py> {
        let swapped;
        let operands = match (arguments.values, self.role) {
            ([_], Some(Role::Unary)) => arguments.values,
            // `None` would convert to a null `const char*`, which few constructors survive.
            ([_, right], Some(Role::Comparison)) if right.is_none() => &[],
            ([right, left], _) if self.is_reflected => {
                swapped = [left.clone(), right.clone()];
                &swapped[..]
            }
            ([_, _], _) => arguments.values,
            _ => return Err(raised!(Mismatch, "`{}` takes other operands", self.name)),
        };
        let is_in_place = self.role == Some(Role::InPlace);
        let cache = if self.is_reflected || is_in_place { &self.indirect } else { cache };
        let finish = |result| if is_in_place { operands[0].clone() } else { result };
        if let Some(result) = cache.call(py, operands) {
            return result.map(finish);
        }
        let found = if operands.is_empty() { None } else { self.find(operands)? };
        let (method, this, rest) = match found {
            Some(found) if found.is_member => (found.method, operands.first(), &operands[1..]),
            Some(found) => (found.method, None, operands),
            None if self.role == Some(Role::Unary) => {
                return Err(raised!(Mismatch, "no `{}` takes this object", self.name));
            }
            None => {
                let symbol = self.name.trim_start_matches("operator");
                let answer = match operands {
                    [left, right] if self.role == Some(Role::Comparison) => {
                        protocols::compare(left, right, symbol)?
                    }
                    _ => None,
                };
                let answer = match (answer, symbol, operands) {
                    (None, "==", [left, right]) => return object::__eq__(left, right),
                    (None, "!=", [left, right]) if cpython::handle_in(right).is_some() => {
                        Some(!left.eq(right)?)
                    }
                    _ => answer,
                };
                return Ok(answer.map_or(py.NotImplemented().into_bound(py), |it| {
                    PyBool::new(py, it).to_owned().into_any()
                }));
            }
        };
        let result =
            invoke::call(method, this, Arguments::positional(rest), Manner::Caching(cache))?;
        results::to_python(py, result).map(finish)
    }
}

/// The free operators of all modules.
fn free_operators() -> Vec<Overload> {
    static KNOWN: Mutex<(usize, Vec<Overload>)> = Mutex::new((0, Vec::new()));
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if known.0 != metart::generation() {
        let names = metart::names(SymbolKind::Function)
            .into_iter()
            .filter(|name| is_operator(unqualified(name)));
        let sets = names.filter_map(|name| metart::get_function(name).ok());
        *known = (metart::generation(), sets.flat_map(Method::functions).collect());
    }
    known.1.clone()
}

/// Adds the special method of each operator that takes the class or the enum.
pub fn install(ty: Type, members: &Bound<PyDict>) -> PyResult<()> {
    let mut found = BTreeMap::<String, Operator>::new();
    let mut is_ordered = ty.standard().is_some() && ty.name().ends_with("_ordering");
    let mut add = |overload: Overload, operands: usize, position: usize| {
        let name = unqualified(&overload.name);
        is_ordered |= name == "operator<=>";
        let Some(operator) = names::operator(name, operands).filter(|_| !overload.is_deleted)
        else {
            return;
        };
        let is_reflected = position == 1;
        if !is_reflected || operator.role == Role::Arithmetic {
            let special = format!("__{}{}__", if is_reflected { "r" } else { "" }, operator.stem);
            let fresh = || Operator {
                name,
                role: Some(operator.role),
                is_reflected,
                ..Operator::default()
            };
            found.entry(special).or_insert_with(fresh).overloads.push(overload);
        }
    };
    let class = Klass::of(ty).ok();
    for name in class.iter().flat_map(|it| it.member_names()).filter(|name| is_operator(name)) {
        if let Some(Ok(Some(Member::Method(method)))) = class.map(|it| it.find_member(name)) {
            method.functions().for_each(|it| add(it, it.params.len() + 1, 0));
        }
    }
    for overload in free_operators() {
        for (position, param) in overload.params.iter().enumerate() {
            if ty.is_a(bare(param.ty)) {
                add(overload, overload.params.len(), position);
            }
        }
    }
    let comparisons = [
        ("lt", "operator<"),
        ("le", "operator<="),
        ("gt", "operator>"),
        ("ge", "operator>="),
        ("eq", "operator=="),
        ("ne", "operator!="),
    ];
    // Equality needs an `operator==` of its own, but for the result of a `<=>`.
    let count = if ty.standard().is_some() { comparisons.len() } else { 4 };
    for (stem, name) in comparisons.into_iter().take(count).filter(|_| is_ordered) {
        let rewritten = || Operator { name, role: Some(Role::Comparison), ..Operator::default() };
        found.entry(format!("__{stem}__")).or_insert_with(rewritten);
    }
    found.into_iter().try_for_each(|(special, operator)| {
        members.set_item(
            special,
            Function::new(members.py(), Target::Operator(UnderGil::new(members.py(), operator)))?,
        )
    })
}
