"""What every proxy can do, and the proxies of containers. Most operations are one request."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import (
    Callable,
    Container,
    ItemsView,
    Iterable,
    Iterator,
    MutableMapping,
    MutableSequence,
    MutableSet,
    ValuesView,
)
from typing import TYPE_CHECKING, Any

from . import _native, _pickling
from ._errors import BoundsError, Error, MismatchError, NotFoundError, RangeError
from ._library import libraries
from ._replicas import one_step

if TYPE_CHECKING:
    from ._remote import Session


def apply(proxy: Proxy, verb: str, *values: object, name: str = "") -> Any:
    return proxy._metart_target_.apply(proxy._metart_session_, verb, name, values)


class Proxy:
    """An object in a server, which lives at least as long as this does."""

    __module__ = "metart"
    # The odd names leave all others to the library.
    _metart_target_: _native.Target = None  # type: ignore[assignment]
    _metart_session_: Session

    def __setattr__(self, name: str, value: object) -> None:
        raise NotFoundError(f"a `{self._metart_target_.type_name}` has no field `{name}`")

    def __repr__(self) -> str:
        try:
            return str(apply(self, "print"))
        except Error:
            return f"<{self._metart_target_.type_name} that is gone>"

    def __copy__(self) -> Any:
        return apply(self, "copy")

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return apply(self, "deepcopy")

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.restore, (list(libraries), self._metart_dumps_(), None)

    # The functions of `metart` with these names hand a proxy over to them.
    def _metart_dumps_(self) -> Any:
        return apply(self, "dump")

    def _metart_equal_(self, other: object) -> Any:
        return apply(self, "equal", other)

    def _metart_cast_(self, cls: Any) -> Any:
        return apply(
            self, "cast", name=getattr(cls, "_metart_name_", None) or _native.cpp_name(cls) or ""
        )

    def _metart_close_(self) -> None:
        self._metart_target_.close()

    @contextlib.contextmanager
    def _metart_locked_(self) -> Iterator[None]:
        with self._metart_session_.lock:
            try:
                self._metart_target_.lock(True)
                yield
            finally:
                self._metart_target_.lock(False)

    def _metart_observe_(self, callback: Any) -> Any:
        return self._metart_target_.observe(callback)

    def _metart_range_(self, end: object) -> Any:
        return iter(apply(self, "range", end))


def length(proxy: Proxy) -> Any:
    return apply(proxy, "len")


def elements(proxy: Proxy) -> Any:
    return iter(apply(proxy, "elements"))


def item(proxy: Proxy, key: object) -> Any:
    return apply(proxy, "item", key)


def item_or_slice(proxy: Proxy, key: object) -> Any:
    return apply(proxy, "elements")[key] if isinstance(key, slice) else item(proxy, key)


def set_item(proxy: Proxy, key: object, value: object) -> None:
    apply(proxy, "set_item", key, value)


def to_array(proxy: Proxy, dtype: object = None, copy: bool | None = None) -> Any:
    if copy is False:
        raise ValueError("the memory of a remote object cannot be shared")
    array = apply(proxy, "array")
    # A write to the copy would be lost.
    array.flags.writeable = bool(copy)
    return array if dtype is None else array.astype(dtype)


_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "mod": "%", "and": "&"}
_ARITHMETIC |= {"or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
_UNARY = {"neg": "-", "pos": "+", "invert": "~"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def _operator(symbol: str, verb: str = "operator", is_in_place: bool = False) -> Callable[..., Any]:
    def special(self: Any, *other: object) -> Any:
        # `None` would convert to a null `const char*`, which few constructors survive.
        if other and other[0] is None:
            return NotImplemented
        session, name = self._metart_session_, f"operator{symbol}"
        try:
            if isinstance(self, Proxy):
                result = apply(self, verb, *other, name=name)
            else:
                result = session.root.apply(session, verb, name, (self, *other))
        except (NotFoundError, MismatchError) as error:
            if not other and isinstance(self, Proxy):
                raise MismatchError(str(error)) from None
            return NotImplemented
        return self if is_in_place else result

    return special


def operators(symbols: Container[str]) -> dict[str, Any]:
    """The special methods for those of these operators that make a new value."""
    unary, binary = _UNARY.items(), _ARITHMETIC.items()
    found = {f"__{stem}__": _operator(it) for stem, it in (*unary, *binary) if it in symbols}
    reflected = {f"__r{stem}__": _operator(it, "reflected") for stem, it in binary if it in symbols}
    return found | reflected


Operators: Any = type(
    "Operators",
    (),
    {
        "__doc__": "Every operator. The server knows which of them a class has.",
        **operators([*_UNARY.values(), *_ARITHMETIC.values()]),
        **{
            f"__i{stem}__": _operator(f"{it}=", is_in_place=True)
            for stem, it in _ARITHMETIC.items()
        },
        **{f"__{stem}__": _operator(it) for stem, it in _COMPARISONS.items()},
    },
)


class _Container(Proxy):
    __hash__ = None  # type: ignore[assignment]
    __len__ = length

    def clear(self) -> None:
        apply(self, "clear")

    def _has(self, key: object) -> bool:
        try:
            return bool(apply(self, "contains", key))
        except (MismatchError, RangeError):
            return False


class SequenceProxy(_Container, MutableSequence[Any]):
    """A `std::vector`, another sequence or an array, which acts as a list."""

    __iter__ = elements
    __getitem__ = item_or_slice
    remove = one_step(MutableSequence.remove)

    @one_step
    def _rearrange(self, change: Callable[[list[Any]], object]) -> None:
        items = list(self)
        change(items)
        apply(self, "assign", items)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            self._rearrange(lambda items: items.__setitem__(index, value))
        else:
            set_item(self, operator.index(index), value)

    @one_step
    def __delitem__(self, index: Any) -> None:
        positions = range(len(self))[index] if isinstance(index, slice) else [index]
        for at in sorted(positions, reverse=True):
            apply(self, "erase", at)

    def __reversed__(self) -> Any:
        return reversed(apply(self, "elements"))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MutableSequence | tuple):
            return NotImplemented
        return list(self) == list(other)

    def __add__(self, other: Iterable[Any]) -> list[Any]:
        return [*self, *other]

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        try:
            return to_array(self, dtype, copy)
        except MismatchError:
            return __import__("numpy").array(list(self), dtype)

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= 100 else super().__repr__()

    def index(self, value: Any, *bounds: Any) -> int:
        return list(self).index(value, *bounds)

    @one_step
    def insert(self, index: int, value: Any) -> None:
        apply(self, "insert", value, slice(index, None).indices(len(self))[0])

    def append(self, value: Any) -> None:
        apply(self, "insert", value)

    def extend(self, values: Iterable[Any]) -> None:
        for value in list(values):
            self.append(value)

    def pop(self, index: int = -1) -> Any:
        return apply(self, "take", index)

    def reverse(self) -> None:
        self._rearrange(list.reverse)

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        self._rearrange(lambda items: items.sort(key=key, reverse=reverse))


class _Items(ItemsView[Any, Any]):
    _mapping: MapProxy

    def __iter__(self) -> Any:
        return elements(self._mapping)


class _Values(ValuesView[Any]):
    _mapping: MapProxy

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in elements(self._mapping))


class MapProxy(_Container, MutableMapping[Any, Any]):
    """A `std::map` or `std::unordered_map`, which acts as a dict."""

    __eq__ = MutableMapping.__eq__
    __contains__ = _Container._has
    __setitem__ = set_item
    setdefault = one_step(MutableMapping.setdefault)

    def _known(self, key: object) -> object:
        if key not in self:
            raise KeyError(key)
        return key

    def __getitem__(self, key: object) -> Any:
        try:
            return item(self, key)
        except (BoundsError, MismatchError, RangeError):
            raise KeyError(key) from None

    @one_step
    def __delitem__(self, key: object) -> None:
        apply(self, "erase", self._known(key))

    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in elements(self))

    def items(self) -> ItemsView[Any, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def __repr__(self) -> str:
        if len(self) > 100:
            return super().__repr__()
        return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in elements(self)) + "}"

    @one_step
    def pop(self, key: object, *default: Any) -> Any:
        return default[0] if default and key not in self else apply(self, "take", self._known(key))

    @one_step
    def popitem(self) -> tuple[Any, Any]:
        key = _first(self)
        return key, self.pop(key)


class SetProxy(_Container, MutableSet[Any]):
    """A `std::set` or `std::unordered_set`, which acts as a set."""

    __eq__ = MutableSet.__eq__
    remove = one_step(MutableSet.remove)
    __iand__, __ixor__ = one_step(MutableSet.__iand__), one_step(MutableSet.__ixor__)
    __contains__ = _Container._has
    __iter__ = elements

    @classmethod
    def _from_iterable(cls, items: Iterable[Any]) -> set[Any]:
        return set(items)

    def __repr__(self) -> str:
        return f"{{{repr(list(self))[1:-1]}}}" if 0 < len(self) <= 100 else super().__repr__()

    def add(self, value: Any) -> None:
        apply(self, "insert", value)

    @one_step
    def discard(self, value: Any) -> None:
        if value in self:
            apply(self, "erase", value)

    @one_step
    def pop(self) -> Any:
        value = _first(self)
        apply(self, "erase", value)
        return value


def _first(container: Iterable[Any]) -> Any:
    """Its first key, as a value that outlives its element."""
    for key in container:
        return apply(key, "copy") if isinstance(key, Proxy) else key
    raise KeyError("the container is empty")


class PointerProxy(Proxy):
    """A pointer to something other than a class or a text. As in C++, nothing checks an index."""

    __iter__ = None
    __setitem__ = set_item

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return item(self, index)
        if index.stop is None:
            raise BoundsError("a pointer does not know its length: give the slice an end")
        return [self[at] for at in range(index.start or 0, index.stop, index.step or 1)]

    @property
    def value(self) -> Any:
        return self[0]

    def __setattr__(self, name: str, value: object) -> None:
        set_item(self, 0, value) if name == "value" else super().__setattr__(name, value)


VIEWS: dict[str, type[Proxy]] = {
    "sequence": SequenceProxy,
    "map": MapProxy,
    "set": SetProxy,
    "pointer": PointerProxy,
}
