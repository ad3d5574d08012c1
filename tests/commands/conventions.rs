//! Help, versions, completions, exit codes and closed pipes.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::{Output, Stdio};

use metart_tests::{Run, Scratch, library, prefix, tool};

const COMMANDS: [&str; 3] = ["metagen", "runclass", "ustream"];
const SIGPIPE: i32 = 13;

#[test]
fn help_has_examples_and_exit_codes() {
    for name in COMMANDS {
        let help = tool(name).arg("--help").succeeds();
        help.says("Usage:").says("Examples:").says("Exit codes:").says("--completions");
    }
}

#[test]
fn the_version_is_the_workspaces() {
    for name in COMMANDS {
        let version = tool(name).arg("--version").succeeds().stdout;
        assert_eq!(version, format!("{name} {}\n", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn a_bad_command_line_exits_with_2() {
    for name in COMMANDS {
        tool(name).exits(2).says("Usage:");
        let outcome = tool(name).arg("--verison").exits(2);
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains("--version"), "{outcome}");
    }
}

#[test]
fn the_installed_completions_work_in_bash() {
    let complete = r#"source "$1"; COMP_WORDS=("$0" --vers) COMP_CWORD=1; "_$0" "$0" --vers "$0"
                      echo "${COMPREPLY[@]}""#;
    for name in COMMANDS {
        let script = prefix().join("share/bash-completion/completions").join(name);
        let offer = Run::new("bash").args(["-c", complete, name]).arg(script).succeeds();
        assert_eq!(offer.stdout, "--version\n");
    }
}

#[test]
fn metagen_shows_its_progress_only_on_a_terminal() {
    let scratch = Scratch::new();
    scratch.write("a.h", "struct A {};");
    let terminal = scratch.run("script").with_prefix().env("TERM", "xterm");
    let shown = terminal.args(["-qec", "metagen a.h -o a.so", "/dev/null"]).succeeds();
    shown.says("] compiling the module").says("a: 1 class");
    scratch.tool("metagen").args(["a.h", "-o", "a.so"]).succeeds().omits("compiling");
}

/// Commands, with arguments that make each print to standard output.
fn talkers() -> Vec<Run> {
    let mut runs = Vec::from(COMMANDS.map(|name| tool(name).arg("--help")));
    runs.push(tool("runclass").arg("describe").arg(library("bstree")));
    runs
}

fn run_into(run: Run, stdout: impl Into<Stdio>) -> Output {
    run.into_command().stdin(Stdio::null()).stdout(stdout).output().unwrap()
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    for run in talkers() {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = run_into(run, writer);
        let is_quiet = output.status.success() || output.status.signal() == Some(SIGPIPE);
        assert!(is_quiet && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for run in talkers() {
        let output = run_into(run, File::create("/dev/full").unwrap());
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{output:?}");
        assert!(message.contains("No space left"), "{message}");
    }
}
