//! The compilers and standard libraries that tests build with.
//!
//! Invariant: every warning is an error.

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

    /// `$METART_TEST_STANDARD` applies to each test that does not ask for a standard.
    fn chosen_standard(self) -> Option<String> {
        self.standard.map(str::to_owned).or_else(|| std::env::var("METART_TEST_STANDARD").ok())
    }

    /// The compiler with its flags, waiting for inputs.
    pub fn cxx(self) -> Run {
        let sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g1"];
        Run::new(self.compiler)
            .arg(format!("-std={}", self.chosen_standard().as_deref().unwrap_or("c++17")))
            .args(self.stdlib)
            .args(["-Wall", "-Wextra", "-Werror"])
            .args(sanitizers.iter().filter(|_| self.sanitized))
    }

    /// Has a run of metagen generate for this toolchain.
    pub(crate) fn configure(self, metagen: Run) -> Run {
        let standard = self.chosen_standard().map(|standard| format!("-std={standard}"));
        metagen.env("CXX", self.compiler).args(self.stdlib).args(standard)
    }
}
