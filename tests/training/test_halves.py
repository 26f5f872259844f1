import pytest
import tensorflow as tf

from kdc.layers.noise import Noise
from kdc.training.halves import in_halves
from kdc.training.tally import Tally


@pytest.mark.parametrize("rows", [[3.0], [1.0, 2.0, 4.0]])
def test_the_halves_add_up_to_the_whole(rows):
    def learn(part, noise):
        return {"loss": Tally.of(part)}, [tf.reduce_sum(part**2), None]

    run = tf.function(
        lambda: in_halves(learn, tf.constant(rows), Noise.fresh(True), ["loss", "wer"], [tf.ones([])] * 2)
    )
    assert run() == ({"loss": (sum(rows), len(rows))}, [sum(row**2 for row in rows), 0])


def test_the_halves_draw_differently():
    noise = Noise(tf.constant([1, 2], tf.int64))
    assert noise.part(0).uniform([]) == noise.part(0).uniform([]) != noise.part(1).uniform([])
