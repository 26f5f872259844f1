"""Writing a model as a SavedModel, and opening one."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorflow as tf

from kdc.errors import ModelError
from kdc.files import draft_folder, flush, sync
from kdc.formats import FORMAT
from kdc.serving.graph import Runtime
from kdc.serving.versions import METADATA, check_directory, check_export, draft_version, latest, publish


def export(model: Any, directory: str | os.PathLike[str]) -> Path:
    """Write `directory/<next version>/`, counting from 1, whole or not at all, and return its path."""
    if not hasattr(model, "backbone"):
        raise ModelError("Only a live model, or one from a .keras file, can be exported.")
    directory = check_directory(directory, type(model).__name__)
    with draft_version(directory) as draft:
        write_saved_model(model, draft)
        while not (version := publish(draft, directory, after=latest(directory))):
            continue  # Another export has just taken that number.
        return version


def export_to(model: Any, path: str | os.PathLike[str]) -> Path:
    """Write the SavedModel at this very path."""
    with replacing_export(path, type(model).__name__) as (target, draft):
        write_saved_model(model, draft)
    return target


@contextmanager
def replacing_export(path: str | os.PathLike[str], model: str | None = None) -> Iterator[tuple[Path, Path]]:
    """The target, and a path to write to that then takes its place. `model` is a SavedModel's class."""
    target = check_export(path, model)
    with draft_folder(target) as folder:
        yield target, (draft := folder / "draft")
        flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
            target.rename(folder / "old")
        draft.rename(target)
        sync(target.parent)


def write_saved_model(model: Any, folder: Path) -> None:
    """Write one version's files, in a folder that no server watches."""
    try:
        model.runtime.graph.save(folder)
    except tf.errors.OpError as error:
        raise OSError(f"The model could not be written: {error.message}") from error
    (folder / METADATA).write_text(
        json.dumps({"format": FORMAT, "model": type(model).__name__} | model.metadata)
    )


def open_export(directory: Path) -> tuple[Runtime, dict[str, Any]]:
    """The functions and the metadata of a version's folder, or of the latest version in a model's folder."""
    if not (directory / METADATA).exists():
        directory = latest(directory) or directory
    if not (directory / METADATA).exists():
        raise ModelError("it holds no exported kdc model; make one with `kdc export`")
    try:
        return Runtime(tf.saved_model.load(str(directory))), json.loads((directory / METADATA).read_text())
    except (OSError, ValueError, RuntimeError, tf.errors.OpError) as error:
        raise ModelError("the export is damaged or incomplete; export it again") from error
