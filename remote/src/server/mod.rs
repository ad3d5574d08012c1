//! The server's half of remote objects.
//!
//! ```text
//! client ──Unix socket────────────────────────────────▶ worker ──▶ objects
//! client ──▶ broker ──▶ relay ──socket pair──────────▶ worker
//!                         pool: starts workers, hands them sockets, and tells how they ended
//! ```
//!
//! Invariant: no code of the library runs in the server's own process. A client has a worker of its
//! own, unless it joins one that holds a published object.

mod control;
mod objects;
mod observers;
mod pool;
mod relay;
mod worker;

pub use crate::protocol::GREETING;
pub use control::Limits;
pub use pool::{Place, Pool, describe_exit};
pub use relay::listen;
pub use worker::{Console, ConsoleReply, work};
