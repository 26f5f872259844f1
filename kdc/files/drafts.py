"""Writing a file whole or not at all.

A file or a version is written in a private, hidden `.kdc-draft-*` folder, flushed to the disk, and renamed
into place. After a kill or a full disk there is the old state or the new. That needs a file system with an
atomic rename and file locks. A killed writer's draft is removed by the next write to that folder, once it is
a minute old.

Missing parent folders are made, and removed again if the write fails. A replaced file keeps its mode, and its
owner and group where you may set them. If the group cannot be kept, the new group gets no access. A symbolic
link is written through.
"""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kdc.files.outputs import DRAFT, Name, check_kind, local_path

_GRACE = 60  # Seconds in which a new draft is left alone, as its writer may not have locked it yet.


def lock(folder: Path, wait: bool = True) -> Any:
    """A lock on a folder, which ends with its process however that ends."""
    from filelock import FileLock  # It is slow to import.

    return FileLock(folder / ".lock", blocking=wait)


def sweep_drafts(folder: Path, grace: float = _GRACE) -> None:
    """Remove the drafts that killed writers left. A folder's only writer needs no `grace`."""
    for old in folder.glob(f"{DRAFT}*"):
        with suppress(OSError):  # It is in use, gone, or another user's.
            if time.time() - old.stat().st_mtime >= grace:
                with lock(old, wait=False):
                    shutil.rmtree(old)


@contextmanager
def draft_folder(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target`, from which a rename is atomic. Only its owner can enter it.

    Those of killed writers are removed, and so are the parents made for it, if they stay empty.
    """
    target = local_path(target)
    missing = [parent for parent in target.parents if not parent.exists()]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        sweep_drafts(target.parent)
        with (
            tempfile.TemporaryDirectory(
                dir=target.parent, prefix=DRAFT, ignore_cleanup_errors=True
            ) as folder,
            lock(Path(folder)),
        ):
            yield Path(folder)
    finally:
        for parent in missing:
            with suppress(OSError):
                parent.rmdir()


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
def replacing(path: Name) -> Iterator[Path]:
    """Yield a draft path, which takes the place and the permissions of `path` only if the block ends well."""
    check_kind(path := local_path(path))
    target = path.resolve()
    with draft_folder(target) as folder:
        yield (draft := folder / path.name)
        flush(draft)
        if target.exists():
            _copy_permissions(target, draft)
        draft.replace(target)
        sync(target.parent)


def _copy_permissions(old: Path, new: Path) -> None:
    """Keep the mode and the access list, and the group and the owner as far as this user may set them."""
    wanted = old.stat()
    with suppress(OSError):  # Some file systems have no modes.
        shutil.copystat(old, new)
        os.utime(new)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, -1, wanted.st_gid)
            os.chown(new, wanted.st_uid, -1)
    if new.stat().st_gid != wanted.st_gid:  # Another group must not gain what the old one had.
        new.chmod(wanted.st_mode & ~stat.S_IRWXG)


def write_text(path: Name, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
