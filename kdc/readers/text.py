"""A file, a gzipped file or stdin, as text.

Text is UTF-8, or UTF-16 with a byte-order mark, with any line ends. Other encodings are not guessed. One that
is named applies to all of a command's inputs, and a file's byte-order mark overrides it.
"""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import webencodings

from kdc.errors import DataError, KdcError
from kdc.limits import MAX_LINE, MAX_PACKING, MAX_UNPACKED

STDIN = Path("<stdin>")

_Item = TypeVar("_Item")
OTHER_ENCODING = (
    'save the file as UTF-8 (in Excel, "CSV UTF-8"), or name its encoding, '
    'as with --encoding cp1252 (in Python, encoding="cp1252")'
)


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


def codec(encoding: str) -> codecs.CodecInfo:
    try:
        "".encode(encoding)  # Python also has codecs that give no text, such as base64.
    except (LookupError, ValueError):
        raise KdcError(f"there is no encoding {encoding!r}; give one such as cp1252 or shift_jis") from None
    return codecs.lookup(encoding)


def pieces(path: Path, encoding: str | None = None, *, lenient: bool = False) -> Iterator[str]:
    """The text as it arrives, with every line end as `\\n`. A byte-order mark overrides the encoding.

    With `lenient`, a byte that cannot be decoded becomes U+FFFD, and a carriage return is left as it is.
    """
    name, errors, line = encoding or "UTF-8", "replace" if lenient else "strict", 1
    fallback = webencodings.Encoding(name, codec(name))
    with _opened(path) as stream:
        chunk = stream.read(2**16)
        decoder: Any = webencodings.IncrementalDecoder(fallback, errors)
        if len(chunk) < 3 and chunk.endswith(
            b"\n"
        ):  # That one would wait for three bytes, to look for a mark.
            decoder = fallback.codec_info.incrementaldecoder(errors)
        if not lenient:
            decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        try:
            while chunk:
                piece = decoder.decode(chunk)
                if line == 1 and "\0" in piece[:4] and not lenient:
                    raise UnicodeError("UTF-16 without its mark passes for UTF-8")
                line += piece.count("\n")
                yield piece
                chunk = stream.read(2**16)
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            line += error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
            raise DataError(path, f"is not {name} text; {OTHER_ENCODING}", line) from None


def lines(path: Path, encoding: str | None = None, *, lenient: bool = False) -> Iterator[str]:
    """Each line as soon as it is whole, without its end or the byte-order mark that a joined file brings."""
    rest = io.StringIO()
    for piece in pieces(path, encoding, lenient=lenient):
        first, *others = piece.replace("\n\ufeff", "\n").split("\n")
        rest.write(first)
        if rest.tell() > MAX_LINE:
            raise DataError(path, f"has a line past the limit of {MAX_LINE:,} characters; divide it")
        if others:
            yield rest.getvalue().lstrip("\ufeff")
            yield from others[:-1]
            rest = io.StringIO()
            rest.write(others[-1])
    if last := rest.getvalue().lstrip("\ufeff"):
        yield last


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
