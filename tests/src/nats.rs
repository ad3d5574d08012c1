//! NATS servers on loopback, with JetStream, which end with their test.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::{Run, Scratch};

/// Waits for a condition, and fails the test if it does not come.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(180), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// One server, or a cluster. Servers are known by their index, and are named `n0`, `n1` and so on.
pub struct Nats {
    servers: Vec<Server>,
    /// Their configurations, logs and stores.
    pub scratch: Scratch,
}

struct Server {
    process: Option<Child>,
    port: u16,
    /// Keeps other tests from the ports while the server is down.
    _claims: [File; 2],
}

/// A free port below the range from which the kernel gives them out.
fn claim_port() -> (u16, File) {
    let folder = std::env::temp_dir().join("metart-test-ports");
    fs::create_dir_all(&folder).unwrap();
    let claim = |port: u16| {
        let file = File::create(folder.join(port.to_string())).ok()?;
        rustix::fs::flock(&file, rustix::fs::FlockOperation::NonBlockingLockExclusive).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok().map(|_| (port, file))
    };
    (21_000..30_000).find_map(claim).expect("a free port")
}

impl Nats {
    pub fn start() -> Nats {
        Nats::configured(1, "")
    }

    /// It is ready once JetStream has a leader.
    pub fn cluster(size: usize) -> Nats {
        Nats::configured(size, "")
    }

    /// With more lines in each server's configuration.
    pub fn configured(size: usize, lines: &str) -> Nats {
        let ports = Vec::from_iter((0..size).map(|_| [claim_port(), claim_port()]));
        let routes =
            Vec::from_iter(ports.iter().map(|it| format!("\"nats://127.0.0.1:{}\"", it[1].0)));
        let mut nats = Nats { servers: Vec::new(), scratch: Scratch::new() };
        for (index, [(port, claim), (route, other_claim)]) in ports.into_iter().enumerate() {
            let mut config = format!(
                "server_name: n{index}\nlisten: \"127.0.0.1:{port}\"\n\
                 jetstream {{ store_dir: \"n{index}\" }}\n{lines}\n"
            );
            if size > 1 {
                let routes = routes.join(", ");
                config += &format!(
                    "cluster {{ name: test, listen: \"127.0.0.1:{route}\", routes: [{routes}] }}\n"
                );
            }
            nats.scratch.write(format!("n{index}.conf"), config);
            nats.servers.push(Server { process: None, port, _claims: [claim, other_claim] });
            nats.restart(index);
        }
        let has_leader = |index| nats.log(index).contains("JetStream cluster new metadata leader");
        wait_until("JetStream has a leader", || size == 1 || (0..size).any(has_leader));
        nats
    }

    pub fn port(&self, index: usize) -> u16 {
        self.servers[index].port
    }

    /// The address of `name`, with all the servers in it.
    pub fn url(&self, name: &str) -> String {
        let brokers =
            Vec::from_iter(self.servers.iter().map(|it| format!("127.0.0.1:{}", it.port)));
        format!("nats://{}/{name}", brokers.join(","))
    }

    /// What a server has printed since it last started.
    pub fn log(&self, index: usize) -> String {
        self.scratch.read(format!("n{index}.log"))
    }

    /// With SIGKILL.
    pub fn kill(&mut self, index: usize) {
        if let Some(mut process) = self.servers[index].process.take() {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    /// Kills it if it runs, and starts it on the same port and store.
    pub fn restart(&mut self, index: usize) {
        self.kill(index);
        // Debian keeps it where only root's PATH leads.
        let debian = Some("/usr/sbin/nats-server").filter(|it| Path::new(it).exists());
        let log = File::create(self.scratch.join(format!("n{index}.log"))).unwrap();
        let mut command = Command::new(debian.unwrap_or("nats-server"));
        command
            .args(["-c", &format!("n{index}.conf")])
            .current_dir(self.scratch.path())
            .stderr(log);
        self.servers[index].process = Some(command.spawn().expect("nats-server starts"));
        wait_until("nats-server is ready", || {
            let ended = self.servers[index].process.as_mut().and_then(|it| it.try_wait().unwrap());
            assert!(ended.is_none(), "nats-server has ended:\n{}", self.log(index));
            self.log(index).contains("Server is ready")
        });
    }

    pub fn pause(&self, index: usize) {
        self.signal(index, "STOP");
    }

    pub fn resume(&self, index: usize) {
        self.signal(index, "CONT");
    }

    fn signal(&self, index: usize, name: &str) {
        let process = self.servers[index].process.as_ref().expect("it runs").id();
        Run::new("sh").args(["-c", &format!("kill -{name} {process}")]).succeeds();
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        (0..self.servers.len()).for_each(|index| self.kill(index));
    }
}
