//! Record and replay.

use crate::{account, eventually, shop, zoo};
use metart_tests::{Run, Scratch, library, prefix, root};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

const BANKING: &str =
    "a = Account(\"Ada\", 100)\na.deposit(50)\na.withdraw(80)\ntry a.deposit(0)\na.balance()";

fn record(scratch: &Scratch, module: &Path, statements: &str) -> Run {
    scratch.tool("runclass").arg(module).args(["--record", "test.log"]).stdin(statements)
}

fn replay(scratch: &Scratch, module: &Path) -> Run {
    scratch.tool("runclass").args(["replay", "test.log"]).arg(module)
}

/// Records `statements`, replays them twice, and gives the log.
#[track_caller]
fn replays(module: &Path, statements: &str) -> String {
    let scratch = Scratch::awkward();
    record(&scratch, module, statements).succeeds();
    for _ in 0..2 {
        replay(&scratch, module).succeeds().says("same behaviour");
    }
    scratch.read("test.log")
}

#[track_caller]
fn has_lines(log: &str, lines: &[&str]) {
    for line in lines {
        assert!(log.lines().any(|it| it.contains(line)), "no {line:?} in:\n{log}");
    }
}

#[test]
fn a_change_in_private_state_is_caught() {
    let (scratch, old, new) = (Scratch::new(), account(1), account(2));
    record(&scratch, &old, BANKING).succeeds();
    has_lines(
        &scratch.read("test.log"),
        &["=> false", "   a.balance_ = 50", "throws \"std::invalid_argument"],
    );
    replay(&scratch, &old).succeeds();
    let outcome = replay(&scratch, &new).args(["--junit", "report.xml"]).exits(1);
    outcome.says("a.withdraw(80)\n`a.withdrawnToday_` differs\n  recorded: 0\n  now:      80");
    has_lines(
        &scratch.read("report.xml"),
        &[r#"tests="6" failures="1""#, "Account(&quot;Ada&quot;"],
    );
    replay(&scratch, &new).arg("--results-only").succeeds();
    replay(&scratch, &new).arg("--update").succeeds();
    replay(&scratch, &new).succeeds();
    replay(&scratch, &old).exits(1);
}

#[test]
fn what_differs_from_run_to_run_is_marked() {
    let log = replays(zoo(), "f = zoo::Fickle()\nf.work()\nf.note()\nf.unset = 0\nf.born");
    let unstable = ["unset", "wild", "born", "address", "millis", "notes[0].forgotten"]
        .map(|it| format!("f.{it} = <unstable>"));
    has_lines(&log, &unstable.each_ref().map(String::as_str));
    has_lines(&log, &["f.steady = 7", "f.opaque = <not compared", "f.unset = 0", "=> <unstable>"]);
    assert!(!log.contains("0x") && !log.contains("luck"), "{log}");
}

#[test]
fn a_library_that_needs_zeroed_memory_still_replays() {
    has_lines(&replays(zoo(), "zoo::trust()"), &["memory zeroed"]);
}

#[test]
fn a_session_can_be_recorded_afterwards() {
    let scratch = Scratch::new();
    scratch.tool("runclass").arg(zoo()).stdin("f = zoo::Fickle()\nrecord test.log").succeeds();
    has_lines(&scratch.read("test.log"), &["f.steady = 7", "f.born = <unstable>"]);
    replay(&scratch, zoo()).succeeds();
}

#[test]
fn results_output_and_exceptions_are_compared() {
    let scratch = Scratch::new();
    record(&scratch, zoo(), "zoo::Point(1, 2.5)\nzoo::chatter(2)\ntry zoo::Park().visitorsOn(1)")
        .succeeds();
    let log = scratch.read("test.log");
    let replay_with = |old: &str, new: &str| {
        scratch.write("test.log", log.replacen(old, new, 1));
        replay(&scratch, zoo()).arg("--results-only")
    };
    replay_with("y = 2.5", "y = 2.5001").exits(1).says("`y` of the result differs");
    replay_with("y = 2.5", "y = 2.5001").args(["--tolerance", "1e-3"]).succeeds();
    replay_with("forged", "real").exits(1).says("line 1 of the output differs");
    replay_with("out_of_range", "logic_error").exits(1).says("the outcome differs");
    replay_with("chatter", "crash(); zoo::chatter").exits(1).says("SIGSEGV");
    replay_with("chatter", "gone").exits(1).says("`zoo::gone`");
    replay_with("log 1", "log 9").exits(2).says("version 9");
}

#[test]
fn the_log_outlives_a_crash_of_the_library() {
    let scratch = Scratch::new();
    record(&scratch, zoo(), "p = zoo::Point(1, 2)\nzoo::crash()").exits(1);
    has_lines(&scratch.read("test.log"), &["> p = zoo::Point(1, 2)", "!  crashes SIGSEGV"]);
    replay(&scratch, zoo()).succeeds();
}

#[test]
fn the_log_outlives_runclass_itself() {
    let scratch = Scratch::new();
    let mut child =
        record(&scratch, zoo(), "").into_command().stdin(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "f = zoo::Fickle()\nf.steady = 8\nzoo::hang()")
        .unwrap();
    eventually(|| {
        let log = std::fs::read_to_string(scratch.join("test.log")).unwrap_or_default();
        if log.contains("f.steady = 8") { Ok(()) } else { Err(log) }
    });
    child.kill().and_then(|()| child.wait()).unwrap();
    replay(&scratch, zoo()).succeeds().says("draft").says("2 statements");
}

#[test]
fn other_files_are_left_alone() {
    let scratch = Scratch::new();
    scratch.write("test.log", "my notes");
    record(&scratch, zoo(), "1").exits(1).says("other than a log");
    assert_eq!(scratch.read("test.log"), "my notes");

    scratch.write("test.log", "");
    record(&scratch, zoo(), "p = zoo::Point(1, 2)\nsave p p.ust\nload q p.ust\nq.y").succeeds();
    std::fs::remove_file(scratch.join("p.ust")).unwrap();
    replay(&scratch, zoo()).succeeds();
    assert!(!scratch.join("p.ust").exists());
}

#[test]
fn large_objects_make_small_logs() {
    let log = replays(
        zoo(),
        "park = zoo::Park()\npark.visitors.resize(1000000)\npark.visitors[999999] = 1",
    );
    assert!(log.len() < 30_000, "{} bytes", log.len());
    let log = replays(zoo(), "chain = zoo::Chain(3000)");
    assert!(log.lines().all(|line| line.len() < 100), "{log}");
}

#[test]
fn two_replays_of_box2d_agree() {
    let log = replays(
        &library("box2d"),
        "world = b2World(b2Vec2(0, -10))
        ground = world.CreateBody(b2BodyDef())
        shape = b2PolygonShape(); shape.SetAsBox(5, 0.5)
        ground.CreateFixture(shape, 0)
        def = b2BodyDef(); def.type = b2_dynamicBody; def.position.Set(0, 2)
        body = world.CreateBody(def)
        shape.SetAsBox(0.5, 0.5); body.CreateFixture(shape, 1)
        world.Step(0.1, 8, 3)
        for (int i = 0; i < 60; i++) world.Step(1.0 / 60, 8, 3)
        assert body.GetPosition().y < 1.1
        world.DestroyBody(body)
        world.GetBodyCount()",
    );
    has_lines(&log, &["world.m_profile", "body.m_xf.p.y = ", "world.m_bodyCount = 2"]);
}

#[test]
fn two_replays_of_tinyxml2_agree() {
    let log = replays(
        &library("tinyxml2"),
        r#"doc = tinyxml2::XMLDocument()
        doc.Parse("<a n='5'><b>text</b></a>")
        a = doc.RootElement()
        a.QueryIntAttribute("n", &n)
        a.InsertNewChildElement("c").SetText(1.5)
        doc.Print()"#,
    );
    has_lines(&log, &["=> n = 5", "XML_SUCCESS", "<c>1.5</c>"]);
}

/// What users have recorded must replay with every later release. Never write this log again.
#[test]
fn a_log_of_version_1_replays() {
    let log = root().join("tests/runclass/logs/version-1.log");
    Scratch::new().tool("runclass").arg("replay").arg(log).arg(zoo()).succeeds();
}

/// It shows `Json::Value` by its fields, and that class now has an adapter. Never write it again.
#[test]
fn a_log_from_before_adapters_replays_until_it_is_updated() {
    let (scratch, module) = (Scratch::new(), library("jsoncpp"));
    scratch.write("test.log", include_str!("logs/version-1-jsoncpp.log"));
    replay(&scratch, &module).succeeds();
    replay(&scratch, &module).arg("--update").succeeds();
    let log = scratch.read("test.log");
    has_lines(&log, &["with adapters", "= \"a\""]);
    assert!(!log.contains("not compared"), "{log}");
    replay(&scratch, &module).succeeds();
}

/// As Notepad saves it.
fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn files_from_a_windows_editor_give_the_same_result() {
    let script = "// Café\nusing namespace zoo\n\nlion = Lion(\"Léo\")  # a note\nlion.name()\n\
        save lion \"le lion é.ust\"\nload twin \"le lion é.ust\"\ndescribe Flag\ntwin.feed(2)\n";
    let scratch = Scratch::awkward();
    let module = scratch.write("mon zoo é.so", std::fs::read(zoo()).unwrap());
    let run = |script: &str| {
        let arguments = ["--script", "à faire.rc", "--record", "test.log"];
        scratch.write(arguments[1], script);
        scratch.tool("runclass").arg(&module).args(arguments)
    };
    let (printed, log) = (run(script).succeeds().stdout, scratch.read("test.log"));
    assert!(printed.contains("\"Léo\""), "{printed}");

    scratch.write("test.log", from_windows(&log));
    replay(&scratch, &module).succeeds().says("same behaviour");
    assert_eq!(run(&from_windows(script)).succeeds().stdout, printed);
    assert_eq!(scratch.read("test.log"), log);
    run(&script.replace('\n', "\r")).fails().says("LF or CRLF");
}

#[test]
fn a_pointer_goes_by_the_name_of_a_variable_that_it_has_met() {
    let statements = "a = TiXmlElement(\"a\")\nb = TiXmlElement(\"b\")\nalone = TiXmlElement(\"c\")\n\
        a.LinkEndChild(&b)\nalone.SetValue(\"d\")\nfirst = a\nfirst.SetValue(\"e\")\nb.Parent()";
    let log = replays(&library("tinyxml"), statements);
    has_lines(&log, &["a.firstChild = &b", "b.parent = &a", "first.firstChild = &b", "=> &a"]);
}

#[test]
fn a_full_disk_spares_the_earlier_log_and_tears_no_draft() {
    let scratch = Scratch::new();
    let script = format!("till = shop::Till()\n{}", "till.add(1)\n".repeat(200));
    record(&scratch, shop(), &script).succeeds();
    let earlier = scratch.read("test.log");
    for (limit, log) in [(2, "test.log"), (3, "test.log"), (2, "first.log")] {
        let limited = scratch.run("bash").args([
            "-c",
            &format!(r#"trap '' XFSZ; ulimit -f {limit}; exec "$@" >&-"#),
            "-",
        ]);
        let limited =
            limited.arg(prefix().join("bin/runclass")).arg(shop()).args(["--record", log]);
        limited.stdin(&*script).exits(1).says("no room");
        assert_eq!(scratch.read("test.log"), earlier);
    }
    for draft in ["test.log.draft", "first.log"] {
        scratch.tool("runclass").args(["replay", draft]).arg(shop()).succeeds().says("is a draft");
    }
    record(&scratch, shop(), &script).succeeds();
    assert!(!scratch.join("test.log.draft").exists());
}

#[test]
fn a_draft_that_ends_in_the_middle_of_a_line_replays_without_that_step() {
    let scratch = Scratch::new();
    let draft = "runclass log 1\ndraft\n\n> 1 + 1\n=> 2\n\n> \"é\"\n=> \"é\"".as_bytes();
    for lost in [1, 2, 8, 10] {
        scratch.write("test.log", &draft[..draft.len() - lost]);
        replay(&scratch, zoo()).succeeds().says("1 statement, same");
    }
}

#[test]
fn a_log_holds_the_streams_that_it_did_not_save() {
    let scratch = Scratch::new();
    record(&scratch, shop(), "till = shop::Till()\nsave till till.ust\nload same till.ust")
        .succeeds();
    assert!(scratch.read("test.log").starts_with("runclass log 1\n"));

    record(&scratch, shop(), "load till till.ust\ntill.add(5)\nsave till till.ust").succeeds();
    let log = scratch.read("test.log");
    has_lines(&log, &["runclass log 2", "   till.total = 5"]);
    assert!(!log.contains("unstable"), "{log}");
    replay(&scratch, shop()).succeeds();
    std::fs::remove_file(scratch.join("till.ust")).unwrap();
    replay(&scratch, shop()).arg("--update").succeeds();
    assert_eq!(scratch.read("test.log"), log);
}

#[test]
fn an_enum_keeps_the_spelling_that_earlier_logs_have() {
    has_lines(&replays(shop(), "shop::beyondLarge()"), &["=> Medium | Large"]);
}

#[test]
fn a_report_is_xml_whatever_its_statements_hold() {
    let scratch = Scratch::new();
    record(&scratch, zoo(), "x = \"\u{ffff}\u{fffe}\u{1}<&\"").succeeds();
    replay(&scratch, zoo()).args(["--junit", "report.xml"]).succeeds();
    let parse = "import xml.dom.minidom as dom; dom.parse('report.xml')";
    scratch.run("python3").args(["-c", parse]).succeeds();
}
