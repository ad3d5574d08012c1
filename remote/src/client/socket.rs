//! A client's frames on a Unix socket, whose other end the worker itself holds.

use super::transport::{Deadline, Failure, Transport};
use crate::error::error;
use crate::protocol::frames::Frames;
use crate::protocol::{Fault, Welcome, greeting};
use crate::{encoding, poll};
use metart::{Error, Result};
use rustix::net::{SendFlags, send};
use std::os::unix::net::UnixStream;
use std::path::Path;

pub struct Socket(Frames);

impl Socket {
    pub fn open(path: &Path, key: Option<&str>, deadline: &Deadline) -> Result<(Socket, Welcome)> {
        let connect = || {
            let stream = UnixStream::connect(path)?;
            send(&stream, greeting(key).as_bytes(), SendFlags::NOSIGNAL)?;
            Ok(stream)
        };
        let mut socket = Socket(Frames::new(connect().map_err(|cause: std::io::Error| {
            let cure = "is `runclass serve` listening there?";
            error!(Disconnected, "cannot connect to {}: {cause}; {cure}", path.display())
        })?));
        let welcome = encoding::decode::<Result<Welcome, Fault>>(&socket.receive(0, deadline)?);
        Ok((socket, welcome??))
    }

    /// Skips the replies to earlier requests, which have come too late.
    fn receive(&mut self, wanted: u64, deadline: &Deadline) -> Result<Vec<u8>, Failure> {
        let frames = &mut self.0;
        loop {
            // If the server has gone, what it said last is still to be read.
            _ = frames.flush();
            poll::until_ready(&mut [frames.interest(true)], Some(deadline.next_wait()?));
            let filled = frames.fill();
            while let Some((number, message)) = frames.take() {
                if number == wanted {
                    return Ok(message.to_vec());
                } else if number == 0 {
                    let reason =
                        encoding::decode::<Fault>(message).map_or_else(|it| it, Error::from);
                    return Err(Failure::Lasting(reason));
                }
            }
            if filled.is_err() {
                return Err(Failure::Lasting(error!(
                    Disconnected,
                    "the server has gone, and its objects with it"
                )));
            }
        }
    }
}

impl Transport for Socket {
    fn exchange(
        &mut self,
        number: u64,
        request: &[u8],
        deadline: &Deadline,
    ) -> Result<Vec<u8>, Failure> {
        self.0.queue(number, request);
        self.receive(number, deadline)
    }

    fn notify(&mut self, message: &[u8]) -> bool {
        let has_room = self.0.flush().is_ok() && self.0.backlog() == 0;
        if has_room {
            self.0.queue(0, message);
            _ = self.0.flush();
        }
        has_room
    }

    /// A forked child may hold the socket too, so closing ours would not do.
    fn close(self: Box<Self>) {
        _ = self.0.stream.shutdown(std::net::Shutdown::Both);
    }
}
