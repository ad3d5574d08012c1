//! Compiler flags, sorted by who needs them.

use crate::error::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Flags whose value may be the next argument. A longer one comes before its prefix.
const WITH_VALUE: &[&str] = &[
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include-pch",
    "-include",
    "-imacros",
    "-isysroot",
    "--sysroot",
    "-Xlinker",
    "-Xclang",
    "-Xassembler",
    "-Xpreprocessor",
    "-mllvm",
    "--param",
    "-target",
    "-MF",
    "-MT",
    "-MQ",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
];

const LONG_FLAGS: &[&str] = &[
    "--std=",
    "--sysroot",
    "--target=",
    "--param",
    "--coverage",
    "--gcc-",
    "--rtlib=",
    "--pedantic",
];

/// The `-f` flags, and their `-fno-` forms, that change what a header means.
const DIALECTS: &[&str] = &[
    "rtti",
    "exceptions",
    "short-enums",
    "short-wchar",
    "signed-char",
    "unsigned-char",
    "char8_t",
    "pack-struct",
    "ms-extensions",
    "openmp",
    "sized-deallocation",
    "aligned-new",
    "fast-math",
    "operator-names",
    "sanitize",
];

/// A library, as the user named it.
#[derive(Clone, Debug)]
pub enum LibraryName {
    /// What follows `-l`.
    Searched(OsString),
    File(PathBuf),
}

#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// For libclang and the compiler alike.
    pub shared: Vec<OsString>,
    /// For the compiler alone.
    pub codegen: Vec<OsString>,
    pub linker: Vec<OsString>,
    pub standard: Option<String>,
    pub stdlib: Option<OsString>,
    /// `-x c`: the headers declare C functions, and do not say so.
    pub is_c: bool,
    pub include_folders: Vec<PathBuf>,
    pub system_folders: Vec<PathBuf>,
    pub library_folders: Vec<PathBuf>,
    pub libraries: Vec<LibraryName>,
}

/// Whether the next argument is this flag's value.
pub fn takes_value(flag: &OsStr) -> bool {
    WITH_VALUE.iter().any(|known| flag == *known)
}

/// Whether a file's name is that of a shared library, an archive or an object file.
pub fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".so", ".a", ".o"].iter().any(|end| name.ends_with(end)) || name.contains(".so.")
}

pub fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "a")
}

pub fn is_object(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "o")
}

/// Whether a flag that begins with two dashes is a compiler's, rather than ours or a typo.
pub fn is_long_flag(flag: &str) -> bool {
    LONG_FLAGS.iter().any(|known| flag.starts_with(known))
}

/// Whether a flag, with any value joined to it, changes what a header means.
pub fn shapes_headers(flag: &str) -> bool {
    let mut flags = Flags::default();
    flags.extend(&[flag.into()], Path::new("")).is_ok() && flags.codegen.is_empty()
}

impl Flags {
    /// Adds flags as a compiler spells them. Their relative paths start at `base`.
    pub fn extend(&mut self, flags: &[OsString], base: &Path) -> Result<()> {
        let mut flags = flags.iter();
        while let Some(flag) = flags.next() {
            let split = |name: &'static str| {
                Some((name, OsStr::from_bytes(flag.as_bytes().strip_prefix(name.as_bytes())?)))
            };
            match WITH_VALUE.iter().copied().find_map(split) {
                Some((name, value)) if value.is_empty() => {
                    let value = flags.next();
                    let value = value.ok_or_else(|| Error::new(format!("{name} needs a value")))?;
                    self.add_valued(name, value, base);
                }
                Some((name, value)) => self.add_valued(name, value, base),
                None => self.add_plain(flag, base),
            }
        }
        Ok(())
    }

    fn add_valued(&mut self, name: &str, value: &OsStr, base: &Path) {
        let path = base.join(value);
        let mut share = |value: &OsStr| self.shared.extend([name.into(), value.to_owned()]);
        match name {
            "-I" | "-iquote" => {
                share(path.as_os_str());
                self.include_folders.push(path);
            }
            "-isystem" | "-idirafter" => {
                share(path.as_os_str());
                self.system_folders.push(path);
            }
            "-include" | "-imacros" if path.is_file() => share(path.as_os_str()),
            "--sysroot" => {
                share(OsStr::from_bytes(
                    value.as_bytes().strip_prefix(b"=").unwrap_or(value.as_bytes()),
                ));
            }
            "-include" | "-imacros" | "-isysroot" | "-target" | "-D" | "-U" => share(value),
            "-L" => self.library_folders.push(path),
            "-l" => self.libraries.push(LibraryName::Searched(value.to_owned())),
            "-Xlinker" => self.linker.extend([name.into(), value.to_owned()]),
            "-x" => self.is_c = value == "c" || value == "c-header",
            _ => {}
        }
    }

    fn add_plain(&mut self, flag: &OsString, base: &Path) {
        let text = flag.to_string_lossy();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        let is_dialect = |name: &str| {
            DIALECTS.contains(&name.trim_start_matches("no-").split('=').next().unwrap_or(name))
        };
        if let Some(standard) = text.strip_prefix("-std=").or(text.strip_prefix("--std=")) {
            match standard.contains("++") {
                true => self.standard = Some(standard.to_owned()),
                false => self.is_c = true,
            }
        } else if starts(&["-stdlib="]) {
            self.stdlib = Some(flag.clone());
        } else if !starts(&["-"]) && is_library(flag.as_ref()) {
            self.libraries.push(LibraryName::File(base.join(flag)));
        } else if starts(&["-Wl,", "-fuse-ld", "-static-lib", "-rdynamic"]) {
            self.linker.push(flag.clone());
        } else if starts(&["-m", "-pthread", "--target="])
            || text.strip_prefix("-f").is_some_and(is_dialect)
        {
            self.shared.push(flag.clone());
        } else if starts(&["-Wno-"]) {
            // Some warnings are errors by default, so a header may need this in order to compile.
            self.codegen.push(flag.clone());
        } else if !starts(&["-W", "-M", "-pedantic", "-fpie", "-fPIE", "-fmodule", "-fdeps"])
            && text != "-c"
        {
            self.codegen.push(flag.clone());
        }
    }

    /// Generated code needs C++14, which takes older headers too.
    pub fn standard_flag(&self) -> OsString {
        let standard = self.standard.as_deref().unwrap_or("c++17");
        match standard.split_once("++") {
            Some((family, "98" | "03" | "0x" | "11")) => format!("-std={family}++14").into(),
            _ => format!("-std={standard}").into(),
        }
    }

    /// The C++ standard library, as `-l` names it.
    pub fn runtime(&self) -> &'static str {
        if self.stdlib.as_ref().is_some_and(|flag| flag == "-stdlib=libc++") {
            "c++"
        } else {
            "stdc++"
        }
    }

    pub fn has_rtti(&self) -> bool {
        let last = self.shared.iter().rfind(|flag| *flag == "-frtti" || *flag == "-fno-rtti");
        last.is_none_or(|flag| flag == "-frtti")
    }
}
