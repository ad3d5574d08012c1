//! The compilers and standard libraries that tests build with.
//!
//! Invariant: every warning is an error.
//!
//! The long checks of `scripts/test` run the same tests in other builds, through these variables:
//!
//! | Variable | Effect |
//! |---|---|
//! | `METART_TEST_STANDARD` | The C++ standard of each test that does not ask for one |
//! | `METART_TEST_FLAGS` | More flags, such as `-O2`. A test's own flags come after them. |
//! | `METART_TEST_SANITIZER` | Clang builds everything, with this sanitizer alone |

use std::env;

use crate::Run;

/// A C++ compiler with its standard library, its language standard and perhaps sanitizers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toolchain {
    /// The command that runs it.
    pub compiler: &'static str,
    stdlib: Option<&'static str>,
    standard: Option<&'static str>,
    sanitized: bool,
}

impl Toolchain {
    pub const GCC: Self = Self { compiler: "g++", stdlib: None, standard: None, sanitized: false };
    pub const CLANG: Self = Self { compiler: "clang++-22", ..Self::GCC };
    pub const LIBCXX: Self = Self { stdlib: Some("-stdlib=libc++"), ..Self::CLANG };
    pub const ALL: [Self; 3] = [Self::GCC, Self::CLANG, Self::LIBCXX];

    /// With AddressSanitizer, its leak check and UndefinedBehaviorSanitizer. A report is fatal.
    pub const fn sanitized(self) -> Self {
        Self { sanitized: true, ..self }
    }

    /// For another standard than C++17, such as `c++20`.
    pub const fn standard(self, standard: &'static str) -> Self {
        Self { standard: Some(standard), ..self }
    }

    fn chosen_standard(self) -> Option<String> {
        self.standard.map(str::to_owned).or_else(|| env::var("METART_TEST_STANDARD").ok())
    }

    fn chosen_compiler(self) -> &'static str {
        // GCC's sanitizer runtimes are too old for the code that rustc instruments.
        if forced_sanitizer().is_some() { Self::CLANG.compiler } else { self.compiler }
    }

    fn chosen_sanitizers(self) -> Option<String> {
        forced_sanitizer().or_else(|| self.sanitized.then(|| "address,undefined".to_owned()))
    }

    /// The compiler with its flags, waiting for inputs.
    pub fn cxx(self) -> Run {
        let compiler = Run::new(self.chosen_compiler())
            .arg(format!("-std={}", self.chosen_standard().as_deref().unwrap_or("c++17")))
            .args(self.stdlib)
            .args(["-Wall", "-Wextra", "-Werror"])
            .args(env::var("METART_TEST_FLAGS").unwrap_or_default().split_whitespace());
        match self.chosen_sanitizers() {
            Some(names) => {
                compiler.args([&format!("-fsanitize={names}"), "-fno-sanitize-recover=all", "-g1"])
            }
            None => compiler,
        }
    }

    /// The command that compiles code which suites link but do not test. Toolchains share it where
    /// they can, so that it is compiled seldom.
    pub(crate) fn for_support_code(self) -> Vec<String> {
        // libc++ annotates its containers for AddressSanitizer, and ThreadSanitizer must see every
        // lock. Both need all of a program to be instrumented.
        let sanitizers =
            if self.stdlib.is_some() { self.chosen_sanitizers() } else { forced_sanitizer() };
        let needs_clang = self.stdlib.is_some() || sanitizers.is_some();
        let compiler = if needs_clang { Self::CLANG.compiler } else { Self::GCC.compiler };
        let command = [compiler, "-fPIC"].into_iter().chain(self.stdlib).map(str::to_owned);
        command.chain(sanitizers.map(|names| format!("-fsanitize={names}"))).collect()
    }

    /// Makes a metagen command generate for this toolchain.
    pub(crate) fn configure(self, metagen: Run) -> Run {
        let standard = self.chosen_standard().map(|standard| format!("-std={standard}"));
        metagen.env("CXX", self.chosen_compiler()).args(self.stdlib).args(standard)
    }
}

fn forced_sanitizer() -> Option<String> {
    env::var("METART_TEST_SANITIZER").ok()
}
