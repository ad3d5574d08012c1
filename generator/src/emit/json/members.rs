//! The JSON records of bases, fields, functions and variables.

use metart_model::{self as model, Access, Custody, FunctionKind, Library, RefQualifier};
use serde::Serialize;
use serde_json::Value;

use super::common::{Qualified, Source, constant};

#[derive(Serialize)]
pub(super) struct Base<'a> {
    r#type: &'a str,
    access: Access,
    r#virtual: bool,
    offset: usize,
}

impl<'a> Base<'a> {
    pub fn of(library: &'a Library, base: &model::Base) -> Self {
        let model::Base { access, offset, .. } = *base;
        Self { r#type: &library[base.ty].name, access, r#virtual: base.is_virtual, offset }
    }
}

#[derive(Serialize)]
pub(super) struct VirtualBase<'a> {
    r#type: &'a str,
    offset: usize,
}

impl<'a> VirtualBase<'a> {
    pub fn of(library: &'a Library, base: &model::VirtualBase) -> Self {
        Self { r#type: &library[base.ty].name, offset: base.offset }
    }
}

#[derive(Serialize)]
pub(super) struct Field<'a> {
    name: &'a str,
    #[serde(flatten)]
    ty: Qualified<'a>,
    mutable: bool,
    access: Access,
    offset: usize,
    bits: Option<Bits>,
    #[serde(flatten)]
    source: Source<'a>,
}

#[derive(Serialize)]
struct Bits {
    shift: u8,
    width: u8,
}

impl<'a> Field<'a> {
    pub fn of(library: &'a Library, field: &'a model::Field) -> Self {
        Self {
            name: &field.name,
            ty: Qualified::of(library, field.ty),
            mutable: field.is_mutable,
            access: field.access,
            offset: field.offset,
            bits: field.bits.map(|bits| Bits { shift: bits.shift, width: bits.width }),
            source: Source::of(&field.source),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Function<'a> {
    name: &'a str,
    signature: &'a str,
    kind: FunctionKind,
    access: Access,
    result: Qualified<'a>,
    parameters: Vec<Parameter<'a>>,
    specifiers: Vec<&'static str>,
    declared_in: Option<&'a str>,
    returns_owned: bool,
    callable: bool,
    reason: Option<&'a str>,
    #[serde(flatten)]
    source: Source<'a>,
}

#[derive(Serialize)]
struct Parameter<'a> {
    name: &'a str,
    r#type: &'a str,
    default: Option<&'a str>,
    custody: Custody,
}

impl<'a> Function<'a> {
    pub fn each(library: &'a Library, functions: &'a [model::Function]) -> Vec<Self> {
        functions.iter().map(|function| Self::of(library, function)).collect()
    }

    fn of(library: &'a Library, function: &'a model::Function) -> Self {
        let parameters = function.params.iter().map(|param| Parameter {
            name: &param.name,
            r#type: &library[param.ty].name,
            default: param.default.as_ref().map(|default| &*default.text),
            custody: param.custody,
        });
        Self {
            name: &function.name,
            signature: &function.signature,
            kind: function.kind,
            access: function.access,
            result: Qualified::of(library, function.result),
            parameters: parameters.collect(),
            specifiers: specifiers(function),
            declared_in: function.declared_in.map(|base| &*library[base].name),
            returns_owned: function.returns_owned,
            callable: function.call.is_ok(),
            reason: function.call.as_ref().err().map(String::as_str),
            source: Source::of(&function.source),
        }
    }
}

fn specifiers(function: &model::Function) -> Vec<&'static str> {
    let words = [
        ("const", function.is_const),
        ("volatile", function.is_volatile),
        ("&", function.ref_qualifier == RefQualifier::Lvalue),
        ("&&", function.ref_qualifier == RefQualifier::Rvalue),
        ("virtual", function.is_virtual),
        ("pure", function.is_pure),
        ("explicit", function.is_explicit),
        ("noexcept", function.is_noexcept),
        ("deleted", function.is_deleted),
        ("implicit", function.is_implicit),
        ("variadic", function.is_variadic),
        ("template", function.is_template),
        ("instance", function.is_instance),
    ];
    words.into_iter().filter_map(|(word, applies)| applies.then_some(word)).collect()
}

#[derive(Serialize)]
pub(super) struct Variable<'a> {
    name: &'a str,
    #[serde(flatten)]
    ty: Qualified<'a>,
    access: Access,
    /// Absent, since `null` stands for a null pointer.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    #[serde(flatten)]
    source: Source<'a>,
}

impl<'a> Variable<'a> {
    pub fn each(library: &'a Library, variables: &'a [model::Variable]) -> Vec<Self> {
        let records = variables.iter().map(|variable| Self {
            name: &variable.name,
            ty: Qualified::of(library, variable.ty),
            access: variable.access,
            value: variable.constant.as_ref().map(constant),
            source: Source::of(&variable.source),
        });
        records.collect()
    }
}
