import gzip

import pyarrow
import pyarrow.parquet
import pytest

from kdc.errors import DataError
from kdc.readers import iter_utterances, read_utterances


@pytest.fixture
def shard(write):
    def shard(name, text):
        if name.endswith(".parquet"):
            return pyarrow.parquet.write_table(pyarrow.table({"text": [text]}), write(name, b""))
        content = f"text\n{text}" if ".csv" in name else f'{{"text": "{text}"}}'
        return write(name, gzip.compress(content.encode()) if name.endswith(".gz") else content)

    return shard


@pytest.mark.parametrize(
    "names",
    [
        ["train-00000-of-00002.jsonl.gz", "train-00001-of-00002.jsonl.gz"],
        ["9.csv", "10.csv"],
        ["day=9/part-0.csv.gz", "day=10/part-0.csv.gz"],
        ["train-0-of-2-a1b2c3d4e5f6a7b8.parquet", "train-1-of-2-0f0e0d0c0b0a0908.parquet"],
    ],
)
def test_shards_are_read_in_the_order_of_their_numbers(shard, write, tmp_path, names):
    for name, text in zip(names, "ab", strict=True):
        shard(name, text)
    write("_SUCCESS", "")
    write("dataset_info.json", {})
    assert [row.text for row in read_utterances(tmp_path)] == ["a", "b"]


def test_a_shard_is_opened_only_when_its_turn_comes(shard, write, tmp_path):
    shard("0.jsonl", "a")
    write("1.jsonl", "{broken}")
    rows = iter_utterances(tmp_path)
    assert next(rows).text == "a"
    with pytest.raises(DataError, match=r"1\.jsonl, line 1"):
        next(rows)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train-0.csv", "test-0.csv"], "name a file"),
        (["train/0.csv", "test/0.csv"], "name a file"),
        (["train-0.csv", "train-1.csv", "dev.csv"], "name a file"),
        (["a-0-of-3.csv", "a-2-of-3.csv"], "2 shards whose names say that there are 3"),
    ],
)
def test_splits_are_not_merged_and_no_shard_may_be_missing(shard, tmp_path, names, message):
    for name in names:
        shard(name, "a")
    with pytest.raises(DataError, match=message):
        read_utterances(tmp_path)


def test_shards_named_for_days_are_no_slack_export(shard, write, tmp_path):
    write("2026-03-01.json", [{"text": "a", "ts": 1}])
    shard("2026-03-02.json", "b")
    assert [row.text for row in read_utterances(tmp_path)] == ["a", "b"]
