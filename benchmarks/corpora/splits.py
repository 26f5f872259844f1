"""Dividing rows among splits, and the bytes of a split's file."""

import gzip
import json
import zlib

from kdc.errors import KdcError


def divide(rows, key, buckets):
    """Each row goes to the split that its key's CRC-32 picks from `buckets`, or nowhere for a `None`."""
    splits = {split: [] for split in buckets}
    for row in rows:
        splits[buckets[zlib.crc32(key(row).encode()) % len(buckets)]].append(row)
    splits.pop(None, None)
    return splits


def packed(*values):
    """Gzipped JSON, a line for each value. Equal values give equal bytes."""
    lines = "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)
    return gzip.compress(lines.encode(), compresslevel=6, mtime=0)


def split_files(splits):
    if empty := [split for split, rows in splits.items() if not rows]:
        raise KdcError(f"the source gives no rows for {', '.join(empty)}")
    return {f"{split}.jsonl.gz": packed(*rows) for split, rows in splits.items()}
