//! What the program or a shared library shows of the language that its functions were compiled from.

use super::code::Callee;
use crate::module::libraries::{Library, library_at};
use crate::segments_epoch;
use foldhash::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Image {
    /// Without that, it is C or was compiled with `-fno-exceptions`, and would skip its clean-up.
    pub uses_exceptions: bool,
    text: Vec<Range<usize>>,
    /// By the address of the function, or of its slot in the GOT.
    callees: HashMap<usize, Callee>,
    c_functions: HashSet<usize>,
}

const PERSONALITY: &[u8] = b"__gxx_personality_v0";

impl Image {
    /// The image whose code holds `address`, which is running.
    pub fn at(address: usize) -> Option<Arc<Image>> {
        static KNOWN: Mutex<(u64, Vec<Arc<Image>>)> = Mutex::new((0, Vec::new()));
        let (epoch, known) =
            (segments_epoch(), || KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
        let holds = |it: &&Arc<Image>| it.text.iter().any(|it| it.contains(&address));
        let found = Some(known()).filter(|it| it.0 == epoch);
        found.and_then(|it| it.1.iter().find(holds).cloned()).or_else(|| {
            // Not under our lock: this takes the loader's, which a static constructor's caller holds.
            let image = Arc::new(Image::read(&library_at(address)?));
            let mut known = known();
            if known.0 != epoch {
                *known = (epoch, Vec::new());
            }
            known.1.push(image.clone());
            Some(image)
        })
    }

    fn read(library: &Library) -> Image {
        let catches = |it: &crate::Module| {
            it.descriptor().rethrow.is_some_and(|it| library.extent.contains(&(it as usize)))
        };
        let mut image = Image {
            uses_exceptions: crate::modules().iter().any(catches),
            text: library.text.clone(),
            callees: HashMap::default(),
            c_functions: HashSet::default(),
        };
        let mut note = |address, name: &[u8]| {
            image.uses_exceptions |= name == PERSONALITY;
            image.callees.extend(Callee::named(name).map(|it| (address, it)));
        };
        // SAFETY: some of its code is running, so it is mapped.
        unsafe { library.relocations() }.for_each(|it| note(it.slot, it.name.to_bytes()));
        // SAFETY: likewise.
        for (address, name) in unsafe { library.unmangled_functions() } {
            note(address, &name);
            image.c_functions.insert(address);
        }
        image
    }

    /// Up to `size` bytes at `address`, and none if that is not in its code.
    pub fn code(&self, address: usize, size: usize) -> &[u8] {
        let Some(text) = self.text.iter().find(|it| it.contains(&address)) else { return &[] };
        let first = std::ptr::with_exposed_provenance(address);
        // SAFETY: the segment is readable, and stays mapped while a frame of its code is examined.
        unsafe { std::slice::from_raw_parts(first, size.min(text.end - address)) }
    }

    pub fn callee(&self, address: usize) -> Option<Callee> {
        self.callees.get(&address).copied()
    }

    /// Whether the function that begins here has C's linkage.
    pub fn is_c_function(&self, start: usize) -> bool {
        self.c_functions.contains(&start)
    }
}
