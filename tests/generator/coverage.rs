//! metagen drops no function silently. `nm` and GCC, which share no code with it, list what exists.

use crate::list;
use metart_tests::{Scratch, Toolchain, root};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The parameter lists of the functions that a file exports, by scope and name.
type Exports = BTreeMap<(String, String), BTreeSet<String>>;

/// It omits destructors, conversions, template instances and the standard library's functions.
fn exports(scratch: &Scratch, file: &Path) -> Exports {
    // A library's weak symbols are inline functions, and mostly other libraries'.
    let (table, kind) = match file.extension().and_then(|it| it.to_str()) {
        Some("so") => ("--dynamic", " T "),
        Some("a") => ("--extern-only", " T "),
        _ => ("--extern-only", " W "),
    };
    let listing =
        scratch.run("nm").args([table, "--demangle", "--defined-only"]).arg(file).succeeds();
    let mut found = Exports::new();
    for line in listing.stdout.lines() {
        let Some((_, symbol)) = line.split_once(kind) else { continue };
        let symbol = symbol.split('@').next().unwrap().replace("[abi:cxx11]", "");
        let opening = symbol.find("operator()").map(|at| at + "operator()".len());
        let (path, parameters) =
            symbol.split_at(opening.or(symbol.find('(')).unwrap_or(symbol.len()));
        let (scope, name) = path.rsplit_once("::").unwrap_or(("", path));
        let is_name = |it: &str| it.chars().all(|it| it.is_alphanumeric() || "_:".contains(it));
        let is_operator = name.starts_with("operator")
            && !name.contains(' ')
            && !name.ends_with(|it: char| it.is_alphabetic());
        let is_standard = scope.starts_with("std") || scope.starts_with("__");
        if is_name(scope)
            && (is_name(name) || is_operator)
            && !is_standard
            && !parameters.contains("::{")
        {
            found.entry((scope.into(), name.into())).or_default().insert(parameters.into());
        }
    }
    found
}

/// Keeps the functions that the headers declare: GCC accepts a `using` of each, or calls it ambiguous.
fn keep_declared(
    scratch: &Scratch,
    exports: &mut Exports,
    includes: &str,
    toolchain: Toolchain,
    flags: &[&str],
) {
    let probe = |(at, (scope, name)): (usize, &(String, String))| {
        let member = format!("struct Probe{at} : ::{scope} {{ using ::{scope}::{name}; }};");
        format!("{member}\nnamespace probe{at} {{ using {scope}::{name}; }}\n")
    };
    let probes: String = exports.keys().enumerate().map(probe).collect();
    scratch.write("probe.cpp", format!("{includes}\n#line 1 \"probes\"\n{probes}"));
    let compile =
        scratch.cxx(toolchain).args(flags).args(["-w", "-fsyntax-only", "probe.cpp"]).output();
    let errors = compile.stderr.lines().filter(|it| it.contains("error") && !it.contains("final"));
    let failed: BTreeSet<usize> = errors
        .filter_map(|it| it.strip_prefix("probes:")?.split(':').next()?.parse().ok())
        .collect();
    let mut line = 0;
    exports.retain(|_, _| {
        line += 2;
        !failed.contains(&(line - 1)) || !failed.contains(&line)
    });
}

/// What metagen did with the functions that a library exports and its headers declare.
#[derive(Debug, Default)]
pub struct Coverage {
    pub callable: usize,
    /// Public ones, each with its reason.
    pub listed: Vec<String>,
    pub unmentioned: Vec<String>,
}

/// `said` is the output of `metagen -v`, and `interface` its JSON.
fn compare(exports: &Exports, interface: &Value, said: &str) -> Coverage {
    let mut coverage = Coverage::default();
    // Our names leave inline namespaces out, and the aliases have them.
    let class = |scope: &str| {
        let name = interface["aliases"][scope].as_str().unwrap_or(scope);
        list(&interface["classes"]).iter().find(|it| it["name"] == name)
    };
    for ((scope, name), overloads) in exports {
        let path = format!("{scope}::{name}");
        let described: Vec<_> = match class(scope) {
            Some(class)
                if said.contains(&format!("layout of `{}`", class["name"].as_str().unwrap())) =>
            {
                coverage.listed.push(format!("{path}: only its class's layout is described"));
                continue;
            }
            Some(class) => list(&class["constructors"])
                .iter()
                .chain(list(&class["methods"]))
                .filter(|it| it["name"] == **name)
                .collect(),
            None => {
                let is_it = |it: &&Value| {
                    let mut theirs = path.split("::");
                    let ours = it["name"].as_str().unwrap();
                    ours.rsplit("::").next() == Some(name)
                        && ours.split("::").all(|part| theirs.any(|it| it == part))
                };
                list(&interface["functions"]).iter().filter(is_it).collect()
            }
        };
        // A free function may have overloads that no header declares.
        if described.len() < class(scope).map_or(1, |_| overloads.len()) {
            coverage.unmentioned.push(path.clone());
        }
        let callable = described.iter().filter(|it| it["callable"] == true).count();
        coverage.callable += callable.min(overloads.len());
        let is_forbidden =
            |it: &&&Value| it["access"] != "public" || it["reason"] == "its class is abstract";
        if callable
            + described.iter().filter(is_forbidden).filter(|it| it["callable"] == false).count()
            < overloads.len()
        {
            let reasons = described
                .iter()
                .filter(|it| !is_forbidden(it))
                .filter_map(|it| it["reason"].as_str());
            coverage.listed.extend(reasons.map(|reason| format!("{path}: {reason}")));
        }
    }
    coverage
}

/// For a header-only library, whose functions GCC is made to emit.
pub fn of_header(
    scratch: &Scratch,
    header: &str,
    toolchain: Toolchain,
    interface: &Value,
) -> Coverage {
    let flags = ["-w", "-c", "-fkeep-inline-functions", "-x", "c++", header, "-o", "inline.o"];
    scratch.cxx(toolchain).args(flags).succeeds();
    let mut exports = exports(scratch, &scratch.join("inline.o"));
    exports.retain(|(scope, name), _| !scope.is_empty() && !name.starts_with("operator"));
    compare(&exports, interface, "")
}

/// Builds an installed library's `.cpp` alone and its `.so`, and accounts for its exports.
fn check(line: &str) {
    let (scratch, toolchain) = (Scratch::new(), Toolchain::GCC);
    let arguments: Vec<_> = line.split_whitespace().collect();
    let (flags, headers): (Vec<&str>, Vec<&str>) =
        arguments.iter().partition(|it| it.starts_with('-'));
    let (libraries, flags): (Vec<&str>, Vec<&str>) =
        flags.iter().partition(|it| it.starts_with("-l"));
    let metagen = || scratch.metagen(toolchain).args(&arguments);
    let said = metagen().args(["-v", "-o", "init.cpp", "-o", "interface.json"]).succeeds().stderr;
    let link = ["-w", "-shared", "-fPIC", "-Wl,-z,defs", "init.cpp", "-o", "linked.so"];
    scratch.cxx(toolchain).args(&flags).args(link).args(&libraries).succeeds();
    scratch.cxx(Toolchain::CLANG).args(&flags).args(["-w", "-fsyntax-only", "init.cpp"]).succeeds();
    metagen().args(["-O0", "-o", "module.so"]).succeeds();
    scratch.run("ldd").args(["-r", "module.so"]).succeeds().omits("undefined symbol");
    scratch.tool("runclass").args(["describe", "module.so"]).succeeds();

    let find = |end: &str| {
        let question = format!("-print-file-name=lib{}.{end}", &libraries[0][2..]);
        let answer = scratch.cxx(toolchain).arg(question).succeeds().stdout;
        Some(PathBuf::from(answer.trim())).filter(|it| it.is_absolute())
    };
    let mut exports = exports(&scratch, &find("so").or_else(|| find("a")).unwrap());
    let includes: String = headers.iter().map(|it| format!("#include <{it}>\n")).collect();
    keep_declared(&scratch, &mut exports, &includes, toolchain, &flags);
    let interface = serde_json::from_str(&scratch.read("interface.json")).unwrap();
    let Coverage { callable, listed, unmentioned } = compare(&exports, &interface, &said);
    println!("{}: {callable} exports are callable, and these listed: {listed:#?}", headers[0]);
    assert!(unmentioned.is_empty(), "{line} drops {unmentioned:#?}");
    assert!(
        callable > 0 && callable >= 4 * listed.len(),
        "{line} leaves out too much: {listed:#?}"
    );
}

#[test]
#[ignore = "run by scripts/test sweep"]
fn every_export_of_xapian_is_accounted_for() {
    check("xapian.h -lxapian");
}

#[test]
#[ignore = "`scripts/test sweep` runs it"]
fn every_export_of_many_libraries_is_accounted_for() {
    let lines = std::fs::read_to_string(root().join("tests/generator/sweep.txt")).unwrap();
    let wanted = std::env::var("SWEEP").unwrap_or_default();
    let lines = lines.lines().filter(|line| !line.starts_with('#') && line.contains(&wanted));
    let failed: Vec<_> =
        lines.filter(|line| std::panic::catch_unwind(|| check(line)).is_err()).collect();
    assert!(failed.is_empty(), "failed: {failed:#?}");
}
