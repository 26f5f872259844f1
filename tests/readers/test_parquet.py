import json
from datetime import datetime

import pyarrow
import pyarrow.parquet
import pytest

from kdc.errors import DataError
from kdc.readers import read_conversations, read_utterances
from kdc.records import Utterance


@pytest.fixture
def read(tmp_path):
    def read(table):
        pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
        return read_utterances(tmp_path / "a.parquet")

    return read


def test_hugging_face_class_numbers_become_their_names(read):
    features = {"text": {"dtype": "string"}, "intent": {"names": ["sky", "oos"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pyarrow.table({"text": list("abc"), "intent": [1, 0, -1]}, metadata=metadata)
    assert [row.label for row in read(table)] == ["oos", "sky", None]


def test_text_may_be_stored_as_bytes(read):
    table = pyarrow.table({"text": ["café".encode()], "label": [b"x"], "image": [b"\xff"]})
    assert read(table) == [Utterance("café", "x")]
    with pytest.raises(DataError, match="UTF8"):
        read(pyarrow.table({"text": [b"\xff"]}))


def test_two_columns_of_one_name_are_refused(read):
    with pytest.raises(DataError, match="two columns named 'text'"):
        read(pyarrow.table([["a"], ["b"]], names=["text", "text"]))


CLASSES = {"names": ["sky", "cab"], "_type": "ClassLabel"}


@pytest.mark.parametrize("feature", [{"feature": CLASSES, "_type": "List"}, [CLASSES]])
def test_class_numbers_in_a_list_become_their_names(read, feature):
    metadata = {"huggingface": json.dumps({"info": {"features": {"enabled": feature}}})}
    table = pyarrow.table({"text": ["a", "b"], "enabled": [[1, 0], None]}, metadata=metadata)
    assert [row.enabled for row in read(table)] == [("cab", "sky"), ()]


def test_nanoseconds_are_dropped_from_times(tmp_path):
    time = pyarrow.array([1_772_359_200_123_456_789], pyarrow.timestamp("ns", "Europe/Oslo"))
    flat = pyarrow.table({"text": ["a"], "speaker": ["b"], "time": time})
    nested = pyarrow.table(
        {"messages": pyarrow.ListArray.from_arrays([0, 1], flat.to_struct_array().chunk(0))}
    )
    for table in flat, nested:
        pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
        for source in tmp_path / "a.parquet", table:
            [[message]] = (chat.messages for chat in read_conversations(source))
            assert (type(message.time), message.time) == (datetime, datetime(2026, 3, 1, 10, 0, 0, 123456))
