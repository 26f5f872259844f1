"""Refusing, before any work, an output that cannot be written or would destroy an input."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from kdc.errors import KdcError

Name = str | os.PathLike[str]

DRAFT = ".kdc-draft-"
PAGES = (".html", ".htm")


def local_path(name: Name) -> Path:
    """A path to write to, with `~` expanded. A URL is refused, as it would become a folder such as `gs:`."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111, as pathlib's fails on a name such as ~draft.keras
    for part in (path, *path.parents):  # `Path` has dropped a slash, and a folder may have been put in front.
        if len(part.name) > 2 and part.name.endswith(":") and not (part.is_absolute() and part.exists()):
            raise KdcError(
                f"{name}: kdc cannot write to {part.name}// addresses; "
                "write to a local path and upload the result, or mount the storage as a folder"
            )
        if part.name == ".." and not part.exists():  # What it leads to could not be checked.
            raise KdcError(f"{name}: there is no folder {part.parent}; leave it out of the path")
    return path


def model_path(name: Name) -> Path:
    """The path that a model is to be saved at."""
    if (path := local_path(name)).suffix != ".keras":
        raise KdcError(f"{path}: a model is a file whose name ends in .keras")
    return path


def check_kind(path: Path, *, folder: bool = False) -> None:
    """Refuse to put a file in the place of a folder, a pipe or a device, or a folder in that of a file."""
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        found = "a folder" if path.is_dir() else "a file" if path.is_file() else "a pipe, socket or device"
        raise KdcError(f"{path} is {found}; name a {'folder' if folder else 'regular file'} to write")


def check_output(path: Name, inputs: Iterable[Name | None] = (), *, folder: bool = False) -> Path:
    """Return the path to write to, if it is of the right kind, no input, and writable. Nothing is left there.

    Args:
        path: A file, or with `folder` a folder. Neither it nor its parents need exist.
        inputs: All that the work reads: files, folders, `-` and `tfds:` names. `None` is skipped.
    """
    output = local_path(path)
    if str(output) == "-":
        raise KdcError("- does not stand for stdout here; name a path to write")
    try:
        check_kind(output, folder=folder)
        if output.exists():
            _check_unused(output, inputs)
        _try_writing(output, folder)
    except OSError as error:
        raise KdcError(f"{output} cannot be written ({error.strerror}); choose another path") from None
    return output


def _check_unused(output: Path, inputs: Iterable[Name | None]) -> None:
    """Files are compared by identity, which no spelling or link changes."""
    for source in (os.fspath(each) for each in inputs if each):
        if any(_same(output, file) for file in _files_read(source)):
            shown = "on stdin" if source == "-" else source
            raise KdcError(f"{output} would overwrite the input {shown}; choose another output")
    if _same(output, sys.stdout):
        raise KdcError(f"{output} is also where stdout goes; choose another output")


def _files_read(source: str) -> Iterator[Path | IO[Any]]:
    """All that reading a source may open."""
    if source == "-":
        yield sys.stdin
    elif name := source.partition("@")[2] if source.startswith("tfds:") else source:
        yield (path := Path(os.path.expanduser(name)))  # noqa: PTH111
        yield from path.parent.glob("*.annotation.txt")
        # Models and pages are never read from a folder, so they may be kept beside its data.
        yield from (file for file in path.rglob("*") if _is_data(file))


def _is_data(file: Path) -> bool:
    return file.suffix.lower() not in (".keras", *PAGES) and file.is_file()


def _same(output: Path, other: Path | IO[Any]) -> bool:
    with suppress(OSError, ValueError, AttributeError):  # It is missing, closed, or a stream with no file.
        return os.path.samestat(
            output.stat(), other.stat() if isinstance(other, Path) else os.fstat(other.fileno())
        )
    return False


def _try_writing(output: Path, folder: bool) -> None:
    """Make the missing names in a temporary folder. Permissions alone do not tell what a disk will refuse."""
    target = Path(os.path.realpath(output))
    with suppress(FileNotFoundError):
        if folder:
            target.stat()  # It fails on a loop of links.
            target /= "file"
        elif target.stat() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
    nearest = next(parent for parent in target.parents if parent.exists())
    with tempfile.TemporaryDirectory(dir=nearest, prefix=DRAFT) as trial:
        Path(trial, target.relative_to(nearest)).mkdir(parents=True)
