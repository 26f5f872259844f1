"""Opening a model of any kind."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from kdc.dialogue.model import DialogueModel
from kdc.dialogue.speaker import Speaker
from kdc.errors import ModelError
from kdc.linking.linker import Linker
from kdc.linking.model import ReplyLinker
from kdc.routing.model import DomainClassifier
from kdc.routing.router import Router
from kdc.serving.export import open_export
from kdc.training.model import check_format

# Each model, and what answers for its export.
_KINDS: dict[str, tuple[Any, Any]] = {
    "DomainClassifier": (DomainClassifier, Router),
    "DialogueModel": (DialogueModel, Speaker),
    "ReplyLinker": (ReplyLinker, Linker),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a `.keras` file, or an exported folder, which can only answer requests.

    A `.keras` file runs no code: it names one of kdc's classes, and holds settings and weights.
    """
    path = Path(path)
    if not path.exists():
        raise ModelError(f"{path} does not exist; give a .keras file or an exported folder")
    try:
        return _load_export(path) if path.is_dir() else _load_file(path)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error


def _load_export(path: Path) -> Any:
    facts, graph = open_export(path)
    check_format(facts)
    answerer = _KINDS[facts["model"]][1]()
    answerer.facts, answerer.graph = facts, graph
    return answerer


def _load_file(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
            saved = json.loads(archive.read("config.json"))
        if saved["class_name"] not in _KINDS:
            raise ModelError(f"it holds a {saved['class_name']}, which is no kdc model")
        model = _KINDS[saved["class_name"]][0].from_config(saved["config"])
        model.load_weights(path)
    except ModelError:
        raise
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            "the file is truncated, damaged or no kdc model; copy it again, or train anew"
        ) from error
    return model
