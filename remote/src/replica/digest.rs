//! Digests of an object's values, field by field, so that a difference can be named.

use super::format::Digest;
use foldhash::HashMap;
use metart::managed::Handle;
use metart::{Klass, Result};
use std::cell::RefCell;
use ustream::Leaf;
use ustream::inspect::Field;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The fields of known libraries that hold timings or scratch memory.
const UNSTABLE_FIELDS: &str = include_str!("../../unstable-fields.txt");
/// How many of the fields that differ an error names.
const SHOWN_FIELDS: usize = 3;
const SHOWN_VALUE_LEN: usize = 60;

/// The values of one field, in all objects that have it.
struct Group {
    key: u32,
    is_own: bool,
    field: String,
    sum: u64,
    count: usize,
    /// The first path, with its value.
    example: (String, String),
}

/// A digest, with the names that the stored form leaves out.
pub struct LocalDigest {
    unknown: u64,
    groups: Vec<Group>,
}

/// A `mutable` field may change in a const call, which runs in one replica alone.
fn is_left_out(field: &Field) -> bool {
    let is_listed = |line: &str| line.split_once("::") == Some((&field.owner, &field.name));
    let class =
        metart::find_type(&field.owner).ok().flatten().and_then(|it| Klass::of(it).ok()?.def());
    UNSTABLE_FIELDS.lines().any(is_listed)
        || class.is_some_and(|it| it.fields.iter().any(|it| it.is_mutable && it.name == field.name))
}

impl LocalDigest {
    pub fn of(object: &Handle) -> Result<LocalDigest> {
        let identity = |field: &Field| std::ptr::from_ref(field).addr();
        let left_out = RefCell::new(HashMap::default());
        let skips = |field: &Field| {
            *left_out.borrow_mut().entry(identity(field)).or_insert_with(|| is_left_out(field))
        };
        let (mut digest, mut indices) =
            (LocalDigest { unknown: 0, groups: Vec::new() }, HashMap::default());
        ustream::handles::each_value(object, &skips, &mut |path, value, field, is_own| {
            let of_path = xxh3_64(path.as_bytes());
            let (Leaf::Value(text) | Leaf::Real { text, .. }) = value else {
                digest.unknown = digest.unknown.wrapping_add(of_path);
                return;
            };
            let index = *indices.entry((field.map(identity), is_own)).or_insert_with(|| {
                let field = field.map_or(String::new(), |it| format!("{}::{}", it.owner, it.name));
                let key = xxh3_64(field.as_bytes()) as u32;
                let known =
                    digest.groups.iter().position(|it| (it.key, it.is_own) == (key, is_own));
                known.unwrap_or_else(|| {
                    let example = (path.to_owned(), text.chars().take(SHOWN_VALUE_LEN).collect());
                    digest.groups.push(Group { key, is_own, field, sum: 0, count: 0, example });
                    digest.groups.len() - 1
                })
            });
            let group = &mut digest.groups[index];
            group.sum = group.sum.wrapping_add(xxh3_64_with_seed(text.as_bytes(), of_path));
            group.count += 1;
        })?;
        Ok(digest)
    }

    pub fn stored(&self) -> Digest {
        let sums = |is_own| {
            self.groups
                .iter()
                .filter(move |it| it.is_own == is_own)
                .map(|it| (it.key, it.sum as u32))
        };
        Digest { unknown: self.unknown, own: sums(true).collect(), reached: sums(false).collect() }
    }

    /// The fields that differ, in words.
    ///
    /// Where the allocator has shown the two processes different things, and so they have followed
    /// different pointers, only the object's own fields are compared.
    pub fn difference(&self, theirs: &Digest) -> Option<String> {
        let differs = |group: &&Group| {
            let sums = if group.is_own { &theirs.own } else { &theirs.reached };
            (group.is_own || self.unknown == theirs.unknown)
                && sums.get(&group.key).is_some_and(|&it| it != group.sum as u32)
        };
        let describe = |Group { field, count, example: (path, value), .. }: &Group| {
            let field =
                if field.is_empty() { "an element".to_owned() } else { format!("`{field}`") };
            match count {
                1 => format!("{field} differs: here `{path}` is {value}"),
                _ => format!("{field} differs, in some of the {count} places such as `{path}`"),
            }
        };
        let mut all: Vec<_> = self.groups.iter().filter(differs).map(describe).collect();
        if all.len() > SHOWN_FIELDS {
            let more = all.drain(SHOWN_FIELDS..).count();
            all.push(format!("and {more} more"));
        }
        (!all.is_empty()).then(|| all.join("; "))
    }
}
