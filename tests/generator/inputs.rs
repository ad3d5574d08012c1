//! Which headers are reflected, where flags come from, and what a build system is told.

use crate::{describe, own_classes};
use metart_tests::{Scratch, Toolchain};

fn project() -> Scratch {
    let scratch = Scratch::awkward();
    let header = |path: &str, includes: &str, class: &str| {
        scratch.write(path, format!("#pragma once\n{includes}\nstruct {class} {{ int x; }};\n"));
    };
    header(
        "include/geo/geo.h",
        "#include \"quoted.h\"\n#include <geo/sub/angled.h>\n#include <other.h>\n#include \"time.h\"",
        "Umbrella",
    );
    header("include/geo/quoted.h", "", "Quoted");
    header("include/geo/sub/angled.h", "", "Angled");
    header("include/geo/apart one.h", "", "Apart");
    header("else/other.h", "", "Other");
    scratch
}

#[test]
fn a_header_brings_in_its_own_library_alone() {
    let scratch = project();
    for header in ["geo/geo.h", "include/geo/geo.h"] {
        let (_, interface) = describe(&scratch, &[header, "-Iinclude", "-I", "else"]);
        assert_eq!(own_classes(&interface), ["Angled", "Quoted", "Umbrella"]);
    }
}

#[test]
fn a_header_that_only_forwards_brings_in_its_namesake() {
    let scratch = project();
    scratch.write("include/old/geo.h", "#include \"../geo/geo.h\"");
    let (_, interface) = describe(&scratch, &["old/geo.h", "-isystem", "include", "-Ielse"]);
    assert!(own_classes(&interface).contains(&"Umbrella"));
}

#[test]
fn a_folder_brings_in_every_header_once() {
    let scratch = project();
    scratch.write(
        "include/geo/a_part.h",
        "#ifndef WHOLE\n#error include whole.h\n#endif\nstruct Part {};",
    );
    scratch.write("include/geo/whole.h", "#define WHOLE\n#include \"a_part.h\"");
    scratch.write("include/geo/windows.h", "#include <winsock2.h>");
    let flags = ["geo", "-Iinclude", "-isystem", "else", "-o", "init.cpp"];
    scratch.metagen(Toolchain::GCC).args(flags).fails().says("--exclude geo/windows.h");
    let (_, interface) =
        describe(&scratch, &[&flags[..], &["--exclude", "geo/windows.h"]].concat());
    assert_eq!(own_classes(&interface), ["Angled", "Apart", "Part", "Quoted", "Umbrella"]);
    scratch
        .cxx(Toolchain::GCC)
        .args(["-fsyntax-only", "-Iinclude", "-Ielse", "init.cpp"])
        .succeeds();
}

#[test]
fn the_same_input_gives_the_same_bytes_anywhere() {
    let generate = |scratch: &Scratch| {
        let flags = ["include/geo/geo.h", "-Iinclude", "-Ielse", "-o", "geo.cpp", "-o", "geo.so"];
        scratch.metagen(Toolchain::GCC).args(flags).succeeds();
        ["geo.cpp", "geo.so"].map(|name| std::fs::read(scratch.join(name)).unwrap())
    };
    let (here, there) = (project(), project());
    assert!(generate(&here) == generate(&there));

    let modified = || here.join("geo.cpp").metadata().unwrap().modified().unwrap();
    let before = modified();
    generate(&here);
    assert_eq!(modified(), before);
}

#[test]
fn make_reads_the_depfile() {
    let scratch = project();
    scratch.write("Makefile", "geo.json:\n\ttouch $@\n-include geo.d\n");
    let flags = ["geo/apart one.h", "-Iinclude", "-o", "geo.json", "--depfile", "geo.d"];
    scratch.metagen(Toolchain::GCC).args(flags).succeeds();
    scratch.run("make").arg("-q").exits(0);
    scratch.run("touch").args(["-d", "+1 minute", "include/geo/apart one.h"]).succeeds();
    scratch.run("make").arg("-q").exits(1);
    std::fs::remove_file(scratch.join("include/geo/apart one.h")).unwrap();
    scratch.run("make").succeeds().says("touch geo.json");
}

#[test]
fn flags_come_from_the_command_line_or_a_build() {
    let scratch = Scratch::new();
    scratch.write(
        "src/a.h",
        "#include <size.h>\n#if SIZE == 2 && !defined NO\nstruct Right { First first; };\n#endif",
    );
    scratch.write("inc/size.h", "");
    scratch.write("inc/first.h", "struct First {};");
    scratch.write("src/a.cpp", "#include \"a.h\"");
    let entry = |file, flags| {
        let command =
            format!("ccache g++ {flags} -Wall -fno-plt -MD -MF x.d -o x.o -c ../src/{file}");
        serde_json::json!({"directory": scratch.join("build"), "file": format!("../src/{file}"), "command": command})
    };
    let entries =
        [entry("b.cpp", "-DNO"), entry("a.cpp", "-I../inc \"-DSIZE=(1 + 1)\" -include first.h")];
    scratch.write("build/compile_commands.json", serde_json::to_string(&entries).unwrap());

    let spelled = [
        "-I",
        "inc",
        "-DNO",
        "-UNO",
        "-pthread",
        "-O3",
        "-Wall",
        "--param",
        "ssp-buffer-size=4",
        "-include",
        "first.h",
        "--",
        "-DSIZE=2",
    ];
    for flags in [&["-p", "build"][..], &spelled] {
        let (_, interface) = describe(&scratch, &[&["src/a.h"], flags].concat());
        assert_eq!(own_classes(&interface), ["Right"]);
    }
}

#[test]
fn a_slip_on_the_command_line_is_named() {
    let scratch = project();
    let metagen = |arguments: &[&str]| scratch.metagen(Toolchain::GCC).args(arguments).fails();
    metagen(&["else/othr.h", "-o", "x.cpp"]).says("did you mean `else/other.h`");
    metagen(&["else/other.h", "-o", "x.txt"]).says(".cpp, .so, .rs, .json");
    metagen(&["else/other.h", "-o", "nowhere/x.cpp"]).says("there is no folder nowhere");
    metagen(&["else/other.h", "-o", "x.cpp", "-fno-such-thing"]).says("-fno-such-thing");
    metagen(&["else/other.h", "-o", "x.cpp", "-p", "."]).says("compile_commands.json");
    metagen(&["else/other.h"]).says("-o");
}
