use super::compare::Comparison;
use super::*;

fn steps(body: &str) -> Vec<Step> {
    Log::parse(&format!("runclass log 1\n{body}")).unwrap().steps
}

fn text(steps: &[Step]) -> String {
    steps.iter().map(ToString::to_string).collect::<String>().replace("\n\n", "\n").trim().into()
}

#[track_caller]
fn check_merge(first: &str, second: &str, expected: &str) {
    assert_eq!(text(&stability::merge(&steps(first), &steps(second))), expected);
}

fn differences(recorded: &str, now: &str, strictness: Strictness) -> Vec<String> {
    let mut comparison = Comparison::default();
    let pairs = steps(recorded).into_iter().zip(steps(now));
    let found = pairs.flat_map(|(a, b)| comparison.step(&a.facts, &b.facts, strictness));
    found.map(|it| format!("{}: {} / {}", it.subject, it.recorded, it.now)).collect()
}

#[test]
fn a_log_reads_back_as_it_was_written() {
    let written = "runclass log 1\nmodule a 1.0\ndraft\n\n> f(\"x\")\n!  throws \"E: no\"\n\
        => \"a = b\"\n=> <not compared: a = b>\n|  \"1\\n\"\n|  \"2\"\n   m[\"\\\" = \"] = '\"'\n";
    let log = Log::parse(written).unwrap();
    assert_eq!(log.to_string(), written);
    assert_eq!(log.steps[0].facts[4].path, r#"m["\" = "]"#);
    assert_eq!(Log::parse(&format!("\u{feff}{}", written.replace('\n', "\r\n"))).unwrap(), log);
}

#[test]
fn an_exception_that_was_logged_with_no_message_may_have_one() {
    let differs = |recorded: &str, now: &str| {
        let [recorded, now] = [recorded, now].map(|it| format!("> f()\n!  throws \"{it}\""));
        !differences(&recorded, &now, Strictness::default()).is_empty()
    };
    assert!(!differs("a::Oops", "a::Oops: late") && !differs("a::Oops: Oops", "a::Oops: late"));
    assert!(differs("a::Oops: early", "a::Oops: late") && differs("a::Oops", "a::Other: late"));
}

#[test]
fn a_damaged_or_later_log_is_refused() {
    assert!(Log::parse("x = 1").unwrap_err().contains("no log"));
    assert!(Log::parse("runclass log 4").unwrap_err().contains("version 4"));
    assert!(Log::parse("runclass log 1\n> f()\n<<<<<<< HEAD").unwrap_err().contains("line 3"));
}

#[test]
fn an_uninitialised_field_is_compared_once_it_is_set() {
    check_merge(
        "> new\n a.n = 1\n a.v.x = 0\n a.v.y = 0\n> set",
        "> new\n a.n = 1\n a.v.x = 165\n a.v.y = 165\n> set\n a.v.x = 0",
        "> new\n   a.n = 1\n   a.v = <unstable>\n> set\n   a.v.x = 0",
    );
}

#[test]
fn a_field_that_varied_is_not_trusted_again() {
    check_merge(
        "> new\n a.n = 1\n a.die = 0\n> roll\n a.die = 3\n> roll\n a.die = 6",
        "> new\n a.n = 1\n a.die = 0\n> roll\n a.die = 4\n> roll\n a.die = 6",
        "> new\n   a.n = 1\n   a.die = 0\n> roll\n   a.die = <unstable>\n> roll",
    );
}

#[test]
fn each_unstable_result_is_marked() {
    check_merge(
        "> f\n=> 1\n> f\n=> 2",
        "> f\n=> 3\n> f\n=> 4",
        "> f\n=> <unstable>\n> f\n=> <unstable>",
    );
}

#[test]
fn each_result_counts_as_a_value_and_a_field_as_one() {
    let steps = steps(&"> f\n=> <unstable>\n a.x = <unstable>\n".repeat(2));
    assert_eq!(Log { steps, ..Log::default() }.marks(), [3, 0]);
}

#[test]
fn a_change_that_is_missing_or_new_differs() {
    let (changes, keeps) = ("> new\n a.n = 1\n> f\n a.n = 2", "> new\n a.n = 1\n> f");
    assert_eq!(differences(changes, keeps, Strictness::default()), ["`a.n`: 2 / 1"]);
    assert_eq!(differences(keeps, changes, Strictness::default()), ["`a.n`: 1 / 2"]);
    assert!(
        differences(keeps, changes, Strictness { results_only: true, tolerance: 0.0 }).is_empty()
    );
}

#[test]
fn a_mark_covers_what_lies_below_it_and_no_more() {
    let now = "> new\n a.p->x = 1\n a.px = 2";
    let found = differences("> new\n a.p = <unstable>\n a.px = 3", now, Strictness::default());
    assert_eq!(found, ["`a.px`: 3 / 2"]);
}

#[test]
fn a_null_pointer_differs_from_one_that_cannot_be_compared() {
    let now = "> f\n a.p = <not compared>\n a.q = <not compared>";
    let found = differences("> f\n a.p = nullptr\n a.q = Node", now, Strictness::default());
    assert_eq!(found, ["`a.p`: nullptr / <not compared>"]);
}

#[test]
fn a_null_pointer_inside_an_object_that_cannot_be_compared_is_no_difference() {
    let (recorded, now) = ("> f\n a.p = Node\n a.p.next = nullptr", "> f\n a.p = <not compared>");
    assert_eq!(differences(recorded, now, Strictness::default()), [""; 0]);
}

#[test]
fn a_mark_below_a_null_pointer_covers_the_pointer() {
    let recorded = "> new\n a.p = nullptr\n> f\n a.p.value = <not compared>";
    let now = "> new\n a.p = nullptr\n> f\n a.p = &a.items[1]";
    assert_eq!(differences(recorded, now, Strictness::default()), [""; 0]);
}

#[test]
fn a_long_value_is_shown_where_it_differs() {
    let [a, b] = ["A", "B"].map(|it| format!("> f\n=> {0}{it}{0}", "é".repeat(999)));
    let found = differences(&a, &b, Strictness::default()).concat();
    assert!(found.contains("éAé") && found.contains("éBé") && found.len() < 700, "{found}");
}

#[test]
fn the_tolerance_is_for_real_numbers_alone() {
    let (recorded, now) =
        ("> f\n a = 1000.0\n b = 1000\n c = 1.0", "> f\n a = 1001.0\n b = 1001\n c = inf");
    let found = differences(recorded, now, Strictness { tolerance: 0.01, results_only: false });
    assert_eq!(found, ["`b`: 1000 / 1001", "`c`: 1.0 / inf"]);
}

#[test]
fn an_update_keeps_marks_for_as_long_as_they_stood() {
    let mut fresh = steps("> new\n a.x = 1\n a.y = 2\n> f\n a.x = 5\n> g");
    stability::keep_marks(
        &steps("> new\n a.x = <unstable>\n a.y = 9\n> f\n> g\n a.x = 4"),
        &mut fresh,
    );
    assert_eq!(text(&fresh), "> new\n   a.x = <unstable>\n   a.y = 2\n> f\n> g\n   a.x = 5");
}
