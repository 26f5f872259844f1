"""Training's progress, on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
from rich.progress import Progress

from kdc.cli import console
from kdc.training.progress import LogProgress


class ShowProgress(keras.callbacks.Callback):
    """A bar at a terminal, and a line for each epoch."""

    def __init__(self, bar: Progress, every_epoch: bool) -> None:
        super().__init__()
        self.bar = bar
        self.every_epoch = every_epoch

    def on_train_begin(self, logs: Any = None) -> None:
        self.task = self.bar.add_task("Training", total=self.params["epochs"] * self.params["steps"])

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.bar.update(self.task, completed=epoch * self.params["steps"])  # A resumed run starts part way.

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.bar.advance(self.task)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        shown = [name for name in logs if name == "loss" or (name.startswith("val_") and "loss" not in name)]
        metrics = ", ".join(f"{name.replace('val_', 'dev ')} {logs[name]:.4g}" for name in shown)
        if self.every_epoch:
            console.stderr.print(f"Epoch {epoch + 1}/{self.params['epochs']}: {metrics}")


@contextmanager
def watching(logdir: object = None, every_epoch: bool = True) -> Iterator[list[keras.callbacks.Callback]]:
    """The callbacks that show a `fit` at the terminal, and in TensorBoard if there is a `logdir`."""
    boards = [keras.callbacks.TensorBoard(str(logdir))] if logdir else []
    lines = [] if console.stderr.is_terminal or not every_epoch else [LogProgress("Training")]
    with Progress(console=console.stderr, transient=True, disable=not console.stderr.is_terminal) as bar:
        yield [ShowProgress(bar, every_epoch), *lines, *boards]
