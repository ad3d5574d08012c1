"""Usage: bench.py COMMAND..., where that starts a Python with cppyy.

Each run is a process of its own, and the cache starts empty.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

CXX = [os.environ.get("CXX", "g++"), "-std=c++17", "-O2", "-fPIC", "-w"]
EIGEN = "lib = metart.build('Eigen/Dense', include_dirs='/usr/include/eigen3'); E = lib.Eigen"
JSON = "lib = metart.build('nlohmann/json.hpp'); json = lib.nlohmann.json"
BULLET = """metart.build('btBulletDynamicsCommon.h',
    ['BulletDynamics', 'BulletCollision', 'LinearMath'], include_dirs='/usr/include/bullet')"""
QUANTLIB = "metart.build('ql/quantlib.hpp', ['QuantLib']).QuantLib.Date(1000).year()"
INVERT = """
m = E.MatrixXd(2, 2)
m.setIdentity()
m *= 4.0
assert m.inverse().eval().coeff(1, 1) == 0.25
"""
CPPYY = """
import cppyy
cppyy.add_include_path('/usr/include/eigen3')
cppyy.include('Eigen/Dense')
E = cppyy.gbl.Eigen
"""
TIMED = """
import time
start = time.perf_counter()
{}
open('seconds', 'w').write(str(time.perf_counter() - start))
"""
# A case, the library, what comes before it, and the same expression in Python and in C++.
MATRIX = "Eigen::MatrixXd"
INSTANCES = [
    (
        "MatrixXd(2, 2)",
        EIGEN,
        "E.MatrixXd",
        "E.MatrixXd(2, 2)",
        f"auto f(int n) {{ return {MATRIX}(n, n); }}",
    ),
    (
        "MatrixXd(m * m)",
        EIGEN,
        "m = E.MatrixXd(2, 2)",
        "E.MatrixXd(m * m)",
        f"{MATRIX} f({MATRIX}& m) {{ return m * m; }}",
    ),
    (
        "m.determinant()",
        EIGEN,
        "m = E.MatrixXd(2, 2)",
        "m.determinant()",
        f"double f({MATRIX}& m) {{ return m.determinant(); }}",
    ),
    (
        'j["b"] = 1',
        JSON,
        "j = json()",
        "j['b'] = 1",
        'void f(nlohmann::json& j, int i) { j["b"] = i; }',
    ),
]


def measure(command: Sequence[str], rounds: int = 1) -> tuple[float, float]:
    """The best time in seconds, and the peak memory in MB of any one process."""
    results = []
    for _ in range(rounds):
        start = time.perf_counter()
        subprocess.run(["/usr/bin/time", "-f%M", "-opeak", *command], check=True, stdout=sys.stderr)
        results.append((time.perf_counter() - start, int(Path("peak").read_text()) / 1024))
    return min(results)


def metart(script: str, rounds: int = 1) -> tuple[float, float]:
    return measure([sys.executable, "-c", f"import metart\n{script}"], rounds)


def row(case: str, contestant: str, seconds: float, megabytes: float | None = None) -> None:
    print(
        case,
        contestant,
        f"{seconds:.3g}",
        f"{megabytes:.0f}" if megabytes else "",
        sep="\t",
        flush=True,
    )


def build(case: str, script: str, header: str, folder: str) -> None:
    Path("bare.cpp").write_text(f"#include <{header}>\n")
    row(f"build {case}", "metart", *metart(script))
    row(f"build {case}", "bare header", *measure([*CXX, f"-I{folder}", "-c", "bare.cpp"], 2))


def instances() -> None:
    metart(JSON)
    for name, header in ("eigen.h", "Eigen/Dense"), ("json.h", "nlohmann/json.hpp"):
        Path(name).write_text(f"#include <{header}>\n")
        measure([*CXX, "-I/usr/include/eigen3", "-x", "c++-header", name])
    for case, library, before, python, cpp in INSTANCES:
        metart(f"{library}\n{before}\n{TIMED.format(python)}")
        row(case, "metart", float(Path("seconds").read_text()))
        Path("one.cpp").write_text(cpp)
        header = "eigen.h" if library == EIGEN else "json.h"
        row(
            case,
            "g++",
            measure([*CXX, "-I/usr/include/eigen3", "-include", header, "-c", "one.cpp"], 2)[0],
        )


def calls() -> None:
    Path("add.h").write_text(
        "inline int plain(int a) { return a; } template <class T> T generic(T a) { return a; }"
    )
    for function, contestant in (
        ("generic", "metart, an instance"),
        ("plain", "metart, no template"),
    ):
        loop = TIMED.format("for _ in range(10_000_000): f(1)")
        metart(f"f = metart.build('add.h').{function}; f(1)\n{loop}")
        row("10 million calls", contestant, float(Path("seconds").read_text()))


def main() -> None:
    print("case\tcontestant\tseconds\tpeak_mb")
    build("Eigen/Dense", EIGEN, "Eigen/Dense", "/usr/include/eigen3")
    build("Bullet", BULLET, "btBulletDynamicsCommon.h", "/usr/include/bullet")
    instances()
    calls()
    metart(EIGEN + INVERT)
    row("warm start, invert a matrix", "metart", *metart(EIGEN + INVERT, 10))
    cppyy = [*sys.argv[1:], "-c", CPPYY + INVERT]
    row("warm start, invert a matrix", "cppyy", *measure(cppyy, 3))
    if os.environ.get("METART_QUANTLIB"):
        build("ql/quantlib.hpp", QUANTLIB, "ql/quantlib.hpp", "/usr/include")
        row("second start of QuantLib", "metart", *metart(QUANTLIB, 10))


if __name__ == "__main__":
    work = tempfile.mkdtemp()
    os.chdir(work)
    os.environ["METART_CACHE"] = os.path.join(work, "cache")
    try:
        main()
    finally:
        shutil.rmtree(work)
