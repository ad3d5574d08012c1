//! Records a session as a log, and replays a log in a new session.

mod draft;
mod rerun;

pub use draft::{Draft, check_target};
pub use rerun::{Replay, Verdict, finish, record, record_observed, replay, update};
