//! Why a piece falls, as a user is told, and the search for one that no message points to.

use super::PieceId;
use crate::error::Result;

/// How the reason begins where a compiler's message follows.
pub const DOES_NOT_COMPILE: &str = "it does not compile: ";

/// Pieces that must go, each with the reason.
pub type Refusals = Vec<(PieceId, String)>;

/// The reason for withdrawing a piece that drew this message from a compiler.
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

/// Narrows `pieces`, which fail together, to the one that is most likely to fail alone.
pub fn bisect<'a>(
    mut pieces: &'a [PieceId],
    mut fails: impl FnMut(&'a [PieceId]) -> Result<bool>,
) -> Result<&'a [PieceId]> {
    while pieces.len() > 1 {
        let (first, second) = pieces.split_at(pieces.len() / 2);
        pieces = if fails(first)? { first } else { second };
    }
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_loses_generated_names_and_paths() {
        let message = "no 'A_3' (aka 'a::A') in '(lambda at /home/x.h:1:2)'";
        assert_eq!(super::plain_message(message), "no 'a::A' in '(lambda)'");
    }
}
