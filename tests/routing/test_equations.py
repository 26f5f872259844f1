import numpy as np
import pytest
import reference
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import kdc
from kdc.layers.noise import SILENCE, Noise
from kdc.layers.sequences import Sequences
from kdc.routing.batch import randomise_enabled
from kdc.training.snapshot import Teacher

ROWS = [
    kdc.Utterance("rain today", "b", ("a", "b")),
    kdc.Utterance("call a cab now", "c", ("a",)),
    kdc.Utterance("rain", "a"),
    kdc.Utterance("now now", "oos", ("c", "b", "a")),
]


def noise(seed=0):
    return Noise(tf.constant([seed, 0], tf.int64))


def forward(model, network, row):
    """The paper's scores and `u · v_e`."""
    head = network.head
    _, u = reference.bilstm(network.encoder, model.tokenizer(tf.constant([row.text])).numpy()[0])
    enabled = [model.domains.index(name) for name in row.enabled]
    vectors = head.attention.vectors.numpy()[enabled]
    weights = getattr(reference, model.settings.attention)(vectors @ u) if enabled else np.zeros(0)
    hidden = reference.selu(reference.dense(head.hidden, np.concatenate([u, weights @ vectors])))
    logits = reference.dense(head.scores, hidden)
    if head.bonus is not None:
        logits[enabled] += head.bonus.numpy()[enabled]
    return reference.sigmoid(logits), vectors @ u


@pytest.mark.parametrize(
    "changes",
    [{}, {"attention": "softmax", "supervised": False, "distilled": False, "enablement_bias": True}],
)
def test_the_scores_are_the_papers_whatever_else_is_in_the_batch(new_router, scramble, changes):
    model = scramble(new_router(ROWS, "paper", **changes))
    expected = [forward(model, model.network, row)[0] for row in ROWS]
    np.testing.assert_allclose(model.predict(model.dataset(ROWS), verbose=0), expected, atol=1e-5)


def test_each_loss_and_their_sum(new_router, scramble):
    model = scramble(new_router(ROWS, "paper", dropout=0.0, random_enablement=0.0), 0.3)
    model.teacher = Teacher(scramble(model.new_network(), 0.9))
    model.teacher.beta.assign(beta := 1 - 0.95**3)
    main = supervised = distilled = 0
    for row in ROWS:
        scores, products = forward(model, model.network, row)
        softened = reference.sigmoid(forward(model, model.teacher.network, row)[1] / 16)
        main += reference.log_loss(np.array([name == row.label for name in model.domains]), scores) / 4
        wanted = np.array([name == row.label for name in row.enabled])
        supervised += reference.log_loss(wanted, reference.sigmoid(products)) / 4
        distilled += reference.log_loss(softened, reference.sigmoid(products)) / 4

    tallies = model.tallies(model.prepare(*next(iter(model.dataset(ROWS))), noise()), noise())
    found = [
        float(tallies[name].sum / tallies[name].items)
        for name in ("main_loss", "attention_loss", "distillation_loss", "loss")
    ]
    total = main + 0.01 * ((1 - beta) * supervised + beta * distilled)
    assert found == pytest.approx([main, supervised, distilled, total], rel=1e-5)


def test_the_ranking_figures_count_unknown_labels_as_misses(new_router, scramble):
    model = scramble(new_router(ROWS, "paper"))
    rows = [*ROWS, kdc.Utterance("rain", "never seen")]
    scores = [forward(model, model.network, row)[0] for row in ROWS[:3]]
    ranks = np.array(
        [
            (each >= each[model.domains.index(row.label)]).sum()
            for each, row in zip(scores, ROWS, strict=False)
        ]
    )
    figures = model.evaluate(model.dataset(rows), return_dict=True, verbose=0)
    expected = [25 * (ranks == 1).sum(), 75, 25 * (1 / ranks).sum()]
    assert [figures["top1"], figures["top3"], figures["mrr"]] == pytest.approx(expected)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6), st.integers(0, 1000))
def test_random_enablement_keeps_the_number_of_distinct_domains(sizes, seed):
    rows = tf.repeat(tf.range(len(sizes)), sizes)
    drawn = randomise_enabled(Sequences.from_rows(tf.zeros_like(rows), rows, len(sizes)), 9, 1.0, noise(seed))
    sets = tf.RaggedTensor.from_row_lengths(drawn.values, sizes).to_list()
    assert [len(set(each) & set(range(9))) for each in sets] == sizes


def test_half_of_the_rows_are_drawn_anew_in_training_only(utterances, new_router):
    rows = [kdc.Utterance("hi", f"d{number}", ("d0",)) for number in range(500)]
    model = new_router(rows, "paper", batch_size=500)
    element = next(iter(model.dataset(rows)))
    first, second, real = (
        model.prepare(*element, each).requests.enabled.values.numpy() != 0
        for each in (noise(1), noise(2), SILENCE)
    )
    assert 0.43 < first.mean() < 0.57
    assert 0.43 < (first != second).mean() < 0.57
    assert not real.any()
