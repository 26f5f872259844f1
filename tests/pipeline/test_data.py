import json

import pytest

import kdc
from kdc.pipeline.config import Config
from kdc.pipeline.data import check_data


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


@pytest.mark.parametrize(
    ("row", "test", "kept"),
    [
        ({"text": "ＨI", "label": "b"}, {}, False),
        ({"enabled": ["a", "b"]}, {"enabled": ["a"]}, False),
        ({"label": "b", "enabled": ["b"]}, {"enabled": ["a"]}, True),
        ({"history": ["who is it?"]}, {}, True),
    ],
)
def test_a_test_text_is_trained_on_only_where_something_tells_the_rows_apart(tmp_path, row, test, kept):
    data = checked(tmp_path, "domains", data=[ROW | row, ROW | {"text": "bye"}], test=[ROW | test])
    assert len(data.sets["train"]) == 1 + kept


def test_the_config_names_the_encoding(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "text,label\n" + "".join(f"n° {n},é\n" for n in range(99)), "cp1252"
    )
    config = Config(kind="domains", data=str(path), encoding="cp1252", output=tmp_path, work=tmp_path)
    assert check_data(config).domains == {"é"}


ROW, TALK = {"text": "hi", "label": "a"}, {"messages": [{"text": "hi"}, {"text": "hello"}]}


@pytest.mark.parametrize(
    ("kind", "data", "test", "message"),
    [
        ("domains", ROW, None, "too few rows"),
        ("domains", ROW, ROW, "the test data is the training data"),
        ("domains", ROW, {"text": "ho", "label": "oos"}, "an in-scope row"),
        ("domains", ROW, {"text": "ho", "label": "A"}, "No label is one of the training data"),
        ("links", TALK, {"messages": [{"text": "ho"}]}, "`parents` or a `thread`"),
    ],
)
def test_data_that_could_not_judge_a_model_is_an_error(tmp_path, kind, data, test, message):
    with pytest.raises(kdc.KdcError, match=message):
        checked(tmp_path, kind, data=[data], test=test and [test])
