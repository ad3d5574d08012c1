//! Checks one `[field]` table against its field, and puts it in the model.

use super::Builder;
use crate::config::{FieldTable, Written};
use crate::error::Result;
use metart_model::suggest;
use metart_model::{Factor, Field, Scalar, StandardKind, TypeId, TypeKind};

impl Builder<'_, '_> {
    pub(super) fn settle(
        &mut self,
        class: TypeId,
        at: usize,
        rule: &Written,
        table: &FieldTable,
        real_type: Option<TypeId>,
    ) -> Result<()> {
        let is_only_member = self.library.class(class).is_some_and(|it| it.fields.len() == 1);
        let is_for_union = table.tag.is_some()
            || (table.skip.is_some() || table.ty.is_some())
                && is_only_member
                && !self.is_tagged(class, at);
        let (class, at) = if is_for_union { self.anonymous_union(class, at) } else { (class, at) };
        let field = self.class_mut(class).fields[at].clone();
        let ty = real_type.or(field.rules.ty).unwrap_or(field.ty.ty);
        let mut rules = field.rules;
        rules.skip = table.skip.unwrap_or(rules.skip);
        rules.ignore_in_comparison = table.compare.map_or(rules.ignore_in_comparison, |it| !it);
        rules.single = table.single.unwrap_or(rules.single);
        rules.string = table.string.unwrap_or(rules.string);
        rules.spare = table.spare.unwrap_or(rules.spare);
        rules.allocator = table.allocator.or(rules.allocator);
        rules.ty = real_type.or(rules.ty);
        rules.was.extend(table.was.iter().map(|name| name.text.clone()));

        let (is_integer, is_pointer) =
            (|it: &Field| self.is_integer(it), |it: &Field| self.leads_to(it.ty.ty).is_some());
        if let Some(length) = &table.length {
            let factor = |text: &str| match text.trim().parse() {
                Ok(number) => Ok(Factor::Number(number)),
                Err(_) => self
                    .sibling(class, text.trim(), length, "an integer", &is_integer)
                    .map(|_| Factor::Field(text.trim().to_owned())),
            };
            rules.length = Some(length.text.split('*').map(factor).collect::<Result<_>>()?);
        }
        if let Some(end) = &table.end {
            self.sibling(class, &end.text, end, "a pointer", &is_pointer)?;
            rules.end = Some(end.text.clone());
        }
        if let Some(capacity) = &table.capacity {
            let fits = |it: &Field| is_integer(it) || is_pointer(it);
            self.sibling(class, &capacity.text, capacity, "an integer or a pointer", &fits)?;
            rules.capacity = Some(capacity.text.clone());
        }
        if let Some(tag) = &table.tag {
            rules.cases = self.cases(class, ty, tag, table)?;
            rules.tag = Some(tag.text.clone());
        }

        let has_extent = rules.length.is_some() || rules.end.is_some();
        let answers = [rules.single, rules.length.is_some(), rules.end.is_some()];
        let is_array = matches!(self.library[ty].kind, TypeKind::Array { .. });
        let is_text = |id: TypeId| match self.library[id].kind {
            TypeKind::Scalar(Scalar::Wchar | Scalar::Char16 | Scalar::Char32) => true,
            TypeKind::Scalar(scalar) => scalar.size() == 1,
            _ => false,
        };
        let leaf = std::iter::successors(self.leads_to(ty), |&id| self.leads_to(id)).last();
        let fault = if table.ty.is_some() && real_type.is_none() {
            None
        } else if answers.iter().filter(|&&is_given| is_given).count() > 1 {
            Some("give only one of `single`, `length` and `end`".to_owned())
        } else if (has_extent || rules.single || rules.string)
            && leaf.is_none()
            && !is_array
            && !field.is_storage
        {
            Some(format!("it is a `{}`, and no pointer", self.library[ty].name))
        } else if rules.string && leaf.is_some_and(|leaf| !is_text(leaf)) {
            Some(format!(
                "it is a `{}`, and `string` needs a pointer to characters",
                self.library[ty].name
            ))
        } else if rules.capacity.is_some() && !has_extent && !rules.string {
            Some("`capacity` needs `length` or `end` beside it".to_owned())
        } else if !table.cases.is_empty() && rules.tag.is_none() {
            Some("`cases` needs `tag` beside it".to_owned())
        } else if let Some(real) =
            real_type.filter(|&real| self.library[real].size > self.library[field.ty.ty].size)
        {
            let (real, own) = (&self.library[real], &self.library[field.ty.ty]);
            Some(format!(
                "a `{}` is larger than the field, which is a `{}`; a pointer's type ends in `*`",
                real.name, own.name
            ))
        } else {
            None
        };
        if let Some(fault) = fault {
            return Err(rule.error(format!(
                "the rule does not fit `{}::{}`: {fault}",
                self.library[class].name, field.name
            )));
        }
        let is_open = has_extent && rules.allocator.is_none();
        rules.operators = is_open.then(|| self.member_allocator(class)).flatten();
        self.slot_mut(class).parts.extend(real_type);
        self.class_mut(class).fields[at].rules = rules;
        Ok(())
    }

    /// What a pointer points to, or the pointers in an array or a container do.
    fn leads_to(&self, id: TypeId) -> Option<TypeId> {
        match &self.library[id].kind {
            TypeKind::Pointer(target) => Some(target.ty),
            TypeKind::Standard(it) => match it.kind {
                StandardKind::UniquePtr { target, .. } | StandardKind::SharedPtr { target, .. } => {
                    Some(target.ty)
                }
                _ => self
                    .slot(id)
                    .parts
                    .iter()
                    .rev()
                    .filter(|&&part| part != id)
                    .find_map(|&part| self.leads_to(part)),
            },
            TypeKind::Array { element, .. } => self.leads_to(*element),
            _ => None,
        }
    }

    /// An anonymous union has no name, so any of its members stands for it.
    fn anonymous_union(&self, class: TypeId, at: usize) -> (TypeId, usize) {
        let outer = || {
            let anonymous =
                self.slot(class).ty.declaration().filter(|it| it.is_anonymous_record())?;
            let outer = *self.ids.get(&anonymous.parent()?.ty().unqualified())?;
            Some((
                outer,
                self.library.class(outer)?.fields.iter().position(|it| it.ty.ty == class)?,
            ))
        };
        match self.library.class(class).is_some_and(|it| self.is_union(it.fields[at].ty.ty)) {
            true => (class, at),
            false => outer()
                .map(|(outer, at)| self.anonymous_union(outer, at))
                .filter(|&(outer, at)| {
                    self.library.class(outer).is_some_and(|it| self.is_union(it.fields[at].ty.ty))
                })
                .unwrap_or((class, at)),
        }
    }

    /// Whether a field lies in an anonymous union that an earlier table has given a `tag`.
    fn is_tagged(&self, class: TypeId, at: usize) -> bool {
        let (class, at) = self.anonymous_union(class, at);
        self.library.class(class).is_some_and(|it| it.fields[at].rules.tag.is_some())
    }

    fn sibling(
        &self,
        class: TypeId,
        name: &str,
        written: &Written,
        wanted: &str,
        fits: &dyn Fn(&Field) -> bool,
    ) -> Result<&Field> {
        if let Some((outer, inner)) = name.split_once('.') {
            let is_class = |it: &Field| self.library.class(it.ty.ty).is_some();
            let outer = self.sibling(class, outer, written, "a class", &is_class)?;
            // `end` and `capacity` take the place of a pointer, which must be a field of its own.
            let fits = |it: &Field| fits(it) && self.leads_to(it.ty.ty).is_none();
            return self.sibling(outer.ty.ty, inner, written, wanted, &fits);
        }
        let (fields, class) =
            (self.visible_fields(class), &self.library[self.named_owner(class)].name);
        match fields.iter().find(|field| field.name == name) {
            Some(field) if fits(field) => Ok(field),
            Some(field) => {
                let ty = &self.library[field.ty.ty].name;
                Err(written
                    .error(format!("`{class}::{name}` is a `{ty}`, and {wanted} is needed here")))
            }
            None => {
                let hint = suggest::hint(name, fields.iter().map(|field| &field.name));
                Err(written.error(format!("`{class}` has no field `{name}`{hint}")))
            }
        }
    }

    fn cases(
        &self,
        class: TypeId,
        union: TypeId,
        tag: &Written,
        table: &FieldTable,
    ) -> Result<Vec<(i128, String)>> {
        if !self.is_union(union) || table.cases.is_empty() {
            return Err(
                tag.error("`tag` is for a union, and needs `cases = { 0 = \"member\" }` beside it")
            );
        }
        let kind = |field: &Field| &self.library[field.ty.ty].kind;
        let fits = |it: &Field| {
            self.is_integer(it)
                || matches!(kind(it), TypeKind::Enum(_) | TypeKind::Scalar(Scalar::Bool))
        };
        let names: Vec<(&str, i128)> =
            match kind(self.sibling(class, &tag.text, tag, "an integer or an enum", &fits)?) {
                TypeKind::Enum(it) => {
                    it.enumerators.iter().map(|it| (it.name.as_str(), it.value)).collect()
                }
                _ => vec![("false", 0), ("true", 1)],
            };
        let members = self.members(union);
        let case = |(value, member): &(Written, Written)| {
            let named = || {
                names
                    .iter()
                    .find(|it| it.0 == metart_model::unqualified(&value.text))
                    .map(|it| it.1)
            };
            let number = value.text.parse().ok().or_else(named).ok_or_else(|| {
                let hint = suggest::hint(&value.text, names.iter().map(|it| it.0));
                value.error(format!("`{}` is no value of `{}`{hint}", value.text, tag.text))
            })?;
            // An empty name says that no member is in use.
            if !member.text.is_empty() && !members.contains(&member.text.as_str()) {
                let hint = suggest::hint(&member.text, &members);
                return Err(
                    member.error(format!("the union has no member `{}`{hint}", member.text))
                );
            }
            Ok((number, member.text.clone()))
        };
        table.cases.iter().map(case).collect()
    }

    fn members(&self, id: TypeId) -> Vec<&str> {
        let fields = self.library.class(id).into_iter().flat_map(|class| &class.fields);
        fields
            .flat_map(|it| {
                if it.name.is_empty() { self.members(it.ty.ty) } else { vec![it.name.as_str()] }
            })
            .collect()
    }
}
