"""What each family's preprocessor and backbone are built from."""

from dataclasses import asdict
from typing import Any

import keras
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers import Tokenizer
from kdc.layers._composite import Composite


class Block(Composite):
    """A layer that its constructor builds. It computes in float32, and leaves half precision to its LSTMs."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.supports_jit = False  # Shapes depend on the values.
        self.built = True


class Backbone(Block):
    """Numbers to vectors and logits. It holds every weight of a model, and `sizes` are its own arguments."""

    def __init__(self, settings: Any, sizes: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**{"name": "backbone"} | kwargs)
        self.settings, self._sizes = settings, sizes

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"settings": asdict(self.settings), **self._sizes}


class Preprocessor(Block):
    """Strings to numbers. It is called on `(x, y, sample_weight)`, or on `x` alone."""

    fields: tuple[str, ...]  # The features that it knows. The first is required, and may be given bare.

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__(name="preprocessor")
        self.tokenizer = tokenizer

    def __call__(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        named = x if isinstance(x, dict) else {self.fields[0]: x}
        if self.fields[0] not in named:
            raise KdcError(f"The features need `{self.fields[0]}`, and have only {', '.join(named)}.")
        features = {name: tf.convert_to_tensor(named[name]) for name in self.fields if name in named}
        if any(each.dtype != tf.string or each.shape.rank != 1 for each in features.values()):
            raise KdcError("Each feature must be a batch of strings, with one string a row.")
        return super().__call__(
            features, *(each if each is None else tf.convert_to_tensor(each) for each in args), **kwargs
        )


def has_strings(x: Any) -> bool:
    """Whether features are still to be preprocessed."""
    return not (isinstance(x, dict) and "token_ids" in x)


def per_item(sample_weight: tf.Tensor | None, shape: tf.Tensor) -> tf.Tensor | None:
    """Weights for whole rows or for their items, as `[rows, items]`."""
    if sample_weight is None:
        return None
    return tf.broadcast_to(sample_weight[:, None] if sample_weight.shape.rank == 1 else sample_weight, shape)


def built(layer: keras.layers.Layer, *shapes: int | tuple[None, int]) -> Any:
    """The layer, built for inputs of these shapes, less their batch axis."""
    layer.build(*((None, *tf.nest.flatten(shape)) for shape in shapes))
    return layer


def dense(inputs: int, outputs: int, name: str, **options: Any) -> keras.layers.Dense:
    return built(keras.layers.Dense(outputs, name=name, dtype="float32", **options), inputs)
