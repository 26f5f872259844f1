"""One table that is divided into numbered files."""

import re
from pathlib import Path

from kdc.errors import DataError
from kdc.readers import text

_NUMBER = re.compile(r"(\d+)")
_DIGEST = re.compile(r"-[0-9a-f]{16}(?=\.)")  # Some Hugging Face shards end in one of their own.
_TOTAL = re.compile(r"\d-of-(\d+)")


def in_order(folder: Path, tables: list[Path]) -> list[Path]:
    """The shards, if the names of a kind of table differ only in their numbers. Any other names are likely
    splits, and give nothing."""
    parts = {
        file: _NUMBER.split(_DIGEST.sub("", file.relative_to(folder).as_posix()))
        for file in tables
        if not file.name.startswith("_")  # Spark's and Arrow's bookkeeping.
    }
    kinds = {text.suffix(file) for file in parts if len(parts[file]) > 1}
    shards = [file for file in parts if text.suffix(file) in kinds]
    if len({tuple(parts[file][::2]) for file in shards}) != 1:
        return []
    for total in _TOTAL.findall(shards[0].name):
        if int(total) != len(shards):
            found = f"{len(shards):,} shards whose names say that there are {int(total):,}"
            raise DataError(folder, f"holds {found}; copy the whole set again, into an empty folder")
    return sorted(shards, key=lambda file: [int(number) for number in parts[file][1::2]])
