import json

import pyarrow
import pyarrow.parquet
import pytest

from kdc.errors import DataError
from kdc.readers import read_utterances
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
