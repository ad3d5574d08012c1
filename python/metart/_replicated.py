"""The classes of replicated objects: one for each C++ class, and one for each kind of container."""

from __future__ import annotations

import copy
import operator
from collections.abc import (
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    MutableMapping,
    MutableSequence,
    MutableSet,
    ValuesView,
)
from functools import cache, partial
from typing import Any

from . import _native, _views
from ._errors import BoundsError, MismatchError, NotFoundError, RangeError
from ._replicas import batched, one_step


def _read_by(function: Callable[..., Any]) -> Callable[..., Any]:
    """A method that applies `function` to the local object."""

    def method(self: _native.Replicated, *args: Any, **keywords: Any) -> Any:
        return _native.replica_read(self, lambda local: function(local, *args, **keywords))

    return method


def _copy(local: Any, *_: object) -> Any:
    return copy.deepcopy(local)


def _array(local: Any, dtype: Any = None, copy: object = None) -> Any:
    """A copy, since the next update may move the object's memory."""
    import numpy

    array = numpy.array(local, dtype=dtype)
    # A write to it would be lost.
    array.flags.writeable = bool(copy)
    return array


class Object(_native.Replicated):
    """A copy or a pickle of it is an ordinary local object."""

    __slots__ = ()
    __repr__ = _read_by(repr)
    __copy__ = __deepcopy__ = _read_by(_copy)
    __reduce_ex__ = _read_by(lambda local, protocol: local.__reduce_ex__(protocol))


def _get_item(self: Any, key: Any) -> Any:
    """`self[key]` of a sequence, where an index may be negative or a slice."""
    if isinstance(key, slice):
        return _native.replica_elements(self)[key]
    if isinstance(key, int) and key < 0:
        return _native.replica_read(self, lambda _: _get_item(self, _from_end(self, key)))
    return _native.replica_item(self, key)


def _from_end(self: Any, index: int) -> int:
    if (position := index + len(self) if index < 0 else index) < 0:
        raise BoundsError(f"index {index} is before the first of {len(self)} elements")
    return position


def _set_by_key(self: Any, key: Any, value: Any) -> None:
    _native.replica_set_item(self, key, value)


def _set_item(self: Any, key: Any, value: Any) -> None:
    _set_by_key(self, _from_end(self, key) if isinstance(key, int) else key, value)


def _refuse_element(self: Any, key: Any, value: Any) -> None:
    raise MismatchError("an element of a replicated array cannot be set: assign the whole array")


def _iterate(self: Any) -> Iterator[Any]:
    return iter(_native.replica_elements(self))


def _get_through_arrow(self: Any, name: str) -> Any:
    if name.startswith("__"):
        raise NotFoundError(name)
    return getattr(_native.replica_pointee(self), name)


def _set_through_arrow(self: Any, name: str, value: Any) -> None:
    if hasattr(type(self), name):
        object.__setattr__(self, name, value)
    else:
        setattr(_native.replica_pointee(self), name, value)


class _Container(Object):
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __len__(self) -> int:
        return _native.length(self)

    def clear(self) -> None:
        _native.replica_clear(self)


class Sequence(_Container, MutableSequence[Any]):
    __slots__ = ()
    __array__ = _read_by(_array)
    __iter__ = _iterate
    remove = one_step(MutableSequence.remove)

    def __getitem__(self, index: Any) -> Any:
        return _get_item(self, index if isinstance(index, slice) else operator.index(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            self._rearrange(lambda items: items.__setitem__(index, value))
        else:
            _set_item(self, operator.index(index), value)

    def __delitem__(self, index: Any) -> None:
        if isinstance(index, slice):
            self._rearrange(lambda items: items.__delitem__(index))
        else:
            self.pop(index)

    @one_step
    def _rearrange(self, change: Callable[[list[Any]], object]) -> None:
        items = list(self)
        change(items)
        _native.replica_assign(self, items)

    def __reversed__(self) -> Iterator[Any]:
        return iter(list(self)[::-1])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | tuple | Sequence | _views.SequenceView):
            return NotImplemented
        return list(self) == list(other)

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self, *other]

    def index(self, value: Any, *bounds: int) -> int:
        return list(self).index(value, *bounds)

    @one_step
    def insert(self, index: int, value: Any) -> None:
        _native.replica_insert(self, slice(index, None).indices(len(self))[0], value)

    def append(self, value: Any) -> None:
        _native.replica_insert(self, None, value)

    def extend(self, values: Iterable[Any]) -> None:
        values = list(values)
        with batched(self):
            for value in values:
                self.append(value)

    def pop(self, index: int = -1) -> Any:
        return _native.replica_take(self, operator.index(index))

    def reverse(self) -> None:
        self._rearrange(list.reverse)

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        self._rearrange(lambda items: items.sort(key=key, reverse=reverse))


class _Items(ItemsView[Any, Any]):
    """Like its base, but all entries come from one read."""

    __slots__ = ()
    _mapping: Map

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return iter(_native.replica_entries(self._mapping))


class _Values(ValuesView[Any]):
    __slots__ = ()
    _mapping: Map

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in _native.replica_entries(self._mapping))


class Map(_Container, MutableMapping[Any, Any]):
    __slots__ = ()
    __eq__ = MutableMapping.__eq__
    setdefault = one_step(MutableMapping.setdefault)
    __contains__ = _read_by(operator.contains)

    def __getitem__(self, key: Any) -> Any:
        try:
            return _native.replica_item(self, key)
        except (BoundsError, MismatchError, RangeError):
            raise KeyError(key) from None

    def __setitem__(self, key: Any, value: Any) -> None:
        _native.replica_set_item(self, key, value)

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in _native.replica_entries(self))

    def items(self) -> ItemsView[Any, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def pop(self, key: Any, *default: Any) -> Any:
        try:
            return _native.replica_take(self, key)
        except BoundsError:
            if default:
                return default[0]
            raise KeyError(key) from None

    @one_step
    def popitem(self) -> tuple[Any, Any]:
        for key in self:
            return key, self.pop(key)
        raise KeyError("the map is empty")


class Set(_Container, MutableSet[Any]):
    __slots__ = ()
    __eq__ = MutableSet.__eq__
    pop, remove = one_step(MutableSet.pop), one_step(MutableSet.remove)
    __iand__, __ixor__ = one_step(MutableSet.__iand__), one_step(MutableSet.__ixor__)
    __contains__ = _read_by(operator.contains)
    __iter__ = _iterate

    @classmethod
    def _from_iterable(cls, items: Iterable[Any]) -> set[Any]:
        return set(items)

    def add(self, value: Any) -> None:
        _native.replica_insert(self, None, value)

    def discard(self, value: Any) -> None:
        try:
            _native.replica_erase(self, value)
        except BoundsError:
            return


_CONTAINERS: dict[type, type] = {
    _views.SequenceView: Sequence,
    _views.NumberView: Sequence,
    _views.MapView: Map,
    _views.SetView: Set,
}

# What belongs to the local class alone, or is written anew here.
_NOT_COPIED = {
    *vars(Object),
    *("__init__", "__new__", "__init_subclass__", "__weakref__", "__dict__", "__reduce__"),
    *("__getattr__", "__setattr__", "__delattr__", "__del__", "__getitem__", "__setitem__"),
}


def _special_methods(members: dict[str, Any], is_array: bool) -> dict[str, Any]:
    """Those that would otherwise change the local object, or give parts of it."""
    special: dict[str, Any] = {}
    if not isinstance(members["__eq__"], _native.Function):
        special["__eq__"] = _read_by(operator.eq)
    if is_array:
        return {
            **special,
            "__array__": _read_by(_array),
            "__getitem__": _read_by(lambda it, key: _array(it)[key]),
            "__setitem__": _refuse_element,
            "__iter__": _read_by(lambda it: iter(_array(it))),
        }
    if subscript := members.get("__getitem__"):
        is_call = isinstance(subscript, _native.Function)
        special["__getitem__"] = subscript if is_call else _get_item
        special["__setitem__"] = _set_by_key if is_call else _set_item
    if members.get("__iter__") is not None:
        special["__iter__"] = _iterate
    if "__getattr__" in members:
        special.update(__getattr__=_get_through_arrow, __setattr__=_set_through_arrow)
    return special


@cache
def class_for(local: type, is_array: bool) -> type:
    """The class of replicated objects whose local objects are of `local`."""
    if local in _CONTAINERS:
        return _CONTAINERS[local]
    members: dict[str, Any] = {}
    for base in reversed(local.__mro__):
        if issubclass(base, _native.Object) or base.__module__ != "builtins":
            members.update(vars(base))
    namespace = {name: it for name, it in members.items() if name not in _NOT_COPIED}
    for name, it in members.items():
        if isinstance(it, _native.Field):
            getter, setter = partial(_native.replica_get, it), partial(_native.replica_set, it)
            namespace[name] = property(getter, setter, doc=it.__doc__)
    # With `__class__`, `isinstance` sees the C++ class.
    namespace.update(_special_methods(members, is_array), __class__=property(lambda _: local))
    namespace.update(__slots__=(), __module__=local.__module__, __doc__=local.__doc__)
    made = type(local.__name__, (Object,), namespace)
    for name, it in namespace.items():
        if _native.replica_only_reads(it):
            setattr(made, name, _native.Forward(it, made))
    return made
