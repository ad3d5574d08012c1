//! The results of replays on the page, and its transcript.

use super::{download_log, visit};
use crate::browser::Browser;
use crate::{account, shop};
use metart_tests::{Scratch, module};

const BANKING: &str = "a = Account(\"Ada\", 100)\na.withdraw(80)";

fn replay(page: &mut Browser) {
    page.clicks("#tab-log", "");
    page.clicks("#replay", "");
}

#[test]
fn a_replay_finds_what_a_new_module_changes() {
    let scratch = Scratch::new();
    let module = scratch.write("account.so", std::fs::read(account(1)).unwrap());
    let (_server, mut page) = visit(&scratch, &module);
    page.runs(BANKING);
    scratch.write("account.so", std::fs::read(account(2)).unwrap());
    replay(&mut page);
    page.sees("#verdict.bad", "`a.withdrawnToday_` differs");
    page.sees("#log", "a.opened_ = <unstable>");
    page.runs("a.balance()");
    page.sees_only("#verdict, .entry.failed", &[]);
}

#[test]
fn a_replay_finds_what_a_new_shared_library_changes() {
    let scratch = Scratch::new();
    scratch.copy("cpp-samples/account");
    let build = |release| {
        let flags = ["-shared", "-fPIC", release, "account.cpp", "-o", "libaccount.so"];
        scratch.run("c++").args(flags).succeeds();
    };
    build("-DRELEASE=1");
    scratch.tool("metagen").args(["account.h", "-L.", "-laccount", "-o", "account.so"]).succeeds();
    let (_server, mut page) = visit(&scratch, &scratch.join("account.so"));
    page.runs(BANKING);
    build("-DRELEASE=2");
    replay(&mut page);
    page.sees("#verdict.bad", "`a.withdrawnToday_` differs");
    page.runs("rebuild");
    page.sees("#transcript .note", "libaccount.so has changed");
}

#[test]
fn a_downloaded_log_tests_the_destructors() {
    let scratch = Scratch::new();
    let (_server, mut page) = visit(&scratch, shop());
    page.runs("till = shop::Till()");
    page.clicks("#tab-log", "");
    download_log(&mut page, &scratch);
    let replay = || scratch.tool("runclass").args(["replay", "session.log"]);
    replay().arg(shop()).succeeds().omits("draft");
    replay()
        .arg(module("shop", ["tests/runclass/shop/shop.h", "-DFAULTY"]))
        .exits(1)
        .says("SIGABRT");

    page.chooses_file("log-file", &scratch.join("session.log"));
    page.sees("#verdict.good", "session.log: 2 statements");
}

#[test]
fn a_replay_that_is_cut_short_gives_no_verdict() {
    let scratch = Scratch::new();
    let (server, mut page) = visit(&scratch, shop());
    page.runs("shop::waitWhile(\"closed\")");
    replay(&mut page);
    page.sees("#verdict.good", "same behaviour");

    scratch.write("closed", "");
    replay(&mut page);
    page.sees_only("#verdict", &["Replay of this session is running…"]);
    page.clicks("#stop", "");
    page.sees_only("#verdict", &["Replay of this session did not finish: it was stopped"]);
    assert!(page.complaints.is_empty(), "{:?}", page.complaints);

    replay(&mut page);
    page.sees("#stop", "");
    drop(server);
    page.sees("#verdict", "did not finish");
    page.enters("1 + 1");
    page.clicks("#tab-graph", "");
    page.sees("#gone", "does not answer");
    page.sees_only("#alert, #transcript .error, #stop", &[]);
    assert_eq!(page.evaluate("statement.value"), "1 + 1");
}

#[test]
fn a_reload_shows_the_same_transcript_and_a_rebuild_the_same_objects() {
    let scratch = Scratch::new();
    scratch.tool("runclass").arg(shop()).stdin("save shop::Till() till.ust").succeeds();
    let (_server, mut page) = visit(&scratch, shop());
    page.runs(
        "load till till.ust
        till.add(5)
        save till till.ust
        till.total = \"many\"
        assert till.total == 0
        shop::crash()
        1 + 1",
    );
    page.sees("#transcript .note", scratch.join("till.ust").to_str().unwrap());
    let transcript = "document.getElementById('transcript').innerHTML";
    let before = page.evaluate(transcript);
    page.reloads();
    page.waits_for(transcript, before);
    page.sees_only(
        ".failed .statement",
        &["till.total = \"many\"", "assert till.total == 0", "shop::crash()"],
    );
    page.sees("#transcript .result", "5");

    page.clicks("#rebuild", "");
    page.sees("#objects .row", "total = 5,");
    page.sees_only("#rebuild, .entry:last-child .note", &[]);
    replay(&mut page);
    page.sees("#verdict.good", "same behaviour");

    page.runs("n = shop::visits()\nrebuild");
    page.sees("#transcript .note", "`n` was 1, and is 2");
}
