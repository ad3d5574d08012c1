//! One suite for the interface that both stores have.

use metart::ErrorKind;
use metart_remote::Address;
use metart_remote::log::{self, Entry, Log};
use metart_tests::{Nats, Scratch, wait_until};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(180);

fn read_all(log: &mut dyn Log) -> Vec<Entry> {
    let (last, mut all) = (log.last().unwrap(), Vec::<Entry>::new());
    while let position = all.last().map_or(0, |it| it.0)
        && position < last
    {
        all.extend(log.read_after(position).unwrap());
    }
    all
}

fn check(address: &str) {
    let address = Address::parse(address).unwrap();
    assert_eq!(log::open(&address, false, TIMEOUT).err().unwrap().kind(), ErrorKind::NotFound);
    let open = || log::open(&address, true, TIMEOUT).unwrap();

    let write = |writer: u8| {
        let mut log = open();
        let longest = vec![writer; log.max_record_len().min(1 << 20)];
        let records = (0..100).map(|it| vec![writer, it]).chain([longest]);
        Vec::from_iter(records.map(|record| (log.append(&record).unwrap(), record)))
    };
    let written = std::thread::scope(|scope| {
        [1, 2, 3].map(|writer| scope.spawn(move || write(writer))).map(|it| it.join().unwrap())
    });
    let (mut reader, mut writer) = (open(), open());
    let all = read_all(&mut *reader);
    assert!(all.iter().map(|it| it.0).eq(1..=all.len() as u64), "positions have no gap");
    for entries in &written {
        assert!(entries.is_sorted_by_key(|it| it.0));
        assert!(entries.iter().all(|it| all[it.0 as usize - 1] == *it));
    }

    let position = writer.append(b"new").unwrap();
    assert!(reader.last().unwrap() >= position);
    wait_until("the announcement is heard", || {
        writer.announce(position);
        reader.announced() == position
    });

    writer.trim(200).unwrap();
    let kept = read_all(&mut *open());
    assert_eq!(kept[..all.len() - 200], all[200..]);
    assert!(writer.append(b"after").unwrap() > position);
}

#[test]
fn sqlite() {
    check(Scratch::awkward().join("new folder/log.db").to_str().unwrap());
}

#[test]
fn one_server() {
    check(&Nats::start().url("log"));
}

#[test]
#[ignore = "`scripts/test faults` runs it"]
fn a_server_that_is_killed_while_it_trims_keeps_the_later_records() {
    let mut nats = Nats::start();
    let address = Address::parse(nats.url("log")).unwrap();
    for _ in 0..60 {
        let (mut log, mut last) = (log::open(&address, true, TIMEOUT).unwrap(), 0);
        let mut step = || {
            last = log.append(&[1; 3000])?;
            log.set_timeout(Duration::ZERO);
            log.trim(last - 1)
        };
        _ = step();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(fastrand::u64(5..50)));
                nats.kill(0);
            });
            while step().is_ok() {}
        });
        drop(log);
        nats.restart(0);
        let kept = read_all(&mut *log::open(&address, false, TIMEOUT).unwrap());
        assert!(kept.last().is_some_and(|it| it.0 >= last), "record {last} was acknowledged");
    }
}

#[test]
fn three_servers() {
    let nats = Nats::cluster(3);
    check(&nats.url("log"));
    let info = crate::faults::stream_info(&nats, "log");
    assert_eq!(info["config"]["num_replicas"], 3);
}
