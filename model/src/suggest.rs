//! Reads names: the one that a user probably meant, and those that belong together.

use crate::unqualified;
use heck::ToSnakeCase;

/// The candidate nearest to `wrong`, if one is near enough to be a slip: a few letters off, in
/// another case, or lacking its namespace.
///
/// ```
/// assert_eq!(metart_model::suggest::nearest("isnert", ["erase", "insert"]), Some("insert"));
/// assert_eq!(metart_model::suggest::nearest("Node", ["YAML::Node"]), Some("YAML::Node"));
/// assert_eq!(metart_model::suggest::nearest("size", ["erase", "insert"]), None);
/// ```
pub fn nearest<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let folded = wrong.to_lowercase();
    let allowed = (unqualified(wrong).chars().count() / 3).clamp(1, 4);
    let distance = |name: &str| {
        let edits = |name: &str| {
            let is_close = name.len().abs_diff(folded.len()) <= allowed;
            is_close.then(|| strsim::osa_distance(&folded, &name.to_lowercase()))
        };
        let whole = edits(name).map(|edits| (edits, false));
        let last_part = edits(unqualified(name)).map(|edits| (edits, true));
        whole.into_iter().chain(last_part).min().filter(|&(edits, _)| edits <= allowed)
    };
    candidates
        .into_iter()
        .filter(|name| name.as_ref() != wrong)
        .filter_map(|name| Some((distance(name.as_ref())?, name)))
        .min_by(|(a, a_name), (b, b_name)| (a, a_name.as_ref()).cmp(&(b, b_name.as_ref())))
        .map(|(_, name)| name)
}

/// "; did you mean `name`?" to end a message with, or nothing.
pub fn hint<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> String {
    nearest(wrong, candidates)
        .map_or_else(String::new, |name| format!("; did you mean `{}`?", name.as_ref()))
}

/// The words of an identifier in lower case, less a member's or a pointer's prefix and suffix.
pub fn words(identifier: &str) -> Vec<String> {
    let mut words: Vec<_> =
        identifier.to_snake_case().split_terminator('_').map(str::to_owned).collect();
    while words.len() > 1 && ["m", "p", "mp", "f", "my", "the", "its"].contains(&words[0].as_str())
    {
        words.remove(0);
    }
    if words.len() > 1 {
        words.pop_if(|last| ["ptr", "pointer", "p", "t"].contains(&last.as_str()));
    }
    words
}

/// Whether a field's name suggests that it counts room rather than elements. It only orders advice.
pub fn may_count_room(name: &str) -> bool {
    const ROOM: [&str; 7] = ["capacity", "cap", "max", "alloc", "allocated", "limit", "reserved"];
    words(name).iter().any(|word| ROOM.contains(&word.as_str()))
}

/// The `tag` and `cases` lines for a union with these members, beside these enum fields and their
/// enumerators. What the names do not make clear is a `<placeholder>`, which does not parse.
///
/// ```
/// use metart_model::suggest::union_rule;
/// let kind = [("kind", vec!["Empty", "Long", "String", "StringList", "Other"])];
/// assert_eq!(
///     union_rule(&["strList", "strValue", "longValue"], &kind),
///     "tag = \"kind\"\ncases = { Empty = \"\", Long = \"longValue\", String = \"strValue\", \
///      StringList = \"strList\", Other = <member> }"
/// );
/// assert_eq!(union_rule(&["a"], &kind), "tag = \"FIELD\"\ncases = { <value> = \"a\" }");
/// ```
pub fn union_rule(members: &[&str], enums: &[(&str, Vec<&str>)]) -> String {
    let lines = |tag: &str, cases: Vec<String>| {
        format!("tag = {tag:?}\ncases = {{ {} }}", cases.join(", "))
    };
    let tags = enums.iter().map(|(tag, values)| (tag, values, namesakes(values, members)));
    let Some((tag, values, found)) = only(tags.filter(|it| it.2.iter().any(Option::is_some)))
    else {
        return lines("FIELD", members.iter().map(|it| format!("<value> = {it:?}")).collect());
    };
    let case = |((value, stem), member): ((&&str, Vec<String>), Option<usize>)| match member {
        Some(at) => format!("{value} = {:?}", members[at]),
        None if ["empty", "none", "null", "nil"].contains(&stem.concat().as_str()) => {
            format!("{value} = \"\"")
        }
        None => format!("{value} = <member>"),
    };
    lines(tag, values.iter().zip(stems(values)).zip(found).map(case).collect())
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// The words that tell each of `names` from the others.
fn stems(names: &[&str]) -> Vec<Vec<String>> {
    const FILLERS: &[&str] = &["as", "is", "k", "e", "value", "val", "type", "kind"];
    let all: Vec<_> = names.iter().map(|name| words(name)).collect();
    let is_shared = |word: &String| all.iter().all(|it| it.len() > 1 && it.contains(word));
    let tells =
        |word: &&String| !FILLERS.contains(&word.as_str()) && (all.len() == 1 || !is_shared(word));
    all.iter().map(|it| it.iter().filter(tells).cloned().collect()).collect()
}

/// For each enumerator, the one member that has its name, whole or shortened, and no other's.
fn namesakes(values: &[&str], members: &[&str]) -> Vec<Option<usize>> {
    let (values, members) = (stems(values), stems(members));
    let shortens = |short: &str, long: &str| short.len() >= 3 && long.starts_with(short);
    let agree = |a: &[String], b: &[String]| {
        let is_alike = |(a, b): (&String, &String)| a == b || shortens(a, b) || shortens(b, a);
        !a.is_empty() && a.len() == b.len() && a.iter().zip(b).all(is_alike)
    };
    let namesake = |value: &Vec<String>| {
        let at = only((0..members.len()).filter(|&at| agree(value, &members[at])))?;
        only(values.iter().filter(|it| agree(it, &members[at]))).map(|_| at)
    };
    values.iter().map(namesake).collect()
}
