"""Loaded modules and their namespaces. A name is looked up when it is first used."""

from __future__ import annotations

import os
import sys

from . import _native
from ._errors import ModuleError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from _typeshed import StrPath
else:
    ModuleType = type(sys)


class Namespace(ModuleType):
    """A C++ namespace. Its classes, enums, functions and variables are its attributes."""

    __module__ = "metart"
    __slots__ = ("__outdated", "__scope")
    __outdated: frozenset[str]
    __scope: _native.Scope

    def __init__(self, scope: _native.Scope, outdated: frozenset[str]) -> None:
        super().__init__(scope.dotted_name)
        object.__setattr__(self, "_Namespace__scope", scope)
        object.__setattr__(self, "_Namespace__outdated", outdated)

        # Here and not as a method, which would slow down the look-up of every known name.
        def find(name: str) -> Any:
            if name == "__all__":
                return scope.names()
            found, is_constant = self.__find(name)
            return self.__dict__.setdefault(name, found) if is_constant else found

        self.__dict__.update(__getattr__=find, __file__=scope.path)

    def __find(self, name: str) -> tuple[Any, bool]:
        found, is_constant = self.__scope.find(name)
        if isinstance(found, _native.Scope):
            return Namespace(found, self.__outdated), True
        if self.__outdated and _native.origin(found) in self.__outdated:
            raise ModuleError(
                f"`{name}` was built again, and this process holds the earlier one, "
                "which cannot be unloaded: start Python again"
            )
        return found, is_constant

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __getitem__(self, name: str) -> Any:
        """What a C++ name stands for, such as `"Cell<int>"` or `"geo::Point"`."""
        return self.__find(name)[0]

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__") and name.endswith("__"):
            super().__setattr__(name, value)
        else:
            self.__scope.assign(name, value)

    def __dir__(self) -> list[str]:
        return self.__scope.names()

    def __repr__(self) -> str:
        return f"<C++ {type(self).__name__.lower()} {self.__name__} from {self.__file__!r}>"


class Library(Namespace):
    """The global namespace of one module."""

    __module__ = "metart"
    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return load, (self.__file__,)


libraries: dict[str, Library] = {}


def load(path: StrPath) -> Library:
    """Loads a module that `metagen -o NAME.so` made. Loading it again gives the same library."""
    return load_replacing(path, frozenset())


def load_replacing(path: StrPath, outdated: frozenset[str]) -> Library:
    """`outdated` are the files of its earlier builds, whose classes must not pass for its own."""
    scope = _native.load(os.fspath(path))
    return libraries.setdefault(scope.path, Library(scope, outdated))
