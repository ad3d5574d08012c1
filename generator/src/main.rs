use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    if let (None, Some(folder)) = (std::env::var_os("LIBCLANG_PATH"), packaged_libclang()) {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("LIBCLANG_PATH", folder) };
    }
    metagen::run(std::env::args_os()).into()
}

/// The folder of Debian's newest libclang, if that will do. Searching every library folder for it
/// takes a fifth of a short run.
fn packaged_libclang() -> Option<PathBuf> {
    let folder = |major: u32| {
        let folder = PathBuf::from(format!("/usr/lib/llvm-{major}/lib"));
        folder.join(format!("libclang-{major}.so.1")).exists().then_some(folder)
    };
    (metagen::OLDEST_LIBCLANG..100).rev().find_map(folder)
}
