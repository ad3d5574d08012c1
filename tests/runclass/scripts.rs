//! Statements and commands, from a pipe.

use crate::{shop, zoo};
use metart_tests::{Outcome, Run, Scratch, library, tool};

fn script(text: &str) -> Run {
    tool("runclass").arg(zoo()).stdin(format!("using namespace zoo\n{text}"))
}

/// Each line of `session` is a statement, or after `=> ` a line that it prints.
#[track_caller]
fn check(session: &str) {
    let (printed, typed): (Vec<_>, Vec<_>) =
        session.lines().map(str::trim).partition(|it| it.starts_with("=> "));
    let outcome = script(&typed.join("\n")).succeeds();
    let expected: Vec<_> = printed.iter().map(|line| &line[3..]).collect();
    assert_eq!(outcome.stdout.lines().collect::<Vec<_>>(), expected, "{outcome}");
}

#[track_caller]
fn refused(text: &str, message: &str) -> Outcome {
    let outcome = script(text).exits(1);
    outcome.says(message);
    outcome
}

#[test]
fn objects_are_made_called_and_looked_into() {
    check(
        r#"leo = Lion("Leo")  // a comment
        leo.feed(); leo->feed(2)
        => 1
        => 3
        leo.meals_ = 10
        leo.meals_ += 1
        leo.feed()
        => 12
        leo.sound(); leo.Animal::sound(); leo.name().size()
        => "roar"
        => "..."
        => 3
        assert leo.diet == Diet::Meat && Animal::living() == 1 && kGates == 4
        leo.flags = Tame | Loud
        leo.flags
        => 3
        sum({1, 2, 0x10})
        => 19"#,
    );
}

#[test]
fn declarations_read_as_in_cpp() {
    check(
        "Point a(1, 2); Point b{3, 4}; const Point c = {5, 6};
        auto copy = a; Point& same = a; Point* p = &a
        a.x = 9
        copy.x == 1 && same.x == 9 && p->x == 9 && (*p).y == 2
        => true
        for (int i = 0; i < 3; ++i) a += 2 * -b
        assert a == Point(-9, -22)
        a[1] = 4; assert a.y == 4 && a[0] == -9
        float step = 0.1; step = 2; step / 8
        => 0.25
        third = 1.0 / 3; a.x = third; assert a.x == 1.0f / 3
        std::vector<int> numbers = {4, 5}; numbers.push_back(6); numbers[0] = (int)1.9
        assert numbers == {1, 5, 6}
        int i = 5; j = i++; assert i == 6 && j == 5
        Animal* none; assert !none && !dynamic_cast<Lion*>(new Animal(\"x\")) && zoo.Animal.living() == 0
        7 / 2; sizeof(Point)
        => 3
        => 8",
    );
}

#[test]
fn out_parameters_need_no_declaration() {
    check(
        r#"park = Park(); area = 0.0
        park.measure(&count, &fresh, &note); assert fresh == 2.5
        => true
        park.measure(&count, area, &note)
        => true
        count; area; note
        => 0
        => 2.5
        => "fine""#,
    );
}

#[test]
fn containers_take_lists_and_indices() {
    check(
        r#"park = Park()
        park.visitors = {3, 4}
        park.signs = {{"gate", {1, 2}}}
        park.signs["exit"] = Point(5, 6)
        park.visitors[1]; park.signs["gate"].y; nth(park.signs, 0).first
        => 4
        => 2.0
        => "exit""#,
    );
    refused("park = Park()\npark.visitors[2]", "line 3");
}

#[test]
fn a_result_keeps_its_owner_alive() {
    check(
        r#"park = Park()
        leo = park.addLion("Leo")
        delete park
        leo.mane; Animal::living()
        => 3
        => 1
        delete leo
        Animal::living()
        => 0
        place = Lion("Temp").place(); Animal::living()
        => 1"#,
    );
}

#[test]
fn a_script_stops_at_its_first_error() {
    let outcome = refused("leo = Lion(\"Leo\")\nleo.fead(1)\nleo.sound()", "did you mean `feed`?");
    outcome.says("<stdin>:3:5").says("3 | leo.fead(1)\n  |     ^^^^\n").omits("roar");
    refused("Loin(\"x\")", "did you mean `zoo::Lion`?");
    refused("park = Park()\nprak.visitors", "did you mean `park`?");
    refused("assert sum({1}) == 2", "1 == 2");
    refused("Lion(\"x\").place().x = 1", "const");
    refused("Lion(\"x\").feed(5000000000)", "5000000000");
    refused("1 / 0", "zero");
}

#[test]
fn an_exception_stops_a_script_unless_it_is_tried() {
    refused("Park().visitorsOn(1)", "std::out_of_range").says("put `try` before it");
    script("try Park().visitorsOn(1)\nkGates").succeeds().says("std::out_of_range").says("\n4\n");
}

#[test]
fn a_crash_names_the_statement_and_the_signal() {
    refused("crash()", "SIGSEGV").says("2 | crash()");
    refused("giveUp()", "SIGABRT").says("giving up");
    refused("leave()\nkGates", "exit(0)");
    script("hang()").args(["--timeout", "2"]).exits(1).says("time limit").says("2 | hang()");
}

#[test]
fn the_library_cannot_touch_the_protocol_or_the_script() {
    let outcome = script("chatter(20000)\nkGates").succeeds();
    assert_eq!(outcome.stdout, "{\"Ok\":{\"text\":\"forged\"}}\n".repeat(20000) + "-1\n4\n");
    assert_eq!(outcome.stderr, "a warning\n");
}

#[test]
fn an_object_is_saved_and_loaded() {
    let scratch = Scratch::awkward();
    let save =
        "\u{feff}park = zoo::Park()\r\npark.addLion(\"Léo\")\r\nsave park \"my park.ust\"\r\n";
    scratch.write("säve.rc", save);
    scratch.tool("runclass").arg(zoo()).args(["--script", "säve.rc"]).succeeds();
    let load = script("load copy \"my park.ust\"\ncopy.animals_[0].name()").dir(scratch.path());
    assert_eq!(load.succeeds().stdout, "\"Léo\"\n");
    refused("load copy absent.ust", "absent.ust");
}

#[test]
fn commands_list_search_and_describe() {
    script("classes lio").succeeds().says("zoo::Lion").omits("Park");
    script("search feed").succeeds().says("zoo::Animal::feed");
    script("describe Animal::feed").succeeds().says("int meals = 1").says("number of meals");
    script("describe Diet").succeeds().says("Meat");
    script("leo = Lion(\"Leo\")\nobjects").succeeds().says("leo").says("zoo::Lion");
    let describe = || tool("runclass").arg("describe").arg(zoo());
    describe().succeeds().says("zoo::Park").says("zoo::sum");
    describe().arg("zoo::Lion").succeeds().says("sound() const").says("meals_");
    describe().arg("zoo::Loin").exits(1).says("did you mean");
    tool("runclass").arg("absent.so").exits(1).says("absent.so");
}

#[test]
fn a_box_falls_in_box2d() {
    let statements = "world = b2World(b2Vec2(0, -10))\ndef = b2BodyDef()\ndef.type = b2_dynamicBody\n\
        body = world.CreateBody(def)\nshape = b2CircleShape(); shape.m_radius = 1\n\
        ball = body.CreateFixture(shape, 1)\nworld.Step(0.5, 8, 3)\nbody.GetPosition().y";
    assert_eq!(
        tool("runclass").arg(library("box2d")).stdin(statements).succeeds().stdout,
        "-2.0\n"
    );
}

fn in_shop(text: &str) -> Run {
    tool("runclass").arg(shop()).stdin(format!("using namespace shop\nTill till\n{text}"))
}

#[test]
fn a_call_can_name_its_overload_and_leave_out_a_default() {
    let calls = r#"till.ring(1); till.ring["(bool)"](1); till.ring["( bool ) const"](1)
        till.price(default, 3); till.price(2, default); Till["(const shop::Spot&)"]({1, 2}).spot.y"#;
    assert_eq!(in_shop(calls).succeeds().stdout, "\"int\"\n\"bool\"\n\"const\"\n21\n2\n2.0\n");
    assert_eq!(in_shop("Coupon().worth(default, 4)").succeeds().stdout, "4\n");
    in_shop(r#"till.ring["(char)"](1)"#).exits(1).says("no overload").says("(bool) const");
}

/// C++ would refuse it, but the logs of release 0.1 may hold such a call.
#[test]
fn an_integer_still_serves_for_the_only_enum_class_that_fits() {
    assert_eq!(in_shop("till.paint(2); till.color").succeeds().stdout, "shop::Color::Blue\n");
}

#[test]
fn enumerators_that_count_are_no_flags() {
    in_shop("till.color = 3").exits(1).says("Red = 0, Green = 1, Blue = 2");
    in_shop("till.paint(3)").exits(1).says("no value of the enum");
    let values =
        "till.color = 2; till.color; Color(3); beyondLarge(); till.wrapping = 5; till.wrapping";
    assert_eq!(
        in_shop(values).succeeds().stdout,
        "shop::Color::Blue\nshop::Color(3)\nshop::Size(3)\nshop::Wrapping::Paper | shop::Wrapping::Card\n"
    );
}

#[test]
fn save_says_where_it_wrote_and_knows_the_home_folder() {
    let home = Scratch::awkward();
    let run = in_shop(
        "till.add(4)\nsave till ~/till.ust\nload copy ~/till.ust\ncopy.total\nrecord ~/till.log",
    );
    let outcome = run.env("HOME", home.path()).succeeds();
    outcome.says(&format!("bytes in {}", home.join("till.ust").display()));
    assert_eq!(outcome.stdout, "4\n4\n");
    assert!(home.read("till.log").contains("copy.total = 4"));
}
