"""The commands that the wheel installs."""

import os
import signal
import sys

from . import _native

COMMANDS = ("metagen", "runclass", "ustream")


def launcher(command: str) -> list[str]:
    """How to start `command` in another process, whatever the folder and the PATH."""
    packages = os.path.dirname(os.path.dirname(__file__))
    script = f"import sys; sys.path.append({packages!a}); import metart.__main__"
    return [sys.executable, "-I", "-S", "-c", script, command]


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
