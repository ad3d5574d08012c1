//! The adapters of array classes, and of the classes that refer to one.

use super::keys::{Body, Keys};
use super::{Halt, Outcome};
use crate::clang::TypeClass;
use metart_model::{ArrayAdapter, EntryId, ReferenceAdapter, TypeId};

/// Declares `layout` in a thunk that is given one.
const LAYOUT: &str = "MetaArray& layout = *(MetaArray*)argv[0];";
const EXTENTS: &str = "::std::vector<long> const&";

impl Keys<'_, '_, '_> {
    pub(super) fn array(&mut self) -> Outcome<Option<ArrayAdapter>> {
        if self.table.has_only_reference_key() {
            return Ok(None);
        }
        for (key, needed) in
            [("element_types", "element_index"), ("element_index", "element_types")]
        {
            if self.has(key) && !self.has(needed) {
                return Err(self.fault(key, format!("`{key}` needs `{needed}` beside it")));
            }
        }
        if !self.has("data") || !self.has("shape") {
            return Err(self.fault("as", "an array needs both `data` and `shape`".to_owned()));
        }
        self.tools.code.support("MetaArray", include_str!("array.inc"));
        let class = self.class.clone();
        let data = self.function("data", "", Body::Value, &format!("{class}& self"))?;
        let pointer =
            self.alias("data", &format!("decltype({data}(::std::declval<{class}&>()))"))?;
        let (listed, pointer_type) = (self.listed_elements(), self.ask_type("data", &pointer)?);
        let (listed, pointer_type) = (listed?, pointer_type.ok_or(Halt::Pending)?);
        let target = pointer_type.pointee().filter(|_| pointer_type.kind() == TypeClass::Pointer);
        let Some(target) = target.filter(|it| listed.is_some() || it.size().is_some()) else {
            return Err(self.fault("data", "`data` gives no pointer to an element".to_owned()));
        };
        Ok(Some(ArrayAdapter {
            elements: listed.unwrap_or_else(|| vec![self.types.intern(target.unqualified())]),
            is_const: target.is_const(),
            describe: self.describe_entry(&data)?,
            reshape: self.optional_key("reshape", Self::reshape_entry)?,
            view: self.optional_key("view", |keys| keys.view_entry(&pointer))?,
        }))
    }

    /// The types of `element_types`.
    fn listed_elements(&mut self) -> Outcome<Option<Vec<TypeId>>> {
        if !self.has("element_types") {
            return Ok(None);
        }
        let list = self.type_around("element_types", |types| format!("void({types})"))?;
        let list = self.ask_type("element_types", &list)?.ok_or(Halt::Pending)?;
        Ok(Some(list.parameters().into_iter().map(|it| self.types.intern(it)).collect()))
    }

    fn describe_entry(&mut self, data: &str) -> Outcome<EntryId> {
        let class = self.class.clone();
        let (shape, strides) = (self.extents("shape")?, self.extents("strides")?);
        let index = self.function("element_index", "0", Body::Value, &format!("{class}& self"))?;
        let statements = format!(
            "{LAYOUT} auto& object = *({class}*)self; layout.data = (void*){data}(object); \
             layout.element_index = MetaSize({index}(object)); \
             layout.shape = {shape}(object); layout.strides = {strides}(object);"
        );
        self.entry("data", &statements)
    }

    /// The function for a key that gives a number for each dimension.
    fn extents(&mut self, key: &'static str) -> Outcome<String> {
        let parameters = format!("{}& self", self.class);
        let head = format!("inline MetaArray::Extents @({parameters})");
        self.define(key, "", &head, &parameters, |text| match text.trim_end().ends_with(';') {
            true => format!("return MetaArray::extents([&] {{ {text} }}());"),
            false => format!("return MetaArray::extents({text});"),
        })
    }

    fn reshape_entry(&mut self) -> Outcome<EntryId> {
        let class = self.class.clone();
        let parameters = format!("{class}& self, {EXTENTS} shape, int element_index");
        let reshape = self.function("reshape", "", Body::Statements, &parameters)?;
        let arguments = format!("*({class}*)self, layout.shape.list(), int(layout.element_index)");
        self.entry("reshape", &format!("{LAYOUT} {reshape}({arguments});"))
    }

    fn view_entry(&mut self, pointer: &str) -> Outcome<EntryId> {
        let parameters =
            format!("{pointer} data, {EXTENTS} shape, {EXTENTS} strides, int element_index");
        let view = self.constructor_from("view", "", &parameters)?;
        let statements = format!(
            "{LAYOUT} {view}(result, ({pointer})layout.data, layout.shape.list(), \
             layout.strides.list(), int(layout.element_index));"
        );
        self.entry("view", &statements)
    }

    pub(super) fn reference(&mut self) -> Outcome<Option<ReferenceAdapter>> {
        self.optional_key("refers_to", |keys| {
            let (class, target) = (keys.class.clone(), keys.named_type("refers_to")?);
            let pointer = keys.ask_type("refers_to", &format!("{target}*"))?;
            let pointee = pointer.and_then(|it| it.pointee()).ok_or(Halt::Pending)?;
            let statement = format!("::new (result) {class}(*({target}*)argv[0]);");
            let construct = keys.entry("refers_to", &statement)?;
            Ok(ReferenceAdapter { target: keys.types.qualified(pointee), construct })
        })
    }
}
