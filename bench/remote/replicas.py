"""Usage: replicas.py DEPOT_MODULE. Prints TSV; `run` sets everything up.

Every contestant adds to a number that several processes share. All but the writer follow it live.
"""

import asyncio
import itertools
import socket
import sqlite3
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nats
from counter import Counter
from serving import broker, eventually, running
from timing import Contestant, report

import metart

AWAITED = 200
UNAWAITED = 30_000
ROUNDS = 9
# About the size of our record.
RECORD = bytes(40)

FOLLOWER = """
import select, sys, metart
metart.load(sys.argv[1])
depot = metart.replica(sys.argv[2])
metart.observe(depot, id)
print(flush=True)
while True:
    if sys.stdin not in select.select([sys.stdin, metart.fileno()], [], [])[0]:
        metart.poll()
    else:
        assert depot.total == int(input())
        metart.poll()
        print(flush=True)
"""

SUBSCRIBER = """
import asyncio, sys, nats
async def main():
    async def receive(message):
        pass
    client = await nats.connect(sys.argv[1])
    await client.jetstream().subscribe(sys.argv[2], cb=receive, ordered_consumer=True)
    print(flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""

lib: Any = metart.load(sys.argv[1])
names = (f"log{it}" for it in itertools.count())


def start(stack: ExitStack, commands: list[list[str]]) -> Callable[[int], bool]:
    """Starts the other processes. The result waits until each has a total."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    others = [stack.enter_context(running([sys.executable, *it], **pipes)) for it in commands]
    assert all(it.stdout.readline() for it in others)

    def all_have(total: int) -> bool:
        for other in others:
            print(total, file=other.stdin, flush=True)
        return all(it.stdout.readline() for it in others)

    return all_have


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        made = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [it.getsockname()[1] for it in made]


def brokers(stack: ExitStack, folder: Path, count: int) -> str:
    routes, addresses = [f"nats://127.0.0.1:{it}" for it in free_ports(count)], []
    for route in routes:
        own = Path(tempfile.mkdtemp(dir=folder))
        cluster = ["--cluster_name", "c", "--cluster", route, "--routes", ",".join(routes)]
        options = ["-js", "-sd", own, "-n", own.name, *(cluster if count > 1 else [])]
        addresses.append(stack.enter_context(broker(own, *options)))
    return str(addresses[0])


class Ours:
    def __init__(self, stack: ExitStack, place: object, count: int) -> None:
        address = f"{place}/{next(names)}"
        self.depot = metart.replica(address, lib.Depot)
        stack.callback(metart.close, self.depot)
        self.all_have = start(stack, [["-c", FOLLOWER, sys.argv[1], address]] * (count - 1))

    def awaited(self) -> bool:
        return all(self.depot.add(1) for _ in range(AWAITED))

    def unawaited(self) -> bool:
        with metart.batched(self.depot) as depot:
            for _ in range(UNAWAITED):
                depot.add(1)
        return self.all_have(depot.total)


def pysyncobj(stack: ExitStack, count: int) -> Contestant:
    nodes = [f"127.0.0.1:{it}" for it in free_ports(count)]
    program = str(Path(__file__).with_name("counter.py"))
    all_have = start(stack, [[program, it, *nodes] for it in nodes[1:]])
    counter = Counter(nodes[0], nodes)
    stack.callback(counter.destroy_synchronous)
    eventually(lambda: counter.isReady() and counter._getLeader())

    def unawaited() -> bool:
        for _ in range(UNAWAITED - 1):
            counter.add(1)
        total = counter.add(1, sync=True)
        return total % UNAWAITED == 0 and all_have(total)

    return unawaited


def sqlite(folder: Path) -> Contestant:
    database = sqlite3.connect(folder / next(names), isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE log (position INTEGER PRIMARY KEY, record BLOB)"
    )
    insert = "INSERT INTO log (record) VALUES (?)"
    return lambda: all(database.execute(insert, [RECORD]) for _ in range(AWAITED))


def jetstream(stack: ExitStack, address: str, copies: int, count: int) -> Contestant:
    loop, name = asyncio.new_event_loop(), next(names)
    client = loop.run_until_complete(nats.connect(address))
    stack.callback(lambda: loop.run_until_complete(client.close()))
    stream = client.jetstream()
    loop.run_until_complete(stream.add_stream(name=name, subjects=[name], num_replicas=copies))
    start(stack, [["-c", SUBSCRIBER, address, name]] * (count - 1))

    async def publish() -> bool:
        return all([await stream.publish(name, RECORD) for _ in range(AWAITED)])

    return lambda: loop.run_until_complete(publish())


def updates(folder: Path, servers: dict[int, str], count: int) -> None:
    with ExitStack() as stack:
        on_file = Ours(stack, folder, count)
        contestants = {"metart": on_file.awaited, "sqlite3, with no reader": sqlite(folder)}
        report(f"awaited update, SQLite, {count} replicas", contestants, AWAITED, ROUNDS)
        unawaited = {"metart on SQLite": on_file.unawaited}
        for copies, address in servers.items():
            ours = Ours(stack, address, count)
            unawaited[f"metart on {copies} JetStream servers"] = ours.unawaited
            with ExitStack() as peers:
                peer = jetstream(peers, address, copies, count)
                contestants = {"metart": ours.awaited, "nats-py, with as many readers": peer}
                case = f"awaited update, {copies} JetStream servers, {count} replicas"
                report(case, contestants, AWAITED, ROUNDS)
        if count > 1:
            unawaited["PySyncObj"] = pysyncobj(stack, count)
            report(f"update not awaited, {count} replicas", unawaited, UNAWAITED, 5)


def reads(places: dict[str, object]) -> None:
    def calls(depot: object, count: int) -> Contestant:
        timer = timeit.Timer("depot.size()", globals={"depot": depot})
        return lambda: timer.timeit(count)

    replicas = {log: metart.replica(f"{it}/{next(names)}", lib.Depot) for log, it in places.items()}
    stale = {log: calls(metart.reader(it, stale=True), 200_000) for log, it in replicas.items()}
    report("stale read", {"local call": calls(lib.Depot(), 200_000), **stale}, 200_000, ROUNDS)
    report("read", {log: calls(it, AWAITED) for log, it in replicas.items()}, AWAITED, ROUNDS)
    for replica in replicas.values():
        metart.close(replica)


with ExitStack() as everything:
    # Beside the module, since /tmp may be in memory, where a flush costs nothing.
    scratch = tempfile.TemporaryDirectory(dir=Path(sys.argv[1]).parent)
    work = Path(everything.enter_context(scratch))
    started = {count: brokers(everything, work, count) for count in (1, 3)}
    reads({"SQLite": work, **{f"{count} JetStream servers": it for count, it in started.items()}})
    for replica_count in (1, 3, 30):
        updates(work, started, replica_count)
