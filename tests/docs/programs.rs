//! Joins a page's blocks of code into one program a language, and runs them.

use metart_tests::{Scratch, Toolchain, rust_libraries};

use crate::shell::Shell;

#[derive(Clone, Copy)]
pub enum Language {
    Cpp,
    CppFileScope,
    Rust,
    Python,
}

#[derive(Default)]
pub struct Programs {
    cpp_file_scope: String,
    cpp_main: String,
    cpp_inputs: Vec<String>,
    rust_main: String,
    python: String,
}

impl Programs {
    pub fn add(&mut self, language: Language, text: &str) {
        for line in text.split_inclusive('\n') {
            let part = match language {
                Language::Cpp if !line.starts_with("#include") => &mut self.cpp_main,
                Language::Cpp | Language::CppFileScope => &mut self.cpp_file_scope,
                Language::Rust => &mut self.rust_main,
                Language::Python => &mut self.python,
            };
            part.push_str(line);
        }
    }

    pub fn link(&mut self, inputs: &str) {
        self.cpp_inputs.extend(inputs.split_whitespace().map(str::to_owned));
    }

    pub fn run(self, scratch: &Scratch, shell: &Shell) {
        let Self { cpp_file_scope, cpp_main, cpp_inputs, rust_main, python } = self;
        let write = |name: &str, text: &str| scratch.write(shell.folder().join(name), text);
        if !cpp_main.is_empty() || !cpp_file_scope.is_empty() {
            let preamble = "#include <cassert>\n#include <iostream>\n";
            write("page.cpp", &format!("{preamble}{cpp_file_scope}int main() {{\n{cpp_main}}}\n"));
            let compiler = scratch.cxx(Toolchain::GCC).dir(shell.folder()).arg("-Wno-unused");
            let compiler = compiler.args(["page.cpp", "-o", "page-cpp"]).args(cpp_inputs);
            compiler.args(metart_tests::link_flags()).succeeds();
            shell.run("./page-cpp").succeeds();
        }
        if !rust_main.is_empty() {
            let signature = "fn main() -> Result<(), Box<dyn std::error::Error>>";
            write("page.rs", &format!("{signature} {{\n{rust_main}Ok(())\n}}\n"));
            let compiler = scratch.run("rustc").dir(shell.folder()).args(rust_libraries());
            compiler.args(["--edition=2024", "page.rs", "-o", "page-rust"]).succeeds();
            shell.run("./page-rust").succeeds();
        }
        if !python.is_empty() {
            write("page.py", &python);
            shell.run("python page.py").succeeds();
        }
    }
}
