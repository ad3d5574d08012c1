//! Macros that are constants.

use crate::{describe, list, names};
use metart_tests::{Scratch, Toolchain};

const HEADER: &str = r#"
#ifndef FLAGS_H
#define FLAGS_H
#include <limits.h>
enum Colour { red, green };
struct Pair { int first, second; };
extern int counter;

#define MAKE(depth, channels) ((depth) + (((channels) - 1) << 3))
#define QUOTE(text) #text
#define QUOTED(text) QUOTE(text)
#define PIXEL MAKE(5, 3)
#  define WIDE \
    0xffffffffffffffffull
#define HALF -0.5f
#define SEPARATOR ';'
#define RELEASE ("v" QUOTED(PIXEL_COUNT) ";}")
#define PIXEL_COUNT 1'000
#define FAVOURITE green
#define PAIR_SIZE sizeof(Pair)
#define CHANGED 1
#undef CHANGED
#define CHANGED 2
#ifdef __clang__
#define BUILT_BY "clang"
#else
#define BUILT_BY "gcc"
#endif

#define REMOVED 1
#undef REMOVED
#define red red
#define _RESERVED 1
#define OPEN MAKE(
#define BEGIN namespace x {
#define END }
#define LIST 1, 2
#define NEXT (counter++)
#define CURRENT counter
#define HERE __LINE__
#define TYPE unsigned int
#define API __attribute__((visibility("default")))
#define PRECISE 0.1L
#define LAST 7
#endif
"#;

#[test]
fn a_macro_is_described_only_if_it_is_a_constant() {
    let scratch = Scratch::new();
    scratch.write("flags.h", HEADER.replace('\n', "\r\n"));
    let (_, interface) = describe(&scratch, &["flags.h", "--exclude", "CHANGED"]);
    let constants =
        "PIXEL WIDE HALF SEPARATOR RELEASE PIXEL_COUNT FAVOURITE PAIR_SIZE BUILT_BY LAST";
    assert_eq!(names(list(&interface["variables"])).join(" "), format!("counter {constants}"));
}

#[test]
fn a_macro_has_the_type_and_the_value_that_the_compiler_gives_it() {
    let scratch = Scratch::new();
    scratch.write("flags.h", HEADER.replace("extern int", "inline int"));
    scratch.metagen(Toolchain::GCC).args(["flags.h", "-o", "flags.so"]).succeeds();
    let script = "PIXEL\nWIDE\nHALF\nSEPARATOR\nRELEASE\nFAVOURITE\nPAIR_SIZE\nCHANGED\nBUILT_BY\n";
    let outcome = scratch.tool("runclass").arg("flags.so").stdin(script).succeeds();
    let values = r#"21 18446744073709551615 -0.5 ';' "v1'000;}" green 8 2 "gcc""#;
    assert_eq!(outcome.stdout.lines().collect::<Vec<_>>().join(" "), values);
}
