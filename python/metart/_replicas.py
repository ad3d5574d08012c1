"""Replicas, and the events of replicas and of remote objects."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, overload

from . import _native
from ._errors import Error
from ._native import Update

__all__ = ["Update"]

T = TypeVar("T")

_open: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_subscriptions: set[Subscription] = set()
_holder = threading.local()


@overload
def replica(
    address: str | os.PathLike[str], cls: type[T], /, *args: Any, timeout: float = 30, **named: Any
) -> T: ...
@overload
def replica(address: str | os.PathLike[str], /, *, timeout: float = 30) -> Any: ...
def replica(
    address: str | os.PathLike[str],
    cls: type | None = None,
    /,
    *args: Any,
    timeout: float = 30,
    **named: Any,
) -> Any:
    """This process's copy of the object at `address`: a path, or `nats://HOST:PORT/NAME`.

    The first process to open it makes it, as `cls(*args, **named)`. With no `cls` it must exist.
    A call that is not const, or an assignment, is stored in a log and applied to every copy.
    `timeout` is how many seconds an operation waits for the log, or for another's lock.
    """
    made = _native.replica_open(address, cls, args, named, timeout)
    _open[id(made)] = made
    return made


def recover(address: str | os.PathLike[str], /, *, timeout: float = 30) -> Any:
    """Opens an object that has diverged, as it comes out when its updates are run here.

    `snapshot` then makes that its state for all.
    """
    made = _native.replica_recover(address, timeout)
    _open[id(made)] = made
    return made


def reader(obj: T, *, stale: bool = False) -> T:
    """The same replicated object as const, so that nothing is logged through it.

    A `stale` reader is as quick as a local object, and may be a few milliseconds behind.
    """
    found: T = _native.replica_reader(obj, stale)
    return found


@contextlib.contextmanager
def _within(block: _native.Block, obj: T) -> Iterator[T]:
    try:
        yield obj
    finally:
        block.end()


@contextlib.contextmanager
def _one_task() -> Iterator[None]:
    """A lock belongs to a thread, so it would let in another task that runs during an `await`."""
    asyncio, task = sys.modules.get("asyncio"), None
    with contextlib.suppress(RuntimeError):
        task = asyncio and asyncio.current_task()
    outer = vars(_holder).get("task")
    if outer not in (None, task):
        raise Error("another task of this thread is in a `locked` block: do not `await` in one")
    _holder.task = task
    try:
        yield
    finally:
        _holder.task = outer


@contextlib.contextmanager
def locked(obj: T, *, lease: float = 5) -> Iterator[T]:
    """No other replica's or thread's update comes between those of the `with` block.

    After `lease` seconds with no update, another replica may break the lock. The block can then
    write nothing, and raises `LockLostError`. For a proxy the others are the server's clients, and
    the lease is always 5 seconds.
    """
    remote = getattr(type(obj), "_metart_locked_", None)
    with _one_task(), remote(obj) if remote else _within(_native.replica_lock(obj, lease), obj):
        yield obj


@contextlib.contextmanager
def batched(obj: T) -> Iterator[T]:
    """The updates of the `with` block are not awaited, and return `None`.

    All are acknowledged when the block ends, which raises the first error among them.
    """
    with _within(_native.replica_batch(obj), obj):
        yield obj


def one_step(method: Callable[..., T]) -> Callable[..., T]:
    """A container's method that reads and then writes, and so has to take the lock."""

    def locking(self: object, *args: Any, **keywords: Any) -> T:
        with locked(self):
            return method(self, *args, **keywords)

    return locking


def verify(obj: object) -> None:
    """Has every replica compare itself with this one, before it serves another read."""
    _native.replica_verify(obj)


def snapshot(obj: object) -> None:
    """Stores a snapshot of a replica now, and trims its log."""
    _native.replica_snapshot(obj)


def close(obj: Any) -> None:
    """Lets go of a replica's log, or ends a connection. Dropping the last reference does so too."""
    if hasattr(type(obj), "_metart_close_"):
        obj._metart_close_()
    else:
        _native.replica_close(obj)


class Subscription:
    """An observer. It lasts until `cancel`, or the end of its `with` block."""

    __module__ = "metart"

    def __init__(self, observer: _native.Observer) -> None:
        self._observer = observer
        _subscriptions.add(self)

    def cancel(self) -> None:
        _subscriptions.discard(self)
        self._observer.cancel()

    def __enter__(self) -> Subscription:  # noqa: PYI034 (Python 3.10 has no `Self`)
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


def observe(obj: Any, callback: Callable[[Update], object]) -> Subscription:
    """Has `poll` call `callback(update)` for each later update of `obj`, in order and once."""
    if hasattr(type(obj), "_metart_observe_"):
        return Subscription(obj._metart_observe_(callback))
    return Subscription(_native.replica_observe(obj, callback))


def poll(timeout: float | None = 0) -> int:
    """Runs the callbacks of the updates that are waiting, and returns their number.

    If there are none it waits up to `timeout` seconds for some, or for ever with `None`.
    """
    return _native.poll(timeout)


def fileno() -> int:
    """A descriptor that is readable when `poll` may have something to deliver."""
    return _native.fileno()


@atexit.register
def _close_all() -> None:
    for subscription in list(_subscriptions):
        subscription.cancel()
    for opened in list(_open.values()):
        _native.replica_close_if_idle(opened)
