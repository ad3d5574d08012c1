//! Limits the methods of template instantiations, of which a library of expression templates has an
//! endless number.
//!
//! Invariant: an answer is the same in every later round, so the rounds converge.

use super::table::TypeTable;
use crate::ast::is_standard_class;
use crate::clang::{Cursor, Type};
use foldhash::{HashMap, HashSet};
use metart_model::TypeId;

/// For instantiations that the library's interface names: by a typedef, a base, or a public member.
const NAMED: usize = 8000;
/// For those that only private members or other instantiations use.
const INCIDENTAL: usize = 600;
/// Instantiating a class costs about as much as this many methods.
const COST_OF_A_CLASS: usize = 20;

#[derive(Default)]
pub struct Budget {
    /// Named, then incidental.
    spent: [usize; 2],
    answers: HashMap<String, bool>,
}

impl Budget {
    /// Whether an instantiation that the headers use gets its methods.
    pub fn grants(&mut self, id: TypeId, table: &TypeTable) -> bool {
        let (class, is_named) = (&table.library[id].name, table[id].depth == 0);
        if let Some(&answer) = self.answers.get(class) {
            return answer;
        }
        let (spent, limit) =
            if is_named { (&mut self.spent[0], NAMED) } else { (&mut self.spent[1], INCIDENTAL) };
        let is_granted = *spent < limit;
        if is_granted {
            *spent += cost(table[id].ty, table);
        }
        self.answers.insert(class.to_owned(), is_granted);
        is_granted
    }
}

/// The weight of a class's methods, and of the instantiations that they would add.
fn cost<'tu>(instance: Type<'tu>, table: &TypeTable<'tu>) -> usize {
    let methods = instance.methods();
    let signatures = methods.iter().map(|it| it.ty().canonical());
    let types = signatures.flat_map(|it| it.parameters().into_iter().chain(it.result()));
    let is_new = |it: &Type<'tu>| it.size().is_none() && table.id(*it).is_none();
    let new: HashSet<_> = types.map(Type::core).filter(is_new).collect();
    methods.len() * layers(instance).pow(2) + COST_OF_A_CLASS * new.len()
}

/// The length of the longest chain of instantiated bases, from 1. A method of a deep hierarchy of
/// templates instantiates far more than one of a plain container.
fn layers(instance: Type) -> usize {
    let bases = instance.bases().into_iter().map(|base| base.ty().unqualified());
    let is_instance = |base: &Type| base.declaration().and_then(Cursor::pattern).is_some();
    1 + bases
        .filter(|base| is_instance(base) && !is_standard_class(*base))
        .map(layers)
        .max()
        .unwrap_or(0)
}
