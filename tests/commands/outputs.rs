//! metagen's JSON, Markdown, stub and Graphviz outputs.

use metart_tests::Scratch;
use serde_json::{Value, json};

fn generate(scratch: &Scratch, output: &str) -> String {
    scratch.copy("tests/commands/shapes.h");
    scratch.tool("metagen").args(["shapes.h", "-o", output]).succeeds();
    scratch.read(output)
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// `record` has at least these keys and values.
#[track_caller]
fn check(record: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&record[key], value, "{key} of {record:#}");
    }
}

fn visit<'a>(value: &'a Value, visitor: &mut impl FnMut(&'a str, &'a Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| visit(item, visitor)),
        Value::Object(record) => record.iter().for_each(|(key, value)| {
            visitor(key, value);
            visit(value, visitor);
        }),
        _ => {}
    }
}

#[test]
fn json_describes_the_library() {
    let library: Value = serde_json::from_str(&generate(&Scratch::new(), "shapes.json")).unwrap();
    check(&library, json!({"format": "metart-interface", "format_version": 1}));

    let shape = named(&library["classes"], "geo::Shape");
    check(
        shape,
        json!({"abstract": true, "size": 16, "doc": "Anything with an area.", "line": 12}),
    );
    check(named(&shape["methods"], "area"), json!({"specifiers": ["const", "virtual", "pure"]}));
    check(named(&shape["statics"], "huge"), json!({"type": "double", "value": "inf"}));

    let circle = named(&library["classes"], "geo::Circle");
    check(
        &circle["bases"][1],
        json!({"type": "geo::Named", "access": "protected", "virtual": true}),
    );
    check(named(&circle["fields"], "radius_"), json!({"offset": 16, "access": "private"}));
    check(named(&circle["fields"], "dirty_"), json!({"bits": {"shift": 0, "width": 3}}));
    check(&circle["constructors"][0]["parameters"][0], json!({"name": "radius", "default": "1.5"}));
    check(
        named(&circle["methods"], "shrink"),
        json!({"callable": false, "reason": "it is deleted"}),
    );

    let style = named(&library["enums"], "geo::Style");
    check(named(&style["enumerators"], "solid"), json!({"value": u64::MAX}));
    check(named(&library["functions"], "geo::twice"), json!({"kind": "free", "callable": true}));
    check(named(&library["variables"], "geo::limit"), json!({"const": true, "value": 7}));
    check(&library["aliases"], json!({"geo::Disc": "geo::Circle"}));
    let map = &library["types"]["std::map<std::string, int>"];
    check(map, json!({"kind": "standard", "family": "map", "holds": ["std::string", "int"]}));

    let manual = std::fs::read_to_string(metart_tests::root().join("docs/json.md")).unwrap();
    let is_name = |key| library["types"].get(key).or(library["aliases"].get(key)).is_some();
    visit(&library, &mut |key, value| {
        assert!(is_name(key) || manual.contains(&format!("`{key}`")), "`{key}` is not documented");
        if key == "type" {
            assert!(library["types"][value.as_str().unwrap()].is_object(), "{value} is not listed");
        }
    });
}

#[test]
fn markdown_shows_layouts_and_keeps_comments_as_text() {
    let page = generate(&Scratch::new(), "shapes.md");
    let expected = [
        "| 0 | 8 | *vtable pointer* |  |  |  |\n| 8 | 1 | `tag_` | `char` | private |  |\n\
         | 9 | 7 | *padding* |",
        "| 0 | 16 | *base* | [`geo::Shape`](#geo.Shape) |",
        "| 24, bit 0 | 3 bits | `dirty_` |",
        "| 32 | 8 | `twin_` | [`const geo::Shape*`](#geo.Shape) |",
        "| 40 | 48 | *virtual base* |",
        r"How a shape is \<b\>drawn\</b\> \| filled.",
        r"In square \[units\](x).",
        "(not callable, because it is deleted)",
    ];
    for text in expected {
        assert!(page.contains(text), "expected {text:?} in:\n{page}");
    }
}

#[test]
fn graphviz_draws_the_hierarchy() {
    let scratch = Scratch::new();
    generate(&scratch, "shapes.dot");
    let drawing = scratch.run("dot").args(["-Tjson", "shapes.dot"]).succeeds();
    assert_eq!(drawing.stderr, "");
    let graph: Value = serde_json::from_str(&drawing.stdout).unwrap();
    let label = |node: &Value| graph["objects"][node.as_u64().unwrap() as usize]["label"].as_str();
    let edges = graph["edges"].as_array().unwrap().iter();
    let mut edges: Vec<_> = edges
        .map(|e| [label(&e["tail"]), e["label"].as_str(), label(&e["head"])].map(Option::unwrap))
        .collect();
    edges.sort_unstable();
    let expected = [
        ["geo::Circle", "", "geo::Shape"],
        ["geo::Circle", "protected virtual", "geo::Named"],
        ["geo::Marked<'\"'>", "", "geo::Named"],
        ["geo::Quoted", "", "geo::Marked<'\"'>"],
    ];
    assert_eq!(edges, expected);
}

#[test]
fn a_stub_takes_utf8_text_for_text_and_one_unit_for_a_number() {
    let scratch = Scratch::new();
    scratch.write("units.h", "inline char8_t first(const char8_t* text) { return *text; }");
    scratch.tool("metagen").args(["units.h", "-std=c++20", "-o", "units.pyi"]).succeeds();
    let stub = scratch.read("units.pyi");
    assert!(stub.contains("def first(text: str | bytes | None) -> int"), "{stub}");
}
