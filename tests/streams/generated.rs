//! Classes of random shapes and names, whose constructors metagen never sees. Each save must be
//! refused, or give a copy whose methods return what the original's did.

use super::scratch;
use fastrand::Rng;
use metart_tests::{Toolchain, seeds};
use std::fmt::Write;

const CLASSES: usize = 60;

/// Names that suggest what a pointer leads to. They must never decide it.
const WORDS: &[&str] = &[
    "next", "parent", "head", "node", "nodes", "items", "data", "buffer", "count", "size", "first",
    "root", "children", "vertex", "table", "owner", "last", "capacity", "begin", "entry",
];

/// One member of a class. `$T` is a new element type, `$p` and `$n` are new names, and `$N` is
/// a number from 2 up.
struct Shape {
    fields: &'static str,
    construct: &'static str,
    /// Adds all that it holds to `sum`.
    read: &'static str,
    destroy: &'static str,
    must_save: bool,
}

const fn shape(code: [&'static str; 4], must_save: bool) -> Shape {
    Shape { fields: code[0], construct: code[1], read: code[2], destroy: code[3], must_save }
}

const ONE: &str = "sum += $p->get();";
const EACH: &str = "for (int i = 0; i < $N; ++i) sum += $p[i].get();";

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    shape(["$T* $p; int $n;", "$p = new $T; $n = $N;", ONE, "delete $p;"], true),
    shape(["$T* $p; $T* $n;", "$p = $n = new $T;", "sum += $p->get() + ($p == $n);", "delete $p;"], true),
    shape(["std::vector<$T*> $p;", "for (int i = 0; i < $N; ++i) $p.push_back(new $T);",
        "for ($T* it : $p) sum += it->get();", "for ($T* it : $p) delete it;"], true),
    shape(["std::vector<$T> $n; $T* $p;", "$n.resize($N); $p = &$n.back();",
        "sum += $p->get() + ($p - $n.data());", ""], true),
    shape(["std::unique_ptr<$T> $p; long* $n;", "$p.reset(new $T); $n = &$p->value[0];",
        "sum += *$n + ($n == $p->value);", ""], true),
    shape(["$T* $p; int $n;", "$p = new $T[$N]; $n = $N;", EACH, "delete[] $p;"], false),
    shape(["$T* $p;", "$p = new $T[$N];", EACH, "delete[] $p;"], false),
    shape(["$T* $p;", "$p = new $T[$N] + 1;", "sum += $p[-1].get();", "delete[] ($p - 1);"], false),
    shape(["$T* $p;", "$p = new (operator new(sizeof($T) + 40 * $N)) $T; std::memset((char*)($p + 1), 7, 40 * $N);",
        "sum += ((char*)($p + 1))[40 * $N - 1];", "$p->~$T(); operator delete($p);"], false),
    shape(["$T* $p;", "struct Hidden : $T { long more[5] = {1, 2, 3, 4, $N}; }; $p = new Hidden;",
        "sum += ((long*)($p + 1))[4];", "$p->~$T(); operator delete($p);"], false),
    shape(["$T* $p;", "$p = ($T*)((char*)new $T + 1);",
        "sum += (($T*)((char*)$p - 1))->get();", "delete ($T*)((char*)$p - 1);"], false),
    shape(["std::uintptr_t $p;", "$p = (std::uintptr_t)new $T | 2;",
        "sum += (($T*)($p - 2))->get();", "delete ($T*)($p - 2);"], false),
    shape(["$T* $p[3]; int $n;", "std::memset($p, 0x70 + $N, sizeof $p); $p[0] = new $T; $n = 1;",
        "sum += $p[0]->get();", "delete $p[0];"], false),
    shape(["union { char $p[16]; long $n[2]; };", "{ $T* it = new $T; std::memcpy($p, &it, 8); $n[1] = 0; }",
        "sum += (($T*)$n[0])->get();", "delete ($T*)$n[0];"], false),
    shape(["void* $p;", "$p = new $T;", "sum += (($T*)$p)->get();", "delete ($T*)$p;"], false),
];

#[derive(Default)]
struct Program {
    header: String,
    library: String,
    main: String,
    must_save: Vec<String>,
}

/// The same `shapes` give the same classes, whatever `names` calls their members.
fn generate(mut shapes: Rng, mut names: Rng) -> Program {
    let mut program = Program::default();
    for class in (0..CLASSES).map(|index| format!("C{index}")) {
        let (mut words, mut parts) = (WORDS.to_vec(), <[String; 4]>::default());
        names.shuffle(&mut words);
        let mut must_save = true;
        for _ in 0..shapes.usize(1..=2) {
            let shape = &SHAPES[shapes.usize(..SHAPES.len())];
            let [pointer, other, link] = [(); 3].map(|()| words.pop().unwrap());
            let element = format!("{class}{}{}", pointer[..1].to_uppercase(), &pointer[1..]);
            let (longs, number) = (shapes.usize(1..6), shapes.usize(2..12));
            let extra = [
                String::new(),
                format!("{element}* {link} = nullptr;"),
                format!("virtual ~{element}() {{}}"),
            ];
            let extra = &extra[shapes.usize(..extra.len())];
            writeln!(
                program.header,
                "struct {element} {{ {element}(); long get() const; long value[{}]; {extra} }};",
                longs + 1
            )
            .unwrap();
            writeln!(
                program.library,
                "{element}::{element}() {{ for (long& it : value) it = ++serial; }}"
            )
            .unwrap();
            writeln!(
                program.library,
                "long {element}::get() const {{ return value[0] * 3 + value[{longs}]; }}"
            )
            .unwrap();
            for (part, code) in
                parts.iter_mut().zip([shape.fields, shape.construct, shape.read, shape.destroy])
            {
                let code = code.replace("$T", &element).replace("$p", pointer).replace("$n", other);
                *part += &code
                    .replace("$N", &number.to_string())
                    .replace("Hidden", &format!("Hidden{element}"));
                part.push('\n');
            }
            must_save &= shape.must_save && longs > 1;
        }
        let [fields, construct, read, destroy] = parts;
        writeln!(
            program.header,
            "struct {class} {{ {class}(); ~{class}(); long total() const; {fields} }};"
        )
        .unwrap();
        writeln!(
            program.library,
            "{class}::{class}() {{ {construct} }}\n{class}::~{class}() {{ {destroy} }}"
        )
        .unwrap();
        writeln!(
            program.library,
            "long {class}::total() const {{ long sum = 0; {read} return sum; }}"
        )
        .unwrap();
        writeln!(program.main, "judge<{class}>(\"{class}\");").unwrap();
        program.must_save.extend(must_save.then_some(class));
    }
    program
}

const JUDGE: &str = r#"
#include "classes.h"
#include <ustream.h>
#include <cstdio>
template <class T> void judge(const char* name) try {
    auto object = std::make_unique<T>();
    const long total = object->total();
    const std::string bytes = ustream::dump(*object);
    object.reset();
    object.reset(ustream::load<T>(bytes));
    std::printf("%s %s\n", name, object->total() == total ? "right" : "wrong");
} catch (const metart::Error& error) {
    std::printf("%s %s\n", name, error.kind() == METART_REFUSED ? "refused" : "wrong");
}
"#;

fn verdicts(toolchain: Toolchain, shapes: u64, names: u64) -> String {
    let (scratch, program) = (scratch(), generate(Rng::with_seed(shapes), Rng::with_seed(names)));
    let includes = "#include <cstdint>\n#include <cstring>\n#include <memory>\n#include <vector>\n";
    scratch.write("classes.h", format!("{includes}{}", program.header));
    scratch.write(
        "classes.cpp",
        format!("#include \"classes.h\"\nstatic long serial;\n{}", program.library),
    );
    scratch.write("main.cpp", format!("{JUDGE}int main() {{\n{}}}\n", program.main));
    scratch.metagen(toolchain).args(["classes.h", "-o", "init.cpp"]).succeeds();
    let outcome =
        scratch.program(toolchain, ["main.cpp", "classes.cpp", "init.cpp", "-no-pie"]).succeeds();
    outcome.omits("wrong").says("refused");
    assert!(!program.must_save.is_empty());
    for class in program.must_save {
        outcome.says(&format!("{class} right"));
    }
    outcome.stdout
}

#[test]
fn the_verdict_on_a_class_depends_on_neither_its_names_nor_the_allocator() {
    for seed in seeds(2) {
        let plain = verdicts(Toolchain::GCC, seed, 2 * seed);
        assert_eq!(
            plain,
            verdicts(Toolchain::CLANG.sanitized(), seed, 2 * seed + 1),
            "seed {seed}"
        );
    }
}
