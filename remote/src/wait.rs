//! Waiting for a file, a broker or another process, in a way that a front end can take part in.

use metart::Result;
use std::sync::OnceLock;
use std::time::Duration;

/// What a front end with a global lock, such as Python, does around a wait.
pub struct Hooks {
    /// Runs the closure once, and lets other threads use handles meanwhile.
    pub unlocked: fn(&mut (dyn FnMut() + Send)),
    /// Fails if the user wants the wait to end, as after Ctrl-C.
    pub check_interrupt: fn() -> Result<()>,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

pub fn set_hooks(hooks: Hooks) {
    HOOKS.get_or_init(|| hooks);
}

/// Runs something that may block, and that touches no handle.
pub fn blocking<T: Send>(action: impl FnOnce() -> T + Send) -> T {
    let Some(hooks) = HOOKS.get() else { return action() };
    let (mut action, mut outcome) = (Some(action), None);
    (hooks.unlocked)(&mut || outcome = action.take().map(|it| it()));
    outcome.expect("the hook runs its closure")
}

pub fn check_interrupt() -> Result<()> {
    HOOKS.get().map_or(Ok(()), |hooks| (hooks.check_interrupt)())
}

pub fn pause(duration: Duration) -> Result<()> {
    blocking(|| std::thread::sleep(duration));
    check_interrupt()
}

/// How long to pause between two looks at something that has been awaited for `waited`.
pub fn backoff(waited: Duration) -> Duration {
    (waited / 8).clamp(Duration::from_micros(20), Duration::from_millis(2))
}
