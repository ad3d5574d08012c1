//! The state of one pass over a graph's values. `values` and `pointers` have the code for each kind.
//!
//! Discovery keeps no record of where in the body each container and field lies. When that is needed,
//! a *rescan* runs the same code over the same entries again, and only counts the bytes.

use super::output::Output;
use super::search::Findings;
use crate::format::tables::{Run, Runs};
use crate::write::sink::Io;
use crate::write::state::SaveState;
use crate::write::targets::flag;
use foldhash::HashMap;
use metart::layout::{Member, Op};

/// With `RESCAN` it gives out no ids, and does its `job` instead.
pub struct Encoder<'a, const RESCAN: bool> {
    pub out: Output<'a>,
    pub state: &'a mut SaveState,
    /// A raw pointer has been followed, so the bytes being read may never have been an object. Strings
    /// and containers are then checked before their elements are read.
    pub is_checking: bool,
    /// Is added to the claim of every pointer that is written.
    pub claim: u16,
    pub job: Option<RescanJob<'a>>,
    /// The innermost field that is being encoded. Only [`RescanJob::FindValues`] tracks it.
    pub field: Option<LiveField>,
}

pub enum RescanJob<'a> {
    /// Search the elements of each string and container for targets.
    SearchContainers(&'a mut Findings),
    /// Find the live value at each of these positions in the body.
    FindValues(&'a mut HashMap<usize, Option<LiveValue>>),
}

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

impl<'a, const RESCAN: bool> Encoder<'a, RESCAN> {
    #[inline(always)]
    pub fn new(out: Output<'a>, state: &'a mut SaveState) -> Self {
        Encoder { out, state, is_checking: false, claim: 0, job: None, field: None }
    }

    /// What the search has found so far, if that is the job.
    #[inline(always)]
    pub fn findings(&mut self) -> Option<&mut Findings> {
        match &mut self.job {
            Some(RescanJob::SearchContainers(findings)) if RESCAN => Some(findings),
            _ => None,
        }
    }

    /// Records the value that comes next, if it is wanted. A part replaces the value around it.
    #[inline(always)]
    pub fn record_value(&mut self, op: Op, address: *mut u8) {
        if let (true, Some(RescanJob::FindValues(values))) = (RESCAN, &mut self.job)
            && let Some(wanted) = values.get_mut(&self.out.position())
        {
            *wanted = Some(LiveValue { op, address, field: self.field });
        }
    }
}

/// Rescans the entries in the order of the body, for as long as `goes_on`.
pub fn rescan(state: &mut SaveState, job: RescanJob, goes_on: impl Fn(&SaveState) -> bool) {
    let (mut nowhere, mut buffer) = (Io(std::io::sink()), Vec::new());
    let mut out = Output::new(&mut nowhere, &mut buffer, 0, false);
    out.roll_back();
    let (run_bytes, type_count) = (std::mem::take(&mut state.runs.bytes), state.types.len());
    let runs = Runs::new(&run_bytes, type_count).map(|run| run.expect("discovery wrote them"));
    let mut encoder = Encoder::<true> { job: Some(job), ..Encoder::new(out, state) };
    for id in [Run::ROOT].into_iter().chain(runs).flat_map(Run::ids) {
        if !goes_on(encoder.state) {
            break;
        }
        encoder.state.current = id;
        let entry = encoder.state.targets[id];
        encoder.is_checking = entry.is(flag::CHECKED);
        if let Some(findings) = encoder.findings() {
            findings.is_sealed =
                entry.is(flag::OUT_OF_LINE) && findings.sealed.contains(&entry.address.addr());
        }
        encoder.entry(id);
    }
    state.runs.bytes = run_bytes;
}
