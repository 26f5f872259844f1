import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kdc
from kdc.datasets.demo import demo_utterances
from kdc.pipeline.config import Config
from kdc.pipeline.data import check_data, hold_out_test

ROWS = demo_utterances()


@settings(max_examples=8)
@given(st.integers(800, 1900), st.randoms(use_true_random=True))
def test_a_row_that_was_trained_on_is_never_tested_on_later(yesterday, random):
    trained, _ = hold_out_test(kdc.Spool(ROWS[:yesterday]))
    train, test = hold_out_test(kdc.Spool(random.sample(ROWS, len(ROWS))))
    assert len(train) + len(test) == 2000
    assert 100 < len(test) < 300
    assert {row.group for row in test}.isdisjoint(row.group for row in [*trained, *train])


def test_no_domain_is_held_out_whole():
    train, test = hold_out_test(kdc.Spool(kdc.Utterance(f"text {n}", f"skill {n}") for n in range(100)))
    assert (len(train), len(test)) == (100, 0)


def test_a_domain_stays_in_training_while_most_of_its_rows_are_chosen():
    train, test = hold_out_test(kdc.Spool(kdc.Utterance(f"text {n}", "a") for n in range(100)))
    assert [len(hold_out_test(kdc.Spool([*test[:3], *train[:n]]))[1]) for n in range(5)] == [0, 0, 0, 3, 3]


def test_the_test_set_is_capped_and_takes_no_row_from_training(monkeypatch):
    monkeypatch.setattr("kdc.pipeline.data.MOST_HELD_OUT", 50)
    rows = kdc.Spool(kdc.Utterance(f"text {n}", "a") for n in range(4000))
    (trained, _), (_, test) = hold_out_test(rows[:1000]), hold_out_test(rows)
    assert 30 < len(test) < 70
    assert set(test).isdisjoint(trained)


def test_a_conversation_keeps_its_side_as_it_grows_unless_it_is_much_of_the_data():
    def held(length):
        talks = (kdc.Conversation([kdc.Message(str(n))] * length(str(n))) for n in range(100))
        return [talk.messages[0].text for talk in hold_out_test(kdc.Spool(talks))[1]]

    first, *others = held(lambda _: 3)
    assert held(lambda _: 4) == [first, *others]
    assert held(lambda text: 3000 if text == first else 3) == others != []


def checked(folder, kind, **sets):
    files = {key: folder / f"{key}.jsonl" for key, records in sets.items() if records}
    for key, path in files.items():
        path.write_text("\n".join(map(json.dumps, sets[key])))
    return check_data(Config(kind=kind, output=folder, work=folder, **{k: str(p) for k, p in files.items()}))


def test_test_rows_are_not_trained_on(tmp_path):
    rows = [ROW, ROW | {"text": "Hi", "group": "g"}, ROW | {"text": "bye"}]
    data = checked(tmp_path, "domains", data=rows, test=[ROW])
    assert [row.text for row in data.sets["train"]] == ["bye"]
    assert data.findings[0].endswith("left out: 2.")
    other = {"messages": [{"text": "bye"}] * 3}
    data = checked(tmp_path, "dialogue", data=[TALK | {"id": "copy"}, other], test=[TALK])
    assert data.summary["train"].items() >= {("rows", 1), ("messages", 3)}


ROW, TALK = {"text": "hi", "label": "a"}, {"messages": [{"text": "hi"}, {"text": "hello"}]}


@pytest.mark.parametrize(
    ("kind", "data", "test", "message"),
    [
        ("domains", ROW, None, "too few rows"),
        ("domains", ROW, ROW, "the test data is the training data"),
        ("domains", ROW, ROW | {"label": "oos"}, "an in-scope row"),
        ("domains", ROW, ROW | {"label": "A"}, "check their spelling"),
        ("links", TALK, TALK | {"id": "other"}, "`parents` or a `thread`"),
    ],
)
def test_data_that_could_not_judge_a_model_is_an_error(tmp_path, kind, data, test, message):
    with pytest.raises(kdc.KdcError, match=message):
        checked(tmp_path, kind, data=[data], test=test and [test])
