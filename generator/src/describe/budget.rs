//! Limits the methods of template instantiations, which a library of expression templates has
//! without end.
//!
//! Invariant: an answer stands in every later pass, so passes converge.

use foldhash::HashMap;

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
    /// Whether a class gets its methods. `count` gives their weight, and the number of instantiations
    /// that they would add.
    pub fn grants(
        &mut self,
        class: &str,
        is_named: bool,
        count: impl FnOnce() -> (usize, usize),
    ) -> bool {
        if let Some(&answer) = self.answers.get(class) {
            return answer;
        }
        let (spent, limit) =
            if is_named { (&mut self.spent[0], NAMED) } else { (&mut self.spent[1], INCIDENTAL) };
        let is_granted = *spent < limit;
        if is_granted {
            let (methods, classes) = count();
            *spent += methods + COST_OF_A_CLASS * classes;
        }
        self.answers.insert(class.to_owned(), is_granted);
        is_granted
    }
}
