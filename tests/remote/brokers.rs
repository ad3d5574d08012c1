//! Several servers, and brokers and connections that fail.

use crate::{connect, fails, new_shelf, number, serve};
use metart_remote::{ErrorKind, Remote};
use metart_tests::{Nats, Scratch, wait_until};
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

/// Carries connections to a broker, and cuts them on demand.
#[derive(Default)]
struct Wire {
    is_down: AtomicBool,
    /// So many of the broker's next messages are lost, each with its connection.
    losses: AtomicUsize,
}

impl Wire {
    /// Gives the address of `name` through it.
    fn lay(self: &Arc<Wire>, nats: &Nats, name: &str) -> String {
        let (listener, port) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), nats.port(0));
        let (address, wire) =
            (format!("nats://{}/{name}", listener.local_addr().unwrap()), self.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(broker) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) else { return };
                wire.carry(client.try_clone().unwrap(), broker.try_clone().unwrap());
                wire.carry(broker, client);
            }
        });
        address
    }

    fn carry(self: &Arc<Wire>, mut from: TcpStream, mut to: TcpStream) {
        let (wire, mut buffer) = (self.clone(), [0; 4096]);
        thread::spawn(move || {
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                let loses =
                    || wire.losses.fetch_update(SeqCst, SeqCst, |it| it.checked_sub(1)).is_ok();
                let is_cut = wire.is_down.load(SeqCst) || buffer.starts_with(b"MSG") && loses();
                if is_cut || to.write_all(&buffer[..len]).is_err() {
                    break;
                }
            }
            _ = to.shutdown(std::net::Shutdown::Both);
        });
    }
}

fn server_of(remote: &Remote) -> u32 {
    remote.call("depot::server", ()).unwrap().get().unwrap()
}

#[test]
fn servers_that_share_a_name_split_the_clients_and_know_each_others_objects() {
    let (nats, scratch) = (Nats::start(), Scratch::new());
    let address = nats.url("depot");
    let servers = [(); 2].map(|()| serve(&scratch, &address, &[]));
    let [first, second] = servers.each_ref().map(|server| {
        let mut clients = std::iter::repeat_with(|| connect(&address).unwrap()).take(100);
        clients.find(|it| server_of(it) == server.child.id()).expect("each gets clients")
    });
    for publisher in [&first, &second].repeat(10) {
        new_shelf(publisher).publish("again").and_then(|()| publisher.unpublish("again")).unwrap();
    }

    let shelf = new_shelf(&first);
    shelf.publish("shelf").unwrap();
    fails(new_shelf(&second).publish("shelf"), ErrorKind::Refused, "already");
    let same = second.lookup("shelf").unwrap();
    assert_eq!([number(&shelf, "count"), number(&same, "count")], [1, 2]);

    let [mut killed, survivor] = servers;
    killed.child.kill().unwrap();
    fails(shelf.call("count", ()), ErrorKind::Disconnected, "the server has");
    assert_eq!(server_of(&first), survivor.child.id());
}

#[test]
fn a_call_whose_reply_is_lost_runs_once() {
    let (nats, scratch, wire) = (Nats::start(), Scratch::new(), Arc::<Wire>::default());
    let _server = serve(&scratch, &nats.url("depot"), &["--lease=180"]);
    let shelf = new_shelf(&connect(&wire.lay(&nats, "depot")).unwrap());
    wire.losses.store(2, SeqCst);
    assert_eq!([number(&shelf, "count"), number(&shelf, "count")], [1, 2]);
    assert_eq!(wire.losses.load(SeqCst), 0);
}

#[test]
fn a_client_that_is_cut_off_loses_its_objects_and_is_told() {
    let (nats, scratch, wire) = (Nats::start(), Scratch::new(), Arc::<Wire>::default());
    let _server = serve(&scratch, &nats.url("depot"), &["--lease=3"]);
    let remote = connect(&wire.lay(&nats, "depot")).unwrap();
    let witness = remote.create("depot::Witness", ("freed",)).unwrap();
    wire.is_down.store(true, SeqCst);
    wait_until("the object is freed", || scratch.join("freed").exists());
    wire.is_down.store(false, SeqCst);
    fails(witness.get("file"), ErrorKind::Disconnected, "--lease");
    assert_eq!(number(&new_shelf(&remote), "count"), 1);
}

#[test]
fn calls_go_on_while_each_broker_of_a_cluster_is_killed() {
    let (mut nats, scratch) = (Nats::cluster(3), Scratch::new());
    let address = nats.url("depot");
    let _server = serve(&scratch, &address, &["--lease=180"]);
    new_shelf(&connect(&address).unwrap()).publish("shelf").unwrap();
    let (is_done, calls) = (AtomicBool::new(false), AtomicUsize::new(0));
    let count = || {
        let shelf = connect(&address).unwrap().lookup("shelf").unwrap();
        let next = || (!is_done.load(SeqCst)).then(|| number(&shelf, "count"));
        Vec::from_iter(std::iter::from_fn(next).inspect(|_| _ = calls.fetch_add(1, SeqCst)))
    };
    let counts = thread::scope(|scope| {
        let clients = [(); 2].map(|()| scope.spawn(count));
        for victim in (0..3).map(Some).chain([None]) {
            let before = calls.load(SeqCst);
            let goes_on =
                || calls.load(SeqCst) > before + 50 || clients.iter().any(|it| it.is_finished());
            wait_until("calls go on", goes_on);
            victim.inspect(|&it| nats.restart(it));
        }
        is_done.store(true, SeqCst);
        clients.map(|it| it.join().unwrap()).concat()
    });
    assert_eq!(BTreeSet::from_iter(counts.clone()), BTreeSet::from_iter(1..=counts.len() as i32));
}

#[test]
fn a_message_may_be_larger_than_the_brokers() {
    let (nats, scratch) = (Nats::configured(1, "max_payload: 1024"), Scratch::new());
    let _server = serve(&scratch, &nats.url("depot"), &[]);
    let remote = connect(&nats.url("depot")).unwrap();
    for len in (930..970).chain([50_000]) {
        let text: String = (0..len).map(|at| char::from(b'a' + (at % 23) as u8)).collect();
        assert_eq!(remote.call("depot::echo", (&text,)).unwrap().get::<String>().unwrap(), text);
    }
}
