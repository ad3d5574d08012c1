//! Facts about C++ declarations that libclang does not give directly.
//!
//! Invariant: nothing here generates code or changes the model.

mod classes;
mod constants;
mod function;
mod lengths;
mod names;
mod standard;
mod text;
mod throws;
mod types;
mod vtables;

pub use classes::{
    anonymous_record, drop_hidden, is_inherited, is_polymorphic, is_va_list, key_function, look_up,
    member_functions, qualified_name, virtual_bases, written_members,
};
pub use constants::{constant, has_side_effects, initializer_text};
pub use function::FunctionDecl;
pub use lengths::measured;
pub use names::Names;
pub use standard::{
    is_in_standard_library, is_specialised, is_standard, is_standard_class, template_name,
};
pub use text::{doc_text, tidy_declaration};
pub use throws::Throws;
pub use types::{
    Argument, class_key, cv_qualifiers, declarator_of, first_enumerator, float_typedef,
    function_qualifiers, is_local, mentions_float_typedef, written_arguments,
};
pub use vtables::{DynamicPart, Vtables, result_target};
