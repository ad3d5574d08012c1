"""Live views of the containers and pointers that C++ objects hold."""

from __future__ import annotations

import operator
import sys
from collections.abc import (
    ItemsView,
    Iterable,
    Iterator,
    MutableMapping,
    MutableSequence,
    MutableSet,
    ValuesView,
)
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _native
from ._errors import BoundsError, MismatchError, RangeError

K = TypeVar("K")
T = TypeVar("T")


def _detached(key: T) -> T:
    """A key that outlives its element."""
    kept: T = _native.clone(key, False) if isinstance(key, _native.Object) else key
    return kept


class _View(_native.Object):
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    def __len__(self) -> int:
        return _native.length(self)

    def clear(self) -> None:
        _native.clear(self)

    def begin(self) -> Any:
        """Its C++ iterator, for a template that takes a range."""
        return _native.standard_call("std::begin", self)

    def end(self) -> Any:
        return _native.standard_call("std::end", self)

    def _has(self, key: object) -> bool:
        try:
            return _native.contains(self, key)
        except (MismatchError, RangeError):
            return False


class SequenceView(_View, _native.Indexed, MutableSequence[T]):
    """A `std::vector`, another sequence or an array, which acts as a list."""

    __module__ = "metart"
    __slots__ = ()

    def _position(self, index: int) -> int:
        position = operator.index(index)
        if position < 0 and (position := position + len(self)) < 0:
            raise BoundsError(f"index {index} is before the first of {len(self)} elements")
        return position

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: int) -> T: ...
        @overload
        def __getitem__(self, index: slice) -> list[T]: ...
        def __getitem__(self, index: int | slice) -> Any: ...

    def _get(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            positions = range(len(self))[index]
            # A `std::list` is walked from its start for each index.
            if len(positions) > len(self) // 8:
                return _native.elements(self)[index]
            return [_native.item(self, at) for at in positions]
        return _native.item(self, self._position(index))

    def _set(self, index: int | slice, value: Any) -> None:
        if isinstance(index, slice):
            items = list(self)
            items[index] = value
            _native.assign(self, items)
        else:
            _native.set_item(self, self._position(index), value)

    def _delete(self, index: int | slice) -> None:
        positions = range(len(self))[index] if isinstance(index, slice) else [self._position(index)]
        for at in sorted(positions, reverse=True):
            _native.erase(self, at)

    def __iter__(self) -> Iterator[T]:
        return _native.iterate(self)

    def __reversed__(self) -> Iterator[T]:
        return iter(_native.elements(self)[::-1])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | tuple | SequenceView):
            return NotImplemented
        return list(self) == list(other)

    def __add__(self, other: Iterable[T]) -> list[T]:
        return [*self, *other]

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= 100 else super().__repr__()

    def index(self, value: T, start: int = 0, stop: int = sys.maxsize) -> int:
        # Its base would walk a `std::list` from the start for each element.
        first, last, _ = slice(start, stop).indices(len(self))
        for at, item in enumerate(islice(self, first, last), first):
            if item == value:
                return at
        raise ValueError(f"{value!r} is not in the sequence")

    def insert(self, index: int, value: T) -> None:
        _native.insert(self, slice(index, None).indices(len(self))[0], value)

    def append(self, value: T) -> None:
        _native.insert(self, None, value)

    def extend(self, values: Iterable[T]) -> None:
        # They may be another view of this very container.
        for value in list(values):
            _native.insert(self, None, value)

    def pop(self, index: int = -1) -> T:
        taken: T = _native.take(self, self._position(index))
        return taken

    # An element is a view of its place, so these two cannot swap elements one by one.
    def reverse(self) -> None:
        _native.assign(self, list(self)[::-1])

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        _native.assign(self, sorted(self, key=key, reverse=reverse))


class NumberView(SequenceView[T], _native.Contiguous):
    """Numbers or plain structs that lie side by side, which NumPy can use in place."""

    __slots__ = ()


class _Items(ItemsView[K, T]):
    """Like its base, but it looks no key up again."""

    __slots__ = ()
    _mapping: MapView[K, T]

    def __iter__(self) -> Iterator[tuple[K, T]]:
        return iter(_native.elements(self._mapping))


class _Values(ValuesView[T]):
    __slots__ = ()
    _mapping: MapView[Any, T]

    def __iter__(self) -> Iterator[T]:
        return (value for _, value in _native.elements(self._mapping))


class MapView(_View, _native.Indexed, MutableMapping[K, T]):
    """A `std::map` or `std::unordered_map`, which acts as a dict."""

    __module__ = "metart"
    __slots__ = ()
    __eq__ = MutableMapping.__eq__

    def __contains__(self, key: object) -> bool:
        return self._has(key)

    def _known(self, key: K) -> K:
        if key not in self:
            raise KeyError(key)
        return key

    def _get(self, key: K) -> T:
        try:
            value: T = _native.item(self, key)
        except (BoundsError, MismatchError, RangeError):
            raise KeyError(key) from None
        return value

    def _set(self, key: K, value: T) -> None:
        _native.set_item(self, key, value)

    def _delete(self, key: K) -> None:
        _native.erase(self, self._known(key))

    def __iter__(self) -> Iterator[K]:
        return iter(_native.keys(self))

    def items(self) -> ItemsView[K, T]:
        return _Items(self)

    def values(self) -> ValuesView[T]:
        return _Values(self)

    def __repr__(self) -> str:
        if len(self) > 100:
            return super().__repr__()
        return "{" + ", ".join(f"{k!r}: {v!r}" for k, v in _native.elements(self)) + "}"

    def pop(self, key: K, *default: Any) -> Any:
        if default and key not in self:
            return default[0]
        return _native.take(self, self._known(key))

    def popitem(self) -> tuple[K, T]:
        if not self:
            raise KeyError("the map is empty")
        key = _detached(_native.first(self)[0])
        return key, _native.take(self, key)


class SetView(_View, MutableSet[T]):
    """A `std::set` or `std::unordered_set`, which acts as a set."""

    __module__ = "metart"
    __slots__ = ()
    __eq__ = MutableSet.__eq__

    @classmethod
    def _from_iterable(cls, items: Iterable[K]) -> set[K]:
        return set(items)

    def __contains__(self, value: object) -> bool:
        return self._has(value)

    def __iter__(self) -> Iterator[T]:
        return iter(_native.elements(self))

    def __repr__(self) -> str:
        return f"{{{repr(list(self))[1:-1]}}}" if 0 < len(self) <= 100 else super().__repr__()

    def add(self, value: T) -> None:
        _native.insert(self, None, value)

    def discard(self, value: T) -> None:
        if value in self:
            _native.erase(self, value)

    def pop(self) -> T:
        if not self:
            raise KeyError("the set is empty")
        value: T = _detached(_native.first(self))
        _native.erase(self, value)
        return value


class Pointer(_native.Object):
    """A pointer to something other than a class or a text. It can be passed back to C++.

    As in C++, nothing checks an index.
    """

    __module__ = "metart"
    __slots__ = ()
    __iter__ = None

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise MismatchError(
            "only the library can make a pointer. If this is a class that the module only "
            "declares, give metagen the header that defines it"
        )

    @property
    def value(self) -> Any:
        """What it points to."""
        return self[0]

    @value.setter
    def value(self, value: object) -> None:
        self[0] = value

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return _native.item(self, index)
        return [self[at] for at in self._positions(index)]

    @staticmethod
    def _positions(index: slice) -> range:
        if index.stop is None:
            raise BoundsError("a pointer does not know its length: give the slice an end")
        return range(index.start or 0, index.stop, index.step or 1)

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if not isinstance(index, slice):
            return _native.set_item(self, index, value)
        positions = self._positions(index)
        if len(positions) != len(value):
            raise BoundsError(f"the slice has {len(positions)} elements, and not {len(value)}")
        for at, item in zip(positions, value, strict=True):
            _native.set_item(self, at, item)


class FunctionPointer(Pointer):
    """A pointer to a function. It can be called, or passed back to C++."""

    __module__ = "metart"
    __slots__ = ()

    def __call__(self, *arguments: object) -> Any:
        return _native.pointed_function(self)(*arguments)
