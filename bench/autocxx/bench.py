"""Usage: bench.py METAGEN FOLDER.

Each tool has one crate in FOLDER, which is written again for each library. So its dependencies are
compiled once, and that is timed apart. A library that does not build has an empty row.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
METAGEN, WORK = sys.argv[1], Path(sys.argv[2])
ENVIRONMENT = {**os.environ, "CARGO_INCREMENTAL": "0", "CARGO_PROFILE_DEV_DEBUG": "false"}
MANIFEST = f"""
[workspace]
[package]
name = "bench-metart"
edition = "2024"
[lib]
path = "lib.rs"
[dependencies]
metart = {{ path = {json.dumps(str(ROOT / "metart"))} }}
[build-dependencies]
metagen = {{ path = {json.dumps(str(ROOT / "generator"))} }}
"""


def cargo(tool: str, command: str, log: str, **environment: str) -> float | None:
    """The CPU seconds that it takes, if it succeeds."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = spent()
    with open(WORK / tool / f"{log}.log", "w") as output:
        outcome = subprocess.run(
            ["timeout", "600", "cargo", command, "--target-dir", "target"],
            cwd=WORK / tool,
            env=ENVIRONMENT | environment,
            stdout=output,
            stderr=output,
            check=False,
        )
    return spent() - start if outcome.returncode == 0 else None


def report(case: str, tool: str, seconds: float | None, functions: int | None = None) -> None:
    time = "" if seconds is None else f"{seconds:.1f}"
    print(case, tool, time, "" if functions is None else functions, sep="\t", flush=True)


def generated(tool: str, name: str) -> str:
    files = (WORK / tool).glob(f"target/debug/build/bench-*/out/**/{name}")
    return max(files, key=lambda file: file.stat().st_mtime).read_text()


def prepare() -> None:
    for tool in ("metart", "autocxx"):
        folder = WORK / tool
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "lib.rs").write_text("")
        (folder / "build.rs").write_text("fn main() {}")
        if tool == "metart":
            (folder / "Cargo.toml").write_text(MANIFEST)
            shutil.copy(ROOT / "Cargo.lock", folder)
        else:
            shutil.copy(HERE / "Cargo.toml", folder)
            shutil.copy(HERE / "Cargo.lock", folder)
        cargo(tool, "fetch", "fetch")
        report("the tool's own crates", tool, cargo(tool, "build", "crates"))


def with_metart(name: str, arguments: list[str]) -> None:
    listed = json.dumps([*arguments, "--trust", "--name", "subject"])
    library = WORK / "metart/lib.rs"
    (WORK / "metart/build.rs").write_text(f"fn main() {{ metagen::link({listed}); }}")
    library.write_text('include!(concat!(env!("OUT_DIR"), "/subject.rs"));')
    seconds = cargo("metart", "build", name)
    bound = seconds and re.search(r"They have (\d+)", generated("metart", "subject.rs"))
    report(name, "metart", seconds, int(bound[1]) if bound else None)
    if name == "bullet":
        cargo("metart", "check", "check")
        library.touch()
        report("bullet, cargo check", "metart", cargo("metart", "check", "check"))


def directives(arguments: list[str]) -> list[str]:
    """Asks for each namespace of the library, and for its global classes and functions by name."""
    subprocess.run([METAGEN, *arguments, "-q", "-o", WORK / "model.json"], check=True)
    model = json.loads((WORK / "model.json").read_text())
    classes = {it["name"] for it in model["classes"] if it["own"]}
    names = classes | {it["name"] for it in model["functions"] if it["callable"]}
    plain = {it for it in names if re.fullmatch(r"[\w:]+", it)}
    spaces = {it.split("::")[0] for it in plain if "::" in it} - classes - {"std"}
    return sorted(
        [f'generate_ns!("{it}")' for it in spaces]
        + [f'generate!("{it}")' for it in plain if "::" not in it]
    )


def count_autocxx_functions() -> int:
    """Those that stand for a function of the library, less autocxx's own."""
    text = generated("autocxx", "autocxx-ffi-default-gen.rs")
    names = re.findall(r"\bfn (\w+)[^;{]*;", text[text.index("mod cxxbridge") :])
    machinery = r"synthetic|_autocxx_(alloc|free)|_destructor_|^cast_|autocxx_make_string"
    return sum(not re.search(machinery, name) for name in names)


def with_autocxx(name: str, arguments: list[str]) -> None:
    shutil.copy(HERE / "build.rs", WORK / "autocxx")
    folders = ["/usr/include", *(it[2:] for it in arguments if it.startswith("-I"))]
    environment = {"INCLUDE_FOLDERS": ":".join(folders), "LIBCLANG_PATH": "/usr/lib/llvm-14/lib"}
    lines = [f'#include "{arguments[0]}"', "safety!(unsafe)", *directives(arguments)]
    while True:
        (WORK / "autocxx/lib.rs").write_text("\n".join(["autocxx::include_cpp! {", *lines, "}"]))
        seconds = cargo("autocxx", "build", name, **environment)
        # It stops at a name that it cannot bind at all, which its user would then take out.
        log = (WORK / f"autocxx/{name}.log").read_text()
        refused = re.search(r'DidNotGenerateAnything\w*\(\s*"(\w+)"', log)
        if not refused or f'generate!("{refused[1]}")' not in lines:
            break
        lines.remove(f'generate!("{refused[1]}")')
    report(name, "autocxx", seconds, count_autocxx_functions() if seconds else None)


def main() -> None:
    print("case\tcontestant\tcpu_s\tfunctions")
    prepare()
    wanted = os.environ.get("LIBRARIES", "").split()
    for line in (ROOT / "tests/libraries.txt").read_text().splitlines():
        name, *arguments = line.split()
        # One that has a source file is the project's own sample.
        if name == "#" or arguments[-1].endswith(".cpp") or (wanted and name not in wanted):
            continue
        with_metart(name, arguments)
        with_autocxx(name, arguments)


if __name__ == "__main__":
    main()
