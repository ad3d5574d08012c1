"""The cache of instances, as several processes see it, and shipping without it."""

import os
import pty
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

SCRIPTS = Path(os.environ.get("METART_PREFIX", Path(sysconfig.get_path("scripts")).parent)) / "bin"
HEADER = """
template <class T> struct Pair {
    T first{}, second{};
    Pair() = default;
    template <class U> explicit Pair(U both) : first(both), second(both) {}
    T sum() const { return first + second; }
};
template <class T> Pair<T> operator*(Pair<T> pair, T by) { return pair.first *= by, pair; }
template <class T> bool operator==(Pair<T> pair, T sum) { return pair.sum() == sum; }
template <class T> T twice(T value) { return value + value; }
inline int& calls() { static int count; return count; }
template <class T> void note(T) { ++calls(); }
"""
START = "import metart, pickle\nlib = metart.build('pair.h')\n"
USE = "print((lib.Pair[int](2) * 5).sum(), lib.twice(1.5))"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A current folder with the header, a cache, and a compiler that logs its runs."""
    monkeypatch.chdir(tmp_path)
    Path("pair.h").write_text(HEADER)
    Path("cxx").write_text(
        f'#!/bin/sh\necho "$@" >>{tmp_path}/runs\n'
        f"while [ -e {tmp_path}/pause ]; do sleep 0.1; done\n"
        'exec "${REAL_CXX:-c++}" "$@"\n'
    )
    Path("cxx").chmod(0o755)
    Path("runs").touch()
    monkeypatch.setenv("CXX", str(tmp_path / "cxx"))
    monkeypatch.setenv("METART_CACHE", str(tmp_path / "cache"))


def start(script, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
    return subprocess.Popen([sys.executable, "-c", script], text=True, **options)


def finish(process):
    text = process.communicate(timeout=600)[0]
    assert process.returncode == 0, text
    return text.strip()


def python(script):
    return finish(start(script))


def tool(name, *arguments, **options):
    command = [SCRIPTS / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def links():
    """How many modules have been made since the last call."""
    count = Path("runs").read_text().count("-shared")
    Path("runs").write_text("")
    return count


def test_each_instance_is_compiled_once_for_all_processes():
    assert [finish(it) for it in [start(START + USE) for _ in range(3)]] == ["12 3.0"] * 3
    assert links() == 5
    assert python(START + USE) == "12 3.0"
    assert tool("runclass", "pair.h", input="twice(1.5)\n").strip() == "3.0"
    assert Path("runs").read_text() == ""


def test_what_a_program_used_ships_as_one_module():
    said = tool("metagen", "record", "-o", "used.cfg", sys.executable, "-c", START + USE)
    assert "4 instances" in said
    tool("metagen", "pair.h", "--config", "used.cfg", "-o", "pair.so")
    links()
    script = f"import metart\nlib = metart.load('pair.so')\n{USE}\n"
    script += "try: lib.twice(2)\nexcept TypeError as error: print(error)"
    used, refusal = python(script).split("\n", 1)
    assert used == "12 3.0"
    assert "`twice(int)` is not compiled" in refusal
    assert Path("runs").read_text() == ""


def test_a_shipped_module_answers_as_the_built_one_or_refuses():
    use = "pair = lib.Pair[int](2); print(pair == lib.Pair[int](2), lib.twice(1))\n"
    tool("metagen", "record", "-o", "used.cfg", sys.executable, "-c", START + use)
    tool("metagen", "pair.h", "--config", "used.cfg", "-o", "pair.so")
    script = "import metart\nlib = metart.load('pair.so')\n" + use
    for unused in "pair == 4", "pair * 2", "lib.twice(True)":
        script += f"try: {unused}\nexcept TypeError as error: print(error)\n"
    assert [line.split(" is not compiled")[0] for line in python(script).split("\n")] == [
        "True 2",
        "`operator==(Pair<int>&, int)`",
        "`operator*(Pair<int>&, int)`",
        "`twice(bool)`",
    ]


def test_instantiate_names_constructors_and_operators():
    calls = ["Pair<long>", "Pair<long>(double)", "operator*(const Pair<long>&, long)"]
    tool("metagen", "pair.h", *(f"--instantiate={it}" for it in calls), "-o", "pair.so")
    script = "import metart; print((metart.load('pair.so')['Pair<long>'](2.0) * 5).sum())"
    assert python(script) == "12"


def test_a_pickle_compiles_its_instance_and_a_stream_does_not(monkeypatch):
    save = "pair = lib.Pair[int](); pair.first = 4\n"
    save += "open('pickle', 'wb').write(pickle.dumps(pair))\n"
    save += "open('ust', 'wb').write(metart.dumps(pair))"
    python(START + save)
    load = "print(pickle.load(open('pickle', 'rb')).sum())"
    links()
    assert python("import pickle\n" + load) == "4"
    assert links() == 0

    Path("cache").rename("elsewhere")
    stream = "try: metart.loads(open('ust', 'rb').read())\nexcept metart.Error: print('refused')"
    assert (python(START + stream), links()) == ("refused", 1)
    assert (python(START + load), links()) == ("4", 1)


def test_the_cache_keeps_to_its_size_and_spares_what_is_in_use(monkeypatch):
    monkeypatch.setenv("METART_CACHE_SIZE", "1K")
    Path("cache/notes").mkdir(parents=True)
    Path("other.h").write_text("struct Other {};")
    waiting = start(START + "print(flush=True); input()\n" + USE, stdin=subprocess.PIPE)
    waiting.stdout.readline()
    python("import metart; metart.build('other.h')")
    assert waiting.communicate("\n", timeout=600)[0].strip() == "12 3.0"
    assert [it.name for it in Path("cache").glob("*/*/**/*.so")] == ["pair.so"]
    assert Path("cache/notes").exists()


def test_the_cache_may_be_deleted_and_a_header_may_not_change():
    script = START + "import shutil; shutil.rmtree('cache'); print(lib.twice(2))\n"
    script += "open('pair.h', 'a').write('int more;')\n"
    script += "try: lib.twice(2.5)\nexcept ImportError as error: print(error)"
    four, refusal = python(script).splitlines()
    assert four == "4"
    assert "pair.h has changed" in refusal


def test_a_long_wait_is_shown_on_a_terminal():
    ours, theirs = pty.openpty()
    process = start(START + "open('pause', 'w'); print(lib.twice(2))", stderr=theirs)
    os.close(theirs)
    shown, deadline = b"", time.monotonic() + 600
    while b"compiling twice(int)" not in shown and time.monotonic() < deadline:
        shown += os.read(ours, 4096)
    Path("pause").unlink()
    assert finish(process) == "4"
    os.close(ours)


def test_clang_s_instances_share_the_library_s_variables(monkeypatch):
    monkeypatch.setenv("REAL_CXX", "clang++-22")
    assert python(START + "lib.note(1); lib.note(1.5); print(lib.calls())") == "2"


def test_instances_share_the_state_of_an_object_file():
    Path("tally.h").write_text("int next(); template <class T> T draw() { return next(); }")
    Path("tally.cpp").write_text("int next() { static int count; return ++count; }")
    subprocess.run(["c++", "-fPIC", "-c", "tally.cpp"], check=True)
    script = "import metart; lib = metart.build('tally.h', 'tally.o')\n"
    assert python(script + "print(lib.next(), lib.draw[float](), lib.next())") == "1 2.0 3"
