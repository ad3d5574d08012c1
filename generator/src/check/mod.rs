//! Shows pieces to libclang before any compiler sees them, and withdraws those that would not
//! compile or link.

mod graph;
mod needs;
mod trouble;

use crate::clang::{Cursor, Kind, Location, Purpose, Unit};
use crate::code::{
    Answers, Code, DOES_NOT_COMPILE, PieceId, Refusals, Role, Source, bisect, does_not_compile,
};
use crate::error::{Error, Result};
use crate::headers::Prefix;
use foldhash::HashSet;
use trouble::Trouble;

pub use graph::Linker;

/// Some pieces, parsed after the headers.
pub struct Probe {
    pub unit: Unit,
    source: Source,
}

/// What libclang objected to.
#[derive(Default)]
struct Faults<'tu> {
    blamed: Refusals,
    /// An error that leads to no piece.
    stray: Option<String>,
    trouble: Trouble<'tu>,
}

impl Probe {
    /// The headers themselves, with no question asked.
    pub fn bare(unit: Unit) -> Probe {
        Probe { unit, source: Source::default() }
    }

    fn parse(prefix: &Prefix, code: &Code, roots: &[PieceId], purpose: Purpose) -> Result<Probe> {
        let mut source = Source::default();
        source.add(
            "#define METART_ERASED\n#define METART_PLAIN\nnamespace { namespace metart_probe {",
        );
        source.add(Source::PRELUDE);
        let pieces = code.closure(roots);
        for &id in &pieces {
            // Only inside a template does an error deep in an implicit member lead back to its user.
            let head = if code[id].role == Role::Thunk { "template <int = 0> " } else { "" };
            source.add_for(id, &format!("{head}{}", code[id].text));
        }
        source.add("} }");
        // Outside any namespace, the function's own name adds no substitution to the mangled type.
        for id in pieces.into_iter().filter(|&id| code[id].role == Role::MangledName) {
            let name = &code[id].name;
            source.add_for(id, &format!("void metart_{name}_of(metart_probe::{name}*);"));
        }
        let mut whole = Source::default();
        whole.add(&code.includes(&code.closure(roots)));
        whole.add_shielded(source, &prefix.macros);
        Ok(Probe { unit: prefix.extend(&whole.text, purpose)?, source: whole })
    }

    /// Each piece's declarations, in order.
    fn declarations(&self) -> Vec<(PieceId, Cursor<'_>)> {
        let file = self.unit.main_file();
        let is_ours = |it: &Cursor| it.location().file == file;
        let top = self.unit.root().children().into_iter().filter(is_ours);
        let (blocks, outside): (Vec<_>, Vec<_>) = top.partition(|it| it.kind() == Kind::Namespace);
        let inside = blocks.iter().flat_map(|it| it.children()).flat_map(Cursor::children);
        let owned = |cursor: Cursor<'_>| self.source.owner(cursor.location().line);
        inside.chain(outside).filter_map(|cursor| Some((owned(cursor)?, cursor))).collect()
    }

    pub fn answers(&self) -> Answers<'_> {
        self.declarations().into_iter().collect()
    }

    fn faults(&self, code: &Code) -> Faults<'_> {
        let (mut faults, file) = (Faults::default(), self.unit.main_file());
        for error in self.unit.errors().into_iter().filter(|it| it.trail[0].file.is_some()) {
            let piece = |at: &Location| self.source.owner(at.line).filter(|_| at.file == file);
            let culprit = code.culprit(error.trail.iter().filter_map(piece));
            if error.trail[0].file != file {
                faults.trouble.add(error.trail.iter().copied().filter(|at| at.file != file));
            } else if piece(&error.trail[0]) != culprit {
                faults.trouble.add([error.trail[0]]);
            }
            let reason = does_not_compile(&error.message);
            match culprit {
                Some(id) => faults.blamed.push((id, reason)),
                None => drop(faults.stray.get_or_insert(reason)),
            }
        }
        faults
    }
}

/// Finds, by halving, a piece that draws the stray error even alone.
fn isolate(
    prefix: &Prefix,
    code: &Code,
    pieces: &[PieceId],
    reason: String,
) -> Result<(PieceId, String)> {
    let fails = |pieces| {
        Ok::<_, Error>(
            Probe::parse(prefix, code, pieces, Purpose::MainFile)?.faults(code).stray.is_some(),
        )
    };
    if fails(&[])? {
        let message = reason
            .replace(DOES_NOT_COMPILE, "generated code does not compile after these headers: ");
        return Err(Error::new(message)
            .help("does a header redefine a keyword, or a name that begins with `_`?"));
    }
    Ok((bisect(pieces, fails)?[0], reason))
}

/// Puts every question that stands to libclang, until none of them draws an error.
pub fn ask(prefix: &Prefix, code: &mut Code) -> Result<Probe> {
    loop {
        let questions = code.questions();
        let probe = Probe::parse(prefix, code, &questions, Purpose::Whole)?;
        let Faults { mut blamed, stray, trouble } = probe.faults(code);
        drop(trouble);
        match stray.filter(|_| blamed.is_empty()) {
            Some(reason) => blamed.push(isolate(prefix, code, &questions, reason)?),
            None if blamed.is_empty() => {
                code.has_open_questions = false;
                return Ok(probe);
            }
            None => {}
        }
        code.withdraw(blamed);
    }
}

/// Gives a verdict on each of `pieces` that has none. Returns whether all of those stand.
pub fn verify(
    prefix: &Prefix,
    code: &mut Code,
    pieces: &[PieceId],
    linker: &Linker,
) -> Result<bool> {
    let asked = code.untried(pieces);
    let mut may_hide_errors = false;
    loop {
        let pending = code.untried(&asked);
        if pending.is_empty() && std::mem::take(&mut may_hide_errors) {
            // An error in a template is reported to its first user alone, and the search for the
            // others may miss one. Only a parse with no such error vouches for what it held.
            code.reopen(&asked);
            continue;
        } else if pending.is_empty() {
            return Ok(asked.iter().all(|&id| code.standing(id).is_ok()));
        }
        let probe = Probe::parse(prefix, code, &pending, Purpose::MainFile)?;
        let Faults { mut blamed, stray, trouble } = probe.faults(code);
        may_hide_errors |= !trouble.is_empty();
        let mut doubtful = HashSet::default();
        if linker.symbols.is_some() || !trouble.is_empty() {
            let mut roots = probe.declarations();
            roots.retain(|&(id, _)| matches!(code[id].role, Role::Entry(_)));
            let verdicts = graph::judge(&roots, linker, &trouble);
            blamed.extend(verdicts.faults);
            doubtful = verdicts.doubtful;
        }
        if let Some(reason) = stray.filter(|_| blamed.is_empty()) {
            blamed.push(isolate(prefix, code, &pending, reason)?);
        }
        code.withdraw(blamed);
        let is_settled = |id: &PieceId| !doubtful.contains(id);
        code.approve(&pending.into_iter().filter(is_settled).collect::<Vec<_>>());
    }
}
