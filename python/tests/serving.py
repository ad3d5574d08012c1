"""`runclass serve` and a broker on loopback, for the tests of remote objects."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

NATS_SERVER = shutil.which("nats-server", path=f"{os.environ['PATH']}:/usr/sbin")
# The memory check preloads a sanitizer, which the broker cannot run under.
PLAIN = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def eventually(check):
    deadline = time.monotonic() + 180
    while not (found := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def broker(folder, *options):
    """Gives the start of an address."""
    command = [NATS_SERVER, "-a", "127.0.0.1", "-p", "-1", "--ports_file_dir", folder, *options]
    with running(command, stderr=subprocess.DEVNULL, env=PLAIN):
        text = eventually(lambda: "".join(it.read_text() for it in folder.glob("*.ports")))
        yield json.loads(text)["nats"][0]


@contextlib.contextmanager
def server(module, address, *options):
    flag = "--nats" if "://" in str(address) else "--socket"
    command = [sys.executable, "-m", "metart", "runclass", "serve", module, flag, address, *options]
    with running(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith("listening on")
        yield address
