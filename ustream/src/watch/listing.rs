//! The entries of the objects that a pass has found stale.

use super::Named;
use super::objects::{Edge, Object, Via};
use super::plan::{FieldKind, WatchedField, class_name};
use super::walk::Walk;
use crate::inspect::labels::Labels;
use crate::inspect::{Leaf, PathValue};

enum Item<'w> {
    Entry(PathValue),
    /// What a snapshot must spell out.
    Value(&'w Object, &'w WatchedField),
}

fn entry<'w>(path: &str, text: impl ToString, is_public: bool) -> Item<'w> {
    Item::Entry(PathValue {
        path: path.to_owned(),
        value: Leaf::Value(text.to_string()),
        is_public,
    })
}

impl Walk<'_> {
    pub fn entries(&self, roots: &[Named]) -> Option<Vec<PathValue>> {
        let mut items = Vec::new();
        for (&(name, _), object) in roots.iter().zip(self.roots.iter().map(|&it| &self.objects[it]))
        {
            items.extend(match object.label.text() {
                label if label == name => {
                    class_name(object.plan.layout).map(|it| entry(name, it, true))
                }
                label => Some(entry(name, Labels::reference(label), true)),
            });
        }
        self.stale.iter().for_each(|&index| self.list(index, &mut items));
        self.spell_out(items)
    }

    fn list<'w>(&'w self, index: usize, items: &mut Vec<Item<'w>>) {
        let object = &self.objects[index];
        let mut links = object.links.iter().zip(0..);
        for slot in &object.plan.slots {
            let path = format!("{}{}", object.label.text(), slot.segment);
            let is_public = object.is_public && slot.is_public;
            match (!matches!(slot.kind, FieldKind::Value)).then(|| links.next()).flatten() {
                None | Some((Edge::Folded, _)) => items.push(Item::Value(object, slot)),
                Some((Edge::Null, _)) => items.push(entry(&path, "nullptr", is_public)),
                Some((Edge::Elements(all), _)) => {
                    items.push(entry(&(path + ".size()"), all.len(), is_public))
                }
                Some((&Edge::Object(target), link)) => {
                    let target = &self.objects[target];
                    let (label, class) = (target.label.text(), target.plan.layout.ty.name());
                    let is_first = target.via == Some(Via { object: index, link, position: 0 });
                    let is_named = self.names.contains_key(&target.address.addr());
                    items
                        .extend(is_first.then(|| {
                            entry(if is_named { label } else { &path }, class, is_public)
                        }));
                    items.extend(
                        (is_named || !is_first)
                            .then(|| entry(&path, Labels::reference(label), is_public)),
                    );
                }
            }
        }
    }

    /// Takes all the values in one snapshot, in which each goes by its position among the items.
    fn spell_out(&self, items: Vec<Item>) -> Option<Vec<PathValue>> {
        let names: Vec<_> = (0..items.len()).map(|position| format!("{position}:")).collect();
        let slots = items.iter().zip(&names).filter_map(|(item, name)| match *item {
            Item::Value(object, slot) => Some((&**name, slot, object.address)),
            Item::Entry(_) => None,
        });
        let mut placed = Vec::new();
        for PathValue { path, value, is_public } in
            self.reader.values(&slots.collect::<Vec<_>>())?
        {
            let (position, rest) = path.split_once(':')?;
            let position: usize = position.parse().ok()?;
            let Item::Value(object, slot) = items.get(position)? else { return None };
            let path = format!("{}{}{rest}", object.label.text(), slot.segment);
            let is_public = is_public && object.is_public && slot.is_public;
            placed.push((position, PathValue { path, value, is_public }));
        }
        placed.extend(items.into_iter().enumerate().filter_map(|(position, item)| match item {
            Item::Entry(entry) => Some((position, entry)),
            Item::Value(..) => None,
        }));
        placed.sort_by_key(|it| it.0);
        Some(placed.into_iter().map(|it| it.1).collect())
    }
}
