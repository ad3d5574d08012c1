//! Nothing that is done on the page loses an object.

use super::{download_log, open_form, visit};
use crate::shop;
use metart_tests::Scratch;

const VARIABLES: &str = "#objects .row[aria-level='1'] .name";

#[test]
fn a_hang_can_be_stopped_whatever_waits_for_it() {
    let scratch = Scratch::new();
    scratch.write("closed", "");
    let (server, mut page) = visit(&scratch, shop());
    page.runs("till = shop::Till()");
    page.enters("shop::waitWhile(\"closed\")");
    page.types("till.add(1)\ntill.total");
    page.types("⎋/till.add");
    page.sees(".entry.waiting", "till.add(1)");
    page.reloads();
    // More tabs than a browser has connections to one server.
    for _ in 0..6 {
        page.opens_tab(&server.address);
    }
    page.clicks("#stop", "");
    page.sees(".entry.failed", "interrupted");
    page.sees(".entry.skipped", "till.add(1)");
    page.clicks("#rebuild", "");
    page.sees("#objects .row", "total = 0,");

    page.runs("ruin = shop::Ruin()\ntill.add(2)");
    page.clicks("#objects .row", "ruin");
    page.sees("#changes-cut", "");
    page.runs("delete ruin");
    page.sees("#objects .row", "total = 2,");
    assert!(page.complaints.is_empty(), "{:?}", page.complaints);
}

#[test]
fn forms_and_tabs_replace_no_variable() {
    let scratch = Scratch::new();
    let (server, mut page) = visit(&scratch, shop());
    open_form(&mut page, "shop::Till", "Till()");
    let first = page.opens_tab(&server.address);
    open_form(&mut page, "shop::Till", "Till()");
    let button = page.clicks(".call button", "Create");
    page.clicks_at(&button, 2);
    page.sees_only(VARIABLES, &["till", "till2"]);

    let second = page.goes_to(first);
    page.sees_only(VARIABLES, &["till", "till2"]);
    page.evaluate("document.querySelector('.call input').value = 'till2'");
    page.clicks(".call button", "Create");
    page.sees_only(VARIABLES, &["till", "till2", "till3"]);
    page.clicks("#tab-log", "");
    page.clicks("#record", "");
    page.sees("#verdict", "Recorded");
    page.clicks("#objects .row", "till");
    page.clicks("#objects .row[aria-level='2']", "total");
    page.types("4");

    let first = page.goes_to(second);
    page.sees_only(VARIABLES, &["till", "till2", "till3"]);
    page.runs("till2.add(9)");
    let second = page.goes_to(first);
    page.sees("#objects .changed", "total = 9,");
    page.types("2\n");
    page.sees("#objects .changed", "total42");
    let log = download_log(&mut page, &scratch);
    assert!(log.contains("till2.total = 9") && log.contains("till.total = 42"), "{log}");

    page.goes_to(second);
    page.clicks("#objects .row", "till2");
    page.sees("#objects .row[aria-level='2']", "total");
    let cross = page.clicks("#objects .row:focus .remove", "");
    page.sees_only(VARIABLES, &["till", "till3"]);
    page.clicks_at(&cross, 2);
    // The name of an object that was lost in a crash is not given to a new one.
    page.runs("shop::crash()");
    page.evaluate("document.querySelector('.call input').value = 'till'");
    page.clicks(".call button", "Create");
    page.sees_only(VARIABLES, &["till2"]);
    page.clicks("#rebuild", "");
    page.sees_only(VARIABLES, &["till", "till3", "till2"]);
    assert!(page.complaints.is_empty(), "{:?}", page.complaints);
}

#[test]
fn a_click_survives_a_redrawing_between_press_and_release() {
    let scratch = Scratch::new();
    let (_server, mut page) = visit(&scratch, shop());
    page.runs("till = shop::Till()");
    let row = page.sees("#objects .row", "till");
    page.mouse("mousePressed", &row, 1);
    page.evaluate(
        "import('./inspector.js').then((it) => it.refresh()).then(() => window.isRefreshed = true)",
    );
    page.waits_for("window.isRefreshed", true.into());
    page.mouse("mouseReleased", &row, 1);
    page.sees("#objects .row[aria-level='2']", "total");
}

#[test]
fn every_dropped_file_is_opened() {
    let scratch = Scratch::new();
    let save = "save shop::Till() till.ust";
    scratch.tool("runclass").arg(shop()).stdin(save).succeeds();
    let stream = std::fs::read(scratch.join("till.ust")).unwrap();
    let files = ["till.ust", "année \"2\".ust", "new.ust", "2024.ust"];
    let mut files = files.map(|name| scratch.write(name, &stream)).to_vec();
    files.insert(1, scratch.write("notes.txt", "no stream"));
    let (_server, mut page) = visit(&scratch, shop());
    page.runs("till = 1");
    page.drops(&files);
    page.sees_only(VARIABLES, &["till", "till2", "année_2", "new2", "object2024"]);
    page.sees("#transcript .statement", "load new2 \"new.ust\"");
    page.sees("#transcript .error", "cannot open notes.txt");

    files.iter().for_each(|file| std::fs::remove_file(file).unwrap());
    page.clicks("#tab-log", "");
    page.clicks("#replay", "");
    page.sees("#verdict.good", "6 statements");
}

#[test]
fn the_page_attaches_to_a_published_object() {
    let (nats, scratch) = (metart_tests::Nats::start(), Scratch::new());
    let (runclass, address) = (|| scratch.tool("runclass"), nats.url("trees"));
    let module = metart_tests::library("bstree");
    let _serving =
        crate::Server::start(runclass().arg("serve").arg(module).args(["--nats", &address]));
    let tree = metart_remote::connect(&address).unwrap().create("BSTree", ()).unwrap();
    tree.call("insert", ("pear",)).and_then(|_| tree.publish("orchard")).unwrap();

    let web =
        crate::Server::start(runclass().args(["web", "--attach", &address, "--object", "orchard"]));
    let mut page = crate::browser::Browser::open(&scratch, &web.address);
    page.sees("#classes .row", "BSTree");
    page.sees("#objects .row", "count_ = 1");
    page.runs("orchard.insert(\"fig\")");
    page.sees("#objects .row", "count_ = 2");
    page.enters("orchard.count_ = 0");
    page.sees("#transcript", "--allow private-writes");
    assert_eq!(tree.call("join", ()).unwrap().get::<String>().unwrap(), "fig pear");
}

#[test]
fn the_page_follows_a_replica() {
    let (scratch, module) = (Scratch::new(), metart_tests::library("bstree"));
    // SAFETY: no other test of this program uses handles.
    let permit = unsafe { metart::Permit::new() };
    let class = permit.load(&module).and_then(|_| metart::get_class("BSTree")).unwrap();
    let tree = metart_remote::replica::open(permit, scratch.join("tree.db"), class, ()).unwrap();
    let runclass = scratch.tool("runclass").arg("web").arg(module);
    let web = crate::Server::start(runclass.args(["--replica", "tree.db"]));
    let mut page = crate::browser::Browser::open(&scratch, &web.address);
    page.sees("#objects .row", "count_ = 0");
    tree.call("insert", ("pear",)).unwrap();
    page.sees("#objects .row.changed", "count_ = 1");
    page.runs("tree.insert(\"fig\")");
    assert_eq!(tree.call("join", ()).unwrap().get::<String>().unwrap(), "fig pear");
    tree.call("insert", ("plum",)).and_then(|_| tree.snapshot()).unwrap();
    page.sees("#objects .row", "count_ = 3");
}
