//! Processes write and read at once while they and their brokers are killed, paused and cut off. What
//! each has seen is then checked against the object's final list of notes.

use crate::faults::{Relay, leader};
use crate::{DEPOT, PERMIT, load_depot};
use metart::{ErrorKind, Result};
use metart_remote::replica::{self, Constructor, Reference};
use metart_remote::{Address, events};
use metart_tests::{Nats, Scratch, seeds, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use rustix::time::{ClockId, clock_gettime};
use std::collections::HashMap;
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;

const WRITERS: usize = 3;
const READERS: usize = 1;

/// The same for all processes.
fn now() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

fn open(address: &str) -> Result<Reference> {
    let constructor = Constructor { class: metart::get_class("Depot")?, args: &[], keywords: &[] };
    replica::open_with(
        PERMIT,
        &Address::parse(address)?,
        Some(constructor),
        Duration::from_secs(180),
    )
}

/// One whole line at a time, since its process may be killed.
fn report(name: &str, line: String) {
    let file = std::fs::File::options().create(true).append(true).open(format!("{name}.history"));
    file.unwrap().write_all((line + "\n").as_bytes()).unwrap();
}

fn act(name: &str, depot: &Reference, random: &mut fastrand::Rng, step: usize) -> Result<()> {
    let (text, start) = (format!("{name}-{step}"), now());
    let note = |text: String| {
        let (start, place) = (now(), depot.call("note", (text.as_str(),))?.get::<i64>()?);
        report(name, format!("wrote {text} {place} {start} {}", now()));
        Ok(())
    };
    match random.u8(..if name.starts_with("writer") { 40 } else { 10 }) {
        0..10 => {
            let size = depot.call("size", ())?.get::<i64>()?;
            report(name, format!("read - {size} {start} {}", now()));
            events::poll(Some(Duration::ZERO)).map(drop)
        }
        10..14 => {
            let lock = depot.lock(Duration::from_millis(500))?;
            note(format!("{text}-first"))?;
            note(format!("{text}-second"))?;
            lock.release()
        }
        14 => depot.snapshot(),
        15 => note(text + &"x".repeat(1000)),
        _ => note(text),
    }
}

/// A process of the test below. It works until the file `stop` exists, and prints its notes at `end`.
#[test]
#[ignore = "the history tests run it"]
fn worker() {
    let Ok(name) = std::env::var("WORKER") else { return };
    let (_turn, depot) = (load_depot(), open(&std::env::var("ADDRESS").unwrap()).unwrap());
    let mut random = fastrand::Rng::with_seed(std::env::var("SEED").unwrap().parse().unwrap());
    let observer = name.clone();
    let _observer = depot.observe(move |update| {
        let text = update.args.first().map_or("-".to_owned(), |it| it.to_string().replace('"', ""));
        report(&observer, format!("{} {text} {} 0 0", update.kind, update.number));
        Ok(())
    });
    for step in (0..).take_while(|_| !std::fs::exists("stop").unwrap()) {
        match act(&name, &depot, &mut random, step) {
            // The second is an update whose record was trimmed before its writer read it.
            Err(error) if matches!(error.kind(), ErrorKind::LockLost | ErrorKind::Null) => {}
            outcome => outcome.unwrap(),
        }
        std::thread::sleep(Duration::from_millis(random.u64(..20)));
    }
    report(&name, "stopped - 0 0 0".to_owned());
    wait_until("all have stopped", || std::fs::exists("end").unwrap());
    let notes: Vec<String> = depot.get("notes").unwrap().get().unwrap();
    std::fs::write(format!("{name}.notes"), notes.join("\n")).unwrap();
}

struct Event {
    kind: String,
    text: String,
    /// A note's place in the list, the list's size, or an update's number.
    number: usize,
    start: i64,
    end: i64,
}

struct Worker {
    name: String,
    process: Child,
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

struct Trial {
    workers: Vec<Worker>,
    /// Of all workers so far, the killed ones too.
    names: Vec<String>,
    address: String,
    random: fastrand::Rng,
    scratch: Scratch,
}

impl Trial {
    fn new(address: &str, seed: u64) -> Trial {
        let (scratch, random) = (Scratch::new(), fastrand::Rng::with_seed(seed));
        let mut trial = Trial {
            workers: Vec::new(),
            names: Vec::new(),
            address: address.to_owned(),
            random,
            scratch,
        };
        trial.workers = (0..WRITERS + READERS).map(|it| trial.start(it)).collect();
        trial.await_progress(None);
        trial
    }

    fn start(&mut self, slot: usize) -> Worker {
        let name =
            format!("{}{}", if slot < WRITERS { "writer" } else { "reader" }, self.names.len());
        let run = self.scratch.run(std::env::current_exe().unwrap()).args([
            "--ignored",
            "--exact",
            "--nocapture",
            "history::worker",
        ]);
        let run =
            run.env("WORKER", &name).env("ADDRESS", &self.address).env("DEPOT_MODULE", &*DEPOT);
        let mut command = run.env("SEED", self.random.u64(..).to_string()).into_command();
        self.names.push(name.clone());
        Worker {
            name,
            process: command.stdout(Stdio::null()).stderr(Stdio::inherit()).spawn().unwrap(),
        }
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.scratch.join(format!("{name}.history"))).unwrap_or_default()
    }

    fn events(&self, name: &str) -> Vec<Event> {
        let event = |line: &str| {
            let [kind, text, number, start, end] =
                Vec::from_iter(line.strip_suffix('\n')?.split(' '))[..]
            else {
                return None;
            };
            let (number, start, end) =
                (number.parse().ok()?, start.parse().ok()?, end.parse().ok()?);
            Some(Event { kind: kind.into(), text: text.into(), number, start, end })
        };
        self.text(name).split_inclusive('\n').filter_map(event).collect()
    }

    /// Waits until each worker, but for a paused one, has had a few more answers.
    fn await_progress(&mut self, paused: Option<usize>) {
        for slot in (0..self.workers.len()).filter(|&it| Some(it) != paused) {
            let answers = |it: &Trial| {
                it.text(&it.workers[slot].name)
                    .matches(if slot < WRITERS { "wrote" } else { "read " })
                    .count()
            };
            let before = answers(self);
            wait_until("a worker goes on", || {
                assert_eq!(
                    self.workers[slot].process.try_wait().unwrap(),
                    None,
                    "a worker has failed"
                );
                std::thread::sleep(Duration::from_millis(30));
                answers(self) >= before + 6
            });
        }
    }

    fn kill(&mut self, slot: usize) {
        self.workers[slot] = self.start(slot);
        self.await_progress(None);
    }

    /// With SQLite the others may have to wait for it, so it is paused only for a moment.
    fn pause(&mut self, slot: usize, lets_others_go_on: bool) {
        let process = Pid::from_child(&self.workers[slot].process);
        kill_process(process, Signal::STOP).unwrap();
        match lets_others_go_on {
            true => self.await_progress(Some(slot)),
            false => std::thread::sleep(Duration::from_millis(self.random.u64(..700))),
        }
        kill_process(process, Signal::CONT).unwrap();
        self.await_progress(None);
    }

    fn disturb_workers(&mut self, lets_others_go_on: bool) {
        let [killed, paused] = [(); 2].map(|()| self.random.usize(..WRITERS));
        self.kill(killed);
        self.pause(paused, lets_others_go_on);
        self.kill(WRITERS);
        self.pause(WRITERS, lets_others_go_on);
    }

    fn finish(mut self) {
        self.scratch.write("stop", "");
        wait_until("all have stopped", || {
            self.workers.iter().all(|it| self.text(&it.name).contains("stopped"))
        });
        self.scratch.write("end", "");
        let late = self.start(WRITERS);
        self.workers.push(late);
        for worker in &mut self.workers {
            assert!(worker.process.wait().unwrap().success());
        }
        let copies = Vec::from_iter(
            self.workers.iter().map(|it| self.scratch.read(format!("{}.notes", it.name))),
        );
        assert!(
            copies.iter().all(|it| *it == copies[0]),
            "all replicas, and a late one, are equal"
        );
        check(
            &Vec::from_iter(copies[0].lines()),
            &Vec::from_iter(self.names.iter().map(|it| self.events(it))),
        );
    }
}

fn check(notes: &[&str], histories: &[Vec<Event>]) {
    let places: HashMap<&str, usize> = notes.iter().copied().zip(1..).collect();
    assert_eq!(places.len(), notes.len(), "no update is applied twice");
    let mut answers = Vec::from_iter(
        histories.iter().flatten().filter(|it| it.kind == "wrote" || it.kind == "read"),
    );
    for wrote in answers.iter().filter(|it| it.kind == "wrote") {
        assert_eq!(
            places.get(wrote.text.as_str()),
            Some(&wrote.number),
            "{} was acknowledged",
            wrote.text
        );
    }
    for (first, place) in places.iter().filter_map(|it| Some((it.0.strip_suffix("-second")?, it.1)))
    {
        assert_eq!(
            notes[place - 2],
            format!("{first}-first"),
            "nothing comes between two notes under a lock"
        );
    }

    // Each answer takes in all that had been answered before it was asked for.
    answers.sort_by_key(|it| it.end);
    let highest = Vec::from_iter(answers.iter().scan(0, |most, it| {
        *most = it.number.max(*most);
        Some(*most)
    }));
    for answer in &answers {
        let known = answers
            .partition_point(|it| it.end < answer.start)
            .checked_sub(1)
            .map_or(0, |at| highest[at]);
        assert!(
            answer.number >= known + usize::from(answer.kind == "wrote"),
            "a {} missed note {known}",
            answer.kind
        );
    }

    for history in histories {
        let observed =
            Vec::from_iter(history.iter().filter(|it| it.kind == "call" || it.kind == "reload"));
        assert!(observed.iter().all(|it| it.kind == "reload" || notes[it.number - 1] == it.text));
        assert!(observed.is_sorted_by(
            |a, b| b.number == a.number + 1 || b.kind == "reload" && b.number > a.number
        ));
    }
}

/// How many times each fault is dealt.
fn rounds() -> usize {
    std::env::var("METART_ROUNDS").map_or(1, |it| it.parse().unwrap())
}

#[test]
fn sqlite() {
    for seed in seeds(1) {
        let mut trial = Trial::new("depot.db", seed);
        (0..2 * rounds()).for_each(|_| trial.disturb_workers(false));
        trial.finish();
    }
}

fn check_brokers(size: usize) {
    for seed in seeds(1) {
        let mut nats = Nats::cluster(size);
        let relays = Vec::from_iter((0..size).map(|it| Relay::to(nats.port(it))));
        let brokers = Vec::from_iter(relays.iter().map(|it| format!("127.0.0.1:{}", it.port)));
        let mut trial = Trial::new(&format!("nats://{}/depot", brokers.join(",")), seed);
        for _ in 0..rounds() {
            relays.iter().for_each(Relay::drop_replies);
            std::thread::sleep(Duration::from_millis(trial.random.u64(50..1500)));
            relays.iter().for_each(Relay::cut);
            trial.await_progress(None);
            trial.disturb_workers(true);

            let killed = if size > 1 { leader(&nats, "depot") } else { 0 };
            nats.kill(killed);
            (size > 1).then(|| trial.await_progress(None));
            nats.restart(killed);
            trial.await_progress(None);
            if size > 1 {
                let paused = leader(&nats, "depot");
                nats.pause(paused);
                trial.await_progress(None);
                nats.resume(paused);
                trial.await_progress(None);
            }
        }
        trial.finish();
    }
}

#[test]
fn one_server() {
    check_brokers(1);
}

#[test]
fn three_servers() {
    check_brokers(3);
}
