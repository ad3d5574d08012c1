//! Has libclang parse fragments before any compiler sees them: to answer questions, and to drop
//! those that would not compile or link.

mod graph;
mod needs;
mod template_errors;

use crate::clang::{Cursor, CursorKind, Location, Purpose, Unit};
use crate::code::{
    Answers, DOES_NOT_COMPILE, FragmentId, FragmentKind, Fragments, Rejections, SourceFile, bisect,
    does_not_compile,
};
use crate::error::{Error, Result};
use crate::headers::ParsedHeaders;
use foldhash::HashSet;
use template_errors::TemplateErrors;

pub use graph::Linker;

/// Some fragments, parsed after the headers.
pub struct Probe {
    pub unit: Unit,
    source: SourceFile,
}

/// The errors that libclang found in a probe.
#[derive(Default)]
struct ProbeErrors<'tu> {
    rejections: Rejections,
    /// An error that points to no fragment.
    unattributed: Option<String>,
    template_errors: TemplateErrors<'tu>,
}

impl Probe {
    /// The headers themselves, with no question asked.
    pub fn bare(unit: Unit) -> Probe {
        Probe { unit, source: SourceFile::default() }
    }

    fn parse(
        parsed: &ParsedHeaders,
        code: &Fragments,
        roots: &[FragmentId],
        purpose: Purpose,
    ) -> Result<Probe> {
        let mut source = SourceFile::default();
        source.add(
            "#define METART_ERASED\n#define METART_PLAIN\nnamespace { namespace metart_probe {",
        );
        source.add(SourceFile::PRELUDE);
        let fragments = code.closure(roots);
        for &id in &fragments {
            // Only inside a template does an error deep in an implicit member lead back to its user.
            let head =
                if code[id].kind == FragmentKind::Thunk { "template <int = 0> " } else { "" };
            source.add_for(id, &format!("{head}{}", code[id].text));
        }
        source.add("} }");
        // Outside any namespace, the function's own name adds no substitution to the mangled type.
        for id in fragments.into_iter().filter(|&id| code[id].kind == FragmentKind::MangledName) {
            let name = &code[id].name;
            source.add_for(id, &format!("void metart_{name}_of(metart_probe::{name}*);"));
        }
        let mut whole = SourceFile::default();
        whole.add(&code.includes(&code.closure(roots)));
        whole.add_without_macros(source, &parsed.macros);
        Ok(Probe { unit: parsed.extend(&whole.text, purpose)?, source: whole })
    }

    /// Each fragment's declarations, in order.
    fn declarations(&self) -> Vec<(FragmentId, Cursor<'_>)> {
        let file = self.unit.main_file();
        let is_ours = |it: &Cursor| it.location().file == file;
        let top = self.unit.root().children().into_iter().filter(is_ours);
        let (blocks, outside): (Vec<_>, Vec<_>) =
            top.partition(|it| it.kind() == CursorKind::Namespace);
        let inside = blocks.iter().flat_map(|it| it.children()).flat_map(Cursor::children);
        let owned = |cursor: Cursor<'_>| self.source.owner(cursor.location().line);
        inside.chain(outside).filter_map(|cursor| Some((owned(cursor)?, cursor))).collect()
    }

    pub fn answers(&self) -> Answers<'_> {
        self.declarations().into_iter().collect()
    }

    fn errors(&self, code: &Fragments) -> ProbeErrors<'_> {
        let (mut errors, file) = (ProbeErrors::default(), self.unit.main_file());
        // The fragments that the latest error with a culprit passed through on its way there.
        let mut helpers = Vec::new();
        for error in self.unit.errors().into_iter().filter(|it| it.locations[0].file.is_some()) {
            let fragment = |at: &Location| self.source.owner(at.line).filter(|_| at.file == file);
            let culprit = code.culprit(error.locations.iter().filter_map(fragment));
            // Clang gives the chain of instantiations only with the first error in an instance.
            if culprit.is_some_and(|id| helpers.contains(&id)) {
                continue;
            } else if culprit.is_some() {
                let passed = error.locations.iter().filter_map(fragment);
                helpers = passed.filter(|&id| Some(id) != culprit).collect();
            }
            if error.locations[0].file != file {
                errors
                    .template_errors
                    .add(error.locations.iter().copied().filter(|at| at.file != file));
            } else if fragment(&error.locations[0]) != culprit {
                errors.template_errors.add([error.locations[0]]);
            }
            let reason = does_not_compile(&error.message);
            match culprit {
                Some(id) => errors.rejections.push((id, reason)),
                None => drop(errors.unattributed.get_or_insert(reason)),
            }
        }
        errors
    }
}

/// Finds, by bisection, a fragment that causes the unattributed error by itself.
fn isolate(
    parsed: &ParsedHeaders,
    code: &Fragments,
    fragments: &[FragmentId],
    reason: String,
) -> Result<(FragmentId, String)> {
    let fails = |fragments| {
        Ok::<_, Error>(
            Probe::parse(parsed, code, fragments, Purpose::MainFile)?
                .errors(code)
                .unattributed
                .is_some(),
        )
    };
    if fails(&[])? {
        let message = reason
            .replace(DOES_NOT_COMPILE, "generated code does not compile after these headers: ");
        return Err(Error::new(message)
            .help("does a header redefine a keyword, or a name that begins with `_`?"));
    }
    Ok((bisect(fragments, fails)?[0], reason))
}

/// Has libclang answer every question. One that causes an error is dropped, and the rest are parsed
/// again.
pub fn ask(parsed: &ParsedHeaders, code: &mut Fragments) -> Result<Probe> {
    loop {
        let questions = code.questions();
        let probe = Probe::parse(parsed, code, &questions, parsed.question_purpose)?;
        let ProbeErrors { mut rejections, unattributed, template_errors } = probe.errors(code);
        drop(template_errors);
        match unattributed.filter(|_| rejections.is_empty()) {
            Some(reason) => rejections.push(isolate(parsed, code, &questions, reason)?),
            None if rejections.is_empty() => {
                code.has_open_questions = false;
                return Ok(probe);
            }
            None => {}
        }
        code.drop_all(rejections);
    }
}

/// Accepts or drops each of `fragments` that is unchecked. Returns whether all of those were accepted.
pub fn verify(
    parsed: &ParsedHeaders,
    code: &mut Fragments,
    fragments: &[FragmentId],
    linker: &Linker,
) -> Result<bool> {
    let asked = code.unchecked(fragments);
    let mut may_hide_errors = false;
    loop {
        let pending = code.unchecked(&asked);
        if pending.is_empty() && std::mem::take(&mut may_hide_errors) {
            // An error in a template is reported to its first user alone, and the search for the
            // others may miss one. So the accepted fragments are parsed once more, until there is
            // no such error.
            code.reopen(&asked);
            continue;
        } else if pending.is_empty() {
            return Ok(asked.iter().all(|&id| code.unless_dropped(id).is_ok()));
        }
        let probe = Probe::parse(parsed, code, &pending, Purpose::MainFile)?;
        let ProbeErrors { mut rejections, unattributed, template_errors } = probe.errors(code);
        may_hide_errors |= !template_errors.is_empty();
        let mut uncertain = HashSet::default();
        if linker.symbols.is_some() || !template_errors.is_empty() {
            let mut roots = probe.declarations();
            roots.retain(|&(id, _)| matches!(code[id].kind, FragmentKind::Entry(_)));
            let findings = graph::analyse(&roots, linker, &template_errors);
            rejections.extend(findings.rejections);
            uncertain = findings.uncertain;
        }
        if let Some(reason) = unattributed.filter(|_| rejections.is_empty()) {
            rejections.push(isolate(parsed, code, &pending, reason)?);
        }
        code.drop_all(rejections);
        let is_certain = |id: &FragmentId| !uncertain.contains(id);
        code.accept(&pending.into_iter().filter(is_certain).collect::<Vec<_>>());
    }
}
