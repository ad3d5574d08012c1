#![deny(unsafe_code)]

use std::process::ExitCode;

fn main() -> ExitCode {
    runclass::run(std::env::args_os()).into()
}
