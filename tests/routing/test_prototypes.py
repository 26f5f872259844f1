import numpy as np
import pytest
from keras.utils import normalize

from kdc.routing.parts import PartSelector
from kdc.routing.prototypes import Prototypes

AXES = np.eye(12, dtype=np.float32)


def nearness(prototypes, vectors, domains):
    return prototypes(np.array(vectors, np.float32), np.array(domains, np.int32)).numpy()


def test_a_label_with_two_kinds_of_example_keeps_both_and_no_single_row():
    examples = normalize(np.r_[3 * AXES[0] + AXES[2:8], 3 * AXES[1] + AXES[8:11]])
    prototypes = Prototypes(2, 8, 12)
    prototypes.store(np.tile(examples, (3, 1)), np.zeros(27, int))
    # The mean of three such rows has a cosine of 3 / sqrt(9 + 1/3) with their axis.
    assert nearness(prototypes, AXES[[0, 1, 11, 0]], [0, 0, 0, 1]) == pytest.approx(
        [0.982, 0.982, 0, 0], abs=2e-3
    )
    assert (prototypes.vectors.numpy()[1] @ examples.T).max() < 0.97


def test_a_nearer_row_that_is_out_of_scope_lowers_it():
    prototypes = Prototypes(1, 2, 12)
    prototypes.store(AXES[:2], np.array([0, -1]))
    requests = [0.8 * AXES[0] + 0.6 * AXES[1], 0.6 * AXES[0] + 0.8 * AXES[1]]
    assert nearness(prototypes, requests, [0, 0]) == pytest.approx([0.8, 0.2], abs=1e-3)


def test_further_examples_do_not_displace_the_old_ones():
    prototypes = Prototypes(2, 4, 12)
    prototypes.store(AXES[:2], np.array([0, 1]))
    prototypes.store(normalize(9 * AXES[2] + AXES[3:9]), np.zeros(6, int), extend=True)
    assert (nearness(prototypes, AXES[:3], [0, 1, 0]) > 0.99).all()


@pytest.mark.parametrize(
    ("domains", "in_scope", "chosen"),
    [
        ([1, 1, 2], [0.4, 0.3, 0.9], 2),  # The request, after a preamble.
        ([1, 1, 2], [0.85, 0.3, 0.9], 0),  # The whole is as good.
        ([1, 0, 1], [0.7, 1.0, 0.75], 0),  # A greeting never wins,
        ([1, 0, 1], [0.2, 1.0, 0.2], 0),  # nor brings a request into scope,
        ([0, 0, 1], [0.95, 1.0, 0.7], 2),  # nor hides one.
        ([0, 0, 1], [0.95, 1.0, 0.4], 0),  # Small talk alone stays small talk.
    ],
)
def test_which_part_is_routed(domains, in_scope, chosen):
    selector = PartSelector(3)
    selector.mark(np.array([0, 2]), np.array([0.9, 0.6]))
    selector.threshold.assign(0.5)
    assert selector(np.array([[0, 1, 2, -1]]), np.array(domains), np.float32(in_scope)).numpy() == chosen


def test_only_a_permitted_part_is_routed():
    given = np.array([[0, 1, 2]] * 2), np.array([0, 0, 1]), np.float32([0.9, 1.0, 0.8])
    assert PartSelector(2)(*given, np.array([[False, True], [True, True]])).numpy().tolist() == [2, 0]


@pytest.mark.parametrize("count", [4, 7, 8, 22])
def test_no_example_can_be_worked_out_from_the_means(count):
    prototypes = Prototypes(1, 8, count)
    prototypes.store(np.eye(count, dtype=np.float32), np.zeros(count, int))
    means = prototypes.vectors.numpy()[1].astype(float)
    assert np.diag(np.linalg.pinv(means, 1e-2) @ means).max() < 0.34  # How much of each lies in their span.
