"""Telling whether data is the same as before."""

from collections.abc import Iterable
from hashlib import sha256


def fingerprint(rows: Iterable[object]) -> str:
    """A digest of records and their order, whatever file or format they came from."""
    digest = sha256()
    for row in rows:
        digest.update(repr(row).encode())
    return digest.hexdigest()
