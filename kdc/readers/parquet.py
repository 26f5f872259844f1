"""Parquet files, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from kdc.errors import DataError
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, numbered, reading


def rows(path: Path, columns: Columns) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            # Without a buffer, a row group's columns are read whole, and a file may have only one group.
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            names = file.schema_arrow.names
            if "text" in columns.fields_in(names) and "messages" not in names:
                names = [name for name in names if columns.fields_in([name])]  # Not images or vectors.
            if repeated := {name for name in names if names.count(name) > 1}:
                raise DataError(path, f"has two columns named {min(repeated)!r}; rename or remove one")
            classes = _classes(path, file.schema_arrow.metadata or {})
            batches = file.iter_batches(batch_size=4096, columns=names, use_threads=False)
            yield from numbered(row for batch in batches for row in _spelled(batch, columns, classes))
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DataError(path, f"cannot be read as Parquet ({error}); write or copy it again") from None


def _classes(path: Path, metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Hugging Face stores a column of labels as numbers, and their names in the file's metadata."""
    with reading(path, None, "a Hugging Face data set"):
        features = orjson.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features") or {}
        named = {column: kind for column, kind in features.items() if "names" in kind}
        return {column: dict(enumerate(kind["names"])) for column, kind in named.items()}


def _spelled(batch: Any, columns: Columns, classes: dict[str, dict[int, str]]) -> list[dict[str, Any]]:
    """Rows with names for class numbers, of which -1 is no label, and text for what Hive stores as bytes."""
    import pyarrow

    for index, field in enumerate(batch.schema):
        if field.name in classes and pyarrow.types.is_integer(field.type):
            names = map(classes[field.name].get, batch[index].to_pylist())
            batch = batch.set_column(index, field.name, pyarrow.array(names, pyarrow.string()))
        elif pyarrow.types.is_binary(field.type) and columns.fields_in([field.name]):
            batch = batch.set_column(index, field.name, batch[index].cast(pyarrow.string()))
    return batch.to_pylist()
