//! The adapters of smart pointers, and the conversions between those of one template.

use super::keys::{Body, Keys};
use super::{Halt, Outcome, Tools};
use crate::clang::{Type, TypeClass};
use crate::describe::table::TypeTable;
use foldhash::HashMap;
use metart_model::{
    Access, ClassAdapter, EntryId, PointerAdapter, PointerKind, Qualified, TypeId,
    without_template_arguments,
};
use std::collections::VecDeque;

fn conversion(to: &str, from: &str, is_moved: bool) -> String {
    let reference = if is_moved { "&&" } else { " const&" };
    format!("::new (result) {to}(({from}{reference})*({from}*)argv[0]);")
}

impl Keys<'_, '_, '_> {
    pub(super) fn pointer(&mut self, kind: PointerKind) -> Outcome<PointerAdapter> {
        let (class, sample) = (self.class.clone(), self.sample());
        let is_array = |it: Type| it.kind() == TypeClass::Array;
        if self.ty.template_arguments().into_iter().flatten().any(is_array) {
            return Err(self.fault("as", "it owns an array of no known length".to_owned()));
        }
        // A weak pointer is read through the shared one that it gives.
        let (lock, owner) = match kind {
            PointerKind::Weak => {
                let lock = self.function(
                    "lock",
                    "self.lock()",
                    Body::Value,
                    &format!("{class} const& self"),
                )?;
                let owner = self.alias("lock", &format!("decltype({lock}({sample}))"))?;
                (lock, owner)
            }
            _ => (String::new(), class.clone()),
        };
        let default = "MetaAdapter::get(self, MetaAdapter::Best())";
        let get = self.function("get", default, Body::Value, &format!("{owner} const& self"))?;
        let raw = self.alias("get", &format!("decltype({get}({lock}({sample})))"))?;
        let (Some(raw_type), Some(owner_type)) =
            (self.ask_type("get", &raw)?, self.ask_type("lock", &owner)?)
        else {
            return Err(Halt::Pending);
        };
        let Some(target) = raw_type.pointee().filter(|_| raw_type.kind() == TypeClass::Pointer)
        else {
            return Err(self.fault("get", "`get` gives no raw pointer".to_owned()));
        };
        let get =
            self.entry("get", &format!("*({raw}*)result = {get}({lock}(*({class} const*)self));"))?;
        let (mut adopt, mut sources) = (None, Vec::new());
        if kind == PointerKind::Weak {
            let entry = self.entry("as", &conversion(&class, &owner, false))?;
            sources.push((self.types.intern(owner_type), entry));
        } else if target.size().is_some() {
            let entry =
                self.constructor("pointer", &format!("{raw} pointer")).and_then(|construct| {
                    self.entry("construct", &format!("{construct}(result, *({raw}*)argv[0]);"))
                });
            adopt = match entry {
                // Its target may have a hidden destructor. The pointer is of use in calls all the same.
                Err(Halt::Fault(_, written, _)) if written.is_shipped() => None,
                entry => Some(entry?),
            };
        }
        let alias = self.optional_key("alias", |keys| keys.alias_entry(&raw))?;
        let use_count =
            (kind == PointerKind::Shared).then(|| self.use_count_entry()).transpose()?;
        let check = self.has("check").then(|| self.check_entry()).transpose()?;
        let target = self.types.qualified(target);
        Ok(PointerAdapter { kind, target, get, adopt, alias, use_count, check, sources })
    }

    fn check_entry(&mut self) -> Outcome<EntryId> {
        let class = self.class.clone();
        let check =
            self.function("check", "", Body::Statements, &format!("{class} const& self"))?;
        self.entry("check", &format!("{check}(*({class} const*)self);"))
    }

    fn use_count_entry(&mut self) -> Outcome<EntryId> {
        let (class, default) =
            (self.class.clone(), "MetaAdapter::use_count(self, MetaAdapter::Best())");
        let count =
            self.function("use_count", default, Body::Value, &format!("{class} const& self"))?;
        self.entry(
            "use_count",
            &format!("*(MetaSize*)result = MetaSize({count}(*({class}*)self));"),
        )
    }

    fn alias_entry(&mut self, raw: &str) -> Outcome<EntryId> {
        let class = self.class.clone();
        let parameters = format!("{class}& self, {raw} pointer");
        let alias = self.function("alias", "", Body::Statements, &parameters)?;
        let statements = format!(
            "MetaAdapter::Guard<{class}> made{{::new (result) {class}(*({class} const*)argv[0])}}; \
             {alias}(*made.object, *({raw}*)argv[1]); made.object = nullptr;"
        );
        self.entry("alias", &statements)
    }
}

impl<'tu> Tools<'_, 'tu> {
    /// Lets each smart pointer convert to those of its template that point to its nearest bases, and
    /// to the one for a const target.
    pub(in crate::describe) fn link_smart_pointers(self, table: &mut TypeTable<'tu>) {
        let mut instances = HashMap::<(String, TypeId), Vec<(TypeId, Qualified)>>::default();
        let mut all = Vec::new();
        for id in table.library.ids() {
            if let Some(ClassAdapter::Pointer(it)) =
                table.library.class(id).and_then(|it| it.adapter.as_ref())
                && it.kind != PointerKind::Weak
            {
                let template = without_template_arguments(&table.library[id].name);
                instances
                    .entry((template.clone(), it.target.ty))
                    .or_default()
                    .push((id, it.target));
                all.push((id, template, it.target, it.kind));
            }
        }
        for (from, template, target, kind) in all {
            let mut classes = vec![target.ty];
            while let Some(class) = classes.pop() {
                let found = instances.get(&(template.clone(), class)).into_iter().flatten();
                let keeps_const = |to: Qualified| match class == target.ty {
                    true => to.is_const && !target.is_const,
                    false => to.is_const || !target.is_const,
                };
                let found: Vec<_> = found.filter(|it| keeps_const(it.1)).collect();
                found.iter().for_each(|it| self.add_source(table, it.0, from, kind));
                if class == target.ty || !found.iter().any(|it| it.1.is_const == target.is_const) {
                    let bases = table.library.class(class).into_iter().flat_map(|it| &it.bases);
                    classes.extend(bases.filter(|it| it.access == Access::Public).map(|it| it.ty));
                }
            }
        }
    }

    fn add_source(self, table: &mut TypeTable<'tu>, to: TypeId, from: TypeId, kind: PointerKind) {
        let [Ok(target), Ok(source)] = [to, from].map(|id| self.speller.spell(table[id].ty)) else {
            return;
        };
        let entry =
            self.entries.plain_thunk(&conversion(&target, &source, kind == PointerKind::Unique));
        if let (Ok(entry), Some(ClassAdapter::Pointer(it))) =
            (entry, &mut table.class_mut(to).adapter)
            && !it.sources.contains(&(from, entry))
        {
            it.sources.push((from, entry));
        }
    }
}

/// Gives each class the intrusive pointer that can own its objects: one to the class itself, or else
/// to the nearest public base that has a virtual destructor.
pub(in crate::describe) fn set_intrusive_pointers(table: &mut TypeTable) {
    let (library, mut by_target) = (&table.library, HashMap::default());
    for id in library.ids() {
        if let Some(ClassAdapter::Pointer(it)) =
            library.class(id).and_then(|it| it.adapter.as_ref())
            && it.kind == PointerKind::Intrusive
            && it.adopt.is_some()
        {
            by_target.entry(it.target.ty).or_insert(id);
        }
    }
    let owner = |id: TypeId| {
        let mut pending = VecDeque::from([id]);
        while let Some(class) = pending.pop_front() {
            let is_deletable = class == id || library[class].lifecycle.delete.is_some();
            if let Some(&pointer) = by_target.get(&class).filter(|_| is_deletable) {
                return Some((id, pointer));
            }
            let bases = library.class(class).into_iter().flat_map(|it| &it.bases);
            pending.extend(bases.filter(|it| it.access == Access::Public).map(|it| it.ty));
        }
        None
    };
    let classes = library.ids().filter(|&id| !by_target.is_empty() && library.class(id).is_some());
    for (id, pointer) in classes.filter_map(owner).collect::<Vec<_>>() {
        table.class_mut(id).intrusive_pointer = Some(pointer);
    }
}
