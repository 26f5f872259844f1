"""One table that is divided into numbered files.

They are JSON Lines, CSV, TSV or Parquet files whose paths differ only in their numbers, such as
`train-00000-of-00044.jsonl.gz`, `2026-03-01.json` or `day=9/0.csv`. They are read one at a time, in the order
of those numbers. Each CSV shard has its own header, and a conversation lies within one shard. Names that
start with `_` or `.` are passed over.

A folder is refused if it also holds another name of that format, such as `dev.jsonl.gz`, or lacks some of the
shards that `-of-00044` promises.
"""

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
