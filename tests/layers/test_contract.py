"""Every public layer works in a model of the user's own."""

import keras
import numpy as np
import pytest

from kdc import layers

RANDOM = np.random.default_rng(0)
FLOATS, TURNS = RANDOM.normal(size=(6, 4)), RANDOM.normal(size=(6, 3, 4))
IDS = RANDOM.integers(-1, 5, (6, 3)).astype("int32")

CASES = {
    "cell": (
        lambda: keras.layers.Bidirectional(keras.layers.RNN(layers.PeepholeCoupledLSTMCell(3, 0.1, 0.1))),
        [TURNS],
    ),
    "enablement": (lambda: layers.EnablementAttention(5, "softmax"), [FLOATS, IDS]),
    "context": (lambda: layers.ContextSelectionAttention("concat", 5), [FLOATS, TURNS]),
    "encoder": (lambda: layers.SentenceEncoder(5, 4, 3, "bilstm-max"), [IDS.clip(0)]),
}


@pytest.mark.parametrize("case", CASES)
def test_a_layer_trains_and_is_saved_in_a_functional_model(case, tmp_path):
    make, data = CASES[case]
    inputs = [
        keras.Input(part.shape[1:], dtype="int32" if part.dtype.kind == "i" else "float32") for part in data
    ]
    layer = make()
    output = keras.tree.flatten(layer(*inputs))[0]
    model = keras.Model(inputs, output)
    model.compile(keras.optimizers.Adam(0.05), "mse")
    wanted = np.full((6, output.shape[1]), 0.3)
    losses = model.fit(data, wanted, epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    model.save(tmp_path / "own.keras")
    reloaded = keras.saving.load_model(tmp_path / "own.keras", compile=False)
    np.testing.assert_allclose(
        reloaded(data), keras.tree.flatten(layer(*map(keras.ops.convert_to_tensor, data)))[0], atol=1e-5
    )
