"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kdc.errors import KdcError

_DRAFT = ".kdc-draft-"
_GRACE = 60  # Seconds in which a new draft is left alone, as its writer may not have locked it yet.


def model_path(name: str | os.PathLike[str]) -> Path:
    """The path that a model is to be saved at."""
    if (path := Path(name)).suffix != ".keras":
        raise KdcError(f"{path}: a model's file name must end in .keras")
    return path


def lock(folder: Path, wait: bool = True) -> Any:
    """A lock on a folder, which ends with its process however that ends."""
    from filelock import FileLock  # It is slow to import.

    return FileLock(folder / ".lock", blocking=wait)


def sweep_drafts(folder: Path, grace: float = _GRACE) -> None:
    """Remove the drafts that killed writers left. A folder's only writer needs no `grace`."""
    for old in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError):  # It is in use, gone, or another user's.
            if time.time() - old.stat().st_mtime >= grace:
                with lock(old, wait=False):
                    shutil.rmtree(old)


@contextmanager
def draft_folder(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target`, from which a rename is atomic. Those of killed writers are removed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    sweep_drafts(target.parent)
    with (
        tempfile.TemporaryDirectory(dir=target.parent, prefix=_DRAFT, ignore_cleanup_errors=True) as folder,
        lock(Path(folder)),
    ):
        yield Path(folder)


def flush(path: Path) -> None:
    """Make sure that a file, or a folder and all in it, is on the disk."""
    for each in (path, *path.rglob("*")):
        sync(each)


def sync(path: Path) -> None:
    """Make sure that a file's bytes, or a folder's names, are on the disk."""
    if path.is_dir() and os.name == "nt":  # Windows opens no folders.
        return
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path, which takes the place of `path` only if the block ends well."""
    target = Path(path).resolve()
    with draft_folder(target) as folder:
        yield (draft := folder / target.name)
        flush(draft)
        draft.replace(target)
        sync(target.parent)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
