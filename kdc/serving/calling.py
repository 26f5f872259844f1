"""Calling a graph's functions from Python, in half the time that `tf.function` takes to start one."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import tensorflow as tf


class Answerer:
    """What answers in Python through a `Graph`, live or loaded from an export."""

    graph: Any
    facts: dict[str, Any]

    def ask(self, name: str, *values: Any) -> dict[str, Any]:
        """The outputs of one of the graph's functions, as arrays."""
        return self.function(name)(*values)

    @cached_property
    def function(self) -> Callable[[str], Callable[..., dict[str, Any]]]:
        return cache(lambda name: _direct(getattr(self.graph, name)))


def _direct(function: Any) -> Callable[..., dict[str, Any]]:
    concrete = function.get_concrete_function()
    dtypes = [spec.dtype for spec in concrete.structured_input_signature[0]]
    names = sorted(concrete.structured_outputs)  # The order in which a dict is flattened.
    run, held = concrete.inference_fn.call_flat, concrete.captured_inputs

    def call(*values: Any) -> dict[str, Any]:
        outputs = run(*map(tf.constant, values, dtypes), *held)
        return {name: output.numpy() for name, output in zip(names, outputs, strict=True)}

    return call
