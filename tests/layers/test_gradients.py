import keras
import numpy as np
import tensorflow as tf

from kdc.layers.gradients import affine, take


def test_take_sums_the_gradients_of_a_repeated_row():
    table = tf.constant([[1.0], [2.0], [3.0]])
    with tf.GradientTape() as tape:
        tape.watch(table)
        loss = tf.reduce_sum(take(table, tf.constant([2, 0, 2])) * [[1.0], [10.0], [100.0]])
    assert (loss, tape.gradient(loss, table).numpy().tolist()) == (313, [[10], [0], [101]])


def test_affine_is_the_layer_in_outputs_and_gradients(scramble):
    layer, inputs = keras.layers.Dense(4), tf.Variable(np.arange(6, dtype="float32").reshape(2, 3))
    layer.build((None, 3))
    with tf.GradientTape(persistent=True) as tape:
        losses = [tf.sin(each) for each in (scramble(layer)(inputs), affine(inputs + 0, layer))]
    plain, fast = ([loss, *tape.gradient(loss, [inputs, *layer.weights])] for loss in losses)
    for found, wanted in zip(fast, plain, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
