"""A Python class with several C++ bases has one C++ object for each.

The object itself holds that of the first base. Each other is a *part*: an object of a hidden
subclass, whose overrides pass their calls on.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from . import _native

# No attribute can be spelled so. `peer.rs` knows the first too.
_WHOLE = "whole object"
_PART = "part for {}"


def _forwarder(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def forward(self: object, *arguments: object) -> Any:
        return getattr(getattr(self, _WHOLE), name)(*arguments)

    return forward


def part(whole: object, base: type, *arguments: object, **keywords: object) -> Any:
    """The part for `base`, which is constructed from the arguments if there is none yet."""
    key, cls = _PART.format(_native.cpp_name(base)), type(whole)
    if key not in vars(whole):
        if key not in vars(cls):
            names = _native.overridden(cls, base)
            members = {name: _forwarder(name, getattr(cls, name)) for name in names}
            hidden = type(base)(cls.__name__, (base,), {_WHOLE: None, **members})
            setattr(cls, key, hidden)
        made = getattr(cls, key)(*arguments, **keywords)
        vars(made)[_WHOLE], vars(whole)[key] = whole, made
    return vars(whole)[key]
