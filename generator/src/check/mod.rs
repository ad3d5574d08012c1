//! Shows pieces to libclang before any compiler sees them, and withdraws those that would not
//! compile or link.

mod compiler;
mod graph;
mod needs;

use crate::clang::{Cursor, File, Kind, Location, Purpose, Unit};
use crate::code::{Code, PieceId, Role, Source};
use crate::error::{Error, Result};
use crate::headers::Prefix;
pub use compiler::{Refusals, Trial};
use foldhash::{HashMap, HashSet};
pub use graph::Linker;

/// How the reason begins where a compiler's message follows.
pub const DOES_NOT_COMPILE: &str = "it does not compile: ";

/// By question, the declaration that it became.
pub type Answers<'tu> = HashMap<PieceId, Cursor<'tu>>;

/// Some pieces, parsed after the headers.
pub struct Probe {
    pub unit: Unit,
    source: Source,
}

/// What libclang objected to.
#[derive(Default)]
struct Faults<'tu> {
    blamed: Vec<(PieceId, String)>,
    /// An error that leads to no piece.
    stray: Option<String>,
    /// The headers in whose templates errors lie. Those reach only their first user.
    troubled: HashSet<File<'tu>>,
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
        Ok(Probe { unit: prefix.extend(&source.text, purpose)?, source })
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
                faults.troubled.extend(
                    error.trail.iter().filter_map(|at| at.file).filter(|&it| Some(it) != file),
                );
            } else if piece(&error.trail[0]) != culprit {
                faults.troubled.extend(file);
            }
            let reason = format!("{DOES_NOT_COMPILE}{}", plain_message(&error.message));
            match culprit {
                Some(id) => faults.blamed.push((id, reason)),
                None => drop(faults.stray.get_or_insert(reason)),
            }
        }
        faults
    }
}

/// A compiler's message without generated names and paths: `'A_3' (aka 'a::A')` becomes `'a::A'`.
pub fn plain_message(message: &str) -> String {
    let mut text = message.replace("(anonymous namespace)::", "").replace("metart_probe::", "");
    if text.starts_with("constexpr variable 'entry_") {
        return "it is consteval".to_owned();
    }
    while let Some(at) = text.find("' (aka '") {
        let (Some(start), Some(len)) = (text[..at].rfind('\''), text[at..].find("')")) else {
            break;
        };
        text = format!("{}{}{}", &text[..start], &text[at + 7..=at + len], &text[at + len + 2..]);
    }
    while let Some((at, len)) = text.find(" at ").and_then(|at| {
        let len = text[at..].find(')')?;
        text[at..at + len].ends_with(|last: char| last.is_ascii_digit()).then_some((at, len))
    }) {
        text.replace_range(at..at + len, "");
    }
    text
}

/// Finds, by halving, a piece that draws the stray error even alone.
fn isolate(
    prefix: &Prefix,
    code: &Code,
    mut pieces: &[PieceId],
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
        return Err(Error::new(message).help("does a header define a macro with a common name?"));
    }
    while pieces.len() > 1 {
        let (first, second) = pieces.split_at(pieces.len() / 2);
        pieces = if fails(first)? { first } else { second };
    }
    Ok((pieces[0], reason))
}

/// Puts every question that stands to libclang, until none of them draws an error.
pub fn ask(prefix: &Prefix, code: &mut Code) -> Result<Probe> {
    loop {
        let questions = code.questions();
        let probe = Probe::parse(prefix, code, &questions, Purpose::Whole)?;
        let Faults { mut blamed, stray, troubled } = probe.faults(code);
        drop(troubled);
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
    loop {
        let pending = code.untried(&asked);
        if pending.is_empty() {
            return Ok(asked.iter().all(|&id| code.standing(id).is_ok()));
        }
        let probe = Probe::parse(prefix, code, &pending, Purpose::MainFile)?;
        let Faults { mut blamed, stray, troubled } = probe.faults(code);
        let mut doubtful = HashSet::default();
        if linker.symbols.is_some() || !troubled.is_empty() {
            let mut roots = probe.declarations();
            roots.retain(|&(id, _)| matches!(code[id].role, Role::Entry(_)));
            let verdicts = graph::judge(&roots, linker, &troubled);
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_loses_generated_names_and_paths() {
        let message = "no 'A_3' (aka 'a::A') in '(lambda at /home/x.h:1:2)'";
        assert_eq!(super::plain_message(message), "no 'a::A' in '(lambda)'");
    }
}
