"""Going on with an interrupted `fit`."""

import json
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import keras
import numpy as np

from kdc.files import replacing, sweep_drafts
from kdc.training.snapshot import Snapshot
from kdc.training.strategy import from_chief, is_chief

log = logging.getLogger(__name__)

_STATE = "state.npz"


class Resume(keras.callbacks.Callback):
    """Writes all that training has learnt after each epoch, as one file, and goes on from it.

    `fit` puts this in the place of `keras.callbacks.BackupAndRestore`, which knows no teacher and no chief,
    takes up the state of any other run, and overwrites its files in place.

    Args:
        folder: Where the chief keeps the state. Other workers get it from the chief.
        keep: Whether the state outlasts `fit`, until `discard` is called.
        facts: More that must not have changed, by name, as JSON values.
    """

    def __init__(self, folder: str | os.PathLike[str], keep: bool = False, **facts: Any) -> None:
        super().__init__()
        self.path = Path(folder, _STATE)
        self.keep = keep
        self.facts = facts

    def restore(self, model: Any, snapshot: Snapshot, facts: dict[str, Any]) -> int:
        """Take up the state of a run with the same facts, and return how many epochs it finished."""
        self.set_model(model)
        self.snapshot, self.run = snapshot, json.dumps(facts | self.facts, default=str)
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
        if self.writes:
            with replacing(self.path) as draft:
                np.savez(draft, *self._state(epoch + 1), run=self.run)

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
        return [*model.network.variables, *model.teacher.network.variables, *model.optimizer.variables]

    def _state(self, epochs: int) -> list[np.ndarray]:
        progress = np.array([epochs, *self.snapshot.progress()], np.float64)
        return [progress, *(np.asarray(variable.numpy()) for variable in self._variables())]

    def _read(self) -> list[np.ndarray] | None:
        if not self.path.exists():
            return None
        try:
            with self.path.open("rb") as file, np.load(file) as saved:
                then, now = json.loads(str(saved["run"])), json.loads(self.run)
                if not (changed := [name for name in now | then if now.get(name) != then.get(name)]):
                    return [saved[f"arr_{number}"] for number in range(len(self._variables()) + 1)]
            problem = f"it differs in {', '.join(changed)}"
        except (BadZipFile, EOFError, KeyError, ValueError):
            problem = "its state is damaged"
        log.warning(f"Not resuming the run in {self.path.parent}, as {problem}. Training starts afresh.")
        return None
