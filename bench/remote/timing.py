"""Times contestants side by side."""

import statistics
import time
from collections.abc import Callable

Contestant = Callable[[], object]


def report(case: str, contestants: dict[str, Contestant], operations: int, rounds: int) -> None:
    """Prints the microseconds of one operation: the median of interleaved rounds, in wall time."""
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            started = time.perf_counter()
            assert contestant()
            times[name].append((time.perf_counter() - started) / operations * 1e6)
    for name, each in times.items():
        print(f"{case}\t{name}\t{statistics.median(each):.3f}", flush=True)
