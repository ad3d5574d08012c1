"""`metart.build`: the runtime's cache makes the module, or has it already."""

from __future__ import annotations

import os
import sys

from . import _native
from ._library import Library, load_replacing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from _typeshed import StrPath

    Paths = StrPath | Iterable[StrPath]

# The builds of each cache entry that this process has loaded.
_loaded: dict[str, set[str]] = {}


def build(
    headers: Paths,
    libraries: Paths = (),
    config: StrPath | None = None,
    *,
    include_dirs: Paths = (),
    library_dirs: Paths = (),
    flags: str | Iterable[str] = (),
    name: str | None = None,
) -> Library:
    """Generates, compiles and loads the module for some headers, or takes it from the cache.

    Its templates are instantiated as they are first used.

    headers: files, folders, or names on the include path.
    libraries: names, as for `-l`, or paths of `.so`, `.a` and `.o` files.
    config: a `class.cfg`.
    flags: further arguments of metagen, such as what `pkg-config --cflags --libs` prints.
    name: the module's name; by default, that of the first header.
    """
    if isinstance(flags, str):
        import shlex

        flags = shlex.split(flags)
    arguments = [
        *(f"-I{os.path.abspath(folder)}" for folder in _listed(include_dirs)),
        *(f"-L{os.path.abspath(folder)}" for folder in _listed(library_dirs)),
        *map(os.fspath, flags),
    ]
    path = _native.build(
        _listed(headers), _listed(libraries), config, arguments, name, launcher("metagen")
    )
    builds = _loaded.setdefault(os.path.dirname(os.path.dirname(path)), set())
    library = load_replacing(path, frozenset(builds - {path}))
    builds.add(path)
    return library


def _listed(paths: Paths) -> list[str]:
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in several]


def launcher(command: str) -> list[str]:
    """How to start one of the wheel's commands in another process, whatever the folder and PATH."""
    packages = os.path.dirname(os.path.dirname(__file__))
    script = f"import sys; sys.path.append({packages!a}); import metart.__main__"
    return [sys.executable, "-I", "-S", "-c", script, command]
