//! Finds the overload that has exactly the types that a caller declares.

use super::pointer::is_same;
use super::{Candidate, Method, explain};
use crate::error::error;
use crate::invoke::Callee;
use crate::model::{RefQualifier, TypeKind};
use crate::{Binding, Result, Type};
use std::fmt;

/// How a [`Parameter`] is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Passing {
    Value,
    Reference,
    ConstReference,
    RvalueReference,
}

/// A parameter or a result, as the caller of [`Method::bind_exact`] declares it.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub passing: Passing,
}

impl Parameter {
    pub fn value(ty: Type) -> Parameter {
        Parameter { ty, passing: Passing::Value }
    }

    fn is(self, declared: Type) -> bool {
        let (ty, passing) = match declared.kind() {
            TypeKind::LvalueReference(to) if to.is_const => (to.ty, Passing::ConstReference),
            TypeKind::LvalueReference(to) => (to.ty, Passing::Reference),
            TypeKind::RvalueReference(to) => (to.ty, Passing::RvalueReference),
            _ => (declared, Passing::Value),
        };
        self.passing == passing && is_same(self.ty, ty, false)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.passing {
            Passing::Value => write!(f, "{}", self.ty),
            Passing::Reference => write!(f, "{}&", self.ty),
            Passing::ConstReference => write!(f, "const {}&", self.ty),
            Passing::RvalueReference => write!(f, "{}&&", self.ty),
        }
    }
}

impl Method {
    /// The overload with exactly these types. A non-const one is preferred to a const one.
    pub fn bind_exact(self, result: Parameter, params: &[Parameter]) -> Result<Binding> {
        let is_it = |candidate: &&Candidate| {
            let function = candidate.function;
            result.is(function.result.ty)
                && function.params.len() == params.len()
                && params.iter().zip(&function.params).all(|(ours, its)| ours.is(its.ty))
        };
        let preference = |candidate: &&Candidate| {
            let function = candidate.function;
            (
                function.call.is_err(),
                function.ref_qualifier == RefQualifier::Rvalue,
                function.is_const,
            )
        };
        let Some(found) = self.candidates().iter().filter(is_it).min_by_key(preference) else {
            let params: Vec<_> = params.iter().map(Parameter::to_string).collect();
            return Err(error!(
                Mismatch,
                "no overload of `{}` has exactly the type `{result}({})`; on offer:{}",
                self.qualified_name(),
                params.join(", "),
                explain::signatures(self.functions())
            ));
        };
        self.bind_candidate(found)
    }

    pub(super) fn bind_candidate(self, candidate: &Candidate) -> Result<Binding> {
        let callees = Callee::all(candidate.function, None, self.is_qualified());
        let callees =
            callees.map_err(|reason| explain::not_callable(candidate.function, reason))?;
        self.scope().map_or(Ok(()), Type::confirm)?;
        Ok(Binding::new(&callees[0], candidate.owner))
    }
}
