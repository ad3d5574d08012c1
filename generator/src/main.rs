use std::process::ExitCode;

fn main() -> ExitCode {
    metagen::run(std::env::args_os()).into()
}
