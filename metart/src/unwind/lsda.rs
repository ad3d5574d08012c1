//! Reads a function's language-specific data area: the table of its calls, and of their handlers.

use crate::abi;
use crate::itanium::TypeInfo;

pub enum Action {
    Catch(TypeInfo),
    CatchAll,
    /// `throw(...)`, from before C++17.
    Specification,
}

/// What happens when one call throws.
#[derive(Default)]
pub struct CallSite {
    pub landing_pad: Option<usize>,
    /// In the order in which they are tried.
    pub actions: Vec<Action>,
}

impl CallSite {
    /// Whether the call is one of ours into a library.
    pub fn is_guard(&self) -> bool {
        matches!(self.actions.first(), Some(Action::Catch(it)) if it.mangled().ends_with(abi::GUARD_TYPE))
    }
}

const OMITTED: u8 = 0xff;
const RELATIVE: u8 = 0x10;
const INDIRECT: u8 = 0x80;

/// A place in a table that the compiler wrote. The methods trust that table to be well formed.
struct Cursor(*const u8);

impl Cursor {
    unsafe fn read<T>(&mut self) -> T {
        let at = self.0;
        self.0 = at.wrapping_add(size_of::<T>());
        // SAFETY: the table holds a `T` here.
        unsafe { at.cast::<T>().read_unaligned() }
    }

    unsafe fn leb128(&mut self, is_signed: bool) -> usize {
        let (mut value, mut shift) = (0usize, 0);
        loop {
            // SAFETY: the table holds a whole number here.
            let byte: u8 = unsafe { self.read() };
            value |= usize::from(byte & 0x7f).unbounded_shl(shift);
            shift += 7;
            if byte < 0x80 {
                let is_negative = is_signed && byte & 0x40 != 0;
                return value | if is_negative { usize::MAX.unbounded_shl(shift) } else { 0 };
            }
        }
    }

    /// A value in one of DWARF's `DW_EH_PE` encodings.
    unsafe fn encoded(&mut self, encoding: u8) -> Option<usize> {
        let at = self.0.expose_provenance();
        // SAFETY: the table holds such a value here, and an indirect one leads to a pointer.
        unsafe {
            let value = match encoding & 0xf {
                0 | 4 | 12 => self.read(),
                1 => self.leb128(false),
                3 => self.read::<u32>() as usize,
                9 => self.leb128(true),
                11 => self.read::<i32>() as usize,
                _ => return None,
            };
            let value = match encoding & 0x70 {
                _ if value == 0 => return Some(0),
                0 => value,
                RELATIVE => at.wrapping_add(value),
                _ => return None,
            };
            let is_indirect = encoding & INDIRECT != 0;
            Some(if is_indirect { *std::ptr::with_exposed_provenance(value) } else { value })
        }
    }
}

/// The entry for the call at the address `call`. `None` if there is none, or if it cannot be read.
///
/// # Safety
/// `table` belongs to the function that begins at `function`, which stays loaded.
pub unsafe fn call_site(table: *const u8, function: usize, call: usize) -> Option<CallSite> {
    let mut cursor = Cursor(table);
    // SAFETY: each read follows the table's format, within the lengths that it gives.
    unsafe {
        let pads = match cursor.read() {
            OMITTED => function,
            encoding => cursor.encoded(encoding)?,
        };
        let type_encoding: u8 = cursor.read();
        let distance = if type_encoding == OMITTED { 0 } else { cursor.leb128(false) };
        let types = cursor.0.wrapping_add(distance);
        let (encoding, length) = (cursor.read(), cursor.leb128(false));
        let actions = cursor.0.wrapping_add(length);
        while cursor.0 < actions {
            let (start, length) = (function + cursor.encoded(encoding)?, cursor.encoded(encoding)?);
            let (pad, action) = (cursor.encoded(encoding)?, cursor.leb128(false));
            if (start..start + length).contains(&call) {
                let first = action.checked_sub(1).map(|it| actions.wrapping_add(it));
                let actions = chain(first, types, type_encoding)?;
                return Some(CallSite { landing_pad: (pad != 0).then_some(pads + pad), actions });
            }
        }
    }
    None
}

/// # Safety
/// `next` is an action's record, in the table whose types end at `types`.
unsafe fn chain(
    mut next: Option<*const u8>,
    types: *const u8,
    encoding: u8,
) -> Option<Vec<Action>> {
    let entry_size = if matches!(encoding & 0xf, 3 | 11) { 4 } else { 8 };
    let mut actions = Vec::new();
    while let Some(mut cursor) = next.map(Cursor) {
        // SAFETY: a record is a filter and the distance to the next, and a filter counts types from their end.
        unsafe {
            let filter = cursor.leb128(true) as isize;
            let (link, distance) = (cursor.0, cursor.leb128(true));
            next = (distance != 0).then(|| link.wrapping_add(distance));
            if filter < 0 {
                actions.push(Action::Specification);
            } else if filter > 0 {
                let info = Cursor(types.wrapping_offset(-filter * entry_size)).encoded(encoding)?;
                let info = TypeInfo::new(std::ptr::with_exposed_provenance(info));
                actions.push(info.map_or(Action::CatchAll, Action::Catch));
            }
        }
    }
    Some(actions)
}
