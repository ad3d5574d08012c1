//! Times operations as harness.h does, and prints the best round of each as TSV.

use metart::Result;
use std::hint::black_box;

const ROUNDS: usize = 21;
const BATCH_NANOS: f64 = 3e6;

/// Times so many iterations, in nanoseconds each.
pub type Timer<'a> = Box<dyn Fn(u64) -> f64 + 'a>;

fn thread_nanos() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the time.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

/// Every result is compared with `expected`, so a failed call cannot pass for a fast one.
pub fn timer<'a, T: PartialEq + 'a>(
    expected: T,
    operation: impl Fn() -> Result<T> + 'a,
) -> Timer<'a> {
    Box::new(move |iterations| {
        let start = thread_nanos();
        for _ in 0..iterations {
            assert!(black_box(&operation)().is_ok_and(|result| result == expected));
        }
        (thread_nanos() - start) / iterations as f64
    })
}

/// The best time of each, over rounds in which they take turns.
pub fn best_rounds(timers: &[&Timer]) -> Vec<f64> {
    let calibrate =
        |time: &&Timer| (6..).map(|power| 1 << power).find(|&n| time(n) * n as f64 >= BATCH_NANOS);
    let iterations: Vec<u64> = timers.iter().filter_map(calibrate).collect();
    let mut best = vec![f64::MAX; timers.len()];
    for _ in 0..ROUNDS {
        for (at, time) in timers.iter().enumerate() {
            best[at] = best[at].min(time(iterations[at]));
        }
    }
    best
}

pub fn report(cases: &[(&str, Timer)]) {
    let best = best_rounds(&Vec::from_iter(cases.iter().map(|it| &it.1)));
    for ((name, _), best) in cases.iter().zip(best) {
        println!("{name}\tmetart-rust\t{best:.1}");
    }
}
