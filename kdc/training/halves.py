"""Working on the two halves of a batch side by side, for a network that is one long chain of ops."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from kdc.layers.noise import Noise
from kdc.training.tally import Tally

Learnt = tuple[dict[str, Tally], list[Any]]  # The tallies, and the gradients.


def in_halves(
    learn: Callable[[Any, Noise], Learnt], rows: Any, noise: Noise, names: list[str], weights: list[Any]
) -> Learnt:
    """`learn(rows, noise)`, as the sum over the even and the odd rows. A loop has it traced only once."""
    tallied: set[str] = set()

    def add_half(half: tf.Tensor, *sums: Any) -> Any:
        tallies, gradients = learn(tf.nest.map_structure(lambda part: part[half::2], rows), noise.part(half))
        tallied.update(tallies)
        found = (
            nothing | tallies,
            [0.0 if each is None else tf.convert_to_tensor(each) for each in gradients],
        )
        return half + 1, *tf.nest.map_structure(
            lambda old, new: tf.ensure_shape(old + new, old.shape), sums, found
        )

    nothing = dict.fromkeys(names, Tally(tf.constant(0.0), tf.constant(0.0)))
    start = (0, nothing, [tf.zeros(weight.shape) for weight in weights])
    _, tallies, gradients = tf.while_loop(lambda half, *_: half < 2, add_half, start, parallel_iterations=2)
    return {name: tallies[name] for name in names if name in tallied}, gradients
