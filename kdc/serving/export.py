"""Writing a model as the next version of a SavedModel, and opening one."""

import json
import os
from pathlib import Path
from typing import Any

import tensorflow as tf

from kdc.errors import ModelError
from kdc.files import draft_folder, flush
from kdc.training.model import FORMAT, Model

FACTS = Path("assets.extra", "kdc.json")


def versions(directory: Path) -> list[int]:
    return sorted(int(path.name) for path in directory.iterdir() if path.name.isdecimal())


def export(model: Model, directory: str | os.PathLike[str]) -> Path:
    """Write `directory/<next version>/`, counting from 1, whole or not at all, and return its path."""
    if not isinstance(model, Model):
        raise ModelError("Only a live model, or one from a .keras file, can be exported.")
    directory, graph = Path(directory), model.graph
    with draft_folder(directory / "1") as folder:
        draft = folder / "draft"
        signatures = graph.trace_signatures()
        try:
            tf.saved_model.save(graph, str(draft), signatures)
        except tf.errors.OpError as error:
            raise OSError(f"{directory}: {error.message}") from error
        (draft / FACTS).parent.mkdir(exist_ok=True)
        (draft / FACTS).write_text(
            json.dumps({"format": FORMAT, "model": type(model).__name__} | model.facts)
        )
        flush(draft)
        while True:
            target = directory / str(max(versions(directory), default=0) + 1)
            try:
                return draft.rename(target)
            except OSError:
                if not target.exists():  # Otherwise another export has just taken that number.
                    raise


def open_export(directory: Path) -> tuple[dict[str, Any], Any]:
    """The facts and the functions of a version's folder, or of the latest version in a model's folder."""
    if not (directory / FACTS).exists() and (found := versions(directory)):
        directory /= str(found[-1])
    if not (directory / FACTS).exists():
        raise ModelError("it holds no exported kdc model; make one with `kdc export`")
    try:
        return json.loads((directory / FACTS).read_text()), tf.saved_model.load(str(directory))
    except (OSError, ValueError, RuntimeError, tf.errors.OpError) as error:
        raise ModelError("the export is damaged or incomplete; export it again") from error
