//! The entry point of a command: arguments in, exit code out.
//!
//! Invariant: nothing here reads the process's own arguments or calls `exit`, so that another
//! program, such as Python, can embed a command.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Arg, Command, Parser, value_parser};
use clap_complete::Shell;

/// The exit code of a command line that cannot be understood.
pub const USAGE: u8 = 2;

const COMPLETIONS: &str = "completions";

/// Parses `arguments`, the program's name first, and returns the exit code that `body` gives.
///
/// Answers `--help`, `--version` and `--completions SHELL` itself. If the reader of standard
/// output goes away, the process ends quietly, as a C program would; other pipes and sockets
/// still report their errors.
pub fn run<Options: Parser>(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    body: impl FnOnce(Options) -> u8,
) -> u8 {
    crate::pipe::end_quietly_when_output_closes();
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let mut command = Options::command().arg(completions_flag());
    let code = match requested_shell(&arguments) {
        Some(shell) => print_completions(shell, &mut command),
        None => parse(&mut command, arguments).map_or_else(|answer| report(&answer), body),
    };
    // An embedding program does not flush Rust's buffer when it exits.
    match io::stdout().flush() {
        Err(error) if code == 0 => output_failed(&error),
        _ => code,
    }
}

fn completions_flag() -> Arg {
    Arg::new(COMPLETIONS)
        .long(COMPLETIONS)
        .value_name("SHELL")
        .value_parser(value_parser!(Shell))
        .exclusive(true)
        .help("Print the completion script for SHELL")
}

/// Parsed apart from the command, which may demand a subcommand.
fn requested_shell(arguments: &[OsString]) -> Option<Shell> {
    let matches = Command::new(COMPLETIONS).arg(completions_flag()).try_get_matches_from(arguments);
    matches.ok()?.remove_one(COMPLETIONS)
}

fn print_completions(shell: Shell, command: &mut Command) -> u8 {
    let name = command.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, command, name, &mut script);
    io::stdout().write_all(&script).map_or_else(|error| output_failed(&error), |()| 0)
}

fn parse<Options: Parser>(
    command: &mut Command,
    arguments: Vec<OsString>,
) -> Result<Options, clap::Error> {
    let mut matches = command.try_get_matches_from_mut(arguments)?;
    Options::from_arg_matches_mut(&mut matches).map_err(|error| error.format(command))
}

/// Prints what clap has to say, which is help, the version or a usage error.
fn report(answer: &clap::Error) -> u8 {
    match answer.print() {
        _ if answer.use_stderr() => USAGE,
        Ok(()) => 0,
        Err(error) => output_failed(&error),
    }
}

fn output_failed(error: &io::Error) -> u8 {
    eprintln!("error: cannot write to standard output: {error}");
    USAGE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Parser)]
    #[command(name = "tool", version)]
    enum Tool {
        Exit { code: u8 },
    }

    fn exit_code(arguments: &[&str]) -> u8 {
        run(arguments, |Tool::Exit { code }| code)
    }

    #[test]
    fn the_body_decides_the_exit_code() {
        assert_eq!(exit_code(&["tool", "exit", "7"]), 7);
    }

    #[test]
    fn a_bad_command_line_is_a_usage_error() {
        assert_eq!(exit_code(&["tool", "exit"]), USAGE);
        assert_eq!(exit_code(&["tool", "--completions", "cmd"]), USAGE);
    }

    #[test]
    fn completions_need_no_subcommand() {
        let arguments = ["tool", "--completions", "zsh"].map(OsString::from);
        assert_eq!(requested_shell(&arguments), Some(Shell::Zsh));
    }
}
