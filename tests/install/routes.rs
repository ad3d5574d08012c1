//! Each way to install metart, checked by generating a module and saving an object.
//!
//! Those that start from a git URL compile all of metart again, so `cargo test` ignores them.
//! `scripts/test` runs them beside the others.

use std::fs;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use metart_tests::{Run, Scratch, prefix, root, target, venv};

const WORDS: &str = "The copy holds 2 words: Academia Sinica\n";

/// The URL of a repository that holds the checkout as it is now, committed or not.
static REPOSITORY: LazyLock<String> = LazyLock::new(|| {
    let folder = target().join("routes/metart.git");
    fs::create_dir_all(&folder).unwrap();
    let git = || {
        let author = ["-c", "user.name=test", "-c", "user.email=test@example.org"];
        let git = Run::new("git").dir(root()).args(author).args(["-c", "commit.gpgsign=false"]);
        git.env("GIT_DIR", &folder)
    };
    git().args(["init", "--bare", "--initial-branch=main"]).succeeds();
    git().args(["--work-tree=.", "add", "--all"]).succeeds();
    git().args(["--work-tree=.", "commit", "--allow-empty", "--message=snapshot"]).succeeds();
    format!("file://{}", folder.display())
});

/// Runs a build from the repository. They share compiled dependencies, and so take turns.
#[track_caller]
fn build_from_source(build: Run) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    // Some build scripts run again if what Cargo tells a test about its own package reaches them.
    let inherited = std::env::vars().map(|it| it.0);
    let inherited =
        inherited.filter(|it| it.starts_with("CARGO_PKG_") || it.starts_with("CARGO_MANIFEST_"));
    let build = inherited.fold(build, |build, name| build.env_remove(&name));
    build.env("CARGO_TARGET_DIR", target().join("routes/target")).succeeds();
}

fn sample() -> Scratch {
    let scratch = Scratch::awkward();
    scratch.copy("cpp-samples/bstree");
    scratch
}

/// The commands in `bin` make a module of the sample, save an object of it, and show that.
#[track_caller]
fn check_commands(scratch: &Scratch, bin: &Path) {
    let command = |name| scratch.run(bin.join(name));
    scratch.run("c++").args(["-c", "-fPIC", "bstree.cpp"]).succeeds();
    command("metagen").args(["bstree.h", "--library", "bstree.o", "-o", "bstree.so"]).succeeds();
    let script = "t = BSTree()\nt.insert(\"Sinica\")\nsave t tree.ust\n";
    command("runclass").arg("bstree.so").stdin(script).succeeds();
    command("ustream").args(["show", "tree.ust"]).succeeds().says("Sinica");
}

/// `pip install`, in a new virtual environment.
fn pip_install(scratch: &Scratch) -> Run {
    scratch.run("python3").args(["-m", "venv", "venv"]).succeeds();
    scratch.run("venv/bin/pip").arg("install")
}

#[track_caller]
fn check_python(scratch: &Scratch, environment: &Path) {
    check_commands(scratch, &environment.join("bin"));
    let program = "import metart\n\
                   tree = metart.load('bstree.so').BSTree()\n\
                   tree.insert('Sinica')\n\
                   print(metart.loads(metart.dumps(tree)).join())";
    let python = scratch.run(environment.join("bin/python"));
    assert_eq!(python.args(["-c", program]).succeeds().stdout, "Sinica\n");
}

#[test]
fn the_tarball_works_wherever_it_is_unpacked() {
    let scratch = sample();
    let package = scratch.run(root().join("scripts/package")).env("METART_PREFIX", prefix());
    let tarball = package.args(["--debug", "tarball", "."]).succeeds().stdout;
    scratch.run("tar").args(["-xf", tarball.trim_end()]).succeeds();
    let unpacked = Path::new(tarball.trim_end().trim_end_matches(".tar.gz"));

    let alone = "add_executable(alone main.cpp)\n\
                 metart_reflect(alone HEADERS bstree.h LIBRARIES bstree_library STATIC_RUNTIME)\n";
    scratch.write("CMakeLists.txt", scratch.read("CMakeLists.txt") + alone);
    scratch.run("cmake").args(["-G", "Ninja", "-B", "build"]).with_install(unpacked).succeeds();
    scratch.run("ninja").args(["-C", "build"]).succeeds();
    scratch.run("build/words").succeeds().says(WORDS);
    scratch.run("ldd").arg("build/words").succeeds().says(unpacked.to_str().unwrap());
    let describe = scratch.run(unpacked.join("bin/runclass")).arg("describe");
    describe.args(["build/bstree.so", "BSTree"]).succeeds().says("contains");

    fs::remove_dir_all(unpacked).unwrap();
    scratch.run("build/alone").succeeds().says(WORDS);
}

#[test]
fn the_wheel_works_in_a_new_virtual_environment() {
    let (scratch, wheel) = (sample(), fs::read_to_string(venv().join("wheel.txt")).unwrap());
    pip_install(&scratch).args(["--no-index", wheel.trim_end()]).succeeds();
    check_python(&scratch, &scratch.join("venv"));
}

#[test]
#[ignore = "run by scripts/test routes"]
fn pip_installs_from_git() {
    let scratch = sample();
    let pip = pip_install(&scratch).arg(format!("git+{}", *REPOSITORY));
    build_from_source(pip.env("MATURIN_PEP517_ARGS", "--profile dev"));
    check_python(&scratch, &scratch.join("venv"));
}

#[test]
#[ignore = "run by scripts/test routes"]
fn cargo_installs_the_commands_from_git() {
    let scratch = sample();
    let cargo = scratch.run("cargo").args(["install", "--locked", "--debug", "--root", "."]);
    build_from_source(cargo.args(["--git", &REPOSITORY, "metagen", "runclass", "ustream"]));
    check_commands(&scratch, &scratch.join("bin"));
}

#[test]
#[ignore = "run by scripts/test routes"]
fn a_crate_depends_on_ours_by_git() {
    let scratch = sample();
    let source = format!("{{ git = \"{}\" }}", *REPOSITORY);
    let manifest = format!(
        "[package]\nname = \"words\"\nedition = \"2024\"\n\
         [dependencies]\nmetart = {source}\nustream = {source}\n\
         [build-dependencies]\ncc = \"1\"\nmetagen = {source}\n"
    );
    scratch.write("Cargo.toml", manifest);
    build_from_source(scratch.run("cargo").args(["install", "--debug", "--path=.", "--root=."]));
    scratch.run("bin/words").succeeds().says(WORDS);
}

#[test]
#[ignore = "run by scripts/test fetch"]
fn cmake_fetches_from_git() {
    let scratch = sample();
    let fetch = format!(
        "include(FetchContent)\n\
         FetchContent_Declare(metart GIT_REPOSITORY \"{}\" GIT_TAG main)\n\
         FetchContent_MakeAvailable(metart)",
        *REPOSITORY
    );
    let project = scratch.read("CMakeLists.txt");
    scratch.write("CMakeLists.txt", project.replace("find_package(metart 0.1 REQUIRED)", &fetch));
    let cargo = format!("-DMETART_CARGO_TARGET_DIR={}", target().join("routes/target").display());
    // The second build takes the first one's clone, so that Cargo has nothing to compile again.
    let clone = scratch.join("ninja/_deps/metart-src");
    for (generator, folder, source) in
        [("Ninja", "ninja", "".as_ref()), ("Unix Makefiles", "make", &*clone)]
    {
        let source = format!("-DFETCHCONTENT_SOURCE_DIR_METART={}", Path::display(source));
        let options = ["-G", generator, "-B", folder, "-DMETART_DEBUG=ON", &cargo, &source];
        scratch.run("cmake").args(options).succeeds();
        build_from_source(scratch.run("cmake").args(["--build", folder, "--parallel", "2"]));
        scratch.run(format!("{folder}/words")).succeeds().says(WORDS);
        scratch.run("cmake").args(["--build", folder]).succeeds().omits("Building");
    }
}
