//! A first `class.cfg`: each field that may need a rule, with the likely rule commented out.

use foldhash::{HashMap, HashSet};
use metart_model::{
    BufferAllocator, Class, ClassKey, Field, Library, Scalar, Special, StandardKind, Target,
    TypeId, TypeKind, without_template_arguments,
};
use std::fmt::Write;

const INTRODUCTION: &str = "\
# Each table below is a field whose meaning the header leaves open. Many need no rule: a save asks
# the allocator, and one that is refused measures the object and gives the lines to add. To settle
# a field here, fill in each FIELD and <placeholder>, and take away its `#`.
";
/// A copy whose pointer is skipped is broken, unless the library can do without it.
const OPAQUE: &str = "skip = <true only if the library can do without it; else write an adapter>";

/// Why a field may need a rule, and the lines of that rule.
struct Suggestion(String, String);

pub fn render(library: &Library) -> String {
    let mut text =
        format!("{INTRODUCTION}\n[module]\nname = \"{}\"\n# version = \"1.0\"\n", library.name);
    let mut advisor = Advisor { library, derived: HashMap::default() };
    for id in library.ids() {
        for base in library.class(id).into_iter().flat_map(|class| &class.bases) {
            advisor.derived.entry(base.ty).or_default().push(&library[id].name);
        }
    }
    let mut listed = HashSet::default();
    for (name, class) in advisor.held_classes() {
        // One rule covers every instantiation of a template.
        let scope = without_template_arguments(name);
        let scope = scope
            .split("::")
            .filter(|it| !it.starts_with("(union of") && !it.starts_with("(struct of"));
        let scope = scope.collect::<Vec<_>>().join("::");
        for field in &class.fields {
            let name = format!("{scope}::{}", advisor.name(field));
            let Some(Suggestion(why, answer)) = advisor.suggestion(class, field) else { continue };
            if listed.insert(name.clone()) {
                let (ty, at) = (&library[field.ty.ty].name, &field.source);
                let answer = answer.replace('\n', "\n# ");
                let _ = write!(
                    text,
                    "\n# {}:{}: `{ty}`; {why}.\n[field.{name:?}]\n# {answer}\n",
                    at.file, at.line
                );
            }
        }
    }
    text
}

struct Advisor<'a> {
    library: &'a Library,
    /// By a base, the names of the classes that derive from it.
    derived: HashMap<TypeId, Vec<&'a str>>,
}

impl Advisor<'_> {
    /// The library's classes, then those of other libraries that they hold or derive from.
    fn held_classes(&self) -> Vec<(&str, &Class)> {
        let library = self.library;
        let is_own = |&id: &TypeId| library.class(id).is_some_and(|it| it.is_own);
        let mut held: Vec<_> = library.ids().filter(is_own).collect();
        let mut seen: HashSet<_> = held.iter().copied().collect();
        let mut classes = Vec::new();
        while let Some(&id) = held.get(classes.len()) {
            let found = library.class(id).expect("only classes are held");
            let parts =
                found.bases.iter().map(|it| it.ty).chain(found.fields.iter().map(|it| it.ty.ty));
            let is_new = |&id: &TypeId| {
                library.class(id).is_some()
                    && !library[id].name.starts_with("std::")
                    && seen.insert(id)
            };
            held.extend(parts.filter(is_new));
            classes.push((library[id].name.as_str(), found));
        }
        classes
    }

    fn kind(&self, id: TypeId) -> &TypeKind {
        match &self.library[id].kind {
            TypeKind::Array { element, .. } => self.kind(*element),
            kind => kind,
        }
    }

    /// An anonymous member goes by the name of its first field.
    fn name<'a>(&'a self, field: &'a Field) -> &'a str {
        let first = self.library.class(field.ty.ty).and_then(|class| class.fields.first());
        first.filter(|_| field.name.is_empty()).map_or(&field.name, |first| self.name(first))
    }

    fn holds_pointer(&self, id: TypeId) -> bool {
        match self.kind(id) {
            TypeKind::Class(class) => class.fields.iter().any(|it| self.holds_pointer(it.ty.ty)),
            TypeKind::Pointer(_) => true,
            _ => self.library[id].lifecycle.destroy != Special::Trivial,
        }
    }

    /// Whether a class points to its own kind or back to `owner`, as nodes do and elements seldom do.
    fn is_linked(&self, class: &Class, owner: &Class) -> bool {
        class.fields.iter().any(|field| match self.kind(field.ty.ty) {
            TypeKind::Pointer(target) => self
                .library
                .class(target.ty)
                .is_some_and(|it| std::ptr::eq(it, class) || std::ptr::eq(it, owner)),
            _ => false,
        })
    }

    fn suggestion(&self, owner: &Class, field: &Field) -> Option<Suggestion> {
        let suggestion =
            |why: &str, answer: &str| Some(Suggestion(why.to_owned(), answer.to_owned()));
        let length = "length = \"FIELD\"";
        let allocator = match field.rules.allocator {
            Some(BufferAllocator::Malloc) => "allocator = \"malloc\"",
            _ => "allocator = \"new[]\"  # or \"malloc\", if the library frees it with free",
        };
        let array = format!("{length}\n{allocator}");
        match self.kind(field.ty.ty) {
            _ if field.is_storage => suggestion("it may hold objects", "type = \"T\""),
            TypeKind::Pointer(target) => match (self.kind(target.ty), &field.target) {
                (TypeKind::Function, _) => None,
                (TypeKind::Void, _) => suggestion("it does not say what it points to", OPAQUE),
                (TypeKind::Incomplete | TypeKind::Opaque, _) => {
                    suggestion("its target cannot be seen", OPAQUE)
                }
                (_, Target::Array { sign }) => {
                    suggestion(&format!("it may be an array, because {sign}"), &array)
                }
                (TypeKind::Scalar(Scalar::Char | Scalar::Wchar), _) => {
                    suggestion("it may be text", &format!("string = true\n{allocator}"))
                }
                (TypeKind::Class(it), Target::Unknown)
                    if !it.is_polymorphic && self.derived.contains_key(&target.ty) =>
                {
                    let derived = self.derived[&target.ty].join("`, `");
                    suggestion(
                        &format!("nothing can tell whether it points to a derived `{derived}`"),
                        "type = \"<class>*\"  # the one that it always points to, or it is sliced",
                    )
                }
                (_, Target::One) => None,
                (TypeKind::Class(it), _) if it.is_polymorphic || self.is_linked(it, owner) => None,
                (TypeKind::Class(_) | TypeKind::Standard(_), _) => suggestion(
                    "it may be one object or an array",
                    &format!("{length}  # or, with no allocator, single = true\n{allocator}"),
                ),
                _ => suggestion("it may be an array", &array),
            },
            TypeKind::Class(union)
                if union.key == ClassKey::Union && self.holds_pointer(field.ty.ty) =>
            {
                let members: Vec<_> = union.fields.iter().map(|it| self.name(it)).collect();
                let enums =
                    owner.fields.iter().filter_map(|it| match &self.library[it.ty.ty].kind {
                        TypeKind::Enum(values) => Some((it.name.as_str(), values.names())),
                        _ => None,
                    });
                let answer =
                    metart_model::suggest::union_rule(&members, &enums.collect::<Vec<_>>());
                suggestion(
                    "it does not say which member is in use (if it is a lock, set only `skip`)",
                    &answer,
                )
            }
            TypeKind::Standard(standard) => match &standard.kind {
                StandardKind::UniquePtr { is_array: true, .. } => {
                    suggestion("it does not say how long it is", length)
                }
                StandardKind::UniquePtr { target, .. } | StandardKind::SharedPtr { target, .. }
                    if matches!(self.kind(target.ty), TypeKind::Incomplete) =>
                {
                    suggestion("its target cannot be seen", OPAQUE)
                }
                StandardKind::Erased { .. } => suggestion("its content cannot be seen", OPAQUE),
                StandardKind::Unsupported { reason } => suggestion(reason, OPAQUE),
                _ => None,
            },
            _ => None,
        }
    }
}
