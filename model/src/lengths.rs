//! Whether a parameter gives the length of the text or the array before it. A header tells that only by names.

use crate::suggest;

const MEASURES: [&str; 9] = ["length", "len", "size", "sz", "count", "bytes", "chars", "num", "n"];
const BUFFERS: [&str; 8] = ["buffer", "buf", "data", "string", "str", "text", "input", "of"];
/// The size that follows one of these is that of the thing named.
const NAMES: [&str; 8] = ["name", "path", "file", "label", "title", "font", "id", "url"];

pub fn is_likely_length(name: &str) -> bool {
    let name = name.to_lowercase();
    name == "n" || ["len", "size", "count", "bytes"].iter().any(|it| name.contains(it))
}

/// Whether `length` names nothing but a measure of `data`.
pub fn measures(length: &str, data: &str) -> bool {
    let (length, data) = (suggest::words(length).concat(), suggest::words(data));
    let is_a_name = data.last().is_some_and(|last| NAMES.iter().any(|it| last.ends_with(it)));
    let data = data.concat();
    let is_about_data = |rest: &str| match rest {
        "" => !is_a_name || length.starts_with("len"),
        _ if rest.len() > 1 && (data.starts_with(rest) || data.ends_with(rest)) => true,
        _ => !is_a_name && (BUFFERS.contains(&rest) || MEASURES.contains(&rest)),
    };
    let rests = MEASURES.iter().flat_map(|it| [length.strip_prefix(it), length.strip_suffix(it)]);
    rests.flatten().any(is_about_data)
}

#[cfg(test)]
mod tests {
    use super::measures;

    #[test]
    fn only_a_measure_of_the_data_itself_is_checked() {
        let lengths = [
            ("n", "s"),
            ("size", "contents"),
            ("nBytes", "xml"),
            ("buflen", "p"),
            ("key_length", "key"),
            ("len", "name"),
            ("nameSize", "name"),
            ("numVertices", "vertices"),
        ];
        let others = [
            ("fontSize", "text"),
            ("maxLength", "text"),
            ("size", "filename"),
            ("bufferSize", "path"),
            ("indent", "text"),
            ("", "text"),
        ];
        assert_eq!(lengths.iter().find(|(length, data)| !measures(length, data)), None);
        assert_eq!(others.iter().find(|(length, data)| measures(length, data)), None);
    }
}
