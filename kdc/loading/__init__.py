"""Opening a model of any kind. A LiteRT folder is opened without TensorFlow."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

from kdc.errors import ModelError
from kdc.formats import check_format
from kdc.kinds import model_class
from kdc.serving.versions import LITERT_METADATA


def load(path: str | os.PathLike[str]) -> Any:
    """Open a `.keras` file, or an exported folder, which can only answer requests.

    Of a folder of versions, it opens the latest. Every earlier format is read. `keras.saving.load_model`
    works too, once the model's class has been imported.

    A `.keras` file runs no code: it names one of kdc's classes, and holds settings and weights. It is refused
    before it can fill the memory if its settings need more weights than it holds, if its config is over 32
    MiB, or if it unpacks to more than that and 20 times its own size.
    """
    path = Path(os.path.expanduser(path))  # noqa: PTH111, as `save` does
    if not path.exists():
        raise ModelError(f"{path} does not exist; give a .keras file or an exported folder")
    try:
        return (_load_litert if is_litert(path) else _load_export if path.is_dir() else _load_file)(path)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise ModelError(
            f"{path}: it is truncated, damaged or no kdc model; copy it again, or train anew"
        ) from error


def is_litert(path: Path) -> bool:
    return (path.expanduser() / LITERT_METADATA).is_file()


def _load_litert(path: Path) -> Any:
    from kdc.routing.litert.runtime import LiteRuntime
    from kdc.routing.predictor import RouterPredictor

    check_format(metadata := json.loads((path / LITERT_METADATA).read_bytes()))
    return RouterPredictor.of(LiteRuntime(path, metadata), metadata)


def _load_export(path: Path) -> Any:
    from kdc.serving.export import open_export

    runtime, metadata = open_export(path)
    check_format(metadata)
    return model_class(metadata["model"]).predictor.of(runtime, metadata)


def _load_file(path: Path) -> Any:
    from kdc.loading.keras_file import load_file

    return load_file(path)
