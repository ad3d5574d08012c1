//! Checks one `[field]` table against its field.

use super::expressions::{Expressions, is_product_of_fields};
use super::table::TypeTable;
use crate::config::{FieldTable, Written};
use crate::error::{Error, Result};
use metart_model::{
    BufferAllocator, ClassAdapter, ClassKey, Expression, Factor, Field, FieldRules, Library, Repr,
    Scalar, StandardKind, TypeId, TypeKind, suggest, unqualified,
};

/// The rules that a `[field]` table gives, and the field that they are for.
pub struct CheckedRules {
    pub class: TypeId,
    /// The field's index in its class.
    pub at: usize,
    pub rules: FieldRules,
}

/// Each value of a tag, with the name of its member.
type Cases = Vec<(i128, String)>;

pub struct FieldChecker<'a, 'tu> {
    pub table: &'a TypeTable<'tu>,
    pub expressions: &'a Expressions<'a, 'tu>,
}

impl FieldChecker<'_, '_> {
    /// Adds `rule` to the rules that the field has. `real_type` is what the rule's `type` names.
    pub fn check(
        &self,
        class: TypeId,
        at: usize,
        pattern: &Written,
        rule: &FieldTable,
        real_type: Option<TypeId>,
    ) -> Result<CheckedRules> {
        let is_only_member = self.table.library.class(class).is_some_and(|it| it.fields.len() == 1);
        let member = self.table.library.class(class).map(|it| it.fields[at].name.clone());
        let is_for_union = rule.tag.is_some()
            || (rule.when.is_some() && self.is_union(class))
            || (rule.skip.is_some() || rule.ty.is_some())
                && is_only_member
                && !self.is_tagged(class, at);
        let named = (class, at);
        let (class, at) = if is_for_union { self.anonymous_union(class, at) } else { named };
        let field = self.table.library.class(class).expect("it has fields").fields[at].clone();
        let ty = real_type.or(field.rules.ty).unwrap_or(field.ty.ty);
        let mut rules = field.rules;
        rules.skip = rule.skip.unwrap_or(rules.skip);
        rules.ignore_in_comparison = rule.compare.map_or(rules.ignore_in_comparison, |it| !it);
        rules.single = rule.single.unwrap_or(rules.single);
        rules.string = rule.string.unwrap_or(rules.string);
        rules.spare = rule.spare.unwrap_or(rules.spare);
        rules.allocator = rule.allocator.or(rules.allocator);
        rules.ty = real_type.or(rules.ty);
        rules.was.extend(rule.was.iter().map(|name| name.text.clone()));

        let (is_integer, is_pointer) =
            (|it: &Field| self.is_integer(it), |it: &Field| self.pointee(it.ty.ty).is_some());
        if let Some(length) = &rule.length {
            let factor = |text: &str| match text.trim().parse() {
                Ok(number) => Ok(Factor::Number(number)),
                Err(_) => self
                    .sibling(class, text.trim(), length, "an integer", &is_integer)
                    .map(|_| Factor::Field(text.trim().to_owned())),
            };
            let factors = length.text.split('*').map(factor).collect::<Result<Vec<_>>>();
            rules.computed.length = self.computed((class, at), length, factors.as_ref().err())?;
            rules.length = Some(factors.unwrap_or_default());
        }
        if let Some(end) = &rule.end {
            self.sibling(class, &end.text, end, "a pointer", &is_pointer)?;
            rules.end = Some(end.text.clone());
        }
        if let Some(capacity) = &rule.capacity {
            let fits = |it: &Field| is_integer(it) || is_pointer(it);
            let sibling =
                self.sibling(class, &capacity.text, capacity, "an integer or a pointer", &fits);
            rules.computed.capacity =
                self.computed((class, at), capacity, sibling.as_ref().err())?;
            rules.capacity = Some(capacity.text.clone());
        }
        if let Some(tag) = &rule.tag {
            (rules.cases, rules.computed.tag) = self.cases((class, at), ty, tag, rule)?;
            rules.tag = Some(tag.text.clone());
        }
        if let Some(when) = &rule.when {
            let condition = Some(self.expressions.compile(self.table, (class, at), when, true)?);
            let needs_no_destructor =
                self.table[ty].ty.leaf().declaration().is_none_or(|it| !it.is_record());
            match member.filter(|_| (class, at) != named) {
                // For a member of an anonymous union, it is a tag with two values.
                Some(member) if rules.tag.is_none() => {
                    (rules.tag, rules.computed.tag) = (Some(when.text.clone()), condition);
                    rules.cases = vec![(0, String::new()), (1, member)];
                }
                None if !self.is_union(class)
                    && (needs_no_destructor || rules.ty.is_some() || self.is_union(ty)) =>
                {
                    rules.computed.when = condition;
                }
                _ => {
                    return Err(when.error(
                        "`when` is for a number, a pointer, a field with a `type`, or one member of an anonymous union",
                    ).help("for a union with several members, give `tag` and `cases`"));
                }
            }
        }
        if let Some(pointee) = self.table[ty].ty.pointee() {
            let unit = (pointee, pointee.size().unwrap_or(1));
            let owner = self.table.named_owner(class);
            if let Some(operators) =
                self.expressions.operators(self.table, owner, &rule.allocation, unit)?
            {
                // Like `malloc`, they give bare memory.
                (rules.operators, rules.allocator) =
                    (Some(operators), Some(BufferAllocator::Malloc));
            } else if rule.allocator.is_some() {
                rules.operators = None;
            }
        } else if let Some(allocate) =
            rule.allocation.allocate.as_ref().or(rule.allocation.free.as_ref())
        {
            return Err(allocate.error("`allocate` and `free` are for a raw pointer"));
        }

        let has_extent = rules.length.is_some() || rules.end.is_some();
        let answers = [rules.single, rules.length.is_some(), rules.end.is_some()];
        let is_array = matches!(self.table.library[ty].kind, TypeKind::Array { .. });
        let is_text = |id: TypeId| match self.table.library[id].kind {
            TypeKind::Scalar(Scalar::Wchar | Scalar::Char16 | Scalar::Char32) => true,
            TypeKind::Scalar(scalar) => scalar.size() == 1,
            _ => false,
        };
        let leaf = std::iter::successors(self.pointee(ty), |&id| self.pointee(id)).last();
        let fault = if rule.ty.is_some() && real_type.is_none() {
            None
        } else if answers.iter().filter(|&&is_given| is_given).count() > 1 {
            Some("give only one of `single`, `length` and `end`".to_owned())
        } else if (has_extent || rules.single || rules.string)
            && leaf.is_none()
            && !is_array
            && !field.is_storage
        {
            Some(format!("it is a `{}`, and no pointer", self.table.library[ty].name))
        } else if rules.string && leaf.is_some_and(|leaf| !is_text(leaf)) {
            Some(format!(
                "it is a `{}`, and `string` needs a pointer to characters",
                self.table.library[ty].name
            ))
        } else if rules.capacity.is_some() && !has_extent && !rules.string {
            Some("`capacity` needs `length` or `end` beside it".to_owned())
        } else if !rule.cases.is_empty() && rules.tag.is_none() {
            Some("`cases` needs `tag` beside it".to_owned())
        } else if let Some(real) = real_type
            .filter(|&real| self.table.library[real].size > self.table.library[field.ty.ty].size)
        {
            let (real, own) = (&self.table.library[real], &self.table.library[field.ty.ty]);
            Some(format!(
                "a `{}` is larger than the field, which is a `{}`; a pointer's type ends in `*`",
                real.name, own.name
            ))
        } else {
            None
        };
        if let Some(fault) = fault {
            return Err(pattern.error(format!(
                "the rule does not fit `{}::{}`: {fault}",
                self.table.library[class].name, field.name
            )));
        }
        Ok(CheckedRules { class, at, rules })
    }

    /// The C++ for a rule that is not just the names of fields, as `not_fields` says.
    fn computed(
        &self,
        field: (TypeId, usize),
        written: &Written,
        not_fields: Option<&Error>,
    ) -> Result<Option<Expression>> {
        let Some(not_fields) = not_fields else { return Ok(None) };
        match self.expressions.compile(self.table, field, written, false) {
            // That error knows which field may have been meant.
            Err(_) if is_product_of_fields(&written.text) => Err(not_fields.clone()),
            compiled => compiled.map(Some),
        }
    }

    /// What a pointer points to, or the pointers in an array or a container do.
    fn pointee(&self, id: TypeId) -> Option<TypeId> {
        match &self.table.library[id].kind {
            TypeKind::Pointer(target) => Some(target.ty),
            TypeKind::Standard(it) => match it.kind {
                StandardKind::UniquePtr { target, .. } | StandardKind::SharedPtr { target, .. } => {
                    Some(target.ty)
                }
                _ => self.table[id]
                    .parts
                    .iter()
                    .rev()
                    .filter(|&&part| part != id)
                    .find_map(|&part| self.pointee(part)),
            },
            TypeKind::Array { element, .. } => self.pointee(*element),
            TypeKind::Class(class) => match class.adapter.as_ref()? {
                ClassAdapter::Pointer(it) => Some(it.target.ty),
                ClassAdapter::Container(it) if it.elements.element != id => {
                    self.pointee(it.elements.element)
                }
                ClassAdapter::Choice(it) => {
                    it.alternatives.iter().find_map(|it| self.pointee(it.element))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// An anonymous union has no name, so any of its members stands for it.
    fn anonymous_union(&self, class: TypeId, at: usize) -> (TypeId, usize) {
        let outer = || {
            let outer = self.table.anonymous_parent(class)?;
            Some((
                outer,
                self.table.library.class(outer)?.fields.iter().position(|it| it.ty.ty == class)?,
            ))
        };
        match self.table.library.class(class).is_some_and(|it| self.is_union(it.fields[at].ty.ty)) {
            true => (class, at),
            false => outer()
                .map(|(outer, at)| self.anonymous_union(outer, at))
                .filter(|&(outer, at)| {
                    self.table
                        .library
                        .class(outer)
                        .is_some_and(|it| self.is_union(it.fields[at].ty.ty))
                })
                .unwrap_or((class, at)),
        }
    }

    /// Whether a field lies in an anonymous union that an earlier table has given a `tag`.
    fn is_tagged(&self, class: TypeId, at: usize) -> bool {
        let (class, at) = self.anonymous_union(class, at);
        self.table.library.class(class).is_some_and(|it| it.fields[at].rules.tag.is_some())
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
            let is_class = |it: &Field| self.table.library.class(it.ty.ty).is_some();
            let outer = self.sibling(class, outer, written, "a class", &is_class)?;
            // A dotted name may not end in a pointer: `end` and `capacity` need one in the class
            // itself.
            let fits = |it: &Field| fits(it) && self.pointee(it.ty.ty).is_none();
            return self.sibling(outer.ty.ty, inner, written, wanted, &fits);
        }
        let (fields, class) =
            (self.visible_fields(class), &self.table.library[self.table.named_owner(class)].name);
        match fields.iter().find(|field| field.name == name) {
            Some(field) if fits(field) => Ok(field),
            Some(field) => {
                let ty = &self.table.library[field.ty.ty].name;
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
        (class, at): (TypeId, usize),
        union: TypeId,
        tag: &Written,
        rule: &FieldTable,
    ) -> Result<(Cases, Option<Expression>)> {
        if !self.is_union(union) || rule.cases.is_empty() {
            return Err(
                tag.error("`tag` is for a union, and needs `cases = { 0 = \"member\" }` beside it")
            );
        }
        let kind = |field: &Field| &self.table.library[field.ty.ty].kind;
        let fits = |it: &Field| {
            self.is_integer(it)
                || matches!(kind(it), TypeKind::Enum(_) | TypeKind::Scalar(Scalar::Bool))
        };
        let sibling = self.sibling(class, &tag.text, tag, "an integer or an enum", &fits);
        let computed = self.computed((class, at), tag, sibling.as_ref().err())?;
        let mut names = match sibling.map(kind) {
            Ok(TypeKind::Enum(it)) => {
                it.enumerators.iter().map(|it| (it.name.clone(), it.value)).collect()
            }
            Ok(_) => Vec::new(),
            Err(_) => {
                let owner = self.table[self.table.named_owner(class)].ty;
                // Another round follows, and has the answer.
                let Some(names) = self.expressions.enumerators(owner, tag) else {
                    return Ok((Vec::new(), computed));
                };
                names
            }
        };
        if names.is_empty() {
            names = vec![("false".to_owned(), 0), ("true".to_owned(), 1)];
        }
        let members = self.members(union);
        let case = |(value, member): &(Written, Written)| {
            let named = || names.iter().find(|it| it.0 == unqualified(&value.text)).map(|it| it.1);
            let number = value.text.parse().ok().or_else(named).ok_or_else(|| {
                let hint = suggest::hint(&value.text, names.iter().map(|it| &it.0));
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
        Ok((rule.cases.iter().map(case).collect::<Result<_>>()?, computed))
    }

    fn members(&self, id: TypeId) -> Vec<&str> {
        let fields = self.table.library.class(id).into_iter().flat_map(|class| &class.fields);
        fields
            .flat_map(|it| {
                if it.name.is_empty() { self.members(it.ty.ty) } else { vec![it.name.as_str()] }
            })
            .collect()
    }

    /// The fields that code in the class can name: its own, its bases' and its anonymous members'.
    fn visible_fields(&self, id: TypeId) -> Vec<&Field> {
        fn within<'a>(library: &'a Library, id: TypeId, found: &mut Vec<&'a Field>) {
            let Some(class) = library.class(id) else { return };
            for field in &class.fields {
                if field.name.is_empty() {
                    within(library, field.ty.ty, found)
                } else {
                    found.push(field)
                }
            }
            class.bases.iter().for_each(|base| within(library, base.ty, found));
        }
        let mut found = Vec::new();
        within(&self.table.library, self.table.named_owner(id), &mut found);
        found
    }

    fn is_union(&self, id: TypeId) -> bool {
        self.table.library.class(id).is_some_and(|class| class.key == ClassKey::Union)
    }

    fn is_integer(&self, field: &Field) -> bool {
        let is_integer = |it: Scalar| matches!(it.repr(), Repr::Signed | Repr::Unsigned);
        matches!(self.table.library[field.ty.ty].kind, TypeKind::Scalar(it) if is_integer(it))
    }
}
