//! Saves, loads, copies and compares live objects.
//!
//! Invariant: each function here takes its caller's word for the objects or the stream, and makes
//! of it a [`Root`] or an [`LoadTarget`]. The rest of the crate needs no more than those.

use crate::error::{error, io};
use crate::inspect::{self, Difference, Graph, Leaf, PathValue, compare, with_graph};
use crate::read::{LoadTarget, Reader};
use crate::write::{self, Purpose, Root, Sink, Writer};
use foldhash::HashMap;
use metart::heap::Heap;
use metart::{Mut, Object, Ref, Result, Type};
use std::path::Path;

impl<S: Sink> Writer<S> {
    /// Writes `root` and all that it leads to, as one graph. After a refusal the stream goes on.
    ///
    /// # Safety
    /// `root` is a sound object, and nothing changes its graph meanwhile. Raw pointers may hold anything.
    #[inline(always)]
    pub unsafe fn write(&mut self, root: Ref) -> Result<()> {
        // SAFETY: passed on from the caller.
        let root = unsafe { self.context.root(root, Purpose::Save) }?;
        self.write_graph(&[root], None)
    }
}

impl Reader<'_> {
    /// Loads the next graph, whatever its root.
    ///
    /// # Safety
    /// See [`Reader`].
    pub unsafe fn read(&mut self) -> Result<Object> {
        // SAFETY: passed on from the caller.
        unsafe {
            self.load_apart(LoadTarget::create(None))
                .map(|root| Object::from_raw(root.ty, root.address))
        }
    }

    /// Loads the next graph, whose root must be a `ty` or derive from it.
    ///
    /// # Safety
    /// See [`Reader`].
    #[inline]
    pub unsafe fn read_as(&mut self, ty: Type) -> Result<Object> {
        // SAFETY: passed on from the caller.
        unsafe {
            self.load(LoadTarget::create(Some(ty)))
                .map(|root| Object::from_raw(root.ty, root.address))
        }
    }

    /// Like [`Reader::read_as`], but gives the address of the `ty`, for C++ to `delete`.
    ///
    /// # Safety
    /// See [`Reader`].
    #[inline(always)]
    pub unsafe fn read_raw(&mut self, ty: Type) -> Result<*mut u8> {
        // SAFETY: passed on from the caller.
        unsafe { self.load(LoadTarget::create(Some(ty))) }
            .map(|root| root.address.wrapping_add(root.offset))
    }

    /// Loads the next graph in place. The target's old value is destroyed once the new one is whole.
    ///
    /// # Safety
    /// See [`Reader`]. Nothing may depend on the target's old value.
    pub unsafe fn read_into(&mut self, target: Mut) -> Result<()> {
        // SAFETY: the target is live.
        let whole = unsafe { metart::itanium::dynamic_type(target.ty(), target.address()) };
        if !whole.is_exact {
            return Err(error!(
                Mismatch,
                "cannot load into this `{}`: its real class has no meta object", whole.ty
            ));
        }
        // SAFETY: passed on from the caller.
        unsafe { self.load_apart(LoadTarget::replace(whole.ty, whole.address)) }.map(drop)
    }
}

/// A stream of one graph.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn dump(root: Ref) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // SAFETY: passed on from the caller.
    unsafe { write_one(Writer::new(&mut bytes), root) }?;
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// Replaces the file at `path` with a stream of one graph, or else leaves it as it was.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn save_file(path: impl AsRef<Path>, root: Ref) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe { write_one(Writer::create(path)?, root) }
}

unsafe fn write_one(mut writer: Writer<impl Sink>, root: Ref) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe { writer.write(root) }.and_then(|()| writer.close())
}

/// The root of a stream that is exactly one graph and an intact end.
///
/// # Safety
/// See [`Reader`].
pub unsafe fn load(bytes: &[u8]) -> Result<Object> {
    // SAFETY: passed on from the caller.
    unsafe { Reader::of_one(bytes).read() }
}

/// Like [`load`], for a root that must be a `ty` or derive from it.
///
/// # Safety
/// See [`Reader`].
pub unsafe fn load_as(bytes: &[u8], ty: Type) -> Result<Object> {
    // SAFETY: passed on from the caller.
    unsafe { Reader::of_one(bytes).read_as(ty) }
}

/// Like [`load`], in place.
///
/// # Safety
/// As for [`Reader::read_into`].
pub unsafe fn load_into(bytes: &[u8], target: Mut) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe { Reader::of_one(bytes).read_into(target) }
}

/// Like [`load`], from a file.
///
/// # Safety
/// See [`Reader`].
pub unsafe fn load_file(path: impl AsRef<Path>) -> Result<Object> {
    let path = path.as_ref();
    let bytes =
        std::fs::read(path).map_err(|cause| io(format_args!("read {}", path.display()), cause))?;
    // SAFETY: passed on from the caller.
    unsafe { load(&bytes) }.map_err(|error| error.context(path.display()))
}

/// A deep copy: what saving and loading would give.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn clone(root: Ref) -> Result<Object> {
    // SAFETY: passed on from the caller, and the bytes are those of a live graph.
    unsafe { Reader::from_bytes(&dump(root)?).read_as(root.most_derived().ty()) }
}

/// Runs `action` on both graphs, unless their bytes are the same.
unsafe fn unless_same<T>(
    left: Ref,
    right: Ref,
    action: impl FnOnce(&Graph, &Graph) -> T,
) -> Result<Option<T>> {
    let encode = |object| {
        // SAFETY: passed on from the caller.
        let root = unsafe { write::context().root(object, Purpose::Compare) }?;
        write::encode(&[root], Purpose::Compare)
    };
    let (left, right) = (encode(left)?, encode(right)?);
    if left == right {
        return Ok(None);
    }
    with_graph(&left, |left| with_graph(&right, |right| Ok(Some(action(left, right)))))
}

/// Whether two graphs have the same values and the same layout. Numbers are compared bit for bit,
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

/// Every value that [`equal`] would compare, from named roots, with no address in it.
///
/// An object in `names` goes by its name if a pointer leads to it. What cannot be saved is
/// [`Leaf::Unknown`], as is a pointer that is plainly wild. A long row of numbers becomes digests.
///
/// # Safety
/// Nothing changes the objects meanwhile.
pub unsafe fn snapshot(roots: &[(&str, Ref)], names: &[(&str, Ref)]) -> Result<Vec<PathValue>> {
    let (mut entries, mut heap) = (Vec::new(), Heap::new());
    let (mut objects, mut ids) = (Vec::<Root>::new(), HashMap::default());
    let mut named = [Vec::new(), Vec::new()];
    for (is_root, list) in [(true, roots), (false, names)] {
        for &(name, object) in list {
            if !heap.is_object(object.ty(), object.address().addr()) {
                let value = Leaf::Unknown("it is uninitialised or dangles".into());
                entries.extend(is_root.then(|| PathValue {
                    path: name.into(),
                    value,
                    is_public: true,
                }));
                continue;
            }
            // SAFETY: the object can be read.
            let root = unsafe { write::context().root(object, Purpose::Snapshot) }?;
            let id = *ids.entry(root.key()).or_insert_with(|| {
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
    let bytes = write::encode(&objects, Purpose::Snapshot)?;
    entries.extend(with_graph(&bytes, |graph| Ok(inspect::entries(graph, &roots, &names)))?);
    Ok(entries)
}
