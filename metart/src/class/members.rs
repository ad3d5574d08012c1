//! What each name means in a class, after [class.member.lookup].

use super::Field;
use crate::call::Candidate;
use crate::call::explain::layout_only;
use crate::error::error;
use crate::model::templates::{is_template_argument, split_template};
use crate::model::{Function, FunctionKind, unqualified};
use crate::module::registry;
use crate::sync::{SideTable, leak, read, write};
use crate::{Error, Live, Method, Result, Subobject, Type, container, suggest};
use crossbeam_utils::atomic::AtomicCell;
use foldhash::HashMap;
use std::sync::{OnceLock, RwLock};

#[derive(Clone, Copy, Debug)]
pub enum Member {
    Method(Method),
    Field(Field),
}

/// The members of one class, its own and those that it inherits.
pub(crate) struct Members {
    ty: Type,
    /// A module that is loaded later may describe a base more fully.
    generation: usize,
    by_name: HashMap<&'static str, Result<Member>>,
    /// Earlier lookups of qualified names, and of names with other white space.
    asked: RwLock<HashMap<String, Result<Option<Member>>>>,
    constructors: OnceLock<Method>,
    /// Those that the class itself declares.
    methods: OnceLock<Vec<Method>>,
    fields: OnceLock<Vec<Field>>,
}

/// What one subobject declares under one name.
enum Declared {
    Methods(Vec<Candidate>),
    Field(Field),
}

type Declarations = HashMap<&'static str, Vec<(&'static Subobject, Declared)>>;

/// The methods that `part` of `whole` declares.
fn candidates(whole: Type, part: &'static Subobject, is_qualified: bool) -> Vec<Candidate> {
    let inside = || whole.subobjects().iter().filter(|inner| part.contains(inner));
    let candidate = |function: &'static Function<Live>| {
        let owner = function.declared_in.and_then(|base| inside().find(|it| it.ty == base));
        let declared = Candidate::new(function, owner.or(Some(part)));
        if function.call.is_ok() || !function.is_virtual || is_qualified {
            return declared;
        }
        // A private override is reached through the virtual function that it overrides.
        let mut inherited =
            inside().flat_map(|base| base.methods().iter().map(move |it| (base, it)));
        let found = inherited
            .find(|(_, it)| it.call.is_ok() && it.declared_in.is_none() && function.overrides(it));
        found.map_or(declared, |(base, function)| Candidate::new(function, Some(base)))
    };
    let supplied =
        container::methods(part.ty).into_iter().map(|it| Candidate { owner: Some(part), ..it });
    part.methods().iter().map(candidate).chain(supplied).collect()
}

/// Every declaration in `within` and its bases.
fn declarations(whole: Type, within: &Subobject, is_qualified: bool) -> Declarations {
    let mut found = Declarations::default();
    for part in
        whole.subobjects().iter().filter(|part| within.depth() == 0 || within.contains(part))
    {
        for field in Field::declared(part) {
            found.entry(field.name()).or_default().push((part, Declared::Field(field)));
        }
        let implicit = container::assignment(part.ty)
            .into_iter()
            .map(|it| Candidate { owner: Some(part), ..it });
        let all = candidates(whole, part, is_qualified).into_iter().chain(implicit);
        for (name, candidate) in all.flat_map(|it| it.function.names().map(move |name| (name, it)))
        {
            let known = found.entry(name).or_default();
            match known.last_mut() {
                Some((last, Declared::Methods(set))) if std::ptr::eq(*last, part) => {
                    set.push(candidate)
                }
                _ => known.push((part, Declared::Methods(vec![candidate]))),
            }
        }
    }
    found
}

/// The one declaration that no other hides. `name` is as it was asked for.
fn resolve(
    whole: Type,
    name: &'static str,
    is_qualified: bool,
    mut found: Vec<(&'static Subobject, Declared)>,
) -> Result<Member> {
    let parts: Vec<_> = found.iter().map(|(part, _)| *part).collect();
    found
        .retain(|(part, _)| !parts.iter().any(|other| other.ty != part.ty && other.contains(part)));
    let (first, declared) = found.remove(0);
    let is_static = match &declared {
        Declared::Methods(set) => set.iter().all(|it| it.function.kind == FunctionKind::Static),
        Declared::Field(field) => field.is_static(),
    };
    if let Some((second, _)) = found.iter().find(|(other, _)| !is_static || other.ty != first.ty) {
        let (first, second, short) = (first.path(), second.path(), unqualified(name));
        return Err(error!(
            Mismatch,
            "`{name}` is ambiguous in `{whole}`: write `{first}::{short}` or `{second}::{short}`"
        ));
    }
    Ok(match declared {
        Declared::Methods(set) => Member::Method(Method::new(name, Some(whole), is_qualified, set)),
        Declared::Field(field) => Member::Field(field),
    })
}

static MEMBERS: SideTable<AtomicCell<Option<&'static Members>>> = SideTable::new();

impl Type {
    #[inline(always)]
    pub(crate) fn members(self) -> &'static Members {
        MEMBERS.at(self.index()).load().unwrap_or_else(|| self.current_members())
    }

    /// What the overload set that `earlier` was is now, after modules have described more.
    pub(crate) fn current_method(self, earlier: Method) -> Option<Method> {
        match (earlier.is_constructor(), self.current_members()) {
            (true, members) => Some(members.constructors()),
            (false, members) => match members.find(earlier.name()) {
                Ok(Some(Member::Method(method))) => Some(method),
                _ => None,
            },
        }
    }

    /// Its members, listed again if a newer module may have described a base more fully.
    #[inline(never)]
    fn current_members(self) -> &'static Members {
        let cached = MEMBERS.at(self.index());
        let current = cached.load().filter(|it| it.generation == crate::generation());
        let members = current.unwrap_or_else(|| Members::new(self));
        cached.store(Some(members));
        members
    }
}

impl Members {
    fn new(ty: Type) -> &'static Members {
        let generation = crate::generation();
        let declared = declarations(ty, &ty.subobjects()[0], false).into_iter();
        let by_name =
            declared.map(|(name, found)| (name, resolve(ty, name, false, found))).collect();
        let (asked, constructors, methods, fields) = Default::default();
        leak(Members { ty, generation, by_name, asked, constructors, methods, fields })
    }

    #[inline(always)]
    pub fn get(&self, name: &str) -> Option<Member> {
        self.by_name.get(name)?.as_ref().ok().copied()
    }

    #[inline]
    pub fn find(&self, name: &str) -> Result<Option<Member>> {
        self.get(name).map_or_else(|| self.search(name), |member| Ok(Some(member)))
    }

    #[inline(never)]
    fn search(&self, name: &str) -> Result<Option<Member>> {
        let current = self.ty.current_members();
        if let Some(known) = current.by_name.get(name) {
            return known.clone().map(Some);
        }
        if let Some((template, _)) = split_template(name).filter(|_| unqualified(name) == name)
            && !current.by_name.keys().any(|known| registry::same_spelling(known, name))
            && is_template_argument(name)
            && let Some(method) = current.own_method(template).and_then(|it| it.explicit(name))
        {
            return Ok(Some(Member::Method(method)));
        }
        if !name.contains([':', ' ']) {
            return Ok(None);
        }
        if let Some(known) = read(&current.asked).get(name) {
            return known.clone();
        }
        let short = unqualified(name);
        let found = match name.strip_suffix(short).and_then(|scope| scope.strip_suffix("::")) {
            Some(scope) => current.search_base(scope, short, name),
            None => current
                .by_name
                .iter()
                .find(|it| registry::same_spelling(it.0, name))
                .map(|it| it.1.clone())
                .transpose(),
        };
        write(&current.asked).insert(name.to_owned(), found.clone());
        found
    }

    /// `scope` names a base, or the path to one that is repeated.
    fn search_base(&self, scope: &str, short: &str, name: &str) -> Result<Option<Member>> {
        let (whole, alias) = (self.ty, registry::known_type(scope).ok().flatten());
        let is_named = |part: &&Subobject| {
            let path = format!("::{whole}::{}", part.path());
            Some(part.ty) == alias
                || unqualified(part.ty.name()) == scope
                || path.ends_with(&format!("::{scope}"))
        };
        let base = match whole.subobjects().iter().filter(is_named).collect::<Vec<_>>()[..] {
            [] => return Err(error!(NotFound, "`{whole}` has no base `{scope}`")),
            [only] => only,
            [first, second, ..] => {
                let (first, second) = (first.path(), second.path());
                return Err(error!(
                    Mismatch,
                    "`{whole}` has more than one `{scope}`: write `{first}::{short}` or `{second}::{short}`"
                ));
            }
        };
        let found = declarations(whole, base, true).remove(short);
        found.map(|found| resolve(whole, leak(name.to_owned()), true, found)).transpose()
    }

    /// The overload set of this name, with no search beyond the table.
    #[inline(always)]
    pub fn own_method(&self, name: &str) -> Option<Method> {
        match self.get(name)? {
            Member::Method(method) => Some(method),
            Member::Field(_) => None,
        }
    }

    /// Its conversion functions, in the order of their names.
    pub fn conversions(&self) -> Vec<Method> {
        let names = self.by_name.keys().filter(|name| name.starts_with("operator "));
        let mut found: Vec<_> = names.filter_map(|name| self.own_method(name)).collect();
        found.retain(|method| method.functions().all(|it| it.kind == FunctionKind::Conversion));
        found.sort_by_key(|method| method.name());
        found
    }

    pub fn names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.ty.current_members().by_name.keys().copied().collect();
        names.sort_unstable();
        names
    }

    #[inline]
    pub fn constructors(&self) -> Method {
        *self.constructors.get_or_init(|| super::create::constructors(self.ty))
    }

    pub fn declared_methods(&self) -> &[Method] {
        self.methods.get_or_init(|| {
            let own = &self.ty.subobjects()[0];
            let single =
                |it: Candidate| Method::new(&it.function.name, Some(self.ty), false, vec![it]);
            candidates(self.ty, own, true).into_iter().map(single).collect()
        })
    }

    pub fn declared_fields(&self) -> &[Field] {
        self.fields.get_or_init(|| Field::declared(&self.ty.subobjects()[0]))
    }

    /// The error for a name that means nothing here. `what` is "method", "field" or "member".
    #[cold]
    pub fn unknown(&self, what: &str, name: &str) -> Error {
        let (ty, hint) = (self.ty, suggest::hint(unqualified(name), self.names()));
        let undescribed = ty.subobjects().iter().find_map(|part| layout_only(part.ty));
        let cure = undescribed.map(|it| format!("; {it}")).unwrap_or_default();
        error!(NotFound, "`{ty}` has no {what} `{name}`{hint}{cure}")
    }
}
