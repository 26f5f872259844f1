"""What a GPU runs, as far as a CPU can test it."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from training.jobs import slow

import kdc
from kdc.layers import ContextSelectionAttention, EnablementAttention, PeepholeCoupledLSTMCell
from kdc.ops import padded_lstm


@pytest.fixture
def make(new_router, new_dialogue_model, new_linker, utterances, conversations, chats, scramble):
    def make(kind):
        new, rows = {
            "router": (
                new_router,
                [kdc.Utterance(r.text, r.label, r.enabled, ["hi"]) for r in utterances[0][:8]],
            ),
            "dialogue": (new_dialogue_model, conversations[0][:3]),
            "linker": (new_linker, chats[0][:2]),
        }[kind]
        return scramble(new(rows), 0.2), rows

    return make


def differentiate(model, rows):
    with tf.GradientTape() as tape:
        loss = model.compute_losses(*model.preprocessor(*next(iter(model.dataset(rows)))))["loss"].sum
    gradients = tape.gradient(loss, model.trainable_weights, unconnected_gradients="zero")
    return [loss, *map(tf.convert_to_tensor, gradients)]


@pytest.mark.parametrize(
    ("kind", "layers"),
    [
        ("router", {PeepholeCoupledLSTMCell, ContextSelectionAttention, EnablementAttention}),
        ("dialogue", {PeepholeCoupledLSTMCell, ContextSelectionAttention}),
        ("linker", {PeepholeCoupledLSTMCell, ContextSelectionAttention}),
    ],
)
def test_with_a_gpu_the_layers_are_called_and_give_the_packed_paths_gradients(
    make, monkeypatch, kind, layers
):
    (model, rows), called = make(kind), set()
    packed, real = differentiate(model, rows), keras.Layer.__call__
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU:0"])
    monkeypatch.setattr(
        keras.Layer, "__call__", lambda self, *a, **k: called.add(type(self)) or real(self, *a, **k)
    )
    for found, wanted in zip(differentiate(model, rows), packed, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-3)
    assert layers <= called


@pytest.fixture
def policy():
    yield keras.config.set_dtype_policy
    keras.config.set_dtype_policy("float32")


@slow
@pytest.mark.parametrize("kind", ["router", "dialogue", "linker"])
def test_it_trains_in_bfloat16_under_xla(make, policy, kind):
    expected, *_ = differentiate(*make(kind))
    policy("mixed_bfloat16")
    model, rows = make(kind)
    assert model.backbone.encoder.cells[0].compute_dtype == "bfloat16"
    assert float(differentiate(model, rows)[0]) == pytest.approx(float(expected), rel=0.02)
    model.compile(keras.optimizers.Adam(0.02), jit_compile=True)
    before = model.backbone.encoder.cells[0].recurrent_kernel.numpy()
    losses = model.fit(rows, epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert abs(model.backbone.encoder.cells[0].recurrent_kernel.numpy() - before).max() > 0.02


def test_the_compiled_loop_gives_the_plain_loops_gradients_and_is_really_compiled(scramble):
    (cell := PeepholeCoupledLSTMCell(2)).build((None, 3))
    inputs, valid = tf.random.stateless_normal([3, 9, 3], [0, 0]), tf.sequence_mask([9, 0, 4])
    scramble(cell)

    def differentiate_scan(compiled):
        with tf.GradientTape() as tape, padded_lstm.jit_compiled(compiled):
            tape.watch(inputs)
            outputs = tf.sin(3 * padded_lstm.scan(cell, inputs, valid, True, offsets=tf.ones([3, 6])))
        return [outputs, *tape.gradient(outputs, [inputs, *cell.trainable_weights])]

    traced = tf.function(lambda: differentiate_scan(True), autograph=False).get_concrete_function()
    assert sum("_XlaMustCompile" in op.node_def.attr for op in traced.graph.get_operations()) == 2
    for found, wanted in zip(traced(), differentiate_scan(False), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
