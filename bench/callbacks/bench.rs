//! Times overrides and callables in Rust beside the same in C++. Takes the module.

#[expect(dead_code, reason = "each row here names its own contestant")]
#[path = "../calls/harness.rs"]
mod harness;

use metart::{Arg, Closure, Result, get_class, get_function};

const CALLS: i32 = 10_000;

fn main() -> Result<()> {
    // SAFETY: the module is built from subject.h, whose functions keep nothing and start no thread.
    unsafe {
        metart::load(std::env::args_os().nth(1).expect("usage: bench-callbacks MODULE"))?;
        let overrides =
            get_class("Listener")?.subclass().method("onNumber", |(), call| call.get::<i32>(0));
        let mut listener = overrides.build()?.create((), ())?;
        let (ours, closure) =
            (Arg::from(&mut listener), Closure::from_fn(1, |call| call.get::<i32>(0)));
        let native = get_function("nativeListener")?.call(())?;
        let function = get_function("nativeFunction")?.call(())?;
        let pointer = Closure::new(get_function("nativePointer")?);
        let cases: [(_, _, [Arg; 2]); 4] = [
            ("Rust override", "callNumber", [ours, native.as_arg()]),
            ("Rust subclass, not overridden", "callUntouched", [ours, native.as_arg()]),
            ("Rust std::function", "callFunction", [(&closure).into(), function.as_arg()]),
            ("Rust function pointer", "callPointer", [(&closure).into(), (&pointer).into()]),
        ];
        for (case, caller, callees) in cases {
            let caller = get_function(caller)?;
            let timers =
                callees.map(|it| harness::timer(CALLS, move || caller.call((it, CALLS))?.get()));
            for (name, time) in
                ["metart-rust", "C++"].into_iter().zip(harness::best_rounds(&timers.each_ref()))
            {
                println!("{case}\t{name}\t{:.1}", time / f64::from(CALLS));
            }
        }
    }
    Ok(())
}
