//! The language, from C to C++23.

use crate::{coverage, describe, folder, named, own_classes};
use metart_tests::{Scratch, Toolchain};

/// Each header gives code that links under both compilers, names each `expect-class`, and calls
/// each public function that GCC emits for it.
#[test]
fn every_case_builds_and_is_described() {
    let scratch = folder("cases");
    scratch.write("main.cpp", "int main() {}");
    let files = std::fs::read_dir(scratch.path()).unwrap().map(|it| it.unwrap().file_name());
    let mut names: Vec<_> =
        files.filter_map(|it| Some(it.to_str()?.strip_suffix(".h")?.to_owned())).collect();
    names.retain(|name| name != "check");
    assert!(names.len() >= 20);

    let mut objects = [Vec::new(), Vec::new()];
    let mut callable = 0;
    for name in names {
        let standard = if name.ends_with(".cxx20") { "c++20" } else { "c++17" };
        let (header, generated) = (format!("{name}.h"), format!("{name}Init.cpp"));
        let mut metagen = scratch.metagen(Toolchain::GCC.standard(standard)).arg(&header);
        if scratch.join(format!("{name}.cpp")).exists() {
            let object = format!("{name}.o");
            scratch.cxx(Toolchain::GCC).args(["-c", &format!("{name}.cpp")]).succeeds();
            metagen = metagen.args(["--library", &object]);
            objects.iter_mut().for_each(|list| list.push(object.clone()));
        }
        metagen.args(["-o", &generated, "-o", "interface.json"]).succeeds();

        let interface = serde_json::from_str(&scratch.read("interface.json")).unwrap();
        for class in
            scratch.read(&header).lines().filter_map(|it| it.strip_prefix("// expect-class: "))
        {
            assert!(own_classes(&interface).contains(&class), "{header} lacks {class}");
        }
        let coverage =
            coverage::of_header(&scratch, &header, Toolchain::GCC.standard(standard), &interface);
        assert!(
            coverage.listed.is_empty() && coverage.unmentioned.is_empty(),
            "{header}: {coverage:#?}"
        );
        callable += coverage.callable;
        for (toolchain, list) in [Toolchain::GCC, Toolchain::CLANG].into_iter().zip(&mut objects) {
            let object = format!("{name}.{}.o", toolchain.compiler);
            scratch
                .cxx(toolchain.standard(standard))
                .args(["-c", &generated, "-o", &object])
                .succeeds();
            list.push(object);
        }
    }
    assert!(callable > 40, "only {callable} functions are callable");
    for (toolchain, list) in [Toolchain::GCC, Toolchain::CLANG].into_iter().zip(objects) {
        scratch.cxx(toolchain).arg("main.cpp").args(list).succeeds();
    }
}

#[test]
fn an_indirect_virtual_base_has_its_offset() {
    let (_, interface) = describe(&folder("cases"), &["virtual_base.h"]);
    assert_eq!(named(&interface["classes"], "port::Duplex")["virtual_bases"][0]["offset"], 40);
}

fn check(name: &str, toolchain: Toolchain, arguments: &[&str]) {
    let scratch = folder("language");
    let (header, program) = (format!("{name}.h"), format!("{name}.cpp"));
    scratch.metagen(toolchain).args([&header, "-o", "init.cpp"]).args(arguments).succeeds();
    scratch.run_suite(toolchain, &[&program, "init.cpp"]);
}

#[test]
fn corners_of_cpp17_work_under_gcc() {
    check("language", Toolchain::GCC, &["--config", "class.cfg"]);
}

#[test]
fn corners_of_cpp17_work_on_libcxx_under_sanitizers() {
    check("language", Toolchain::LIBCXX.sanitized(), &["--config", "class.cfg"]);
}

#[test]
fn cpp23_works() {
    check("modern", Toolchain::GCC.standard("c++23"), &[]);
    check("modern", Toolchain::CLANG.standard("c++23"), &[]);
}

#[test]
fn the_standard_that_a_header_needs_is_suggested() {
    let scratch = folder("language");
    let metagen = || scratch.metagen(Toolchain::GCC).args(["ancient.h", "-o", "ancient.so"]);
    metagen().fails().says("ancient.h:12").says("the headers parse with -std=c++14");
    metagen().arg("-std=c++98").succeeds().says("1 class, 2 callable methods, 0 left out");
}

#[test]
fn a_c_library_shows_that_its_header_is_c() {
    let scratch = folder("language");
    let toolchain = Toolchain::GCC.sanitized();
    scratch.run("gcc").args(["-c", "plain.c", "-o", "c.o"]).succeeds();
    let metagen = || scratch.metagen(toolchain).args(["plain.h", "-o", "init.cpp"]);
    metagen().fails().says("the headers parse with -x c");
    metagen().args(["--library", "c.o"]).succeeds().says("3 functions, 0 left out");
    scratch.run_suite(toolchain, &["plain.cpp", "init.cpp", "c.o"]);
}

#[test]
fn templates_that_compare_iterators_are_instantiated() {
    let scratch = Scratch::new();
    scratch.write(
        "steps.h",
        "template <class T> struct Member {
             int at = 0;
             template <class U> bool operator!=(const Member<U>& other) const { return at != other.at; }
         };
         template <class T> struct Free { int at = 0; void operator++() { ++at; } };
         template <class T, class U> bool operator==(Free<T> a, Free<U> b) { return a.at == b.at; }
         using A = Member<int>;
         using B = Free<int>;",
    );
    scratch.metagen(Toolchain::GCC).args(["steps.h", "-o", "steps.so"]).succeeds();
    let script = "a = A()\na.at = 1\nassert a != A()\nassert B() == B()\n";
    scratch.tool("runclass").arg("steps.so").stdin(script).succeeds();
}

#[test]
fn a_specialisation_may_name_its_argument_from_its_namespace() {
    let scratch = Scratch::new();
    scratch.write(
        "kinds.h",
        "namespace n { enum class Kind { one }; template <Kind> struct Of;
         template <> struct Of<Kind::one> { int get() { return 1; } }; }",
    );
    describe(&scratch, &["kinds.h", "-o", "kinds.so"]).0.says("1 callable method, 0 left out");
}
