//! The interfaces for Rust, C++ and C.

use crate::{connect, depot, fails, new_shelf, number, serve, socket};
use metart_remote::{Arguments, ErrorKind, Operation, Proxy, Result, Thrown, Value};
use metart_tests::{Nats, Scratch, Toolchain};
use std::collections::BTreeMap;

#[test]
fn rust_has_proxies() -> Result<()> {
    let scratch = Scratch::new();
    let _server = serve(&scratch, &socket(&scratch), &[]);
    let remote = connect(&socket(&scratch))?;
    let shelf = new_shelf(&remote);
    let gold: Proxy = shelf.call("add", ("gold", true))?.get()?;
    assert_eq!((gold.type_name(), number(&gold, "weight")), ("depot::Safe", 100));
    gold.set("size", remote.get("depot::Size::large")?)?;
    gold.call("move", Arguments { values: vec![4.into()], keywords: vec!["x".into()] })?;
    assert_eq!(gold.get("spot")?.get::<Proxy>()?.print()?, "depot::Spot {x = 4, y = 0}");
    assert_eq!(
        shelf.call("weights", ())?.get::<BTreeMap<String, u8>>()?,
        [("gold".into(), 100)].into()
    );
    assert_eq!(remote.call("depot::overload", (1f32,))?.get::<String>()?, "float");
    fails(remote.call("depot::echo", (3,)), ErrorKind::Mismatch, "const std::string& text");
    fails(remote.call("depot::distance", ([300, 0],))?.get::<u8>(), ErrorKind::Range, "300");

    shelf.set("loads", [1.5, 2.5])?;
    let loads: Proxy = shelf.get("loads")?.get()?;
    loads.push(4)?;
    loads.erase(0)?;
    assert_eq!(shelf.get("loads")?.get::<Vec<f64>>()?, [2.5, 4.0]);
    let arguments = vec!["gold".into(), Value::Out { ty: None, first: Vec::new() }].into();
    let found = shelf.apply(Operation::Call { name: "find".into(), arguments })?;
    assert_eq!(found.written, [(1, Value::Integer(0))]);

    let twin: Proxy = remote.load(&shelf.dump()?)?.get()?;
    twin.set("room", 1)?;
    let error = fails(twin.call("add", ("tea",)), ErrorKind::Exception, "the shelf is full");
    let Thrown(thrown) = error.downcast_ref().unwrap();
    assert_eq!(thrown.clone().get::<Proxy>()?.get("room")?.get::<i32>()?, 1);
    Ok(())
}

#[test]
fn a_container_that_is_a_private_base_is_not_edited_over_nats() -> Result<()> {
    let (nats, scratch) = (Nats::start(), Scratch::new());
    let _server = serve(&scratch, &nats.url("depot"), &[]);
    let queue = connect(&nats.url("depot"))?.create("depot::Queue", ())?;
    assert!(queue.push(1).is_err() && queue.apply(Operation::Clear).is_err());
    assert_eq!(number(&queue, "size"), 0);
    Ok(())
}

#[test]
fn cpp_and_c_have_a_library_of_their_own() {
    let (nats, scratch) = (Nats::start(), Scratch::awkward());
    let _server =
        serve(&scratch, "depot.sock", &["--nats", &nats.url("depot"), "--allow=private-writes"]);
    scratch.copy("tests/remote/programs").copy("tests/remote/depot");
    let suite = scratch.suite(Toolchain::CLANG.sanitized(), &["proxies.cpp", "-lmetart_remote"]);
    for address in ["depot.sock", &nats.url("depot")] {
        scratch.run(&suite).env("ADDRESS", address).env("MODULE", depot()).passes();
    }

    let compile = "eval cc -std=c11 -Wall -Wextra -Werror client.c $(pkg-config --cflags --libs metart-remote)";
    scratch.run("bash").args(["-c", compile]).with_prefix().succeeds();
    assert_eq!(scratch.run("./a.out").succeeds().stdout, "7\n");

    scratch.run("cmake").args(["-B", "build"]).with_prefix().succeeds();
    scratch.run("cmake").args(["--build", "build"]).succeeds();
    assert_eq!(scratch.run("build/client").succeeds().stdout, "7\n");
    let needed = scratch.run("readelf").args(["-d", "build/client"]).succeeds().stdout;
    assert!(needed.split("libmetart").nth(1).unwrap().starts_with("_remote.so"), "{needed}");
}
