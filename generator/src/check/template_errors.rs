//! Errors inside templates. libclang reports each only for the first code that instantiates it.
//!
//! Invariant: any other code that uses the failed instance is either found by Clang's recovery
//! expression in it, or counts as uncertain and is parsed again without that first user.

use super::needs::Node;
use crate::ast::qualified_name;
use crate::clang::{Cursor, CursorKind, File, Location};
use foldhash::{HashMap, HashSet};

/// What Clang prints for an expression that has an error.
const BROKEN: &str = "<recovery-expr>";

#[derive(Default)]
pub struct TemplateErrors<'tu> {
    /// For each error, its location in the headers and then those of its notes.
    errors: Vec<Vec<Location<'tu>>>,
    files: HashSet<File<'tu>>,
}

/// The declarations that an instance's code may be written in.
fn versions(code: Cursor) -> impl Iterator<Item = Cursor> {
    [code].into_iter().chain(code.definition()).chain(code.pattern().and_then(Cursor::definition))
}

fn lies_in<'tu>(code: Cursor<'tu>, files: &HashSet<File<'tu>>) -> bool {
    versions(code).any(|it| it.location().file.is_some_and(|file| files.contains(&file)))
}

impl<'tu> TemplateErrors<'tu> {
    pub fn add(&mut self, locations: impl IntoIterator<Item = Location<'tu>>) {
        let locations: Vec<_> = locations.into_iter().filter(|at| at.file.is_some()).collect();
        self.files.extend(locations.iter().filter_map(|at| at.file));
        self.errors.push(locations);
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The node's code, if the compiler made it from a template, or by default, in a file with an
    /// error.
    pub fn suspect(&self, node: Node<'tu>) -> Option<Cursor<'tu>> {
        let (Node::Function(code) | Node::Variable(code) | Node::DefaultArgument(code)) = node
        else {
            return None;
        };
        let is_made = |it: Cursor| it.pattern().is_some() || it.is_defaulted();
        (!self.is_empty()
            && (is_made(code) || code.parent().is_some_and(is_made))
            && lies_in(code, &self.files))
        .then(|| code.definition().unwrap_or(code))
    }

    /// The suspects that an error may affect. An error inside a function affects the functions that
    /// it and its notes lie in. Any other, as in a class, affects all suspects in the same files.
    pub fn narrow<T>(&self, mut suspects: Vec<(T, Cursor<'tu>)>) -> Vec<T> {
        let mut offsets_by_file = HashMap::<_, HashSet<_>>::default();
        for at in self.errors.iter().flatten() {
            offsets_by_file.entry(at.file).or_default().insert(at.offset);
        }
        let errors_in = |code: Cursor<'tu>| {
            let inside = |version: Cursor<'tu>| {
                let (file, span) = version.extent();
                let offsets = offsets_by_file.get(&file).into_iter().flatten();
                offsets.filter(move |at| span.contains(at)).map(move |&at| (file, at))
            };
            versions(code).flat_map(inside)
        };
        let covered: HashSet<_> = suspects.iter().flat_map(|it| errors_in(it.1)).collect();
        let is_outside_functions = |locations: &&Vec<Location<'tu>>| {
            locations.first().is_some_and(|at| !covered.contains(&(at.file, at.offset)))
        };
        let files = self
            .errors
            .iter()
            .filter(is_outside_functions)
            .flatten()
            .filter_map(|at| at.file)
            .collect();
        suspects.retain(|&(_, code)| errors_in(code).next().is_some() || lies_in(code, &files));
        suspects.into_iter().map(|(key, _)| key).collect()
    }
}

/// Why an instance is broken, if it is invalid or holds a recovery expression.
pub fn why_broken(instance: Cursor) -> Option<String> {
    let marks = |printed: String| printed.matches(BROKEN).count();
    let is_broken = instance.is_invalid()
        || match instance.is_function() {
            true => match marks(instance.printed_whole()) {
                0 => false,
                all => all > marks(instance.printed(true)),
            },
            false => marks(instance.printed(true)) > 0,
        };
    let named =
        instance.parent().filter(|_| instance.kind() == CursorKind::Parameter).unwrap_or(instance);
    is_broken.then(|| format!("`{}` does not compile for these types", qualified_name(named)))
}
