"""Saving and exporting a model."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import keras

from kdc import formats
from kdc.errors import KdcError
from kdc.files import model_path, replacing
from kdc.serving.export import export_to
from kdc.training.snapshot import copy_weights


class Saveable(keras.Model):
    trained: bool
    before_saving: Callable[[], None] | None = None  # While `fit` runs, so that a checkpoint is calibrated.

    def save(self, filepath: str | os.PathLike[str], overwrite: bool = True, **kwargs: Any) -> None:
        """Write a `.keras` file, whole or not at all. It leaves out the optimizer's state."""
        if model_path(filepath).exists() and not overwrite:
            raise FileExistsError(f"{filepath} exists")
        with replacing(filepath) as draft:
            keras.saving.save_model(self.copy(), draft, **kwargs)

    def save_weights(self, *args: Any, **kwargs: Any) -> None:
        self._finalize()
        super().save_weights(*args, **kwargs)

    def export(
        self, filepath: str | os.PathLike[str], format: str = "tf_saved_model", verbose: Any = None
    ) -> Path:
        """Write the SavedModel of `kdc.export` at this very path, which may hold an earlier one."""
        if format not in ("tf_saved_model", "savedmodel"):
            raise KdcError(
                f"A kdc model is exported as a SavedModel, not as {format!r}; a router also as 'litert'."
            )
        self._finalize()
        return export_to(self, filepath)

    def copy(self) -> Self:
        """The same model, without training state."""
        self._finalize()
        twin = self.from_config(self.get_config())
        copy_weights(self.backbone, twin.backbone)
        return twin

    def _finalize(self) -> None:
        if self.before_saving:
            self.before_saving()

    def get_compile_config(self) -> None:
        """The constructor compiles."""

    def get_config(self) -> dict[str, Any]:
        trained = self.trained or self.before_saving is not None
        own = {"settings": asdict(self.settings), "trained": trained, "pieces": self.tokenizer.pieces}
        return {"format": formats.FORMAT} | own

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**formats.migrate_config(config))

    def load_own_variables(self, store: Any) -> None:
        """Keras calls this before it reads any layer's weights from the store."""
        store.h5_file = formats.migrate_weights(store.h5_file)
