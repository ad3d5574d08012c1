"""How objects, classes and functions travel through pickle.

A pickle names the modules that were loaded, so that a new process finds the classes by itself. It
names template instances too, which a process that has built their library compiles if it must.
"""

from __future__ import annotations

import copyreg

from . import _native
from ._errors import Error
from ._library import libraries, load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


def _with_modules(paths: list[str], instances: Sequence[str], attempt: Callable[[], Any]) -> Any:
    for name in instances:
        _native.instantiate(name)
    try:
        return attempt()
    except Error:
        missing = [path for path in paths if path not in libraries]
        if not missing:
            raise
    refusal = None
    for path in missing:
        try:
            load(path)
        except Error as error:
            refusal = error  # It may be a module that this pickle does not need.
    try:
        return attempt()
    except Error as error:
        raise error from refusal


def restore(
    paths: list[str],
    stream: bytes,
    subclass: type[_native.Object] | None,
    instances: Sequence[str] = (),
) -> Any:
    loaded = _with_modules(paths, instances, lambda: _native.loads(stream))
    return _native.as_subclass(loaded, subclass) if subclass else loaded


def find(paths: list[str], name: str, *arguments: object) -> Any:
    """The class, enum or function called `name`; with arguments, what calling it gives."""
    found = _with_modules(paths, [name] if "<" in name else [], lambda: _native.find(name))
    return found(*arguments) if arguments else found


def _subclass(instance: _native.Object) -> type[_native.Object] | None:
    """Its class, if Python code derived that from a C++ one."""
    cls = type(instance)
    return cls if type(cls) is _native.Class and not _native.cpp_name(cls) else None


def reduce_object(instance: _native.Object) -> tuple[object, ...]:
    stream, (names, files) = _native.dumps(instance), _native.instances_in(instance)
    names = [name for name in names if name.encode() in stream]
    arguments = ([*libraries, *(files if names else ())], stream, _subclass(instance), names)
    return restore, arguments, getattr(instance, "__dict__", None) or None


def reduce_named(name: str, *arguments: object) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    return find, (list(libraries), name, *arguments)


def copy_object(instance: _native.Object, memo: dict[int, Any] | None = None) -> _native.Object:
    """`copy.deepcopy` gives a memo, and `copy.copy` none."""
    duplicate: _native.Object = _native.clone(instance, memo is not None)
    subclass = _subclass(instance)
    if subclass is None:
        return duplicate
    duplicate = _native.as_subclass(duplicate, subclass)
    attributes = getattr(instance, "__dict__", {})
    if memo is not None:
        from copy import deepcopy

        memo[id(instance)] = duplicate
        attributes = deepcopy(attributes, memo)
    for name, value in attributes.items():
        setattr(duplicate, name, value)
    return duplicate


def reduce_class(cls: type) -> Any:
    name = _native.cpp_name(cls)
    return (find, ([*libraries, *_native.instances_in(cls)[1]], name)) if name else cls.__qualname__


copyreg.pickle(_native.Class, reduce_class)
_native.Object.__reduce__ = reduce_object  # type: ignore[assignment]
_native.Object.__copy__ = _native.Object.__deepcopy__ = copy_object  # type: ignore[assignment]
