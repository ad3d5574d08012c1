//! `rebuild` and `log`, when files and modules change under a session.

use crate::{Server, account, shop};
use metart_tests::Scratch;
use runclass::Client;
use serde_json::{Value, json};
use std::path::Path;

fn connect(scratch: &Scratch, module: &Path) -> (Server, Client) {
    let serve = scratch.tool("runclass").arg("serve").arg(module).args(["--socket", "test.sock"]);
    (Server::start(serve), Client::connect(scratch.join("test.sock")).unwrap())
}

/// The value of the last statement.
#[track_caller]
fn run(client: &mut Client, statements: &[&str]) -> Value {
    statements.iter().fold(Value::Null, |_, statement| client.eval(statement).unwrap())
}

#[test]
fn a_stream_is_loaded_as_it_first_was() {
    let scratch = Scratch::new();
    let (_server, mut client) = connect(&scratch, shop());
    run(
        &mut client,
        &[
            "save shop::Till() till.ust",
            "reset",
            "load till till.ust",
            "till.add(5)",
            "save till till.ust",
        ],
    );
    client.eval("shop::crash()").unwrap_err();
    std::fs::remove_file(scratch.join("till.ust")).unwrap();
    assert_eq!(run(&mut client, &["rebuild", "till.total"]), 5);
    assert!(!scratch.join("till.ust").exists());
    assert_eq!(client.request("replay", json!({})).unwrap()["difference"], Value::Null);
}

#[test]
fn what_was_made_before_and_after_a_crash_comes_back_until_a_reset() {
    let scratch = Scratch::new();
    let (_server, mut client) = connect(&scratch, shop());
    for statement in ["before = 1", "after = 2"] {
        run(&mut client, &[statement]);
        client.eval("shop::crash()").unwrap_err();
    }
    assert_eq!(run(&mut client, &["last = 4", "rebuild", "before + after + last"]), 7);
    assert_eq!(client.request("replay", json!({})).unwrap()["difference"], Value::Null);
    run(&mut client, &["reset", "rebuild"]);
    client.eval("before").unwrap_err();
}

#[test]
fn a_statement_that_now_fails_is_named_and_the_rest_is_rebuilt() {
    let scratch = Scratch::new();
    let (_server, mut client) = connect(&scratch, shop());
    run(&mut client, &["assert shop::visits() == 1", "n = 3"]);
    let failure = client.eval("rebuild").unwrap_err();
    assert!(failure.message.contains("`assert shop::visits() == 1` now fails"), "{failure}");
    assert_eq!(run(&mut client, &["n"]), 3);
}

#[test]
fn a_session_keeps_its_module_when_the_file_is_overwritten() {
    let scratch = Scratch::new();
    let module = scratch.write("account.so", std::fs::read(account(1)).unwrap());
    let (_server, mut client) = connect(&scratch, &module);
    run(&mut client, &["a = Account(\"Ada\", 100)", "a.withdraw(80)"]);
    scratch.write("account.so", std::fs::read(account(2)).unwrap());
    assert_eq!(run(&mut client, &["a.withdraw(10)", "a.withdrawnToday_"]), 0);
    let log = client.request("log", json!({})).unwrap();
    assert!(log["log"].as_str().unwrap().contains("a.opened_ = <unstable>"), "{log}");
    let rebuilt = client.request("rebuild", json!({})).unwrap();
    assert!(rebuilt["note"].as_str().unwrap().contains("account.so has changed"), "{rebuilt}");
    assert_eq!(run(&mut client, &["a.withdrawnToday_"]), 0);
    assert_eq!(
        client.request("replay", json!({})).unwrap()["difference"]["statement"],
        "a.withdraw(80)"
    );
}
