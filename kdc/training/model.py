"""The base of every model: what a family supplies, and what `fit`, `evaluate` and `predict` take."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.serving.graph import Graph, Runtime
from kdc.splitting import split_numbers
from kdc.training import fitting, inputs
from kdc.training.blocks import Backbone, Preprocessor, has_strings
from kdc.training.saving import Saveable
from kdc.training.settings import Settings
from kdc.training.snapshot import Teacher
from kdc.training.trainer import Trainer


class Task(Saveable, Trainer):
    """A preprocessor and a backbone, built and compiled, that a plain `fit` trains with the whole method.

    A family supplies `new_backbone`, `call`, `compute_losses`, `dataset`, `to_records` and `new_graph`.
    """

    predictor: ClassVar[type]  # The base class that answers for an export too.
    monitor: ClassVar[str]  # The metric that chooses the best epoch.

    def __init__(self, settings: Settings, preprocessor: Preprocessor, trained: bool = False) -> None:
        super().__init__()
        self.settings, self.preprocessor, self.trained = settings, preprocessor, trained
        with _seeded(settings.seed):
            self.backbone = self.new_backbone()
        self.teacher: Teacher | None = None
        self.built = True
        self.compile()

    def new_backbone(self) -> Backbone:
        raise NotImplementedError

    def dataset(
        self,
        rows: Iterable[Any],
        /,
        shuffle: bool = False,
        *,
        batch_size: int | None = None,
        sample_weight: Any = None,
    ) -> tf.data.Dataset:
        raise NotImplementedError

    def to_records(self, x: Any, y: Any) -> Sequence[Any]:
        """The records that arrays or lists stand for."""
        raise NotImplementedError

    def split(self, rows: Sequence[Any], share: float) -> list[tuple[Sequence[Any], Sequence[int] | None]]:
        """The training and dev records for `validation_split`, with their row numbers if any."""
        return [
            ([rows[n] for n in numbers], numbers)
            for numbers in split_numbers(rows, share, self.settings.seed)
        ]

    def new_graph(self) -> Graph:
        raise NotImplementedError

    def class_weights(self, class_weight: dict[Any, float]) -> Callable[[tf.Tensor], tf.Tensor]:
        """A function from a batch's labels to their weights."""
        raise KdcError(f"A {type(self).__name__} has no classes to weigh; give `sample_weight`.")

    def dev_margin(self) -> float:
        """How far the epoch just evaluated may fall short of the best score, and still be kept."""
        return 0.0

    def finalizer(
        self, train: tf.data.Dataset, dev: tf.data.Dataset | None, fine_tuning: bool
    ) -> Callable[[], None]:
        """What is left to do once the weights are trained. It is asked for before they change."""
        return lambda: None

    def write_summaries(self, features: Any) -> None:
        """Write TensorBoard summaries of a batch."""

    def projector_vectors(self) -> dict[str, np.ndarray]:
        """What TensorBoard's projector shows, by name."""
        return {}

    @property
    def tokenizer(self) -> Any:
        return self.preprocessor.tokenizer

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.new_graph())

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(self.preprocessor(x) if has_strings(x) else x, *args, **kwargs)

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        verbose: Any = "auto",
        callbacks: Iterable[keras.callbacks.Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: dict[Any, float] | None = None,
        sample_weight: Any = None,
        validation_batch_size: int | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Keras's `fit` on strings, records or a dataset, with the teacher and calibration.

        It takes records, lists, arrays, tensors and pandas objects. A dataset has batches of
        `(features, label)` or `(features, label, weight)`, as each model's class describes. Its first feature
        may be given bare, without a dict. An empty string is an empty list, so write an empty turn as a
        space. A dataset that does not know its length is read once more, to count its batches.

        `validation_split` uses `kdc.split`, so it is safe on a sorted file. `sample_weight` has a number for
        each row or conversation, and scales the losses but not the metrics. `class_weight` is for routers,
        with keys as in `y`.

        A linker, and a router of any recipe but `paper`, keep a later epoch unless its dev score is two
        standard errors below the best. An annealed run is nearly always best at its end, and a small dev set
        would otherwise pick an early epoch by luck.

        A model that is trained already takes more care, unless `initial_epoch` goes on with an unfinished
        run. The default schedule peaks at a tenth of the first rate, and the weights stay as they were if no
        epoch does as well on dev. A router keeps its temperature, and its threshold stays or moves so as to
        reject as many dev rows as before. New examples join its prototypes. A loaded router gets no targets
        from the pretrained encoder or a teacher, and no labels' names.
        """
        data = inputs.Data.of(self, x, y, sample_weight)
        dev = None if validation_data is None else inputs.Data.of(self, *inputs.unpack(validation_data))
        if validation_split and dev is None:
            data, dev = data.split(self, validation_split)
        return fitting.fit(
            self,
            data.dataset(self, batch_size, shuffle, class_weight),
            dev and dev.dataset(self, validation_batch_size or batch_size),
            list(callbacks or ()),
            (self.settings.epochs or 1) if epochs is None else epochs,
            verbose=verbose,
            **kwargs,
        )

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        if "_use_cached_eval_dataset" in kwargs:  # `fit` gives back its dev set, which repeats.
            self._eval_epoch_iterator.reset = lambda: None  # A new iterator would take up to a second.
        else:
            x, steps = inputs.one_pass(
                self, inputs.Data.of(self, x, y, sample_weight).dataset(self, batch_size), steps
            )
        return super().evaluate(x, None, None, verbose, None, steps, *args, **kwargs)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        x, steps = inputs.one_pass(
            self, inputs.Data.of(self, x, labelled=False).dataset(self, batch_size), steps, labelled=False
        )
        return super().predict(x, None, verbose, steps, callbacks)

    def summary(self, *args: Any, expand_nested: bool = True, **kwargs: Any) -> None:
        super().summary(*args, expand_nested=expand_nested, **kwargs)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Make initial weights depend on `seed` alone. Keras draws their seeds from `random`."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
