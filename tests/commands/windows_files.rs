//! Files as Windows editors save them, in a folder with a space and an accent, work as clean ones.

use std::fs;

use metart_tests::Scratch;

const HEADER: &str = r#"#pragma once
// CREDIT
#define COUNTER \
    int count = 0;

/// Counts up.
///
/// Never down.
struct Tally {
    COUNTER
    void* cache = nullptr;
    /** Adds to the count,
     *  and returns it. */
    int add(int step =
                1 + 1) { return count += step; }
};
"#;
const CONFIG: &str =
    "[module]\nname = \"tally\"\n\n# Rebuilt.\n[field.\"Tally::cache\"]\nskip = true\n";
const SCRIPT: &str = "// Counts.\nt = Tally()\n\nt.add()\nt.add(40)\nassert t.count == 42\n";

fn as_on_windows(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let parts: Vec<_> = text.split("CREDIT").map(str::as_bytes).collect();
    parts.join(b"\xa9 Andr\xe9 M\xfcller".as_slice())
}

/// The JSON, the C++, a script's results, and the log of that script.
fn results(scratch: &Scratch, save: fn(&str) -> Vec<u8>) -> [String; 4] {
    scratch.write("tally.h", save(HEADER));
    scratch.write("class.cfg", save(CONFIG));
    for output in ["tally.json", "tally.cpp", "tally.so"] {
        scratch.tool("metagen").args(["tally.h", "--config", "class.cfg", "-o", output]).succeeds();
    }
    let session = scratch.tool("runclass").args(["tally.so", "--record", "tally.log"]);
    let printed = session.stdin(save(SCRIPT)).succeeds().says("42").stdout.clone();

    let log = scratch.read("tally.log");
    fs::write(scratch.join("tally.log"), save(&log)).unwrap();
    scratch.tool("runclass").args(["replay", "tally.log", "tally.so"]).succeeds();
    [scratch.read("tally.json"), scratch.read("tally.cpp"), printed, log]
}

#[test]
fn a_header_a_config_a_script_and_a_log_give_the_same_results() {
    let clean = results(&Scratch::new(), |text| text.into());
    let windows = results(&Scratch::awkward(), as_on_windows);
    for (clean, windows) in clean.iter().zip(&windows) {
        assert_eq!(clean, windows);
    }
}
