"""A file, a gzipped file or stdin, as text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar, cast

import webencodings

from kdc.errors import DataError
from kdc.limits import MAX_LINE, MAX_PACKING, MAX_UNPACKED

STDIN = Path("<stdin>")

_Item = TypeVar("_Item")
_NOT_TEXT = 'is not UTF-8 text; save the file as UTF-8 (in Excel, "CSV UTF-8")'


def suffix(path: Path) -> str:
    """The extension that tells the format: `.csv` for `Data.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _most_unpacked(path: Path) -> int:
    return max(MAX_UNPACKED, MAX_PACKING * path.stat().st_size)


def check_unpacked(path: Path, size: int) -> None:
    if size > _most_unpacked(path):
        limit = f"{MAX_UNPACKED // 2**20:,} MiB, and to over {MAX_PACKING} times its size"
        raise DataError(path, f"unpacks to more than the limit of {limit}; unpack or divide it first")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    if path == STDIN:
        # Past its buffer, whose lock would abort Python's exit while a thread still waits for a line.
        yield getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    elif path.suffix.lower() == ".gz":
        try:
            with gzip.open(path) as stream:
                check_unpacked(path, stream.seek(_most_unpacked(path) + 1))
                stream.seek(0)
                yield stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(path, f"is not a whole gzip file ({error}); copy or compress it again") from None
    else:
        with path.open("rb", buffering=0) as stream:  # So a read from a pipe takes what is there.
            yield stream


def pieces(path: Path) -> Iterator[str]:
    """The text as it arrives: UTF-8, or what its byte-order mark says, with every line end as `\\n`."""
    decoder = cast(codecs.IncrementalDecoder, webencodings.IncrementalDecoder("utf-8", errors="strict"))
    newlines, line = io.IncrementalNewlineDecoder(decoder, translate=True), 1
    with _opened(path) as stream:
        try:
            chunk = stream.read(2**16)
            if chunk and chunk.isascii():  # Or the decoder would wait for three bytes, to look for a mark.
                newlines.decode(codecs.BOM_UTF8)
            while chunk:
                piece = newlines.decode(chunk)
                if line == 1 and "\0" in piece[:4]:  # UTF-16 without its mark passes for UTF-8.
                    raise DataError(path, _NOT_TEXT, line)
                line += piece.count("\n")
                yield piece
                chunk = stream.read(2**16)
            yield newlines.decode(b"", final=True)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise DataError(path, _NOT_TEXT, line) from None


def lines(path: Path) -> Iterator[str]:
    """Each line without its end, as soon as it is whole."""
    rest = io.StringIO()
    for piece in pieces(path):
        first, *others = piece.split("\n")
        rest.write(first)
        if rest.tell() > MAX_LINE:
            raise DataError(path, f"has a line past the limit of {MAX_LINE:,} characters; divide it")
        if others:
            yield rest.getvalue()
            yield from others[:-1]
            rest = io.StringIO()
            rest.write(others[-1])
    if rest.tell():
        yield rest.getvalue()


def head(items: Iterable[_Item], count: int) -> tuple[list[_Item], Iterator[_Item]]:
    """The first few items, and all the items still to be read."""
    rest = iter(items)
    first = list(islice(rest, count))
    return first, chain(first, rest)


def first_line(text: Iterable[str]) -> tuple[str, Iterator[str]]:
    """The first line that is not blank, and all the lines still to be read."""
    rest, blanks = iter(text), 0
    for line in rest:
        if line.strip():
            return line.lstrip(), chain([""] * blanks, [line], rest)
        blanks += 1
    return "", iter([""] * blanks)
