//! `runclass serve`, through the Rust client and as plain JSON-RPC.

use crate::{Server, eventually, zoo};
use metart_tests::Scratch;
use runclass::{Client, FailureKind};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};

fn start(scratch: &Scratch) -> Server {
    Server::start(scratch.tool("runclass").arg("serve").arg(zoo()).args(["--socket", "zoo.sock"]))
}

fn connect(scratch: &Scratch) -> Client {
    Client::connect(scratch.join("zoo.sock")).unwrap()
}

#[test]
fn a_client_works_with_handles() {
    let scratch = Scratch::new();
    let _server = start(&scratch);
    let mut client = connect(&scratch);
    let name = "\"); crash(); //\n\0é";
    let park = client.create("zoo::Park", &[]).unwrap();
    let leo = client.call(&park, "addLion", &[name.into()]).unwrap();
    assert_eq!(leo["type"], "zoo::Lion");
    assert_eq!(client.call(&leo, "name", &[]).unwrap(), name);
    client.set(&park, "visitors", &json!([1, 2])).unwrap();
    assert_eq!(client.call(&park, "visitorsOn", &[1.into()]).unwrap(), 2);
    let diet = client.get(&leo, "diet").unwrap();
    client.set(&leo, "diet", &diet).unwrap();

    let thrown = client.call(&park, "visitorsOn", &[7.into()]).unwrap_err();
    assert_eq!(thrown.kind, FailureKind::Exception);
    assert!(client.call(&park, "a(); b", &[]).unwrap_err().message.contains("no name"));
    client.release(&park).and_then(|()| client.release(&leo)).unwrap();
    assert_eq!(client.call(&Value::Null, "zoo::Animal::living", &[]).unwrap(), 0);
    assert_eq!(client.get(&leo, "mane").unwrap_err().kind, FailureKind::NotFound);
}

#[test]
fn a_crash_touches_one_client_and_can_be_undone() {
    let scratch = Scratch::new();
    let _server = start(&scratch);
    let [mut first, mut second] = [(); 2].map(|()| connect(&scratch));
    let [leo, other] =
        [&mut first, &mut second].map(|it| it.create("zoo::Lion", &["Leo".into()]).unwrap());
    first.call(&leo, "feed", &[5.into()]).unwrap();
    assert_eq!(first.eval("zoo::crash()").unwrap_err().cause.as_deref(), Some("SIGSEGV"));
    assert_eq!(second.get(&other, "meals_").unwrap(), 0);
    first.request("rebuild", json!({})).unwrap();
    assert_eq!(first.get(&leo, "meals_").unwrap(), 5);
    assert_eq!(first.request("replay", json!({})).unwrap()["difference"], Value::Null);
}

#[test]
fn objects_go_when_their_client_leaves() {
    let scratch = Scratch::new();
    let _server = start(&scratch);
    let mut client = connect(&scratch);
    client.create("zoo::Witness", &["gone".into()]).unwrap();
    assert!(!scratch.join("gone").exists());
    drop(client);
    eventually(|| scratch.join("gone").metadata().map_err(|it| it.to_string()));
}

#[test]
fn the_socket_is_its_owners_alone_and_goes_with_the_server() {
    let scratch = Scratch::new();
    let socket = scratch.join("zoo.sock");
    drop(UnixListener::bind(&socket).unwrap());
    let server = start(&scratch);
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let again = |path| scratch.tool("runclass").arg("serve").arg(zoo()).args(["--socket", path]);
    again("zoo.sock").exits(1).says("another server");
    scratch.write("notes", "kept");
    again("notes").exits(1).says("a file is there");
    drop(server);
    assert!(!socket.exists());
}

#[test]
fn it_speaks_json_rpc() {
    let scratch = Scratch::new();
    let _server = start(&scratch);
    let socket = UnixStream::connect(scratch.join("zoo.sock")).unwrap();
    let mut replies = BufReader::new(&socket).lines();
    let mut ask = |message: &str| -> Value {
        writeln!(&socket, "{message}").unwrap();
        serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(ask("{")["error"]["code"], -32700);
    assert_eq!(ask("[]")["error"]["code"], -32600);
    assert_eq!(ask(r#"{"jsonrpc":"2.0","id":1,"method":"fly"}"#)["error"]["code"], -32601);
    assert_eq!(ask(r#"{"jsonrpc":"2.0","id":1,"method":"eval"}"#)["error"]["code"], -32602);
    assert!(ask(r#"{"jsonrpc":"2.0","id":1,"method":"modules","params":[]}"#)["result"].is_array());
    let found = ask(r#"{"jsonrpc":"2.0","id":1,"method":"search","params":["Lion"]}"#);
    assert_eq!(found["result"][0]["name"], "zoo::Lion");
    for odd in [r#""id":{"a":1}"#, r#""id":[1]"#, r#""id":true"#, r#""params":3"#] {
        let reply = ask(&format!(r#"{{"jsonrpc":"2.0","method":"modules",{odd}}}"#));
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!(-32600), &Value::Null));
    }
    let notice = json!({"jsonrpc": "2.0", "method": "eval", "params": {"statement": "n = 1"}});
    let request = json!({"jsonrpc": "2.0", "id": "x", "method": "eval", "params": {"statement": "zoo::chatter(n - 1)"}});
    let result = json!({"value": -1, "output": "a warning\n"});
    assert_eq!(
        ask(&json!([notice, request]).to_string()),
        json!([{"jsonrpc": "2.0", "id": "x", "result": result}])
    );
}
