//! All that is known of one class, enum, function or variable.

use super::listing::kind_of;
use crate::engine::inspect::choices;
use crate::engine::overloads::selector;
use metart::managed::Permit;
use metart::managed::parameters::written_type;
use metart::model::{Access, Function, FunctionKind, Param, Source, TypeKind};
use metart::print::Style;
use metart::{Arg, Field, Klass, Live, Method, Shape, Symbol, Type, container};
use serde::Serialize;

/// A class with more numbers than this gets no hint.
const MAX_HINTED_NUMBERS: usize = 4;

#[derive(Default, Serialize)]
pub struct Description {
    pub name: String,
    pub kind: &'static str,
    pub doc: &'static str,
    /// `file:line`.
    pub source: String,
    pub size: usize,
    pub align: usize,
    pub bases: Vec<&'static str>,
    pub derived: Vec<&'static str>,
    pub constructors: Vec<Callable>,
    /// Its own, then those of each base that it does not override.
    pub methods: Vec<Callable>,
    /// Inherited ones too, and vtable pointers, by offset.
    pub fields: Vec<FieldLayout>,
    /// Enumerators and static members.
    pub constants: Vec<Constant>,
}

#[derive(Serialize)]
pub struct Callable {
    pub name: &'static str,
    pub owner: &'static str,
    pub signature: &'static str,
    pub doc: &'static str,
    pub access: Access,
    parameters: Vec<Parameter>,
    /// What picks it among its overloads, if it has any.
    selector: Option<String>,
    /// The numbers of arguments with which another overload might be picked, copying aside.
    contested: Vec<usize>,
    is_virtual: bool,
    pub needs_object: bool,
    gives_object: bool,
    /// Why it cannot be called.
    pub unavailable: Option<&'static str>,
}

#[derive(Serialize)]
struct Parameter {
    name: &'static str,
    r#type: &'static str,
    default: Option<&'static str>,
    /// The type, less its pointer or reference.
    target: &'static str,
    /// The class or the enum that describes it.
    link: Option<&'static str>,
    is_text: bool,
    choices: Vec<String>,
    /// The names of the numbers that make a small class.
    numbers: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct FieldLayout {
    pub name: &'static str,
    pub owner: &'static str,
    pub r#type: String,
    link: Option<&'static str>,
    pub offset: usize,
    size: usize,
    pub bits: Option<u8>,
    /// None for a vtable pointer.
    pub access: Option<Access>,
    pub doc: &'static str,
}

#[derive(Serialize)]
pub struct Constant {
    pub name: &'static str,
    pub r#type: String,
    pub value: String,
    pub doc: &'static str,
}

pub fn describe(permit: Permit, name: &str, symbol: Symbol) -> Description {
    let named = |kind| Description { name: name.to_owned(), kind, ..Description::default() };
    match symbol {
        Symbol::Type(ty) => of_type(permit, ty),
        Symbol::Enumerator(value) => of_type(permit, value.ty()),
        Symbol::Function(method) => Description {
            methods: callables(method.overloads(), |_| Some(method)),
            ..named("function")
        },
        Symbol::Variable(field) if field.is_static() => {
            Description { constants: vec![constant(permit, field)], ..named("variable") }
        }
        Symbol::Variable(field) => Description {
            fields: field.scope().and_then(|it| field_layout(field, it, 0)).into_iter().collect(),
            ..named("field")
        },
    }
}

fn of_type(permit: Permit, ty: Type) -> Description {
    let source = ty.class().map(|it| &it.source).or(ty.enumeration().map(|it| &it.source));
    let enumerators = ty.enumeration().into_iter().flat_map(|def| &def.enumerators);
    let constants = enumerators.map(|it| Constant {
        name: &it.name,
        r#type: String::new(),
        value: it.value.to_string(),
        doc: &it.doc,
    });
    let mut description = Description {
        name: ty.to_string(),
        kind: kind_of(ty),
        doc: doc(source),
        source: source
            .filter(|it| it.line > 0)
            .map_or_else(String::new, |it| format!("{}:{}", it.file, it.line)),
        size: ty.size(),
        align: ty.align(),
        constants: constants.collect(),
        ..Description::default()
    };
    if let Ok(class) = Klass::of(ty) {
        add_members(permit, class, &mut description);
    }
    description
}

fn add_members(permit: Permit, class: Klass, description: &mut Description) {
    description.bases = class.bases().map(|(base, _)| base.name()).collect();
    let derived =
        metart::classes().into_iter().filter(|other| other.bases().any(|(base, _)| base == class));
    description.derived = derived.map(Klass::name).collect();
    description.constructors =
        callables(class.constructors().overloads(), |_| Some(class.constructors()));

    let mut listed: Vec<&Function<Live>> = Vec::new();
    for part in class.ty().subobjects() {
        let Ok(owner) = Klass::of(part.ty) else { continue };
        let is_overridden = |method: &Method| {
            method.functions().any(|it| listed.iter().any(|own| is_same(own, it)))
        };
        let methods: Vec<Method> =
            owner.methods().iter().copied().filter(|it| !is_overridden(it)).collect();
        listed.extend(methods.iter().flat_map(|method| method.functions()));
        description.methods.extend(callables(&methods, |name| owner.method(name).ok()));
        description.constants.extend(owner.statics().map(|it| constant(permit, it)));
        description
            .fields
            .extend(owner.fields().filter_map(|field| field_layout(field, part.ty, part.offset)));
        let has_vtable = owner.def().is_some_and(|def| def.is_dynamic());
        if has_vtable
            && !description.fields.iter().any(|it| it.access.is_none() && it.offset == part.offset)
        {
            description.fields.push(FieldLayout {
                name: "vtable pointer",
                owner: part.ty.name(),
                r#type: String::new(),
                link: None,
                offset: part.offset,
                size: size_of::<usize>(),
                bits: None,
                access: None,
                doc: "",
            });
        }
    }
    description.fields.sort_by_key(|field| field.offset);
}

fn is_same(a: &Function<Live>, b: &Function<Live>) -> bool {
    a.name == b.name
        && a.is_const == b.is_const
        && a.params.iter().map(|it| it.ty).eq(b.params.iter().map(|it| it.ty))
}

fn doc(source: Option<&'static Source>) -> &'static str {
    source.map_or("", |source| &source.doc)
}

/// Leaves out what nobody would look for: what is deleted, and the compiler's move constructor.
/// `named` gives all that a call by a name chooses among.
fn callables(overloads: &[Method], named: impl Fn(&str) -> Option<Method>) -> Vec<Callable> {
    let each = |method: &Method| {
        let function = method.functions().next().filter(|it| !it.is_deleted)?;
        let unavailable =
            function.call.as_ref().err().filter(|_| !method.is_callable()).map(String::as_str);
        let moves = |ty: Type| matches!(ty.kind(), TypeKind::RvalueReference(_));
        let is_move = function
            .params
            .iter()
            .any(|it| moves(it.ty) && it.ty.without_reference() == function.result.ty);
        if function.is_implicit && (is_move || unavailable.is_some()) {
            return None;
        }
        let all = named(&function.name).into_iter().flat_map(Method::functions);
        let others: Vec<_> = all.filter(|it| !std::ptr::eq(*it, function)).collect();
        let is_contested = |count: &usize| {
            others.iter().any(|it| (it.required()..=it.params.len()).contains(count) && !copies(it))
        };
        Some(Callable {
            selector: (!others.is_empty()).then(|| selector(function)),
            contested: (function.required()..=function.params.len()).filter(is_contested).collect(),
            is_virtual: function.is_virtual,
            name: &function.name,
            owner: method.scope().map_or("", Type::name),
            signature: &function.signature,
            doc: &function.source.doc,
            access: function.access,
            parameters: function.params.iter().map(parameter).collect(),
            needs_object: function.needs_object(),
            gives_object: function.kind == FunctionKind::Constructor
                || target(function.result.ty).class().is_some(),
            unavailable,
        })
    };
    overloads.iter().filter_map(each).collect()
}

fn target(ty: Type) -> Type {
    ty.referent().or(ty.pointee()).map_or(ty, |target| target.ty)
}

/// Whether it is a copy or a move constructor.
fn copies(function: &Function<Live>) -> bool {
    let is_own_class = |it: &Param<Live>| it.ty.without_reference() == function.result.ty;
    function.kind == FunctionKind::Constructor
        && matches!(&function.params[..], [only] if is_own_class(only))
}

fn link(ty: Type) -> Option<&'static str> {
    let ty = target(ty.flattened().0);
    (ty.class().is_some() || ty.enumeration().is_some()).then(|| ty.name())
}

/// The numbers that a list in braces gives to a small class: a constructor's, or an aggregate's fields.
fn numbers(ty: Type) -> Option<Vec<&'static str>> {
    let constructors = Klass::of(ty).ok().filter(|it| it.def().is_some())?.constructors();
    let public =
        constructors.functions().filter(|it| it.access == Access::Public && it.call.is_ok());
    let lists = public.map(|it| {
        Vec::from_iter(it.params.iter().map(|it| (&*it.name, it.ty.without_reference())))
    });
    let def = ty.class()?;
    let is_aggregate = def.fields.iter().all(|it| it.access == Access::Public)
        && constructors.functions().all(|it| it.is_implicit || it.params.is_empty());
    let fields = is_aggregate.then(|| def.fields.iter().map(|it| (&*it.name, it.ty.ty)).collect());
    let is_small = |list: &Vec<(&str, Type)>| {
        (1..=MAX_HINTED_NUMBERS).contains(&list.len())
            && list.iter().all(|it| it.1.scalar().is_some())
    };
    let longest = lists.chain(fields).filter(is_small).max_by_key(Vec::len)?;
    Some(
        longest
            .into_iter()
            .map(|(name, ty)| if name.is_empty() { ty.name() } else { name })
            .collect(),
    )
}

fn parameter(param: &'static Param<Live>) -> Parameter {
    let (ty, target) = (param.ty, target(param.ty));
    let passed = Shape::new(ty.without_reference(), metart::Form::Lvalue, true);
    let is_read = written_type(ty).is_none();
    Parameter {
        name: &param.name,
        r#type: ty.name(),
        default: param.default.as_ref().map(|it| it.text.as_str()),
        target: target.name(),
        link: link(ty),
        is_text: is_read && container::is_text(passed),
        choices: if is_read { choices(ty.without_reference()) } else { Vec::new() },
        numbers: numbers(ty.without_reference()).filter(|_| is_read).unwrap_or_default(),
    }
}

fn type_name(field: Field) -> String {
    let is_plainly_const = field.is_const() && target(field.ty()) == field.ty();
    format!("{}{}", if is_plainly_const { "const " } else { "" }, field.ty())
}

/// `owner` declares the field, and lies at `offset`.
fn field_layout(field: Field, owner: Type, offset: usize) -> Option<FieldLayout> {
    let bits = field.def()?.bits;
    Some(FieldLayout {
        name: field.name(),
        owner: owner.name(),
        r#type: type_name(field),
        link: link(field.ty()),
        offset: offset + field.offset()?,
        size: bits.map_or(field.ty().size(), |bits| metart::bits::BitField::from(bits).len()),
        bits: bits.map(|bits| bits.width),
        access: Some(field.access()),
        doc: doc(field.source()),
    })
}

fn constant(permit: Permit, field: Field) -> Constant {
    let style = Style { depth: 1, items: 4, text: 60, width: usize::MAX, ..Style::default() };
    let value =
        field.read(Arg::VOID).map_or_else(|_| String::new(), |it| it.print_with(permit, style));
    Constant { name: field.name(), r#type: type_name(field), value, doc: doc(field.source()) }
}
