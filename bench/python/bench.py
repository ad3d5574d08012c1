"""Usage: bench.py SUBJECT_MODULE BULLET_MODULE. Prints TSV; `run` sets everything up."""

import subprocess
import sys
import time
import timeit

import peer

import metart

ROUNDS = 31
LOOPS = 5_000
UNROLLED = 10

# Each case is a statement, and what must hold after it.
CASES = {
    "call add(int, int)": ("subject.add(2, 3)", "subject.add(2, 3) == 5"),
    "call virtual area()": ("subject.area()", "subject.area() == 4"),
    "call length(string)": ("subject.length('Sinica')", "subject.length('Sinica') == 6"),
    "call overloaded set(double)": ("subject.set(3.0)", "subject.area() == 9"),
    "read field": ("subject.count", "subject.count == 7"),
    "write field": ("subject.count = 9", "subject.count == 9"),
    "create and destroy": ("Subject(7)", "Subject(7).count == 7"),
}

# Prints the milliseconds and the peak megabytes that it adds to the interpreter.
START = """
import sys, time
def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
before, started = peak(), time.perf_counter()
import metart
bullet = metart.load(sys.argv[1])
assert bullet.btSphereShape(2).getRadius() == 2
print((time.perf_counter() - started) * 1e3, (peak() - before) / 1024)
"""


def timer(subject_class: type, statement: str, check: str) -> timeit.Timer:
    setup = "Subject = subject_class; subject = Subject(7)"
    names = {"subject_class": subject_class}
    timeit.timeit(f"{statement}; assert {check}", setup, number=1, globals=names)
    return timeit.Timer("\n".join([statement] * UNROLLED), setup, time.thread_time, names)


def time_calls(module: str) -> None:
    classes = {"metart": metart.load(module).Subject, "nanobind": peer.Subject}
    for case, (statement, check) in CASES.items():
        timers = {name: timer(cls, statement, check) for name, cls in classes.items()}
        rounds = [[each.timeit(LOOPS) for each in timers.values()] for _ in range(ROUNDS)]
        for name, times in zip(timers, zip(*rounds, strict=True), strict=True):
            print(f"{case}\t{name}\t{min(times) * 1e9 / LOOPS / UNROLLED:.1f}\t\t")


def time_start(module: str) -> None:
    command = [sys.executable, "-c", START, module]
    runs = [subprocess.check_output(command).split() for _ in range(ROUNDS)]
    milliseconds, megabytes = min((float(run[0]), float(run[1])) for run in runs)
    print(f"import, load Bullet, first call\tmetart\t\t{milliseconds:.1f}\t{megabytes:.1f}")


print("case\tcontestant\tns_per_op\twall_ms\tpeak_mb")
time_calls(sys.argv[1])
time_start(sys.argv[2])
