//! The entries of the objects that a pass has found stale.

use super::Named;
use super::objects::{Link, Object, Via};
use super::plan::{Kind, Slot, class_name};
use super::walk::Walk;
use crate::inspect::names::Names;
use crate::inspect::{Entry, Leaf};

enum Item<'w> {
    Entry(Entry),
    /// What a snapshot must spell out.
    Value(&'w Object, &'w Slot),
}

fn entry<'w>(path: &str, text: impl ToString, is_public: bool) -> Item<'w> {
    Item::Entry(Entry { path: path.to_owned(), value: Leaf::Value(text.to_string()), is_public })
}

impl Walk<'_> {
    pub fn entries(&self, roots: &[Named]) -> Option<Vec<Entry>> {
        let mut items = Vec::new();
        for (&(name, _), object) in roots.iter().zip(self.roots.iter().map(|&it| &self.objects[it]))
        {
            items.extend(match object.label.text() {
                label if label == name => {
                    class_name(object.plan.layout).map(|it| entry(name, it, true))
                }
                label => Some(entry(name, Names::reference(label), true)),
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
            match (!matches!(slot.kind, Kind::Value)).then(|| links.next()).flatten() {
                None | Some((Link::Folded, _)) => items.push(Item::Value(object, slot)),
                Some((Link::Null, _)) => items.push(entry(&path, "nullptr", is_public)),
                Some((Link::Elements(all), _)) => {
                    items.push(entry(&(path + ".size()"), all.len(), is_public))
                }
                Some((&Link::Object(target), link)) => {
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
                            .then(|| entry(&path, Names::reference(label), is_public)),
                    );
                }
            }
        }
    }

    /// Takes all the values in one snapshot, in which each goes by its position among the items.
    fn spell_out(&self, items: Vec<Item>) -> Option<Vec<Entry>> {
        let names: Vec<_> = (0..items.len()).map(|position| format!("{position}:")).collect();
        let slots = items.iter().zip(&names).filter_map(|(item, name)| match *item {
            Item::Value(object, slot) => Some((&**name, slot, object.address)),
            Item::Entry(_) => None,
        });
        let mut placed = Vec::new();
        for Entry { path, value, is_public } in self.reader.values(&slots.collect::<Vec<_>>())? {
            let (position, rest) = path.split_once(':')?;
            let position: usize = position.parse().ok()?;
            let Item::Value(object, slot) = items.get(position)? else { return None };
            let path = format!("{}{}{rest}", object.label.text(), slot.segment);
            let is_public = is_public && object.is_public && slot.is_public;
            placed.push((position, Entry { path, value, is_public }));
        }
        placed.extend(items.into_iter().enumerate().filter_map(|(position, item)| match item {
            Item::Entry(entry) => Some((position, entry)),
            Item::Value(..) => None,
        }));
        placed.sort_by_key(|it| it.0);
        Some(placed.into_iter().map(|it| it.1).collect())
    }
}
