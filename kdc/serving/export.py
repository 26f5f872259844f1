"""Writing a model as the next version of a SavedModel, and opening one."""

import json
import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from kdc.errors import ModelError
from kdc.serving.versions import METADATA, check_directory, draft_version, latest, publish
from kdc.training.model import FORMAT, Model

FACTS = METADATA


def export(model: Model, directory: str | os.PathLike[str]) -> Path:
    """Write `directory/<next version>/`, counting from 1, whole or not at all, and return its path."""
    if not isinstance(model, Model):
        raise ModelError("Only a live model, or one from a .keras file, can be exported.")
    directory = check_directory(directory, type(model).__name__)
    with draft_version(directory) as draft:
        write_saved_model(model, draft)
        while not (version := publish(draft, directory, after=latest(directory))):
            continue  # Another export has just taken that number.
        return version


def write_saved_model(model: Model, folder: Path) -> None:
    """Write one version's files, in a folder that no server watches."""
    try:
        model.graph.save(folder)
    except tf.errors.OpError as error:
        raise OSError(f"The model could not be written: {error.message}") from error
    (folder / FACTS).write_text(json.dumps({"format": FORMAT, "model": type(model).__name__} | model.facts))


def open_export(directory: Path) -> tuple[dict[str, Any], Any]:
    """The facts and the functions of a version's folder, or of the latest version in a model's folder."""
    if not (directory / FACTS).exists():
        directory = latest(directory) or directory
    if not (directory / FACTS).exists():
        raise ModelError("it holds no exported kdc model; make one with `kdc export`")
    try:
        return json.loads((directory / FACTS).read_text()), tf.saved_model.load(str(directory))
    except (OSError, ValueError, RuntimeError, tf.errors.OpError) as error:
        raise ModelError("the export is damaged or incomplete; export it again") from error
