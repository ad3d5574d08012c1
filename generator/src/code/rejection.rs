//! Words the reason why a fragment is dropped, and finds the one at fault when no message points to it.

use super::fragments::FragmentId;
use crate::error::Result;

/// How the reason begins where a compiler's message follows.
pub const DOES_NOT_COMPILE: &str = "it does not compile: ";

/// The reason for dropping a fragment for which a compiler gave this message.
pub fn does_not_compile(message: &str) -> String {
    let cure = if message.contains("incomplete type") {
        "; if a header defines that, name it too"
    } else {
        ""
    };
    format!("{DOES_NOT_COMPILE}{}{cure}", plain_message(message))
}

/// A compiler's message without generated names and paths: `'A_3' (aka 'a::A')` becomes `'a::A'`.
fn plain_message(message: &str) -> String {
    let mut text = message.replace("(anonymous namespace)::", "").replace("metart_probe::", "");
    if text.starts_with("constexpr variable 'entry_") {
        return "it is consteval".to_owned();
    }
    if let Some((_, said)) =
        text.strip_prefix("static assertion").and_then(|it| it.split_once("': "))
    {
        return format!("static assertion failed: {said}");
    }
    while let Some(at) = text.find("' (aka '") {
        let (Some(start), Some(len)) = (text[..at].rfind('\''), text[at..].find("')")) else {
            break;
        };
        text = format!("{}{}{}", &text[..start], &text[at + 7..=at + len], &text[at + len + 2..]);
    }
    while let Some((at, len)) = text.find(" at ").and_then(|at| {
        let len = text[at..].find(')')?;
        text[at..at + len].ends_with(|last: char| last.is_ascii_digit()).then_some((at, len))
    }) {
        text.replace_range(at..at + len, "");
    }
    text
}

/// Narrows `fragments`, which fail together, to the one that is most likely to fail alone.
pub fn bisect<'a>(
    mut fragments: &'a [FragmentId],
    mut fails: impl FnMut(&'a [FragmentId]) -> Result<bool>,
) -> Result<&'a [FragmentId]> {
    while fragments.len() > 1 {
        let (first, second) = fragments.split_at(fragments.len() / 2);
        fragments = if fails(first)? { first } else { second };
    }
    Ok(fragments)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_loses_generated_names_and_paths() {
        let message = "no 'A_3' (aka 'a::A') in '(lambda at /home/x.h:1:2)'";
        assert_eq!(super::plain_message(message), "no 'a::A' in '(lambda)'");
        let message = "static assertion failed due to requirement 'is_small<T_2>': it is large";
        assert_eq!(super::plain_message(message), "static assertion failed: it is large");
    }
}
