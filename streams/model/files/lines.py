"""A file becomes lines of UTF-8, whatever its compression and encoding, in a bounded amount of memory."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any

from streams.model.base import limits

_GZIP_MAGIC = b"\x1f\x8b"
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class TooLarge(OSError):
    """The message names the limit."""


def open_lines(name: str, stack: ExitStack) -> Iterator[bytes]:
    """Compression and encoding are told from the content, so that they work in a pipe too."""
    source = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))  # noqa: SIM115
    stream = source if isinstance(source, io.BufferedReader) else io.BufferedReader(io.BytesIO(source.read()))
    if stream.peek(2).startswith(_GZIP_MAGIC):
        stream = io.BufferedReader(_Decompressed(stream))
    longest = limits.MOST_DOCUMENT_BYTES + 1
    if stream.peek(2).startswith(_UTF_16_MARKS):  # as PowerShell redirects output
        text = io.TextIOWrapper(stream, "utf-16", errors="replace")  # a last character may be cut in half
        stack.callback(text.detach)
        return _whole_lines(map(str.encode, iter(partial(text.readline, longest), "")))
    lines = _whole_lines(iter(partial(stream.readline, longest), b""))
    return chain([next(lines, b"").removeprefix(codecs.BOM_UTF8)], lines)


def join_lines(lines: Iterable[bytes]) -> bytes:
    content = io.BytesIO()
    for line in lines:
        content.write(line)
        _check_size(content.tell())
    return content.getvalue()


def _whole_lines(lines: Iterator[bytes]) -> Iterator[bytes]:
    for line in lines:
        _check_size(len(line))
        yield line


def _check_size(size_bytes: int) -> None:
    if size_bytes > limits.MOST_DOCUMENT_BYTES:
        most = limits.format_size(limits.MOST_DOCUMENT_BYTES)
        raise TooLarge(f"a line, or a file that is not JSON Lines, must be at most {most}; write one object a line")


class _Counted(io.RawIOBase):
    """Counts what is read, since a pipe cannot tell its position."""

    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream
        self.read_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto1(buffer)
        self.read_bytes += size
        return size


class _Decompressed(_Counted):
    def __init__(self, compressed: io.BufferedIOBase) -> None:
        self._compressed = _Counted(compressed)
        super().__init__(gzip.GzipFile(fileobj=self._compressed, mode="rb"))

    def readinto(self, buffer: Any) -> int:
        size = super().readinto(buffer)
        if self.read_bytes > max(limits.GZIP_RATIO_FROM_BYTES, limits.MOST_GZIP_RATIO * self._compressed.read_bytes):
            raise TooLarge(f"must decompress to at most {limits.MOST_GZIP_RATIO} times its size; gunzip it first")
        return size
