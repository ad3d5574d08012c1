//! `bench-streams MODULE FILE...`: times the Rust API on the graphs that others.cpp has left, as that
//! times the C++ one. A file is named `CASE.ITEMS.STREAMS.ust`.

use std::hint::black_box;
use std::path::Path;

fn cpu_nanoseconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it fills the struct that it is given.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Nanoseconds an item, in the best of five rounds. What `action` returns is dropped off the clock.
fn best<T>(items: usize, streams: usize, mut action: impl FnMut() -> T) -> f64 {
    let mut round = || {
        let mut results = Vec::with_capacity(streams);
        // Merges free chunks off the clock.
        drop(black_box(Vec::<u8>::with_capacity(1 << 20)));
        let start = cpu_nanoseconds();
        results.extend((0..streams).map(|_| action()));
        (cpu_nanoseconds() - start) / (items * streams) as f64
    };
    (0..5).map(|_| round()).fold(f64::MAX, f64::min)
}

/// # Safety
/// The file holds a graph that others.cpp wrote.
unsafe fn race(file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let name = file.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let [case, items, streams, _] = name.split('.').collect::<Vec<_>>()[..] else {
        return Err(format!("{name} is not CASE.ITEMS.STREAMS.ust").into());
    };
    let (items, streams, mut bytes) = (items.parse()?, streams.parse()?, Vec::new());
    // SAFETY: passed on from the caller, and nothing changes the root.
    unsafe {
        let root = ustream::load_file(file)?;
        let save = best(items, streams, || {
            bytes.clear();
            let mut writer = ustream::Writer::new(&mut bytes);
            writer.write(root.as_ref()).and_then(|()| writer.close()).expect("it was saved before");
        });
        let load = best(items, streams, || ustream::load(&bytes).expect("it was loaded before"));
        println!("{case}\tustream from Rust\t{save:.2}\t{load:.2}\t{}", bytes.len());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    // SAFETY: `run` gives the module of others.h, and the files that others.cpp wrote.
    unsafe {
        // One heap, which never gives pages back, as in bench.cpp.
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
        metart::load(arguments.next().ok_or("give a module")?)?;
        arguments.try_for_each(|file| race(file.as_ref()))
    }
}
