//! Finds the name that a user probably meant.

use crate::model::unqualified;

/// The candidate nearest to `wrong`, if one is near enough to be a slip: a few letters off, in
/// another case, or lacking its namespace.
///
/// ```
/// assert_eq!(metart::suggest::nearest("isnert", ["erase", "insert"]), Some("insert"));
/// assert_eq!(metart::suggest::nearest("Node", ["YAML::Node"]), Some("YAML::Node"));
/// assert_eq!(metart::suggest::nearest("size", ["erase", "insert"]), None);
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
