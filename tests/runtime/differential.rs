//! Seeded random hierarchies and overload sets. Each call is made both directly and through meta
//! objects: where it compiles, the two must agree on the function, its `this` and its arguments.
//!
//! Each call is written to suit one overload, so that most of them compile. The compiler alone
//! decides which overload is right.

use fastrand::Rng;
use metart_tests::{Scratch, Toolchain, seeds};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

const CLASSES: usize = 7;
const CALLS: usize = 400;
const NAMES: [&str; 4] = ["dispatched", "plain", "shared", "paired"];
/// A parameter type, and the arguments that suit it. A number also takes any of `NUMBERS`.
const SCALARS: [(&str, &[&str]); 17] = [
    ("bool", &["true"]),
    ("char", &["char(1)"]),
    ("short", &["short(1)"]),
    ("int", &["1", "short(1)", "one", "Convertible()"]),
    ("unsigned", &["1u"]),
    ("long", &["1L"]),
    ("float", &["1.0f"]),
    ("double", &["1.0", "1.0f"]),
    ("const int&", &["constant", "variable", "1"]),
    ("int&&", &["1", "char(1)", "Convertible()"]),
    ("Wrapper", &["1L", "1"]),
    ("Small", &["one"]),
    ("Scoped", &["Scoped::one"]),
    ("int&", &["variable"]),
    ("const char*", &["\"1\"", "\"1\"", "nullptr"]),
    ("const std::string&", &["word", "\"1\"", "std::string(\"1\")"]),
    ("std::string&&", &["std::string(\"1\")", "\"1\""]),
];
/// The entries of `SCALARS` that convert to one another.
const NUMBERS: std::ops::Range<usize> = 0..11;
/// The types of the second parameter, each with an argument of that type.
const SECONDS: [(&str, &str); 3] = [("int", "1"), ("long", "1L"), ("double", "1.0f")];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Parameter {
    /// An index into `SCALARS`.
    Scalar(usize),
    Class {
        index: usize,
        is_const: bool,
        is_pointer: bool,
    },
    VoidPointer {
        is_const: bool,
    },
}

impl Parameter {
    fn random(rng: &mut Rng) -> Self {
        let (index, is_const, is_pointer) = (rng.usize(..CLASSES), rng.bool(), rng.bool());
        match rng.usize(..12) {
            0..4 => Self::Class { index, is_const, is_pointer },
            4 => Self::VoidPointer { is_const },
            _ => Self::Scalar(rng.usize(..SCALARS.len())),
        }
    }

    fn spelling(self) -> String {
        let prefix = |is_const| if is_const { "const " } else { "" };
        match self {
            Self::Scalar(index) => SCALARS[index].0.to_owned(),
            Self::Class { index, is_const, is_pointer } => {
                format!("{}C{index}{}", prefix(is_const), if is_pointer { "*" } else { "&" })
            }
            Self::VoidPointer { is_const } => format!("{}void*", prefix(is_const)),
        }
    }

    /// An argument that converts to it.
    fn argument(self, rng: &mut Rng, classes: &[Class]) -> String {
        match self {
            Self::Scalar(index) => {
                let converts = NUMBERS.contains(&index) && rng.usize(..4) == 0;
                let index = if converts { rng.usize(NUMBERS) } else { index };
                (*rng.choice(SCALARS[index].1).unwrap()).to_owned()
            }
            Self::Class { index, is_const, is_pointer } => {
                let object = object(derived_from(index, rng, classes), is_const && rng.bool());
                if is_pointer { format!("&{object}") } else { object }
            }
            Self::VoidPointer { .. } => format!("&c{}", rng.usize(..CLASSES)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Overload {
    first: Parameter,
    /// An index into `SECONDS`.
    second: usize,
    is_const: bool,
}

impl Overload {
    fn random(rng: &mut Rng, name: &str) -> Self {
        Self {
            first: Parameter::random(rng),
            second: if name == "paired" { rng.usize(..SECONDS.len()) } else { 0 },
            is_const: name != "shared" && rng.bool(),
        }
    }

    /// Its parameter list, with `default` after the second parameter, and its `const`.
    fn spelling(self, default: &str) -> String {
        let (first, second) = (self.first.spelling(), SECONDS[self.second].0);
        format!("({first} a, {second} b{default}){}", if self.is_const { " const" } else { "" })
    }
}

struct Class {
    /// Each direct base, and whether it is virtual.
    bases: Vec<(usize, bool)>,
    /// What it declares itself, by name.
    methods: BTreeMap<&'static str, BTreeSet<Overload>>,
    /// Its virtual functions, inherited ones included.
    virtuals: BTreeSet<Overload>,
}

fn hierarchy(rng: &mut Rng) -> Vec<Class> {
    let mut classes: Vec<Class> = Vec::new();
    for index in 0..CLASSES {
        let picked: BTreeSet<_> =
            (0..index.min(rng.usize(1..3))).map(|_| rng.usize(..index)).collect();
        let bases: Vec<_> = picked.into_iter().map(|base| (base, rng.bool())).collect();
        let mut methods = BTreeMap::from(NAMES.map(|name| {
            // With two bases, an inherited name would mostly be ambiguous.
            let inherits = index > 0 && rng.usize(..if bases.len() == 1 { 2 } else { 12 }) == 0;
            let count = if inherits { 0 } else { rng.usize(2..9) };
            (name, (0..count).map(|_| Overload::random(rng, name)).collect::<BTreeSet<_>>())
        }));
        let mut virtuals: BTreeSet<_> =
            bases.iter().flat_map(|&(base, _)| classes[base].virtuals.clone()).collect();
        let declared = methods.get_mut("dispatched").unwrap();
        // Two bases would leave an inherited function with no final overrider.
        declared.extend(virtuals.iter().filter(|_| bases.len() > 1 || rng.bool()));
        virtuals.extend(&*declared);
        classes.push(Class { bases, methods, virtuals });
    }
    classes
}

/// The subobjects of type `base` in the last class of `path`. Each is named by its path of bases, which starts
/// afresh at a virtual one.
fn subobjects(classes: &[Class], path: &[usize], base: usize) -> BTreeSet<Vec<usize>> {
    let class = *path.last().unwrap();
    if class == base {
        return BTreeSet::from([path.to_vec()]);
    }
    let in_base = |&(next, is_virtual): &(usize, bool)| {
        subobjects(classes, &[if is_virtual { &[] } else { path }, &[next]].concat(), base)
    };
    classes[class].bases.iter().flat_map(in_base).collect()
}

/// A class that converts to `base` without ambiguity. It may be `base` itself.
fn derived_from(base: usize, rng: &mut Rng, classes: &[Class]) -> usize {
    let converts = |&class: &usize| subobjects(classes, &[class], base).len() == 1;
    rng.choice((0..CLASSES).filter(converts).collect::<Vec<_>>()).unwrap()
}

/// The overloads that `name` finds in a class or, if it declares none, in its first base.
fn visible<'a>(classes: &'a [Class], class: usize, name: &str) -> &'a BTreeSet<Overload> {
    let Class { bases, methods, .. } = &classes[class];
    if methods[name].is_empty() { visible(classes, bases[0].0, name) } else { &methods[name] }
}

fn object(class: usize, is_const: bool) -> String {
    if is_const { format!("std::as_const(c{class})") } else { format!("c{class}") }
}

fn header(classes: &[Class]) -> String {
    let (mut declarations, mut definitions) = (String::new(), String::new());
    let mut serial = 0;
    for (index, class) in classes.iter().enumerate() {
        let listed = class.bases.iter().map(|&(base, is_virtual)| {
            format!("{}C{base}", if is_virtual { "virtual " } else { "" })
        });
        let listed = listed.collect::<Vec<_>>().join(", ");
        writeln!(declarations, "struct C{index}{}{listed} {{", if index == 0 { "" } else { " : " })
            .unwrap();
        writeln!(declarations, "    long tag{index} = ++tags;").unwrap();
        for (&name, overloads) in &class.methods {
            for overload in overloads {
                serial += 1;
                let (keyword, this) = match name {
                    "dispatched" => ("virtual ", format!("tag{index}")),
                    "shared" => ("static ", "0".to_owned()),
                    _ => ("", format!("tag{index}")),
                };
                let declared = overload.spelling(&format!(" = {}", index + 2));
                let defined = overload.spelling("");
                writeln!(declarations, "    {keyword}long {name}{declared};").unwrap();
                writeln!(definitions, "inline long C{index}::{name}{defined} {{ return trace({serial}, {this}, digest(a), b); }}").unwrap();
            }
        }
        writeln!(declarations, "}};").unwrap();
        writeln!(
            declarations,
            "inline long digest(const C{index}& it) {{ return it.tag{index}; }}"
        )
        .unwrap();
    }
    let forward: String = (0..CLASSES).map(|index| format!("struct C{index};\n")).collect();
    format!("{}{forward}{declarations}{definitions}", include_str!("differential/prelude.h"))
}

/// One line of the driver. About one in ten gets an argument that need not suit any overload.
fn call(rng: &mut Rng, classes: &[Class]) -> String {
    let (asked, name) = (rng.usize(..CLASSES), rng.choice(NAMES).unwrap());
    let overload = rng.choice(visible(classes, asked, name)).unwrap();
    let this = object(derived_from(asked, rng, classes), overload.is_const && rng.bool());
    let scope = if rng.usize(..5) == 0 { format!("C{asked}::") } else { String::new() };
    let mut arguments = match rng.usize(..20) {
        0 => rng.choice(["Scoped::one", "Convertible()"]).unwrap().to_owned(),
        1 => Parameter::random(rng).argument(rng, classes),
        _ => overload.first.argument(rng, classes),
    };
    if name == "paired" || rng.usize(..4) == 0 {
        let second = if rng.usize(..3) == 0 { rng.usize(..SECONDS.len()) } else { overload.second };
        write!(arguments, ", {}", SECONDS[second].1).unwrap();
    }
    format!("    COMPARE(C{asked}, {scope}{name}, {this}, {arguments});\n")
}

fn driver(rng: &mut Rng, classes: &[Class]) -> String {
    let objects: String = (0..CLASSES).map(|index| format!("C{index} c{index};\n")).collect();
    let calls: String = (0..CALLS).map(|_| call(rng, classes)).collect();
    let start = include_str!("differential/driver.h");
    format!("{start}{objects}int main() {{\n{calls}    return finish({CALLS});\n}}\n")
}

fn check(seed: u64, toolchain: Toolchain) {
    let (mut rng, scratch) = (Rng::with_seed(seed), Scratch::new());
    let classes = hierarchy(&mut rng);
    scratch.write("random.h", header(&classes));
    scratch.write("main.cpp", driver(&mut rng, &classes));
    scratch.metagen(toolchain).args(["random.h", "-o", "randomInit.cpp"]).succeeds();
    let outcome = scratch.program(toolchain, ["main.cpp", "randomInit.cpp"]).succeeds();
    print!("seed {seed}: {}", outcome.says("agreed").stdout);
}

#[test]
fn calls_agree_with_the_compiler() {
    seeds(2).for_each(|seed| check(seed, [Toolchain::CLANG, Toolchain::GCC][seed as usize % 2]));
}
