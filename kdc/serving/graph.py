"""The functions that answer requests."""

import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from kdc.layers.gradients import forward_only


class Graph(tf.Module):
    """A network's weights and tables, and functions on them. It holds no optimizer and no teacher.

    A live model answers through the very functions that its export holds, so the two agree.
    """

    def __init__(self, network: keras.layers.Layer, resources: list[Any]) -> None:
        super().__init__()
        self.held = [*(weight.value for weight in network.weights), *resources]
        self.__dict__["served"] = {}  # Untracked, because a signature is traced only for an export.

    def function(self, *specs: tf.TensorSpec) -> Callable[[Callable[..., Any]], Any]:
        """Decorate a function, to make it an attribute that is traced once."""

        def add(python: Callable[..., Any]) -> Any:
            names = inspect.signature(python).parameters
            named = [tf.TensorSpec.from_spec(spec, name) for spec, name in zip(specs, names, strict=True)]
            setattr(
                self,
                python.__name__,
                traced := tf.function(forward_only()(python), input_signature=named, autograph=False),
            )
            return traced

        return add

    def signature(self, *specs: tf.TensorSpec, default: bool = False) -> Callable[[Callable[..., Any]], Any]:
        """The same, for a function that is also a serving signature."""

        def add(python: Callable[..., Any]) -> Any:
            traced = self.function(*specs)(python)
            for name in [python.__name__, *["serving_default"] * default]:
                self.serve(name, traced, {spec.name: spec for spec in traced.input_signature})
            return traced

        return add

    def serve(self, name: str, function: Callable[..., Any], inputs: dict[str, tf.TensorSpec]) -> None:
        """Offer a signature that takes these inputs by name."""
        self.served[name] = (
            function,
            {key: tf.TensorSpec.from_spec(spec, key) for key, spec in inputs.items()},
        )

    def trace_signatures(self) -> dict[str, Any]:
        def trace(function: Callable[..., Any], inputs: dict[str, tf.TensorSpec]) -> Any:
            return tf.function(lambda **given: function(**given), autograph=False).get_concrete_function(
                **inputs
            )

        return {name: trace(*served) for name, served in self.served.items()}
