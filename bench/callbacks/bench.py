"""Usage: bench.py MODULE. Prints TSV; `run` sets everything up."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import peer

import metart

ROUNDS = 31
CALLS = 100_000

Cases = dict[str, Callable[[int], int]]


def identity(x: int) -> int:
    return x


class Overrides:
    def onNumber(self, x: int) -> int:
        return x

    def onItem(self, item: Any) -> Any:
        return item.weight


def one_off(lib: Any, count: int) -> int:
    return sum(lib.callFunction(lambda x: x, 1) for _ in range(count))


def cases(lib: Any) -> Cases:
    listener = type("Mine", (Overrides, lib.Listener), {})()
    return {
        "Python override": partial(lib.callNumber, listener),
        "Python override, with an object": partial(lib.callItem, listener),
        "Python subclass, not overridden": partial(lib.callUntouched, listener),
        "Python std::function": partial(lib.callFunction, identity),
        "pass a lambda and call it once": partial(one_off, lib),
    }


def nanoseconds(run: Callable[[int], int]) -> float:
    start = time.thread_time_ns()
    assert run(CALLS) == CALLS
    return (time.thread_time_ns() - start) / CALLS


ours = metart.load(sys.argv[1])
floor: Cases = {
    "Python override": partial(peer.vectorcall, Overrides.onNumber, Overrides()),
    "Python std::function": partial(peer.vectorcall, identity, None),
}
pointer: Cases = {"Python function pointer": partial(ours.callPointer, identity)}
contestants = {"metart": cases(ours) | pointer, "nanobind": cases(peer), "vectorcall": floor}
for case in contestants["metart"]:
    runs = {name: own[case] for name, own in contestants.items() if case in own}
    rounds = [[nanoseconds(run) for run in runs.values()] for _ in range(ROUNDS)]
    for name, times in zip(runs, zip(*rounds, strict=True), strict=True):
        print(f"{case}\t{name}\t{min(times):.1f}")
