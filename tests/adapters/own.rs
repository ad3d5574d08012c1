//! Adapters that a user writes, for the hand-made classes in `own/`.

use metart_tests::{Outcome, Scratch, Toolchain};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy("tests/adapters/own");
    scratch
}

#[test]
fn hand_made_classes_come_back_under_sanitizers() {
    let (scratch, toolchain) = (scratch(), Toolchain::CLANG.sanitized());
    let arguments = ["holders.h", "--config", "class.cfg", "-o", "holders.cpp"];
    scratch.metagen(toolchain).args(arguments).succeeds();
    scratch.run_suite(toolchain, &["streams.cpp", "holders.cpp"]);
}

/// Runs metagen on a class.cfg that it must reject.
fn rejection(config: &str) -> Outcome {
    let scratch = scratch();
    scratch.write("bad.cfg", config);
    scratch
        .metagen(Toolchain::GCC)
        .args(["holders.h", "--config", "bad.cfg", "-o", "x.json"])
        .exits(1)
}

#[test]
fn an_error_in_an_adapter_is_reported_at_its_line() {
    rejection("[class.\"own::Flags\"]\nas = \"sequence\"\n")
        .says("`begin` does not compile: no member named 'begin' in 'own::Flags'")
        .says("bad.cfg:2:6")
        .says("give the C++ for this class as `begin = ");
    rejection("[class.\"own::Tally\"]\nas = \"sequence\"\nadd = \"self.push(value)\"\n")
        .says("`add` does not compile: no member named 'push'")
        .says("bad.cfg:3:7");
    rejection("[class.\"own::Text\"]\nas = \"string\"\nlock = \"self\"\n")
        .says("`lock` does not fit `as = \"string\"`")
        .says("bad.cfg:3:1");
}

#[test]
fn so_is_one_in_a_rules_expression() {
    rejection("[field.\"rules::Big::limbs_\"]\nlength = \"abs(sise_)\"\n")
        .says("`abs(sise_)` does not compile for `rules::Big`")
        .says("bad.cfg:2:10");
    rejection("[field.\"rules::Big::limbs_\"]\nlength = \"size_ / 2.0\"\n")
        .says("it gives no integer");
}

#[test]
fn a_shipped_adapter_is_listed_overridden_or_withdrawn() {
    let scratch = Scratch::new();
    // As other versions of the library might have them.
    scratch.write(
        "boost.h",
        "namespace boost {
             template <class T> struct optional { T value; };
             namespace container {
                 template <class T> struct list { T* begin() const { return it; } T* end() const { return it; } void push_back(T) {} T* it; };
             }
         }
         struct Holder { boost::optional<int> number; boost::container::list<int> list; };",
    );
    let metagen = || scratch.metagen(Toolchain::GCC).args(["boost.h", "-v", "-o", "x.cpp"]);
    metagen()
        .succeeds()
        .says("adapters/boost.toml: `boost::container::list<int>` has its adapter")
        .says(
            "the adapter of `boost::optional<int>` is withdrawn, because `value` does not compile",
        );
    scratch.write(
        "class.cfg",
        "[class.\"boost::optional\"]\nas = \"fields\"\n[field.\"boost::container::list::it\"]\nsingle = true\n",
    );
    metagen().args(["--config", "class.cfg"]).succeeds().omits("adapters/boost.toml");
}
