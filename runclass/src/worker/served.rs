//! A worker of `runclass serve`, which holds the objects of proxies and of attached prompts.

use super::{Conditions, Templates, load, native, respond};
use crate::engine::Engine;
use crate::failure::Failure;
use crate::protocol::{self, Printed};
use metart::managed::Handle;
use metart_remote::server::{self, Console, ConsoleReply};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::stdio::{dup2_stderr, dup2_stdout};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::rc::Rc;

/// Of what one statement prints.
const KEPT_BYTES: u64 = 1 << 20;

/// Serves the clients that come on standard input, until that closes.
pub fn serve(modules: &[PathBuf], templates: Templates) -> io::Result<()> {
    let (channel, permit) = (native::take_channel()?, native::permit());
    load(modules, templates, Conditions::default())
        .inspect_err(|it| eprintln!("{it}"))
        .map_err(io::Error::other)?;
    server::work(permit, channel.into(), &|permissions, max_objects| {
        let mut engine = Engine::new(permit, None);
        engine.restrict(permissions, max_objects);
        Box::new(engine)
    });
    Ok(())
}

/// What the library prints meanwhile goes to the client, and not to the server's terminal.
fn capturing(action: impl FnOnce()) -> io::Result<Vec<u8>> {
    let mut file = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
    let (out, error) =
        (io::stdout().as_fd().try_clone_to_owned()?, io::stderr().as_fd().try_clone_to_owned()?);
    native::flush_library_output();
    dup2_stdout(&file).and_then(|()| dup2_stderr(&file))?;
    action();
    native::flush_library_output();
    dup2_stdout(out).and_then(|()| dup2_stderr(error))?;
    let mut printed = Vec::new();
    file.rewind().and_then(|()| file.take(KEPT_BYTES).read_to_end(&mut printed))?;
    Ok(printed)
}

impl Console for Engine {
    fn answer(&mut self, request: &[u8]) -> ConsoleReply {
        let (mut reply, mut outcome) = (Vec::new(), Err(io::ErrorKind::InvalidData.into()));
        let is_whole = protocol::missing(request) == 0;
        let printed = capturing(|| {
            if is_whole {
                outcome = respond(Ok(self), request, &mut reply);
            }
        });
        if let Err(cause) = printed.as_ref().and(outcome.as_ref()) {
            _ = protocol::encode(&Err::<(), _>(Failure::cannot("answer", cause)), &[], &mut reply);
        }
        let (printed, mut bytes) = (printed.unwrap_or_default(), Vec::new());
        metart_remote::encoding::encode(&Printed { printed, reply }, &mut bytes);
        let has_updated = self.take_has_updated();
        ConsoleReply { bytes, statement: outcome.ok().flatten().filter(|_| has_updated) }
    }

    fn bind(&mut self, name: &str, object: Rc<Handle>, is_protected: bool) {
        self.share(&protocol::variable_for(name), object, is_protected);
    }
}
