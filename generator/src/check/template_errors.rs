//! Errors inside templates, which libclang reports to their first user alone.
//!
//! Invariant: whatever else uses a template that failed is found by the mark that the error left,
//! or else stays in doubt, and is parsed again without that first user.

use super::needs::Node;
use crate::ast::qualified_name;
use crate::clang::{Cursor, CursorKind, File, Location};
use foldhash::{HashMap, HashSet};

/// What Clang prints for an expression that drew an error.
const BROKEN: &str = "<recovery-expr>";

#[derive(Default)]
pub struct TemplateErrors<'tu> {
    /// Each error's place in the headers, and then the places of its notes.
    trails: Vec<Vec<Location<'tu>>>,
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
    pub fn add(&mut self, trail: impl IntoIterator<Item = Location<'tu>>) {
        let trail: Vec<_> = trail.into_iter().filter(|at| at.file.is_some()).collect();
        self.files.extend(trail.iter().filter_map(|at| at.file));
        self.trails.push(trail);
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The node's code, if the compiler made it from a template, or by default, in a troubled file.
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

    /// The suspects that stay in doubt. An error inside a function casts it on the functions that
    /// its trail leads through. Any other, as in a class, casts it on all in the trail's files.
    pub fn narrow<T>(&self, mut suspects: Vec<(T, Cursor<'tu>)>) -> Vec<T> {
        let mut places = HashMap::<_, HashSet<_>>::default();
        for at in self.trails.iter().flatten() {
            places.entry(at.file).or_default().insert(at.offset);
        }
        let places_in = |code: Cursor<'tu>| {
            let inside = |version: Cursor<'tu>| {
                let (file, span) = version.extent();
                let offsets = places.get(&file).into_iter().flatten();
                offsets.filter(move |at| span.contains(at)).map(move |&at| (file, at))
            };
            versions(code).flat_map(inside)
        };
        let covered: HashSet<_> = suspects.iter().flat_map(|it| places_in(it.1)).collect();
        let is_loose = |trail: &&Vec<Location<'tu>>| {
            trail.first().is_some_and(|at| !covered.contains(&(at.file, at.offset)))
        };
        let files =
            self.trails.iter().filter(is_loose).flatten().filter_map(|at| at.file).collect();
        suspects.retain(|&(_, code)| places_in(code).next().is_some() || lies_in(code, &files));
        suspects.into_iter().map(|(key, _)| key).collect()
    }
}

/// Why an instance is broken, if an error has left its mark on it.
pub fn breakage(instance: Cursor) -> Option<String> {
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
