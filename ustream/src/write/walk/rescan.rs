//! Walks the entries again and only counts their bytes, to learn where in the body each container
//! and each field lies. So the first walk need keep no record of either.

use super::Walker;
use super::output::{Destination, Output};
use super::search::Search;
use crate::Io;
use crate::format::tables::Run;
use crate::write::state::SaveState;
use crate::write::targets::flag;
use foldhash::HashMap;
use metart::layout::{Member, Op, Role};

/// A field of a live object.
#[derive(Clone, Copy)]
pub struct LiveField {
    pub member: &'static Member,
    pub address: *mut u8,
    /// It is a member of a union, whose offset says nothing of where its class begins.
    pub is_in_union: bool,
}

/// A value in a live object, and the innermost field that it is part of.
#[derive(Clone, Copy)]
pub struct LiveValue {
    pub op: Op,
    pub address: *mut u8,
    pub field: Option<LiveField>,
}

/// By the positions in the body that are asked about.
pub type LiveValues = HashMap<usize, Option<LiveValue>>;

impl Walker<'_, true> {
    /// # Safety
    /// The graph that `state` last discovered is unchanged.
    pub unsafe fn rescan(
        state: &mut SaveState,
        search: Option<&mut Search>,
        values: Option<&mut LiveValues>,
        goes_on: impl Fn(&SaveState) -> bool,
    ) {
        let (mut nowhere, mut buffer) = (Io(std::io::sink()), Vec::new());
        let mut out = Output::new(Destination::Stream(&mut nowhere), &mut buffer, 0, false);
        out.begin(None);
        out.take_back();
        let bytes = std::mem::take(&mut state.runs.bytes);
        let mut runs = crate::format::tables::Runs::new(&bytes, state.types.len());
        let mut walker = Walker::<true> { search, values, ..Walker::new(out, state) };
        let runs = std::iter::successors(Some(Run::ROOT), |_| {
            runs.read().expect("it has just written them")
        });
        for id in runs.flat_map(Run::ids) {
            if !goes_on(walker.state) {
                break;
            }
            let entry = walker.state.targets[id];
            (walker.state.current, walker.is_checking) = (id, entry.is(flag::CHECKED));
            // SAFETY: the first walk has read the same entry in the same way.
            unsafe {
                match entry.pointee().role {
                    Role::Elements(_) => walker.buffer_entry(id),
                    _ => walker.run_layout(entry.pointee().layout, entry.address, 0),
                }
            }
        }
        state.runs.bytes = bytes;
    }
}

impl<const RESCAN: bool> Walker<'_, RESCAN> {
    /// Notes the value that comes next, if it is asked about. A part overrules the value around it.
    #[inline(always)]
    pub fn note(&mut self, op: Op, address: *mut u8) {
        if let (true, Some(values)) = (RESCAN, &mut self.values)
            && let Some(wanted) = values.get_mut(&self.out.position())
        {
            *wanted = Some(LiveValue { op, address, field: self.field });
        }
    }
}
