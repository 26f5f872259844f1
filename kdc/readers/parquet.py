"""Parquet files, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

from kdc.errors import DataError
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, numbered


def rows(path: Path, columns: Columns) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            names = file.schema_arrow.names
            if "text" in columns.fields_in(names) and "messages" not in names:
                names = [name for name in names if columns.fields_in([name])]  # Not images or vectors.
            batches = file.iter_batches(batch_size=4096, columns=names, use_threads=False)
            yield from numbered(row for batch in batches for row in batch.to_pylist())
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DataError(path, f"cannot be read as Parquet ({error}); write or copy it again") from None
