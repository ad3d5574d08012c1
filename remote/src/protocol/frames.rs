//! Numbered messages on a Unix socket. A frame is a length of 4 bytes, a number of 8, and the message.
//!
//! Invariant: nothing here blocks, so a peer that stalls holds up nobody else.

use crate::encoding;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use serde::Serialize;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

const HEADER_LEN: usize = 12;
const READ_LEN: usize = 1 << 16;
/// A buffer that has grown past this is freed once it is empty.
const KEPT_LEN: usize = 1 << 20;

pub struct Frames<S = UnixStream> {
    pub stream: S,
    received: Vec<u8>,
    /// How much of `received` has been taken.
    taken: usize,
    unsent: Vec<u8>,
    /// How much of `unsent` has gone since.
    sent: usize,
}

fn empty(buffer: &mut Vec<u8>, used: &mut usize) {
    if *used == buffer.len() {
        buffer.clear();
        buffer.shrink_to(KEPT_LEN);
        *used = 0;
    }
}

pub fn encoded(data: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    encoding::encode(data, &mut bytes);
    bytes
}

impl<S: AsFd> Frames<S> {
    pub fn new(stream: S) -> Frames<S> {
        Frames { stream, received: Vec::new(), taken: 0, unsent: Vec::new(), sent: 0 }
    }

    pub fn queue(&mut self, number: u64, message: &[u8]) {
        self.unsent.extend((message.len() as u32).to_le_bytes());
        self.unsent.extend(number.to_le_bytes());
        self.unsent.extend_from_slice(message);
    }

    /// How many bytes wait to be sent.
    pub fn backlog(&self) -> usize {
        self.unsent.len() - self.sent
    }

    /// Sends as much as the socket takes.
    pub fn flush(&mut self) -> io::Result<()> {
        while self.backlog() > 0 {
            match send(
                &self.stream,
                &self.unsent[self.sent..],
                SendFlags::DONTWAIT | SendFlags::NOSIGNAL,
            ) {
                Ok(len) => self.sent += len,
                Err(Errno::AGAIN) => return Ok(()),
                Err(Errno::INTR) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        empty(&mut self.unsent, &mut self.sent);
        Ok(())
    }

    /// Reads once, and returns whether more may be waiting. The peer's end is an error.
    pub fn fill(&mut self) -> io::Result<bool> {
        empty(&mut self.received, &mut self.taken);
        if self.taken > KEPT_LEN {
            self.received.drain(..std::mem::take(&mut self.taken));
        }
        self.received.reserve(READ_LEN);
        let room = self.received.capacity() - self.received.len();
        match recv(
            &self.stream,
            rustix::buffer::spare_capacity(&mut self.received),
            RecvFlags::DONTWAIT,
        ) {
            Ok((0, _)) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok((len, _)) => Ok(len == room),
            Err(Errno::AGAIN) => Ok(false),
            Err(Errno::INTR) => Ok(true),
            Err(cause) => Err(cause.into()),
        }
    }

    /// The length of the next message, as soon as that is known.
    pub fn next_len(&self) -> Option<usize> {
        Some(u32::from_le_bytes(*self.received[self.taken..].first_chunk()?) as usize)
    }

    pub fn has_frame(&self) -> bool {
        self.next_len().is_some_and(|len| self.received.len() - self.taken >= HEADER_LEN + len)
    }

    /// The number and the message of the next frame, if all of it has come.
    pub fn take(&mut self) -> Option<(u64, &[u8])> {
        let len = self.next_len().filter(|_| self.has_frame())?;
        let (header, rest) = self.received[self.taken..].split_at(HEADER_LEN);
        self.taken += HEADER_LEN + len;
        Some((u64::from_le_bytes(*header.last_chunk()?), &rest[..len]))
    }

    /// What to wait for: room if there is a backlog, and input if `reads`.
    pub fn interest(&self, reads: bool) -> PollFd<'_> {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, reads);
        flags.set(PollFlags::OUT, self.backlog() > 0);
        PollFd::new(&self.stream, flags)
    }
}

/// Sends a frame 0 if there is room for it. The peer may have gone.
pub fn announce(stream: UnixStream, data: &impl Serialize) -> UnixStream {
    let mut frames = Frames::new(stream);
    frames.queue(0, &encoded(data));
    _ = frames.flush();
    frames.stream
}
