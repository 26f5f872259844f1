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


ROW, TALK = {"text": "hi", "label": "a"}, {"messages": [{"text": "hi"}, {"text": "hello"}]}


@pytest.mark.parametrize(
    ("kind", "data", "test", "message"),
    [
        ("domains", ROW, None, "too few rows"),
        ("domains", ROW, ROW, "the test data is the training data"),
        ("domains", ROW, ROW | {"label": "oos"}, "an in-scope row"),
        ("links", TALK, TALK | {"id": "other"}, "`parents` or a `thread`"),
    ],
)
def test_data_that_could_not_judge_a_model_is_an_error(tmp_path, kind, data, test, message):
    files = {}
    for key, record in {"data": data, "test": test}.items():
        if record:
            (path := tmp_path / f"{key}.jsonl").write_text(json.dumps(record))
            files[key] = str(path)
    with pytest.raises(kdc.KdcError, match=message):
        check_data(Config(kind=kind, output=tmp_path, work=tmp_path, **files))
