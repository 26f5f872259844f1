import numpy as np
import pytest
import reference

from kdc.layers import ContextSelectionAttention, EnablementAttention

RANDOM = np.random.default_rng(0)
STATES = RANDOM.normal(size=(3, 4)).astype("float32")
TURNS = RANDOM.normal(size=(3, 5, 6)).astype("float32")


@pytest.mark.parametrize("activation", ["sigmoid", "softmax"])
def test_enablement_attention_follows_its_equation(activation, scramble):
    layer = EnablementAttention(7, activation)
    layer.build(STATES.shape)
    vectors = scramble(layer).vectors.numpy()
    summary, weights = layer(STATES, np.array([[5, 0, 2], [-1, 3, -1], [-1, -1, -1]]))
    activate = getattr(reference, activation)
    first, second = activate(vectors[[5, 0, 2]] @ STATES[0]), activate(vectors[[3]] @ STATES[1])
    np.testing.assert_allclose(weights, [first, [0, second[0], 0], [0, 0, 0]], atol=1e-6)
    np.testing.assert_allclose(
        summary, [first @ vectors[[5, 0, 2]], second @ vectors[[3]], [0] * 4], atol=1e-6
    )


@pytest.mark.parametrize("scoring", ["concat", "bilinear"])
def test_context_selection_follows_equations_5_to_8(scoring, scramble):
    layer = ContextSelectionAttention(scoring, 8)
    layer.build(STATES.shape, TURNS.shape)
    counts = [5, 2, 0]
    context, weights = scramble(layer)(STATES, TURNS, valid=np.arange(5) < np.c_[counts])
    for row, count in enumerate(counts):
        expected = reference.selection_weights(layer, STATES[row], TURNS[row, :count])
        np.testing.assert_allclose(weights[row], [*expected, *[0] * (5 - count)], atol=1e-6)
        np.testing.assert_allclose(context[row], expected[1:] @ TURNS[row, :count], atol=1e-6)


@pytest.mark.parametrize(
    "make", [lambda: EnablementAttention(3, "relu"), lambda: ContextSelectionAttention("relu")]
)
def test_a_wrong_argument_is_quoted(make):
    with pytest.raises(ValueError, match="Received: 'relu'"):
        make()
