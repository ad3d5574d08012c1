//! The public functions that save, load, copy and compare live objects.
//!
//! Invariant: each turns its caller's guarantee into a [`Root`] to save or a [`LoadTarget`] to fill.
//! The rest of the crate relies only on those two types.

use crate::error::{error, io};
use crate::inspect::{self, Difference, Graph, Leaf, PathValue, compare, with_graph};
use crate::read::{LoadTarget, Loaded, Reader};
use crate::write::{self, Purpose, Root, Sink, WriteContext, Writer};
use foldhash::HashMap;
use metart::heap::Heap;
use metart::{Mut, Object, Ref, Result, Type};
use std::path::Path;

impl<S: Sink> Writer<S> {
    /// Writes `root` and all that it leads to, as one graph. After a refusal the stream goes on.
    ///
    /// # Safety
    /// `root` is a valid object, and nothing changes its graph meanwhile. Raw pointers may hold anything.
    #[inline(always)]
    pub unsafe fn write(&mut self, root: Ref) -> Result<()> {
        // SAFETY: the object is valid, and its graph is unchanged until this returns.
        let root = unsafe { self.context.root(root, Purpose::Save) }?;
        self.write_graph(root)
    }
}

impl Reader<'_> {
    /// Loads the next graph, whatever its root.
    ///
    /// # Safety
    /// The stream is trusted: see [`Reader`].
    pub unsafe fn read(&mut self) -> Result<Object> {
        // SAFETY: the stream is trusted.
        self.read_object(unsafe { LoadTarget::new_object(None) })
    }

    /// Loads the next graph, whose root must be a `ty` or derive from it.
    ///
    /// # Safety
    /// The stream is trusted: see [`Reader`].
    pub unsafe fn read_as(&mut self, ty: Type) -> Result<Object> {
        // SAFETY: the stream is trusted.
        self.read_object(unsafe { LoadTarget::new_object(Some(ty)) })
    }

    fn read_object(&mut self, new_object: LoadTarget) -> Result<Object> {
        // SAFETY: the root is a new object that nothing else owns.
        self.load(new_object).map(|root| unsafe { Object::from_raw(root.ty, root.address) })
    }

    /// Like [`Reader::read_as`], but gives the address of the `ty`, for C++ to `delete`.
    ///
    /// # Safety
    /// The stream is trusted: see [`Reader`].
    #[inline(always)]
    pub unsafe fn read_raw(&mut self, ty: Type) -> Result<*mut u8> {
        // SAFETY: the stream is trusted.
        let Loaded { address, offset, .. } =
            self.load(unsafe { LoadTarget::new_object(Some(ty)) })?;
        Ok(address.wrapping_add(offset))
    }

    /// Loads the next graph in place. The target's old value is destroyed once the new one is complete.
    ///
    /// # Safety
    /// The stream is trusted: see [`Reader`]. Nothing may depend on the target's old value.
    pub unsafe fn read_into(&mut self, target: Mut) -> Result<()> {
        // SAFETY: a `Mut` is a live object of its type.
        let object = unsafe { metart::itanium::dynamic_type(target.ty(), target.address()) };
        let ty = object.ty;
        if !object.is_exact {
            return Err(error!(
                Mismatch,
                "cannot load into this `{ty}`: its real class has no meta object"
            ));
        }
        // SAFETY: the stream is trusted, and this is the complete object, whose value may go.
        self.load(unsafe { LoadTarget::in_place(ty, object.address) }).map(drop)
    }
}

/// A stream of one graph.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn dump(root: Ref) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    // SAFETY: the object is valid, and its graph is unchanged until this returns.
    unsafe { writer.write(root) }.and_then(move |()| writer.close())?;
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// Replaces the file at `path` with a stream of one graph, or else leaves it as it was.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn save_file(path: impl AsRef<Path>, root: Ref) -> Result<()> {
    let mut writer = Writer::create(path)?;
    // SAFETY: the object is valid, and its graph is unchanged until this returns.
    unsafe { writer.write(root) }.and_then(|()| writer.close())
}

/// The root of a stream that is exactly one graph and an intact end.
///
/// # Safety
/// The stream is trusted: see [`Reader`].
pub unsafe fn load(bytes: &[u8]) -> Result<Object> {
    // SAFETY: the stream is trusted.
    unsafe { Reader::of_one(bytes).read() }
}

/// Like [`load`], for a root that must be a `ty` or derive from it.
///
/// # Safety
/// The stream is trusted: see [`Reader`].
pub unsafe fn load_as(bytes: &[u8], ty: Type) -> Result<Object> {
    // SAFETY: the stream is trusted.
    unsafe { Reader::of_one(bytes).read_as(ty) }
}

/// Like [`load`], in place.
///
/// # Safety
/// As for [`Reader::read_into`].
pub unsafe fn load_into(bytes: &[u8], target: Mut) -> Result<()> {
    // SAFETY: the stream is trusted, and nothing depends on the target's old value.
    unsafe { Reader::of_one(bytes).read_into(target) }
}

/// Like [`load`], from a file.
///
/// # Safety
/// The stream is trusted: see [`Reader`].
pub unsafe fn load_file(path: impl AsRef<Path>) -> Result<Object> {
    let name = path.as_ref().display();
    let bytes = std::fs::read(&path).map_err(|cause| io(format_args!("read {name}"), cause))?;
    // SAFETY: the stream is trusted.
    unsafe { load(&bytes) }.map_err(|error| error.context(name))
}

/// A deep copy: what saving and loading would give.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn clone(root: Ref) -> Result<Object> {
    // SAFETY: the object is valid and unchanging, so a stream that was made of it can be trusted.
    unsafe { load_as(&dump(root)?, root.most_derived().ty()) }
}

/// Encodes two graphs and gives them to `action`, unless their bytes are the same.
///
/// # Safety
/// As for [`Writer::write`].
unsafe fn unless_same<T>(objects: [Ref; 2], action: fn(&Graph, &Graph) -> T) -> Result<Option<T>> {
    let encode = |object| {
        // SAFETY: the object is valid, and its graph is unchanged until this returns.
        let root = unsafe { WriteContext::of_thread().root(object, Purpose::Compare) }?;
        write::encode(&[root], Purpose::Compare)
    };
    let (left, right) = (encode(objects[0])?, encode(objects[1])?);
    if left == right {
        return Ok(None);
    }
    with_graph(&left, |left| with_graph(&right, |right| Ok(Some(action(left, right)))))
}

/// Whether two graphs have the same values and the same shape. Numbers are compared bit for bit,
/// hashed containers in any order, and fields with `skip` or `compare = false` not at all.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn equal(left: Ref, right: Ref) -> Result<bool> {
    // SAFETY: both objects are valid, and their graphs are unchanged until this returns.
    unsafe { unless_same([left, right], compare::equal) }.map(|it| it.unwrap_or(true))
}

/// The paths at which two graphs are not [`equal`].
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn diff(left: Ref, right: Ref) -> Result<Vec<Difference>> {
    // SAFETY: both objects are valid, and their graphs are unchanged until this returns.
    unsafe { unless_same([left, right], compare::diff) }.map(Option::unwrap_or_default)
}

/// Every value that [`equal`] would compare, from named roots, with no address in it.
///
/// An object in `names` goes by its name if a pointer leads to it. What cannot be saved is
/// [`Leaf::Unknown`], as is a pointer that is plainly wild. A long array of numbers becomes digests.
///
/// # Safety
/// Nothing changes the objects meanwhile.
pub unsafe fn snapshot(roots: &[(&str, Ref)], names: &[(&str, Ref)]) -> Result<Vec<PathValue>> {
    let (mut values, mut heap) = (Vec::new(), Heap::new());
    let (mut objects, mut ids) = (Vec::<Root>::new(), HashMap::default());
    let (mut root_ids, mut name_ids) = (Vec::new(), Vec::new());
    for (is_root, list, list_ids) in [(true, roots, &mut root_ids), (false, names, &mut name_ids)] {
        for &(name, object) in list {
            if !heap.is_object(object.ty(), object.address().addr()) {
                let value = Leaf::Unknown("it is uninitialised or dangles".into());
                values.extend(is_root.then(|| PathValue {
                    path: name.into(),
                    value,
                    is_public: true,
                }));
                continue;
            }
            // SAFETY: the object's own bytes can be read, and a snapshot checks all that they lead to.
            let root = unsafe { WriteContext::of_thread().root(object, Purpose::Snapshot) }?;
            let id = *ids.entry((root.address(), root.layout().index)).or_insert_with(|| {
                objects.push(root);
                objects.len() as u32
            });
            list_ids.push((id, name));
        }
    }
    if !root_ids.is_empty() {
        let bytes = write::encode(&objects, Purpose::Snapshot)?;
        values.extend(with_graph(&bytes, |it| {
            Ok(inspect::paths::snapshot(it, &root_ids, &name_ids))
        })?);
    }
    Ok(values)
}
