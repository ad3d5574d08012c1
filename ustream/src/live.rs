//! Compares and lists live objects, by writing them as a stream would.

use crate::inspect::outline::{Context, Options, outline};
use crate::inspect::{Difference, Graph, Leaf, Verb, check_refusals, compare, with_graph};
use crate::write::{self, Probe, Purpose, Root};
use foldhash::HashMap;
use metart::{Ref, Result};

/// Runs `action` on both graphs, unless their bytes are the same.
unsafe fn unless_same<T>(
    left: Ref,
    right: Ref,
    action: impl FnOnce(&Graph, &Graph) -> T,
) -> Result<Option<T>> {
    // SAFETY: passed on from the caller.
    let encode = |object| unsafe {
        write::encode(&[write::root(object, Purpose::Compare)?], Purpose::Compare)
    };
    let ((left, is_left_refused), (right, is_right_refused)) = (encode(left)?, encode(right)?);
    if left == right && !is_left_refused {
        return Ok(None);
    }
    with_graph(&left, |left| {
        with_graph(&right, |right| {
            let refused =
                [(left, is_left_refused), (right, is_right_refused)].into_iter().filter(|it| it.1);
            { refused }.try_for_each(|(graph, _)| check_refusals(graph, Verb::Compare))?;
            Ok(Some(action(left, right)))
        })
    })
}

/// Whether two graphs have the same values and the same shape. Numbers are compared bit for bit,
/// hashed containers in any order, and fields with `skip` or `compare = false` not at all.
///
/// # Safety
/// As for [`crate::Writer::write`].
pub unsafe fn equal(left: Ref, right: Ref) -> Result<bool> {
    // SAFETY: passed on from the caller.
    unsafe { unless_same(left, right, compare::equal) }.map(|it| it.unwrap_or(true))
}

/// The paths at which two graphs are not [`equal`].
///
/// # Safety
/// As for [`crate::Writer::write`].
pub unsafe fn diff(left: Ref, right: Ref) -> Result<Vec<Difference>> {
    // SAFETY: passed on from the caller.
    unsafe { unless_same(left, right, compare::diff) }.map(Option::unwrap_or_default)
}

/// One value of a [`snapshot`].
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Such as `tree.root_.left.key`, `list.head.next{500}.value` or `world.data[0..4096]`.
    pub path: String,
    pub value: Leaf,
    /// Only public fields, and no raw pointer, lie on the way to it.
    pub is_public: bool,
}

/// Every value that [`equal`] would compare, from named roots, with no address in it.
///
/// An object in `names` goes by its name if a pointer leads to it. What cannot be saved is
/// [`Leaf::Unknown`], as is a pointer that is plainly wild. A long row of numbers becomes digests.
///
/// # Safety
/// Nothing changes the objects meanwhile. A wild pointer to readable memory is followed, so this
/// belongs in a process that may crash.
pub unsafe fn snapshot(roots: &[(&str, Ref)], names: &[(&str, Ref)]) -> Result<Vec<Entry>> {
    let (mut entries, mut probe) = (Vec::new(), Probe::default());
    let (mut objects, mut ids) = (Vec::<Root>::new(), HashMap::default());
    let mut named = [Vec::new(), Vec::new()];
    for (is_root, list) in [(true, roots), (false, names)] {
        for &(name, object) in list {
            if !probe.accepts(crate::shape::Shape::of(object.ty()).aim(), object.address(), 1) {
                let value = Leaf::Unknown("it is uninitialised or dangles".into());
                entries.extend(is_root.then(|| Entry {
                    path: name.into(),
                    value,
                    is_public: true,
                }));
                continue;
            }
            // SAFETY: the object can be read.
            let root = unsafe { write::root(object, Purpose::Snapshot) }?;
            let id = *ids.entry((root.address, root.shape.index)).or_insert_with(|| {
                objects.push(root);
                objects.len() as u32
            });
            named[usize::from(!is_root)].push((id, name));
        }
    }
    let [roots, mut names] = named;
    if roots.is_empty() {
        return Ok(entries);
    }
    // Of two names for one object, the first counts.
    names.reverse();
    // SAFETY: passed on from the caller.
    let (bytes, _) = unsafe { write::encode(&objects, Purpose::Snapshot) }?;
    let options = Options {
        shows_all: false,
        unfolded: Some(&Default::default()),
        roots: &roots,
        names: &names,
    };
    with_graph(&bytes, |graph| {
        outline(graph, &options, &mut |path: &str, value, context: Context| {
            entries.push(Entry { path: path.into(), value, is_public: context.is_public });
        });
        Ok(entries)
    })
}
