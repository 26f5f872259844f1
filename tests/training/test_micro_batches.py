import pytest
import tensorflow as tf

from kdc.ops.random import uniform
from kdc.training.metrics import Total
from kdc.training.micro_batches import in_micro_batches

SEED = [1, 2]


def summed(differentiate, rows):
    def run():
        seed = tf.constant(SEED, tf.int64)
        return in_micro_batches(
            differentiate, lambda half: tf.constant(rows)[half::2], seed, ["loss", "wer"], [tf.ones([])] * 2
        )

    return tf.function(run, autograph=False)()


@pytest.mark.parametrize("rows", [[3.0], [1.0, 2.0, 4.0]])
def test_they_add_up_to_the_whole(rows):
    def differentiate(part, seed):
        return {"loss": Total.of(part, tf.ones_like(part))}, [tf.reduce_sum(part**2), None]

    assert summed(differentiate, rows) == ({"loss": (sum(rows), len(rows))}, [sum(row**2 for row in rows), 0])


def test_they_draw_differently():
    _, [difference, _] = summed(lambda part, seed: ({}, [part[0] * uniform([], seed), None]), [1.0, -1.0])
    assert difference != 0
