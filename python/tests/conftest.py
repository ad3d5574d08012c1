import ctypes
import gc
import os
import subprocess
from pathlib import Path

import pytest

import metart

ROOT = Path(__file__).parents[2]
SAMPLE = ["python/tests/cpp/sample.h", "--config", "python/tests/cpp/class.cfg"]
# `scripts/test memory` sets it.
SANITIZER = [f"-fsanitize={it}" for it in os.environ.get("METART_TEST_SANITIZER", "").split()]

# Freed memory is overwritten, so that a dangling object cannot pass for a live one.
M_PERTURB = -6
ctypes.CDLL(None).mallopt(M_PERTURB, 0xA5)


def shared_module(*arguments):
    command = [ROOT / "tests/fixture", *arguments, *SANITIZER]
    tools = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=tools)
    return metart.load(done.stdout.rstrip("\n"))


@pytest.fixture(scope="session")
def lib():
    return shared_module("module", "sample", *SAMPLE)


@pytest.fixture(scope="session")
def real_library():
    return lambda name: shared_module("library", name)


@pytest.fixture
def destroyed(lib):
    """The ids of the `Tracked` objects that this test has destroyed, in order."""
    gc.collect()
    log = lib.life.Tracked.destroyed
    log[:] = [0] * 1022  # Leftovers in its spare room could pass for pointers.
    log.clear()
    return log
