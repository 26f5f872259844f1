import json
import subprocess
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

import kdc
from kdc.hub import ENGLISH
from kdc.trimming import relevance, terms, vectors

FILLER = [f"{word} is fine by me" for word in ("tea", "jazz", "golf", "opera", "chess", "poetry")] * 5


def among(text):
    return [*FILLER, text, *FILLER]


@pytest.mark.parametrize("pretrained", [ENGLISH, None])
def test_the_needed_message_is_kept(case, pretrained):
    for row in case("needed.jsonl"):
        assert set(row["needed"]) <= set(kdc.select(row, 3, pretrained=pretrained)), row["id"]


def test_a_follow_up_needs_the_last_reply_even_if_it_was_made_before(chat):
    messages = chat(*FILLER[:10], "Make that shorter.", "Done.", *FILLER[:10], "Make that shorter.")
    assert kdc.select(messages, 1) == [21]


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        ("我的航班号是三一七，明天飞往里斯本。", "请再告诉我一次，飞往里斯本的航班是哪一个？"),
        (
            "Мой паспорт лежит в сейфе гостиницы",
            "Напомни, пожалуйста, где я оставил копию паспорта, в каком сейфе?",
        ),
        ("मेरी किताब अलमारी में रखी है", "कृपया बताइए कि मेरी किताब किस अलमारी में मिलेगी"),
        ("เที่ยวบินไปเชียงใหม่ออกพรุ่งนี้", "เที่ยวบินไปเชียงใหม่ออกกี่โมง"),
        ('{"trackingNumber": "1Z88A0"}', "Please could you tell me the tracking number once more?"),
        ("Das Café öffnet um neun", "Kannst du mir noch einmal sagen, wann das cafe offnet?"),
        (
            f"{'word ' * 30_000} the gate code is 7750 {'word ' * 500}",
            "Please remind me of the code for the gate",
        ),
    ],
    ids=["Chinese", "Russian", "Hindi", "Thai", "camel case", "accents", "deep"],
)
def test_words_match_in_any_script_and_at_any_depth(fact, question):
    assert kdc.select([*among(fact), question], 1) == [30]


def test_a_request_counts_after_a_long_paste():
    paste = " ".join(f"line{number}" for number in range(3_000))
    assert kdc.select([*among("the gate code is 7750"), f"{paste} Add the gate code at the end."], 1) == [30]


@pytest.fixture
def encoder(tmp_path):
    """Word vectors in which "drizzle" is near "rain"."""
    vocabulary = ["rain", "drizzle", "tea", "jazz", "golf", "opera", "chess", "poetry", "##s"]
    table = np.random.default_rng(0).normal(size=(len(vocabulary), 256)).astype("float32")
    table[1] = table[0] + 0.3 * table[1]
    save_file({"embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    rows = {piece: row for row, piece in enumerate(vocabulary)}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": rows}}))
    return str(tmp_path)


def test_word_vectors_find_a_synonym(encoder):
    messages = [*among("expect drizzles"), "Did you say whether we would get rain on our long walk tomorrow?"]
    assert kdc.select(messages, 1, pretrained=encoder) == [30]
    assert kdc.select(messages, 1, pretrained=None) != [30]


def test_a_named_speaker_comes_first():
    said = [kdc.Message("my bike is red", name) for name in ("Ann Lee", "bo")]
    messages = [*among(said[0]), *among(said[1])]
    assert kdc.select([*messages, "What colour did Ann say the bike was?"], 1) == [30]
    assert kdc.select(kdc.Conversation([kdc.Message("hi"), said[1]]), 5) == [0]


def test_an_answer_is_found_by_its_question():
    messages = [
        *FILLER,
        "Where is the spare key?",
        "Under a pot.",
        *FILLER,
        "Tell me where to find the spare key",
    ]
    assert kdc.select(messages, 2) == [30, 31]


def test_a_tool_loop_needs_its_task_and_what_the_latest_result_names(case):
    [row] = case("tool_loop.jsonl")
    row["messages"][-1]["content"] = "baggage of 23 kg costs extra"
    assert kdc.select(row, 1) == [1]
    found = relevance(row)
    assert (found[0], found[1]) == (-np.inf, np.inf)
    row["messages"][-1]["content"] = "total 402"
    assert found[11] > relevance(row)[11] + 1


def test_a_linkers_parents_count():
    parents = {60: 20, 20: 7}
    linker = SimpleNamespace(
        link=lambda sent: [SimpleNamespace(parent=parents.get(i, i), score=0.9) for i in range(len(sent))]
    )
    assert kdc.select([*FILLER, *FILLER, "we should all go along together"], 2, linker=linker) == [7, 20]


@pytest.mark.parametrize(
    ("messages", "kept"),
    [([], []), (["hi"], []), (["", ""], [0]), ([("system", "Be brief."), ("human", "a"), ("ai", "b")], [1])],
)
def test_there_may_be_fewer_than_asked_for(messages, kept):
    assert kdc.select(messages, 5) == kept


@pytest.mark.parametrize("keep", [-1, 1.5, True, None])
def test_keep_is_a_count(keep):
    with pytest.raises(kdc.KdcError, match="`keep` must be a whole number"):
        kdc.select(["a", "b"], keep)


def test_a_conversation_that_grows_is_not_read_again(monkeypatch):
    messages = [f"message {number} of this test" for number in range(20)]
    kdc.select(messages, 3)
    read, words = [], terms.words
    monkeypatch.setattr(terms, "words", lambda text: read.append(text) or words(text))
    kdc.select(json.loads(json.dumps([*messages, "a reply", "a question"])), 3)
    assert read == [messages[-1], "a reply"]


def test_without_the_vectors_words_match_and_it_is_said_once(monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(terms, "word_vectors", cache(vectors.word_vectors.__wrapped__))
    for _ in range(2):
        assert kdc.select(
            [*among("the gate code is 7750"), "Please remind me of the code for the gate"], 1
        ) == [30]
    assert caplog.text.count("by their words alone") == 1
    with pytest.raises(kdc.KdcError, match="cannot read word vectors"):
        kdc.select(["a", "b"], 1, pretrained=str(tmp_path))


def test_the_command_imports_no_tensorflow(chat):
    script = "import sys, kdc.cli\ntry: kdc.cli.main()\nfinally: assert 'tensorflow' not in sys.modules"
    messages = chat("word " * 100, "Noted.", "hi")
    ran = subprocess.run(
        [sys.executable, "-c", script, "trim", "-", "--max-tokens", "50"],
        input=json.dumps(messages).encode(),
        capture_output=True,
    )
    assert (ran.returncode, json.loads(ran.stdout)) == (0, messages[2:])
