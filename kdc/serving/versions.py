"""A folder of numbered versions, as TF Serving watches it. A version appears in one rename."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kdc.files import draft_folder, flush, sync


def latest(directory: Path) -> Path | None:
    """The version that TF Serving serves. It ignores names that are not numbers."""
    numbered = [path for path in directory.glob("[0-9]*") if path.name.isdecimal()]
    return max(numbered, key=lambda path: int(path.name), default=None)


@contextmanager
def draft_version(directory: Path) -> Iterator[Path]:
    """A hidden path to write a version to, which is removed unless it is published."""
    with draft_folder(directory / "1") as folder:
        yield folder / "draft"


def publish(draft: Path, directory: Path, after: Path | None) -> Path | None:
    """Make a draft the version that follows `after`. If that is no longer the latest, do nothing.

    Two writers that follow one version want one number, and a rename onto a full folder fails.
    """
    flush(draft)
    if latest(directory) != after:
        return None
    target = directory / str(int(after.name) + 1 if after else 1)
    try:
        draft.rename(target)
    except OSError:
        if target.exists():
            return None
        raise
    sync(directory)
    return target
