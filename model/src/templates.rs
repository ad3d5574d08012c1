//! What a lazy module knows of the templates that it has not instantiated, and the instances that
//! are compiled for it later.
//!
//! A *request* is a text of `instantiate`: a name, or a call such as `geo::dot(geo::Vec<int>&, int)`.
//! The runtime writes it, metagen compiles it, and the module lists the result under the same text.

use super::Function;
use serde::{Deserialize, Serialize};

/// What is known of a function whose parameters are not described.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stub {
    /// The least and the most arguments that it takes.
    pub arity: (u8, u8),
    /// It is a function template, and not only the member of a class template.
    pub is_generic: bool,
    /// It has a pointer or a reference that is not to const, so it may beat an overload that adds `const`.
    pub binds_mutable: bool,
}

/// An instance of a class template whose methods are [`Stub`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deferred {
    /// It is cheaper to compile all of its methods at once than a few of them one by one.
    pub is_small: bool,
    /// Its public nested types, static members and enumerators, by their unqualified names.
    pub names: Vec<(String, DeferredKind)>,
}

/// What a name stands for that is described only when it is first used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeferredKind {
    /// A type, a variable or an enumerator.
    Plain,
    /// A template of one of those, which needs its arguments.
    Template,
}

/// The function that C++ chooses for a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    /// The request, as it was written.
    pub request: String,
    /// What is called: a class, `Class::method`, a free function, or an unqualified operator.
    pub callee: String,
    /// Its parameters are those of the call, and its entry converts them as C++ would.
    pub function: Function,
}

/// In place of a request's arguments, it stands for each overload that is no template.
pub const ALL_OVERLOADS: &str = "...";

/// An argument that takes the type of its parameter, as a script's callable does.
pub const UNTYPED: &str = "auto";

/// The callee of the request that gives what `operator<<` prints, as a `std::string`.
pub const TO_STRING: &str = "metart::to_string";

/// Exit codes of `metagen --request`, which prints the compiler's first error with either.
pub const NO_MATCH: u8 = 3;
pub const DOES_NOT_COMPILE: u8 = 4;

/// The file in which `metagen --saved` lists the files that it has read, with a NUL between them.
pub const SAVED_INPUTS: &str = "inputs";

/// The header of a standard template that a request may name though the library does not include it.
pub fn standard_header(name: &str) -> Option<&str> {
    Some(match name {
        "array" | "bitset" | "complex" | "deque" | "forward_list" | "list" | "map" | "optional"
        | "queue" | "set" | "stack" | "string" | "string_view" | "tuple" | "unordered_map"
        | "unordered_set" | "valarray" | "variant" | "vector" => name,
        "function" | "greater" | "less" | "ref" | "cref" => "functional",
        "begin" | "end" | "back_inserter" | "front_inserter" | "inserter" => "iterator",
        "multimap" => "map",
        "multiset" => "set",
        "pair" => "utility",
        "priority_queue" => "queue",
        "shared_ptr" | "unique_ptr" | "weak_ptr" => "memory",
        "unordered_multimap" => "unordered_map",
        "unordered_multiset" => "unordered_set",
        _ => return None,
    })
}

/// The parts of a list between the commas that lie outside all brackets. `None` if the brackets do
/// not pair up.
pub fn split_list(list: &str) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut closers) = (Vec::new(), 0, Vec::new());
    let mut characters = list.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '<' => closers.push('>'),
            '(' => closers.push(')'),
            '[' => closers.push(']'),
            '{' => closers.push('}'),
            '>' | ')' | ']' | '}' if closers.pop() != Some(character) => return None,
            '\'' if characters.nth(1)?.1 != '\'' => return None,
            ',' if closers.is_empty() => {
                parts.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.extend(Some(list[start..].trim()).filter(|last| !last.is_empty() || start > 0));
    closers.is_empty().then_some(parts)
}

/// Whether a text can only be read as one template argument, and so cannot change the code around it.
pub fn is_template_argument(text: &str) -> bool {
    let is_allowed = |it: char| it.is_alphanumeric() || "_ :<>,*&()[]+-.'|".contains(it);
    // `<:` and `:>` are other spellings of square brackets.
    let has_digraph = text.replace("<::", "").contains("<:") || text.contains(":>");
    text.chars().all(is_allowed)
        && !has_digraph
        && split_list(text).is_some_and(|parts| parts.len() == 1)
}

/// `Box` and `int` for `Box<int>`.
pub fn split_template(name: &str) -> Option<(&str, &str)> {
    let (inner, mut depth) = (name.strip_suffix('>')?, 1);
    let opening = inner.rfind(|character| {
        depth += i32::from(character == '>') - i32::from(character == '<');
        depth == 0
    })?;
    let template = inner[..opening].trim_end();
    (!template.ends_with("operator")).then(|| (template, &inner[opening + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_argument_is_one_type_or_value() {
        for text in ["int", "std::map<int, ::a::B<-1>>", "const char*", "void(int, int)", "','"] {
            assert!(is_template_argument(text), "{text}");
        }
        for text in ["", "int, int", "int>::A<int", "int; f()", "[]{}", "a<%", "a<:", "int//", "(a"]
        {
            assert!(!is_template_argument(text), "{text}");
        }
    }

    #[test]
    fn a_name_splits_at_its_last_arguments() {
        assert_eq!(split_template("a<b>::c<d<e>, 1>"), Some(("a<b>::c", "d<e>, 1")));
        assert_eq!(["a<b>::c", "operator<=>", "operator>"].map(split_template), [None; 3]);
    }
}
