import keras
import numpy as np
import pytest
import reference
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from kdc.layers import PeepholeCoupledLSTMCell
from kdc.ops.packed_lstm import Schedule, scan
from kdc.ops.sequences import Sequences

INPUTS = np.random.default_rng(1).normal(size=(4, 5, 3)).astype("float32")


@pytest.fixture(scope="module")
def cell(scramble):
    cell = PeepholeCoupledLSTMCell(4)
    cell.build((None, 3))
    return scramble(cell)


def test_the_cell_follows_its_equations(cell):
    outputs = keras.layers.RNN(cell, return_sequences=True)(INPUTS)
    np.testing.assert_allclose(outputs, [reference.lstm(cell, row) for row in INPUTS], atol=1e-6)


def test_it_runs_both_ways(scramble):
    rnn = keras.layers.Bidirectional(keras.layers.RNN(PeepholeCoupledLSTMCell(4)))
    rnn.build(INPUTS.shape)
    cells = scramble(rnn).forward_layer.cell, rnn.backward_layer.cell
    expected = [*reference.lstm(cells[0], INPUTS[0])[-1], *reference.lstm(cells[1], INPUTS[0, ::-1])[-1]]
    np.testing.assert_allclose(rnn(INPUTS)[0], expected, atol=1e-6)


def test_a_sequence_keeps_one_dropout_mask():
    rnn = keras.layers.RNN(PeepholeCoupledLSTMCell(4, dropout=0.5, seed=0))
    inputs = tf.ones((8, 5, 6))

    def dropped():
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = rnn(inputs, training=True)
        return tape.gradient(outputs, inputs).numpy() == 0

    first = dropped()
    assert 0.2 < first.mean() < 0.8
    assert (first == first[:, :1]).all()
    assert (first != first[:1]).any()
    assert (first != dropped()).any()


@pytest.fixture(scope="module")
def both_ways(cell):
    """Outputs and gradients from the fast scan, and from the cell with a derived gradient."""

    @tf.function(
        input_signature=[tf.TensorSpec([4], tf.int32), tf.TensorSpec([4], tf.float32)], autograph=False
    )
    def run(lengths, mask):
        inputs = tf.constant(INPUTS)
        layout = Sequences.from_rows(None, tf.repeat(tf.range(4), lengths), 4)
        schedule = Schedule.of(layout)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(inputs)
            projected = tf.gather(cell.project(layout.unpad(inputs)), schedule.items)
            fast = tf.gather(
                scan(cell, projected, schedule.sizes, tf.tile(mask[None], [4, 1])), schedule.slots
            )
            states, outputs = cell.get_initial_state(4), []
            for step in range(5):
                output, states = cell(inputs[:, step], [states[0] * mask, states[1]])
                outputs.append(output)
            plain = layout.unpad(tf.stack(outputs, 1))
            losses = [tf.reduce_sum(tf.sin(3 * each)) for each in (fast, plain)]
        sources = [inputs, *(weight.value for weight in cell.trainable_weights)]
        return [
            [each, *tape.gradient(loss, sources)] for each, loss in zip((fast, plain), losses, strict=True)
        ]

    return run


@given(
    st.lists(st.integers(0, 5), min_size=4, max_size=4),
    st.lists(st.sampled_from([0.0, 2.0]), min_size=4, max_size=4),
)
def test_the_fast_scan_equals_the_cell_in_outputs_and_gradients(both_ways, lengths, mask):
    for fast, plain in zip(*both_ways(lengths, mask), strict=True):
        np.testing.assert_allclose(fast, plain, atol=2e-5)
