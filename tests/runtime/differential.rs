//! Seeded random hierarchies and overload sets. Each call is made both directly and through meta
//! objects: where it compiles, the two must agree on the function, its `this` and its arguments.

use fastrand::Rng;
use metart_tests::{Scratch, Toolchain};
use std::collections::BTreeSet;
use std::fmt::Write;

const CLASSES: usize = 7;
const CALLS: usize = 500;
const NAMES: [&str; 4] = ["dispatched", "plain", "shared", "paired"];
const SCALARS: [&str; 17] = [
    "bool",
    "char",
    "short",
    "int",
    "unsigned",
    "long",
    "float",
    "double",
    "Small",
    "Scoped",
    "int&",
    "const int&",
    "int&&",
    "const char*",
    "const std::string&",
    "std::string&&",
    "Wrapper",
];
const VALUES: [&str; 17] = [
    "true",
    "char(1)",
    "short(1)",
    "1",
    "1u",
    "1L",
    "1.0f",
    "1.0",
    "one",
    "Scoped::one",
    "variable",
    "constant",
    "\"1\"",
    "word",
    "std::string(\"1\")",
    "nullptr",
    "Convertible()",
];

struct Class {
    bases: Vec<(usize, bool)>,
    /// The parameter lists, with their `const`, of the virtual functions that it has.
    virtuals: BTreeSet<String>,
}

fn parameter(rng: &mut Rng) -> String {
    let class = rng.usize(..CLASSES);
    match rng.usize(..12) {
        0 => format!("C{class}&"),
        1 => format!("const C{class}&"),
        2 => format!("C{class}*"),
        3 => format!("const C{class}*"),
        4 => rng.choice(["void*", "const void*"]).unwrap().to_owned(),
        _ => rng.choice(SCALARS).unwrap().to_owned(),
    }
}

fn argument(rng: &mut Rng) -> String {
    let class = rng.usize(..CLASSES);
    match rng.usize(..10) {
        0 => format!("c{class}"),
        1 => format!("std::as_const(c{class})"),
        2 => format!("&c{class}"),
        _ => rng.choice(VALUES).unwrap().to_owned(),
    }
}

fn overloads(rng: &mut Rng, name: &str) -> BTreeSet<String> {
    let signature = |rng: &mut Rng| {
        let second = match name {
            "paired" => format!("{} b", rng.choice(["int", "long", "double"]).unwrap()),
            _ => "int b".to_owned(),
        };
        let constness = if name != "shared" && rng.bool() { " const" } else { "" };
        format!("({} a, {second}){constness}", parameter(rng))
    };
    let count = if rng.usize(..3) == 0 { 0 } else { rng.usize(2..9) };
    (0..count).map(|_| signature(rng)).collect()
}

fn header(rng: &mut Rng) -> String {
    let (mut declarations, mut definitions) = (String::new(), String::new());
    let mut classes: Vec<Class> = Vec::new();
    let mut serial = 0;
    for index in 0..CLASSES {
        let picked: BTreeSet<_> =
            (0..index.min(rng.usize(1..3))).map(|_| rng.usize(..index)).collect();
        let bases: Vec<_> = picked.into_iter().map(|base| (base, rng.bool())).collect();
        let virtuals = bases.iter().flat_map(|&(base, _)| classes[base].virtuals.clone()).collect();
        let mut class = Class { bases, virtuals };
        let listed = class.bases.iter().map(|&(base, is_virtual)| {
            format!("{}C{base}", if is_virtual { "virtual " } else { "" })
        });
        let listed = listed.collect::<Vec<_>>().join(", ");
        writeln!(declarations, "struct C{index}{}{listed} {{", if index == 0 { "" } else { " : " })
            .unwrap();
        writeln!(declarations, "    long tag{index} = ++tags;").unwrap();
        for name in NAMES {
            let mut set = overloads(rng, name);
            if name == "dispatched" {
                // Two bases would leave an inherited function with no final overrider.
                set.extend(
                    class.virtuals.iter().filter(|_| class.bases.len() > 1 || rng.bool()).cloned(),
                );
                class.virtuals.extend(set.clone());
            }
            for signature in set {
                serial += 1;
                let (keyword, this) = match name {
                    "dispatched" => ("virtual ", format!("tag{index}")),
                    "shared" => ("static ", "0".to_owned()),
                    _ => ("", format!("tag{index}")),
                };
                let declared = signature.replace(" b)", &format!(" b = {})", index + 2));
                writeln!(declarations, "    {keyword}long {name}{declared};").unwrap();
                writeln!(definitions, "inline long C{index}::{name}{signature} {{ return trace({serial}, {this}, digest(a), b); }}").unwrap();
            }
        }
        writeln!(declarations, "}};").unwrap();
        writeln!(
            declarations,
            "inline long digest(const C{index}& it) {{ return it.tag{index}; }}"
        )
        .unwrap();
        classes.push(class);
    }
    let forward: String = (0..CLASSES).map(|index| format!("struct C{index};\n")).collect();
    format!("{}{forward}{declarations}{definitions}", include_str!("differential/prelude.h"))
}

fn driver(rng: &mut Rng) -> String {
    let mut text = include_str!("differential/driver.h").to_owned();
    (0..CLASSES).for_each(|index| writeln!(text, "C{index} c{index};").unwrap());
    text += "int main() {\n";
    for _ in 0..CALLS {
        let (object, name) = (rng.usize(..CLASSES), rng.choice(NAMES).unwrap());
        let asked = if rng.bool() { object } else { rng.usize(..=object) };
        let this = if rng.usize(..4) == 0 {
            format!("std::as_const(c{object})")
        } else {
            format!("c{object}")
        };
        let scope = if rng.usize(..5) == 0 { format!("C{asked}::") } else { String::new() };
        let mut arguments = argument(rng);
        if name == "paired" || rng.usize(..4) == 0 {
            arguments += rng.choice([", 1", ", 1L", ", 1.0f"]).unwrap();
        }
        writeln!(text, "    COMPARE(C{asked}, {scope}{name}, {this}, {arguments});").unwrap();
    }
    text + "    return finish();\n}\n"
}

fn check(seed: u64, toolchain: Toolchain) {
    let (mut rng, scratch) = (Rng::with_seed(seed), Scratch::new());
    scratch.write("random.h", header(&mut rng));
    scratch.write("main.cpp", driver(&mut rng));
    scratch.metagen(toolchain).args(["random.h", "-o", "randomInit.cpp"]).succeeds();
    scratch.program(toolchain, ["main.cpp", "randomInit.cpp"]).succeeds().says("agreed");
}

/// `METART_SEEDS=40` tries that many.
#[test]
fn calls_agree_with_the_compiler() {
    let seeds = std::env::var("METART_SEEDS").map_or(2, |count| count.parse().unwrap());
    (0..seeds).for_each(|seed| check(seed, [Toolchain::CLANG, Toolchain::GCC][seed as usize % 2]));
}
