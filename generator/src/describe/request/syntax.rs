//! Takes the text of a call apart.

use metart_model::templates::{ALL_OVERLOADS, split_list};
use metart_model::unqualified;

/// `callee(arguments) qualifiers`.
#[derive(Debug, PartialEq)]
pub struct Request<'a> {
    pub text: &'a str,
    pub callee: &'a str,
    /// Types, or braced lists of them. `None` stands for all overloads.
    pub arguments: Option<Vec<&'a str>>,
    /// Of a method's object: `const`, `&&`, both or neither.
    pub qualifiers: &'a str,
}

impl<'a> Request<'a> {
    /// `None` for a text that is no call, such as a type or the name of a function.
    pub fn parse(text: &'a str) -> Option<Request<'a>> {
        let (call, qualifiers) = text.rsplit_once(')')?;
        let qualifiers = qualifiers.trim();
        let words = qualifiers.trim_end_matches('&').trim_end();
        ["", "const"].contains(&words).then_some(())?;
        let mut depth = 1;
        let opening = call.rfind(|character| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth == 0
        })?;
        let (callee, list) = (call[..opening].trim(), call[opening + 1..].trim());
        let is_type = callee.ends_with(')') && unqualified(callee) != "operator()";
        if is_type || ["", "operator", "decltype", "void"].contains(&unqualified(callee)) {
            return None;
        }
        let arguments = if list == ALL_OVERLOADS { None } else { Some(split_list(list)?) };
        Some(Request { text, callee, arguments, qualifiers })
    }
}

#[cfg(test)]
mod tests {
    use super::Request;

    #[test]
    fn a_call_is_told_from_a_name() {
        let request = Request::parse("a::B<void(int)>::operator()(C<1, 2>&, {int, int}) const");
        let Request { callee, arguments, qualifiers, .. } = request.unwrap();
        assert_eq!((callee, qualifiers), ("a::B<void(int)>::operator()", "const"));
        assert_eq!(arguments.unwrap(), ["C<1, 2>&", "{int, int}"]);
        for name in ["a::B<void(int)>", "a::B::operator()", "void (*)(int)", "decltype(a)", "f<1>"]
        {
            assert_eq!(Request::parse(name), None, "{name}");
        }
    }
}
