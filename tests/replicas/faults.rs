//! Ways to disturb a test's own brokers: finding their leader, and a relay that cuts connections.

use metart_tests::{Nats, wait_until};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// What the stream's leader says of it, by a client that shares nothing with ours.
pub fn stream_info(nats: &Nats, name: &str) -> Value {
    let ask = || {
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, nats.port(0))).ok()?;
        socket.set_read_timeout(Some(Duration::from_secs(2))).ok()?;
        let subject = format!("$JS.API.STREAM.INFO.metart_{name}");
        write!(socket, "CONNECT {{}}\r\nSUB answer 1\r\nPUB {subject} answer 0\r\n\r\n").ok()?;
        let reply =
            BufReader::new(socket).lines().map_while(Result::ok).find(|it| it.starts_with('{'))?;
        serde_json::from_str::<Value>(&reply).ok().filter(|it| it["cluster"]["leader"].is_string())
    };
    let mut info = None;
    wait_until("the stream has a leader", || ask().map(|it| info = Some(it)).is_some());
    info.unwrap()
}

/// The index of the stream's leader, once the other servers have caught up with it.
pub fn leader(nats: &Nats, name: &str) -> usize {
    let mut cluster = Value::Null;
    wait_until("all servers are current", || {
        cluster = stream_info(nats, name)["cluster"].take();
        cluster["replicas"].as_array().into_iter().flatten().all(|it| it["current"] == true)
    });
    cluster["leader"].as_str().unwrap()[1..].parse().unwrap()
}

/// Passes connections on to a port on loopback.
pub struct Relay {
    pub port: u16,
    drops_replies: Arc<AtomicBool>,
    sockets: Arc<Mutex<Vec<TcpStream>>>,
}

fn forward(mut from: TcpStream, mut to: TcpStream, drops: Arc<AtomicBool>) {
    thread::spawn(move || {
        let (mut buffer, mut has_dropped) = ([0; 16 << 10], false);
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            has_dropped |= drops.load(Relaxed);
            if !has_dropped && to.write_all(&buffer[..len]).is_err() {
                break;
            }
        }
        _ = to.shutdown(Shutdown::Both);
    });
}

impl Relay {
    pub fn to(target: u16) -> Relay {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (port, drops_replies, sockets) =
            (listener.local_addr().unwrap().port(), Arc::default(), Arc::default());
        let relay = Relay { port, drops_replies, sockets };
        let (drops_replies, sockets) = (relay.drops_replies.clone(), relay.sockets.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, target)) else {
                    continue;
                };
                let copy =
                    |it: &TcpStream| it.set_nodelay(true).and_then(|()| it.try_clone()).unwrap();
                sockets.lock().unwrap().push(copy(&client));
                forward(copy(&client), copy(&server), Arc::default());
                forward(server, client, drops_replies.clone());
            }
        });
        relay
    }

    /// Requests still get through, so a client cannot tell whether its record was stored.
    pub fn drop_replies(&self) {
        self.drops_replies.store(true, Relaxed);
    }

    pub fn cut(&self) {
        self.drops_replies.store(false, Relaxed);
        self.sockets.lock().unwrap().drain(..).for_each(|it| _ = it.shutdown(Shutdown::Both));
    }
}
