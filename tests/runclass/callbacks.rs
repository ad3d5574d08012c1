//! Lambdas, listeners and thrown objects.

use metart_tests::{Run, Scratch, library, module};
use std::path::{Path, PathBuf};

fn bell(release: u32) -> PathBuf {
    module("bell", ["tests/runclass/bell/bell.h", &format!("-DRELEASE={release}")])
}

fn run(scratch: &Scratch, module: &Path, statements: &str) -> Run {
    scratch.tool("runclass").arg(module).stdin(statements)
}

#[track_caller]
fn check(statements: &str, expected: &str) {
    assert_eq!(run(&Scratch::new(), &bell(1), statements).succeeds().stdout, expected);
}

#[test]
fn a_lambda_or_a_function_is_an_argument() {
    check("apply(x => x + 1, 2); applyPointer([](int x) { return -x; })", "3\n-10\n");
    check("apply(twice, 4); applyPointer(&twice); adjusted(n => n += 5)", "8\n20\n6\n");
    check(
        "f = x => apply(y => x * y, 3)\nf\napply(f, 2); f(5)",
        "x => apply(y => x * y, 3)\n6\n15\n",
    );
    check("doubler()(4); adder(1)(4)", "8\n5\n");
}

#[test]
fn a_lambda_shares_the_variables() {
    check("x = 7; sum = 0\nfor (int i = 0; i < 4; i++) apply(x => sum += x, i)\nsum; x", "6\n7\n");
    check("ends = 0; b = Bell(); b.onEnd = () => ends++\ndelete b\nends", "1\n");
}

#[test]
fn a_failure_in_a_lambda_is_the_failure_of_the_statement() {
    let fails = |statements| run(&Scratch::new(), &bell(1), statements).exits(1);
    fails("f = x => x + missing\napply(f, 1)").says("in `x => x + missing`").says("`missing`");
    fails("apply(x => { assert x < 1; return 0; }, 3)").says("the assertion fails: 3 < 1");
    fails("apply(x => \"text\", 3)").says("the result of");
    fails("f = x => apply(f, x)\nf(1)").says("over 32 deep");
    fails("l = listener(Ear); l.heard = (s, v) => { kept = s; }\nBell().ring(l, 1)\nkept.number")
        .says("lent it for one call");
}

#[test]
fn a_thrown_object_is_caught_here_or_in_the_library() {
    check("try crack() catch (e) e.strokes\ne.strokes + 1", "7\n8\n");
    check("strokesUntilCracked(() => crack())", "7\n");
}

#[test]
fn a_listener_shows_its_calls_and_takes_lambdas() {
    let stroke = |it| format!("<- l.heard(Stroke {{number = {it}, tone = \"ding\"}}, 0.5)\n");
    let heard = |count| (1..=count).map(stroke).collect::<String>();
    let end = "<- l.heard(\"done\")\n<- l.silence()\n";
    check(
        "l = listener(Ear, 4); l.patience\nBell().ring(l, 2)",
        &format!("4\n{}{end}2\n", heard(2)),
    );
    let lambdas = "l.heard = (stroke, volume) => stroke.number < 3; l.silence = () => 100";
    check(
        &format!("l = listener(Ear); {lambdas}\nBell().ring(l, 9)"),
        &format!("{}{end}103\n", heard(3)),
    );
    check("l = listener(Ear)\nringElsewhere(l)", "<- l.heard(\"far\")\n");
}

#[test]
fn a_replay_tests_the_calls_that_a_listener_received() {
    let scratch = Scratch::new();
    let statements = "l = listener(Ear); b = Bell()\nn = b.ring(l, 2) * 0\nn = b.ring(l, 1500) * 0";
    run(&scratch, &bell(1), statements)
        .args(["--record", "test.log"])
        .succeeds()
        .says("and 1482 more");
    let log = scratch.read("test.log");
    for part in
        ["runclass log 3\n", "\n<- 3: l.heard(\"done\")\n", "number = 2", "1001: and 502 more"]
    {
        assert!(log.contains(part), "no {part:?} in:\n{log}");
    }
    let replay = |release| scratch.tool("runclass").args(["replay", "test.log"]).arg(bell(release));
    replay(1).succeeds().says("same behaviour");
    replay(2)
        .arg("--results-only")
        .exits(1)
        .says("call 2 differs")
        .says("now:      l.heard(\"done\")");
}

#[test]
fn the_contacts_of_box2d_replay() {
    let (scratch, box2d) = (Scratch::new(), library("box2d"));
    let statements = "l = listener(b2ContactListener); w = b2World({0, -10}); w.SetContactListener(&l)
        d = b2BodyDef(); s = b2CircleShape(); s.m_radius = 1; w.CreateBody(&d).CreateFixture(&s, 0)
        d.type = b2_dynamicBody; d.position.y = 2.1; ball = w.CreateBody(&d); ball.CreateFixture(&s, 1)
        touches = 0; l.BeginContact = contact => touches += contact.IsTouching()
        for (int i = 0; i < 12; i++) w.Step(0.02, 8, 3)
        assert touches == 1";
    run(&scratch, &box2d, statements).args(["--record", "test.log"]).succeeds();
    assert!(scratch.read("test.log").contains("<- 1: l.BeginContact(b2Contact)"));
    scratch.tool("runclass").args(["replay", "test.log"]).arg(box2d).succeeds();
}
