//! [`Subclass`]: a class that derives from a C++ class at run time.
//!
//! Its object is made by a constructor of the base, and then gets copies of its vtables in which the
//! overridden slots and the destructors are ours. Every other slot still leads straight to C++.

use super::base::{Inherited, without_dispatch};
use super::overridable::{derivation, suiting};
use super::{Callback, Handler, Overridable, Signature, virtual_methods};
use crate::call::{Candidate, explain};
use crate::closure::Receiver;
use crate::error::error;
use crate::itanium::{DerivedClass, member_pointer};
use crate::model::{BaseLocation, Derivation, Special, Vtable, VtableSlot};
use crate::module::registry::same_spelling;
use crate::sync::{Memo, leak};
use crate::{Arg, Entry, Klass, Live, Method, Permit, Result, Type, report_error};
use std::ops::RangeInclusive;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

type Bind = Box<dyn Fn(&'static Signature) -> Callback + Send + Sync>;

/// Collects the overrides of a new subclass.
pub struct SubclassBuilder {
    class: Klass,
    methods: &'static [Overridable],
    /// By method.
    handlers: Vec<Option<Bind>>,
}

/// Like any meta object, it lasts as long as the process.
#[derive(Clone, Copy)]
pub struct Subclass(&'static Definition);

/// Drops the state of the object at an address.
pub type Dispose = unsafe fn(usize, *mut u8);

struct Definition {
    overrides: SubclassBuilder,
    derivation: Option<&'static Derivation<Live>>,
    constructors: Method,
    dispose: Dispose,
    /// Only an object can show the base's vtables, so they are copied from the first.
    tables: OnceLock<Result<Tables>>,
    base_methods: Memo<usize, Method>,
}

struct Tables {
    /// Each vtable pointer, with its offset.
    pointers: Vec<(usize, usize)>,
    /// By method: its offset in the object, and its code.
    implementations: Vec<(usize, usize)>,
    class: &'static DerivedClass,
}

impl SubclassBuilder {
    pub fn new(class: Klass) -> Result<SubclassBuilder> {
        let methods = virtual_methods(class)?;
        Ok(SubclassBuilder { class, methods, handlers: methods.iter().map(|_| None).collect() })
    }

    /// The [`virtual_methods`] of the base.
    pub fn methods(&self) -> &'static [Overridable] {
        self.methods
    }

    /// The indices of the methods of this name, or of the one with a signature such as
    /// `visit(const Text&) const`. It may begin with the class that declares them.
    pub fn find(&self, name: &str) -> Result<Vec<usize>> {
        let is_it = |method: &Overridable| {
            let (own, types) =
                (&method.function.name, method.function.params.iter().map(|it| it.ty.name()));
            let typed = format!("{own}({})", types.collect::<Vec<_>>().join(","));
            let constant =
                if method.function.is_const { format!("{typed} const") } else { typed.clone() };
            [own, &typed, &constant].into_iter().any(|it| {
                same_spelling(it, name) || same_spelling(&format!("{}::{it}", method.class()), name)
            })
        };
        let found: Vec<_> =
            (0..self.methods.len()).filter(|&at| is_it(&self.methods[at])).collect();
        if found.is_empty() {
            let all = explain::signatures(self.methods.iter().map(|it| it.function));
            return Err(error!(
                NotFound,
                "`{}` has no virtual method `{name}`; it has{all}", self.class
            ));
        }
        Ok(found)
    }

    /// Like [`SubclassBuilder::find`], for a callable with this arity and, where they are known, these
    /// types of parameters. Each index comes with the parameters that the callable would get.
    pub fn suiting(
        &self,
        name: &str,
        arity: &RangeInclusive<usize>,
        types: &[Option<Type>],
    ) -> Result<Vec<(usize, Vec<usize>)>> {
        let named = self.find(name)?;
        let found = suiting(self.methods, &named, arity, types);
        if found.is_empty() {
            let all = explain::signatures(named.iter().map(|&at| self.methods[at].function));
            return Err(error!(
                Mismatch,
                "the parameters of the override of `{name}` fit none of{all}"
            ));
        }
        Ok(found)
    }

    /// Overrides the one at `index` of [`SubclassBuilder::methods`].
    pub fn set<H: Handler + Send + Sync + 'static>(
        &mut self,
        index: usize,
        handler: H,
    ) -> Result<()> {
        let unknown =
            || error!(Index, "`{}` has only {} virtual methods", self.class, self.methods.len());
        self.methods.get(index).ok_or_else(unknown)?.check()?;
        let handler = leak(handler);
        self.handlers[index] = Some(Box::new(move |signature| Callback::new(signature, handler)));
        Ok(())
    }

    /// Fails if a pure method has been left out of the class `name`. `dispose` gets the state and the
    /// address of each object once that has been destroyed, by whatever thread.
    pub fn build(
        self,
        name: &str,
        dispose: unsafe fn(state: usize, object: *mut u8),
    ) -> Result<Subclass> {
        let (class, derivation) = (self.class, derivation(self.class)?);
        let left_out = self.methods.iter().zip(&self.handlers).filter(|it| it.1.is_none());
        let pure: Vec<_> = left_out.map(|it| it.0.function).filter(|it| it.is_pure).collect();
        if !pure.is_empty() {
            let pure = explain::signatures(pure.into_iter());
            return Err(error!(
                Unavailable,
                "`{name}` is abstract: it derives from `{class}`, and has to override{pure}"
            ));
        }
        let (public, reserved) =
            (class.constructors(), derivation.map_or(&[][..], |it| &it.constructors));
        let is_replaced =
            |it: &&Candidate| reserved.iter().any(|own| own.signature == it.function.signature);
        let kept = public.candidates().iter().filter(|it| !is_replaced(it) && !class.is_abstract());
        let candidates =
            kept.copied().chain(reserved.iter().map(|it| Candidate::new(it, None))).collect();
        let constructors = Method::for_subclass(public.name(), class.ty(), candidates);
        let (tables, base_methods) = (OnceLock::new(), Memo::new());
        Ok(Subclass(leak(Definition {
            overrides: self,
            derivation,
            constructors,
            dispose,
            tables,
            base_methods,
        })))
    }
}

/// A destructor in one of our vtables. With `FREES`, the deleting one.
unsafe extern "C" fn destructor<const FREES: bool>(this: *mut u8) {
    // SAFETY: only an object of a subclass has this function in a vtable, and C++ is ending that object.
    let ended = unsafe { DerivedClass::of(this).map(|(class, object)| class.end(object, FREES)) };
    ended.and_then(Result::err).into_iter().for_each(report_error);
}

/// An object of the base, just made, whose vtables are still the compiler's.
#[derive(Clone, Copy)]
struct Prototype(*mut u8);

impl Prototype {
    fn offset(self, location: BaseLocation<Live>) -> Result<usize> {
        // SAFETY: the entry casts a live object of its class.
        let cast = |it: Entry| unsafe { it.get::<*mut u8>(self.0, &[]) };
        Ok(location.virtual_base.map_or(Ok(self.0), cast)?.addr() - self.0.addr() + location.offset)
    }

    fn vtable(self, offset: usize) -> *const usize {
        // SAFETY: the model says that the object has a vtable pointer there.
        unsafe { self.0.add(offset).cast::<*const usize>().read() }
    }

    fn slot(self, offset: usize, slot: isize) -> usize {
        // SAFETY: the model says that the table has this slot. Two words lie ahead of every table.
        unsafe { self.vtable(offset).offset(slot).read() }
    }
}

impl Definition {
    fn make_tables(&self, derivation: &Derivation<Live>, object: Prototype) -> Result<Tables> {
        let (base, methods) = (self.overrides.class.ty(), self.overrides.methods);
        let mut vtables: Vec<(usize, &Vtable<Live>)> = Vec::new();
        for vtable in &derivation.vtables {
            let offset = object.offset(vtable.location)?;
            if offset + size_of::<usize>() > base.size()
                || object.slot(offset, -2) != offset.wrapping_neg()
            {
                return Err(error!(
                    Module,
                    "the compiler and libclang disagree on where `{base}` has its bases"
                ));
            }
            vtables.push((offset, vtable));
        }
        vtables.sort_by_key(|it| (it.0, std::cmp::Reverse(it.1.slots.len())));
        vtables.dedup_by_key(|it| it.0);
        let implementation = |method: &Overridable| {
            let offset = object.offset(method.overrider.location)?;
            Ok((offset, object.slot(offset, method.declared.slot as isize)))
        };
        let implementations: Vec<_> = methods.iter().map(implementation).collect::<Result<_>>()?;
        let virtual_destructor =
            vtables[0].1.slots.iter().position(|it| *it == VtableSlot::Destructor);
        let destroy = match (&derivation.destroy, virtual_destructor) {
            (Special::Entry(open), Some(slot)) => {
                Some(open.with_target([object.slot(0, slot as isize), 0]))
            }
            (Special::Entry(entry), None) => Some(*entry),
            _ => base.special(crate::types::SpecialMember::Destructor)?.copied(),
        };
        let class = leak(DerivedClass { base, destroy, dispose: self.dispose });
        // Ahead of a table lies at most one offset for each virtual base and each virtual function.
        let offsets = derivation.vtables.iter().map(|it| it.slots.len() + 1).sum::<usize>();
        let shared = base.class().map_or(0, |it| it.virtual_bases.len());
        let prefix = if shared == 0 { 2 } else { 2 + shared + offsets };
        let mut pointers = Vec::new();
        for (offset, vtable) in vtables {
            let fill = |(at, &slot): (usize, &VtableSlot<Live>)| {
                let ours = self.code_for(slot, offset, &implementations)?;
                Ok(ours.unwrap_or_else(|| object.slot(offset, at as isize)))
            };
            let slots: Vec<_> = vtable.slots.iter().enumerate().map(fill).collect::<Result<_>>()?;
            // SAFETY: it is the object's own vtable pointer.
            pointers.push((
                unsafe { class.add_vtable(offset, object.vtable(offset).addr(), prefix, &slots) },
                offset,
            ));
        }
        Ok(Tables { pointers, implementations, class })
    }

    /// What replaces a slot of the vtable at `offset`, if anything does.
    fn code_for(
        &self,
        slot: VtableSlot<Live>,
        offset: usize,
        implementations: &[(usize, usize)],
    ) -> Result<Option<usize>> {
        let (index, result_base) = match slot {
            VtableSlot::Destructor => return Ok(Some((destructor::<false> as *const ()).addr())),
            VtableSlot::DeletingDestructor => {
                return Ok(Some((destructor::<true> as *const ()).addr()));
            }
            VtableSlot::Method { overrider, result_base } => (overrider, result_base),
        };
        let Some(bind) = &self.overrides.handlers[index] else { return Ok(None) };
        let (class, method) = (self.overrides.class.ty(), &self.overrides.methods[index]);
        let result = method.function.result.ty;
        let returned = result.pointee().or(result.referent()).map_or(result, |it| it.ty);
        let receiver = Receiver {
            class,
            offset,
            to_state: class.state_offset() as isize - offset as isize,
            base: implementation_entry(method, implementations[index]),
            result_base: result_base.map(|base| returned.base(base)).transpose()?,
        };
        let callback =
            leak(bind(Signature::new(method.function, method.entry_function()?, Some(receiver))));
        Ok(Some(callback.function_pointer()?.addr()))
    }
}

/// Calls `code` on the part at `offset` of its receiver.
fn implementation_entry(method: &Overridable, (offset, code): (usize, usize)) -> Option<Entry> {
    let call = method.function.call.as_ref().ok().filter(|_| !method.function.is_pure)?;
    Some(call.entry.with_target(member_pointer(code, offset)))
}

impl Subclass {
    /// The class that it derives from.
    pub fn base(self) -> Klass {
        self.0.overrides.class
    }

    /// The base's constructors, protected ones too. Each object that they make has to be [attached](Subclass::attach).
    pub fn constructors(self) -> Method {
        self.0.constructors
    }

    /// Whether its objects have vtables, and with them a state.
    pub fn has_state(self) -> bool {
        self.0.derivation.is_some_and(|it| !it.vtables.is_empty())
    }

    /// Makes an object one of this class. Its handlers then get `state`, which is not zero. Under the
    /// permit, [`Subclass::constructors`] has just made the object.
    pub fn attach(self, _: Permit, object: Arg, state: usize) -> Result<()> {
        let Some(derivation) = self.0.derivation.filter(|_| self.has_state()) else {
            return Ok(());
        };
        let object = object.storage_of(self.base().ty())?;
        let tables =
            self.0.tables.get_or_init(|| self.0.make_tables(derivation, Prototype(object)));
        let tables = tables.as_ref().map_err(Clone::clone)?;
        // SAFETY: the constructor has left room for the state, and each table suits the part at its offset.
        unsafe {
            tables.class.state(object).store(state, Ordering::Release);
            tables
                .pointers
                .iter()
                .for_each(|&(vtable, offset)| object.add(offset).cast::<usize>().write(vtable));
        }
        Ok(())
    }

    /// The overloads of `method`, which run the base's own code on an object of this class, as `super()`
    /// does. Private ones do too.
    pub fn base_method(self, method: Method) -> Method {
        let Some(Ok(tables)) = self.0.tables.get() else { return method };
        if !method.functions().any(|it| it.is_virtual) {
            return method;
        }
        let SubclassBuilder { class, methods, handlers } = &self.0.overrides;
        let inherited =
            |((method, handler), &(offset, code)): ((&Overridable, &Option<Bind>), _)| {
                let entries = implementation_entry(method, (offset, code))
                    .zip(implementation_entry(method, (0, code)));
                Inherited { method: *method, is_overridden: handler.is_some(), entries }
            };
        let all = || {
            Vec::from_iter(methods.iter().zip(handlers).zip(&tables.implementations).map(inherited))
        };
        let make = || without_dispatch(method, *class, &all());
        self.0.base_methods.get(method.address().addr(), make)
    }
}

fn derived<'a>(
    object: &Arg<'a>,
) -> Option<(&'static DerivedClass, &'a std::sync::atomic::AtomicUsize)> {
    (object.shape().is_place() && object.ty().class()?.is_polymorphic).then_some(())?;
    // SAFETY: a place is a live object of its type.
    unsafe { DerivedClass::of(object.address()).map(|(class, whole)| (class, class.state(whole))) }
}

/// The state of an object of a subclass, and the `dispose` of that class, which tells whose state it is.
pub fn state_of(object: Arg) -> Option<(usize, Dispose)> {
    derived(&object).map(|(class, state)| (state.load(Ordering::Acquire), class.dispose))
}

/// Gives an object of a subclass another state. Under the permit, its handlers can take that.
pub fn replace_state(_: Permit, object: Arg, state: usize) {
    derived(&object).inspect(|it| it.1.store(state, Ordering::Release));
}
