"""Any C++ library as native Python objects, with no bindings written.

>>> box2d = metart.build("box2d/box2d.h", libraries=["box2d"])
>>> world = box2d.b2World(box2d.b2Vec2(0, -10))
"""

# Importing must stay quick, so `typing`, `enum` and the like wait until something needs them.
from __future__ import annotations

import atexit as _atexit
import gc as _gc

from . import _native, _pickling  # noqa: F401  (teaches pickle about classes)
from ._errors import (
    BuildError,
    CppError,
    DeniedError,
    DisconnectedError,
    DivergedError,
    Error,
    LockLostError,
    StreamError,
    TimedOutError,
)
from ._library import Library, Namespace, load
from ._native import (
    Object,
    Out,
    __version__,
    address,
    assign,
    by_reference,
    cast,
    comma,
    dumps,
    equal,
    loads,
    owns,
    range,
    user_data,
    without_gil,
)


def _collect(phase: str, info: dict[str, int]) -> None:
    """Has each full collection of Python's include the C++ objects."""
    if info["generation"] == 2:
        (_native.collect if phase == "stop" else _native.collect_cycles)()


_gc.callbacks.append(_collect)
_atexit.register(_native.stop_callbacks)
_atexit.register(_native.collect)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._build import build
    from ._proxies import Proxy
    from ._remote import (
        Remote,
        connect,
        fetch,
        lookup,
        publish,
        send,
        set_timeout,
        unpublish,
    )
    from ._replicas import (
        Subscription,
        Update,
        batched,
        close,
        fileno,
        locked,
        observe,
        poll,
        reader,
        recover,
        replica,
        snapshot,
        verify,
    )
    from ._views import FunctionPointer, MapView, Pointer, SequenceView, SetView
else:
    _LAZY = {
        "_build": "build",
        "_views": "FunctionPointer MapView Pointer SequenceView SetView",
        "_remote": "Proxy Remote connect fetch lookup publish send set_timeout unpublish",
    }

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'metart' has no attribute {name!r}")
        module = next((it for it, names in _LAZY.items() if name in names.split()), "_replicas")
        return getattr(__import__(module, globals(), level=1), name)

    def __dir__():
        return __all__


__all__ = [
    "BuildError",
    "CppError",
    "DeniedError",
    "DisconnectedError",
    "DivergedError",
    "Error",
    "FunctionPointer",
    "Library",
    "LockLostError",
    "MapView",
    "Namespace",
    "Object",
    "Out",
    "Pointer",
    "Proxy",
    "Remote",
    "SequenceView",
    "SetView",
    "StreamError",
    "Subscription",
    "TimedOutError",
    "Update",
    "__version__",
    "address",
    "assign",
    "batched",
    "build",
    "by_reference",
    "cast",
    "close",
    "comma",
    "connect",
    "dumps",
    "equal",
    "fetch",
    "fileno",
    "load",
    "loads",
    "locked",
    "lookup",
    "observe",
    "owns",
    "poll",
    "publish",
    "range",
    "reader",
    "recover",
    "replica",
    "send",
    "set_timeout",
    "snapshot",
    "unpublish",
    "user_data",
    "verify",
    "without_gil",
]
