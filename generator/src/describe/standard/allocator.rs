//! A container's allocator, and what debug mode adds to it.

use super::class::{StandardClass, is_empty};
use super::context::Context;
use crate::ast::{is_standard, template_name};
use crate::clang::Type;
use crate::code::Attempt;
use metart_model::{CustomAllocator, Operators, Upkeep};

/// Whether an allocator is `std::allocator`, which calls the global `operator new`.
pub fn is_global<'tu>(allocator: Type<'tu>, cx: &Context<'_, 'tu>) -> bool {
    is_standard(allocator, "allocator", cx.headers)
}

/// `item` and `table_entry` spell the types that the container rebinds its allocator to.
pub fn describe_allocator<'tu>(
    class: &StandardClass<'tu>,
    cx: &mut Context<'_, 'tu>,
    item: Attempt<String>,
    table_entry: Option<Attempt<String>>,
) -> Attempt<Upkeep> {
    let debug = class.instances("_Safe_sequence_base").next().map(|list| list.offset);
    let allocator = class.argument(class.arguments.len() - 1)?;
    if class.name == "valarray" || is_global(allocator, cx) {
        return Ok(Upkeep { allocator: None, debug });
    }
    let container = cx.speller.spell(class.ty)?;
    let items = operators(cx, &container, &item?)?;
    let table = table_entry.map(|entry| operators(cx, &container, &entry?)).transpose()?;
    let is_stateful = class.instances(&template_name(allocator)).any(|held| !is_empty(held.ty));
    Ok(Upkeep { allocator: Some(CustomAllocator { items, table, is_stateful }), debug })
}

fn operators(cx: &mut Context, container: &str, item: &str) -> Attempt<Operators> {
    let rebound = format!(
        "using Item = {item};\n\
         std::allocator_traits<{container}::allocator_type>::rebind_alloc<Item> \
         allocator(static_cast<{container}*>(self)->get_allocator());"
    );
    let thunk = |call: &str| {
        let made = cx.entries.thunk(&format!("{rebound}\n{call}"));
        made.map_err(|reason| format!("its allocator cannot be called: {reason}"))
    };
    Ok(Operators {
        allocate: thunk(
            "*static_cast<void**>(result) = allocator.allocate(*static_cast<std::size_t*>(argv[0]));",
        )?,
        deallocate: thunk(
            "allocator.deallocate(static_cast<Item*>(*static_cast<void**>(argv[0])), \
             *static_cast<std::size_t*>(argv[1]));",
        )?,
    })
}
