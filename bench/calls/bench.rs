//! The cases of bench.cpp through the Rust API. Takes the module.

mod harness;

use harness::{report, timer};
use metart::{Arg, Result};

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
        let mut series = metart::get_class("Series")?.create(())?;
        let numbers = series.as_mut().field("numbers")?;
        let (push, pop) =
            (numbers.klass()?.method("push_back")?, numbers.klass()?.method("pop_back")?);
        let push_pop =
            move || push.invoke(numbers, (5,)).and_then(|_| pop.invoke(numbers, ())).map(drop);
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
            ("vector_index", timer(42, move || numbers.at(42)?.get())),
            ("vector_push_pop", timer((), push_pop)),
            (
                "vector_walk",
                timer(4950, move || numbers.elements()?.map(|it| it.get::<i32>()).sum()),
            ),
        ]);
    }
    Ok(())
}
