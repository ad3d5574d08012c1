"""The commands that the wheel installs."""

import signal
import sys

from . import _native
from ._build import launcher

COMMANDS = ("metagen", "runclass", "ustream")


def run(command: str, arguments: list[str]) -> int:
    # Python's own handler would only take note of Ctrl-C, for when the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(command, arguments, launcher(command))


def metagen() -> int:
    return run("metagen", sys.argv[1:])


def runclass() -> int:
    return run("runclass", sys.argv[1:])


def ustream() -> int:
    return run("ustream", sys.argv[1:])
