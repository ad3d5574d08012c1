//! Follows each entry through the inline code that it would emit, to a missing symbol or to a
//! template that did not compile.

use super::needs::{Needs, Node};
use super::template_errors::{TemplateErrors, why_broken};
use crate::ast::{key_function, mentions_float_typedef, qualified_name};
use crate::clang::{Cursor, CursorKind};
use crate::code::{FragmentId, Rejections};
use crate::headers::{Headers, Origin};
use crate::symbols::Symbols;
use crate::target::Target;
use foldhash::{HashMap, HashSet};

/// What the generated code will be linked with.
pub struct Linker<'a> {
    /// `None` takes everything that is declared to be defined.
    pub symbols: Option<&'a Symbols>,
    pub headers: &'a Headers,
    pub target: Target,
    pub has_rtti: bool,
}

#[derive(Default)]
pub struct Findings {
    pub rejections: Rejections,
    /// Entries that use a template in which there was an error, perhaps only for other types.
    pub uncertain: HashSet<FragmentId>,
}

pub fn analyse<'tu>(
    entries: &[(FragmentId, Cursor<'tu>)],
    linker: &Linker,
    template_errors: &TemplateErrors<'tu>,
) -> Findings {
    let mut nodes: Vec<_> = entries.iter().map(|&(_, cursor)| Node::Variable(cursor)).collect();
    let mut index: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
    let mut users: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
    let (mut faults, mut suspects) = (Vec::new(), Vec::new());
    for at in 0.. {
        let Some(&node) = nodes.get(at) else { break };
        if let Some(instance) = template_errors.suspect(node) {
            suspects.push((at, instance));
            faults.extend(why_broken(instance).map(|fault| (at, fault)));
        }
        let mut needs = Needs::default();
        faults.extend(linker.follow(node, &mut needs).map(|fault| (at, fault)));
        for needed in needs.0 {
            let needed = *index.entry(needed).or_insert_with(|| {
                nodes.push(needed);
                users.push(Vec::new());
                nodes.len() - 1
            });
            users[needed].push(at);
        }
    }
    let uncertainties = template_errors.narrow(suspects).into_iter().map(|at| (at, ())).collect();
    let (faults, uncertainties) = (spread(faults, &users), spread(uncertainties, &users));
    let mut findings = Findings::default();
    for (at, &(entry, _)) in entries.iter().enumerate() {
        findings.rejections.extend(faults[at].clone().map(|fault| (entry, fault)));
        findings.uncertain.extend(uncertainties[at].map(|()| entry));
    }
    findings
}

/// Propagates each mark to all nodes that depend on its node. Each node gets the nearest mark.
fn spread<T: Clone>(marks: Vec<(usize, T)>, users: &[Vec<usize>]) -> Vec<Option<T>> {
    let mut reached = vec![None; users.len()];
    let mut pending = std::collections::VecDeque::from(marks);
    while let Some((node, mark)) = pending.pop_front() {
        if reached[node].is_none() {
            pending.extend(users[node].iter().map(|&user| (user, mark.clone())));
            reached[node] = Some(mark);
        }
    }
    reached
}

impl Linker<'_> {
    /// Adds what a node needs, or says why it will not link.
    fn follow<'tu>(&self, node: Node<'tu>, needs: &mut Needs<'tu>) -> Option<String> {
        match node {
            Node::Function(function) => match function.definition() {
                Some(definition) => needs.body(definition),
                // It is trivial.
                None if function.is_defaulted() => {}
                None => return self.missing(function),
            },
            Node::Variable(variable) => match variable.definition() {
                Some(definition) => needs.code(definition),
                None => return self.missing(variable),
            },
            Node::DefaultArgument(parameter) => needs.code(parameter),
            Node::Destructor(class) => needs.destructor(class),
            Node::Vtable(class) => match key_function(class) {
                Some(key) => return self.missing_table(key, "_ZTV", "the vtable"),
                None => {
                    needs.virtuals(class, &mut HashSet::default());
                    needs.0.push(Node::TypeInfo(class));
                }
            },
            Node::TypeInfo(_) if !self.has_rtti => {}
            Node::TypeInfo(class) => match key_function(class) {
                Some(key) => return self.missing_table(key, "_ZTI", "the type information"),
                None => needs
                    .0
                    .extend(class.bases().iter().map(|it| Node::TypeInfo(it.ty().unqualified()))),
            },
        }
        None
    }

    fn is_standard(&self, declaration: Cursor) -> bool {
        self.headers.origin(declaration) == Origin::Standard
    }

    /// Why a function or a variable that has no definition here will not link.
    fn missing(&self, declaration: Cursor) -> Option<String> {
        let is_local = || declaration.is_inline() || !declaration.has_external_linkage();
        // Clang declares a built-in function where it is first named, with no type before it.
        let is_unwritten = || *declaration.extent().1.start() == declaration.location().offset;
        let is_builtin = || declaration.name().starts_with("__") && is_unwritten();
        let place = match self.symbols {
            _ if is_builtin() || declaration.is_deleted() || self.is_standard(declaration) => {
                return None;
            }
            Some(symbols) if symbols.defines(&declaration.symbol()) => return None,
            // libclang cannot tell its symbol, so the object file decides.
            Some(_)
                if self.target.has_distinct_floats && mentions_float_typedef(declaration.ty()) =>
            {
                return None;
            }
            Some(_) => "none of the libraries defines",
            None if declaration.pattern().is_none() && is_local() => "no header defines",
            None => return None,
        };
        Some(format!("{place} `{}`", qualified_name(declaration)))
    }

    /// Why a table that is emitted with the `key` function will not link.
    fn missing_table(&self, key: Cursor, prefix: &str, what: &str) -> Option<String> {
        let (symbols, class) = (self.symbols.filter(|_| !self.is_standard(key))?, key.parent()?);
        let is_defined = match mangled_class(key) {
            Some(mangled) => {
                key.definition().is_some() || symbols.defines(&format!("{prefix}{mangled}"))
            }
            None => symbols.defines(&key.symbol()),
        };
        (!is_defined)
            .then(|| format!("none of the libraries exports {what} of `{}`", qualified_name(class)))
    }
}

/// The mangled name of a method's class, for one that is no template: `N2ns1AE` or `1A`.
fn mangled_class(method: Cursor) -> Option<String> {
    let symbol = method.symbol();
    let nested = symbol.strip_prefix("_ZN")?.trim_start_matches(['K', 'V', 'R', 'O']);
    let depth = method
        .ancestors()
        .filter(|it| it.is_record() || it.kind() == CursorKind::Namespace)
        .count();
    let mut rest = nested;
    for _ in 0..depth {
        // A name is its length and its letters, and any ABI tags follow in the same way.
        loop {
            let letters = rest.trim_start_matches(|it: char| it.is_ascii_digit());
            rest = letters.get(rest[..rest.len() - letters.len()].parse().ok()?..)?;
            let Some(tag) = rest.strip_prefix('B') else { break };
            rest = tag;
        }
    }
    let name = &nested[..nested.len() - rest.len()];
    (!rest.starts_with('I')).then(|| if depth > 1 { format!("N{name}E") } else { name.to_owned() })
}
