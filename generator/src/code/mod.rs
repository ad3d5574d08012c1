//! The C++ that metagen may emit, as pieces that stand or fall one by one.
//!
//! Invariant: equal text is one piece, in every pass, so a verdict on a piece outlives the pass that
//! asked for it. A piece needs the earlier pieces whose names it mentions, and falls with them.

mod faults;
mod macros;
mod source;

pub use faults::{DOES_NOT_COMPILE, Refusals, bisect, does_not_compile};
pub use macros::Macros;
pub use source::{Source, string_literal};

use crate::clang::Cursor;
use foldhash::HashMap;

/// By question, the declaration that it became.
pub type Answers<'tu> = HashMap<PieceId, Cursor<'tu>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PieceId(usize);

pub struct Piece {
    pub name: String,
    pub text: String,
    pub role: Role,
    pub state: State,
    needs: Vec<PieceId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// A declaration that other pieces use, or an assertion.
    Declaration,
    /// A function of the type `abi::Thunk`.
    Thunk,
    /// A row of the module's table.
    Entry(Vec<Cell>),
    /// A declaration that is only ever shown to libclang, to learn something from it.
    Question,
    /// A question that declares an alias, whose mangled name is wanted.
    MangledName,
}

/// One member of an entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Cell {
    /// With `@` for the name.
    pub declaration: String,
    pub value: String,
}

impl Cell {
    pub fn new(declaration: impl Into<String>, value: impl Into<String>) -> Cell {
        Cell { declaration: declaration.into(), value: value.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Untried,
    Sound,
    /// With the reason, worded to follow "because".
    Withdrawn(String),
}

#[derive(Default)]
pub struct Code {
    pieces: Vec<Piece>,
    by_text: HashMap<String, PieceId>,
    by_name: HashMap<String, PieceId>,
    /// A question has been asked that libclang has not seen.
    pub has_open_questions: bool,
}

impl std::ops::Index<PieceId> for Code {
    type Output = Piece;

    fn index(&self, id: PieceId) -> &Piece {
        &self.pieces[id.0]
    }
}

impl Code {
    /// The piece for `text`, in which `@` stands for a name that is made from `stem`.
    pub fn define(&mut self, stem: &str, text: &str, role: Role) -> Result<PieceId, String> {
        let id = match self.by_text.get(text) {
            Some(&known) => known,
            None => {
                let name = format!("{stem}_{}", self.pieces.len());
                self.add(text, text.replace('@', &name), name, role)
            }
        };
        self.standing(id)
    }

    /// The piece that declares `name`. The first text given for a name stays.
    pub fn define_named(&mut self, name: &str, text: &str) {
        if !self.by_name.contains_key(name) {
            self.add(text, text.to_owned(), name.to_owned(), Role::Declaration);
        }
    }

    /// An entry, whose cells fill an `abi::Entry` exactly.
    pub fn define_entry(&mut self, cells: Vec<Cell>) -> Result<PieceId, String> {
        let constant = |(at, cell): (usize, &Cell)| {
            let declaration = cell.declaration.replace('@', &format!("@_{at}"));
            format!("constexpr {declaration} = {};", cell.value)
        };
        let text = cells.iter().enumerate().map(constant).collect::<Vec<_>>().join(" ");
        self.define("entry", &text, Role::Entry(cells))
    }

    fn add(&mut self, key: &str, text: String, name: String, role: Role) -> PieceId {
        let mut needs: Vec<_> =
            macros::words(&text).filter_map(|word| self.by_name.get(word).copied()).collect();
        needs.sort_unstable();
        needs.dedup();
        let state = self.first_fault(&needs).unwrap_or(State::Untried);
        let id = PieceId(self.pieces.len());
        self.has_open_questions |=
            state == State::Untried && matches!(role, Role::Question | Role::MangledName);
        self.by_text.insert(key.to_owned(), id);
        self.by_name.insert(name.clone(), id);
        self.pieces.push(Piece { name, text, role, state, needs });
        id
    }

    fn first_fault(&self, pieces: &[PieceId]) -> Option<State> {
        pieces.iter().find_map(|&id| self.standing(id).err()).map(State::Withdrawn)
    }

    /// The piece, unless it has been withdrawn.
    pub fn standing(&self, id: PieceId) -> Result<PieceId, String> {
        match &self[id].state {
            State::Withdrawn(reason) => Err(reason.clone()),
            _ => Ok(id),
        }
    }

    /// The questions that stand.
    pub fn questions(&self) -> Vec<PieceId> {
        let is_question = |&id: &PieceId| {
            matches!(self[id].role, Role::Question | Role::MangledName) && self.standing(id).is_ok()
        };
        (0..self.pieces.len()).map(PieceId).filter(is_question).collect()
    }

    /// Those of `pieces` that await a verdict.
    pub fn untried(&self, pieces: &[PieceId]) -> Vec<PieceId> {
        pieces.iter().copied().filter(|&id| self[id].state == State::Untried).collect()
    }

    pub fn approve(&mut self, pieces: &[PieceId]) {
        for id in self.untried(pieces) {
            self.pieces[id.0].state = State::Sound;
        }
    }

    /// Has those of `pieces` that stand await a verdict again.
    pub fn reopen(&mut self, pieces: &[PieceId]) {
        for id in pieces {
            if self.pieces[id.0].state == State::Sound {
                self.pieces[id.0].state = State::Untried;
            }
        }
    }

    /// Withdraws each piece for its first reason, and with it all that needs it.
    pub fn withdraw(&mut self, faults: Refusals) {
        for (id, reason) in faults {
            if self.standing(id).is_ok() {
                self.pieces[id.0].state = State::Withdrawn(reason);
            }
        }
        for at in 0..self.pieces.len() {
            if let (Ok(_), Some(fault)) =
                (self.standing(PieceId(at)), self.first_fault(&self.pieces[at].needs))
            {
                self.pieces[at].state = fault;
            }
        }
    }

    /// The `#include` lines that these pieces begin with. They are repeated ahead of every namespace.
    pub fn includes(&self, pieces: &[PieceId]) -> String {
        let lines = pieces
            .iter()
            .flat_map(|&id| self[id].text.lines().take_while(|it| it.starts_with("#include")));
        lines.map(|line| format!("{line}\n")).collect()
    }

    /// `roots` and all that they need, each after what it needs.
    pub fn closure(&self, roots: &[PieceId]) -> Vec<PieceId> {
        let mut is_needed = vec![false; self.pieces.len()];
        roots.iter().for_each(|id| is_needed[id.0] = true);
        for (at, piece) in self.pieces.iter().enumerate().rev() {
            if is_needed[at] {
                piece.needs.iter().for_each(|id| is_needed[id.0] = true);
            }
        }
        (0..self.pieces.len()).filter(|&at| is_needed[at]).map(PieceId).collect()
    }

    /// The piece to blame for an error whose notes lead through `trail`: the outermost, since what
    /// it instantiates may serve others well. A thunk is at fault for every entry that shares it.
    pub fn culprit(&self, trail: impl IntoIterator<Item = PieceId>) -> Option<PieceId> {
        trail.into_iter().max_by_key(|&id| (self[id].role == Role::Thunk, id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_falls_with_what_it_mentions() {
        let mut code = Code::default();
        let alias = code.define("T", "using @ = ::A;", Role::Declaration).unwrap();
        let user = code.define("f", "void @(T_0*);", Role::Declaration).unwrap();
        let other = code.define("g", "void @(T_00*);", Role::Declaration).unwrap();
        assert_eq!(code.closure(&[user]), [alias, user]);

        code.withdraw(vec![(alias, "it is broken".to_owned())]);
        assert_eq!(
            code.define("f", "void @(T_0*);", Role::Declaration),
            Err("it is broken".into())
        );
        assert_eq!(code.define("h", "T_0 @;", Role::Declaration), Err("it is broken".into()));
        assert_eq!(code.standing(other), Ok(other));
    }
}
