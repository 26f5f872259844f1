import numpy as np
import pytest
import reference
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import kdc
from kdc.routing.augmentation import randomize_enabled
from kdc.training.snapshot import Teacher

ROWS = [
    kdc.Utterance("rain today", "b", ("a", "b")),
    kdc.Utterance("call a cab now", "c", ("a",)),
    kdc.Utterance("rain", "a"),
    kdc.Utterance("now now", "oos", ("c", "b", "a")),
]


def seed(number):
    return tf.constant([number, 0], tf.int64)


def forward(model, backbone, row):
    """The paper's scores and `u · v_e`."""
    head = backbone.head
    _, u = reference.bilstm(backbone.encoder, model.tokenizer(tf.constant([row.text])).numpy()[0])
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
    expected = [forward(model, model.backbone, row)[0] for row in ROWS]
    np.testing.assert_allclose(model.predict(model.dataset(ROWS), verbose=0), expected, atol=1e-5)


def test_each_loss_and_their_sum(new_router, scramble):
    model = scramble(new_router(ROWS, "paper", dropout=0.0, random_enablement=0.0), 0.3)
    model.teacher = Teacher(scramble(model.new_backbone(), 0.9))
    model.teacher.beta.assign(beta := 1 - 0.95**3)
    main = supervised = distilled = 0
    for row in ROWS:
        scores, products = forward(model, model.backbone, row)
        softened = reference.sigmoid(forward(model, model.teacher.backbone, row)[1] / 16)
        main += reference.log_loss(np.array([name == row.label for name in model.domains]), scores) / 4
        wanted = np.array([name == row.label for name in row.enabled])
        supervised += reference.log_loss(wanted, reference.sigmoid(products)) / 4
        distilled += reference.log_loss(softened, reference.sigmoid(products)) / 4

    totals = model.compute_losses(*model.preprocessor(*next(iter(model.dataset(ROWS)))), training=True)
    found = [
        float(totals[name].sum / totals[name].items)
        for name in ("main_loss", "attention_loss", "distillation_loss", "loss")
    ]
    total = main + 0.01 * ((1 - beta) * supervised + beta * distilled)
    assert found == pytest.approx([main, supervised, distilled, total], rel=1e-5)


def test_the_ranking_figures_count_unknown_labels_as_misses(new_router, scramble):
    model = scramble(new_router(ROWS, "paper"))
    rows = [*ROWS, kdc.Utterance("rain", "never seen")]
    scores = [forward(model, model.backbone, row)[0] for row in ROWS[:3]]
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
def test_random_enablement_keeps_the_number_of_distinct_domains(sizes, number):
    enabled = tf.cast(tf.sequence_mask(sizes), tf.int32) - 1
    drawn = randomize_enabled(enabled, 9, 1.0, seed(number)).numpy()
    assert [len(set(row) & set(range(9))) for row in drawn] == sizes


def test_half_of_the_rows_are_drawn_anew_in_training_only(utterances, new_router):
    rows = [kdc.Utterance("hi", f"d{number}", ("d0",)) for number in range(500)]
    model = new_router(rows, "paper", batch_size=500)
    element = next(iter(model.dataset(rows)))
    first, second, real = (
        model.preprocessor(*element, **options)[0]["enabled"].numpy() != 0
        for options in ({"training": True, "seed": seed(1)}, {"training": True, "seed": seed(2)}, {})
    )
    assert 0.43 < first.mean() < 0.57
    assert 0.43 < (first != second).mean() < 0.57
    assert not real.any()


def test_dividing_a_batch_does_not_multiply_its_synthetic_negatives(new_router):
    preprocessor = new_router(ROWS, batch_size=16).preprocessor

    def negatives(rows):
        return len(preprocessor(["rain"] * rows, training=True, seed=seed(rows))["negatives"])

    assert negatives(16) == 2 * negatives(8) == 4 * negatives(4) == 4
