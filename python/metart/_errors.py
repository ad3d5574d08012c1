"""The exceptions. Each one raised is a `metart.Error`, and the built-in exception that fits."""

from __future__ import annotations


class Error(Exception):
    """The base of everything that metart raises."""

    __module__ = "metart"


class BuildError(Error):
    """`metart.build` failed. The message holds what metagen and the compiler said."""

    __module__ = "metart"


class StreamError(Error, ValueError):
    """An object cannot be saved, or bytes cannot be loaded."""

    __module__ = "metart"


class CppError(Error):
    """The library threw a C++ exception."""

    __module__ = "metart"

    def __init__(self, type_name: str, bases: list[str], what: str | None) -> None:
        super().__init__(type_name if what is None else what)
        self.type_name = type_name
        """The C++ type that was thrown."""
        self.bases = bases
        """The names of its bases, nearest first."""
        self.what = what
        """Its `what()`, or else the message that its class offers."""

    value: object = None
    """What was thrown, if that is a number, or an object whose class is no exception class."""

    def __reduce__(self) -> tuple[object, ...]:
        return thrown, (self.type_name, self.bases, self.what), {"args": self.args}


class MismatchError(Error, TypeError):
    """The arguments or the object do not fit, or C++ would not allow it."""


class RangeError(Error, OverflowError, ValueError):
    """A value does not fit the type that it is meant for."""


class NotFoundError(Error, AttributeError):
    """Nothing has that name."""


class BoundsError(Error, IndexError):
    """A container has no such element."""


class GoneError(Error, ReferenceError):
    """A pointer is null, or the object has been deleted or removed."""


class PinnedError(Error, BufferError):
    """A container cannot change size while its memory is lent out."""


class ModuleError(Error, ImportError):
    """A module cannot be loaded."""


class TimedOutError(Error, TimeoutError):
    """No answer came in time. What was asked for may or may not have happened."""

    __module__ = "metart"


class DisconnectedError(Error, ConnectionError):
    """A server or a broker cannot be reached, or has lost the objects."""

    __module__ = "metart"


class DivergedError(Error):
    """A replica no longer equals the others, and has stopped."""

    __module__ = "metart"


class LockLostError(Error):
    """Another replica has broken the lock of one that was idle for too long."""

    __module__ = "metart"


class DeniedError(Error, PermissionError):
    """A server does not allow it, or a broker does not accept the credentials."""

    __module__ = "metart"


def thrown(type_name: str, bases: list[str], what: str | None) -> CppError:
    """What a pickled `CppError` is made by."""
    from ._exceptions import caught

    return caught(type_name, bases, what)
