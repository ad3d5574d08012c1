//! The variables, in the order in which they were made.

use super::inspect::Node;
use super::value::Value;
use foldhash::HashMap;
use metart::{Arg, Type};

pub struct Variable {
    pub value: Value,
    /// Its declared type, if any. `=` assigns to a declared variable, and rebinds any other.
    pub declared: Option<Type>,
    serial: u64,
}

impl Variable {
    /// The type of the object that it is or points to.
    pub fn dynamic_type(&self) -> Option<Type> {
        let arg = self.value.arg().ok()?;
        let is_smart = arg.shape().is_place() && arg.ty().is_class();
        Some(if is_smart { arg.ty() } else { Node::root("", &self.value).ok()?.content().0.ty() })
    }
}

#[derive(Default)]
pub struct Variables {
    by_name: HashMap<String, Variable>,
    made: u64,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.by_name.get(name)
    }

    pub fn bind(&mut self, name: &str, value: Value, declared: Option<Type>) {
        self.made += 1;
        let variable = Variable { value, declared, serial: self.made };
        match self.by_name.get_mut(name) {
            Some(known) => *known = variable,
            None => _ = self.by_name.insert(name.to_owned(), variable),
        }
    }

    pub fn count(&self) -> usize {
        self.by_name.len()
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.remove(name);
    }

    pub fn take(&mut self, name: &str) -> Option<Variable> {
        self.by_name.remove(name)
    }

    /// Undoes [`Variables::take`].
    pub fn restore(&mut self, name: &str, taken: Option<Variable>) {
        self.by_name.remove(name);
        self.by_name.extend(taken.map(|it| (name.to_owned(), it)));
    }

    /// Replaces each value, or drops its variable.
    pub fn renew(&mut self, renewed: impl Fn(&Value) -> Option<Value>) {
        self.by_name.retain(|_, it| renewed(&it.value).map(|value| it.value = value).is_some());
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The variables with these names, oldest first and each once.
    fn by_age<'n>(
        &self,
        names: impl Iterator<Item = &'n str>,
    ) -> impl Iterator<Item = (&str, &Value)> {
        let mut all: Vec<_> = names.filter_map(|name| self.by_name.get_key_value(name)).collect();
        all.sort_unstable_by_key(|(_, variable)| variable.serial);
        all.dedup_by_key(|(_, variable)| variable.serial);
        all.into_iter().map(|(name, variable)| (name.as_str(), &variable.value))
    }

    /// Their values. An element that has gone from its container is left out.
    pub fn values<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<(&str, Arg<'_>)> {
        self.by_age(names).filter_map(|(name, value)| Some((name, value.arg().ok()?))).collect()
    }

    /// All variables, oldest first, as the inspector shows them.
    pub fn nodes(&self) -> Vec<Node<'_>> {
        self.by_age(self.names()).filter_map(|(name, it)| Node::root(name, it).ok()).collect()
    }

    /// The order in which they are dropped, as at the end of a C++ block.
    pub fn newest_first(&self) -> Vec<String> {
        let mut names: Vec<_> = self.by_age(self.names()).map(|it| it.0.to_owned()).collect();
        names.reverse();
        names
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        self.newest_first().iter().for_each(|it| self.remove(it));
    }
}
