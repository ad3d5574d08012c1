//! Describes where C++ can call code of another language: callable types, and classes to derive from.

use super::function::Functions;
use super::interner::Interner;
use super::members::member_depth;
use super::table::TypeInfo;
use crate::ast::{
    DynamicPart, FunctionDecl, Vtables, is_standard_class, result_target, template_name,
    virtual_bases,
};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::code::Attempt;
use metart_model::{
    Access, BaseLocation, Callable, CallbackType, Class, ClassKey, Derivation, EntryId, Function,
    FunctionKind, Overrider, Param, Qualified, Source, Special, TypeId, TypeKind, VirtualMethod,
    Vtable, VtableSlot, unqualified, without_template_arguments,
};

/// A callable type that lies deeper than this is a detail of some template.
const DEPTH_CALLABLE: u8 = 2;

pub struct Callbacks<'a, 'tu> {
    pub functions: &'a Functions<'a, 'tu>,
    pub vtables: Vtables<'tu>,
}

pub fn callable(entry: EntryId) -> Callable {
    Callable { entry, is_direct: false, qualified: None, shorter: Vec::new() }
}

fn destructor(class: Type) -> Option<Cursor> {
    class.methods().into_iter().find(|it| it.kind() == CursorKind::Destructor)
}

/// The function type that `ty` is, or that it wraps as a `std::function` does.
fn called_as(ty: Type) -> Option<Type> {
    let wrappers = ["function", "move_only_function", "copyable_function"];
    let is_wrapper = || is_standard_class(ty) && wrappers.contains(&template_name(ty).as_str());
    let function = match ty.kind() {
        TypeClass::Record if is_wrapper() => (*ty.template_arguments().first()?)?.canonical(),
        _ => ty,
    };
    Some(function).filter(|it| it.kind() == TypeClass::Function && it.result().is_some())
}

impl<'tu> Callbacks<'_, 'tu> {
    /// Call it once the type itself, and any bases, have been described.
    pub fn describe(&self, id: TypeId, types: &mut Interner<'_, 'tu>) {
        let TypeInfo { ty, depth, .. } = types.table[id];
        let types = &mut types.at(depth, None);
        match &types.table.library[id].kind {
            TypeKind::Class(class) if class.is_own => {
                types.table.def_mut(id).derivation = self.derivation(id, types).map(Box::new);
            }
            TypeKind::Function | TypeKind::Standard(_) if depth <= DEPTH_CALLABLE => {
                let found = called_as(ty).map(|function| self.callback_type(ty, function, types));
                types.table.def_mut(id).callback = found.map(Box::new);
            }
            _ => {}
        }
    }

    fn callback_type(
        &self,
        ty: Type<'tu>,
        function: Type<'tu>,
        types: &mut Interner<'_, 'tu>,
    ) -> CallbackType {
        let (calls, is_pointer) = (self.functions.calls, ty == function);
        let checked = self.functions.check_by_value(function);
        let (call, enter) = match checked {
            Err(reason) => (Err(reason.clone()), Err(reason)),
            Ok(()) if is_pointer => {
                (calls.open_entry(function, false), calls.entry_function(function, false))
            }
            Ok(()) => (calls.functor_call(ty, function), calls.functor(ty, function)),
        };
        let kind = if is_pointer { FunctionKind::Free } else { FunctionKind::Method };
        let result = types.qualified(function.result().expect("it is a function"));
        let signature = self.functions.names.of(ty);
        let described = Function {
            params: function
                .parameters()
                .into_iter()
                .map(|it| Param::named("", types.intern(it)))
                .collect(),
            is_const: !is_pointer,
            is_noexcept: function.is_noexcept(),
            is_variadic: function.is_variadic(),
            ..Function::bare("operator()", signature, kind, result, call.map(callable))
        };
        CallbackType { function: described, enter }
    }

    /// Lists the virtual methods that `class` declares, unless that has been done.
    fn list_virtuals(&self, class: Type<'tu>, types: &mut Interner<'_, 'tu>) -> TypeId {
        let (id, vtable, calls) =
            (types.intern(class), self.vtables.of(class), self.functions.calls);
        if !types.table.library[id].virtuals.is_empty() {
            return id;
        }
        let (declaration, depth) =
            (class.declaration().expect("it is a class"), types.table[id].depth);
        let mut virtuals = Vec::new();
        for &(method, slot) in &vtable.methods {
            let types = &mut types.at(member_depth(declaration, depth, method.access()), None);
            let decl = FunctionDecl::of(method, Some(class));
            let checked = self.functions.check_by_value(decl.ty());
            let call =
                checked.clone().and_then(|()| calls.open_entry(decl.ty(), true)).map(callable);
            let enter = match () {
                _ if method.is_deleted() => Err("it is deleted".to_owned()),
                _ if method.has_attribute(" final") => Err("it is final".to_owned()),
                _ => checked.and_then(|()| calls.entry_function(decl.ty(), true)),
            };
            if calls.code.has_open_questions() {
                self.functions.prepare(&decl, types);
                continue;
            }
            let function = self.functions.describe_with(&decl, types, |_| call);
            virtuals.push(VirtualMethod {
                function: Function { source: Source::default(), ..function },
                slot,
                enter,
            });
        }
        types.table.def_mut(id).virtuals = virtuals;
        id
    }

    /// `None` if C++ could not derive from it, or if a subclass's object is just one of the class.
    fn derivation(&self, id: TypeId, types: &mut Interner<'_, 'tu>) -> Option<Derivation> {
        let (ty, class) = (types.table[id].ty, types.table.library.class(id)?);
        let destructor = destructor(ty);
        let is_protected = destructor.is_some_and(|it| it.access() == Access::Protected);
        let is_sealed = class.is_final
            || class.key == ClassKey::Union
            || destructor.is_some_and(|it| it.access() == Access::Private || it.is_deleted());
        let constructors = constructors_for_subclass(id, class, &types.table.library[id].name, ty);
        let is_polymorphic = class.is_polymorphic;
        if is_sealed || !(is_polymorphic || is_protected || !constructors.is_empty()) {
            return None;
        }
        let parts = if is_polymorphic { self.vtables.parts(ty) } else { Vec::new() };
        let ids: Vec<_> = parts.iter().map(|it| self.list_virtuals(it.ty, types)).collect();
        if self.functions.calls.code.has_open_questions() {
            return None;
        }
        let (vtables, found) = self.lay_out(ty, &parts, types)?;
        let methods =
            found.iter().map(|&(part, index)| self.vtables.of(parts[part].ty).methods[index].0);
        let pure: Vec<_> = methods.filter(|it| it.is_pure()).collect();
        let concrete = || self.functions.calls.concrete_class(ty, &pure);
        let overrider = |&(part, index): &(usize, usize)| {
            Some(Overrider {
                class: ids[part],
                index,
                location: self.locate(ty, &parts[part]).ok()?,
            })
        };
        let entries = self.functions.calls.entries;
        let destroy = match destructor {
            Some(it) if it.is_virtual() => {
                entries.plain_thunk("(*(void (* const*)(void*))target)(self);")
            }
            _ if is_protected => {
                concrete().and_then(|it| entries.plain_thunk(&format!("(({it}*)self)->~{it}();")))
            }
            _ => Err("the class's own will do".to_owned()),
        };
        let with_entries = |mut constructor: Function| {
            let parameters: Vec<_> =
                constructor.params.iter().map(|it| types.table[it.ty].ty).collect();
            let entry = |count| {
                self.functions.calls.concrete_constructor(&concrete()?, &parameters[..count])
            };
            let shorter =
                constructor.shorter_counts().filter_map(|it| Some((it, entry(it).ok()?))).collect();
            constructor.call =
                entry(parameters.len()).map(|it| Callable { shorter, ..callable(it) });
            constructor
        };
        Some(Derivation {
            constructors: constructors.into_iter().map(with_entries).collect(),
            destroy: destroy.map_or_else(Special::Unavailable, Special::Entry),
            overriders: found.iter().map(overrider).collect::<Option<_>>()?,
            vtables,
        })
    }

    fn locate(&self, class: Type<'tu>, part: &DynamicPart<'tu>) -> Attempt<BaseLocation> {
        let (calls, offset) = (self.functions.calls, part.offset);
        let Some(base) = part.virtual_base else {
            return Ok(BaseLocation { virtual_base: None, offset });
        };
        let direct = class.bases().into_iter().find(|it| it.ty().unqualified() == base);
        let direct = direct.filter(|it| it.is_virtual_base());
        if let Some(bits) = direct.and_then(|it| class.declaration()?.base_offset(it)) {
            return Ok(BaseLocation { virtual_base: None, offset: bits / 8 + offset });
        }
        let cast_through = |middle| {
            let [class, middle, base] = [class, middle, base].map(|it| calls.speller.spell(it));
            let casts = format!("({}*)({}*)({}*)", base?, middle?, class?);
            calls.entries.plain_thunk(&format!("*(void**)result = {casts}self;"))
        };
        // A class may also have that base as one that is not virtual, and then has no cast to it.
        let has_it = |ty: &Type| virtual_bases(*ty).iter().any(|it| it.ty().unqualified() == base);
        let middles = self.vtables.parts(class).into_iter().map(|it| it.ty).filter(has_it);
        let entry = middles.map(cast_through).find_map(Result::ok);
        Ok(BaseLocation { virtual_base: Some(entry.ok_or("no cast leads to it")?), offset })
    }

    /// The vtables, and each final overrider as the index of its part and its own index there.
    #[expect(clippy::type_complexity, reason = "the pairs are indices")]
    fn lay_out(
        &self,
        class: Type<'tu>,
        parts: &[DynamicPart<'tu>],
        types: &mut Interner<'_, 'tu>,
    ) -> Option<(Vec<Vtable>, Vec<(usize, usize)>)> {
        let (mut vtables, mut overriders) = (Vec::new(), Vec::new());
        for (at, part) in parts.iter().enumerate().filter(|it| !it.1.is_primary) {
            let mut slots = Vec::new();
            for (slot, &declared) in self.vtables.of(part.ty).slots.iter().enumerate() {
                if declared.kind() == CursorKind::Destructor {
                    let is_second = slots.last() == Some(&VtableSlot::Destructor);
                    slots.push(if is_second {
                        VtableSlot::DeletingDestructor
                    } else {
                        VtableSlot::Destructor
                    });
                    continue;
                }
                let found = self.vtables.final_overrider(parts, at, slot)?;
                let overrider =
                    overriders.iter().position(|&it| it == found).unwrap_or_else(|| {
                        overriders.push(found);
                        overriders.len() - 1
                    });
                let actual = result_target(self.vtables.of(parts[found.0].ty).methods[found.1].0);
                let expected = result_target(declared).filter(|&it| Some(it) != actual);
                slots.push(VtableSlot::Method {
                    overrider,
                    result_base: expected.map(|it| types.intern(it)),
                });
            }
            vtables.push(Vtable { location: self.locate(class, part).ok()?, slots });
        }
        Some((vtables, overriders))
    }
}

/// The constructors that a derived class may call, and nobody else.
fn constructors_for_subclass(id: TypeId, class: &Class, name: &str, ty: Type) -> Vec<Function> {
    let is_wanted = |it: &&Function| {
        let is_reserved =
            it.access == Access::Protected || (it.access == Access::Public && class.is_abstract);
        // A copy of an interface is of no use, and each constructor costs the compiler time.
        is_reserved
            && !it.is_deleted
            && !it.is_template
            && (!it.is_implicit || it.params.is_empty())
    };
    let mut found: Vec<_> = class.constructors.iter().filter(is_wanted).cloned().collect();
    // Clang declares an implicit constructor only when something could use it.
    let is_implied = ty.methods().iter().all(|it| {
        it.kind() != CursorKind::Constructor || (it.is_implicit() && !it.is_default_constructor())
    });
    if class.is_abstract && is_implied {
        let own_name = without_template_arguments(unqualified(name));
        let signature = format!("{name}::{own_name}()");
        found.push(Function::bare(
            &own_name,
            signature,
            FunctionKind::Constructor,
            Qualified::plain(id),
            Err(String::new()),
        ));
    }
    found
}
