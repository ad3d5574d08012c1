"""Remote objects: a server's namespaces and classes, which are made as it describes them."""

from __future__ import annotations

import atexit
import enum
import keyword
import os
import threading
import weakref
from abc import ABCMeta
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _enums, _exceptions, _native, _proxies
from ._errors import CppError, Error, MismatchError, NotFoundError
from ._proxies import VIEWS, Operators, Proxy, apply

if TYPE_CHECKING:
    from _typeshed import StrPath

Facts = dict[str, Any]


def _attribute(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _unescaped(name: str) -> str:
    return name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name


def _is_special(name: str) -> bool:
    """Python and its tools probe for such names, and mean the proxy itself."""
    return (name.startswith("__") and name.endswith("__")) or name.startswith("_metart_")


class _Class(ABCMeta):
    """The type of a remote class. Its static members and nested names are looked up at each use."""

    _metart_session_: Session
    _metart_name_: str

    def __call__(cls, /, *values: object, **keywords: object) -> Any:
        session = cls._metart_session_
        return session.root.apply(session, "construct", cls._metart_name_, values, keywords)

    def __getattr__(cls, name: str) -> Any:
        if _is_special(name) or name.startswith("_abc_"):
            raise AttributeError(name)
        return cls._metart_session_.find(f"{cls._metart_name_}::{_unescaped(name)}")

    def __dir__(cls) -> list[str]:
        inherited = (name for it in cls.__mro__ for name in vars(it).get("_metart_nested_", ()))
        return [name for name in {*super().__dir__(), *inherited} if "_metart_" not in name]

    def __setattr__(cls, name: str, value: object) -> None:
        if _is_special(name) or name.startswith("_abc_"):
            super().__setattr__(name, value)
        else:
            cls._metart_session_.assign(f"{cls._metart_name_}::{_unescaped(name)}", value)


class _Object(Proxy, Operators):  # type: ignore[misc]
    def __init_subclass__(cls) -> None:
        if "_metart_name_" not in vars(cls):
            raise MismatchError("a remote class cannot be derived from: code stays in its process")

    def __getattr__(self, name: str) -> Any:
        """A static member, a nested name, or a member behind `operator->`."""
        if _is_special(name):
            raise AttributeError(name)
        try:
            return apply(self, "get", name=_unescaped(name))
        except MismatchError:
            return partial(_method(_unescaped(name), ""), self)
        except NotFoundError as error:
            with suppress(NotFoundError):
                return getattr(type(self), name)
            raise error from None

    def __setattr__(self, name: str, value: object) -> None:
        if _is_special(name):
            object.__setattr__(self, name, value)
        else:
            apply(self, "set", value, name=_unescaped(name))

    def __dir__(self) -> list[str]:
        return dir(type(self))

    def __hash__(self) -> int:
        return self._metart_target_.identity()


class _Thrown(_Object, CppError):
    """The base of the exception classes."""

    _metart_name_ = ""
    what = None
    __hash__ = Exception.__hash__
    __str__ = Exception.__str__
    __reduce__ = CppError.__reduce__

    def __setattr__(self, name: str, value: object) -> None:
        (Exception if name == "args" else _Object).__setattr__(self, name, value)


class _Enum(enum.IntEnum):
    """As in C++, a value need not have a name. The server checks that the enum holds it."""

    @classmethod
    def _missing_(cls, value: object) -> Any:
        unnamed: Any = _enums.unnamed
        return unnamed(cls, value) if isinstance(value, int) else None

    __repr__: Any = _enums.Enum.__repr__

    def __reduce_ex__(self, protocol: object) -> Any:
        return int, (self.value,)


def _method(name: str, doc: str) -> Any:
    def method(self: Proxy, /, *values: object, **keywords: object) -> Any:
        return self._metart_target_.apply(self._metart_session_, "call", name, values, keywords)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = doc
    return method


class _Generic:
    """A method with templates among its overloads, whose arguments go in square brackets."""

    def __init__(self, name: str, doc: str, proxy: Proxy | None = None) -> None:
        self.__name__, self.__doc__, self.proxy = name, doc, proxy

    def __get__(self, proxy: Proxy | None, owner: type) -> _Generic:
        return _Generic(self.__name__, self.__doc__ or "", proxy)

    def __getitem__(self, key: object) -> _Generic:
        return _Generic(_native.with_arguments(self.__name__, key), "", self.proxy)

    def __call__(self, /, *values: object, **keywords: object) -> Any:
        bound = () if self.proxy is None else (self.proxy,)
        return _method(self.__name__, "")(*bound, *values, **keywords)


class _Function:
    """A free or a static function."""

    def __init__(self, session: Session, name: str, doc: str) -> None:
        self.session, self._metart_name_ = session, name
        self.__name__, self.__doc__ = name.rpartition("::")[2], doc

    def __getitem__(self, key: object) -> Any:
        return _Function(self.session, _native.with_arguments(self._metart_name_, key), "")

    def __call__(self, /, *values: object, **keywords: object) -> Any:
        return self.session.root.apply(self.session, "call", self._metart_name_, values, keywords)

    def __repr__(self) -> str:
        return f"<C++ function {self._metart_name_} at {self.session.root.address}>"


class _Template(_Function):
    """A class template. Calling it makes an object whose template arguments C++ deduces."""

    def __getitem__(self, key: object) -> Any:
        return self.session.find(_native.with_arguments(self._metart_name_, key))


def _field(name: str) -> property:
    return property(lambda self: self._metart_target_.apply(self._metart_session_, "get", name, ()))


_SPECIALS: dict[str, Callable[..., Any]] = {
    "__len__": _proxies.length,
    "__iter__": _proxies.elements,
    "__bool__": lambda self: apply(self, "truth"),
    "__contains__": lambda self, key: apply(self, "contains", key),
    "__str__": lambda self: apply(self, "text"),
    "__hash__": lambda self: apply(self, "hash"),
    "__array__": _proxies.to_array,
}


def _refuse_in(proxy: Proxy, key: object) -> bool:
    """Python would answer by a loop, but only a sequence's elements are known to be its keys."""
    raise MismatchError("`in` needs a `contains`, `count` or `find`: search `list(...)` of it")


def _conversion(names: list[str]) -> Any:
    """The first that does not throw: a variant may allow only its own type."""

    def convert(self: Proxy) -> Any:
        for name in names[:-1]:
            with suppress(CppError):
                return apply(self, "call", name=name)
        return apply(self, "call", name=names[-1])

    return convert


def _specials(facts: Facts) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "operator()" in facts["methods"]:
        found["__call__"] = _method("operator()", facts["methods"]["operator()"])
    if "operator[]" in facts["methods"] or "__array__" in facts["specials"]:
        get = _proxies.item_or_slice if facts["is_sequence"] else _proxies.item
        # Python would otherwise try one index after another, which nothing checks.
        found.update(__getitem__=get, __setitem__=_proxies.set_item, __iter__=None)
    if facts["is_value"]:
        found["__hash__"] = None
    if "__len__" in facts["specials"] and "__iter__" not in facts["specials"]:
        found["__bool__"] = lambda self: True
    if "__iter__" in facts["specials"] and not (
        facts["is_sequence"] or facts["is_derived_container"]
    ):
        found["__contains__"] = _refuse_in
    found.update((special, _conversion(names)) for special, names in facts["conversions"].items())
    return found | {name: _SPECIALS[name] for name in facts["specials"]}


class Session:
    """One connection, and all that it has learnt of the server's modules."""

    def __init__(self, root: _native.Target) -> None:
        self.root = root
        # The server takes all threads of a connection for one client.
        self.lock = threading.RLock()
        self.names: dict[str, Any] = {}
        self.types: dict[str, Any] = {}
        self.thrown: set[str] = set()
        self.unlisted: dict[str, Any] = {}

    def find(self, name: str) -> Any:
        """What a qualified name stands for."""
        if name not in self.names:
            facts = self.root.describe(self, name, False)
            if facts["kind"] == "namespace":
                self.names[name] = Namespace(self, name)
            elif facts["kind"] == "template":
                self.names[name] = _Template(self, name, "")
            elif facts["kind"] == "function":
                self.names[name] = _Function(self, name, facts["doc"])
            else:
                self.names[name] = None if facts["kind"] == "value" else self.adopt(facts)
        found = self.names[name]
        return self.root.apply(self, "get", name, ()) if found is None else found

    def assign(self, name: str, value: object) -> None:
        self.root.apply(self, "set", name, (value,))

    def type(self, name: str) -> Any:
        if name not in self.types:
            self.types.setdefault(name, self.adopt(self.root.describe(self, name, True)))
        return self.types[name]

    def adopt(self, facts: Facts) -> Any:
        """The one Python type for a C++ one."""
        name = facts["name"]
        if facts["kind"] == "number":
            return float if facts["is_real"] else bool if name == "bool" else int
        if name not in self.types:
            make = self.make_enum if facts["kind"] == "enum" else self.make_class
            made = make(facts, name if "<" in name else name.rpartition("::")[2])
            made.__module__, made.__qualname__ = facts["module"], name.replace("::", ".")
            made.__doc__ = facts["doc"]
            self.types.setdefault(name, made)
        return self.types[name]

    def make_enum(self, facts: Facts, short_name: str) -> Any:
        named = facts["members"].items()
        members = [(_attribute(name), it) for name, it in named if not _enums.is_reserved(name)]
        functional_form: Any = _Enum
        made = functional_form(short_name, names=members)
        made._metart_enum_, made._metart_session_ = facts["name"], self
        for special, operator in _proxies.operators(facts["operators"]).items():
            setattr(made, special, _enums.or_built_in(special, operator))
        return made

    def make_class(self, facts: Facts, short_name: str) -> Any:
        name = facts["name"]
        members = {"_metart_session_": self, "_metart_name_": name, **_specials(facts)}
        for member, doc in facts["methods"].items():
            is_generic = member in facts["generic"]
            members[_attribute(member)] = (_Generic if is_generic else _method)(member, doc)
        for member, doc in facts["functions"].items():
            members[_attribute(member)] = _Function(self, f"{name}::{member}", doc)
        members.update((_attribute(member), _field(member)) for member in facts["fields"])
        members["_metart_nested_"] = [_attribute(it) for it in facts["statics"] + facts["nested"]]
        if name in self.thrown and not facts["is_exception"]:
            self.thrown.update(facts["bases"])
        direct = [self.type(base) for base in facts["bases"]]
        bases = [it for it in direct if not any(it in other.__mro__[1:] for other in direct)]
        usable = [it for it in bases if issubclass(it, _Thrown)]
        if usable or facts["is_exception"] or name in self.thrown:
            for own in ("what", "__str__", "__hash__"):
                members.pop(own, None)
            members.update(type_name=name, bases=facts["ancestors"][1:])
            bases = (usable or [_Thrown]) + [it for it in bases if it not in usable]
            bases = list(_exceptions.with_fitting(name, facts["ancestors"], bases))
        bases = bases or [_Object]
        # Python refuses bases with no consistent order, so some may be dropped. Their members stay.
        while True:
            try:
                return _Class(short_name, tuple(bases), members)
            except TypeError:
                if len(bases) == 1:
                    raise
                bases.pop()

    # The native half calls the rest.

    def wrap(self, target: _native.Target, type_name: str, kind: str) -> Any:
        try:
            return self.instance(VIEWS.get(kind) or self.type(type_name), target)
        except MismatchError:
            # It is of no class, such as a pointer to a member, and can only be passed back.
            return self.instance(self.types.setdefault(type_name, Proxy), target)

    def instance(self, cls: Any, target: _native.Target) -> Any:
        # The built-in exceptions differ in their layouts, and only the deepest may make the object.
        built_in = cls
        while issubclass(cls, BaseException) and "__new__" not in vars(built_in):
            built_in = built_in.__base__
        proxy = built_in.__new__(cls)
        proxy.__dict__.update(_metart_target_=target, _metart_session_=self)
        return proxy

    def enumerator(self, type_name: str, value: int) -> Any:
        return value if "(" in type_name else self.type(type_name)(value)

    def note_thrown(self, type_name: str) -> None:
        self.thrown.add(type_name)

    def caught(self, type_name: str, bases: list[str], what: str | None, value: Any) -> Any:
        if not isinstance(value, _Thrown):
            return _exceptions.caught(type_name, bases, what, None, value)
        cls: Any = type(value)
        fitting = _exceptions.fitting([type_name, *bases])
        if not issubclass(cls, fitting):
            members = {"_metart_name_": cls._metart_name_, "__module__": "builtins"}
            cls = self.unlisted.setdefault(type_name, _Class(type_name, (cls, fitting), members))
        error = self.instance(cls, value._metart_target_)
        BaseException.__init__(error, what or type_name)
        vars(error).update(type_name=type_name, bases=bases)
        vars(error)["what"] = None if what is None else _exceptions.What(what)
        return error


class Namespace:
    """A C++ namespace on a server."""

    __slots__ = ("_metart_name_", "_metart_session_")
    _metart_name_: str
    _metart_session_: Session

    def __init__(self, session: Session, name: str) -> None:
        object.__setattr__(self, "_metart_session_", session)
        object.__setattr__(self, "_metart_name_", name)

    def __getattr__(self, name: str) -> Any:
        if _is_special(name):
            raise AttributeError(name)
        return self[_unescaped(name)]

    def __getitem__(self, name: str) -> Any:
        """What a C++ name stands for, such as `"Cell<int>"` or `"geo::Point"`."""
        return self._metart_session_.find(f"{self._metart_name_}::{name}".removeprefix("::"))

    def __setattr__(self, name: str, value: object) -> None:
        qualified = f"{self._metart_name_}::{_unescaped(name)}".removeprefix("::")
        self._metart_session_.assign(qualified, value)

    def __dir__(self) -> list[str]:
        session = self._metart_session_
        facts = session.root.describe(session, self._metart_name_, False)
        return [_attribute(name) for name in facts["names"]]

    def __repr__(self) -> str:
        what = f"namespace {self._metart_name_}" if self._metart_name_ else "library"
        return f"<C++ {what} at {self._metart_session_.root.address}>"


class Remote(Namespace):
    """The global namespace of a server's modules. A `with` block disconnects at its end."""

    __module__ = "metart"
    __slots__ = ()

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *exception: object) -> None:
        self._metart_close_()

    def _metart_close_(self) -> None:
        self._metart_session_.root.close()

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except NotFoundError as error:
            if name not in ("close", "lookup", "publish", "set_timeout", "unpublish"):
                raise
            raise NotFoundError(
                f"{error}. Its attributes are the library's: call `metart.{name}`"
            ) from None


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A server over NATS would otherwise keep the objects until the lease ran out."""
    for session in list(_sessions):
        with suppress(Error):
            session.root.close()


def _session(remote: Remote | Proxy) -> Session:
    if not isinstance(remote, Namespace | Proxy):
        raise MismatchError(f"a connection is needed, not a `{type(remote).__name__}`")
    return remote._metart_session_


def _target(proxy: Proxy) -> _native.Target:
    if not isinstance(proxy, Proxy):
        raise MismatchError(f"a remote object is needed, not a `{type(proxy).__name__}`")
    return proxy._metart_target_


def connect(address: StrPath, *, timeout: float | None = 30) -> Remote:
    """Connects to `runclass serve`, at the path of its socket or at `nats://HOST:PORT/NAME`.

    `timeout` is in seconds, for each request.
    """
    session = Session(_native.Target(os.fspath(address), timeout))
    _sessions.add(session)
    return Remote(session, "")


def set_timeout(remote: Remote | Proxy, seconds: float | None) -> None:
    """Changes the timeout of a connection's later requests."""
    _session(remote).root.set_timeout(seconds)


def publish(proxy: Proxy, name: str) -> None:
    """Lets any client look the object up, until it is unpublished or the server ends."""
    _target(proxy).publish(name)


def unpublish(remote: Remote | Proxy, name: str) -> None:
    """Withdraws a name. Its object lasts as long as some client holds it."""
    _session(remote).root.unpublish(name)


def lookup(remote: Remote | Proxy, name: str) -> Any:
    """The object that some client has published. From now on, new objects are made beside it."""
    return _session(remote).root.lookup(_session(remote), name)


def fetch(proxy: Proxy) -> Any:
    """A local copy of a remote object and all that it reaches. Its module must be loaded here."""
    return _native.loads(_target(proxy).apply(_session(proxy), "dump", "", ()))


def send(remote: Remote | Proxy, graph: Any) -> Any:
    """A copy on the server of an object and all that it reaches, or of what `dumps` saved."""
    is_stream = isinstance(graph, bytes | bytearray | memoryview)
    stream = bytes(graph) if is_stream else _native.dumps(graph)
    return _session(remote).root.apply(_session(remote), "load", "", (stream,))
