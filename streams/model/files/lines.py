"""A file becomes lines of UTF-8, whatever its compression, encoding and line ends, in a bounded amount of memory."""

import codecs
import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, TextIO

from streams.model.base import limits

_GZIP_MAGIC = b"\x1f\x8b"
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_KEEP_BAD_BYTES = "surrogateescape"  # so that they spoil their own line, and not the whole file


class TooLarge(OSError):
    """The message names the limit."""


def open_lines(name: str, stack: ExitStack) -> Iterator[bytes]:
    """Gzip and UTF-16 are told by their first two bytes, so that they work in a pipe too."""
    source = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))  # noqa: SIM115
    stream = source if isinstance(source, io.BufferedReader) else io.BufferedReader(io.BytesIO(source.read()))
    if stream.peek(2).startswith(_GZIP_MAGIC):
        stream = io.BufferedReader(_Decompressed(stream))
    if stream.peek(2).startswith(_UTF_16_MARKS):  # as PowerShell redirects output
        text = io.TextIOWrapper(stream, "utf-16", "replace")  # a last character may be cut in half
    else:
        text = io.TextIOWrapper(stream, "utf-8-sig", _KEEP_BAD_BYTES)
    stack.callback(_detach, text)
    return read_lines(text)


def read_lines(text: TextIO) -> Iterator[bytes]:
    while line := text.readline(limits.MOST_DOCUMENT_BYTES + 1).encode(errors=_KEEP_BAD_BYTES):
        _check_size(len(line))
        yield line


def join_lines(lines: Iterable[bytes]) -> bytes:
    content = io.BytesIO()
    for line in lines:
        content.write(line)
        _check_size(content.tell())
    return content.getvalue()


def _detach(text: io.TextIOWrapper) -> None:
    """Otherwise the wrapper would close standard input as it goes."""
    if not text.closed:
        text.detach()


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
