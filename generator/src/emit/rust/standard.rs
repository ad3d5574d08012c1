//! The methods of standard classes, and of adapted ones, for where a Rust value cannot stand in.

use super::Context;
use super::callbacks::{Incoming, callable};
use super::conversions::Shape;
use super::loops::Loop;
use super::names::Taken;
use super::types::{Kind, Types, reference};
use metart_model::{CompositeFamily, PointerKind, Qualified, SequenceFamily, StandardKind, TypeId};

/// The element of a container, and whether the elements lie side by side.
fn element(types: &Types, id: TypeId) -> Option<(Qualified, bool)> {
    let (element, is_contiguous) = match types.standard(id)? {
        StandardKind::View { element, .. } => (Qualified { is_const: true, ..*element }, true),
        StandardKind::Sequence { family, element, .. } => (
            Qualified::plain(*element),
            matches!(family, SequenceFamily::Vector | SequenceFamily::Valarray),
        ),
        // The key of a map's pair is const by itself.
        StandardKind::Associative { element, keys, .. } => {
            (Qualified { is_const: keys.mapped.is_none(), ..Qualified::plain(*element) }, false)
        }
        _ => return None,
    };
    let kind = types.kind(element.ty);
    (kind.is_value() || kind == Kind::Opaque).then_some((element, is_contiguous && kind.is_value()))
}

/// Whether safe code may have a `&mut` to it, with which it could store any address.
fn is_writable(types: &Types, part: Qualified) -> bool {
    let holds_addresses = types.kind(part.ty).is_value() && types.borrows(part.ty);
    !part.is_const && !holds_addresses
}

pub fn elements(types: &Types, id: TypeId, is_mutable: bool) -> Option<Loop> {
    let (element, is_contiguous) =
        element(types, id).filter(|it| !is_mutable || is_writable(types, it.0))?;
    let (item, ty) = (types.reference(element.ty, is_mutable, "'r"), types.spell(element.ty, "'r"));
    let (name, method) = if is_mutable { ("IterMut", "iter_mut") } else { ("Iter", "iter") };
    let borrow = reference("*__it", is_mutable, "'_");
    Some(match is_contiguous {
        true => Loop {
            item,
            iterator: format!("rt::slice::{name}<'r, {ty}>"),
            expression: format!("(*rt::contiguous::<{ty}>(&*__this)).{method}()"),
        },
        false => {
            Loop::boxed(item, &format!("rt::elements::<{ty}, _>(&*__this).map(|__it| {borrow})"))
        }
    })
}

struct Methods<'a> {
    types: &'a Types<'a>,
    taken: &'a mut Taken,
    all: Vec<String>,
}

impl Methods<'_> {
    fn add(&mut self, doc: &str, name: &str, rest: &str, body: &str) {
        if self.taken.take(name) {
            self.all
                .push(format!("/// {doc}\npub fn {name}{rest} {{\n    unsafe {{ {body} }}\n}}\n"));
        }
    }

    /// `name` and `name_mut`, for the part at `pointer`, which may be null if it `is_optional`.
    fn part(&mut self, doc: &str, name: &str, part: Qualified, pointer: &str, is_optional: bool) {
        self.chosen_part(doc, (name, ""), part, pointer, is_optional);
    }

    /// Likewise, with further parameters, each after a comma.
    fn chosen_part(
        &mut self,
        doc: &str,
        (name, params): (&str, &str),
        part: Qualified,
        pointer: &str,
        is_optional: bool,
    ) {
        let kind = self.types.kind(part.ty);
        if !kind.is_value() && kind != Kind::Opaque {
            return;
        }
        for is_mutable in
            [false, true].into_iter().filter(|&it| !it || is_writable(self.types, part))
        {
            let (ty, receiver) = (
                self.types.reference(part.ty, is_mutable, "'_"),
                reference("self", is_mutable, "'_"),
            );
            let (suffix, method) = if is_mutable { ("_mut", "as_mut") } else { ("", "as_ref") };
            let pointer = format!("({pointer} as *mut {})", self.types.spell(part.ty, "'_"));
            let (ty, body) = match is_optional {
                true => (format!("rt::Option<{ty}>"), format!("{pointer}.{method}()")),
                false => (ty, reference(&format!("*{pointer}"), is_mutable, "'_")),
            };
            let rest = format!("({receiver}{params}) -> {ty}");
            self.add(doc, &format!("{name}{suffix}"), &rest, &body);
        }
    }

    fn conversions(&mut self, id: TypeId) {
        let (types, value) = (self.types, self.types.names.local("value"));
        self.add("An empty one.", "new", "() -> rt::Owned<Self>", "rt::Default::default()");
        if let Some((ty, made)) = types.conversion(id, &value) {
            let rest = format!("({value}: {ty}) -> rt::Result<rt::Owned<Self>>");
            self.add("One with this value.", "from_rust", &rest, &made);
            if !types.is_string(id) {
                let rest = format!("(&mut self, {value}: {ty}) -> rt::Result<()>");
                self.add(
                    "Replaces its value.",
                    "assign",
                    &rest,
                    &format!("rt::assign(self, &{value})"),
                );
            }
        }
        if let Some(ty) = types.output(id) {
            self.add(
                "A copy of its value.",
                "to_rust",
                &format!("(&self) -> rt::Result<{ty}>"),
                "rt::read(self)",
            );
        }
        if matches!(types.shape(id), Some(Shape::List(_))) {
            self.add("Removes its elements.", "clear", "(&mut self)", "rt::clear(self)");
        }
    }

    fn container(&mut self, id: TypeId, element: Qualified, is_contiguous: bool) {
        let types = self.types;
        let (key, value) = (types.names.local("key"), types.names.local("value"));
        self.add("The number of its elements.", "len", "(&self) -> usize", "rt::len(self)");
        self.add("Whether it has no element.", "is_empty", "(&self) -> bool", "rt::len(self) == 0");
        let ty = types.spell(element.ty, "'_");
        if is_contiguous {
            self.add(
                "Its elements.",
                "as_slice",
                &format!("(&self) -> &[{ty}]"),
                "&*rt::contiguous(self)",
            );
        }
        if is_contiguous && is_writable(types, element) {
            self.add(
                "Its elements.",
                "as_mut_slice",
                &format!("(&mut self) -> &mut [{ty}]"),
                "&mut *rt::contiguous(self)",
            );
        }
        let keys = match types.standard(id) {
            Some(StandardKind::Associative { keys, .. }) => Some(keys),
            _ => None,
        };
        if keys.is_none() {
            let index = types.names.local("index");
            let (params, pointer) =
                (format!(", {index}: usize"), format!("rt::nth::<u8>(self, {index})"));
            self.chosen_part("The element at an index.", ("get", &params), element, &pointer, true);
        }
        let (mapped, is_view) = (
            keys.and_then(|it| it.mapped),
            matches!(types.standard(id), Some(StandardKind::View { .. })),
        );
        if let (Some(input), None, false) = (types.input(element.ty), mapped, is_view) {
            let rest = format!("(&mut self, {value}: {input}) -> rt::Result<()>");
            self.add("Adds an element.", "push", &rest, &format!("rt::push(self, &{value})"));
        }
        let Some(input) = keys.and_then(|it| types.input(it.key)) else { return };
        let found = format!("rt::find::<u8>(self, &{key})?");
        let rest = format!("(&self, {key}: {input}) -> rt::Result<bool>");
        self.add(
            "Whether it has this key.",
            "contains",
            &rest,
            &format!("rt::Ok(!{found}.is_null())"),
        );
        let Some(mapped) = mapped
            .filter(|it| types.kind(it.ty.ty).is_value() || types.kind(it.ty.ty) == Kind::Opaque)
        else {
            return;
        };
        let rest = format!(
            "<'r>(&'r self, {key}: {input}) -> rt::Result<rt::Option<{}>>",
            types.reference(mapped.ty.ty, false, "'r")
        );
        let body = format!(
            "rt::Ok(rt::ptr::NonNull::new({found}).map(|__it| __it.add({}).cast().as_ref()))",
            mapped.offset
        );
        self.add("The value of this key.", "get", &rest, &body);
        if let Some(item) = types.input(mapped.ty.ty) {
            let rest = format!("(&mut self, {key}: {input}, {value}: {item}) -> rt::Result<()>");
            self.add(
                "Gives this key a value.",
                "insert",
                &rest,
                &format!("rt::insert(self, &{key}, &{value})"),
            );
        }
    }

    fn pointer(&mut self, context: &Context, target: Qualified, kind: PointerKind) {
        let value = self.types.names.local("value");
        if kind != PointerKind::Weak {
            self.part("What it points to.", "get", target, "rt::pointee::<u8>(self)", true);
        }
        if kind != PointerKind::Weak && self.types.library.class(target.ty).is_some() {
            let rest = format!(
                "({value}: {}) -> rt::Result<rt::Owned<Self>>",
                context.derived_owner(target.ty)
            );
            self.add(
                "One that takes over this object.",
                "new",
                &rest,
                &format!("rt::adopt({value})"),
            );
        }
        if kind != PointerKind::Unique {
            let rest = format!("({value}: &impl rt::CppType) -> rt::Result<rt::Owned<Self>>");
            let doc =
                "One that shares the object of another, such as a pointer to a derived class.";
            self.add(doc, "from_pointer", &rest, &format!("rt::convert_object({value})"));
        }
    }
}

pub fn methods(context: &Context, id: TypeId, taken: &mut Taken) -> Vec<String> {
    let types = &context.types;
    let mut methods = Methods { types, taken, all: Vec::new() };
    if types.shape(id).is_some() {
        methods.conversions(id);
    }
    if let Some((element, is_contiguous)) = element(types, id) {
        methods.container(id, element, is_contiguous);
    }
    if let Some((target, kind)) = types.smart_pointer(id) {
        methods.pointer(context, target, kind);
    }
    if let Some(function) = callable(types, id) {
        let (incoming, closure) =
            (Incoming::of(context, function, "'static"), types.names.local("closure"));
        let made = format!(
            "rt::Lent::new(<Self as rt::CppType>::cpp_type(), false, {})?.function::<Self>()",
            incoming.handler(&closure)
        );
        let parameter = format!("mut {closure}: {}", incoming.closure(false));
        methods.add(
            "One that calls this closure.",
            "new",
            &format!("({parameter}) -> rt::Result<rt::Owned<Self>>"),
            &made,
        );
        let rest = format!("(&mut self, {parameter}) -> rt::Result<()>");
        methods.add(
            "Has it call this closure.",
            "assign",
            &rest,
            &format!("rt::assign(self, &{made}?)"),
        );
    }
    match types.standard(id) {
        Some(StandardKind::Optional { value, .. }) => {
            methods.part("Its value.", "get", *value, "rt::held::<u8>(self)", true)
        }
        Some(StandardKind::Variant { alternatives, .. }) => {
            methods.add(
                "Which alternative it holds.",
                "index",
                "(&self) -> rt::Option<usize>",
                "rt::alternative(self)",
            );
            for (at, alternative) in alternatives.iter().enumerate() {
                let pointer = format!(
                    "if rt::alternative(self) == rt::Some({at}) {{ rt::held::<u8>(self) }} else {{ rt::ptr::null_mut() }}"
                );
                methods.part(
                    "This alternative, if it holds it.",
                    &format!("get_{at}"),
                    *alternative,
                    &pointer,
                    true,
                );
            }
        }
        Some(StandardKind::Composite { family, parts }) => {
            let names: &[_] = match family {
                CompositeFamily::Pair => &["first", "second"],
                CompositeFamily::Duration => &["count"],
                CompositeFamily::TimePoint => &["time_since_epoch"],
                CompositeFamily::Complex if parts.len() == 2 => &["real", "imag"],
                CompositeFamily::Tuple => &[],
                _ => return methods.all,
            };
            for (at, part) in parts.iter().enumerate() {
                let name = names.get(at).map_or_else(|| format!("get_{at}"), |it| (*it).to_owned());
                methods.part(
                    "This part of it.",
                    &name,
                    part.ty,
                    &format!("rt::address(self).add({})", part.offset),
                    false,
                );
            }
        }
        _ => {}
    }
    // Such as a duration from a number, or a variant from one of its alternatives.
    let is_made = matches!(
        types.standard(id),
        Some(StandardKind::Variant { .. } | StandardKind::Composite { .. })
    );
    if is_made && !types.borrows(id) {
        let value = types.names.local("value");
        let rest = format!("({value}: impl rt::ToArg) -> rt::Result<rt::Owned<Self>>");
        methods.add(
            "One with this value, if the runtime can convert that.",
            "from_rust",
            &rest,
            &format!("rt::convert(&{value})"),
        );
    }
    methods.all
}
