"""Two micro-batches side by side, for a network that is one long chain of ops and would use one core."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kdc.training.metrics import Total

Differentiated = tuple[dict[str, Total], list[Any]]  # The losses and metrics, and the gradients.


def in_micro_batches(
    differentiate: Callable[[Any, tf.Tensor], Differentiated],
    half_of_batch: Callable[[tf.Tensor], Any],
    seed: tf.Tensor,
    names: list[str],
    weights: list[Any],
) -> Differentiated:
    """`differentiate` on a batch, as the sum over its halves 0 and 1. A loop has it traced once."""
    reported: set[str] = set()

    def add(half: tf.Tensor, *sums: Any) -> Any:
        totals, gradients = differentiate(half_of_batch(half), tf.random.fold_in(seed, half, alg="philox"))
        reported.update(totals)
        found = (zeros | totals, [0.0 if each is None else tf.convert_to_tensor(each) for each in gradients])
        return half + 1, *tf.nest.map_structure(
            lambda old, new: tf.ensure_shape(old + new, old.shape), sums, found
        )

    zeros = dict.fromkeys(names, Total(tf.constant(0.0), tf.constant(0.0)))
    start = (tf.constant(0, tf.int64), zeros, [tf.zeros(weight.shape) for weight in weights])
    _, totals, gradients = tf.while_loop(lambda half, *_: half < 2, add, start, parallel_iterations=2)
    return {name: totals[name] for name in names if name in reported}, gradients
