//! `class.cfg`, and the flags that stand for its keys.

use crate::{describe, list, named, names, own_classes};
use metart_tests::{Scratch, Toolchain};

const HEADER: &str = "#include <vector>
namespace geo {
struct Pixel { char value; };
struct Engine { int power; };
struct Link { Link* next; };
struct Image {
    Pixel* px; int w, h;
    Link* links; int link_count;
    Link* head;
    Engine* engine_;
    const char* title;
    void* user;
    enum Kind { number, text } kind;
    union { int whole; char* letters; };
    Image* clone(Pixel* fill) const;
    void dump() const;
private:
    void rebuild() {}
};
template <class T> struct Array { T* items_; int used_; T& at(int i) { return items_[i]; } };
struct Scene { Array<Engine> engines; Array<Link> links; };
}";

fn project(config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("geo.h", HEADER);
    scratch.write("class.cfg", config);
    scratch
}

#[test]
fn every_table_is_taken() {
    let scratch = project(
        r#"
        [module]
        name = "shapes"
        version = "2.4"
        only = ["geo::Im*", "geo::Pixel"]
        exclude = ["geo::Image::dump"]
        instantiate = ["std::vector<geo::Pixel>", "geo::Array<int>"]
        [field."geo::Image::px"]
        length = "w * h * 3"
        allocator = "malloc"
        [field."geo::Image::user"]
        type = "geo::Engine*"
        [field."geo::Image::whole"]
        tag = "kind"
        cases = { 0 = "whole", text = "letters" }
        [field."geo::Array<*>::items_"]
        length = "used_"
        [class."geo::Image"]
        was = "Picture"
        after_load = "rebuild"
        [method."geo::Image::clone"]
        returns = "owned"
        borrows = ["fill"]
        "#,
    );
    let (_, interface) = describe(&scratch, &["geo.h", "--config", "class.cfg", "-o", "geo.so"]);
    assert_eq!(
        (&interface["module"]["name"], &interface["module"]["version"]),
        (&"shapes".into(), &"2.4".into())
    );
    assert_eq!(own_classes(&interface), ["geo::Array<int>", "geo::Image", "geo::Pixel"]);
    assert!(interface["types"]["std::vector<geo::Pixel>"].is_object());
    let methods = &named(&interface["classes"], "geo::Image")["methods"];
    assert_eq!(names(list(methods)), ["clone", "rebuild"]);
    assert_eq!(methods[0]["returns_owned"], true);
    assert_eq!(methods[0]["parameters"][0]["custody"], "borrows");
}

#[test]
fn a_slip_in_the_file_is_shown_with_a_suggestion() {
    let scratch = project(
        "[feild.a]\n[field.b]\nlenght = 1\nskip = \"yes\"\nallocator = \"maloc\"\n[module]\nversion = \"2\"",
    );
    let metagen = || {
        scratch
            .metagen(Toolchain::GCC)
            .args(["geo.h", "--config", "class.cfg", "-o", "x.cpp"])
            .fails()
    };
    let outcome = metagen();
    for text in [
        "did you mean `field`",
        "class.cfg:3:1",
        "did you mean `length`",
        "true or false",
        "did you mean `malloc`",
        "major.minor",
    ] {
        outcome.says(text);
    }
    scratch.write("class.cfg", "[field");
    metagen().says("not valid TOML").says("class.cfg:1");
}

#[test]
fn a_rule_that_does_not_fit_is_shown_with_a_suggestion() {
    let slips = [
        ("[module]\nexclude = ['geo::Image::dunp']", "did you mean `geo::Image::dump`"),
        ("instantiate = ['geo::Aray<int>', 'int>; bad']", "cannot instantiate `geo::Aray<int>`"),
        ("[field.'geo::Image::titel']\nstring = true", "did you mean `geo::Image::title`"),
        ("[field.'geo::Imag::px']\nsingle = true", "did you mean `geo::Image::px`"),
        ("[field.'geo::Image::links']\nlength = 'link_cout'", "did you mean `link_count`"),
        ("[field.'geo::Image::head']\nlength = 'title'", "an integer is needed"),
        ("[field.'geo::Image::w']\nsingle = true", "no pointer"),
        ("[field.'geo::Image::user']\ntype = 'geo::Engin*'", "did you mean `geo::Engine`"),
        (
            "[field.'geo::Image::whole']\ntag = 'kind'\ncases = { 0 = 'hole' }",
            "did you mean `whole`",
        ),
        ("[class.'geo::Scen']\nwas = 'Old'", "did you mean `geo::Scene`"),
        ("[class.'geo::Image']\nafter_load = 'rebuilt'", "did you mean `rebuild`"),
        ("[method.'geo::Image::clone']\ntakes = ['fil']", "did you mean `fill`"),
    ];
    let scratch = project(&slips.map(|(rule, _)| rule).join("\n"));
    let outcome = scratch
        .metagen(Toolchain::GCC)
        .args(["geo.h", "--config", "class.cfg", "-o", "x.cpp"])
        .fails();
    for (_, text) in slips {
        outcome.says(text);
    }
    outcome.says("it is no C++ name").says("class.cfg:4:8");
}

#[test]
fn the_starter_offers_no_answer_that_would_slice_or_read_raw_room() {
    let scratch = Scratch::new();
    scratch.write(
        "tree.h",
        "#include <string>\n\
         struct Link { Link* next; };\n\
         struct Node : Link { int value; };\n\
         struct Names { std::string* values; int capacity; };\n",
    );
    scratch.metagen(Toolchain::GCC).args(["--init-config", "tree.h"]).succeeds();
    let starter = scratch.read("class.cfg");
    assert!(starter.contains("a derived `Node`") && !starter.contains("# single"), "{starter}");
    assert!(starter.contains("length = \"FIELD\""), "{starter}");
}

#[test]
fn the_starter_lists_what_is_open_and_its_answers_fit() {
    let scratch = project("mine");
    let start = || scratch.metagen(Toolchain::GCC).args(["--init-config", "geo.h"]);
    start().fails().says("class.cfg exists already");
    assert_eq!(scratch.read("class.cfg"), "mine");
    std::fs::remove_file(scratch.join("class.cfg")).unwrap();
    start().succeeds();

    let starter = scratch.read("class.cfg");
    let mut listed: Vec<_> = starter
        .lines()
        .filter_map(|it| it.strip_prefix("[field.\"geo::")?.strip_suffix("\"]"))
        .collect();
    listed.sort_unstable();
    assert_eq!(
        listed,
        [
            "Array::items_",
            "Image::engine_",
            "Image::letters",
            "Image::px",
            "Image::title",
            "Image::user",
            "Image::whole"
        ]
    );
    assert!(starter.contains("the header indexes it"), "{starter}");
    describe(&scratch, &["geo.h", "--config", "class.cfg"]);

    let answer = |line: &'_ str| {
        line.strip_prefix("# ").filter(|it| it.contains(" = ")).unwrap_or(line).to_owned()
    };
    let answers = starter.lines().map(answer).collect::<Vec<_>>().join("\n");
    assert!(answers.contains("length = \"FIELD\"\nallocator = "), "{answers}");
    scratch.write("class.cfg", &answers);
    let arguments = ["geo.h", "--config", "class.cfg", "-o", "x.cpp"];
    scratch.metagen(Toolchain::GCC).args(arguments).fails().says("not valid TOML");
    let filled = answers.replacen("<value>", "number", 1).replacen("<value>", "text", 1);
    let filled = filled
        .replace("<true only if the library can do without it; else write an adapter>", "true");
    let filled = filled.replace("tag = \"FIELD\"", "tag = \"kind\"").replace("FIELD", "4");
    scratch.write("class.cfg", filled);
    describe(&scratch, &["geo.h", "--config", "class.cfg"]);
}
