//! Runs the examples of `README.md` and of each page in `docs/`, as one test a page.
//!
//! A page runs from top to bottom in a folder of its own, which starts with `bstree.h` and
//! `bstree.cpp`. The words after a fence say what becomes of its block:
//!
//! | Fence | Its block |
//! |---|---|
//! | `sh` | Is run by `bash -e` |
//! | `console` | Has each `$ command` run. The lines after it, if any, must match what it prints; `...` matches anything |
//! | `console fails` | Likewise, and a command may exit with an error |
//! | `cpp`, `rust`, `python` | Is joined to the page's others, in one program that runs last |
//! | `cpp top` | Likewise, outside `main` |
//! | `LANGUAGE file=NAME` | Is written to that file |
//! | `LANGUAGE ignore`, or another language | Is only shown |
//!
//! Comments hold what the reader need not see: whole blocks, or these lines.
//!
//! | Comment | Does |
//! |---|---|
//! | `<!-- run: COMMAND -->` | Runs it |
//! | `<!-- link: INPUT... -->` | Adds sources and flags to the joined C++ program |
//! | `<!-- modules: NAME... -->` | Copies in `NAME.so`, for lines of `tests/libraries.txt` |

mod page;
mod programs;
mod shell;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use metart_tests::{Scratch, library, root};

use page::Step;
use programs::Programs;
use shell::Shell;

fn main() {
    let manual = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = manual.chain([root().join("README.md")]);
    let trials = pages.filter(|path| path.extension() == Some("md".as_ref())).map(|path| {
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        Trial::test(name, move || {
            follow(&path);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn follow(path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    for link in page::local_links(&text) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { path.to_owned() } else { path.with_file_name(file) };
        let has_anchor =
            || page::anchors(&fs::read_to_string(&target).unwrap()).any(|it| it == anchor);
        assert!(
            target.exists() && (anchor.is_empty() || has_anchor()),
            "the link to {link} leads nowhere"
        );
    }

    let scratch = Scratch::new();
    scratch.copy("cpp-samples/bstree/bstree.h").copy("cpp-samples/bstree/bstree.cpp");
    let shell = Shell::new(&scratch);
    let mut programs = Programs::default();
    for step in page::steps(&text) {
        match step {
            Step::Script(script) => drop(shell.run(&script).succeeds()),
            Step::Session { text, may_fail } => shell.replay(&text, may_fail),
            Step::File { name, text } => drop(scratch.write(shell.folder().join(name), text)),
            Step::Code(language, text) => programs.add(language, &text),
            Step::Link(inputs) => programs.link(&inputs),
            Step::Module(name) => {
                fs::copy(library(&name), shell.folder().join(format!("{name}.so"))).unwrap();
            }
        }
    }
    programs.run(&scratch, &shell);
}
