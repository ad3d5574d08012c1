"""What a callable's signature says, where its code does not."""

from __future__ import annotations

import inspect
from collections.abc import Callable


def arity(function: Callable[..., object]) -> tuple[int, int | None]:
    """The least and the most positional arguments that it takes."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return 0, None
    positional = [it for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
    takes_more = any(it.kind == it.VAR_POSITIONAL for it in parameters)
    return sum(it.default is it.empty for it in positional), None if takes_more else len(positional)
