"""Opening a `.keras` file, which may claim any size."""

import json
import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import tensorflow as tf

from kdc.errors import ModelError
from kdc.kinds import model_class

MAX_CONFIG = 2**25  # Bytes. A million word pieces take half of that.
MAX_PACKING = (
    20  # How many times its own size a file may unpack to, beyond `MAX_CONFIG`. Keras packs nothing.
)

_WEIGHTS = "model.weights.h5"
_TRAINING_STATE = 1_000  # Numbers that a new model has and a file need not, such as its metrics' sums.


def load_file(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        config, weights = (archive.getinfo(name).file_size for name in ("config.json", _WEIGHTS))
        unpacked = sum(member.file_size for member in archive.infolist())
        if config > MAX_CONFIG or unpacked > MAX_CONFIG + MAX_PACKING * path.stat().st_size:
            raise ModelError(f"it unpacks to {unpacked:,} bytes, which no kdc model of its size does")
        if archive.testzip():
            raise zipfile.BadZipFile
        with archive.open("config.json") as file:
            saved = json.loads(file.read(MAX_CONFIG))
        with archive.open(_WEIGHTS) as file:
            numbers = _count_numbers(file, weights)
    with tf.variable_creator_scope(_within(numbers + _TRAINING_STATE)):
        model = model_class(saved["class_name"]).from_config(saved["config"])
    model.load_weights(path)
    return model


def _count_numbers(file: Any, size: int) -> int:
    """How many numbers a file of weights holds. An HDF5 array may claim any size, and store nothing."""
    arrays: list[h5py.Dataset] = []
    try:
        with h5py.File(file) as weights:
            weights.visititems(
                lambda _, item: arrays.append(item) if isinstance(item, h5py.Dataset) else None
            )
            if sum(array.nbytes for array in arrays) <= size:
                return sum(array.size for array in arrays)
    except OSError as error:
        raise ValueError("not HDF5") from error
    raise ModelError("its weights claim more room than the file has")


def _within(numbers: int) -> Callable[..., Any]:
    """A variable creator that refuses to make more than so many numbers in all, before it allocates them."""

    def create(make: Callable[..., Any], **arguments: Any) -> Any:
        nonlocal numbers
        if callable(initial := arguments["initial_value"]):
            with tf.Graph().as_default():
                numbers -= math.prod(initial().shape)
        if numbers < 0:
            raise ModelError("its settings need more weights than the file holds")
        return make(**arguments)

    return create
