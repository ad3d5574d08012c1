//! Seeded random hierarchies of virtual methods. Each class is derived from twice, by the compiler and
//! at run time. Called through each of their bases, the two subclasses must leave the same trace.

use fastrand::Rng;
use metart_tests::{Scratch, Toolchain, seeds};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

const CLASSES: usize = 6;
const METHODS: usize = 16;
const PARAMETERS: [&str; 26] = [
    "bool",
    "char",
    "unsigned short",
    "int",
    "long long",
    "float",
    "double",
    "long double",
    "Scoped",
    "const char*",
    "int&",
    "double*",
    "const int&",
    "void*",
    "std::string",
    "const std::string&",
    "std::string&",
    "std::string&&",
    "TwoFloats",
    "Mixed",
    "Big",
    "const Big&",
    "Empty",
    "Counted",
    "std::unique_ptr<Big>",
    "std::vector<int>",
];
/// `@` is a class that each override may narrow.
const RESULTS: [&str; 19] = [
    "void",
    "bool",
    "char",
    "int",
    "float",
    "double",
    "long double",
    "Scoped",
    "std::string",
    "const std::string&",
    "int&",
    "TwoFloats",
    "Mixed",
    "Big",
    "Counted",
    "std::unique_ptr<Big>",
    "@*",
    "@*",
    "const @&",
];
const ACCESS: [&str; 4] = ["public", "public", "protected", "private"];
/// `Result0` to `Result2`, of which each derives from the one before.
const NARROWEST: usize = 2;

struct Method {
    name: String,
    params: Vec<&'static str>,
    result: &'static str,
    qualifiers: &'static str,
}

impl Method {
    /// Each name has two overloads, one with an even number of parameters and one with an odd one.
    fn random(rng: &mut Rng, index: usize) -> Method {
        let count = 2 * rng.usize(..5) + index % 2;
        Method {
            name: format!("m{}", index / 2),
            params: (0..count).map(|_| rng.choice(PARAMETERS).unwrap()).collect(),
            result: rng.choice(RESULTS).unwrap(),
            qualifiers: rng.choice(["", "", "const", "noexcept", "const noexcept"]).unwrap(),
        }
    }

    fn result(&self, level: usize) -> String {
        self.result.replace('@', &format!("Result{level}"))
    }

    /// Each parameter in the words of `write`, after a comma.
    fn each(&self, write: impl Fn(usize, &str) -> String) -> String {
        self.params.iter().enumerate().map(|(at, ty)| format!(", {}", write(at, ty))).collect()
    }

    fn declared(&self) -> String {
        self.each(|at, ty| format!("{ty} a{at}"))
    }

    fn head(&self, level: usize) -> String {
        let (Method { name, qualifiers, .. }, params) = (self, self.declared());
        format!("{} {name}({}) {qualifiers}", self.result(level), without_comma(&params))
    }

    fn note(&self, who: &str) -> String {
        format!("note({who}, \"{}\"{});", self.name, self.each(|at, _| format!("a{at}")))
    }

    fn body(&self, who: &str, level: usize, seed: usize) -> String {
        format!("{{ {} return make<{}>({seed}); }}", self.note(who), self.result(level))
    }
}

fn without_comma(list: &str) -> &str {
    list.trim_start_matches(", ")
}

#[derive(Clone, Copy)]
struct Overrider {
    class: usize,
    level: usize,
    access: &'static str,
    is_pure: bool,
}

struct Class {
    bases: Vec<(usize, bool)>,
    /// The final overrider of each method that it has, by the method's index.
    overriders: BTreeMap<usize, Overrider>,
}

fn hierarchy(rng: &mut Rng) -> Vec<Class> {
    let mut classes: Vec<Class> = Vec::new();
    for class in 0..CLASSES {
        let count = if class < 2 { 0 } else { rng.usize(1..4) };
        let picked: BTreeSet<_> = (0..count).map(|_| rng.usize(..class)).collect();
        let bases: Vec<_> = picked.into_iter().map(|base| (base, rng.bool())).collect();
        let mut overriders = BTreeMap::new();
        for method in 0..METHODS {
            let inherited = bases.iter().filter_map(|it| classes[it.0].overriders.get(&method));
            let inherited: Vec<_> = inherited.copied().collect();
            // Two bases could leave it with no final overrider.
            if inherited.len() > 1 || rng.usize(..3) == 0 {
                let widest = inherited.iter().map(|it| it.level).max().unwrap_or(0);
                let (level, access) = (rng.usize(widest..=NARROWEST), rng.choice(ACCESS).unwrap());
                let is_pure = rng.usize(..6) == 0;
                overriders.insert(method, Overrider { class, level, access, is_pure });
            } else {
                overriders.extend(inherited.first().map(|it| (method, *it)));
            }
        }
        classes.push(Class { bases, overriders });
    }
    classes
}

fn header(rng: &mut Rng, methods: &[Method], classes: &[Class]) -> String {
    let mut text = include_str!("overrides/prelude.h").to_owned();
    for (index, Class { bases, overriders }) in classes.iter().enumerate() {
        let base = |&(base, is_virtual): &(usize, bool)| {
            format!("{}C{base}", if is_virtual { "virtual " } else { "" })
        };
        let listed = bases.iter().map(base).collect::<Vec<_>>().join(", ");
        let colon = if bases.is_empty() { "" } else { ":" };
        writeln!(text, "struct C{index} {colon} {listed} {{").unwrap();
        writeln!(
            text,
            "    long tag{index} = ++tags;\n    virtual ~C{index}() {{ note(tag{index}); }}"
        )
        .unwrap();
        let mut calls = String::new();
        for (&at, it) in overriders.iter().filter(|it| it.1.class == index) {
            let (method, seed) = (&methods[at], rng.usize(..100));
            let body = method.body(&format!("tag{index}"), it.level, seed);
            let body = if it.is_pure { "= 0;" } else { &body };
            writeln!(text, "{}:\n    virtual {} {body}", it.access, method.head(it.level)).unwrap();
            let args = method.each(|at, ty| format!("make<{ty}>({})", seed + at));
            let call = format!("{}({})", method.name, without_comma(&args));
            writeln!(calls, "        noteResult([&]() -> decltype(auto) {{ return {call}; }});")
                .unwrap();
        }
        writeln!(text, "{}:", rng.choice(["public", "protected"]).unwrap()).unwrap();
        writeln!(text, "    C{index}() {{ enrol(this); }}\npublic:").unwrap();
        writeln!(text, "    void exercise() {{\n{calls}    }}\n}};").unwrap();
    }
    text
}

/// The two subclasses of one class, and their comparison.
fn comparison(rng: &mut Rng, methods: &[Method], index: usize, class: &Class) -> String {
    let (mut members, mut lambdas) = (String::new(), String::new());
    for (&at, it) in &class.overriders {
        let (method, choice) = (&methods[at], rng.usize(..4));
        let (head, name, params) = (method.head(it.level), &method.name, method.declared());
        if choice == 0 && !it.is_pure {
            continue;
        }
        // With no parameters beside the invocation, a lambda would stand for both overloads.
        let selector = if params.is_empty() { "()" } else { "" };
        let (body, lambda) = if choice == 1 && !it.is_pure && it.access != "private" {
            let (note, args) = (method.note("0"), method.each(|at, _| format!("FORWARD(a{at})")));
            let base = format!("C{}::{name}({})", it.class, without_comma(&args));
            (format!("{{ {note} return {base}; }}"), format!("{{ {note} call.callBase(); }}"))
        } else {
            let body = method.body("0", it.level, rng.usize(..100));
            (body.clone(), format!("-> {} {body}", method.result(it.level)))
        };
        // A lambda that takes such a parameter by value has moved from what the base would get.
        let params = params.replace("std::unique_ptr<Big> ", "const std::unique_ptr<Big>& ");
        let invocation = "[[maybe_unused]] metart::Invocation& call";
        writeln!(members, "        {head} override {body}").unwrap();
        writeln!(lambdas, "        {{\"{name}{selector}\", []({invocation}{params}) {lambda}}},")
            .unwrap();
    }
    format!(
        "    struct D{index} : C{index} {{\n{members}    }};\n    \
         compare<D{index}>(\"C{index}\", {{\n{lambdas}    }});\n"
    )
}

fn check(seed: u64, toolchain: Toolchain) {
    let (mut rng, scratch) = (Rng::with_seed(seed), Scratch::new());
    let methods: Vec<_> = (0..METHODS).map(|index| Method::random(&mut rng, index)).collect();
    let classes = hierarchy(&mut rng);
    scratch.write("random.h", header(&mut rng, &methods, &classes));
    let each = |(index, class)| comparison(&mut rng, &methods, index, class);
    let comparisons: String = classes.iter().enumerate().map(each).collect();
    let start = include_str!("overrides/driver.h");
    scratch.write(
        "main.cpp",
        format!("{start}int main() {{\n{comparisons}    return finish();\n}}\n"),
    );
    scratch.metagen(toolchain).args(["random.h", "-o", "randomInit.cpp"]).succeeds();
    let outcome = scratch.program(toolchain, ["main.cpp", "randomInit.cpp"]).succeeds();
    print!("seed {seed}: {}", outcome.says(&format!("{CLASSES} classes agreed")).stdout);
}

#[test]
fn overrides_agree_with_the_compiler() {
    let toolchains = [Toolchain::CLANG.sanitized(), Toolchain::GCC];
    seeds(2).for_each(|seed| check(seed, toolchains[seed as usize % 2]));
}
