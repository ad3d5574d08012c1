//! The `ustream` command, which has no module.

use metart_tests::Scratch;
use serde_json::{Value, json};

fn samples() -> Scratch {
    let scratch = Scratch::awkward();
    scratch.copy("tests/streams/version1");
    scratch
}

#[test]
fn show_prints_paths_and_values() {
    let shown = samples().tool("ustream").args(["show", "everything.ust"]).succeeds();
    for line in [
        "graph 1: unsettled::Everything\n",
        "  scalars.colour = blue\n",
        "  scalars.wideText = \"wide €\"\n",
        "  session.store.counts[\"two\"] = 2\n",
        "  session.cursors.end = &session.store.items[3]\n",
        "  session.cursors.word = &session.store.text[4], 5 long\n",
        "  statics.link = &::unsettled::nil\n",
        "  tagged.asText = \"a text",
        "graph 3: shapes::Point\n  x = 3\n  y = 4\n",
    ] {
        shown.says(line);
    }
}

#[test]
fn json_is_one_document_with_a_table_of_objects() {
    let scratch = samples();
    let bytes = std::fs::read(scratch.join("compressed.ust")).unwrap();
    let printed = scratch.tool("ustream").args(["json", "-"]).stdin(bytes).succeeds().stdout;
    let document: Value = serde_json::from_str(&printed).unwrap();
    let objects = &document["graphs"][0]["objects"];
    let root = &objects["1"]["value"];
    assert_eq!(root["scalars"]["grid"], json!([[0, 0, 0], [0, 0, 12]]));
    assert_eq!(root["session"]["cursors"]["middle"], json!({"$path": "session.store.items[1]"}));
    let store = &objects[root["session"]["store"]["$ref"].as_str().unwrap()];
    assert_eq!((&store["type"], &store["value"]["maybe"]), (&json!("shapes::Store"), &json!(4)));
    assert_eq!(document["graphs"][2]["objects"]["1"]["value"], json!({"x": 3, "y": 4}));
}

#[test]
fn graphviz_accepts_the_drawing() {
    let scratch = samples();
    let drawing = scratch.tool("ustream").args(["dot", "everything.ust"]).succeeds();
    drawing.says("[label=\"session.store\"]");
    scratch.run("dot").arg("-Tsvg").stdin(drawing.stdout).succeeds().says("shapes::Store");
}

#[test]
fn check_tells_intact_from_damaged_and_cut() {
    let scratch = samples();
    let check = |name| scratch.tool("ustream").args(["check", name]);
    check("everything.ust").succeeds().says("intact, 3 graphs");
    let mut bytes = std::fs::read(scratch.join("everything.ust")).unwrap();
    scratch.write("cut.ust", &bytes[..bytes.len() - 8]);
    check("cut.ust").exits(1).says("after 3 intact graphs").says("cut short between two graphs");
    bytes[100] ^= 1;
    scratch.write("flipped.ust", bytes);
    check("flipped.ust").exits(1).says("flipped.ust").says("checksum");
    check("absent.ust").exits(2).says("absent.ust");
    scratch.tool("ustream").args(["diff", "everything.ust", "flipped.ust"]).exits(2);
    scratch.tool("ustream").args(["diff", "everything.ust", "compressed.ust"]).succeeds();
}
