"""What TensorBoard shows beyond the scalars that Keras logs."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams


class Summaries(keras.callbacks.Callback):
    """Writes the settings, and a model's own summaries of one batch after each epoch."""

    def __init__(self, log_dir: str, features: Any) -> None:
        super().__init__()
        self.log_dir = Path(log_dir)
        self.features = features

    def on_train_begin(self, logs: Any = None) -> None:
        self.writer = tf.summary.create_file_writer(str(self.log_dir))
        settings = {
            name: "none" if value is None else value for name, value in asdict(self.model.settings).items()
        }
        with self.writer.as_default():
            hparams.hparams(settings)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with self.writer.as_default(step=epoch):
            self.model.write_summaries(self.features)

    def on_train_end(self, logs: Any = None) -> None:
        self.writer.close()
        if vectors := self.model.projector_vectors():
            np.savetxt(self.log_dir / "vectors.tsv", list(vectors.values()), "%.5g", "\t")
            (self.log_dir / "names.tsv").write_text("\n".join(vectors) + "\n", encoding="utf-8")
            config = projector.ProjectorConfig()
            config.embeddings.add(tensor_name="domains", tensor_path="vectors.tsv", metadata_path="names.tsv")
            projector.visualize_embeddings(str(self.log_dir), config)
