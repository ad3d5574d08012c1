//! [`Operation`]: one thing to do with an object, as plain data, and how it is done.
//!
//! Invariant: the [`Scope`] is asked before anything is read or changed.

mod run;

use crate::results::Produced;
use crate::value::{Arguments, Value};
use metart::managed::{Handle, Permit};
use metart::model::Function;
use metart::{Field, Live, Result, Type};
use run::Run;
pub(crate) use run::{deferred, is_instance, symbol};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// With no target, a name is a qualified one: of a class, a function, a variable or an enumerator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation<O> {
    Construct {
        class: String,
        arguments: Arguments<O>,
    },
    Call {
        name: String,
        arguments: Arguments<O>,
    },
    /// Such as `operator+`, a member or not. It fails as `NotFound` if none takes the operands.
    /// The target, if there is one, comes before the others, or after them if it `is_reflected`.
    Operator {
        name: String,
        others: Arguments<O>,
        is_reflected: bool,
    },
    Get {
        name: String,
    },
    Set {
        name: String,
        value: Value<O>,
    },
    /// A negative index counts from the end of a sequence.
    Item {
        key: Value<O>,
    },
    SetItem {
        key: Value<O>,
        value: Value<O>,
    },
    /// With no index, at the end of a sequence or into a set.
    Insert {
        index: Option<u64>,
        value: Value<O>,
    },
    Erase {
        key: Value<O>,
    },
    /// Erases an element, and gives it.
    Take {
        key: Value<O>,
    },
    Clear,
    Assign {
        value: Value<O>,
    },
    Len,
    Contains {
        key: Value<O>,
    },
    /// What a loop gives. The elements of a map are pairs.
    Elements,
    /// What a loop from this iterator to another gives.
    Range {
        end: Value<O>,
    },
    Truth,
    /// What `operator<<` writes.
    Text,
    /// Its fields, for a person.
    Print,
    /// `std::hash` of it.
    Hash,
    /// The numbers of an array class or of a vector.
    Array,
    /// Its graph, as a stream.
    Dump,
    Copy {
        is_deep: bool,
    },
    /// Whether two graphs hold the same values.
    Equal {
        other: Value<O>,
    },
    Cast {
        class: String,
    },
    /// The object of a stream.
    Load {
        value: Value<O>,
    },
}

/// What an operation is about to do.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// With the class of the object, if there is one.
    Call(&'static Function<Live>, Option<Type>),
    /// The callee may write to an object that came as a stream, where no sender sees that.
    WriteToCopy(&'static Function<Live>),
    Read(Field),
    Write(Field),
    /// Assigns the target, or changes its elements.
    Edit,
    /// Runs an `operator[]` of the library's that is not const.
    Subscript,
    /// Indexes a raw pointer or loops from an iterator, with nothing to check the bounds.
    Dereference,
    Cast,
    Load(&'a [u8]),
}

impl Action<'_> {
    /// Whether it may change the target.
    pub fn is_update(self) -> bool {
        match self {
            Action::Call(function, _) => function.needs_object() && !function.is_const,
            Action::Write(_) | Action::Edit | Action::Subscript => true,
            _ => false,
        }
    }
}

/// Where an operation runs.
pub trait Scope<O> {
    fn object(&mut self, reference: &O) -> Result<Rc<Handle>>;

    /// An error stops the operation before the action.
    fn allow(&mut self, action: Action) -> Result<()>;
}

pub struct Outcome {
    pub result: Produced,
    /// What a callee has left in each `Out` and each array that it changed, by their positions.
    pub written: Vec<(usize, Produced)>,
}

impl<O> Operation<O> {
    pub fn apply(
        &self,
        permit: Permit,
        target: Option<&Handle>,
        scope: &mut dyn Scope<O>,
    ) -> Result<Outcome> {
        let mut run = Run { permit, scope, written: Vec::new() };
        let result = match target {
            Some(target) => run.on_object(self, target),
            None => run.on_module(self),
        };
        Ok(Outcome { result: result?, written: run.written })
    }

    /// Its arguments, keys and operands.
    pub fn values(&self) -> impl Iterator<Item = &Value<O>> {
        use Operation::*;
        let (first, second): (&[_], _) = match self {
            Construct { arguments, .. }
            | Call { arguments, .. }
            | Operator { others: arguments, .. } => (&arguments.values, None),
            SetItem { key, value } => (std::slice::from_ref(key), Some(value)),
            Set { value, .. } | Insert { value, .. } | Assign { value } | Load { value } => {
                (&[], Some(value))
            }
            Item { key } | Erase { key } | Take { key } | Contains { key } => (&[], Some(key)),
            Range { end: other } | Equal { other } => (&[], Some(other)),
            _ => (&[], None),
        };
        first.iter().chain(second)
    }

    /// The same operation, with each of its [`Operation::values`] changed.
    pub fn map<P>(
        self,
        change: &mut impl FnMut(Value<O>) -> Result<Value<P>>,
    ) -> Result<Operation<P>> {
        use Operation::*;
        let mut all = |Arguments { values, keywords }: Arguments<O>| {
            let values = values.into_iter().map(&mut *change).collect::<Result<_>>();
            values.map(|values| Arguments { values, keywords })
        };
        Ok(match self {
            Construct { class, arguments } => Construct { class, arguments: all(arguments)? },
            Call { name, arguments } => Call { name, arguments: all(arguments)? },
            Operator { name, others, is_reflected } => {
                Operator { name, others: all(others)?, is_reflected }
            }
            Get { name } => Get { name },
            Set { name, value } => Set { name, value: change(value)? },
            Item { key } => Item { key: change(key)? },
            SetItem { key, value } => SetItem { key: change(key)?, value: change(value)? },
            Insert { index, value } => Insert { index, value: change(value)? },
            Erase { key } => Erase { key: change(key)? },
            Take { key } => Take { key: change(key)? },
            Clear => Clear,
            Assign { value } => Assign { value: change(value)? },
            Len => Len,
            Contains { key } => Contains { key: change(key)? },
            Elements => Elements,
            Range { end } => Range { end: change(end)? },
            Truth => Truth,
            Text => Text,
            Print => Print,
            Hash => Hash,
            Array => Array,
            Dump => Dump,
            Copy { is_deep } => Copy { is_deep },
            Equal { other } => Equal { other: change(other)? },
            Cast { class } => Cast { class },
            Load { value } => Load { value: change(value)? },
        })
    }
}
