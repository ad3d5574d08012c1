//! The user's C++ compiler, and where it looks for headers and libraries.

use crate::clang::Clang;
use crate::error::{Error, Result};
use crate::flags::Flags;
use crate::target::Target;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const MESSAGE_LINES: usize = 20;

pub struct Compiler {
    /// `$CXX`, in words.
    words: Vec<OsString>,
    pub flags: Flags,
    pub is_clang: bool,
    pub target: Target,
    /// Its own include path, in order.
    pub system_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
}

impl Compiler {
    /// `command` is a program with any flags, as `$CXX` holds it.
    pub fn find(command: Option<&OsString>, mut flags: Flags) -> Result<Compiler> {
        let command = command.cloned().or_else(|| std::env::var_os("CXX")).unwrap_or_default();
        let mut words: Vec<OsString> = match command.to_str().and_then(shlex::split) {
            Some(words) if words.is_empty() => vec![usual_compiler(&flags)],
            Some(words) if !Path::new(&command).is_file() => {
                words.into_iter().map(Into::into).collect()
            }
            _ => vec![command],
        };
        let first_flag = words.iter().position(|word| word.as_encoded_bytes().starts_with(b"-"));
        let standard = flags.standard.take();
        flags.extend(&words.split_off(first_flag.unwrap_or(words.len()).max(1)), Path::new(""))?;
        flags.standard = standard.or(flags.standard);

        let mut compiler = Compiler {
            words,
            flags,
            is_clang: false,
            target: Target::default(),
            system_folders: Vec::new(),
            library_folders: Vec::new(),
        };
        let output =
            compiler.run(compiler.command().args(["-dM", "-E", "-v", "-x", "c++", "/dev/null"]))?;
        let report = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let errors: Vec<_> = report.lines().filter(|line| line.contains("error")).collect();
            let message = format!("`{compiler}` refuses its flags\n{}", errors.join("\n"));
            return Err(
                Error::new(message.trim_end()).help("set CXX to a compiler that takes them")
            );
        }
        compiler.is_clang = report.contains("clang version");
        compiler.target =
            Target::read(&String::from_utf8_lossy(&output.stdout), &compiler.to_string())?;
        let list = report.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
        let given = compiler.flags.include_folders.iter().chain(&compiler.flags.system_folders);
        let given: Vec<_> = given.filter_map(|folder| folder.canonicalize().ok()).collect();
        compiler.system_folders = list
            .map_while(|line| line.strip_prefix(' '))
            .filter_map(|folder| Path::new(folder).canonicalize().ok())
            .filter(|folder| !given.contains(folder) || is_system_root(folder))
            .collect();
        Ok(compiler)
    }

    /// Asks where it looks for libraries, which only linking needs.
    pub fn find_library_folders(&mut self) -> Result<()> {
        let output = self.run(self.command().arg("-print-search-dirs"))?;
        let report = String::from_utf8_lossy(&output.stdout);
        let listed = report.lines().find_map(|line| line.strip_prefix("libraries: ="));
        // The linker adds these, and a compiler's own runtimes lie beside their headers.
        let usual = ["/usr/local/lib", "/usr/local/lib64"].map(PathBuf::from);
        let folders = std::env::split_paths(listed.unwrap_or_default()).chain(usual);
        self.library_folders = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
        Ok(())
    }

    /// Whether a program finds the shared libraries of this canonical folder with no run path.
    pub fn loader_searches(&self, folder: &Path) -> bool {
        self.library_folders.iter().any(|it| it == folder) && !folder.starts_with("/usr/local")
    }

    /// The compiler with the user's flags, less those for the linker.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env("LC_ALL", "C");
        command.args([self.flags.standard_flag(), "-O2".into()]).args(&self.flags.stdlib);
        command.args(&self.flags.shared).args(&self.flags.codegen);
        // Messages are read, so no flag of the user's may colour or shorten them.
        command.arg("-fdiagnostics-color=never");
        command
    }

    /// Like [`command`](Self::command), and starts from a precompiled header if there is one.
    pub fn command_after(&self, precompiled: Option<&Path>) -> Command {
        let mut command = self.command();
        let Some(header) = precompiled else { return command };
        command.args(["-fPIC", "-iquote", "."]);
        match self.is_clang {
            true => command
                .args(["-Xclang", "-fno-validate-pch", "-include-pch"])
                .arg(header.with_extension("h.pch")),
            false => command.arg("-include").arg(header),
        };
        command
    }

    /// Fails only if it cannot be started.
    pub fn run(&self, command: &mut Command) -> Result<Output> {
        command.output().map_err(|cause| {
            Error::new(format!("cannot run the C++ compiler `{self}`: {cause}"))
                .help("install g++ or clang++, or name the compiler in CXX")
        })
    }

    /// Has `command` compile `source`. The source goes through `scratch` to standard input, so that
    /// headers are found from the current folder.
    pub fn compile(&self, command: &mut Command, source: &str, scratch: &Path) -> Result<Output> {
        let input = std::fs::write(scratch, source).and_then(|()| File::open(scratch));
        let input = input.map_err(|cause| Error::io("write", scratch, cause))?;
        self.run(command.args(["-w", "-x", "c++", "-"]).stdin(input))
    }

    /// Like [`compile`](Self::compile), and returns its messages if it fails.
    pub fn objections(
        &self,
        command: &mut Command,
        source: &str,
        scratch: &Path,
    ) -> Result<Option<String>> {
        let output = self.compile(command, source, scratch)?;
        Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    /// Whether it finds no error in `source`. `scratch` is a folder.
    pub fn accepts(&self, source: &str, scratch: &Path) -> Result<bool> {
        let (mut command, file) = (self.command(), scratch.join("headers.cpp"));
        Ok(self.compile(command.arg("-fsyntax-only"), source, &file)?.status.success())
    }

    /// The error for a module that it cannot `verb`.
    pub fn failure(&self, verb: &str, messages: &str) -> Error {
        let lines: Vec<_> = messages.lines().take(MESSAGE_LINES).collect();
        let error = Error::new(format!("`{self}` cannot {verb} the module\n{}", lines.join("\n")));
        match messages.contains("-fPIC") {
            true => error.help(
                "build the library with -fPIC, or write a .cpp and link that into the program",
            ),
            false => error
                .help("check that it builds the headers and links the libraries with these flags"),
        }
    }

    /// What makes libclang see the headers as this compiler does.
    pub fn arguments_for(&self, clang: Clang) -> Vec<OsString> {
        let mut arguments = vec![self.flags.standard_flag()];
        arguments.extend(["-nostdinc", "-nostdinc++", "-iquote", "."].map(Into::into));
        arguments.extend(self.target.libclang_arguments());
        arguments.extend(self.flags.shared.iter().cloned());
        if !self.is_clang {
            // GCC counts standard attributes too, and a layout may depend on `no_unique_address`.
            arguments.push(
                "-D__has_attribute(x)=(__has_cpp_attribute(gnu::x)||__has_cpp_attribute(x))".into(),
            );
        }
        // GCC's intrinsics do not parse in libclang, so its folder is searched last.
        let is_builtin = |folder: &&PathBuf| {
            folder.join("stdbool.h").is_file() && folder.join("stdarg.h").is_file()
        };
        let builtin = self.system_folders.iter().find(is_builtin);
        let folders = self.system_folders.iter().map(|folder| match Some(folder) == builtin {
            true => clang.builtin_headers(),
            false => folder,
        });
        let last = builtin.filter(|folder| !folder.join("__stddef_null.h").exists());
        for folder in folders.chain([last.map_or(clang.builtin_headers(), PathBuf::as_path)]) {
            arguments.extend(["-isystem".into(), folder.into()]);
        }
        arguments
    }
}

/// `c++`, unless `-stdlib=` asks for a Clang and there is one: the plain one, or else the newest.
fn usual_compiler(flags: &Flags) -> OsString {
    let newest_clang = || {
        let path = std::env::var_os("PATH")?;
        let entries = std::env::split_paths(&path).flat_map(std::fs::read_dir).flatten().flatten();
        let version = |name: &OsString| match name.to_str()?.strip_prefix("clang++")? {
            "" => Some(u32::MAX),
            suffix => suffix.strip_prefix('-')?.parse().ok(),
        };
        entries
            .map(|entry| entry.file_name())
            .filter(|it| version(it).is_some())
            .max_by_key(version)
    };
    flags.stdlib.as_ref().and_then(|_| newest_clang()).unwrap_or_else(|| "c++".into())
}

/// A folder that many libraries share, even if the user names it too.
fn is_system_root(folder: &Path) -> bool {
    folder.join("stdio.h").is_file()
        || folder.join("bits").is_dir()
        || folder == Path::new("/usr/local/include")
}

impl std::fmt::Display for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.words.join(" ".as_ref()).display().fmt(f)
    }
}
