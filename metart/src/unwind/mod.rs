//! Reads the stack as the unwinder would, to learn what a throw would do before making it.
//!
//! Invariant: where the evidence is missing, a throw counts as unsafe.

mod code;
mod image;
mod lsda;

use crate::module::libraries::library_at;
use code::{Callee, Function};
use image::Image;
use lsda::{Action, CallSite};
use std::ffi::{c_int, c_void};

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        state: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
    fn _Unwind_GetLanguageSpecificData(context: *mut c_void) -> *const u8;
}

/// A function that waits for a call to return.
struct Frame {
    /// An address within the call instruction.
    call: usize,
    stack_pointer: usize,
    function: usize,
    lsda: *const u8,
}

/// This thread's frames, innermost first, as far as unwind tables lead.
fn frames() -> Vec<Frame> {
    unsafe extern "C" fn visit(context: *mut c_void, frames: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame's context, and the vector below.
        unsafe {
            let Some(call) = _Unwind_GetIP(context).checked_sub(1) else { return 1 };
            (*frames.cast::<Vec<Frame>>()).push(Frame {
                call,
                stack_pointer: _Unwind_GetCFA(context),
                function: _Unwind_GetRegionStart(context),
                lsda: _Unwind_GetLanguageSpecificData(context),
            });
        }
        0
    }
    let mut frames = Vec::new();
    // SAFETY: `frames` outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut frames).cast()) };
    // The last frame may have no table, and then repeats the one before it.
    frames.retain(|it: &Frame| Function::at(it.call).is_some());
    frames
}

/// The one function of ours that has no handler and may be unwound.
pub static TRANSPARENT: std::sync::OnceLock<usize> = std::sync::OnceLock::new();

/// What a frame does with an exception.
#[derive(PartialEq)]
enum Reaction {
    Passes,
    Catches,
    /// It would end the program, or skip code that has to run.
    Blocks,
}

impl Frame {
    /// `None` if it has a table in which the call is missing, as GCC writes `noexcept`.
    fn call_site(&self) -> Option<CallSite> {
        match self.lsda.is_null() {
            true => Some(CallSite::default()),
            // SAFETY: the unwinder gave this table for the function, which is running.
            false => unsafe { lsda::call_site(self.lsda, self.function, self.call) },
        }
    }

    /// `types` are the mangled names of the exception's class and its bases.
    fn reaction(&self, types: &[&str]) -> Reaction {
        let (Some(site), Some(image), Some(function)) =
            (self.call_site(), Image::at(self.call), Function::at(self.call))
        else {
            return Reaction::Blocks;
        };
        if site.is_guard() {
            return Reaction::Catches;
        }
        if TRANSPARENT.get() == Some(&self.function) {
            return Reaction::Passes;
        }
        if self.lsda.is_null() && (!image.uses_exceptions || image.is_c_function(self.function)) {
            return Reaction::Blocks;
        }
        let Some(pad) = site.landing_pad else { return Reaction::Passes };
        let calls = function.calls(&image);
        let count = |callee| calls.iter().filter(|it| **it == callee).count();
        let first = |among| function.first_call(&image, pad, among);
        // GCC ends a landing pad so, where a `try` block or an inlined call lies in a `noexcept` function.
        let terminates = calls.contains(&Callee::Terminate)
            && first(&[Callee::Terminate, Callee::Resume]) != Some(Callee::Resume);
        // libstdc++ passes a thread's cancellation on from a handler of its own, as in `std::async`.
        let is_cancellation = |it: &&Action| matches!(it, Action::Catch(info) if info.mangled() == "N10__cxxabiv115__forced_unwindE");
        let cancellations = site.actions.iter().filter(is_cancellation).count();
        let chosen = site.actions.iter().position(|action| match action {
            Action::Catch(info) => types.contains(&info.mangled()),
            Action::CatchAll | Action::Specification => true,
        });
        let is_caught = match chosen.map(|at| (at, &site.actions[at])) {
            Some((_, Action::Specification)) => return Reaction::Blocks,
            // Clang writes `noexcept` as a handler for everything, whose code alone gives it away.
            Some((earlier, Action::CatchAll)) if calls.contains(&Callee::ClangTerminate) => {
                let start = first(&[Callee::ClangTerminate, Callee::BeginCatch]);
                if count(Callee::BeginCatch) + cancellations <= earlier
                    || start != Some(Callee::BeginCatch)
                {
                    return Reaction::Blocks;
                }
                true
            }
            other => other.is_some(),
        };
        // So does a `catch (...)` after the handler that is chosen, as a rule.
        let later = chosen.map_or(&[][..], |at| &site.actions[at + 1..]);
        let passes_others = later.iter().any(|it| matches!(it, Action::CatchAll));
        let rethrows = count(Callee::Rethrow) > cancellations + usize::from(passes_others);
        match is_caught && !rethrows {
            true => Reaction::Catches,
            false if terminates => Reaction::Blocks,
            false => Reaction::Passes,
        }
    }
}

/// Whether an exception would reach a guard or a handler, with every destructor on its way run.
/// It starts in the frame that holds the address `thrower`. `types` are the mangled names of its class
/// and bases.
pub fn would_be_caught(thrower: usize, types: &[&str]) -> bool {
    let frames = frames();
    let (inner, outer) = frames.split_at(frames.partition_point(|it| it.stack_pointer <= thrower));
    let can_throw = |it: &Frame| Image::at(it.call).is_some_and(|image| image.uses_exceptions);
    let mut reactions = outer.iter().map(|it| it.reaction(types));
    inner.last().is_some_and(can_throw)
        && reactions.find(|it| *it != Reaction::Passes) == Some(Reaction::Catches)
}

/// Tells the frames of the guards.
fn guard_test() -> impl Fn(&Frame) -> bool {
    let guards: Vec<_> = crate::modules().iter().map(|it| it.descriptor().guard as usize).collect();
    // The guard of a module that was compiled without exceptions has no handler to be known by.
    move |it| guards.contains(&it.function) || it.call_site().is_some_and(|it| it.is_guard())
}

/// How many calls into a library are under way on this thread.
pub fn guard_depth() -> usize {
    let is_guard = guard_test();
    frames().iter().filter(|it| is_guard(it)).count()
}

/// Whether the caller of this runtime is library code that returns to a guard, through no frame of the
/// runtime or of the image that holds the address `other`.
pub fn is_in_library_call(other: usize) -> bool {
    let extent = |address| library_at(address).map_or(0..0, |it| it.extent);
    let (own, other, is_guard) =
        (extent((frames as *const ()).addr()), extent(other), guard_test());
    let outside = frames().into_iter().skip_while(|it| own.contains(&it.call));
    outside
        .take_while(|it| !own.contains(&it.call) && !other.contains(&it.call))
        .any(|it| is_guard(&it))
}
