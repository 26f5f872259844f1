"""Telling whether data is the same as before."""

from collections.abc import Iterable
from hashlib import file_digest, sha256
from os import PathLike
from pathlib import Path


def fingerprint(rows: Iterable[object]) -> str:
    """A digest of records and their order, whatever file or format they came from."""
    digest = sha256()
    for row in rows:
        digest.update(repr(row).encode())
    return digest.hexdigest()


def file_fingerprint(path: str | PathLike[str]) -> str:
    with Path(path).open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
