"""A folder of numbered versions, as TF Serving watches it. A version appears in one rename."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kdc.errors import KdcError
from kdc.files import check_output, draft_folder, flush, sync
from kdc.files.outputs import Name

METADATA = Path("assets.extra", "kdc.json")
LITERT_METADATA = "kdc.json"
_GRAPH = "saved_model.pb"
_EXPORTED = re.compile(
    r"(saved_model|fingerprint)\.pb|variables|assets(\.extra)?|(kdc|tokenizer)\.json|\w+\.tflite"
)


def latest(directory: Path) -> Path | None:
    """The version that TF Serving serves. It ignores names that are not numbers."""
    return next(iter(_newest_first(directory)), None)


def _newest_first(directory: Path) -> list[Path]:
    numbered = [path for path in directory.glob("[0-9]*") if path.name.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name), reverse=True)


def check_directory(name: Name, model: str | None = None) -> Path:
    """Return a folder of versions, if it can take another. `model` is the name of that version's class."""
    directory = check_output(name, folder=True)
    for folder in (resolved := directory.resolve(), *resolved.parents):
        # A new number beside versions would be served as the latest of them.
        beside = _newest_first(folder.parent) if folder.name.isdecimal() else []
        if any(map(_is_saved_model, [folder, *beside])):
            raise KdcError(
                f"{directory} is a version or inside one; name the folder of versions, as in {folder.parent}"
            )
    if (directory / LITERT_METADATA).exists():
        raise KdcError(f"{directory} is a LiteRT export; name another folder")
    if model and (served := _served_model(directory)) not in (None, model):
        raise KdcError(
            f"{directory} holds versions of a {served}, not a {model}; give each model its own folder"
        )
    return directory


def check_export(name: Name, model: str | None) -> Path:
    """Return the path of one export, which only an earlier one of kdc's may hold.

    `model` is the name of a SavedModel's class, and None for a LiteRT folder, which is no version.
    """
    target = check_output(name, folder=True).resolve()
    if model is None and target.name.isdecimal() and any(map(_is_saved_model, _newest_first(target.parent))):
        raise KdcError(f"TF Serving would take {name} for a version; give a LiteRT export its own folder")
    check_directory(target.parent, model if target.name.isdecimal() else None)
    names = [each.name for each in target.glob("*")]
    is_export = any((target / each).exists() for each in (METADATA, LITERT_METADATA))
    if names and not (is_export and all(map(_EXPORTED.fullmatch, names))):
        raise KdcError(f"{name} holds other files; name a new folder, or add a version with `kdc.export`")
    return target


def _is_saved_model(folder: Path) -> bool:
    return os.path.exists(folder / _GRAPH)  # noqa: PTH110, as pathlib's fails on another user's folder


def _served_model(directory: Path) -> str | None:
    """The class of the latest version that is not damaged."""
    for version in filter(_is_saved_model, _newest_first(directory)):
        if not (version / METADATA).exists():
            return "model that kdc did not export"
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads((version / METADATA).read_bytes())["model"])
    return None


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
