//! Linking and loading modules, and the modules that are refused.

use metart_tests::{Scratch, Toolchain};

const GCC: Toolchain = Toolchain::GCC;
const WORKS: &str = "off by 0";

fn generated() -> Scratch {
    let scratch = Scratch::awkward();
    scratch.copy("tests/runtime/binding");
    scratch.write("class.cfg", "[module]\nname = \"gauge\"\nversion = \"2.4\"\n");
    scratch.metagen(GCC).args(["gauge.h", "--config", "class.cfg", "-o", "gauge.cpp"]).succeeds();
    scratch
}

#[test]
fn a_module_survives_what_linkers_drop() {
    let scratch = generated();
    let flags =
        ["-O2", "-flto", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-fPIC"];
    let link = |inputs: &[&str]| {
        let dropping = ["-Wl,--gc-sections,--as-needed,-rpath,$ORIGIN"];
        scratch.program(GCC, [&flags[..], &dropping, inputs].concat())
    };
    let include = format!("-I{}/include", metart_tests::prefix().display());
    scratch.cxx(GCC).args(flags).args([&include, "-c", "main.cpp", "gauge.cpp"]).succeeds();
    link(&["main.o", "gauge.o"]).env("THREADS", "1").succeeds().says(WORKS);

    scratch
        .cxx(GCC)
        .args(flags)
        .args(["-shared", "-Wl,--gc-sections", "gauge.o", "-o", "libgauge.so"])
        .succeeds();
    link(&["main.o", "-L.", "-lgauge"]).succeeds().says(WORKS);
}

#[test]
fn a_static_archive_needs_one_call() {
    let scratch = generated();
    scratch.write("dial.h", "struct Dial { int turns; };");
    scratch.metagen(GCC).args(["dial.h", "-o", "dial.cpp"]).succeeds();
    scratch.cxx(GCC).args(["-c", "gauge.cpp", "dial.cpp"]).succeeds();
    scratch.run("ar").args(["rcs", "libgauge.a", "gauge.o"]).succeeds();
    let inputs = ["main.cpp", "dial.o", "libgauge.a"];
    scratch.program(GCC, inputs).fails().says("no such class: `Gauge`").says("METART_KEEP");
    scratch.program(GCC, ["-DKEEP", "-fno-rtti"].iter().chain(&inputs)).succeeds().says(WORKS);
}

#[test]
fn modules_load_on_demand_and_bad_ones_are_refused() {
    let scratch = generated();
    scratch.write("modules/.keep", "");
    let generate = |extra: &[&str]| scratch.metagen(GCC).arg("gauge.h").args(extra).succeeds();
    generate(&["--config", "class.cfg", "-o", "modules/gauge.so"]);
    generate(&["-DWIDER", "-o", "wider.so"]);
    let program = scratch.build(GCC, ["main.cpp"]);
    let run = || scratch.run(&program);
    let load = || run().arg("modules/gauge.so");

    let loaded = load().env("THREADS", "1").succeeds();
    let signature = loaded.says(WORKS).stdout.split_whitespace().last().unwrap();
    run().env("METART_PATH", "/nowhere:modules").env("THREADS", "1").succeeds().says(WORKS);
    run().dir(scratch.join("modules")).env("METART_PATH", ":").fails().says("no such class");

    load().env("MINOR", "3").env("SIGNATURE", signature).succeeds().says(WORKS);
    load().env("MINOR", "5").fails().says("module `gauge` has version 2.4");
    load().env("SIGNATURE", "1").fails().says("is pinned");
    load().arg("wider.so").fails().says("wider.so").says("disagree on the layout of `Gauge`");
    run().arg("gauge.h").fails().says("cannot load gauge.h");
    run().arg(metart_tests::prefix().join("lib/libmetart.so")).fails().says("libmetart.so");

    let mut bytes = std::fs::read(scratch.join("modules/gauge.so")).unwrap();
    let magic = metart::model::blob::MAGIC;
    let blob = bytes.windows(magic.len()).position(|it| it == magic).unwrap();
    bytes[blob + magic.len()] = 99;
    scratch.write("future.so", bytes);
    run().arg("future.so").fails().says("future.so").says("version 99");
}
