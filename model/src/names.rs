//! Takes C++ names apart.

/// The last part of a qualified name: `Cell<a::B>` for `store::Cell<a::B>`.
pub fn unqualified(name: &str) -> &str {
    let mut depth = 0;
    let mut start = 0;
    for (at, character) in name.char_indices() {
        match character {
            _ if depth == 0 && at == start && is_operator(&name[at..]) => break,
            '<' | '(' => depth += 1,
            '>' | ')' => depth -= 1,
            ':' if depth == 0 && name[at..].starts_with("::") => start = at + 2,
            _ => {}
        }
    }
    &name[start..]
}

/// `a::B::c` for `a::B<int>::c`.
pub fn without_template_arguments(name: &str) -> String {
    let (scope, operator) = name.split_at(name.find("::operator").unwrap_or(name.len()));
    let mut depth = 0;
    let outside = scope.chars().filter(|&character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0 && character != '>'
    });
    outside.chain(operator.chars()).collect()
}

/// Whether an unqualified name is that of an operator or a conversion function.
#[inline]
pub fn is_operator(name: &str) -> bool {
    name.strip_prefix("operator")
        .is_some_and(|rest| rest.starts_with(|c: char| !c.is_alphanumeric() && c != '_'))
}

/// Whether a type of this name is the result of a `<=>`.
pub fn is_ordering(name: &str) -> bool {
    ["std::strong_ordering", "std::weak_ordering", "std::partial_ordering"].contains(&name)
}

/// The namespace or class that a qualified name lies in. The global one is called "".
pub fn enclosing(name: &str) -> &str {
    name[..name.len() - unqualified(name).len()].trim_end_matches("::")
}

/// A mangled type as C++ spells it, less the standard libraries' inline namespaces.
pub fn demangle_type(mangled: &str) -> String {
    let readable = cpp_demangle::Symbol::new(mangled).ok().and_then(|name| name.demangle().ok());
    let readable = readable.unwrap_or_else(|| mangled.to_owned());
    readable.replace("::__1::", "::").replace("::__cxx11::", "::").replace("[abi:cxx11]", "")
}
