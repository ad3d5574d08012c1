//! The `ustream` command.

fn main() -> std::process::ExitCode {
    ustream::run(std::env::args_os()).into()
}
