"""The Python classes of C++ exceptions. This is imported when the first one is needed."""

from __future__ import annotations

import copyreg
from contextlib import suppress

from . import _native, _pickling
from ._errors import CppError, Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FITTING: dict[str, type[Exception]] = {
    "std::bad_alloc": MemoryError,
    "std::bad_cast": TypeError,
    "std::domain_error": ValueError,
    "std::invalid_argument": ValueError,
    "std::length_error": ValueError,
    "std::out_of_range": IndexError,
    "std::overflow_error": OverflowError,
    "std::range_error": ValueError,
    "std::system_error": OSError,
    "std::underflow_error": ArithmeticError,
}
# These are no `RuntimeError`, since what derives from them would be one too.
_ABOVE_FITTING = {"std::exception", "std::logic_error", "std::runtime_error"}
_DESCRIPTION = ("type_name", "bases", "what")


def fitting(names: list[str]) -> type[Exception]:
    return next((_FITTING[name] for name in names if name in _FITTING), RuntimeError)


class What(str):
    """The text of `what`, which can also be called, as in C++."""

    __slots__ = ()

    def __call__(self) -> str:
        return str(self)


class _Described:
    """One of `_DESCRIPTION`. An exception that was caught has it as an attribute of its own."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.index = _DESCRIPTION.index(name)

    def __get__(self, error: Thrown | None, owner: type) -> Any:
        if error is None:
            return self
        found = _native.describe_exception(error)
        names = [name for name in map(_native.cpp_name, owner.__mro__) if name]
        type_name, bases, what = found or (names[0], names[1:], None)
        return (type_name, bases, None if what is None else What(what))[self.index]


class Thrown(CppError):
    """The base of every library's exception classes."""

    type_name: Any = _Described()
    bases: Any = _Described()
    what: Any = _Described()
    __repr__ = vars(_native.Object)["__repr__"]
    __eq__ = vars(_native.Object)["__eq__"]
    __hash__ = Exception.__hash__

    def __getattribute__(self, name: str) -> Any:
        fields = super().__getattribute__("__dict__").get("_fields", ())
        return fields[name] if name in fields else super().__getattribute__(name)

    def __str__(self) -> str:
        own = getattr(self, "_own_str", None)
        if "what" in vars(self):
            return Exception.__str__(self)
        return str(own() if own else vars(Thrown)["what"].__get__(self, type(self)) or "")

    def __copy__(self: Any, memo: dict[int, Any] | None = None) -> Thrown:
        clone = _native.clone(self, memo is not None)
        return _restore(type(self), clone, self.args, _attributes(self))

    __deepcopy__ = __copy__

    def __reduce__(self: Any) -> tuple[object, ...]:
        try:
            stream = _native.dumps(self)
        except Error:
            # As for any `std::runtime_error`. It still has to reach the parent of a worker.
            kept = {name: vars(Thrown)[name].__get__(self, type(self)) for name in _DESCRIPTION}
            kept |= {"_fields": _plain_fields(self), **_attributes(self)}
            return _restore, (type(self), None, (str(self),), kept)
        return _restore, (type(self), _Stream(stream), self.args, _attributes(self))


class _Stream:
    """It unpickles as the object that it holds."""

    def __init__(self, stream: bytes) -> None:
        self.stream = stream

    def __reduce__(self) -> tuple[object, ...]:
        return _native.loads, (self.stream,)


def _plain_fields(error: Thrown) -> dict[str, Any]:
    """The fields that are numbers or text, which stand in for an object that cannot be saved."""
    found = {}
    for name in dir(type(error)):
        with suppress(Error):
            if type(getattr(type(error), name, None)).__name__ == "Field":
                found[name] = getattr(error, name)
    return {name: it for name, it in found.items() if isinstance(it, (int, float, str))}


def _attributes(error: Thrown) -> dict[str, Any]:
    return {name: value for name, value in vars(error).items() if not name.startswith("C++ ")}


def _restore(cls: type[Thrown], cpp_object: Any, args: Any, attributes: dict[str, Any]) -> Thrown:
    error = _native.new_exception(cls, cpp_object)
    BaseException.__init__(error, *args)
    vars(error).update(attributes)
    return error


def _has_base(cls: type, other: type) -> bool:
    listed = getattr(other, "_other_bases", ()) if isinstance(other, _native.ExceptionClass) else ()
    return type.__subclasscheck__(cls, other) or any(issubclass(it, cls) for it in listed)


def prepare(name: str, ancestors: list[str], bases: list[type], members: dict[str, Any]) -> Any:
    """Adapts the members of an exception class, and gives its Python bases."""
    if "__str__" in members:
        members["_own_str"] = members.pop("__str__")
    members.pop("what", None)
    members.setdefault("__hash__", Exception.__hash__)
    usable = [it for it in bases if issubclass(it, Thrown)] or [Thrown]
    others = [it for it in bases if it not in usable]
    if others:
        # Python cannot join the two layouts, but `isinstance` can be told.
        inherited = [base for it in usable for base in getattr(it, "_other_bases", ())]
        members["_other_bases"] = (*others, *inherited)
        checks = {
            "__subclasscheck__": _has_base,
            "__instancecheck__": lambda cls, it: _has_base(cls, type(it)),
        }
        for method, check in checks.items():
            setattr(_native.Class, method, check)
    return with_fitting(name, ancestors, usable)


def with_fitting(name: str, ancestors: list[str], bases: list[type]) -> tuple[type, ...]:
    """Adds the built-in exception that fits a class, unless one of its bases is that already."""
    built_in = fitting([name, *ancestors])
    is_needed = name not in _ABOVE_FITTING and not any(issubclass(it, built_in) for it in bases)
    return (*bases, built_in) if is_needed else tuple(bases)


_unlisted: dict[tuple[str, type | None], Any] = {}


def _class_of(type_name: str, bases: list[str], described: type[Thrown] | None) -> Any:
    """A class that no module describes has the C++ name, which a traceback then shows."""
    built_in = fitting([type_name, *bases])
    if described and _native.cpp_name(described) == type_name and issubclass(described, built_in):
        return described
    if (type_name, described) not in _unlisted:
        base: Any = described or CppError
        parents = (base,) if issubclass(base, built_in) else (base, built_in)
        members = {"__module__": "builtins", "_made_from": (type_name, bases, described)}
        _unlisted[type_name, described] = type(base)(type_name, parents, members)
    return _unlisted[type_name, described]


def caught(
    type_name: str,
    bases: list[str],
    what: str | None,
    described: type[Thrown] | None = None,
    value: Any = None,
) -> CppError:
    """The exception for a C++ one. `value` is what was thrown, if its type is known."""
    cls = _class_of(type_name, bases, described)
    if described:
        parts = (type_name, bases, None if what is None else What(what))
        return _restore(
            cls, value, (what or type_name,), dict(zip(_DESCRIPTION, parts, strict=True))
        )
    error: CppError = cls(type_name, bases, what)
    if value is not None:
        error.value = value
        error.args = error.args if what is not None else (str(value),)
    return error


def _reduce_class(cls: type) -> Any:
    made_from = vars(cls).get("_made_from")
    return (_class_of, made_from) if made_from else _pickling.reduce_class(cls)


copyreg.pickle(_native.ExceptionClass, _reduce_class)
