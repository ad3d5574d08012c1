//! The bases inside an object, and the path from the object to each.

use super::confirm::virtual_bases;
use crate::error::error;
use crate::model::{Access, Base, Function};
use crate::sync::SideTable;
use crate::{Live, Result, Type};
use std::sync::OnceLock;

/// A class or one of its bases, direct or not. A repeated base makes several; a virtual one, one.
#[derive(Debug)]
pub struct Subobject {
    pub ty: Type,
    /// In a complete object.
    pub offset: usize,
    /// Some path to it is public all the way.
    pub is_public: bool,
    whole: Type,
    route: Vec<&'static Base<Live>>,
    /// No base on the route is virtual.
    is_fixed: bool,
}

impl Subobject {
    /// The class that it was listed for.
    #[inline]
    pub(crate) fn whole(&self) -> Type {
        self.whole
    }

    pub(crate) fn route(&self) -> &[&'static Base<Live>] {
        &self.route
    }

    /// The methods that its class declares.
    pub(crate) fn methods(&self) -> &'static [Function<Live>] {
        self.ty.class().map_or(&[], |class| &class.methods)
    }

    /// How many derivations lie between it and the class.
    pub fn depth(&self) -> usize {
        self.route.len()
    }

    /// Its offset, unless a virtual base on the way makes that depend on the complete class.
    #[inline]
    pub fn fixed_offset(&self) -> Option<usize> {
        self.is_fixed.then_some(self.offset)
    }

    /// Its address in `object`.
    ///
    /// # Safety
    /// `object` is live, and of the class that this subobject was listed for or derived from it.
    #[inline]
    pub unsafe fn locate(&self, object: *mut u8) -> Result<*mut u8> {
        if let Some(offset) = self.fixed_offset() {
            return Ok(object.wrapping_add(offset));
        }
        self.route().iter().try_fold(object, |at, base| match (base.is_virtual, base.upcast) {
            (false, _) => Ok(at.wrapping_add(base.offset)),
            // SAFETY: `at` is the live class that declares this base.
            (true, Some(upcast)) => unsafe { upcast.get(at, &[]) },
            (true, None) => Err(error!(Unavailable, "no cast reaches the base `{}`", base.ty)),
        })
    }

    /// The names of the bases that lead to it, as in `ByAge::Hook`.
    pub fn path(&self) -> String {
        self.route.iter().map(|base| base.ty.name()).collect::<Vec<_>>().join("::")
    }

    /// Whether `inner` is this subobject or one of its bases. Both belong to one class.
    pub(crate) fn contains(&self, inner: &Subobject) -> bool {
        self.ty.subobjects().iter().filter(|part| part.ty == inner.ty).any(|part| {
            match part.route.iter().rposition(|base| base.is_virtual) {
                None => self.offset + part.offset == inner.offset,
                Some(at) => {
                    inner.route.ends_with(&part.route[at + 1..])
                        && inner.virtual_root() == Some(part.route[at].ty)
                }
            }
        })
    }

    /// Of two paths to one virtual base, the greater is kept. A path cannot be followed through a
    /// virtual base that C++ cannot cast to, because the class also has it as an ordinary base.
    fn merit(&self) -> (bool, bool) {
        let has_casts = self.route.iter().all(|base| !base.is_virtual || base.upcast.is_some());
        (self.is_public, has_casts)
    }

    /// The last virtual base on the way to it, which fixes where it lies.
    fn virtual_root(&self) -> Option<Type> {
        self.route.iter().rfind(|base| base.is_virtual).map(|base| base.ty)
    }
}

fn collect(shared: &[(Type, usize)], part: Subobject, found: &mut Vec<Subobject>) {
    let same = |known: &&mut Subobject| known.ty == part.ty && known.offset == part.offset;
    let copy = Subobject { route: part.route.clone(), ..part };
    match found.iter_mut().find(same) {
        Some(known) if known.merit() >= part.merit() => return,
        Some(known) => *known = copy,
        None => found.push(copy),
    }
    for base in part.ty.class().map_or(&[][..], |class| &class.bases) {
        let place = shared.iter().find(|place| base.is_virtual && place.0 == base.ty);
        let next = Subobject {
            ty: base.ty,
            offset: place.map_or(part.offset + base.offset, |place| place.1),
            is_public: part.is_public && base.access == Access::Public,
            route: [&part.route[..], &[base]].concat(),
            whole: part.whole,
            is_fixed: part.is_fixed && !base.is_virtual,
        };
        collect(shared, next, found);
    }
}

impl Type {
    /// The type itself, then its bases, depth first.
    pub fn subobjects(self) -> &'static [Subobject] {
        static SUBOBJECTS: SideTable<OnceLock<Vec<Subobject>>> = SideTable::new();
        SUBOBJECTS.at(self.index()).get_or_init(|| {
            let mut found = Vec::new();
            let whole = Subobject {
                ty: self,
                offset: 0,
                is_public: true,
                whole: self,
                route: Vec::new(),
                is_fixed: true,
            };
            let listed = self.class().map_or(&[][..], |class| &class.virtual_bases);
            let measured = (!listed.is_empty()).then(|| virtual_bases(self).ok());
            let listed = || listed.iter().map(|base| (base.ty, base.offset)).collect();
            collect(&measured.flatten().unwrap_or_else(listed), whole, &mut found);
            found
        })
    }

    /// The pure virtual methods that nothing in it overrides.
    pub fn pure_methods(self) -> impl Iterator<Item = &'static Function<Live>> {
        let declared =
            |part: &Subobject| part.methods().iter().filter(|it| it.declared_in.is_none());
        self.subobjects().iter().flat_map(move |part| {
            let derived =
                self.subobjects().iter().filter(|it| it.ty != part.ty && it.contains(part));
            let overriders = derived.flat_map(declared);
            declared(part)
                .filter(move |it| it.is_pure && !overriders.clone().any(|own| own.overrides(it)))
        })
    }

    /// Whether the `base` at `part` belongs to the object of this type at `object`.
    ///
    /// # Safety
    /// `object` is a live object of this type.
    pub(crate) unsafe fn holds(self, object: *mut u8, base: Type, part: *mut u8) -> bool {
        // SAFETY: `object` is live, and these are the subobjects of its own type.
        let is_it = |it: &Subobject| it.ty == base && unsafe { it.locate(object) } == Ok(part);
        self.subobjects().iter().any(is_it)
    }

    /// The one subobject of type `base`.
    pub fn base(self, base: Type) -> Result<&'static Subobject> {
        let mut found = self.subobjects().iter().filter(|part| part.ty == base);
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(error!(Mismatch, "`{self}` is not a `{base}`")),
            (Some(first), Some(second)) => Err(error!(
                Mismatch,
                "`{self}` has more than one `{base}` ({} and {}): cast to the base between them first",
                first.path(),
                second.path()
            )),
        }
    }
}
