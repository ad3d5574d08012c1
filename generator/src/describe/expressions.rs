//! Compiles the C++ expressions of field rules, and a library's own functions to allocate and free.

use super::table::TypeTable;
use crate::clang::{CursorKind, Type, TypeClass};
use crate::code::{Attempt, DOES_NOT_COMPILE};
use crate::codegen::{Bound, ClassScope, CodeWriter, EntryTable, Methods, Queries, Speller};
use crate::config::{AllocationKeys, Written};
use crate::error::{Error, Result};
use metart_model::{Expression, Operators, TypeId};

/// The headers that every expression may use.
const INCLUDES: [&str; 4] = ["<algorithm>", "<stdlib.h>", "<string.h>", "<type_traits>"];

pub struct Expressions<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
}

fn error(written: &Written, class: &str, reason: &str) -> Error {
    let reason = reason.trim_start_matches(DOES_NOT_COMPILE);
    written.error(format!("`{}` does not compile for `{class}`: {reason}", written.text.trim()))
}

/// Whether a rule is no more than fields and numbers with `*` between them.
pub fn is_product_of_fields(text: &str) -> bool {
    let is_name = |factor: &str| factor.chars().all(|it| it.is_alphanumeric() || "_.".contains(it));
    text.split('*').map(str::trim).all(|factor| !factor.is_empty() && is_name(factor))
}

impl<'tu> Expressions<'_, 'tu> {
    /// The name of a function that returns what `written` gives.
    fn function(&self, class: Type<'tu>, written: &Written, parameters: &str) -> Attempt<String> {
        INCLUDES.into_iter().for_each(|header| self.code.include(header));
        let scope = ClassScope { code: self.code, speller: self.speller, class };
        let Bound { declarations, text } =
            scope.bind(&written.cpp(), parameters, Methods::ByName)?;
        let body = if text.trim_end().ends_with(';') { text } else { format!("return ({text});") };
        self.code.declare(
            "rule",
            &format!("inline auto @({parameters}) {{ {declarations}{{ {body} }} }}"),
        )
    }

    /// A call of the function for `written` on the object at `self`.
    fn call(&self, owner: Type<'tu>, written: &Written) -> Attempt<String> {
        let class = self.speller.spell(owner)?;
        let function = self.function(owner, written, &format!("{class}& self"))?;
        Ok(format!("{function}(*({class}*)self)"))
    }

    /// An integer, or with `is_condition` a truth, in a rule for field `at` of `class`.
    pub fn compile(
        &self,
        table: &TypeTable<'tu>,
        (class, at): (TypeId, usize),
        written: &Written,
        is_condition: bool,
    ) -> Result<Expression> {
        let owner = table.named_owner(class);
        let entry = self.call(table[owner].ty, written).and_then(|call| {
            self.entries.thunk(&match is_condition {
                true => format!("*(long long*)result = static_cast<bool>({call});"),
                false => format!(
                    "auto value = {call}; using T = decltype(value); \
                     static_assert(::std::is_integral<T>::value || ::std::is_enum<T>::value, \"it gives no integer\"); \
                     *(long long*)result = (long long)value;"
                ),
            })
        });
        let entry = entry.map_err(|reason| error(written, &table.library[owner].name, &reason))?;
        Ok(Expression { entry, field_offset: table.offset_in_named_owner(class, at) })
    }

    /// The enumerators of the type that `written` gives. `None` until libclang has been asked.
    pub fn enumerators(&self, owner: Type<'tu>, written: &Written) -> Option<Vec<(String, i128)>> {
        let call = self.call(owner, written).ok()?.replace("*)self)", "*)nullptr)");
        let ty = self.queries.find_type(&format!("decltype({call})"))?;
        let Some(declaration) = ty.declaration().filter(|_| ty.kind() == TypeClass::Enum) else {
            return Some(Vec::new());
        };
        let is_signed = declaration.underlying().is_signed();
        let all =
            declaration.children().into_iter().filter(|it| it.kind() == CursorKind::Enumerator);
        Some(all.map(|it| (it.name(), it.enumerator_value(is_signed))).collect())
    }

    /// The entries for `allocate` and `free`, in a table for `class` or for a field of it. What they
    /// are given counts units of `unit` bytes, and they deal in pointers to `pointee`.
    pub fn operators(
        &self,
        table: &TypeTable<'tu>,
        class: TypeId,
        keys: &AllocationKeys,
        (pointee, unit): (Type<'tu>, usize),
    ) -> Result<Option<Operators>> {
        let (owner, name) = (table[class].ty, &table.library[class].name);
        let (allocate, free) = match (&keys.allocate, &keys.free) {
            (Some(allocate), Some(free)) => (allocate, free),
            (None, None) => return Ok(None),
            (Some(alone), None) | (None, Some(alone)) => {
                return Err(alone.error("`allocate` and `free` need each other"));
            }
        };
        let sizes = |at: usize| format!("*(MetaSize*)argv[{at}], *(MetaSize*)argv[{at}] * {unit}");
        let allocate = self
            .function(owner, allocate, "MetaSize count, MetaSize size")
            .and_then(|it| {
                self.entries.thunk(&format!("*(const volatile void**)result = {it}({});", sizes(0)))
            })
            .map_err(|reason| error(allocate, name, &reason))?;
        let entry = || {
            let pointer = self.speller.spell(pointee.unqualified())?;
            let function = self.function(
                owner,
                free,
                &format!("{pointer}* pointer, MetaSize count, MetaSize size"),
            )?;
            self.entries.thunk(&format!("{function}(*({pointer}**)argv[0], {});", sizes(1)))
        };
        let deallocate = entry().map_err(|reason| error(free, name, &reason))?;
        Ok(Some(Operators { allocate, deallocate }))
    }
}
