"""Arrays of numbers that have come from another process."""

from __future__ import annotations

import importlib
from typing import Any


def to_numpy(data: bytes, letter: str, shape: list[int]) -> Any:
    return importlib.import_module("numpy").frombuffer(data, letter).reshape(shape).copy()


def overwrite(buffer: Any, data: bytes) -> None:
    """Stores `data`, which holds the elements row by row."""
    view = memoryview(buffer)
    if view.c_contiguous:
        view.cast("B")[:] = data
    else:
        target = importlib.import_module("numpy").asarray(view)
        target[...] = to_numpy(data, view.format, list(target.shape))
