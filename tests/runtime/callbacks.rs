//! Subclasses and callables from Rust.

use metart::{Arg, Closure, Error, ErrorKind, Klass, Result, Value, get_class, get_function};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Once;

fn class(name: &str) -> Klass {
    static LOAD: Once = Once::new();
    let module = || metart_tests::module("hooks", ["tests/runtime/callbacks/hooks.h"]);
    // SAFETY: the module is the tests' own.
    LOAD.call_once(|| _ = unsafe { metart::load(module()) }.unwrap());
    get_class(&format!("hooks::{name}")).unwrap()
}

fn call<'a>(name: &str, args: &[Arg<'a>]) -> Result<Value<'a>> {
    class("Shape");
    // SAFETY: the functions of `hooks.h` keep nothing, unless a test says so.
    unsafe { get_function(&format!("hooks::{name}"))?.call(args) }
}

fn int(name: &str, args: &[Arg]) -> i32 {
    call(name, args).unwrap().get().unwrap()
}

fn create<S: 'static>(overrides: metart::Overrides<S>, state: S, args: &[Arg]) -> metart::Object {
    // SAFETY: the library uses it on this thread alone.
    unsafe { overrides.build().unwrap().create(state, args) }.unwrap()
}

#[test]
fn each_kind_of_virtual_method_is_overridden() {
    let overrides = class("Shape")
        .subclass::<f64>()
        .method("area", |side, _| Ok(side * side))
        .method("scale(int, int)", |_, call| Ok(call.get::<i32>(0)? - call.get::<i32>(1)?))
        .method("guarded", |_, _| Ok(7))
        .method("secret", |_, call| call.call_base())
        .method("name", |_, call| {
            // SAFETY: it only reads the object.
            let base = unsafe { call.this()?.call("Shape::name", ()) }?.get::<String>()?;
            Ok(format!("big {base}"))
        });
    let mut square = create(overrides, 3.0, &["square".into()]);
    assert_eq!(call("areaOf", &[(&square).into()]).unwrap().get(), Ok(9.0));
    assert_eq!(call("nameOf", &[(&square).into()]).unwrap().get(), Ok("big square".to_owned()));
    assert_eq!(int("scaleOf", &[(&mut square).into()]), 1004);
    // SAFETY: it keeps nothing.
    assert_eq!(unsafe { square.call("useHidden", ()) }.unwrap().get(), Ok(704));

    let back = call("same", &[(&mut square).into()]).unwrap();
    assert_eq!(back.as_ref().unwrap().state::<f64>(), Some(&3.0));
    assert_eq!(back.as_ref().unwrap().state::<i32>(), None);
}

#[test]
fn a_class_that_cannot_be_made_is_refused_with_the_cause() {
    let refusal = |overrides: metart::Overrides<()>| overrides.build().err().unwrap().to_string();
    assert!(refusal(class("Shape").subclass()).contains("double hooks::Shape::area() const"));
    assert!(refusal(class("Sealed").subclass()).contains("it is final"));
    assert!(
        refusal(class("Shape").subclass().method("sealed", |_, _| Ok(1))).contains("it is final")
    );
    assert!(
        refusal(class("Shape").subclass().method("aera", |_, _| Ok(1)))
            .contains("no virtual method `aera`")
    );
}

#[test]
fn several_and_virtual_bases_lead_to_one_object() {
    let overrides = class("Diamond")
        .subclass::<Rc<i32>>()
        .method("right", |state, _| Ok(**state))
        .method("top", |_, call| call.call_base())
        .method("self", |_, call| call.finish(call.object()));
    let state = Rc::new(5);
    let mut diamond = create(overrides, state.clone(), &[]);
    assert_eq!(int("sumOf", &[(&mut diamond).into()]), 300_205);
    assert_eq!(call("findsItself", &[(&mut diamond).into()]).unwrap().get(), Ok(true));
    call("destroyRight", &[(&mut diamond).into()]).unwrap();
    diamond.into_raw();
    assert_eq!(Rc::strong_count(&state), 1);
}

#[test]
fn a_protected_constructor_and_destructor_serve_a_subclass() {
    let overrides = class("Secluded")
        .subclass()
        .method("value", |_, call| Ok(call.this()?.get::<i32>("seed")? + 1));
    let state = Rc::new(());
    let mut made = create(overrides, state.clone(), &[41.into()]);
    assert_eq!(int("valueOf", &[(&mut made).into()]), 42);
    drop(made);
    assert_eq!(Rc::strong_count(&state), 1);
}

#[test]
fn closures_and_functions_go_wherever_a_callable_does() {
    let calls = Rc::new(Cell::new(0));
    let counter = calls.clone();
    let next = Closure::from_fn(1, move |call| {
        counter.set(counter.get() + 1);
        Ok(call.get::<i32>(0)? + 1)
    });
    assert_eq!(int("viaPointer", &[(&next).into(), 1.into()]), 2);
    assert_eq!(int("viaFunction", &[(&next).into(), 2.into()]), 3);
    assert_eq!(int("pick", &[(&Closure::from_fn(2, |call| call.get::<i32>(1))).into()]), 2);

    // SAFETY: the button keeps only what a `std::function` owns.
    let mut button = unsafe {
        let mut button = class("Button").create(()).unwrap();
        button.set("onClick", &next).unwrap();
        button
    };
    drop(next);
    // SAFETY: it keeps nothing.
    assert_eq!(unsafe { button.call("click", (9,)) }.unwrap().get(), Ok(10));
    drop(button);
    assert_eq!((calls.get(), Rc::strong_count(&calls)), (3, 1));

    let twice = Closure::new(get_function("hooks::twice").unwrap());
    assert_eq!(call("isTwice", &[(&twice).into()]).unwrap().get(), Ok(true));
    assert_eq!(int("viaFunction", &[(&twice).into(), 4.into()]), 8);
    let (mut adder, mut doubler) =
        (call("adder", &[2.into()]).unwrap(), call("doubler", &[]).unwrap());
    assert_eq!(int("viaFunction", &[(&doubler).into(), 5.into()]), 10);
    // SAFETY: both only compute.
    let results = unsafe { [adder.call("operator()", (3,)), doubler.call("operator()", (3,))] };
    assert_eq!(results.map(|it| it.unwrap().get()), [Ok(5), Ok(6)]);
}

#[test]
fn an_error_or_a_panic_reaches_the_outer_call_as_itself() {
    let fails = Closure::from_fn(1, |_| Err::<i32, _>(Error::foreign(std::fmt::Error)));
    for (name, args) in [("viaPointer", 2), ("viaFunction", 2), ("viaNoexcept", 1)] {
        let error = call(name, &[(&fails).into(), 1.into()][..args]).err().unwrap();
        assert_eq!(error.downcast_ref(), Some(&std::fmt::Error), "{name}");
    }
    let panics = Closure::from_fn(1, |_| -> Result<i32> { std::panic::resume_unwind(Box::new(7)) });
    let error = call("viaFunction", &[(&panics).into(), 1.into()]).err().unwrap();
    assert_eq!(error.take_panic().unwrap().downcast_ref(), Some(&7));

    let wrong = Closure::from_fn(1, |_| Ok("seven"));
    let error = call("viaFunction", &[(&wrong).into(), 1.into()]).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Mismatch);
}

#[test]
fn arguments_on_the_stack_arrive_whole() {
    let mut overrides = class("Kinds").subclass::<()>();
    for name in ["list", "text", "cText", "out", "make", "bytes"] {
        overrides = overrides.method(name, |_, _| Ok(()));
    }
    let overrides = overrides
        .method("many", |_, call| {
            let numbers =
                (0..call.len()).map(|at| call.arg(at).unwrap().number().unwrap().to_f64());
            assert_eq!(
                Vec::from_iter(numbers),
                [1.0, 2.0, 3.0, 120.0, 1.0, 0.5, 7.0, 1.0, 9.0, 0.25]
            );
            Ok(1.5)
        })
        .method("byValue", |_, call| {
            let last = call.value(1)?.as_ref()?.get::<i64>("e")?;
            call.finish(Arg::list(&[
                last.into(),
                Arg::integer(call.get::<String>(2)?.len() as i128),
            ]))
        })
        .method("wide", |_, call| {
            call.finish(Arg::list(&[0, 0, 0, 0, (call.get::<f64>(0)? * 2.0) as i32].map(Arg::from)))
        });
    let mut kinds = create(overrides, (), &[]);
    assert_eq!(call("tryMany", &[(&mut kinds).into()]).unwrap().get(), Ok(1.5));
    assert_eq!(int("tryWide", &[(&mut kinds).into()]), 5);
    let point = call("tryByValue", &[(&mut kinds).into()]).unwrap();
    assert_eq!(["x", "y"].map(|it| point.as_ref().unwrap().get(it)), [Ok(5.0), Ok(40.0)]);
}
