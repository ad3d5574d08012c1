//! The Rust API, on a module that is loaded into the test itself.

use metart::{Arg, ErrorKind, Klass, Object, Permit, Result};
use std::mem::MaybeUninit;
use std::sync::Once;

fn class(name: &str) -> Klass {
    static LOAD: Once = Once::new();
    // SAFETY: the module is the tests' own.
    LOAD.call_once(|| _ = unsafe { metart::load(crate::zoo()) }.unwrap());
    metart::get_class(name).unwrap()
}

fn create(name: &str) -> Object {
    // SAFETY: the zoo's default constructors have no preconditions.
    unsafe { class(name).create(()) }.unwrap()
}

/// What `zoo::Calls::name` gives for these arguments, printed, or the kind of its error.
fn called(name: &str, args: &[Arg], keywords: &[&str]) -> Result<String, ErrorKind> {
    let mut calls = create("zoo::Calls");
    let this = Arg::from(&mut calls);
    let plan = class("zoo::Calls").method(name).unwrap().select(&this, args, keywords);
    // SAFETY: these methods keep no argument.
    let permit = unsafe { Permit::new() };
    let result = plan.and_then(|plan| Ok(plan.run(permit, &this, args)?.as_arg().print(permit)));
    result.map_err(|error| error.kind())
}

#[test]
fn literals_take_the_overload_that_keeps_their_value() {
    let cases: [(&str, Arg, Result<&str, ErrorKind>); 12] = [
        ("pick", Arg::integer(1), Ok("\"int\"")),
        ("pick", Arg::integer(5_000_000_000), Ok("\"int64\"")),
        ("pick", "a".into(), Ok("\"chars\"")),
        ("pick", "a\0b".into(), Ok("\"string\"")),
        ("pick", "b".into(), Ok("\"chars\"")),
        ("tie", Arg::integer(1), Ok("1")),
        ("tie", 1.into(), Err(ErrorKind::Mismatch)),
        ("single", Arg::real(0.1), Ok("0.1")),
        ("single", 0.1.into(), Err(ErrorKind::Range)),
        ("single", Arg::real(1e300), Err(ErrorKind::Range)),
        ("narrow", Arg::integer(1 << 20), Err(ErrorKind::Range)),
        ("toggle", Arg::integer(0), Err(ErrorKind::Mismatch)),
    ];
    for (name, arg, expected) in cases {
        assert_eq!(called(name, &[arg], &[]), expected.map(String::from), "{name}({arg:?})");
    }
}

#[test]
fn a_cached_call_declines_the_values_that_it_was_not_made_for() {
    let long = "x".repeat(100);
    // Neighbours have the same shapes, so each meets the cached call of the one before it.
    let cases: [(&str, Arg, Result<&str, ErrorKind>); 16] = [
        ("narrow", Arg::integer(5), Ok("5")),
        ("narrow", Arg::integer(40_000), Err(ErrorKind::Range)),
        ("narrow", 5u64.into(), Ok("5")),
        ("narrow", u64::MAX.into(), Err(ErrorKind::Range)),
        ("narrow", 5u32.into(), Ok("5")),
        ("narrow", u32::MAX.into(), Err(ErrorKind::Range)),
        ("single", Arg::real(0.5), Ok("0.5")),
        ("single", Arg::real(1e300), Err(ErrorKind::Range)),
        ("single", Arg::real(f64::INFINITY), Ok("inf")),
        ("single", Arg::integer(3), Ok("3.0")),
        ("single", Arg::integer((1 << 24) + 1), Err(ErrorKind::Range)),
        ("single", Arg::integer(1 << 25), Ok("33554432.0")),
        ("pick", "a".into(), Ok("\"chars\"")),
        ("pick", "a\0b".into(), Ok("\"string\"")),
        ("pick", long.as_str().into(), Ok("\"chars\"")),
        ("pick", "".into(), Ok("\"chars\"")),
    ];
    let mut calls = create("zoo::Calls");
    for (name, arg, expected) in cases.iter().chain(cases.iter().rev()) {
        // SAFETY: these methods keep no argument.
        let result = unsafe { calls.call(name, [*arg]).map(|it| it.as_arg().print(Permit::new())) };
        assert_eq!(result.as_deref().map_err(|it| it.kind()), *expected, "{name}({arg:?})");
    }
}

#[test]
fn keywords_name_parameters() {
    assert_eq!(called("join", &["+".into()], &["glue"]).unwrap(), "\"2+2\"");
    assert_eq!(called("join", &["+".into(), 5.into()], &["glue", "count"]).unwrap(), "\"5+2\"");
    assert_eq!(called("join", &[1.into(), 5.into()], &["count"]), Err(ErrorKind::Mismatch));
    assert_eq!(called("join", &[1.into()], &["cuont"]), Err(ErrorKind::Mismatch));
}

#[test]
fn objects_are_made_called_and_read() -> Result<()> {
    let mut storage = [MaybeUninit::<u8>::uninit(); 128];
    let aligned = storage.as_ptr().align_offset(16);
    let mut calls = create("zoo::Calls");
    let (mut quotient, mut rest) = (0, 0);
    // SAFETY: these methods keep no argument.
    unsafe {
        let mut placed = class("zoo::Square").create_in(&mut storage[aligned..], (3.0,))?;
        assert_eq!(placed.as_mut().call("area", ())?.get::<f64>()?, 9.0);
        calls.call("divide", (7, 2, &mut quotient, &mut rest))?;
        assert_eq!(calls.call("borrowed", ())?.as_ref()?.klass()?, class("zoo::Square"));
        assert_eq!(calls.as_ref().call("change", ()).unwrap_err().kind(), ErrorKind::Const);
        let error = calls.call("fail", (1,)).unwrap_err();
        assert_eq!(error.exception().unwrap().bases, ["std::runtime_error", "std::exception"]);
        let narrow = class("zoo::Calls").method("narrow")?.bind::<(i16,), i32>()?;
        assert_eq!(narrow.call(calls.address(), (5,))?, 5);
    }
    assert_eq!((quotient, rest), (3, 1));
    assert_eq!(create("zoo::Bag").get::<Vec<i64>>("numbers")?, [1, 2, 3]);
    Ok(())
}

#[test]
fn simple_conversions_and_texts_of_any_length() -> Result<()> {
    let (mut calls, mut both) = (create("zoo::Calls"), create("zoo::Both"));
    // SAFETY: these methods keep no argument.
    unsafe {
        for len in [0, 15, 16, 55, 56, 300] {
            let text = "x".repeat(len);
            assert_eq!(calls.call("letters", (&text,))?.get::<usize>()?, len + 1);
            assert_eq!(calls.call("draw", (&text, 7u8))?.get::<i32>()?, 7);
            assert_eq!(calls.call("same", (&text,))?.get::<String>()?, text);
        }
        assert_eq!(calls.call("secondOf", (&mut both,))?.get::<i32>()?, 2);
        assert_eq!(calls.call("half", (0.5f32,))?.get::<f64>()?, 0.25);
        assert_eq!(calls.call("narrow", (1 << 15,)).unwrap_err().kind(), ErrorKind::Range);
    }
    Ok(())
}

#[test]
fn only_a_result_of_its_own_becomes_an_object() -> Result<()> {
    let mut calls = create("zoo::Calls");
    // SAFETY: these methods keep no argument.
    let mut square = unsafe {
        assert!(calls.call("borrowed", ())?.into_object().is_err());
        calls.call("make", ())?.into_object()?
    };
    drop(calls);
    // SAFETY: the call has no arguments and no preconditions.
    assert_eq!(unsafe { square.call("area", ()) }?.get::<f64>()?, 9.0);
    Ok(())
}

#[test]
fn a_stored_text_outlives_the_callers() -> Result<()> {
    let mut target = 0;
    // SAFETY: the target outlives the object.
    unsafe {
        let mut fields = class("zoo::Fields").create((&mut target,))?;
        fields.set("label", &String::from("a label that is dropped"))?;
        let label = class("zoo::Fields").field("label")?.get::<String>(&fields)?;
        assert_eq!(label, "a label that is dropped");
    }
    Ok(())
}

#[test]
fn a_list_that_is_too_deep_is_refused() {
    fn nest(depth: usize, inner: Arg) -> Result<String, ErrorKind> {
        match depth {
            0 => called("sum", &[inner], &[]),
            _ => nest(depth - 1, Arg::list(&[inner])),
        }
    }
    assert_eq!(nest(1, 1.into()).unwrap(), "1.0");
    assert!(nest(500, 1.into()).is_err());
}
