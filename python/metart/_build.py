"""`metart.build`: runs metagen, unless the cache holds a module made from the same inputs.

A cache entry is a folder, named for the request. Its manifest lists each file that metagen read.
Invariant: a module never changes once it is in place, since another process may be running it.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shlex
import shutil
import time

from . import _native
from ._errors import BuildError
from ._library import Library, load_replacing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from _typeshed import StrPath

    Paths = StrPath | Iterable[StrPath]

_ENVIRONMENT = (
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CXX",
    "CXXFLAGS",
    "LDFLAGS",
    "LIBCLANG_PATH",
    "LIBRARY_PATH",
)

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

    headers: files, folders, or names on the include path.
    libraries: names, as for `-l`, or paths of `.so`, `.a` and `.o` files.
    config: a `class.cfg`.
    flags: further arguments of metagen, such as what `pkg-config --cflags --libs` prints.
    name: the module's name; by default, that of the first header.
    """
    inputs = [_absolute_if_present(header) for header in _listed(headers)]
    if not inputs:
        raise BuildError("no header is given")
    arguments = [
        *inputs,
        *(f"-I{os.path.abspath(folder)}" for folder in _listed(include_dirs)),
        *(f"-L{os.path.abspath(folder)}" for folder in _listed(library_dirs)),
        *(_library_flag(library) for library in _listed(libraries)),
        *([] if config is None else [f"--config={os.path.abspath(config)}"]),
        *(shlex.split(flags) if isinstance(flags, str) else map(os.fspath, flags)),
    ]
    name = re.sub(r"\W", "_", name or os.path.basename(inputs[0]).partition(".")[0], flags=re.ASCII)
    # Only `flags` may hold relative paths.
    request = [arguments, os.getcwd() if flags else "", _listings(inputs), _tools()]
    entry = os.path.join(_cache_folder(), f"{name}-{_digest(json.dumps(request).encode())}")
    path = _cached(entry) or _build_once(entry, name, arguments)
    builds = _loaded.setdefault(entry, set())
    library = load_replacing(path, frozenset(builds - {path}))
    builds.add(path)
    return library


def _listed(paths: Paths) -> list[str]:
    several = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in several]


def _absolute_if_present(path: str) -> str:
    return os.path.abspath(path) if os.path.exists(path) else path


def _library_flag(library: str) -> str:
    is_file = os.sep in library or re.search(r"\.(a|o|so(\.\d+)*)$", library)
    return f"--library={os.path.abspath(library)}" if is_file else f"-l{library}"


def _listings(inputs: list[str]) -> list[tuple[str, list[str]]]:
    """A header that is added to a folder is read by no earlier build."""
    return sorted((folder, sorted(files)) for top in inputs for folder, _, files in os.walk(top))


def _tools() -> list[object]:
    words = shlex.split(os.environ.get("CXX") or "c++")
    programs = [_native.__file__, *filter(None, map(shutil.which, words))]
    return [*map(_stamp, programs), *map(os.environ.get, _ENVIRONMENT)]


def _cache_folder() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.environ.get("METART_CACHE") or os.path.join(caches, "metart"))


def _stamp(path: str) -> list[int]:
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return _digest(file.read())


def _cached(entry: str) -> str | None:
    try:
        with open(os.path.join(entry, "manifest.json"), encoding="ascii") as file:
            module, inputs = json.load(file)
        path = os.path.join(entry, module)
        is_fresh = all(
            _stamp(name) == stamp or _file_digest(name) == digest for name, stamp, digest in inputs
        )
    except (OSError, ValueError):
        return None
    return path if is_fresh and os.path.exists(path) else None


def _build_once(entry: str, name: str, arguments: list[str]) -> str:
    """Of the processes that want one entry, the first builds and the others wait for it."""
    try:
        os.makedirs(entry, exist_ok=True)
        with open(os.path.join(entry, "lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return _cached(entry) or _build(entry, name, arguments)
    except OSError as error:
        raise BuildError(f"cannot build in {entry}: {error}; METART_CACHE can move it") from error


def _build(entry: str, name: str, arguments: list[str]) -> str:
    import subprocess
    import tempfile

    from ._commands import launcher

    with tempfile.TemporaryDirectory(dir=entry, prefix="draft-") as drafts:
        module, depfile, manifest = (os.path.join(drafts, it) for it in (f"{name}.so", "d", "m"))
        started = time.time_ns()
        command = [*launcher("metagen"), "-o", module, "--depfile", depfile, *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode != 0:
            said = (done.stdout + done.stderr).decode(errors="replace").rstrip()
            raise BuildError(f"metagen failed:\n{said or f'exit code {done.returncode}'}")

        inputs = [(path, _stamp(path), _file_digest(path)) for path in _prerequisites(depfile)]
        final = os.path.join(_file_digest(module), f"{name}.so")
        os.makedirs(os.path.join(entry, os.path.dirname(final)), exist_ok=True)
        os.replace(module, os.path.join(entry, final))
        # A file that changed meanwhile may have been read before the change.
        if all(stamp[-1] < started for _, stamp, _ in inputs):
            with open(manifest, "w", encoding="ascii") as file:
                json.dump([final, inputs], file)
            os.replace(manifest, os.path.join(entry, "manifest.json"))
    return os.path.join(entry, final)


def _prerequisites(depfile: str) -> list[str]:
    with open(depfile, "rb") as file:
        rule = os.fsdecode(file.read()).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\.|[^ \t\\])+", rule)
    return [os.path.abspath(re.sub(r"\\([ #:\\])|\$(\$)", r"\1\2", word)) for word in words[1:]]
