"""Parquet files, a batch at a time.

The extension is `.parquet` or `.pq`. The class numbers of a Hugging Face data set become their names, also in
lists.
"""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from kdc.errors import DataError
from kdc.readers import json_files
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, numbered, reading

_DATA_SET = "a Hugging Face data set"


def rows(path: Path, columns: Columns) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            # Without a buffer, a row group's columns are read whole, and a file may have only one group.
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            names = file.schema_arrow.names
            if columns.required in columns.fields_in(names) and "messages" not in names:
                names = [name for name in names if columns.fields_in([name])]  # Not images or vectors.
            if repeated := {name for name in names if names.count(name) > 1}:
                raise DataError(path, f"has two columns named {min(repeated)!r}; rename or remove one")
            features = _features(path, file.schema_arrow.metadata or {})
            batches = file.iter_batches(batch_size=4096, columns=names, use_threads=False)
            yield from numbered(row for batch in batches for row in _rows(path, batch, columns, features))
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise DataError(path, f"cannot be read as Parquet ({error}); write or copy it again") from None


def to_rows(table: Any, text_columns: Container[str] = ()) -> list[dict[str, Any]]:
    """The rows of an Arrow table or batch. In `text_columns`, bytes are text, as Hive stores it."""
    for index, field in enumerate(table.schema):
        if (kind := _python_type(field.type, field.name in text_columns)) != field.type:
            from pyarrow.compute import CastOptions

            column = table[index].cast(options=CastOptions(kind, allow_time_truncate=True))
            table = table.set_column(index, field.name, column)
    return table.to_pylist()


def _python_type(kind: Any, is_text: bool) -> Any:
    """The nearest type that Python has: its times stop at microseconds."""
    import pyarrow
    from pyarrow import types

    def inner(field: Any) -> Any:
        return field.with_type(_python_type(field.type, is_text))

    if types.is_struct(kind):
        return pyarrow.struct(map(inner, kind))
    if types.is_list(kind) or types.is_large_list(kind):
        return (pyarrow.list_ if types.is_list(kind) else pyarrow.large_list)(inner(kind.value_field))
    if getattr(kind, "unit", None) == "ns":
        if types.is_timestamp(kind):
            return pyarrow.timestamp("us", kind.tz)
        return pyarrow.time64("us") if types.is_time(kind) else pyarrow.duration("us")
    return (
        pyarrow.large_string() if is_text and (types.is_binary(kind) or types.is_large_binary(kind)) else kind
    )


def _features(path: Path, metadata: dict[bytes, bytes]) -> dict[str, Any]:
    """The columns that hold class numbers. Hugging Face keeps their names in the file's metadata."""
    with reading(path, None, _DATA_SET):
        info = json_files.parse(path, metadata.get(b"huggingface", b"{}").decode()).get("info", {})
        return {
            column: kind for column, kind in (info.get("features") or {}).items() if "'names'" in str(kind)
        }


def _rows(path: Path, batch: Any, columns: Columns, features: dict[str, Any]) -> list[dict[str, Any]]:
    rows = to_rows(batch, [name for name in batch.schema.names if columns.fields_in([name])])
    with reading(path, None, _DATA_SET):
        for column in features.keys() & batch.schema.names:
            for row in rows:
                row[column] = _named(row[column], features[column])
    return rows


def _named(value: Any, feature: Any) -> Any:
    """The value with names for its class numbers, also in lists and structs. -1 is no class."""
    if isinstance(feature, list):
        return _named(value, feature[0])
    if isinstance(feature.get("_type"), str) and "feature" in feature:  # A List, LargeList or Sequence.
        return _named(value, feature["feature"])
    if isinstance(value, list):
        return [_named(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _named(item, feature.get(key, {})) for key, item in value.items()}
    if type(value) is not int or "names" not in feature:
        return value
    return feature["names"][value] if 0 <= value < len(feature["names"]) else None
