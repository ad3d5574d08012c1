import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from conftest import ROOT, SAMPLE

import metart

SCRIPTS = Path(sysconfig.get_path("scripts"))
BUILD = "import metart; lib = metart.build('answer.h'); print(lib.answer(), lib.__file__)"


def start(*command):
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def output(process):
    text = process.communicate(timeout=300)[0]
    assert process.returncode == 0, text
    return text


@pytest.fixture
def folder(tmp_path, monkeypatch):
    place = tmp_path / "dossier d'été"
    place.mkdir()
    monkeypatch.chdir(place)
    monkeypatch.setenv("METART_CACHE", str(place / "cache"))
    return place


def test_build_caches_until_an_included_header_changes(folder):
    Path("answer.h").write_text('#include "part.h"\ninline int answer() { return PART; }\n')
    Path("part.h").write_text("#define PART 1\n")
    racers = [start(sys.executable, "-c", BUILD) for _ in range(2)]
    (first,) = {output(racer) for racer in racers}
    number, module = first.strip().split(" ", 1)
    assert number == "1"

    made = os.stat(module).st_mtime_ns
    Path("part.h").touch()
    library = metart.build("answer.h")
    assert (library.__file__, os.stat(module).st_mtime_ns) == (module, made)

    Path("part.h").write_text("#define PART 2\n")
    assert output(start(sys.executable, "-c", BUILD)).startswith("2 ")


def test_build_notices_a_changed_library(folder):
    Path("answer.h").write_text("int answer();\n")
    for number in "34":
        Path("answer.cpp").write_text(f"int answer() {{ return {number}; }}\n")
        output(start("c++", "-fPIC", "-c", "answer.cpp"))
        script = BUILD.replace("'answer.h'", "'answer.h', ['answer.o']")
        assert output(start(sys.executable, "-c", script))[0] == number


def test_failures_name_the_cause(folder):
    Path("broken.h").write_text("struct Broken { Missing field; };\n")
    with pytest.raises(metart.BuildError, match=r"broken\.h:1"):
        metart.build("broken.h")
    with pytest.raises(ImportError, match=r"broken\.h"):
        metart.load("broken.h")


@pytest.mark.parametrize("command", ["metagen", "runclass", "ustream"])
def test_the_wheel_installs_the_commands(command):
    assert output(start(SCRIPTS / command, "--version")) == f"{command} {metart.__version__}\n"


def test_runclass_starts_its_worker(lib):
    command = [SCRIPTS / "runclass", lib.__file__]
    done = subprocess.run(
        command, input="geo::span(3)\n", capture_output=True, text=True, check=True
    )
    assert "7" in done.stdout


def test_importing_loads_no_slow_module():
    script = (
        "import sys; before = set(sys.modules); import metart; print(*set(sys.modules) - before)"
    )
    loaded = output(start(sys.executable, "-c", script)).split()
    assert {name for name in loaded if not name.startswith("metart")} <= {
        "__future__",
        "atexit",
        "copyreg",
        "gc",
    }


def test_mypy_accepts_the_stubs_and_uses_them(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.chdir(ROOT)
        output(start(SCRIPTS / "metagen", *SAMPLE, "-o", folder / "sample.pyi"))
    Path("user.py").write_text(
        "import sample\n"
        "square = sample.geo.Square(2)\n"
        "area: float = sample.geo.areaOf(square) + (2 * square.centre()).x\n"
        "numbers: list[int] = sample.values.doubled((1, 2))\n"
        "sample.Store().weights = [1.0]\n"
        "square.sdie  # type: ignore[attr-defined]\n"
        "sample.geo.span('far')  # type: ignore[arg-type]\n"
    )
    assert "Success" in output(start(SCRIPTS / "mypy", "--strict", "user.py", "sample.pyi"))


def test_the_stubs_type_overrides_and_callables(folder):
    header = ROOT / "tests/runtime/callbacks/hooks.h"
    output(start(SCRIPTS / "metagen", header, "-o", folder / "lib.pyi"))
    Path("user.py").write_text(
        "import metart\n"
        "from lib import hooks\n"
        "class Mine(hooks.Kinds):\n"
        "    def bytes(self, data: str, size: int) -> None: ...\n"
        "    def out(self, number: metart.Out, text: metart.Out, point: hooks.Point) -> None: ...\n"
        "class Open(hooks.Secluded):\n"
        "    def __init__(self) -> None: super().__init__(1)\n"
        "class Square(hooks.Shape):\n"
        "    def guarded(self) -> int: return super().guarded()\n"
        "    def secret(self) -> str: return ''  # type: ignore[override]\n"
        "total: int = hooks.adder(1)(2) + hooks.viaPointer(lambda x: x + 1, 2)\n"
        "hooks.withData(lambda x: x, None)\n"
        "hooks.describe(lambda text, event: event.di)  # type: ignore[attr-defined]\n"
        "hooks.viaFunction(str.upper, 1)  # type: ignore[arg-type]\n"
    )
    assert "Success" in output(start(SCRIPTS / "mypy", "--strict", "user.py", "lib.pyi"))


def test_files_from_a_windows_editor_are_built_and_loaded(folder):
    def save(name, text):
        Path(name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    save("mon école.h", "// École\nstruct Pupil { int age = 7; };\ninline void hidden() {}\n")
    save("règles é.cfg", '# Règles\n[module]\nexclude = ["hidden"]\n')
    built = metart.build("mon école.h", config="règles é.cfg")
    assert (built.Pupil().age, dir(built)) == (7, ["Pupil"])
    assert metart.build("mon école.h", config="règles é.cfg") is built

    shutil.copy(built.__file__, "copie é.so")
    script = "import metart, pickle; made = metart.load('copie é.so').Pupil()\n"
    script += "print(pickle.loads(pickle.dumps(made)).age)"
    assert output(start(sys.executable, "-c", script)) == "7\n"
