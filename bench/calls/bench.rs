//! The cases of bench.cpp through the Rust API, timed as harness.h times them. Takes the module.

use metart::{Arg, Result};
use std::hint::black_box;

const ROUNDS: usize = 21;
const BATCH_NANOS: f64 = 3e6;

/// Times so many iterations, in nanoseconds each.
type Timer<'a> = Box<dyn Fn(u64) -> f64 + 'a>;

fn thread_nanos() -> f64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a valid place for the time.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

/// Every result is compared with `expected`, so a failed call cannot pass for a fast one.
fn timer<'a, T: PartialEq + 'a>(expected: T, operation: impl Fn() -> Result<T> + 'a) -> Timer<'a> {
    Box::new(move |iterations| {
        let start = thread_nanos();
        for _ in 0..iterations {
            assert!(black_box(&operation)().is_ok_and(|result| result == expected));
        }
        (thread_nanos() - start) / iterations as f64
    })
}

fn report(cases: &[(&str, Timer)]) {
    let calibrate =
        |time: &Timer| (6..).map(|power| 1 << power).find(|&n| time(n) * n as f64 >= BATCH_NANOS);
    let iterations: Vec<u64> = cases.iter().filter_map(|(_, time)| calibrate(time)).collect();
    let mut best = vec![f64::MAX; cases.len()];
    for _ in 0..ROUNDS {
        for (at, (_, time)) in cases.iter().enumerate() {
            best[at] = best[at].min(time(iterations[at]));
        }
    }
    for ((name, _), best) in cases.iter().zip(best) {
        println!("{name}\tmetart-rust\t{best:.1}");
    }
}

fn main() -> Result<()> {
    // SAFETY: the module is built from subject.h, whose methods ask nothing of their caller.
    unsafe {
        metart::load(std::env::args_os().nth(1).expect("usage: bench-calls MODULE"))?;
        let class = metart::get_class("Subject")?;
        let mut owner = class.create((7,))?;
        let object = owner.as_mut();
        let text = metart::get_class("std::string")?.create((&"x".repeat(40),))?;
        let text = Arg::from(&text);
        let [add, area, length, set] =
            ["add", "area", "length", "set"].map(|name| class.method(name));
        let (add, area, length, set) = (add?, area?, length?, set?);
        let (count, bound) = (class.field("count")?, add.bind::<(i32, i32), i32>()?);
        let counter = count.place(object.into())?.address().cast::<i32>();
        let counted = move |change: &dyn Fn() -> Result<()>| {
            counter.write(0);
            change().map(|()| counter.read())
        };
        report(&[
            ("bound_add", timer(3, move || bound.call(object.address(), (1, 2)))),
            ("by_name_add", timer(3, move || object.call("add", (1, 2))?.get())),
            ("by_name_set_int", timer(5, move || counted(&|| object.call("set", (5,)).map(drop)))),
            ("cached_add", timer(3, move || add.invoke(object, (1, 2))?.get())),
            ("cached_area", timer(4.0, move || area.invoke(object, ())?.get())),
            ("cached_length", timer(40usize, move || length.invoke(object, (text,))?.get())),
            ("cached_set_int", timer(5, move || counted(&|| set.invoke(object, (5,)).map(drop)))),
            ("class_lookup", timer(class, || metart::get_class("Subject"))),
            ("create_destroy", timer(false, move || Ok(class.create((7,))?.address().is_null()))),
            (
                "field_get_set",
                timer(5, move || count.set(object, 5).and_then(|()| count.get(object))),
            ),
        ]);
    }
    Ok(())
}
