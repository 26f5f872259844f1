"""Zip files, which Slack exports, Dialogflow agents and Excel workbooks all are."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kdc.errors import DataError
from kdc.readers.text import check_unpacked


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """No member is read past its stated size, so the stated sizes are what the limit is held against."""
    try:
        with zipfile.ZipFile(path, metadata_encoding="utf-8") as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()))
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        problem = f"is damaged, locked or not a {path.suffix} file ({error}); save it again with no password"
        raise DataError(path, problem) from None


def members(path: Path, archive: zipfile.ZipFile) -> dict[Path, str]:
    """Each file's name in the archive, by the path that it would have if the archive were a folder."""
    files = {path / name.replace("\\", "/").lstrip("/"): name for name in archive.namelist()}
    return {file: name for file, name in files.items() if not file.name.startswith("._")}  # macOS adds those.
