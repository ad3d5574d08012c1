#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    metagen::run(std::env::args_os()).into()
}
