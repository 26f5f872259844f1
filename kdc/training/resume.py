"""Going on with an interrupted `fit`.

The state is one file of about four times the model's size. It has the weights, the optimizer, the teacher,
the best score and the patience used, but not your own callbacks' state or earlier epochs' history. It is
written after each epoch, whatever `save_freq` says, or at most every 90 seconds if it is over 128 MB. Weights
that are not finite are never written. It goes once the model is saved or calibrated, unless the callback has
`delete_checkpoint=False`.

A damaged state is not resumed, nor that of other rows, settings, optimizer, number of epochs or `vectors`.
kdc says which, and starts afresh. The vocabulary, the pretrained encoder's targets and the teacher of `small`
are made again on each start.

`fit` reads past the batches that are done, which replays a seeded shuffle. Of a dataset that has no end, or
is random without a seed, only the number of steps is compared with the earlier run's.
"""

import json
import logging
import math
import os
import time
from contextlib import suppress
from dataclasses import asdict
from hashlib import blake2b
from itertools import chain
from typing import Any, NamedTuple
from zipfile import BadZipFile

import keras
import numpy as np
import tensorflow as tf

from kdc.files import local_path, replacing, sweep_drafts
from kdc.training.fingerprint import fingerprint
from kdc.training.snapshot import Snapshot
from kdc.training.strategy import from_chief, is_chief

log = logging.getLogger(__name__)

_STATE = "state.npz"
_LARGE, _PAUSE = 2**27, 90.0  # A state of so many bytes is written at most once in so many seconds.


class DataSummary(NamedTuple):
    dataset: tf.data.Dataset
    first: Any  # Batch.
    batches: int | None  # None if there is no end.
    digest: int  # Of the rows, whatever their order and padding. 0 if they were not read.

    def is_random(self) -> bool:
        """Whether the rows differ from pass to pass, so that they cannot be compared with another run's."""
        return describe_data(self.dataset, whole=True).digest != self.digest


def describe_data(dataset: tf.data.Dataset, whole: bool) -> DataSummary:
    """Begin one pass. It is read to its end where `whole` asks for the digest, or the length is unknown."""
    known, batches = int(dataset.cardinality()), dataset.as_numpy_iterator()
    first = next(batches, None)
    if first is None or known == tf.data.INFINITE_CARDINALITY or (known >= 0 and not whole):
        return DataSummary(dataset, first, known if known > 0 else None, 0)
    digests = list(map(_digest, chain([first], batches)))
    return DataSummary(dataset, first, len(digests), sum(digests))


def _digest(batch: Any) -> int:
    columns = (
        part if part.dtype == object and part.ndim == 1 else [row.tobytes().rstrip(b"\0") for row in part]
        for part in map(np.atleast_1d, tf.nest.flatten(batch))
    )
    return sum(
        int.from_bytes(blake2b(b"\0".join(row), digest_size=8).digest())
        for row in zip(*columns, strict=False)
    )


def _unnamed(config: Any) -> Any:
    """Keras numbers the names of a process's optimizers."""
    return (
        {key: _unnamed(value) for key, value in config.items() if key != "name"}
        if isinstance(config, dict)
        else config
    )


class Resume(keras.callbacks.Callback):
    """Writes all that training has learnt after each epoch, as one file, and goes on from it.

    `fit` puts this in the place of `keras.callbacks.BackupAndRestore`, which knows no teacher and no chief,
    takes up the state of any other run, and overwrites its files in place.

    Args:
        folder: Where the chief keeps the state. Other workers get it from the chief.
        keep: Whether the state outlasts `fit`, until `discard` is called.
        extra: More that must not have changed, by name, as JSON values.
    """

    def __init__(self, folder: str | os.PathLike[str], keep: bool = False, **extra: Any) -> None:
        super().__init__()
        self.path = local_path(folder) / _STATE
        self.keep = keep
        self.extra = extra
        self.written = time.monotonic()

    def restore(self, snapshot: Snapshot, data: DataSummary, dev: Any, lengths: dict[str, Any]) -> int:
        """Take up the state of the same run, and return how many epochs it finished."""
        self.set_model(model := snapshot.model)
        config = {name: value for name, value in model.get_config().items() if name != "settings"}
        run = asdict(model.settings) | lengths | self.extra
        run |= {
            "data": data.digest,
            "vocabulary": fingerprint([config]),
            "dev data": None if dev is None else describe_data(dev, whole=True).digest,
            "optimizer": _unnamed(keras.optimizers.serialize(model.optimizer)),
            "backbone": fingerprint(tuple(variable.shape) for variable in model.backbone.variables),
        }
        self.snapshot, self.run, self.data = snapshot, json.dumps(run, default=str), data
        self.writes = is_chief(strategy := model.distribute_strategy)
        saved = self._read() if self.writes else None
        if not from_chief(strategy, np.array([saved is not None], np.int32))[0]:
            return 0
        progress, *values = (from_chief(strategy, array) for array in saved or self._state(0))
        for variable, value in zip(self._variables(), values, strict=True):
            variable.assign(value)
        snapshot.resume(*progress[1:])
        log.info(f"Resuming after epoch {int(progress[0])}.")
        return int(progress[0])

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        size = sum(math.prod(variable.shape) for variable in self._variables()) * 4
        if self.writes and (size < _LARGE or time.monotonic() - self.written >= _PAUSE):
            self.written = time.monotonic()
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(self.path) as draft:
                state, count = self._state(epoch + 1), len(self.model.backbone.variables)
                # After most epochs the teacher equals the backbone, whose arrays then stand for both.
                copies = [
                    n for n in range(1 + count, 1 + 2 * count) if np.array_equal(state[n], state[n - count])
                ]
                arrays: dict[str, Any] = {f"arr_{n}": each for n, each in enumerate(state) if n not in copies}
                np.savez(draft, run=self.run, **arrays)

    def discard(self) -> None:
        """Remove the state, and what a killed run left of one, but nothing else in the folder."""
        if self.writes:
            self.path.unlink(missing_ok=True)
            sweep_drafts(self.path.parent, grace=0)
            with suppress(OSError):
                self.path.parent.rmdir()

    def _variables(self) -> list[keras.Variable]:
        """β and the random choices follow from the epoch and the optimizer's count of steps."""
        model = self.model
        return [*model.backbone.variables, *model.teacher.backbone.variables, *model.optimizer.variables]

    def _state(self, epochs: int) -> list[np.ndarray]:
        progress = np.array([epochs, *self.snapshot.progress()], np.float64)
        return [progress, *(np.asarray(variable.numpy()) for variable in self._variables())]

    def _read(self) -> list[np.ndarray] | None:
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file, np.load(file) as saved:
                then, now = json.loads(str(saved["run"])), json.loads(self.run)
                changed = [name for name in now | then if now.get(name) != then.get(name)]
                if not changed or (changed == ["data"] and self.data.is_random()):
                    count = len(self.model.backbone.variables)
                    numbers = range(len(self._variables()) + 1)
                    return [saved[f"arr_{n if f'arr_{n}' in saved else n - count}"] for n in numbers]
            problem = f"it differs in {', '.join(changed)}"
        except (BadZipFile, EOFError, KeyError, ValueError):
            problem = "its state is damaged"
        log.warning(f"Not resuming the run in {self.path.parent}, as {problem}. Training starts afresh.")
        return None
