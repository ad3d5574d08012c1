//! Tells the library's own headers from the standard library's and other libraries'.
//!
//! Invariant: the origin of a header does not depend on the order of inclusion.

use super::inputs::Input;
use crate::clang::{Clang, Cursor, File, Unit};
use crate::compiler::Compiler;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The C library's and POSIX's headers and folders, which lie among other libraries'.
const C_LIBRARY: &str = "aio alloca arpa asm asm-generic assert bits byteswap complex ctype dirent \
    dlfcn endian errno execinfo fcntl features features-time64 fenv fnmatch getopt glob gnu grp \
    iconv ifaddrs inttypes langinfo libgen libintl limits linux locale malloc math memory net netdb \
    netinet poll pthread pwd regex sched search semaphore setjmp signal spawn stdc-predef stdint \
    stdio stdlib string strings sys syslog termios tgmath threads time uchar ucontext unistd utime \
    wchar wctype";

/// Folders in which a project keeps other people's libraries.
const VENDORED: &[&str] = &[
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "vendor",
    "external",
    "extern",
    "deps",
    "_deps",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Own,
    /// Another library's.
    Foreign,
    /// The C or C++ standard library's, or the compiler's.
    Standard,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub real: PathBuf,
    /// As the compiler would find it.
    pub found: PathBuf,
    /// As an `#include` would spell it.
    pub name: String,
    pub origin: Origin,
    /// How many directives lie between it and the generated file.
    pub depth: usize,
    /// Whether it begins with a byte order mark, which libclang counts among the columns.
    pub has_bom: bool,
}

/// Every header that was read, in order.
#[derive(Default)]
pub struct Headers {
    pub all: Vec<Header>,
    by_path: HashMap<PathBuf, usize>,
    /// By the name that libclang gives, which differs between units.
    by_name: RefCell<HashMap<OsString, Option<usize>>>,
}

/// An `#include` directive.
#[derive(Clone, Copy)]
struct Include {
    /// The header's index.
    included: usize,
    is_quoted: bool,
}

/// The include path, as real paths.
struct Roots {
    /// The compiler's own folders, which hold many libraries.
    system: Vec<PathBuf>,
    standard: Vec<PathBuf>,
    user: Vec<PathBuf>,
    /// Given by `-isystem`.
    foreign: Vec<PathBuf>,
}

/// `path` from the nearest of `roots` that holds it.
fn within<'a>(roots: &[PathBuf], path: &'a Path) -> Option<&'a Path> {
    let inside = roots.iter().filter_map(|root| path.strip_prefix(root).ok());
    inside.min_by_key(|rest| rest.as_os_str().len())
}

impl Roots {
    fn new(compiler: &Compiler, clang: Clang) -> Roots {
        let real = |folders: &[PathBuf]| {
            let real = folders.iter().filter_map(|folder| folder.canonicalize().ok());
            real.filter(|folder| !compiler.system_folders.contains(folder)).collect()
        };
        let is_standard = |folder: &&PathBuf| {
            folder.iter().any(|part| part == "c++") || folder.join("stdarg.h").is_file()
        };
        let mut standard: Vec<_> =
            compiler.system_folders.iter().filter(is_standard).cloned().collect();
        standard.push(clang.builtin_headers().to_owned());
        let (user, foreign) = (&compiler.flags.include_folders, &compiler.flags.system_folders);
        Roots {
            system: compiler.system_folders.clone(),
            standard,
            user: real(user),
            foreign: real(foreign),
        }
    }

    fn is_standard(&self, path: &Path) -> bool {
        let first = within(&self.system, path).and_then(|rest| rest.iter().next()?.to_str());
        let is_libc = |name: &str| C_LIBRARY.split(' ').any(|it| it == name.trim_end_matches(".h"));
        within(&self.standard, path).is_some() || first.is_some_and(is_libc)
    }

    /// The installed library that a header belongs to: its top folder, which is empty for a header
    /// directly in a system folder. `None` for a header of the user's project.
    fn package<'a>(&self, path: &'a Path) -> Option<&'a OsStr> {
        let rest = within(&self.system, path).or_else(|| within(&self.foreign, path))?;
        Some(rest.parent()?.iter().next().unwrap_or_default())
    }

    /// The folder of the library that `input` belongs to, unless other libraries share it.
    fn own_folder(&self, input: &Input) -> Option<PathBuf> {
        let roots = [&self.system[..], &self.user, &self.foreign].concat();
        let folder = input.real.parent()?;
        let depth = within(&roots, &input.real).map_or(0, |rest| rest.iter().count());
        let own_folder = folder.ancestors().nth(depth.saturating_sub(2))?;
        let is_shared = self.system.iter().any(|root| root == own_folder)
            || (self.foreign.iter().any(|root| root == own_folder)
                && own_folder.ends_with("include"));
        input.folder.clone().or((!is_shared).then(|| own_folder.to_owned()))
    }

    /// Whether `path`, which the own header `includer` includes, is the library's too.
    fn belongs(
        &self,
        path: &Path,
        includer: &Path,
        is_quoted: bool,
        own_folders: &[PathBuf],
    ) -> bool {
        let is_inside = |own_folder: &PathBuf| {
            path.strip_prefix(own_folder).is_ok_and(|rest| {
                let is_other_library =
                    |root: &PathBuf| path.starts_with(root) && !own_folder.starts_with(root);
                !self.foreign.iter().any(is_other_library)
                    && !rest.iter().any(|part| VENDORED.iter().any(|name| part == *name))
            })
        };
        let package = self.package(path);
        let is_forwarded_to = path.file_name() == includer.file_name();
        own_folders.iter().any(is_inside)
            || is_forwarded_to
            || (is_quoted && (package.is_none() || package == self.package(includer)))
    }

    /// The folder that holds `path`, if it is named after `includer`: `zoo/` or `zoo_bits/` for `zoo.h`.
    fn companion_folder(&self, path: &Path, includer: &Path) -> Option<PathBuf> {
        let stem = includer.file_stem()?.as_encoded_bytes();
        let installed = self.system.iter().chain(&self.foreign).map(PathBuf::as_path);
        includer.parent().into_iter().chain(installed).find_map(|parent| {
            let folder = path.parent()?.strip_prefix(parent).ok()?.iter().next()?;
            let suffix = folder.as_encoded_bytes().strip_prefix(stem)?;
            matches!(suffix, [] | [b'_', ..]).then(|| parent.join(folder))
        })
    }
}

impl Headers {
    pub fn read(unit: &Unit, inputs: &[Input], compiler: &Compiler, clang: Clang) -> Headers {
        let roots = Roots::new(compiler, clang);
        let mut own_folders: Vec<_> =
            inputs.iter().filter_map(|input| roots.own_folder(input)).collect();
        own_folders.dedup();
        let mut edges = Vec::new();
        let search_path =
            [&roots.user[..], &roots.foreign, &roots.system, &roots.standard].concat();
        let here = std::env::current_dir().unwrap_or_default();

        let mut headers = Headers::default();
        for inclusion in unit.inclusions() {
            let found = inclusion.file.path();
            let (Ok(real), Some(directive)) = (found.canonicalize(), inclusion.stack.first())
            else {
                continue;
            };
            let includer = directive.file.and_then(|file| {
                let is_quoted = unit.contents(file).get(directive.offset) == Some(&b'"');
                Some((headers.index_of(file)?, is_quoted))
            });
            let is_standard = roots.is_standard(&real)
                || includer.is_some_and(|(at, _)| headers.all[at].origin == Origin::Standard);
            let origin = if is_standard { Origin::Standard } else { Origin::Foreign };
            let included = headers.by_path.get(&real).copied().unwrap_or(headers.all.len());
            edges.extend(includer.map(|(at, is_quoted)| (at, Include { included, is_quoted })));
            let name = within(&search_path, &real)
                .or_else(|| within(&own_folders, &real))
                .or_else(|| real.strip_prefix(&here).ok())
                .unwrap_or(&found);
            let name = name.display().to_string();
            let depth = inclusion.stack.len();
            match headers.by_path.get(&real) {
                Some(&at) => headers.all[at].depth = headers.all[at].depth.max(depth),
                None => {
                    headers.by_path.insert(real.clone(), headers.all.len());
                    let has_bom = unit.contents(inclusion.file).starts_with("\u{feff}".as_bytes());
                    headers.all.push(Header { real, found, name, origin, depth, has_bom });
                }
            }
        }
        let mut includes = vec![Vec::new(); headers.all.len()];
        edges.into_iter().for_each(|(includer, include)| includes[includer].push(include));
        headers.find_own(inputs, &roots, own_folders, includes, &search_path);
        headers
    }

    /// Marks the named headers, and all that they bring in. `includes` has, by header, the
    /// directives that entered a file; those that found it entered already are read here.
    fn find_own(
        &mut self,
        inputs: &[Input],
        roots: &Roots,
        mut own_folders: Vec<PathBuf>,
        mut includes: Vec<Vec<Include>>,
        search_path: &[PathBuf],
    ) {
        let mut own: Vec<_> =
            inputs.iter().filter_map(|it| self.by_path.get(&it.real).copied()).collect();
        own.iter().for_each(|&at| self.all[at].origin = Origin::Own);
        // A new folder may make an earlier header the library's own, so the search then starts again.
        let (mut next, mut read) = (0, 0);
        while let Some(&includer) = own.get(next) {
            next += 1;
            if next > read {
                includes[includer].extend(self.written_includes(&self.all[includer], search_path));
                read = next;
            }
            for &Include { included, is_quoted } in &includes[includer] {
                let (path, from) = (&self.all[included].real, &self.all[includer].real);
                if roots.is_standard(path) {
                    continue;
                }
                if let Some(own_folder) =
                    roots.companion_folder(path, from).filter(|it| !own_folders.contains(it))
                {
                    own_folders.push(own_folder);
                    next = 0;
                }
                if self.all[included].origin != Origin::Own
                    && roots.belongs(path, from, is_quoted, &own_folders)
                {
                    self.all[included].origin = Origin::Own;
                    own.push(included);
                }
            }
        }
    }

    /// The headers that have been read and that `header` names, under any condition.
    fn written_includes(&self, header: &Header, search_path: &[PathBuf]) -> Vec<Include> {
        let text = std::fs::read(&header.real).unwrap_or_default();
        let include = |line: &str| {
            let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#')?;
            let spelled = directive.trim_start().strip_prefix("include")?.trim_start();
            let (name, _) = spelled.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
            let is_quoted = spelled.starts_with('"');
            let beside = header.found.parent().filter(|_| is_quoted);
            let mut folders = beside.into_iter().chain(search_path.iter().map(PathBuf::as_path));
            let real = folders.find_map(|folder| folder.join(name).canonicalize().ok())?;
            Some(Include { included: *self.by_path.get(&real)?, is_quoted })
        };
        String::from_utf8_lossy(&text).lines().filter_map(include).collect()
    }

    /// Those that an earlier run has read.
    pub fn from_list(all: Vec<Header>) -> Headers {
        let by_path = all.iter().enumerate().map(|(at, it)| (it.real.clone(), at)).collect();
        Headers { all, by_path, by_name: RefCell::default() }
    }

    /// The header whose real path this is.
    pub fn at(&self, real: &Path) -> Option<&Header> {
        Some(&self.all[*self.by_path.get(real)?])
    }

    fn index_of(&self, file: File) -> Option<usize> {
        let look_up =
            |name: &OsString| self.by_path.get(&Path::new(name).canonicalize().ok()?).copied();
        *self.by_name.borrow_mut().entry(file.path().into()).or_insert_with_key(look_up)
    }

    /// The header that a cursor lies in.
    pub fn of(&self, cursor: Cursor) -> Option<&Header> {
        Some(&self.all[self.index_of(cursor.location().file?)?])
    }

    /// What lies in no header is the compiler's.
    pub fn origin(&self, cursor: Cursor) -> Origin {
        self.of(cursor).map_or(Origin::Standard, |header| header.origin)
    }
}
