//! `runclass web`, in a real browser.

mod values;
mod verdicts;
mod work;

use crate::browser::Browser;
use crate::{Server, eventually, zoo};
use metart_tests::{Scratch, library, tool};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

fn visit(scratch: &Scratch, module: &Path) -> (Server, Browser) {
    let server = Server::start(scratch.tool("runclass").arg("web").arg(module));
    let browser = Browser::open(scratch, &server.address);
    (server, browser)
}

/// Opens the form of the member whose signature holds `signature`.
fn open_form(page: &mut Browser, class: &str, signature: &str) {
    page.evaluate(&format!("location.hash = '{class}'"));
    page.sees("#pane-class .title", class);
    page.clicks("summary", signature);
    page.sees(".call input:focus", "");
}

/// Downloads the session's log, as `session.log`.
fn download_log(page: &mut Browser, scratch: &Scratch) -> String {
    page.clicks("#download", "");
    eventually(|| {
        let log = std::fs::read_to_string(scratch.join("session.log")).unwrap_or_default();
        if log.is_empty() { Err("the download".to_owned()) } else { Ok(log) }
    })
}

#[test]
fn a_newcomer_explores_a_library() {
    let scratch = Scratch::new();
    let save =
        |module, statements| scratch.tool("runclass").arg(module).stdin(statements).succeeds();
    save(zoo().to_owned(), "save zoo::Point(41, 42) spot.ust");
    save(library("bstree"), "t = BSTree(); t.insert(\"pear\")\nsave t tree.ust");
    let (_server, mut page) = visit(&scratch, zoo());

    page.clicks("#classes .row[aria-level='1']", "zoo::Animal");
    page.sees("#pane-class .doc", "Anything that eats.");
    page.sees("#classes .row[aria-level='2']", "zoo::Lion");
    page.clicks("#classes .row", "All functions");
    page.clicks("#classes .row", "zoo::sum");
    page.clicks("summary", "sum(");
    page.sees(".call input:focus", "");
    page.types("{20, 22}\n⎋");
    page.sees("#transcript .result", "42");
    page.types("/lion\n");
    page.sees("#pane-class .title", "zoo::Lion");
    page.clicks("summary", "Lion(const std::string& name)");
    page.sees(".call input:focus", "");
    page.types("<b>Leo</b>\n");
    page.sees("#objects .row", "<b>Leo</b>");
    page.types("⎋o→");
    page.sees("#objects .row[aria-level='2']", "meals_");

    page.clicks("summary", "feed(");
    page.sees(".call input[name=this]:focus", "");
    page.types("\t3\n");
    page.sees("#objects .changed", "meals_3");
    assert_eq!(page.evaluate("document.querySelectorAll('#objects .changed').length"), 2);
    page.clicks("#objects .row", "mane3int");
    page.types("9\n");
    page.sees("#transcript .statement", "lion.mane = 9");
    page.sees("#objects .changed", "mane9");
    page.types("2");
    page.sees("#pane-layout td", "padding");

    page.types("cpark = zoo::Park(); park.addLion(\"Nala\"); park.visitors.resize(1000000)\n");
    page.clicks("#objects .row", "zoo::Park");
    page.clicks("#objects .row[aria-level='2']", "visitors");
    page.sees("#objects .pager", "1,000,000");
    page.types("↓\n999999\n");
    page.sees("#objects .row", "[999999]");
    page.clicks("#tab-graph", "");
    page.sees("#graph .node", "Nala");

    page.types("czoo::hang()\n");
    page.clicks("#stop", "");
    page.clicks("#transcript button", "Rebuild");
    page.sees("#objects .row", "mane9");
    page.clicks("#tab-log", "");
    page.clicks("#replay", "");
    page.sees("#verdict", "same behaviour");
    page.sees("#log", "lion.meals_ = 3");

    page.chooses_file("stream-file", &scratch.join("spot.ust"));
    page.sees("#objects .row", "41");
    page.chooses_file("stream-file", &scratch.join("tree.ust"));
    page.clicks("#streams .row", "root_");
    page.sees("#streams .row", "pear");

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = page.evaluate(background);
    page.clicks("#theme", "");
    assert_ne!(page.evaluate(background), light);
    assert_eq!(
        page.evaluate("document.querySelectorAll('main img, #objects b, #console b').length"),
        0
    );
    assert!(page.complaints.is_empty(), "{:?}", page.complaints);
}

#[test]
fn only_its_own_page_gets_in() {
    let server = Server::start(tool("runclass").arg("web").arg(zoo()));
    let (host, token) = server.address.strip_prefix("http://").unwrap().split_once("/?").unwrap();
    assert!(host.starts_with("127.0.0.1:"));
    let status = |target: &str, headers: &str| {
        let mut socket = TcpStream::connect(host).unwrap();
        write!(
            socket,
            "{target} HTTP/1.1\r\n{headers}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).unwrap();
        reply.split(' ').nth(1).unwrap().to_owned()
    };
    let (own, rpc) = (format!("Host: {host}"), format!("POST /rpc?{token}"));
    assert_eq!(status(&format!("GET /?{token}"), &own), "200");
    assert_eq!(status(&rpc, &format!("{own}\r\nOrigin: http://{host}")), "200");
    for target in [
        "GET /",
        "POST /rpc",
        "POST /stop",
        "POST /jobs",
        "POST /catalogue",
        "GET /transcript",
        "POST /rpc?token=",
        &rpc[..rpc.len() - 1],
    ] {
        assert_eq!(status(target, &own), "403", "{target}");
    }
    assert_eq!(status(&rpc, "Host: other.invalid"), "403");
    assert_eq!(status(&rpc, &format!("{own}\r\nOrigin: http://other.invalid")), "403");
    assert_eq!(status(&rpc, &format!("{own}\r\nOrigin: null")), "403");
}
