"""The functions that answer requests."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from kdc.ops.gradients import forward_only
from kdc.serving.warm_up import write_warm_up

CLASSIFY = "classify"  # The signature that Serving's Classify API may call.


class Graph(tf.Module):
    """A backbone's weights and tables, and functions on them. It holds no optimizer and no teacher.

    A live model answers through the very functions that its export holds, so the two agree.

    Args:
        backbone: Its weights are held.
        resources: The tables.
        example: One row's value for each input of any signature, from which the warm-up requests are made.
    """

    def __init__(self, backbone: keras.layers.Layer, resources: list[Any], example: dict[str, Any]) -> None:
        super().__init__()
        self.held = [*(weight.value for weight in backbone.weights), *resources]
        self.__dict__["served"] = {}  # Untracked, because a signature is traced only for an export.
        self.__dict__["example"] = example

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

    def save(self, version: Path) -> None:
        """Write a SavedModel, with a warm-up request for each signature."""
        tf.saved_model.save(self, str(version), self.trace_signatures())
        if CLASSIFY in self.served:  # `save` marks every signature as one for the Predict API.
            saved = tf.compat.v1.saved_model.signature_def_utils.MethodNameUpdater(str(version))
            saved.replace_method_name(CLASSIFY, tf.saved_model.CLASSIFY_METHOD_NAME)
            saved.save()
        requests = {
            name: {key: tf.constant([self.example[key]], spec.dtype) for key, spec in inputs.items()}
            for name, (_, inputs) in self.served.items()
        }
        write_warm_up(version, requests)


class Runtime:
    """Calls a live or loaded graph's functions, in half the time that `tf.function` takes to start one."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self._functions: dict[str, Callable[..., dict[str, Any]]] = {}

    def __contains__(self, name: str) -> bool:
        return hasattr(self.graph, name)

    def __getitem__(self, name: str) -> Callable[..., dict[str, Any]]:
        if name not in self._functions:
            self._functions[name] = _direct(getattr(self.graph, name).get_concrete_function())
        return self._functions[name]


class EagerRuntime(Runtime):
    """Calls a live graph's functions op by op, which for a few large calls is quicker than tracing them."""

    def __getitem__(self, name: str) -> Callable[..., dict[str, Any]]:
        function = getattr(self.graph, name)
        dtypes = [spec.dtype for spec in function.input_signature]

        def call(*values: Any) -> dict[str, Any]:
            outputs = function.python_function(*map(tf.constant, values, dtypes))
            return {name: output.numpy() for name, output in outputs.items()}

        return call


def _direct(concrete: Any) -> Callable[..., dict[str, Any]]:
    dtypes = [spec.dtype for spec in concrete.structured_input_signature[0]]
    names = sorted(concrete.structured_outputs)  # The order in which a dict is flattened.
    run, held = concrete.inference_fn.call_flat, concrete.captured_inputs

    def call(*values: Any) -> dict[str, Any]:
        outputs = run(*map(tf.constant, values, dtypes), *held)
        return {name: output.numpy() for name, output in zip(names, outputs, strict=True)}

    return call
