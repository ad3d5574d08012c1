//! Which library a header belongs to, and how the classes of other libraries are described.

use crate::{describe, own_classes};
use metart_tests::{Scratch, Toolchain};

#[test]
fn the_order_of_inclusion_does_not_matter() {
    let scratch = Scratch::new();
    scratch.write(
        "system/zoo/cage.h",
        "#pragma once\n#include <zoo/key.h>\n#include <zoo/lock.h>\nstruct Cage {};",
    );
    scratch.write("system/zoo/key.h", "#pragma once\nstruct Key {};");
    scratch.write("system/zoo/lock.h", "#pragma once\nstruct Lock {};");
    scratch.write("system/other/other.h", "#include <zoo/key.h>\nstruct Other {};");
    for order in [["other/other", "zoo/cage", "zoo/key"], ["zoo/key", "zoo/cage", "other/other"]] {
        scratch.write("system/zoo.h", order.map(|it| format!("#include <{it}.h>\n")).concat());
        let metagen =
            scratch.metagen(Toolchain::GCC).env("CPLUS_INCLUDE_PATH", scratch.join("system"));
        metagen.args(["zoo.h", "-o", "zoo.json"]).succeeds();
        let interface = serde_json::from_str(&scratch.read("zoo.json")).unwrap();
        assert_eq!(own_classes(&interface), ["Cage", "Key", "Lock"], "for {order:?}");
    }
}

#[test]
fn a_folder_may_add_a_suffix_to_the_name_of_its_header() {
    let scratch = Scratch::new();
    scratch.write("system/zoo_bits/cage.h", "struct Cage {};");
    scratch.write("system/zoom/lens.h", "struct Lens {};");
    scratch.write("system/zoo.h", "#include <zoo_bits/cage.h>\n#include <zoom/lens.h>");
    let metagen = scratch.metagen(Toolchain::GCC).env("CPLUS_INCLUDE_PATH", scratch.join("system"));
    metagen.args(["zoo.h", "-o", "zoo.json"]).succeeds();
    assert_eq!(own_classes(&serde_json::from_str(&scratch.read("zoo.json")).unwrap()), ["Cage"]);
}

#[test]
fn a_class_of_another_library_is_counted_and_never_constructed() {
    let scratch = Scratch::new();
    scratch.write("system/units/length.h", "struct Length { double metres; Length(double feet = 1) : metres(feet * 0.25) {} int inches(); };");
    scratch.write(
        "road.h",
        "#include <units/length.h>\n#include <ctime>
         struct Road { Length length; timespec built; void extend(Length) {} };",
    );
    let (outcome, _) = describe(&scratch, &["road.h", "-isystem", "system", "-o", "road.so"]);
    let cure =
        "only the layout of `Length` is described: give metagen its header too, units/length.h";
    outcome.says("0 left out; only the layout of 1 more class").says(cure);

    let runclass = |statement: &str| scratch.tool("runclass").arg("road.so").stdin(statement);
    for statement in ["Length(8)", "Length()", "Road().extend({8})", "Road().length.inches()"] {
        runclass(statement).fails().says(cure);
    }
    runclass("r = Road()\nr.built = {1, 2}\nassert r.length.metres == 0.25").succeeds();
}

/// Clang reports an error in a template only where it is first instantiated.
#[test]
fn no_code_destroys_a_smart_pointer_to_a_class_that_is_only_declared() {
    let scratch = Scratch::new();
    scratch.write("store.h", "#include <memory>\n#include <vector>
         template <class T> struct Counted { T* it; ~Counted() { if (--it->count == 0) delete it; } };
         struct Store {
             struct Inner;
             Store();
             ~Store();
             std::vector<Counted<Inner>> parts;
             std::unique_ptr<Inner> first() const, last();
             static std::unique_ptr<Inner> make(int);
             std::vector<Counted<Inner>> all(int = Store().size());
             int size() const;
         };");
    scratch.metagen(Toolchain::GCC).args(["store.h", "-o", "init.cpp"]).succeeds();
    for toolchain in [Toolchain::GCC, Toolchain::CLANG] {
        scratch.cxx(toolchain).args(["-c", "init.cpp"]).succeeds();
    }
}
