//! What a server refuses, and how a client learns of it.

use crate::{connect, fails, new_shelf, number, serve, socket};
use metart_remote::{ErrorKind, Proxy};
use metart_tests::{Nats, Scratch, seeds, wait_until};
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

fn on_both(options: &[&str], check: impl Fn(&Scratch, &str)) {
    let nats = Nats::start();
    for is_socket in [true, false] {
        let scratch = Scratch::new();
        let address = if is_socket { socket(&scratch) } else { nats.url("depot") };
        let _server = serve(&scratch, &address, options);
        check(&scratch, &address);
    }
}

#[test]
fn messages_objects_and_clients_are_limited() {
    on_both(&["--max-message=5000", "--max-objects=3", "--max-clients=2"], |_, address| {
        let remote = connect(address).unwrap();
        fails(remote.call("depot::echo", ("x".repeat(6000),)), ErrorKind::Range, "--max-message");
        fails(remote.call("depot::filled", (6000,)), ErrorKind::Range, "--max-message");

        let alive = || remote.get("depot::Crate::alive").unwrap().get::<i32>().unwrap();
        fails(remote.call("depot::crates", (4,)), ErrorKind::Denied, "--max-objects");
        let mut crates: Vec<Proxy> = remote.call("depot::crates", (3,)).unwrap().get().unwrap();
        fails(remote.create("depot::Crate", ()), ErrorKind::Denied, "--max-objects");
        assert_eq!((alive(), number(&crates[0], "weight")), (3, 1));
        crates.pop();
        remote.create("depot::Crate", ()).unwrap();

        let second = connect(address).unwrap();
        fails(connect(address), ErrorKind::Denied, "--max-clients");
        if !address.contains("://") {
            let refused = runclass::Client::connect(address).unwrap().create("depot::Shelf", &[]);
            assert!(refused.unwrap_err().message.contains("--max-clients"));
        }
        drop(second);
        wait_until("its place is free", || connect(address).is_ok());
    });
}

#[test]
fn the_objects_in_a_reply_that_came_too_late_are_freed() {
    on_both(&[], |scratch, address| {
        let remote = connect(address).unwrap();
        let (shelf, patience) = (new_shelf(&remote), remote.timeout());
        remote.set_timeout(Some(Duration::from_millis(100)));
        fails(shelf.call("countAndAwait", ("go",)), ErrorKind::Timeout, "only once");
        fails(remote.call("depot::crates", (5,)), ErrorKind::Timeout, "only once");
        remote.set_timeout(patience);
        scratch.write("go", "");
        assert_eq!(remote.get("depot::Crate::alive").unwrap().get::<i32>().unwrap(), 0);
        assert_eq!(number(&shelf, "counted"), 1);
    });
}

#[test]
fn a_call_past_the_servers_limit_ends_its_worker() {
    on_both(&["--timeout=3"], |_, address| {
        let remote = connect(address).unwrap();
        let shelf = new_shelf(&remote);
        fails(shelf.call("countAndAwait", ("never",)), ErrorKind::Timeout, "--timeout");
        fails(shelf.call("size", ()), ErrorKind::Timeout, "its objects are gone");
        assert_eq!(number(&new_shelf(&remote), "size"), 0);
    });
}

#[test]
fn a_server_that_ends_destroys_the_objects_and_tells_its_clients() {
    let scratch = Scratch::new();
    let server = serve(&scratch, &socket(&scratch), &[]);
    let remote = connect(&socket(&scratch)).unwrap();
    let witness = remote.create("depot::Witness", ("destroyed",)).unwrap();
    witness.publish("witness").unwrap();
    drop(server);
    assert!(scratch.join("destroyed").exists());
    fails(witness.get("file"), ErrorKind::Disconnected, "the server has");

    let _server = serve(&scratch, &socket(&scratch), &[]);
    assert_eq!(number(&new_shelf(&remote), "size"), 0);
}

#[test]
fn garbage_from_one_client_costs_the_others_nothing() {
    let scratch = Scratch::new();
    let _server = serve(&scratch, &socket(&scratch), &[]);
    let shelf = new_shelf(&connect(&socket(&scratch)).unwrap());
    shelf.publish("a").unwrap();
    let join = || {
        let mut stream = UnixStream::connect(socket(&scratch)).unwrap();
        stream.write_all(b"metart remote 1 61\n").unwrap();
        assert!(stream.read(&mut [0; 100]).unwrap() > 0);
        stream
    };
    let (mut stream, mut stalled) = (join(), join());
    stalled.write_all(&[200, 0, 0, 0, 1]).unwrap();
    for seed in seeds(2000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut message = vec![0, 0, 0, random.u8(..4)];
        message.extend(
            (0..random.usize(..24))
                .map(|_| if random.u8(..8) == 0 { random.u8(..) } else { random.u8(..20) }),
        );
        let header =
            [&(message.len() as u32).to_le_bytes()[..], &(seed + 1).to_le_bytes()].concat();
        stream.write_all(&[header, message].concat()).unwrap();
        let mut header = [0; 12];
        stream.read_exact(&mut header).unwrap();
        assert_eq!(header[4..], (seed + 1).to_le_bytes());
        stream
            .read_exact(&mut vec![0; u32::from_le_bytes(*header.first_chunk().unwrap()) as usize])
            .unwrap();
    }
    stream.write_all(&[255; 12]).unwrap();
    let mut farewell = Vec::new();
    stream.read_to_end(&mut farewell).unwrap();
    assert!(String::from_utf8_lossy(&farewell).contains("--max-message"));
    assert_eq!(number(&shelf, "count"), 1);
}
