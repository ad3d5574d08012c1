//! The paths and values of the objects that a pass has found stale.

use super::objects::{Edge, Object, Via};
use super::plan::{FieldKind, WatchedField, class_name};
use super::walk::{Named, Walk};
use crate::inspect::labels::reference;
use crate::inspect::{Leaf, PathValue};

/// What is listed for one field, in order.
enum Item<'w> {
    Ready(PathValue),
    /// A field whose values come from a snapshot.
    Pending(&'w Object, &'w WatchedField),
}

fn ready<'w>(path: &str, text: impl ToString, is_public: bool) -> Item<'w> {
    let value = Leaf::Value(text.to_string());
    Item::Ready(PathValue { path: path.to_owned(), value, is_public })
}

impl Walk<'_> {
    pub fn values(&self, roots: &[Named]) -> Option<Vec<PathValue>> {
        let mut items = Vec::new();
        for (&(name, _), &index) in roots.iter().zip(&self.roots) {
            let Object { label, plan, .. } = &self.objects[index];
            items.extend(match label.text() {
                label if label == name => class_name(plan.layout).map(|it| ready(name, it, true)),
                label => Some(ready(name, reference(label), true)),
            });
        }
        self.stale.iter().for_each(|&index| self.list(index, &mut items));
        self.complete(items)
    }

    fn list<'w>(&'w self, index: usize, items: &mut Vec<Item<'w>>) {
        let object = &self.objects[index];
        let mut edges = object.edges.iter().zip(0..);
        for field in &object.plan.fields {
            let path = format!("{}{}", object.label.text(), field.segment);
            let is_public = object.is_public && field.is_public;
            match (!matches!(field.kind, FieldKind::Value)).then(|| edges.next()).flatten() {
                None | Some((Edge::Folded, _)) => items.push(Item::Pending(object, field)),
                Some((Edge::Null, _)) => items.push(ready(&path, "nullptr", is_public)),
                Some((Edge::Elements(all), _)) => {
                    items.push(ready(&(path + ".size()"), all.len(), is_public))
                }
                Some((&Edge::Object(target), edge)) => {
                    let Object { label, plan, via, address, .. } = &self.objects[target];
                    let is_first = *via == Some(Via { object: index, edge, position: 0 });
                    let is_named = self.names.contains_key(&address.addr());
                    if is_first {
                        let path = if is_named { label.text() } else { &path };
                        items.push(ready(path, plan.layout.ty.name(), is_public));
                    }
                    if is_named || !is_first {
                        items.push(ready(&path, reference(label.text()), is_public));
                    }
                }
            }
        }
    }

    /// Takes all the pending fields in one snapshot, in which each is named by its index in `items`.
    fn complete(&self, items: Vec<Item>) -> Option<Vec<PathValue>> {
        let (mut values, mut pending) = (Vec::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            match *item {
                Item::Ready(ref value) => values.push((index, value.clone())),
                Item::Pending(object, field) => {
                    pending.push((format!("{index}:"), field, object.address))
                }
            }
        }
        for PathValue { path, value, is_public } in self.reader.values(&pending)? {
            let (index, rest) = path.split_once(':')?;
            let index: usize = index.parse().ok()?;
            let Item::Pending(object, field) = items.get(index)? else { return None };
            let path = format!("{}{}{rest}", object.label.text(), field.segment);
            let is_public = is_public && object.is_public && field.is_public;
            values.push((index, PathValue { path, value, is_public }));
        }
        values.sort_by_key(|it| it.0);
        Some(values.into_iter().map(|it| it.1).collect())
    }
}
