//! Times each kind of call through the typed bindings and through a cxx bridge, and prints TSV.

mod bridge;
#[path = "../calls/harness.rs"]
#[allow(dead_code)]
mod harness;
mod typed {
    include!(concat!(env!("SUBJECT"), "/subject.rs"));
}

use bridge::ffi;
use harness::{Timer, best_rounds, timer};
use std::hint::black_box;

unsafe extern "C" {
    #[link_name = "_ZNK7Subject3addEii"]
    safe fn direct_add(subject: &typed::Subject, a: i32, b: i32) -> i32;
}

/// Each contestant's expression has to give `expected`.
macro_rules! case {
    ($name:literal, $expected:expr, $($contestant:literal: $operation:expr),+ $(,)?) => {
        report($name, &[$(($contestant, timer($expected, || Ok($operation)))),+])
    };
}

fn report(case: &str, contestants: &[(&str, Timer)]) {
    let best = best_rounds(&Vec::from_iter(contestants.iter().map(|it| &it.1)));
    for ((name, _), best) in contestants.iter().zip(best) {
        println!("{case}\t{name}\t{best:.2}");
    }
}

fn main() {
    let (ours, theirs) = (typed::Subject::new(2).unwrap(), ffi::create(2).unwrap());
    let (ours, theirs) = (&*ours, &*theirs);
    let (text, numbers) = (black_box("some words"), &Vec::from_iter(0..100));

    println!("case\tcontestant\tns_per_op");
    case!("noexcept", 5,
        "metart": ours.add(2, 3),
        "cxx": theirs.add(2, 3),
        "direct": direct_add(ours, 2, 3));
    case!("noexcept and virtual", 4.0, "metart": ours.area(), "cxx": theirs.area());
    case!("inline getter", 2, "metart": ours.count(), "cxx": theirs.count());
    case!("may throw", 2,
        "metart": ours.shift(8, 2).unwrap(),
        "cxx": theirs.shift(8, 2).unwrap(),
        "cxx with no Result": theirs.shift_or_abort(8, 2));
    case!("may throw and virtual", 8.0,
        "metart": ours.volume().unwrap(),
        "cxx": theirs.volume().unwrap());
    case!("struct in and out", 4.0,
        "metart": ours.scaled(&typed::Point { x: 1.0, y: 2.0 }, 2.0).unwrap().y,
        "cxx": theirs.scaled(&bridge::Point { x: 1.0, y: 2.0 }, 2.0).unwrap().y);
    case!("str for std::string", 10,
        "metart": ours.length(text).unwrap(),
        "cxx": ffi::length(theirs, text).unwrap());
    case!("str for const char*", 10,
        "metart": ours.measure(text).unwrap(),
        "cxx": ffi::measure(theirs, text).unwrap());
    case!("str for string_view", 10,
        "metart": ours.width(text).unwrap(),
        "cxx": ffi::width(theirs, text).unwrap());
    case!("String result", 7,
        "metart": black_box(ours.name().unwrap()).len(),
        "cxx": black_box(ffi::name(theirs).unwrap()).len());
    case!("slice of 100 for a vector", 4950,
        "metart": ours.sum(numbers).unwrap(),
        "cxx": ffi::sum(theirs, numbers).unwrap());
    case!("Vec result of 100", 99,
        "metart": black_box(ours.range(100).unwrap())[99],
        "cxx": black_box(ffi::range(theirs, 100).unwrap().as_slice().to_vec())[99]);
    case!("create and destroy", (),
        "metart": drop(typed::Subject::new(2).unwrap()),
        "cxx": drop(ffi::create(2).unwrap()));
    case!("throw", true,
        "metart": ours.shift(8, -1).is_err(),
        "cxx": theirs.shift(8, -1).is_err());
}
