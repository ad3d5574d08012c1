//! Gives each type its id and its place in the model.

use super::{Builder, Slot, names, standard, text};
use crate::clang::{Cursor, Kind, Type, TypeKind as Shape};
use crate::classes::is_va_list;
use metart_model::{Enum, Enumerator, Lifecycle, Qualified, Scalar, TypeDef, TypeId, TypeKind};

/// A template may mention ever larger instantiations of itself. A type's depth is the number of
/// instantiations and private members between it and the library's interface. Those deeper than
/// this get no methods.
pub const DEPTH_WITH_METHODS: u8 = 2;
/// Those deeper than this stay incomplete.
const DEPTH_INSTANTIATED: u8 = 5;

impl<'tu> Builder<'_, 'tu> {
    /// The id of `ty` less its qualifiers. A class is described later.
    pub fn intern(&mut self, ty: Type<'tu>) -> TypeId {
        let ty = ty.unqualified();
        let id = self.ids.get(&ty).copied().unwrap_or_else(|| self.add(ty));
        if let Some(&core) = self.ids.get(&ty.core()) {
            self.slot_mut(core).depth = self.slot(core).depth.min(self.depth);
        }
        if let Some(holder) = self.holder {
            self.slot_mut(holder).parts.push(id);
        }
        id
    }

    pub fn qualified(&mut self, ty: Type<'tu>) -> Qualified {
        Qualified { ty: self.intern(ty), is_const: ty.is_const(), is_volatile: ty.is_volatile() }
    }

    /// The id of `void`, which no declaration need mention.
    pub(super) fn void(&mut self) -> Option<TypeId> {
        let void = self.ask_type("void")?;
        Some(self.intern(void))
    }

    fn add(&mut self, ty: Type<'tu>) -> TypeId {
        let id = TypeId(self.slots.len() as u32);
        self.ids.insert(ty, id);
        self.slots.push(Slot { ty, depth: self.depth, parts: Vec::new(), allocator: None });
        let is_sized = !matches!(ty.kind(), Shape::Void | Shape::Function | Shape::Undeduced);
        let def = TypeDef {
            name: self.name(ty),
            mangled: self.mangled(ty),
            is_local: names::is_local(ty),
            size: is_sized.then(|| ty.size()).flatten().unwrap_or(0),
            align: is_sized.then(|| ty.align()).flatten().unwrap_or(1),
            kind: TypeKind::Incomplete,
            lifecycle: Lifecycle::unavailable("it is incomplete"),
            protocols: None,
        };
        self.library.types.push(def);
        if self.is_disputed(ty) {
            self.def_mut(id).size = 0;
            let source = ty.declaration().map(|it| self.source(it)).unwrap_or_default();
            let reason = "the compiler and libclang disagree on its layout";
            self.gaps.push(super::Gap {
                what: self.library[id].name.clone(),
                reason,
                source,
                is_template: false,
            });
            return id;
        }

        let outer = self.holder.replace(id);
        let mut target = || self.qualified(ty.pointee().expect("it is a pointer or a reference"));
        let kind = match ty.kind() {
            Shape::Void => TypeKind::Void,
            Shape::Scalar(scalar) => self.scalar(scalar).map_or(TypeKind::Bytes, TypeKind::Scalar),
            Shape::Pointer => TypeKind::Pointer(target()),
            Shape::LvalueReference => TypeKind::LvalueReference(target()),
            Shape::RvalueReference => TypeKind::RvalueReference(target()),
            Shape::Array => TypeKind::Array {
                element: self.intern(ty.element().expect("it is an array")),
                len: ty.count(),
            },
            Shape::Enum => self.enumeration(ty).map_or(TypeKind::Incomplete, TypeKind::Enum),
            Shape::Record => {
                self.queue.push_back(id);
                TypeKind::Incomplete
            }
            Shape::Function => TypeKind::Function,
            Shape::MemberPointer => TypeKind::MemberPointer {
                is_function: ty.pointee().is_some_and(|it| it.kind() == Shape::Function),
            },
            Shape::Vector | Shape::Number => TypeKind::Bytes,
            Shape::Undeduced | Shape::Other => TypeKind::Opaque,
        };
        self.holder = outer;
        self.def_mut(id).kind = kind;
        id
    }

    /// The runtime's scalar for one that the library uses.
    fn scalar(&mut self, written: Scalar) -> Option<Scalar> {
        self.confirm_scalar(written);
        if written == Scalar::Char {
            self.library.char_is_signed = Some(self.context.target.char_is_signed);
        }
        self.context.target.scalar(written)
    }

    /// A standard class's layout hangs on that of its elements.
    pub(super) fn is_disputed(&mut self, ty: Type<'tu>) -> bool {
        let ty = ty.leaf();
        !self.memory.disputed.is_empty()
            && ({
                let name = self.name(ty);
                self.memory.disputed.contains(&name)
            } || (standard::claims(ty)
                && ty.template_arguments().into_iter().flatten().any(|it| self.is_disputed(it))))
    }

    pub(super) fn record(&mut self, id: TypeId) {
        let Slot { ty, depth, .. } = *self.slot(id);
        let declaration = ty.declaration().expect("it is a class");
        if ty.size().is_none() {
            if declaration.pattern().is_some() && depth <= DEPTH_INSTANTIATED {
                // The question instantiates it, for the next pass.
                self.traits(ty);
            }
            return;
        }
        // The C library shows the members of a `FILE`, and Clang those of a `va_list`, but they
        // are not its state.
        if declaration.name() == "_IO_FILE" || is_va_list(declaration) {
            self.def_mut(id).kind = TypeKind::Opaque;
            return;
        }
        self.traits(ty);
        self.confirm_size(ty);
        (self.depth, self.holder) = (depth, Some(id));
        self.def_mut(id).kind = if standard::claims(ty) && !standard::is_specialised(ty, self) {
            TypeKind::Standard(Box::new(standard::describe(ty, self)))
        } else {
            TypeKind::Class(Box::new(self.class(ty, declaration)))
        };
        self.holder = None;
    }

    /// libclang gives only the low 64 bits of a value.
    fn enumerator_value(
        &mut self,
        declaration: Cursor<'tu>,
        enumerator: Cursor<'tu>,
    ) -> Option<i128> {
        let underlying = declaration.underlying();
        let is_signed = underlying.is_signed();
        if underlying.size() <= Some(size_of::<u64>()) {
            return Some(enumerator.enumerator_value(is_signed));
        }
        let (name, scope) = (enumerator.name(), self.spell(declaration.ty()).ok()?);
        let [high, low] = [64, 0]
            .map(|shift| self.ask(&format!("(long long)(__int128_t({scope}::{name}) >> {shift})")));
        let value = high? << 64 | i128::from(low? as u64);
        if value < 0 && !is_signed {
            let what = format!("{}::{name}", self.name(declaration.ty()));
            let (reason, source) = ("its value is 2^127 or more", self.source(enumerator));
            self.gaps.push(super::Gap { what, reason, source, is_template: false });
            return None;
        }
        Some(value)
    }

    fn enumeration(&mut self, ty: Type<'tu>) -> Option<Enum> {
        let declaration = ty.declaration()?;
        let underlying = match declaration.underlying().canonical().kind() {
            Shape::Scalar(scalar) => self.scalar(scalar)?,
            _ => Scalar::Int,
        };
        let mut enumerators = Vec::new();
        let mut values = Vec::new();
        for cursor in declaration.children().into_iter().filter(|it| it.kind() == Kind::Enumerator)
        {
            let Some(value) = self.enumerator_value(declaration, cursor) else { continue };
            let name = cursor.name();
            values.push((name.clone(), value as u64));
            enumerators.push(Enumerator { name, value, doc: text::doc(&cursor.comment()) });
        }
        self.confirm_size(ty);
        self.confirm_values(ty, &values);
        let name = self.name(ty);
        Some(Enum {
            underlying,
            is_scoped: declaration.is_scoped(),
            is_fixed: declaration.is_scoped() || declaration.printed(false).contains(" : "),
            is_own: self.is_own(declaration, &name),
            enumerators,
            source: self.source(declaration),
        })
    }
}
