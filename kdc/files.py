"""Writing a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_folder(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target`, from which a rename is atomic."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".kdc-") as folder:
        yield Path(folder)


def flush(path: Path) -> None:
    """Make sure that a file, or each file in a folder, is on the disk."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as written:
            os.fsync(written.fileno())


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` only if the block ends well."""
    target = Path(path).resolve()
    with draft_folder(target) as folder:
        yield (draft := folder / target.name)
        flush(draft)
        draft.replace(target)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
