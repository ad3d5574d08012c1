//! Overload resolution, after [over.match.best].

use super::length::is_likely_length;
use super::rank::Reference;
use super::{
    ArgInfo, Candidate, Conversion, ConversionSearch, ConversionStep, Method, Rank, explain,
};
use crate::model::{Function, FunctionKind, RefQualifier};
use crate::{Arg, Error, Form, Live, Result, Type};
use std::cmp::Ordering;

/// The receiver and the arguments of a call. `names` are the keywords of the last of `args`.
#[derive(Clone, Copy)]
pub(super) struct CallArgs<'c, 'a> {
    pub this: &'c Arg<'a>,
    pub args: &'c [Arg<'a>],
    pub names: &'c [&'c str],
}

/// A candidate that can take the arguments.
pub(super) struct Viable {
    pub candidate: &'static Candidate,
    /// By argument, as are the conversions.
    pub parameters: Vec<usize>,
    pub conversions: Vec<Conversion>,
    /// `None` for a function that needs no object.
    receiver: Option<Conversion>,
}

/// Why a candidate cannot take the arguments.
pub(super) enum Mismatch {
    Template,
    Count,
    UnknownName(String),
    GivenTwice(usize),
    Missing(usize),
    NoObject,
    ConstObject,
    ValueCategory,
    Argument { argument: usize, parameter: usize },
}

pub(super) enum Resolution {
    None,
    Ambiguous(Error),
    One(Viable),
}

impl Resolution {
    pub fn or_explain(self, method: Method, call: CallArgs) -> Result<Viable> {
        match self {
            Resolution::None => Err(explain::no_match(method, call)),
            Resolution::Ambiguous(error) => Err(error),
            Resolution::One(chosen) => Ok(chosen),
        }
    }
}

/// The parameter that each argument is meant for.
fn place_arguments(function: &Function<Live>, call: CallArgs) -> Result<Vec<usize>, Mismatch> {
    let params = &function.params;
    if function.is_template {
        return Err(Mismatch::Template);
    }
    if call.args.len() > params.len()
        || (call.names.is_empty() && call.args.len() < function.required())
    {
        return Err(Mismatch::Count);
    }
    let mut places: Vec<_> = (0..call.args.len().saturating_sub(call.names.len())).collect();
    for &name in call.names.iter().take(call.args.len()) {
        // `#2` means the second parameter, which may have no name.
        let numbered =
            name.strip_prefix('#').and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
        let numbered = numbered.filter(|&place| place < params.len());
        match numbered.or_else(|| params.iter().position(|param| param.name == name)) {
            None => return Err(Mismatch::UnknownName(name.to_owned())),
            Some(place) if places.contains(&place) => return Err(Mismatch::GivenTwice(place)),
            Some(place) => places.push(place),
        }
    }
    match (0..function.required()).find(|place| !places.contains(place)) {
        Some(missing) => Err(Mismatch::Missing(missing)),
        None => Ok(places),
    }
}

/// How the object binds to a method's `this`.
fn receive(method: Method, function: &Function<Live>, this: &Arg) -> Result<Conversion, Mismatch> {
    let (is_const, is_rvalue) =
        match this.shape().pointed().filter(|_| method.follows(this.shape())) {
            _ if this.form() == Form::Void => return Err(Mismatch::NoObject),
            Some(target) => (target.is_const, false),
            None => (this.is_const(), this.form() == Form::Rvalue),
        };
    let wants_rvalue = match function.ref_qualifier {
        _ if is_const && !function.is_const => return Err(Mismatch::ConstObject),
        RefQualifier::Rvalue if !is_rvalue => return Err(Mismatch::ValueCategory),
        RefQualifier::Lvalue if is_rvalue && !function.is_const => {
            return Err(Mismatch::ValueCategory);
        }
        RefQualifier::None => None,
        qualifier => Some(qualifier == RefQualifier::Rvalue),
    };
    let qualifiers = u8::from(function.is_const) + u8::from(function.is_volatile);
    let reference = Some(Reference { is_rvalue: wants_rvalue, qualifiers });
    Ok(Conversion { reference, ..Conversion::new(Rank::Exact, Type::VOID) })
}

impl Viable {
    fn is_lossy(&self) -> bool {
        self.conversions.iter().any(|it| it.is_lossy)
    }

    fn is_extension(&self) -> bool {
        self.conversions.iter().any(|it| it.is_extension)
    }

    /// No conversion is worse than the other's, and one is better.
    fn beats(&self, other: &Viable, by_preference: bool) -> bool {
        let receivers = self.receiver.iter().zip(&other.receiver);
        let pairs = receivers.chain(self.conversions.iter().zip(&other.conversions));
        let (mut is_better, mut is_worse) = (false, false);
        for (ours, theirs) in pairs {
            let preferred = by_preference.then(|| ours.preference.cmp(&theirs.preference));
            let order = ours.compare(theirs).then(preferred.unwrap_or(Ordering::Equal));
            is_better |= order.is_lt();
            is_worse |= order.is_gt();
        }
        !is_worse && (is_better || self.candidate.tier() < other.candidate.tier())
    }
}

fn is_refused_copy(candidate: &Candidate) -> bool {
    let (function, class) = (candidate.function, candidate.function.result.ty);
    let copies = matches!(&function.params[..], [only] if only.ty.referent().is_some_and(|it| it.ty == class));
    function.kind == FunctionKind::Constructor
        && copies
        && (candidate.check().is_err()
            || (function.is_implicit && class.check_deep_copy().is_err()))
}

/// The one among `pool` that beats every other.
fn winner(viable: &[Viable], pool: &[usize], by_preference: bool) -> Option<usize> {
    let beats = |a: usize, b: usize| viable[a].beats(&viable[b], by_preference);
    let champion =
        pool.iter().copied().reduce(|best, next| if beats(next, best) { next } else { best });
    champion.filter(|&best| pool.iter().all(|&other| other == best || beats(best, other)))
}

impl ConversionSearch {
    pub(super) fn fit(
        &mut self,
        method: Method,
        candidate: &'static Candidate,
        call: CallArgs,
    ) -> Result<Viable, Mismatch> {
        let function = candidate.function;
        let parameters = place_arguments(function, call)?;
        let (outer, was_stored) = (self.argument, self.is_stored);
        self.is_stored |= candidate.native.is_some() && !function.is_const;
        let convert = |(argument, (arg, &parameter)): (usize, (&Arg, &usize))| {
            self.argument = outer.or(Some(argument));
            let found = self.convert(&ArgInfo::of(arg), function.params[parameter].ty);
            let next = parameter + 1;
            let is_measured =
                parameters.contains(&next) && is_likely_length(&function.params[next]);
            let found = if is_measured { found.map(Conversion::measured) } else { found };
            found.ok_or(Mismatch::Argument { argument, parameter })
        };
        let conversions: Result<_, _> =
            call.args.iter().zip(&parameters).enumerate().map(convert).collect();
        (self.argument, self.is_stored) = (outer, was_stored);
        let conversions = conversions?;
        let receiver = function.needs_object().then(|| receive(method, function, call.this));
        Ok(Viable { candidate, parameters, conversions, receiver: receiver.transpose()? })
    }

    /// The best of the candidates that `admits` lets in.
    pub(super) fn choose(
        &mut self,
        method: Method,
        call: CallArgs,
        admits: impl Fn(&Function<Live>) -> bool,
    ) -> Resolution {
        let in_play = |it: &&Function<Live>| admits(it) && place_arguments(it, call).is_ok();
        let has_rivals = self.defers_list_checks && method.functions().filter(in_play).count() > 1;
        let admitted = method.candidates().iter().filter(|it| admits(it.function));
        let mut viable: Vec<_> = self.checking_lists_if(has_rivals, |search| {
            admitted.filter_map(|it| search.fit(method, it, call).ok()).collect()
        });
        // C++ would give such a value to the template, so no conversion of ours may change its meaning.
        if method.functions().any(|it| it.is_template) {
            let reinterprets = |it: &ConversionStep| match it {
                ConversionStep::Number(to) => to.enumeration().is_some(),
                _ => matches!(it, ConversionStep::Character(_)),
            };
            viable.retain(|it| {
                !it.conversions
                    .iter()
                    .any(|it| it.is_extension && it.steps.iter().any(reinterprets))
            });
        }
        // Where an object cannot be copied, prefer an overload that takes its address.
        if viable.iter().any(|it| it.is_extension() && it.candidate.check().is_ok()) {
            viable.retain(|it| !is_refused_copy(it.candidate));
        }
        if viable.len() <= 1 {
            return viable.pop().map_or(Resolution::None, Resolution::One);
        }
        // C++'s own conversions come first, and ours only where it has none.
        let pool = |keep: &dyn Fn(&Viable) -> bool| {
            let mut pool: Vec<_> = (0..viable.len()).filter(|&at| keep(&viable[at])).collect();
            if pool.iter().any(|&at| !viable[at].is_extension()) {
                pool.retain(|&at| !viable[at].is_extension());
            }
            pool
        };
        let is_untyped = |arg: &Arg| arg.shape().is_literal || !arg.shape().is_value();
        let may_yield = |it: &Viable| {
            let checks = it.conversions.iter().map(|it| it.check.is_some() || it.is_lossy);
            call.args.iter().zip(checks).any(|(arg, is_checked)| is_checked && is_untyped(arg))
        };
        let everyone = pool(&|_| true);
        let first = winner(&viable, &everyone, false);
        // C++'s choice for typed arguments is final, even if the call is then refused as lossy.
        if let Some(best) = first.filter(|&at| !may_yield(&viable[at]) || !viable[at].is_lossy()) {
            if may_yield(&viable[best]) {
                self.record_conditions(&viable[best]);
            }
            return Resolution::One(viable.swap_remove(best));
        }
        viable.iter().for_each(|it| self.record_conditions(it));
        let lossless = pool(&|it| !it.is_lossy());
        let best = match lossless.is_empty() {
            true => first.or(winner(&viable, &everyone, true)).or(everyone.first().copied()),
            false => winner(&viable, &lossless, false).or(winner(&viable, &lossless, true)),
        };
        match best {
            Some(best) => Resolution::One(viable.swap_remove(best)),
            None => {
                let is_unbeaten =
                    |at: &&usize| !lossless.iter().any(|&it| viable[it].beats(&viable[**at], true));
                let tied =
                    lossless.iter().filter(is_unbeaten).map(|&at| viable[at].candidate.function);
                Resolution::Ambiguous(explain::ambiguous(method, call, tied))
            }
        }
    }

    fn record_conditions(&mut self, viable: &Viable) {
        for (argument, conversion) in viable.conversions.iter().enumerate() {
            self.record_condition(argument, conversion);
        }
    }
}
