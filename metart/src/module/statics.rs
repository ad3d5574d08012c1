//! Names the static variables and functions that an address may point to, and the reverse.

use super::registry;
use crate::model::blob::Named;
use crate::model::{Function, Variable};
use crate::sync::{Memo, leak};
use crate::{Live, Type};
use foldhash::HashMap;

/// A variable with static storage, or a function, that a module knows by name.
#[derive(Clone, Debug)]
pub struct Static {
    /// Qualified. A function's ends in its parameter types: `geo::less(int, int)`.
    pub name: String,
    /// A variable's type; `None` for a function.
    pub ty: Option<Type>,
    pub address: usize,
    pub is_const: bool,
}

impl Static {
    fn end(&self) -> usize {
        self.address + self.ty.map_or(1, |ty| ty.size().max(1))
    }
}

#[derive(Default)]
struct Table {
    /// Sorted by address.
    statics: Vec<Static>,
    by_name: HashMap<String, usize>,
}

impl Table {
    fn add_variable(&mut self, scope: &str, variable: &Variable<Live>) {
        if let Some(entry) = variable.address.as_ref().ok().filter(|it| it.raw().thunk.is_none()) {
            let (name, address) = (format!("{scope}{}", variable.name), entry.address().addr());
            let (ty, is_const) = (Some(variable.ty.ty), variable.ty.is_const);
            self.statics.push(Static { name, ty, address, is_const });
        }
    }

    fn add_function(&mut self, scope: &str, function: &Function<Live>) {
        let direct = function.call.as_ref().ok().filter(|call| call.is_direct);
        if let Some(call) = direct.filter(|_| !function.needs_object()) {
            let params: Vec<_> = function.params.iter().map(|param| param.ty.name()).collect();
            let name = format!("{scope}{}({})", function.name, params.join(", "));
            let address = call.entry.address().addr();
            self.statics.push(Static { name, ty: None, address, is_const: true });
        }
    }

    /// Decodes every class, so it is built only when a raw pointer leads out of a graph.
    fn build() -> Table {
        let mut table = Table::default();
        for module in registry::modules() {
            for (_, named) in &module.directory().names {
                match *named {
                    Named::Variable(record) => {
                        module.decode(record).iter().for_each(|it| table.add_variable("", it));
                    }
                    Named::Functions(record) => {
                        let functions: Vec<_> = module.decode(record).unwrap_or_default();
                        functions.iter().for_each(|function| table.add_function("", function));
                    }
                    _ => {}
                }
            }
        }
        for ty in registry::class_types() {
            let Some(class) = ty.class() else { continue };
            let scope = format!("{ty}::");
            class.statics.iter().for_each(|variable| table.add_variable(&scope, variable));
            class.methods.iter().for_each(|method| table.add_function(&scope, method));
        }
        table.statics.sort_by(|a, b| (a.address, &a.name).cmp(&(b.address, &b.name)));
        table.by_name = table.statics.iter().map(|it| it.name.clone()).zip(0..).collect();
        table
    }

    fn current() -> &'static Table {
        static TABLE: Memo<(), &'static Table> = Memo::new();
        TABLE.get((), || leak(Table::build()))
    }
}

/// The function at `address`, or the static variable that it lies in.
pub fn static_at(address: usize) -> Option<&'static Static> {
    let statics = &Table::current().statics;
    let before = &statics[..statics.partition_point(|it| it.address <= address)];
    before.last().filter(|it| address < it.end())
}

/// The static variable or function with this [`Static::name`].
pub fn static_named(name: &str) -> Option<&'static Static> {
    let table = Table::current();
    table.by_name.get(name).map(|&at| &table.statics[at])
}

/// The static raw pointers that could lead to a `ty`. Those that are const come first.
pub fn static_pointers(ty: Type) -> Vec<&'static Static> {
    let is_related = |it: &&Static| {
        it.ty.and_then(Type::pointee).is_some_and(|to| to.ty.is_a(ty) || ty.is_a(to.ty))
    };
    let mut found: Vec<_> = Table::current().statics.iter().filter(is_related).collect();
    found.sort_by_key(|it| !it.is_const);
    found
}
