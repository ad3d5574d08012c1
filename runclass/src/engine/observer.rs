//! The facts that the log holds: results, and the state that a statement changed.

use super::groups::VariableGroups;
use super::inspect::summary;
use super::value::Value;
use super::variables::Variables;
use crate::failure::Result;
use crate::log::{Fact, FactKind, RESULT, parents};
use crate::syntax::is_word_character;
use foldhash::{HashMap, HashSet};
use metart::managed::{Permit, may_point};
use metart::print::{Style, as_flags};
use metart::{Arg, Form, Ref};
use std::collections::BTreeSet;
use ustream::{Leaf, PathValue, Watcher};

/// An object, with the name of its variable.
type Named<'a> = (&'a str, Ref<'a>);

/// With more values than this, the objects of a statement are large.
const MAX_VALUES: usize = 250_000;

pub struct Observer {
    permit: Permit,
    /// The variables that were found to be large, if such are skipped.
    large: Option<HashSet<String>>,
    /// The last value that was reported of each path.
    reported: HashMap<String, String>,
    groups: VariableGroups,
}

impl Observer {
    pub fn new(permit: Permit, skips_large_objects: bool) -> Observer {
        let (large, (reported, groups)) =
            (skips_large_objects.then(HashSet::default), Default::default());
        Observer { permit, large, reported, groups }
    }

    /// What is new in the variables that a statement named, and in all that they reach.
    pub fn changes(
        &mut self,
        variables: &Variables,
        mentioned: &BTreeSet<String>,
        assigned: &BTreeSet<String>,
    ) -> Vec<Fact> {
        self.large.iter_mut().for_each(|large| large.retain(|name| !assigned.contains(name)));
        let touched = variables.values(mentioned.union(assigned).map(String::as_str));
        let roots = self.objects(&touched);
        let plain = touched.iter().filter(|it| self.object(it.1).is_none());
        let mut entries: Vec<_> = plain.map(|&(name, value)| self.entry(name, value)).collect();
        let names = self.names(&roots, &touched, variables);
        entries.extend(self.state(&roots, &names, assigned));
        // A variable that is no object of the library's is one that a caller reads directly.
        let is_out_parameter =
            |name: &str| roots.iter().any(|it| it.0 == name && it.1.ty().class().is_none());

        let mut facts = Vec::new();
        for PathValue { path, value, is_public } in entries {
            let value = text(value);
            let name = variable_of(&path);
            let is_assigned = assigned.contains(name);
            if is_assigned || self.reported.get(&path) != Some(&value) {
                let is_result = is_public && (is_assigned || is_out_parameter(name));
                self.reported.insert(path.clone(), value.clone());
                facts.push(Fact { kind: kind(is_result), path, value });
            }
        }
        facts
    }

    /// The facts of a line's value that no variable takes. Its first has `number` 1.
    pub fn result(
        &mut self,
        value: &Value,
        number: usize,
        variables: &Variables,
        mentioned: &BTreeSet<String>,
    ) -> Result<Vec<Fact>> {
        let name = if number == 1 { RESULT.to_owned() } else { format!("{RESULT}#{number}") };
        let arg = value.arg()?;
        let mut entries = match self.object(arg) {
            Some(object) => {
                // With its variable as the first root, a pointer comes out as `&variable`.
                let variable =
                    (arg.form() == Form::Pointer).then(|| self.variable_at(object, variables));
                let roots: Vec<_> =
                    variable.flatten().into_iter().chain([(&*name, object)]).collect();
                let names = mentioned.iter().map(String::as_str).chain(roots.iter().map(|it| it.0));
                let related = variables.values(names);
                let names = self.names(&roots, &related, variables);
                let permit = self.permit;
                let taken =
                    self.limited(&roots, |_| ustream::handles::snapshot(permit, &roots, &names));
                taken.unwrap_or_else(|cause| unknown(&roots, &cause))
            }
            None => vec![self.entry(&name, arg)],
        };
        entries.retain(|it| it.path == name || parents(&it.path).next() == Some(&name));
        if !value.is_temporary() {
            // It belongs to some variable, which reports what lies behind its pointers. A parent
            // path has an entry of its own only if it is a pointer.
            let paths: HashSet<String> = entries.iter().map(|it| it.path.clone()).collect();
            let is_behind_pointer = |path: &str| parents(path).skip(1).any(|it| paths.contains(it));
            entries.retain(|it| it.is_public || !is_behind_pointer(&it.path));
        }
        let fact =
            |it: PathValue| Fact { kind: kind(it.is_public), path: it.path, value: text(it.value) };
        Ok(entries.into_iter().map(fact).collect())
    }

    /// The oldest variable that is, or points to, this very object.
    fn variable_at<'a>(&self, object: Ref, variables: &'a Variables) -> Option<Named<'a>> {
        let is_same = |other: Ref| {
            other.address() == object.address()
                && (other.ty().is_a(object.ty()) || object.ty().is_a(other.ty()))
        };
        let is_target = |name: &&str| {
            let value = variables.get(name).and_then(|it| it.value.arg().ok());
            value.and_then(|it| self.object(it)).is_some_and(is_same)
        };
        self.objects(&variables.values(variables.names().filter(is_target))).first().copied()
    }

    fn objects<'a>(&self, values: &[(&'a str, Arg<'a>)]) -> Vec<Named<'a>> {
        values.iter().filter_map(|&(name, value)| Some((name, self.object(value)?))).collect()
    }

    /// The object in memory that a value is or points to. It may dangle, so only a snapshot may
    /// read it.
    fn object<'a>(&self, value: Arg<'a>) -> Option<Ref<'a>> {
        let found = match value.loaded() {
            pointer if pointer.form() != Form::Pointer => value,
            pointer if pointer.ty().is_class() => pointer.object(self.permit).ok()?,
            _ => return None,
        };
        Ref::new(found).ok()
    }

    /// For a value that is no object in memory.
    fn entry(&self, path: &str, value: Arg) -> PathValue {
        let value = match value.loaded().form() {
            _ if metart::container::is_text(value.shape()) => {
                let style = Style { text: usize::MAX, shows_addresses: false, ..Style::default() };
                Leaf::Value(value.print_with(self.permit, style))
            }
            Form::Pointer if !value.is_null() => Leaf::Unknown("an address".to_owned()),
            _ => Leaf::Value(
                as_flags(value).unwrap_or_else(|| summary(self.permit, value, usize::MAX)),
            ),
        };
        PathValue { path: path.to_owned(), value, is_public: true }
    }

    /// Joins the groups of the `related` variables, and returns those that `roots` may point to.
    fn names<'a>(
        &mut self,
        roots: &[Named],
        related: &[(&str, Arg)],
        variables: &'a Variables,
    ) -> Vec<Named<'a>> {
        let has_address = |value: Arg| !matches!(value.form(), Form::Immediate | Form::Null);
        let mut related = related.iter().filter(|it| has_address(it.1)).map(|it| it.0);
        self.groups.join(related.clone());
        let group = match related.next().filter(|_| roots.iter().any(|it| may_point(it.1.ty()))) {
            Some(name) => self.groups.members(name, |it| variables.get(it).is_some()),
            None => &[],
        };
        let values = variables.values(group.iter().map(String::as_str));
        self.objects(&values)
    }

    /// The values under `roots`. Some that have been reported as they are may be left out.
    fn state(
        &mut self,
        roots: &[Named],
        names: &[Named],
        assigned: &BTreeSet<String>,
    ) -> Vec<PathValue> {
        let (Some(&(first, _)), permit) = (roots.first(), self.permit) else { return Vec::new() };
        let taken = self.limited(roots, |groups| {
            groups.watcher(first).snapshot(permit, roots, names, |name| assigned.contains(name))
        });
        taken.unwrap_or_else(|cause| {
            // These values are marked as not compared, so they must be reported again once they can be.
            *self.groups.watcher(first) = Watcher::default();
            let is_covered =
                |path: &str| roots.iter().any(|it| it.0 != path && it.0 == variable_of(path));
            self.reported.retain(|path, _| !is_covered(path));
            unknown(roots, &cause)
        })
    }

    /// What `snapshot` gives, or why `roots` are not compared.
    fn limited(
        &mut self,
        roots: &[Named],
        snapshot: impl FnOnce(&mut VariableGroups) -> metart::Result<Vec<PathValue>>,
    ) -> Result<Vec<PathValue>, String> {
        let too_large = || format!("the page compares at most {MAX_VALUES} values at once");
        if self.large.as_ref().is_some_and(|large| roots.iter().any(|it| large.contains(it.0))) {
            return Err(too_large());
        }
        let entries = snapshot(&mut self.groups).map_err(|error| error.to_string())?;
        let Some(large) = self.large.as_mut().filter(|_| entries.len() > MAX_VALUES) else {
            return Ok(entries);
        };
        let share = |name| entries.iter().filter(|it| variable_of(&it.path) == name).count();
        let largest = roots.iter().map(|it| it.0).max_by_key(|&name| share(name));
        large.extend(largest.filter(|name| !name.starts_with(RESULT)).map(str::to_owned));
        Err(too_large())
    }
}

fn unknown(roots: &[Named], cause: &str) -> Vec<PathValue> {
    let value = Leaf::Unknown(cause.to_owned());
    roots
        .iter()
        .map(|it| PathValue { path: it.0.to_owned(), value: value.clone(), is_public: true })
        .collect()
}

fn variable_of(path: &str) -> &str {
    &path[..path.find(|it| !is_word_character(it)).unwrap_or(path.len())]
}

fn kind(is_result: bool) -> FactKind {
    if is_result { FactKind::Result } else { FactKind::State }
}

fn text(leaf: Leaf) -> String {
    match leaf {
        Leaf::Unknown(reason) => {
            format!("<not compared: {}>", reason.lines().next().unwrap_or_default())
        }
        known => known.to_string(),
    }
}
