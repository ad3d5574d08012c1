//! Describes every class that has an id, and every class that this leads to.

use super::adapter::Adapters;
use super::callbacks::Callbacks;
use super::class::Classes;
use super::interner::Interner;
use super::protocols::ProtocolFinder;
use super::standard;
use super::table::TypeInfo;
use crate::ast::{is_specialised, is_standard_class, is_va_list};
use crate::codegen::{CodeWriter, EntryTable, LayoutChecks, Queries, Speller, Traits};
use crate::headers::Headers;
use metart_model::{Function, Protocols, TypeId, TypeKind};

/// An instantiation deeper than this stays incomplete.
const DEPTH_INSTANTIATED: u8 = 5;

/// The pass that empties the table's queue of classes.
pub struct Records<'a, 'tu> {
    pub headers: &'a Headers,
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub traits: &'a Traits<'a, 'tu>,
    pub checks: &'a LayoutChecks<'a, 'tu>,
    pub classes: Classes<'a, 'tu>,
    pub adapters: Adapters<'a, 'tu>,
    pub protocols: ProtocolFinder<'a, 'tu>,
    pub callbacks: Callbacks<'a, 'tu>,
}

impl<'tu> Records<'_, 'tu> {
    /// Returns the free `functions`, followed by those that only a class leads to.
    pub fn run(
        mut self,
        mut functions: Vec<Function>,
        types: &mut Interner<'_, 'tu>,
    ) -> Vec<Function> {
        // A protocol may lead to more classes, such as the element of a range.
        for id in (0..).map(TypeId) {
            while let Some(class) = types.table.pending.pop_front() {
                for friend in self.describe(class, types) {
                    // An iterator and its `const` kind may share a comparison.
                    let is_known = friend.is_instance
                        && functions.iter().any(|it| it.signature == friend.signature);
                    functions.extend((!is_known).then_some(friend));
                }
            }
            if id.0 as usize == types.table.len() {
                break;
            }
            if types.table.is_known(id) {
                continue;
            }
            let found = self.protocols.find(id, &mut types.at(types.table[id].depth, None));
            types.table.def_mut(id).protocols = (found != Protocols::NONE).then(|| found.into());
            self.callbacks.describe(id, types);
        }
        functions
    }

    /// Returns the free functions that only this class leads to.
    fn describe(&mut self, id: TypeId, types: &mut Interner<'_, 'tu>) -> Vec<Function> {
        let TypeInfo { ty, depth, is_part, .. } = types.table[id];
        if types.table.is_known(id) && !is_part {
            return Vec::new();
        }
        let declaration = ty.declaration().expect("it is a class");
        let mut friends = Vec::new();
        types.table.def_mut(id).kind = if ty.size().is_none() {
            if declaration.pattern().is_some() && depth <= DEPTH_INSTANTIATED {
                // The question instantiates it, for the next round.
                self.traits.of(ty);
            }
            TypeKind::Incomplete
        } else if declaration.name() == "_IO_FILE" || is_va_list(declaration) {
            // The C library shows the members of a `FILE`, and Clang those of a `va_list`, but they
            // are not its state.
            TypeKind::Opaque
        } else {
            // Asked now, so that the answer is there when the lifecycle needs it.
            self.traits.of(ty);
            self.checks.confirm_size(ty);
            if is_standard_class(ty) && !is_specialised(ty, self.headers) {
                let Records { headers, code, speller, queries, entries, checks, .. } = *self;
                let types = types.at(depth, Some(id));
                let mut cx =
                    standard::Context { types, headers, code, speller, queries, entries, checks };
                TypeKind::Standard(standard::describe(ty, &mut cx).into())
            } else {
                let mut class;
                (class, friends) = self.classes.describe(id, types);
                if !types.table.is_known(id) {
                    self.adapters.apply(id, &mut class, &mut types.at(depth, Some(id)));
                }
                self.classes.prefer_adapter(id, &mut class, types.table);
                TypeKind::Class(class.into())
            }
        };
        friends
    }
}
