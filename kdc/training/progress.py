"""Logging how far a `fit` has come."""

from typing import Any

import keras

from kdc.progress import Progress


class LogProgress(keras.callbacks.Callback):
    def __init__(self, step: str) -> None:
        super().__init__()
        self.step = step
        self.progress: Progress | None = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        steps = self.params["steps"]  # A resumed run starts part way.
        self.progress = self.progress or Progress(self.step, self.params["epochs"] * steps, epoch * steps)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.progress:
            self.progress.advance()
