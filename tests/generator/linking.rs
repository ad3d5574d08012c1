//! What the libraries define, and what the user's compiler confirms.

use crate::{describe, folder, list, named, names, own_classes};
use metart_tests::{Scratch, Toolchain};

#[test]
fn what_a_hidden_library_without_rtti_lacks_is_left_out() {
    let scratch = folder("linking");
    let flags = [
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        "-fno-rtti",
        "hidden.cpp",
        "-o",
        "libhidden.so",
    ];
    scratch.cxx(Toolchain::GCC).args(flags).succeeds();
    let (outcome, interface) =
        describe(&scratch, &["hidden.h", "-L.", "-lhidden", "-o", "init.cpp"]);
    outcome.says("hidden.h:32:9: `int Widget::calls_hidden() const` is left out, because none of the libraries defines `Helper::compute`");
    let methods = list(&named(&interface["classes"], "Widget")["methods"]);
    assert_eq!(
        names(methods.iter().filter(|it| it["callable"] == true)),
        ["size", "plain", "twice", "pass"]
    );
    for toolchain in [Toolchain::GCC, Toolchain::CLANG] {
        scratch.run_suite(
            toolchain,
            &["main.cpp", "init.cpp", "-L.", "-lhidden", "-Wl,-rpath,$ORIGIN"],
        );
    }
}

#[test]
fn a_module_finds_a_library_that_lies_beside_it() {
    let scratch = Scratch::awkward();
    scratch.copy("cpp-samples/bstree");
    scratch.write("out/keep", "");
    scratch
        .cxx(Toolchain::GCC)
        .args(["-shared", "-fPIC", "bstree.cpp", "-o", "libtree.so"])
        .succeeds();
    scratch
        .metagen(Toolchain::GCC)
        .args(["bstree.h", "--library", "libtree.so", "-o", "out/tree.so"])
        .succeeds();
    scratch
        .run("ldd")
        .arg("-r")
        .arg(scratch.join("out/tree.so"))
        .dir("/")
        .succeeds()
        .omits("not found")
        .omits("undefined");
}

#[test]
fn archives_and_lto_objects_tell_what_they_define() {
    let scratch = folder("cases");
    scratch.cxx(Toolchain::GCC).args(["-flto", "-c", "never_defined.cpp"]).succeeds();
    scratch.run("gcc-ar").args(["rcs", "libmotor.a", "never_defined.o"]).succeeds();
    for library in ["never_defined.o", "libmotor.a"] {
        describe(&scratch, &["never_defined.h", "--library", library])
            .0
            .says("2 callable methods, 1 left out");
    }
    describe(&scratch, &["never_defined.h"]).0.says("3 callable methods, 0 left out");
    let metagen = || scratch.metagen(Toolchain::GCC).args(["never_defined.h", "-o", "x.cpp"]);
    metagen().arg("-lmotor").fails().says("cannot find the library -lmotor").says("-L");
    metagen().args(["--library", "never_defined.cpp"]).fails().says("no 64-bit .so, .a or .o");
}

#[test]
fn a_header_only_module_leaves_out_a_stray_declaration() {
    let scratch = Scratch::new();
    let defined = (0..20).map(|at| format!("int get{at}() {{ return {at}; }}")).collect::<Vec<_>>();
    scratch.write("only.h", format!("struct Only {{ {} void stray(); }};", defined.join("\n")));
    describe(&scratch, &["only.h", "-o", "only.so"]).0.says("20 callable methods, 1 left out");
    scratch.run("ldd").args(["-r", "./only.so"]).succeeds().omits("undefined");
    describe(&scratch, &["only.h", "-o", "only.cpp"]).0.says("21 callable methods, 0 left out");
}

#[test]
fn a_header_that_changed_stops_the_build() {
    const HEADER: &str =
        "enum Kind { a, b };\nclass Shape { int x; float y;\n#ifdef WIDE\nlong z;\n#endif\n};";
    let scratch = Scratch::new();
    scratch.write("shape.h", HEADER);
    scratch.metagen(Toolchain::GCC).args(["shape.h", "-o", "init.cpp"]).succeeds();
    let changes = [
        ("int x; float y;", "float y; int x;"),
        ("int x;", "unsigned x;"),
        ("int x;", "int renamed;"),
        ("a, b", "b, a"),
        ("#ifdef", "#ifndef"),
    ];
    for (old, new) in changes {
        scratch.write("shape.h", HEADER.replace(old, new));
        for toolchain in [Toolchain::GCC, Toolchain::CLANG] {
            scratch
                .cxx(toolchain)
                .args(["-fsyntax-only", "init.cpp"])
                .fails()
                .says("run metagen again");
        }
    }
}

#[test]
fn what_only_libclang_takes_is_left_out_of_a_module() {
    let scratch = Scratch::new();
    scratch.write(
        "odd.h",
        "#ifdef __clang__\n#define ONLY_CLANG(...) __VA_ARGS__\n#else\n#define ONLY_CLANG(...)\n#endif\n\
         struct Same { int both() { return 1; } ONLY_CLANG(int one() { return 2; }) };\n\
         struct Differs { int a; ONLY_CLANG(long b;) };\n\
         struct Empty {};\n\
         struct Slim { int a;\n#if __has_attribute(no_unique_address)\n[[no_unique_address]]\n#endif\nEmpty b; };",
    );
    let (outcome, interface) = describe(&scratch, &["odd.h", "-o", "odd.so"]);
    outcome
        .says("`int Same::one()` is left out")
        .says("`Differs` is left out, because the compiler and libclang disagree");
    assert_eq!(own_classes(&interface), ["Empty", "Same", "Slim"]);
}

#[test]
fn what_only_libclang_sees_defined_is_left_out() {
    let scratch = Scratch::new();
    scratch.write(
        "split.h",
        "#ifdef __clang__
         inline int deep() { return 1; }
         using Wide = long;
         #else
         int deep();
         using Wide = char;
         #endif
         extern \"C\" int __reserved();
         inline int calls_deep() { return deep() + 1; }
         inline int calls_reserved() { return __reserved(); }
         inline int calls_builtin(int n) { return __builtin_abs(n); }
         inline void pick(Wide) {}
         inline void pick(float) {}",
    );
    let (outcome, _) = describe(&scratch, &["split.h", "-lm", "-o", "split.so"]);
    outcome.says("`int calls_deep()` is left out, because none of the libraries defines `deep()`");
    outcome.says("`void pick(Wide)` is left out").says("2 functions, 5 left out");
    scratch.run("ldd").args(["-r", "./split.so"]).succeeds().omits("undefined");
}

#[test]
fn a_body_that_only_gcc_takes_does_not_stop_a_run() {
    const HEADER: &str = "template <class T> struct Span {
            const int len = 2;
            void grow() { len = 3; }
            int size() const { return len; }
        };
        struct Text : Span<char> {};";
    // GCC 15 needs it, and earlier ones ignore it.
    const LENIENT: &str = "-Wno-template-body";
    let scratch = Scratch::new();
    scratch.write("span.h", HEADER);
    let (outcome, _) = describe(&scratch, &["span.h", "-o", "init.cpp", LENIENT]);
    outcome.says("`void Span<char>::grow()` is left out").says("1 callable method, 1 left out");
    scratch.cxx(Toolchain::GCC).args(["-c", "init.cpp", LENIENT]).succeeds();

    scratch.write("span.h", HEADER.replace("len = 3", "nothing = 3"));
    scratch.metagen(Toolchain::GCC).args(["span.h", "-o", "init.cpp"]).fails().says("span.h:3");
}

#[test]
fn a_pure_virtual_operator_needs_no_symbol() {
    let scratch = Scratch::new();
    scratch.write(
        "hook.h",
        "struct Hook { virtual int operator()() = 0; };\ninline int run(Hook& hook) { return hook(); }",
    );
    describe(&scratch, &["hook.h", "-lm"]).0.says("1 function, 0 left out");
}

#[test]
fn one_module_links_twice_without_rtti_or_pie() {
    let scratch = Scratch::new();
    scratch.copy("tests/generator/cases/private_nested_type.h");
    scratch.write("main.cpp", "#include <metart.h>\nint main() { return metart::getClass(\"ledger::Book\").create().call(\"last\").get(\"cents\").as<int>(); }");
    scratch
        .metagen(Toolchain::GCC)
        .args(["private_nested_type.h", "-o", "one.cpp", "-o", "two.cpp"])
        .succeeds();
    scratch
        .cxx(Toolchain::GCC)
        .args(["-c", "-fno-rtti", "-fno-pie", "-Wpedantic", "one.cpp", "two.cpp"])
        .succeeds();
    scratch.program(Toolchain::GCC, ["-no-pie", "main.cpp", "one.o", "two.o"]).succeeds();
}

/// A program's linker does not look in the libraries that a named one depends on.
#[test]
fn a_cpp_needs_no_library_that_is_not_named() {
    let (scratch, toolchain) = (Scratch::new(), Toolchain::GCC);
    scratch.write(
        "top.h",
        "int below(); struct Top { int own(); int borrowed() { return below(); } };",
    );
    scratch.write("below.cpp", "int below() { return 2; }");
    scratch.write("top.cpp", "#include \"top.h\"\nint Top::own() { return below(); }");
    scratch.write("main.cpp", "int main() {}");
    let shared = || scratch.cxx(toolchain).args(["-shared", "-fPIC", "-L.", "-Wl,-rpath,$ORIGIN"]);
    shared().args(["below.cpp", "-o", "libbelow.so"]).succeeds();
    shared().args(["top.cpp", "-lbelow", "-o", "libtop.so"]).succeeds();

    let metagen = || scratch.metagen(toolchain).args(["top.h", "-L.", "-ltop", "-v"]);
    metagen().args(["-o", "top.so"]).succeeds().says(" 0 left out");
    metagen().args(["-o", "init.cpp"]).succeeds().says("none of the libraries defines `below`");
    scratch.cxx(toolchain).args(["main.cpp", "init.cpp", "-L.", "-ltop"]).succeeds();
}

#[test]
fn a_header_that_only_clang_takes_still_gives_a_cpp() {
    let scratch = Scratch::new();
    scratch.write("only.h", "struct Only { int* _Nonnull it; int get() { return *it; } };");
    describe(&scratch, &["only.h", "-o", "init.cpp"]).0.says("1 callable method, 0 left out");
    scratch.cxx(Toolchain::CLANG).args(["-w", "-c", "init.cpp"]).succeeds();
}
