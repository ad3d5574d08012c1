//! The page shows, edits and passes the right values, and says what it leaves out.

use super::{open_form, visit};
use crate::{shop, zoo};
use metart_tests::{Scratch, library};
use serde_json::json;

const CHANGED: &str = "#objects .changed .name";

#[test]
fn a_form_calls_the_overload_that_it_shows_and_names_are_readable() {
    let scratch = Scratch::new();
    let (_server, mut page) = visit(&scratch, &library("tinyxml2"));
    page.runs("doc = tinyxml2::XMLDocument(); e = doc.NewElement(\"greeting\")");
    page.clicks("#objects .row", "XMLElement");
    page.sees("#objects .row[aria-level='2']", "_start = \"greeting\"");
    page.clicks("#objects .row[aria-level='2'] .name", "_value");
    page.sees("#objects .row[aria-level='3']", "_start\"greeting\"");

    open_form(&mut page, "tinyxml2::XMLElement", "SetAttribute(const char* name, bool value)");
    page.types("\ton\t1\n");
    page.sees(".entry.done", "SetAttribute");
    page.runs("e.Attribute(\"on\")");
    page.sees("#transcript .result", "\"true\"");

    page.types("⎋/e");
    page.clicks("#classes .more", "200");
    page.waits_for(
        "document.querySelectorAll('#classes .row:not(.more)').length > 200",
        json!(true),
    );
}

#[test]
fn forms_and_editors_offer_what_fits() {
    let scratch = Scratch::new();
    let (_server, mut page) = visit(&scratch, shop());
    open_form(&mut page, "shop::Till", "Till(const Spot& spot)");
    page.sees(".call input[placeholder='{x, y}']", "");
    page.sees(".call a[href='#shop%3A%3ASpot']", "Spot");
    page.types("{0, -10}\n");
    page.sees("#objects .row", "till");
    page.clicks("summary", "price(");
    page.sees(".call input[name=this]:focus", "");
    page.types("\t\t3\n");
    page.sees_only(".entry:last-child .result", &["21"]);

    page.clicks("#objects .row", "till");
    page.clicks("#objects .row[aria-level='2']", "owner");
    page.types("Bo \"B\" \\n\t");
    page.sees("#objects .changed", r#"owner"Bo \"B\" \\n""#);
    page.types("\n");
    page.sees_only("#objects select:focus option, #objects select:focus", &["RedGreenBlue"]);
    page.types("↓↓\n");
    page.sees("#objects .changed", "colorshop::Color::Blue");
    page.clicks("#objects .row[aria-level='2']", "total");
    page.types("8⎋");
    page.runs("till.color = 3");
    page.sees(".entry.failed", "no value of the enum");
    page.sees("#objects .row", "total0");

    page.types("⎋/green");
    page.sees_only("#classes .row", &["vGreenshop::Color"]);
    page.types("⎋/spot");
    page.sees("#classes .row:first-child", "spotshop::Till");

    page.resizes(900);
    let clipped = "[...document.querySelectorAll('#objects [aria-level=\"2\"] .value')].filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.textContent)";
    page.waits_for(clipped, json!([]));
    page.resizes(390);
    for tab in ["class", "layout", "log"] {
        page.clicks(&format!("#tab-{tab}"), "");
        let wide = "[...document.querySelectorAll('html, .scroll, .bar')].filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.id)";
        page.waits_for(wide, json!([]));
    }
    assert!(page.complaints.is_empty(), "{:?}", page.complaints);
}

#[test]
fn a_change_is_marked_wherever_it_lies() {
    let scratch = Scratch::new();
    let (_server, mut page) = visit(&scratch, shop());
    page.runs("stock = shop::Stock(); stock.spots[5] = {1, 2}; other = shop::Stock()\nstock.shelf.items = 1");
    page.sees_only(CHANGED, &["stock"]);
    page.clicks("#objects .row", "stock");
    page.clicks("#objects .row[aria-level='2']", "shelf");
    page.sees_only(CHANGED, &["stock", "shelf", "items"]);
    for (statement, field) in [
        ("stock.relabel()", "label"),
        ("stock.queue.back() = 1", "queue"),
        ("stock.endStory()", "story"),
        ("stock.spots[4] = {3, 4}", "spots"),
        ("stock.numbers[299] = 1", "numbers"),
    ] {
        page.runs(statement);
        page.sees_only(CHANGED, &["stock", field]);
    }
    page.reloads();
    page.clicks("#objects .row", "stock");
    page.clicks("#objects .row[aria-level='2']", "numbers");
    page.clicks("#objects .pager input", "");
    page.evaluate("document.activeElement.select()");
    page.types("250\n");
    page.sees_only(CHANGED, &["stock", "numbers", "[299]"]);
    page.runs("stock.numbers.reserve(9000)");
    page.sees_only(CHANGED, &[]);
}

#[test]
fn the_graph_hides_no_pointer() {
    let scratch = Scratch::new();
    let (_server, mut page) = visit(&scratch, shop());
    page.runs("ring = shop::Ring(130)");
    page.clicks("#tab-graph", "");
    page.sees("#graph .cut", "more pointers");
    page.clicks("#graph-more", "");
    page.sees_only("#graph-note, #graph-more, #graph .cut", &["131 objects"]);
    page.waits_for("document.querySelectorAll('#graph .edge').length", json!(260));

    page.runs("ring = shop::Ring(5); first = ring.all[0]");
    page.sees("#graph-root", "first");
    page.evaluate("{ const root = document.getElementById('graph-root'); root.value = 'first'; root.onchange() }");
    page.sees_only("#graph-note", &["5 objects"]);
    let hidden = "[...document.querySelectorAll('#graph .edge')].flatMap((edge) =>
        Array.from({ length: 98 }, (_, at) => edge.getPointAtLength(edge.getTotalLength() * (at + 1) / 100))
          .map((point) => DOMPoint.fromPoint(point).matrixTransform(edge.getScreenCTM()))
          .filter(({ x, y }) => [...document.querySelectorAll('#graph rect')].map((it) => it.getBoundingClientRect())
            .some((box) => x > box.left + 2 && x < box.right - 2 && y > box.top && y < box.bottom))).length";
    assert_eq!(page.evaluate(hidden), 0);
}

#[test]
fn a_stream_opens_to_its_last_value_and_nests_its_objects() {
    let scratch = Scratch::new();
    let save =
        |module, statements| scratch.tool("runclass").arg(module).stdin(statements).succeeds();
    save(
        library("tinyxml"),
        "doc = TiXmlDocument(); doc.Parse(\"<a><b><c/></b></a>\")\nsave doc doc.ust",
    );
    save(
        zoo().to_owned(),
        "park = zoo::Park(); park.visitors.resize(300000); park.visitors[299999] = 77\nsave park park.ust",
    );
    let (_server, mut page) = visit(&scratch, shop());
    page.drops(&[scratch.join("doc.ust"), scratch.join("park.ust")]);
    page.sees("#streams .row", "visitors");
    for level in 3..6 {
        page.clicks(&format!("#streams .row[aria-level='{level}']"), "firstChild");
    }
    page.sees("#streams .row[aria-level='6']", "value\"c\"");
    page.clicks("#streams .row", "visitors");
    page.sees("#streams .pager", "300,000");
    page.types("↓\n299999\n");
    page.sees("#streams .row", "[299999]77");
}
