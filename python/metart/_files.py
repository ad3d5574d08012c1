"""A Python file as what lies behind a `std::istream` or a `std::ostream`."""

from __future__ import annotations

import codecs
import io
import weakref
from typing import Any

_ERRORS = "surrogateescape"

# What C++ has read ahead from a file that cannot seek. The next call gets it first.
_left_over: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()


def _can(file: Any, method: str, question: str) -> bool:
    return hasattr(file, method) and getattr(file, question, lambda: True)()


def abilities(file: Any) -> tuple[bool, bool]:
    """Whether it can be read, and written."""
    return _can(file, "read", "readable"), _can(file, "write", "writable")


class Channel:
    """Moves bytes. A text file gives and gets them as UTF-8."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.failure: BaseException | None = None
        self._is_text = isinstance(file, io.TextIOBase) or hasattr(file, "encoding")
        self._can_seek = hasattr(file, "seekable") and file.seekable()
        self._decoder = codecs.getincrementaldecoder("utf-8")(_ERRORS)
        self._has_written = False
        # The last piece that was read, how much of it C++ has been given, and where it began.
        self._piece, self._given, self._start = b"", 0, None

    def write(self, data: bytes) -> None:
        self._has_written = True
        if self._is_text:
            self.file.write(self._decoder.decode(data))
            return
        while (count := self.file.write(data)) is not None and 0 < count < len(data):
            data = data[count:]

    def flush(self) -> None:
        if self._has_written and hasattr(self.file, "flush"):
            self.file.flush()
        self._has_written = False

    def read(self, size: int) -> bytes:
        if self._given == len(self._piece):
            self._piece, self._given = self._next_piece(size), 0
        data = self._piece[self._given : self._given + size]
        self._given += len(data)
        return data

    def _next_piece(self, size: int) -> bytes:
        if self._can_seek:
            self._start = self.file.tell()
        elif self.file in _left_over:
            return _left_over.pop(self.file)
        # A pipe may have no more than a line to give for now.
        piece = (
            self.file.read if self._can_seek else getattr(self.file, "readline", self.file.read)
        )(size)
        return piece.encode(errors=_ERRORS) if isinstance(piece, str) else bytes(piece or b"")

    def unread(self, count: int) -> None:
        used = max(self._given - count, 0)
        piece, self._piece, self._given = self._piece, b"", 0
        if not self._can_seek:
            _left_over[self.file] = piece[used:]
        else:
            self.file.seek(self._start)
            self.file.read(len(piece[:used].decode(errors=_ERRORS)) if self._is_text else used)

    def seek(self, offset: int, whence: int) -> int:
        if not self._can_seek:
            return -1
        if self._given < len(self._piece):
            self.unread(0)
        if self._is_text and offset and whence:
            offset, whence = self.file.seek(0, whence) + offset, 0
        position: int = self.file.seek(offset, whence)
        return position

    def finish(self) -> None:
        """Ends a call, and raises what the file raised during it."""
        failure, self.failure = self.failure, None
        if failure:
            raise failure
        if self._given < len(self._piece):
            self.unread(0)
        self.flush()
