//! What a pool and one of its workers say to each other, on a socket that keeps messages apart.

use crate::encoding;
use crate::permissions::Permissions;
use crate::protocol::Fault;
use crate::protocol::frames::encoded;
use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// In bytes, of a request or a reply.
    pub message: usize,
    /// That one client holds, and that are published.
    pub objects: usize,
    pub clients: usize,
    /// A call that runs longer ends its worker.
    pub time: Option<Duration>,
    /// A client over NATS that is silent for so long has left.
    pub lease: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToWorker {
    /// A new client, whose socket comes with it.
    Join(Permissions, Limits),
    /// The answer to a claim or a withdrawal.
    Done(Result<(), Fault>),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToPool {
    /// Clients that greet with this key are to join this worker.
    Claim(String),
    Withdraw(String),
    /// A call has run past the time limit.
    Overdue,
}

pub fn pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

pub fn send(
    channel: BorrowedFd,
    message: &impl Serialize,
    socket: Option<BorrowedFd>,
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut extra, bytes) = (SendAncillaryBuffer::new(&mut space), encoded(message));
    if socket.is_some() {
        extra.push(SendAncillaryMessage::ScmRights(socket.as_slice()));
    }
    retry_on_intr(|| sendmsg(channel, &[IoSlice::new(&bytes)], &mut extra, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// Waits for a message. There is none once the other side has gone.
pub fn receive<T: DeserializeOwned>(channel: BorrowedFd) -> Option<(T, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut extra, mut bytes) = (RecvAncillaryBuffer::new(&mut space), [0; 4096]);
    let read = || {
        recvmsg(channel, &mut [IoSliceMut::new(&mut bytes)], &mut extra, RecvFlags::CMSG_CLOEXEC)
    };
    let len = retry_on_intr(read).ok()?.bytes;
    let socket = extra.drain().find_map(|it| match it {
        RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
        _ => None,
    });
    Some((encoding::decode(&bytes[..len]).ok()?, socket))
}
