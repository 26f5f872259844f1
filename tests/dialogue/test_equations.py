from itertools import pairwise

import numpy as np
import pytest
import reference
import tensorflow as tf

import kdc
from kdc.dialogue.losses import source_loss
from kdc.dialogue.preprocessor import Packed
from kdc.dialogue.settings import VARIANTS
from kdc.text.characters import END

PACE = 0.15
TURNS = ["red one", "b", "one red b b", "c"]


def conversation(*texts):
    return kdc.Conversation([kdc.Message(text) for text in texts])


CORPUS = [conversation(*TURNS), conversation(*TURNS[::-1])]


@pytest.fixture(scope="module")
def models(new_dialogue_model, scramble):
    made = {}

    def model(variant, scoring="concat", **changes):
        if (key := (variant, scoring, *changes)) not in made:
            new = new_dialogue_model(CORPUS, variant=variant, scoring=scoring, dropout=0.0, **changes)
            made[key] = scramble(new)
        return made[key]

    return model


def ids_of(model, text):
    return [*model.tokenizer(tf.constant([text])).numpy()[0], END]


def log_probabilities(model, *conversations):
    return model({"conversation": tf.constant(["\n".join(turns) for turns in conversations])}).numpy()


def outputs_of(model, *conversations):
    return model.backbone(model.preprocessor(["\n".join(turns) for turns in conversations]))


def output(backbone, state):
    """Equation 9, with tied weights."""
    logits = backbone.encoder.word_vectors.numpy() @ reference.dense(backbone.readout, state)
    return reference.softmax(logits + backbone.output_bias.numpy())


@pytest.mark.parametrize(
    ("variant", "scoring"), [("abdcs", "concat"), ("abdcs", "bilinear"), ("abdcs-wa", "concat")]
)
def test_equations_4_to_10(models, variant, scoring):
    model = models(variant, scoring, overlap=False)
    backbone, vectors = model.backbone, model.backbone.encoder.word_vectors.numpy()
    state, turns, words, expected, attention = np.zeros(16), [], [], [], []
    for text in TURNS:
        ids = ids_of(model, text)
        alpha = reference.selection_weights(backbone.context.attention, PACE * state, PACE * np.array(turns))
        context = alpha[1:] @ np.reshape(turns, (-1, 16))
        states = reference.lstm(
            backbone.decoder, vectors[[END, *ids[:-1]]], 2 * PACE * context @ backbone.conditioning.numpy()
        )
        if variant == "abdcs-wa":
            states = [
                np.concatenate([each, read_words(backbone.words, each, alpha, words)]) for each in states
            ]
        expected.append(
            sum(np.log(output(backbone, each)[wanted]) for each, wanted in zip(states, ids, strict=True))
        )
        word_states, turn = reference.bilstm(backbone.encoder, ids)
        state = np.tanh(
            reference.dense(backbone.context.update, PACE * np.concatenate([state, turn, context]))
        )
        turns, words, attention = [*turns, turn], [*words, word_states], [*attention, alpha]

    np.testing.assert_allclose(log_probabilities(model, TURNS)[0, :4], expected, rtol=1e-4)
    found = model.attention(TURNS)
    for turn, alpha in enumerate(attention):
        np.testing.assert_allclose(found.attention[turn], alpha[1:], atol=1e-5)


def test_a_turn_gains_for_each_piece_that_it_shares_with_the_latest_and_even_weights_give_no_parent(
    new_dialogue_model,
):
    model = new_dialogue_model(CORPUS, variant="abdcs")
    context = model.backbone.context
    context.attention.readout.assign(np.zeros((8, 1)))
    assert model.attention(TURNS).parents == (0, 1, 2, 3)
    context.overlap.assign(np.full(model.tokenizer.size, np.log(3) / 4))
    found = model.attention(TURNS)  # "one red b b" shares two pieces with turn 0, and one with turn 1.
    assert (found.attention[3], found.parents[3]) == (pytest.approx([9 / 14, 3 / 14, 1 / 14]), 0)


def test_the_source_loss_is_least_on_the_turn_that_brought_the_repeated_piece():
    batch, surprise = (
        Packed.of(tf.constant([[[3, END], [3, END], [3, END]]])),
        tf.constant([2.0, 9, 0, 9, 0, 9]),
    )
    alpha = np.array(
        [[[1, 0, 0, 0, 0], [0.5, 0.5, 0, 0, 0], [0.2, 0.3, 0.5, 0, 0], [1, 0, 0, 0, 0]]], "float32"
    )
    loss = source_loss(batch, surprise, np.log(alpha + 1e-30), 1.0).numpy().reshape(3, 2).sum(1)
    assert loss == pytest.approx([0, -np.log(0.5 + 0.5 / np.e**2), -np.log(0.3 + 0.7 / np.e**2)], abs=1e-5)
    halved = source_loss(batch, surprise, np.log(alpha + 1e-30), 0.5).numpy().reshape(3, 2).sum(1)
    assert halved[1] == pytest.approx(-np.log(0.5**0.5 * (1 + np.e**-2)), abs=1e-5)


def read_words(layer, state, alpha, turns):
    query = reference.dense(layer.query, state) / 4
    total, read = alpha[0] * np.exp(query @ layer.none.numpy()), np.zeros(16)
    for weight, words in zip(alpha[1:], turns, strict=True):
        keys, values = np.split(words @ layer.memory.kernel.numpy(), 2, 1)
        weights = weight * np.exp(keys @ query) / len(words)
        total, read = total + weights.sum(), read + weights @ values
    return read / total


def test_the_flat_lstm_runs_on_through_the_turns(models):
    model = models("lstm")
    ids = [END, *(number for text in TURNS for number in ids_of(model, text))]
    states = reference.lstm(model.backbone.decoder, model.backbone.encoder.word_vectors.numpy()[ids[:-1]])
    expected = sum(
        np.log(output(model.backbone, state)[wanted]) for state, wanted in zip(states, ids[1:], strict=True)
    )
    assert log_probabilities(model, TURNS).sum() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_nothing_depends_on_a_later_turn_a_later_word_or_a_neighbour(models, variant):
    model = models(variant)

    def distributions(*conversations):
        return outputs_of(model, *conversations)["probabilities"].numpy()

    whole, changed = distributions(TURNS), distributions([*TURNS[:2], "one red c", "b b"], ["a", "", "c"] * 3)
    np.testing.assert_allclose(whole.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(whole[:8], changed[:8], atol=1e-5)  # The eighth piece is the first to differ.
    assert not np.allclose(whole[8], changed[8], atol=1e-4)
    used_context = not np.allclose(whole[3:5], distributions(["c c", "b"])[3:5], atol=1e-5)
    assert used_context == (variant != "no-context")


@pytest.mark.parametrize("variant", ["lstm", "hred", "abdcs", "abdcs-copy"])
def test_step_by_step_decoding_equals_teacher_forcing(models, variant):
    model = models(variant)
    for history in ([], TURNS[:3]):
        for candidate in model.rank(history, ["c", "red red one", ""]):
            forced = log_probabilities(model, [*history, candidate.text or " "])[0, len(history)]
            assert candidate.log_probability == pytest.approx(forced, rel=1e-4)


def test_the_custom_softmax_gradient_equals_the_derived_one(models):
    model = models("abdcs-copy")
    targets = [number for text in (*TURNS, "b") for number in ids_of(model, text)]
    with tf.GradientTape(persistent=True) as tape:
        outputs = outputs_of(model, TURNS, ["b"])
        fast, plain = outputs["probability"], tf.gather(outputs["probabilities"], targets, batch_dims=1)
    np.testing.assert_allclose(fast, plain, rtol=1e-5)
    for ours, derived in zip(
        *(tape.gradient(each, model.trainable_weights) for each in (fast, plain)), strict=True
    ):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tf.convert_to_tensor(derived), atol=1e-5)


def test_the_metrics_pool_tokens_and_the_last_ones_take_the_last_turn(models):
    model = models("abdcs")
    every = outputs_of(model, turns := ["red one", "b", "c"])["probabilities"].numpy()
    wanted = [number for text in turns for number in ids_of(model, text)]
    assert len(wanted) == 7
    surprise, wrong = -np.log(every[range(7), wanted]), every.argmax(1) != wanted
    figures = model.evaluate(model.dataset([conversation("red one", "b", "c")]), return_dict=True, verbose=0)
    assert figures["ppl"] == pytest.approx(np.exp(surprise.mean()), rel=1e-4)
    assert figures["ppl_last"] == pytest.approx(np.exp(surprise[5:].mean()), rel=1e-4)
    assert [figures["wer"], figures["wer_last"]] == pytest.approx(
        [100 * wrong.mean(), 100 * wrong[5:].mean()]
    )


def test_empty_turns_and_short_neighbours_change_no_score(models):
    model = models("abdcs-copy")
    together = model.predict(model.dataset([conversation("hi"), conversation("a", "", "c")]), verbose=0)
    assert np.isfinite(together).all()
    assert [np.count_nonzero(row) for row in together] == [1, 3]
    alone = [log_probabilities(model, turns)[0] for turns in (["hi"], ["a", "", "c"])]
    np.testing.assert_allclose(together, alone, rtol=1e-4)


def test_a_long_conversation_is_scored_once_in_windows(new_dialogue_model, scramble):
    turns = [TURNS[number % 4] for number in range(11)]
    model = scramble(new_dialogue_model(CORPUS, window=4))
    model.evaluate(model.dataset([conversation(*turns)]), verbose=0)
    counts = {metric.name: metric.count.numpy() for metric in model.metrics}
    assert [counts["ppl"], counts["ppl_last"]] == [sum(len(text.split()) + 1 for text in turns), 5]
    attention = model.attention(turns).attention
    assert [len(row) for row in attention] == list(range(11))
    assert all(later[0] == 0 and later[-1] > 0 for _, later in pairwise(attention[3:]))
