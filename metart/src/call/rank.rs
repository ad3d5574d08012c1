//! An implicit conversion sequence, and which of two is better, after [over.ics.rank].

use super::{ArgInfo, ConversionStep};
use crate::model::Qualified;
use crate::{Live, Type};
use smallvec::SmallVec;
use std::cmp::Ordering;

/// The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Exact,
    /// The promotion of an enum to its fixed underlying type.
    Underlying,
    Promotion,
    Conversion,
    /// From a list to a `std::initializer_list`.
    List,
    User,
}

#[derive(Clone, Copy)]
pub(crate) struct Reference {
    /// `None` for the object of a method with no ref-qualifier.
    pub is_rvalue: Option<bool>,
    pub qualifiers: u8,
}

pub(crate) type ConversionSteps = SmallVec<[ConversionStep; 2]>;

/// How one argument reaches one parameter.
pub(crate) struct Conversion {
    pub steps: ConversionSteps,
    pub rank: Rank,
    /// The parameter's type less its reference, or less its pointer.
    pub target: Type,
    /// C++ has no such conversion.
    pub is_extension: bool,
    /// The value of this argument would not survive.
    pub is_lossy: bool,
    /// Decides between candidates that C++ ranks alike. Less is better.
    pub preference: u32,
    /// The type that the value has to fit, if not every value does.
    pub check: Option<Type>,
    /// How many qualifiers it adds below a pointer.
    pub added_qualifiers: u8,
    pub reference: Option<Reference>,
    /// Two user conversions compare only if this, which names their function, is equal.
    pub via: usize,
    /// The rank of what follows a user conversion.
    pub second: Rank,
}

pub(super) fn qualifiers(ty: Qualified<Live>) -> u8 {
    u8::from(ty.is_const) + u8::from(ty.is_volatile)
}

impl Conversion {
    pub fn new(rank: Rank, target: Type) -> Conversion {
        Conversion {
            steps: ConversionSteps::new(),
            rank,
            target,
            is_extension: false,
            is_lossy: false,
            preference: 0,
            check: None,
            added_qualifiers: 0,
            reference: None,
            via: target.name().as_ptr().addr(),
            second: Rank::Exact,
        }
    }

    pub fn then(mut self, step: ConversionStep) -> Conversion {
        self.steps.push(step);
        self
    }

    pub fn after(mut self, step: ConversionStep) -> Conversion {
        self.steps.insert(0, step);
        self
    }

    pub fn into_extension(mut self) -> Conversion {
        self.is_extension = true;
        self
    }

    pub(super) fn checked(mut self, arg: &ArgInfo, ty: Type) -> Conversion {
        self.check = Some(ty);
        self.is_lossy = arg.value.is_some_and(|it| !crate::value::keeps_value(it, ty));
        self
    }

    /// The same for a text whose length is passed too, so that a NUL does not cut it short.
    pub(super) fn measured(mut self) -> Conversion {
        if let Some(ConversionStep::CString { is_binary, .. }) = self.steps.last_mut() {
            (*is_binary, self.check, self.is_lossy) = (true, None, false);
        }
        self
    }

    /// The user conversion to `target` that begins with this one.
    pub fn into_user(self, target: Type) -> Conversion {
        Conversion {
            preference: self.weight(),
            steps: self.steps,
            is_extension: self.is_extension,
            is_lossy: self.is_lossy,
            check: self.check,
            ..Conversion::new(Rank::User, target)
        }
    }

    /// Its rank and its preference as one number, for the conversion that it is a part of.
    pub fn weight(&self) -> u32 {
        (self.rank as u32 * 64).saturating_add(self.preference)
    }

    /// `Less` if this one is better. `Equal` if C++ cannot tell them apart.
    pub fn compare(&self, other: &Conversion) -> Ordering {
        let by_rank = (self.is_extension, self.rank).cmp(&(other.is_extension, other.rank));
        if by_rank.is_ne() || (self.rank >= Rank::List && self.via != other.via) {
            return by_rank;
        }
        let is_same_target = self.target == other.target;
        let by_reference = || match (self.reference, other.reference) {
            (Some(a), Some(b)) => {
                let by_kind = a.is_rvalue.zip(b.is_rvalue).map(|(a, b)| b.cmp(&a));
                let by_qualifiers = is_same_target.then(|| a.qualifiers.cmp(&b.qualifiers));
                by_kind.filter(|it| it.is_ne()).or(by_qualifiers).unwrap_or(Ordering::Equal)
            }
            _ => Ordering::Equal,
        };
        let by_target = match is_same_target {
            true => self.added_qualifiers.cmp(&other.added_qualifiers),
            false => self.is_nearer_than(other).cmp(&other.is_nearer_than(self)).reverse(),
        };
        self.second.cmp(&other.second).then(by_target).then_with(by_reference)
    }

    /// Of two bases the more derived is nearer, and any is nearer than `void`.
    fn is_nearer_than(&self, other: &Conversion) -> bool {
        // C++ ranks an ambiguous or private base like any other, and refuses it only if it wins.
        let is_upcast = |it: &Conversion| {
            it.steps
                .iter()
                .any(|it| matches!(it, ConversionStep::Upcast(_) | ConversionStep::Refuse(_)))
        };
        is_upcast(self)
            && (other.target == Type::VOID || (is_upcast(other) && self.target.is_a(other.target)))
    }
}
