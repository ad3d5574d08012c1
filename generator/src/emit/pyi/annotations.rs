//! The Python type that stands for a C++ type.

use super::scopes::{Scope, class_name, parts};
use metart_model::{
    Access, Class, ClassAdapter, CompositeFamily, ContainerKind, Function, Library, Part,
    PointerKind, Qualified, Repr, Scalar, StandardKind, TypeId, TypeKind, ViewFamily,
};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

pub const ANY: &str = "_typing.Any";

/// Where a value appears, which decides what a container is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Anything that converts.
    Argument,
    /// Returned by value: a `list`, a `dict` or a `set`.
    Result,
    /// A field, or what a reference refers to: a live view.
    View,
}

pub struct Annotator<'a> {
    library: &'a Library,
    global_names: HashSet<&'a str>,
    inner_names: HashSet<&'a str>,
    /// Global classes that a member hides somewhere, and which are reached by an alias.
    hidden: RefCell<BTreeSet<String>>,
    /// The adapted classes and the callable types whose annotations are being written.
    open: RefCell<HashSet<TypeId>>,
}

/// The members of an annotation that is a union itself.
fn alternatives(annotation: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == '|' && depth == 0
    };
    annotation.split(is_separator).map(|it| it.trim().to_owned()).collect()
}

fn union(members: impl IntoIterator<Item = String>) -> String {
    let mut seen = HashSet::new();
    let members = members.into_iter().flat_map(|it| alternatives(&it));
    let members: Vec<_> = members.filter(|it| seen.insert(it.clone())).collect();
    members.join(" | ")
}

impl<'a> Annotator<'a> {
    pub fn new(library: &'a Library, global: &Scope<'a>) -> Self {
        let (mut global_names, mut inner_names) = Default::default();
        global.own_names(library, &mut global_names);
        global.inner_names(library, &mut inner_names);
        Annotator {
            library,
            global_names,
            inner_names,
            hidden: RefCell::default(),
            open: RefCell::default(),
        }
    }

    /// The lines that define the aliases which annotations have used.
    pub fn aliases(&self) -> Vec<String> {
        let line = |name| format!("_global_{name}: _typing.TypeAlias = {name}");
        self.hidden.borrow().iter().map(line).collect()
    }

    /// One of Python's own names, which the library may hide.
    pub fn builtin(&self, name: &str) -> String {
        let is_hidden = self.global_names.contains(name) || self.inner_names.contains(name);
        format!("{}{name}", if is_hidden { "_builtins." } else { "" })
    }

    /// The dotted name of a class or an enum.
    pub fn path(&self, id: TypeId) -> String {
        let parts = parts(&self.library[id].name);
        let mut path: Vec<_> = parts.iter().map(|part| class_name(part)).collect();
        if parts.first().is_some_and(|first| self.inner_names.contains(first)) {
            self.hidden.borrow_mut().insert(path[0].clone());
            path[0].insert_str(0, "_global_");
        }
        path.join(".")
    }

    pub fn of(&self, id: TypeId, place: Place) -> String {
        match &self.library[id].kind {
            TypeKind::Void => "None".into(),
            TypeKind::Scalar(scalar) => self.scalar(*scalar, place),
            TypeKind::Enum(def) if place == Place::Argument && !def.is_scoped => {
                union([self.path(id), self.builtin("int")])
            }
            TypeKind::Enum(_) => self.path(id),
            TypeKind::Class(class) => self.class(id, class, place),
            TypeKind::Pointer(target) => self.pointer(*target, place),
            TypeKind::LvalueReference(target) | TypeKind::RvalueReference(target)
                if place != Place::Argument =>
            {
                self.of(target.ty, Place::View)
            }
            TypeKind::LvalueReference(target) if !target.is_const => self.writable(target.ty),
            TypeKind::LvalueReference(target) | TypeKind::RvalueReference(target) => {
                self.of(target.ty, place)
            }
            TypeKind::Array { element, .. } if self.is_text(*element) => self.text(place),
            TypeKind::Array { element, .. } => self.sequence(*element, place),
            TypeKind::Standard(standard) => {
                self.callable(id, place).unwrap_or_else(|| self.standard(&standard.kind, place))
            }
            _ => ANY.into(),
        }
    }

    /// A parameter's type, with what the constructors of its class convert from.
    pub fn parameter(&self, id: TypeId) -> String {
        let value = match &self.library[id].kind {
            TypeKind::LvalueReference(target) if target.is_const => target.ty,
            TypeKind::RvalueReference(target) => target.ty,
            _ => id,
        };
        let constructors = self.library.class(value).map_or(&[][..], |class| &class.constructors);
        let sources = constructors
            .iter()
            .filter(|it| !it.is_explicit && it.required() <= 1)
            .filter(|it| it.access == Access::Public && it.call.is_ok())
            .filter_map(|it| Some(self.of(it.params.first()?.ty, Place::Argument)));
        union([self.of(id, Place::Argument)].into_iter().chain(sources))
    }

    /// What an override or a callback gets for parameter `index`.
    pub fn lent(&self, function: &Function, index: usize) -> String {
        let id = function.params[index].ty;
        let is_text = |id: TypeId| self.of(id, Place::View) == self.builtin("str");
        let is_immutable = |id: TypeId| match self.library[id].kind {
            TypeKind::Class(_) | TypeKind::Standard(_) | TypeKind::Array { .. } => is_text(id),
            _ => true,
        };
        match self.library[id].kind {
            TypeKind::LvalueReference(to) if !to.is_const && is_immutable(to.ty) => {
                "_metart.Out".into()
            }
            TypeKind::Pointer(to) => match self.library[to.ty].kind {
                TypeKind::Void => ANY.into(),
                TypeKind::Scalar(it) if it.size() == 1 && to.is_const && it != Scalar::Char => {
                    ANY.into()
                }
                TypeKind::Standard(_) if !to.is_const && is_text(to.ty) => "_metart.Out".into(),
                TypeKind::Scalar(_) if !to.is_const => "_metart.Pointer".into(),
                _ => self.of(id, Place::Result),
            },
            _ => self.of(id, Place::Result),
        }
    }

    /// A function type or a `std::function`. One that takes user data may also leave that out.
    fn callable(&self, id: TypeId, place: Place) -> Option<String> {
        let function = &self.library[id].callback.as_ref()?.function;
        if !self.open.borrow_mut().insert(id) {
            return Some(ANY.into());
        }
        let form = |params: Vec<String>, result| {
            format!("_typing.Callable[[{}], {result}]", params.join(", "))
        };
        let annotation = if place == Place::Argument {
            let result = match self.library[function.result.ty].kind {
                TypeKind::Void => self.builtin("object"),
                _ => self.parameter(function.result.ty),
            };
            let is_data = |at: &usize| matches!(self.library[function.params[*at].ty].kind, TypeKind::Pointer(to) if self.library[to.ty].kind == TypeKind::Void);
            let lent = |keeps_data: bool| {
                (0..function.params.len())
                    .filter(|at| keeps_data || !is_data(at))
                    .map(|at| self.lent(function, at))
                    .collect()
            };
            union([form(lent(true), &result), form(lent(false), &result), "None".into()])
        } else {
            form(
                function.params.iter().map(|it| self.parameter(it.ty)).collect(),
                &self.of(function.result.ty, Place::Result),
            )
        };
        self.open.borrow_mut().remove(&id);
        Some(annotation)
    }

    /// A class, and what its adapter lets stand for it.
    fn class(&self, id: TypeId, class: &Class, place: Place) -> String {
        let is_argument = place == Place::Argument;
        match &class.adapter {
            Some(ClassAdapter::Pointer(it)) if self.library.class(it.target.ty).is_some() => {
                let target = self.nullable(self.path(it.target.ty), place);
                match (it.kind, place) {
                    (_, Place::Argument) => union([self.path(id), target]),
                    (PointerKind::Weak, _) => self.path(id),
                    (PointerKind::Unique, Place::Result) => self.nullable(self.path(id), place),
                    _ => target,
                }
            }
            _ if is_argument && (class.array.is_some() || class.refers_to.is_some()) => {
                let target = class.refers_to.map(|it| self.path(it.target.ty));
                let arrays = ["_Buffer".into(), format!("_typing.Collection[{ANY}]")];
                union([self.path(id)].into_iter().chain(target).chain(arrays))
            }
            Some(adapter) if class.value_adapter().is_some() => self.adapted(id, adapter, place),
            Some(adapter @ (ClassAdapter::Container(_) | ClassAdapter::Choice(_)))
                if is_argument =>
            {
                union([self.path(id), self.adapted(id, adapter, place)])
            }
            _ => self.path(id),
        }
    }

    /// What the standard class of an adapter's kind would be. A class may hold itself.
    fn adapted(&self, id: TypeId, adapter: &ClassAdapter, place: Place) -> String {
        if !self.open.borrow_mut().insert(id) {
            return ANY.into();
        }
        let annotation = match adapter {
            ClassAdapter::Container(it) => {
                let element = it.elements.element;
                match (it.kind, &self.library[element].kind) {
                    (ContainerKind::String, _) if self.is_text(element) => self.text(place),
                    (ContainerKind::Set, _) if !it.is_multi => self.set(element, place),
                    (ContainerKind::Map, TypeKind::Standard(pair)) if !it.is_multi => {
                        match &pair.kind {
                            StandardKind::Composite { parts, .. } => {
                                self.map(parts[0].ty.ty, parts[1].ty.ty, place)
                            }
                            _ => ANY.into(),
                        }
                    }
                    _ => self.sequence(element, place),
                }
            }
            ClassAdapter::Choice(it) => {
                let values = it.alternatives.iter().map(|it| self.of(it.element, place));
                union(values.chain(it.is_optional.then(|| "None".into())))
            }
            _ => ANY.into(),
        };
        self.open.borrow_mut().remove(&id);
        annotation
    }

    fn scalar(&self, scalar: Scalar, place: Place) -> String {
        match scalar.repr() {
            _ if scalar.is_python_str() && place == Place::Argument => {
                union(["str", "int"].map(|name| self.builtin(name)))
            }
            _ if scalar.is_python_str() => self.builtin("str"),
            Repr::Bool => self.builtin("bool"),
            Repr::Signed | Repr::Unsigned => self.builtin("int"),
            Repr::Float => self.builtin("float"),
            Repr::Null => "None".into(),
        }
    }

    fn is_text(&self, element: TypeId) -> bool {
        matches!(self.library[element].kind, TypeKind::Scalar(scalar) if scalar.is_character())
    }

    fn text(&self, place: Place) -> String {
        let names = if place == Place::Argument { &["str", "bytes"][..] } else { &["str"] };
        union(names.iter().map(|name| self.builtin(name)))
    }

    /// What an out-parameter takes.
    fn writable(&self, id: TypeId) -> String {
        let view = self.of(id, Place::View);
        match self.library.class(id) {
            Some(class) if class.array.as_ref().is_some_and(|it| it.view.is_some()) => {
                self.of(id, Place::Argument)
            }
            Some(class) if class.value_adapter().is_none() => self.path(id),
            _ if view.starts_with("_metart.") => format!("{view} | _metart.Out"),
            _ => "_metart.Out".into(),
        }
    }

    /// A result that may be null is joined with `Any`, as typeshed does: it need not be checked.
    fn nullable(&self, annotation: String, place: Place) -> String {
        format!("{annotation} | {}", if place == Place::Argument { "None" } else { ANY })
    }

    fn pointer(&self, target: Qualified, place: Place) -> String {
        let is_argument = place == Place::Argument;
        let annotation = match &self.library[target.ty].kind {
            TypeKind::Class(class) if class.value_adapter().is_some() => {
                self.of(target.ty, Place::View)
            }
            TypeKind::Class(_) => self.path(target.ty),
            TypeKind::Function => self.callable(target.ty, place).unwrap_or_else(|| ANY.into()),
            _ if self.is_text(target.ty) && (target.is_const || !is_argument) => self.text(place),
            TypeKind::Scalar(_) if is_argument => "_metart.Out | _metart.Pointer | _Buffer".into(),
            TypeKind::Void if is_argument => return ANY.into(),
            TypeKind::Standard(_) if !is_argument => self.of(target.ty, Place::View),
            TypeKind::Standard(_) | TypeKind::Enum(_) | TypeKind::Pointer(_) if is_argument => {
                self.writable(target.ty)
            }
            _ => "_metart.Pointer".into(),
        };
        union([self.nullable(annotation, place)])
    }

    /// A container, which `forms` names as an argument, a result and a view.
    fn container(&self, forms: [&str; 3], parts: &[TypeId], place: Place) -> String {
        let name = match place {
            Place::Result => self.builtin(forms[1]),
            _ => forms[place as usize].to_owned(),
        };
        let parts: Vec<_> = parts.iter().map(|&part| self.of(part, place)).collect();
        format!("{name}[{}]", parts.join(", "))
    }

    fn sequence(&self, element: TypeId, place: Place) -> String {
        let forms = ["_typing.Collection", "list", "_metart.SequenceView"];
        self.container(forms, &[element], place)
    }

    fn map(&self, key: TypeId, value: TypeId, place: Place) -> String {
        self.container(["_typing.Mapping", "dict", "_metart.MapView"], &[key, value], place)
    }

    fn set(&self, key: TypeId, place: Place) -> String {
        self.container(["_typing.Collection", "set", "_metart.SetView"], &[key], place)
    }

    fn standard(&self, kind: &StandardKind, place: Place) -> String {
        use StandardKind as Kind;
        match kind {
            Kind::String { is_path: true, .. } if place == Place::Argument => "_StrPath".into(),
            Kind::String { is_path: true, .. } => "_pathlib.Path".into(),
            Kind::String { .. } | Kind::View { family: ViewFamily::StringView, .. } => {
                self.text(place)
            }
            Kind::View { element, .. } if place == Place::Result => {
                self.sequence(element.ty, Place::View)
            }
            Kind::View { element, .. } => self.sequence(element.ty, place),
            Kind::Sequence { element, .. } => self.sequence(*element, place),
            Kind::Associative { keys, element, .. } => match keys.mapped {
                _ if keys.is_multi => self.sequence(*element, place),
                Some(mapped) => self.map(keys.key, mapped.ty.ty, place),
                None => self.set(keys.key, place),
            },
            Kind::Composite { family, parts } => self.composite(*family, parts, place),
            Kind::Optional { value, .. } => format!("{} | None", self.of(value.ty, place)),
            Kind::Variant { alternatives, .. } => {
                union(alternatives.iter().map(|it| self.of(it.ty, place)))
            }
            Kind::UniquePtr { target, is_array: false, .. }
            | Kind::SharedPtr { target, is_array: false, .. }
                if self.library.class(target.ty).is_some() =>
            {
                self.nullable(self.path(target.ty), place)
            }
            _ => ANY.into(),
        }
    }

    fn composite(&self, family: CompositeFamily, parts: &[Part], place: Place) -> String {
        use CompositeFamily as Family;
        match (family, parts) {
            (Family::Pair | Family::Tuple, [_, ..]) => {
                let parts: Vec<_> = parts.iter().map(|part| self.of(part.ty.ty, place)).collect();
                format!("{}[{}]", self.builtin("tuple"), parts.join(", "))
            }
            (Family::Array | Family::Atomic | Family::ReferenceWrapper, [only]) => {
                self.of(only.ty.ty, place)
            }
            (Family::Complex, _) => self.builtin("complex"),
            _ => ANY.into(),
        }
    }
}
