//! A container's allocator, and what debug mode adds to it.

use super::anatomy::{Anatomy, is_empty, template_name};
use super::{Described, is_standard};
use crate::clang::Type;
use crate::describe::Builder;
use metart_model::{CustomAllocator, Operators, Upkeep};

/// Whether an allocator is `std::allocator`, which calls the global `operator new`.
pub(super) fn is_global<'tu>(allocator: Type<'tu>, builder: &Builder<'_, 'tu>) -> bool {
    is_standard(allocator, "allocator", builder)
}

/// `item` and `table_entry` spell the types that the container rebinds its allocator to.
pub(super) fn upkeep<'tu>(
    class: &Anatomy<'tu>,
    builder: &mut Builder<'_, 'tu>,
    item: Described<String>,
    table_entry: Option<Described<String>>,
) -> Described<Upkeep> {
    let debug = class.instances("_Safe_sequence_base").next().map(|list| list.offset);
    let allocator = class.argument(class.arguments.len() - 1)?;
    if class.name == "valarray" || is_global(allocator, builder) {
        return Ok(Upkeep { allocator: None, debug });
    }
    let container = builder.spell(class.ty)?;
    let items = operators(builder, &container, &item?)?;
    let table = table_entry.map(|entry| operators(builder, &container, &entry?)).transpose()?;
    let is_stateful = class.instances(&template_name(allocator)).any(|held| !is_empty(held.ty));
    Ok(Upkeep { allocator: Some(CustomAllocator { items, table, is_stateful }), debug })
}

fn operators(builder: &mut Builder, container: &str, item: &str) -> Described<Operators> {
    let rebound = format!(
        "using Item = {item};\n\
         std::allocator_traits<{container}::allocator_type>::rebind_alloc<Item> \
         allocator(static_cast<{container}*>(self)->get_allocator());"
    );
    let mut thunk = |call: &str| {
        let made = builder.thunk(&format!("{rebound}\n{call}"));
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
