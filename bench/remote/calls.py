"""Usage: calls.py BSTREE_MODULE. Prints TSV; `run` sets everything up.

Every contestant sends a word to another process, and waits for a truth value.
"""

import asyncio
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import nats
import Pyro5.api
from serving import broker, running, server
from timing import Contestant, report

import metart

ROUNDS = 15
CALLS = 1000

PYRO_SERVER = """
import sys, Pyro5.api
@Pyro5.api.expose
class Tree:
    words = {"pear"}
    def contains(self, word):
        return word in self.words
daemon = Pyro5.api.Daemon(unixsocket=sys.argv[1])
print(daemon.register(Tree()), flush=True)
daemon.requestLoop()
"""

NATS_SERVER = """
import asyncio, sys, nats
async def main():
    client = await nats.connect(sys.argv[1])
    async def answer(message):
        await message.respond(b"1")
    await client.subscribe("bare", cb=answer)
    await client.flush()
    print(flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""


def start(stack: ExitStack, program: str, argument: object) -> str:
    command = [sys.executable, "-c", program, str(argument)]
    return str(stack.enter_context(running(command, stdout=subprocess.PIPE)).stdout.readline())


def calls(tree: "metart.Proxy") -> Contestant:
    return lambda: all(tree.contains("pear") for _ in range(CALLS))


def ours(stack: ExitStack, address: object) -> Contestant:
    stack.enter_context(server(sys.argv[1], address))
    tree = stack.enter_context(metart.connect(str(address))).BSTree()
    tree.insert("pear")
    return calls(tree)


def pyro(uri: str, serializer: str) -> Contestant:
    tree = Pyro5.api.Proxy(uri)
    tree._pyroSerializer = serializer
    return calls(tree)


def bare(stack: ExitStack, address: str) -> Contestant:
    start(stack, NATS_SERVER, address)
    loop = asyncio.new_event_loop()
    client = loop.run_until_complete(nats.connect(address))
    stack.callback(lambda: loop.run_until_complete(client.close()))

    async def requests() -> bool:
        return all([(await client.request("bare", b"pear", 30)).data for _ in range(CALLS)])

    return lambda: loop.run_until_complete(requests())


with ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    uri = start(stack, PYRO_SERVER, folder / "pyro.sock").strip()
    peers = {"Pyro5": pyro(uri, "serpent"), "Pyro5 with marshal": pyro(uri, "marshal")}
    report(
        "remote call on a socket",
        {"metart": ours(stack, folder / "tree.sock"), **peers},
        CALLS,
        ROUNDS,
    )
    address = stack.enter_context(broker(folder))
    peers = {"bare request by nats-py": bare(stack, address)}
    report(
        "remote call over NATS", {"metart": ours(stack, f"{address}/tree"), **peers}, CALLS, ROUNDS
    )
