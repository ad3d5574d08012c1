//! The interface for Rust.

use crate::{PERMIT, load_depot};
use metart::{Arg, ErrorKind, Result};
use metart_remote::{events, replica};
use metart_tests::Scratch;
use rustix::event::{PollFd, PollFlags, poll};
use std::sync::mpsc;
use std::time::Duration;

#[test]
fn calls_parts_locks_and_events() -> Result<()> {
    let ((_turn, class), scratch) = (load_depot(), Scratch::awkward());
    let path = scratch.join("depot.db");
    let a = replica::open(PERMIT, &path, class, ("north", 3))?;
    let b = replica::open(PERMIT, &path, class, ())?;
    let (sender, updates) = mpsc::channel();
    let _observer =
        b.observe(move |update| sender.send(update.to_string()).map_err(metart::Error::foreign))?;

    let lock = a.lock(replica::DEFAULT_LEASE)?;
    let top = a.call("stack", ("tea", 2))?.into_reference()?;
    top.get("spot")?.into_reference()?.set("x", 7)?;
    lock.release()?;
    b.get("weights")?.into_reference()?.insert(None, &Arg::from(1.5).into())?;
    let found = b.call("find", ("tea",))?.into_reference()?;
    assert_eq!(found.get("spot")?.into_reference()?.get("x")?.get::<i32>()?, 7);
    assert_eq!(a.get("weights")?.get::<Vec<f64>>()?, [1.5]);
    assert_eq!(a.reader().call("add", (1,)).err().unwrap().kind(), ErrorKind::Const);

    poll(&mut [PollFd::new(&events::descriptor()?, PollFlags::IN)], None).unwrap();
    assert_eq!(events::poll(Some(Duration::ZERO))?, 3);
    let updates = Vec::from_iter(updates.try_iter());
    assert_eq!([&updates[0], &updates[2]], ["1: call stack(\"tea\", 2)", "3: insert weights(1.5)"]);
    Ok(())
}
