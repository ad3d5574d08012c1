//! RunClass's statements on a server.

use crate::{connect, depot, new_shelf, number, serve, socket};
use metart_tests::{Nats, Run, Scratch};

const START: &str = "using namespace depot\nshelf = Shelf(); shelf.add(\"tea\"); open = Crate()\n";

fn attach(scratch: &Scratch, address: &str, statements: &str) -> Run {
    scratch.tool("runclass").args(["--attach", address]).stdin(statements)
}

#[test]
fn a_script_prints_what_it_prints_with_the_module() {
    let scratch = Scratch::new();
    let _server = serve(&scratch, "depot.sock", &[]);
    let statements = format!(
        "{START}greet()\nshelf.count_ = 4\nshelf.find(\"tea\", &at)\nsave shelf s.ust\nload twin s.ust\n\
         assert twin == shelf\nobjects\ndescribe Shelf\ntry throwNumber()\nrebuild\ntwin.weights()\n"
    );
    let local = scratch.tool("runclass").arg(depot()).stdin(&*statements).succeeds();
    assert_eq!(attach(&scratch, "depot.sock", &statements).succeeds().stdout, local.stdout);
    attach(&scratch, "depot.sock", "depot::crash()").fails().says("SIGABRT");
    attach(&scratch, "depot.sock", "1\nrecord a.log").fails().says("needs the modules");
    attach(&scratch, "none.sock", "1").fails().says("runclass serve");
}

#[test]
fn a_published_object_is_a_variable() {
    let scratch = Scratch::new();
    let _server = serve(&scratch, "depot.sock", &[]);
    let shelf = new_shelf(&connect(&socket(&scratch)).unwrap());
    shelf.publish("top-shelf").unwrap();
    let on = |name, statements| attach(&scratch, "depot.sock", statements).args(["--object", name]);
    on("top-shelf", "top_shelf.count()\nrebuild").fails().says("a second time");
    assert_eq!(number(&shelf, "counted"), 1);
    on("other", "").fails().says("nothing is published as `other`");
}

#[test]
fn over_nats_statements_have_a_clients_permissions() {
    let (nats, scratch) = (Nats::start(), Scratch::new());
    let _servers = [
        serve(&scratch, &nats.url("guarded"), &[]),
        serve(&scratch, &nats.url("open"), &["--allow=private-writes,files,addresses,casts"]),
    ];
    let run = |name, statement| attach(&scratch, &nats.url(name), &format!("{START}{statement}"));
    let denied = [
        ("private-writes", "shelf.count_ = 1"),
        ("private-writes", "shelf.count_++"),
        ("private-writes", "shelf.origin_.x = 1"),
        ("private-writes", "shelf.origin_ *= 2"),
        ("private-writes", "shelf.history_[0] = 5"),
        ("private-writes", "shelf.history_.clear()"),
        ("private-writes", "h = shelf.history_\nh.push_back(1)"),
        ("private-writes", "Spot& o = shelf.origin_\no *= 2"),
        ("private-writes", "nth(shelf.crates_, 0)->move(1)"),
        ("private-writes", "shelf.shown = shelf.crates_[0].get()"),
        ("private-writes", "Queue().push_back(1)"),
        ("private-writes", "q = Queue(); static_cast<Spot&>(q).x = 1"),
        ("private-writes", "save shelf s.ust\nload twin s.ust"),
        ("files", "exists(\"/\")"),
        ("addresses", "shelf.corners()[1]"),
        ("addresses", "w = Word(); w.number = 1"),
        ("casts", "(const char*)shelf.corners() == nullptr"),
    ];
    for (option, statement) in denied {
        run("guarded", statement).fails().says(&format!("--allow {option}"));
        run("open", statement).succeeds();
    }
    for statement in ["p = &shelf.count_; *p = 1", "shelf.find(\"tea\", shelf.count_)"] {
        run("guarded", statement).fails();
        run("open", statement).succeeds();
    }
    let allowed = "open.spot.x = shelf.history_[1] + shelf.count_\nn = shelf.count_; n += 2\n\
                   open.label = shelf.crates_[0]->label\nassert distance(shelf.origin_) == 0\n\
                   save open o.ust\nload twin o.ust\ntwin.label\ntwin.spot.x + n\nshelf.corners()";
    run("guarded", allowed).succeeds().says("\"tea\"\n4\n").omits("0x");
}
