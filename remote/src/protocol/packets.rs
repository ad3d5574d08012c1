//! Frames over NATS, where a message may be lost, and may not be large.
//!
//! Invariant: a client may send any packet again. The server tells repeats by the frame's number.

use serde::{Deserialize, Serialize};

/// A piece of a frame's message.
#[derive(Debug, Serialize, Deserialize)]
pub struct Part {
    pub number: u64,
    pub offset: usize,
    /// Of the whole message.
    pub len: usize,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Part {
    /// As much from `offset` on as one of the broker's messages holds.
    pub fn of(number: u64, message: &[u8], offset: usize, max_payload: usize) -> Part {
        const OVERHEAD: usize = 64;
        let rest = message.get(offset..).unwrap_or_default();
        let bytes = rest[..rest.len().min(max_payload.saturating_sub(OVERHEAD).max(1))].to_vec();
        Part { number, offset, len: message.len(), bytes }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToServer {
    /// The last part of a request is answered by the first of its reply.
    Request(Part),
    /// Asks for a later part of a reply.
    Fetch {
        number: u64,
        offset: usize,
    },
    /// A frame 0.
    Notice(#[serde(with = "serde_bytes")] Vec<u8>),
    Heartbeat,
    Close,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToClient {
    /// It answers a greeting with the session's subject, and a frame 0.
    Session(String, #[serde(with = "serde_bytes")] Vec<u8>),
    Received,
    Reply(Part),
    /// The session has ended, or is refused.
    Ended(super::Fault),
}

/// Where the servers of a name take greetings. With a key, only the one that has that object does.
pub fn greeting_subject(name: &str, key: Option<&str>) -> String {
    key.map_or_else(
        || format!("metart.{name}.connect"),
        |key| format!("metart.{name}.object.{key}"),
    )
}
