//! Files as Windows editors save them, in a folder with a space and an accent, work as clean ones.

use std::fs;

use metart_tests::Scratch;

const HEADER: &str = r#"struct OnTheFirstLine {};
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

/// Each output, the depfile, a script's results, and the log of that script.
fn results(scratch: &Scratch, save: fn(&str) -> Vec<u8>) -> Vec<Vec<u8>> {
    scratch.write("tally.h", save(HEADER));
    scratch.write("class.cfg", save(CONFIG));
    let outputs = ["cpp", "so", "json", "pyi", "md", "dot"].map(|end| format!("tally.{end}"));
    let metagen =
        scratch.tool("metagen").args(["tally.h", "--config=class.cfg", "--depfile=tally.d"]);
    metagen.args(outputs.iter().flat_map(|output| ["-o", output])).succeeds();
    let session = scratch.tool("runclass").args(["tally.so", "--record", "tally.log"]);
    let printed = session.stdin(save(SCRIPT)).succeeds().says("42").stdout.clone();

    let log = scratch.read("tally.log");
    fs::write(scratch.join("tally.log"), save(&log)).unwrap();
    scratch.tool("runclass").args(["replay", "tally.log", "tally.so"]).succeeds();
    let files = outputs.iter().map(String::as_str).chain(["tally.d"]);
    let files = files.map(|name| fs::read(scratch.join(name)).unwrap());
    files.chain([printed.into(), log.into()]).collect()
}

#[test]
fn a_header_a_config_a_script_and_a_log_give_the_same_results() {
    let clean = results(&Scratch::new(), |text| text.into());
    let windows = results(&Scratch::awkward(), as_on_windows);
    for (clean, windows) in clean.iter().zip(&windows) {
        assert_eq!(String::from_utf8_lossy(clean), String::from_utf8_lossy(windows));
        assert!(clean == windows);
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_with_its_line_and_the_cure() {
    let (scratch, module) = (Scratch::new(), metart_tests::library("bstree"));
    scratch.write("point.h", "struct Point { int x; };\n");
    for (bytes, line) in [(&b"\n\n# caf\xe9\n"[..], 3), (b"\xff\xfe#\0\n\0", 1)] {
        scratch.write("text", bytes);
        let commands = [
            scratch.tool("metagen").args(["point.h", "-o", "point.json", "--config", "text"]),
            scratch.tool("metagen").args(["point.h", "-o", "point.json", "-p", "text"]),
            scratch.tool("runclass").arg(&module).args(["--script", "text"]),
            scratch.tool("runclass").args(["replay", "text"]).arg(&module),
        ];
        for command in commands {
            command.fails().says(&format!("read text: line {line} is not UTF-8")).says("iconv");
        }
    }
    for (bytes, place) in [(&b"\nstruct Caf\xe9 {};"[..], "other.h:2"), (b"\xff\xfe;\0", "other.h")]
    {
        scratch.write("other.h", bytes);
        scratch
            .tool("metagen")
            .args(["other.h", "-o", "other.json"])
            .fails()
            .says(place)
            .says("iconv");
    }
}
