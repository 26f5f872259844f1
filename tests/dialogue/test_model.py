import random

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from training.jobs import slow

import kdc
from kdc.dialogue.predictor import windows

TALK = [
    "help me plan my trip",
    "where are you going?",
    "I am going to Lima",
    "what will you eat?",
    "I would like curry",
    "anything else?",
]


@given(st.lists(st.sampled_from(["", "hi", "word " * 40, "字" * 900]), max_size=100), st.integers(2, 40))
def test_windows_score_every_turn_once_within_the_limits(turns, size):
    found = list(windows(turns, size))
    assert [turn for window in found for turn in range(window.first, window.end)] == list(range(len(turns)))
    for start, first, end in found:
        assert end - start <= size
        assert first - start >= min(first, size // 2, 4)
        assert sum(min(len(turn.encode()), 512) for turn in turns[start:end]) <= 4096


def test_a_stream_of_conversations_gives_the_vocabulary_of_a_list(conversations, new_dialogue_model):
    assert (
        new_dialogue_model(iter(conversations[1])).tokenizer.pieces
        == new_dialogue_model(conversations[1]).tokenizer.pieces
    )


def test_it_answers_from_the_turn_that_was_asked_about(speaker):
    assert speaker.reply([*TALK, "which city was it?"]) == "you go to Lima"
    assert speaker.reply([*TALK, "what did I order?"], beam=4) == "you ordered curry"
    ranked = speaker.rank(
        [*TALK, "which city was it?"], ["you ordered curry", "you go to Lima", "you go to Oslo"]
    )
    assert (ranked[0].index, ranked[0].text) == (1, "you go to Lima")


def test_a_written_reply_has_the_probability_that_ranking_gives_it(speaker):
    for beam, temperature in ((1, 0.0), (5, 0.0), (1, 1.0)):
        written = speaker.runtime.graph.generate(["\n".join(TALK[:2])], [beam], [temperature], [3])
        [ranked] = speaker.rank(TALK[:2], [written["reply"].numpy()[0].decode()])
        assert written["log_probability"].numpy()[0] == pytest.approx(ranked.log_probability, abs=1e-3)


def test_sampling_follows_its_seed(speaker):
    samples = [speaker.reply(TALK[:2], temperature=1.0, seed=seed) for seed in range(8)]
    assert len(set(samples)) > 2
    assert samples[5] == speaker.reply(TALK[:2], temperature=1.0, seed=5)


def errands(count, seed):
    """Two turns each hold a key and words. Then one key is asked for, and the reply is its words."""
    draw, made = random.Random(seed), []
    for _ in range(count):
        keys, words = draw.sample("abc", 2), [" ".join(draw.choices("pqrstu", k=2)) for _ in range(2)]
        source = draw.randrange(2)
        turns = [*map(" ".join, zip(keys, words, strict=True)), f"{keys[source]}?", words[source]]
        made.append((kdc.Conversation([kdc.Message(turn) for turn in turns]), source))
    return made


@pytest.mark.parametrize(
    "variant", [*(pytest.param(each, marks=slow) for each in ("abdcs", "abdcs-wa")), "abdcs-copy"]
)
def test_the_attention_finds_the_turn_that_the_reply_copies(variant, fit):
    train = [conversation for conversation, _ in errands(600, 0)]
    model = fit(kdc.DialogueModel.from_examples(train, variant=variant, epochs=2), train)
    found = [model.attention(conversation).parents[-1] == source for conversation, source in errands(60, 1)]
    assert np.mean(found) > 0.9


def test_chinese_is_written_back_without_spaces(new_dialogue_model, fit):
    train = [kdc.Conversation([kdc.Message("你看过这部电影吗？"), kdc.Message("看过，很好看。")])] * 200
    model = fit(new_dialogue_model(train, variant="no-context", epochs=1, learning_rate=0.05), train)
    assert model.reply([]) in ("你看过这部电影吗？", "看过，很好看。")
    with pytest.raises(kdc.KdcError, match="no attention over turns"):
        model.attention(["你好"])


def test_training_stops_early_and_tensorboard_gets_figures_and_heat_maps(
    conversations, new_dialogue_model, fit, tmp_path, logged
):
    train, _ = conversations
    strangers = [kdc.Conversation([kdc.Message("Lima Lima curry me")] * 3)]
    model = new_dialogue_model(train, variant="abdcs", patience=1, epochs=20, anneal=False)
    fit(model, train, strangers, callbacks=[keras.callbacks.TensorBoard(tmp_path)])
    history = model.history.history["val_ppl"]
    assert len(history) == np.argmin(history) + 2 < 20
    assert model.evaluate(model.dataset(strangers), return_dict=True, verbose=0)["ppl"] == pytest.approx(
        min(history)
    )
    assert {"epoch_ppl", "epoch_ppl_last", "epoch_wer", "epoch_wer_last", "attention/0"} <= logged(tmp_path)
