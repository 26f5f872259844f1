import csv
import json
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.errors import KdcError
from kdc.readers import read_conversations, read_records, read_utterances
from kdc.records import Conversation, Message, Utterance

quick = settings(derandomize=True, deadline=None, max_examples=40)
texts = st.text(st.sampled_from(list("ab 0,;|\t\n\r\"'\\[]{}#:-é天\u0301\u2028😀")), max_size=8)
names = texts.filter(str.strip) | st.sampled_from(["no", "007", "NA", "null"])
fields = {
    "text": texts,
    "label": names,
    "enabled": st.lists(names, max_size=2),
    "history": st.lists(texts, max_size=2),
}
tables = st.lists(st.fixed_dictionaries(fields), min_size=1, max_size=4)


def cells(rows):
    spelled = ([json.dumps(v) if isinstance(v, list) else v for v in map(row.get, fields)] for row in rows)
    return [list(fields), *spelled]


def delimited(separator, encoding):
    def save(path, rows):
        with path.open("w", newline="", encoding=encoding) as file:
            csv.writer(file, delimiter=separator).writerows(cells(rows))

    return save


def excel(path, rows):
    book = openpyxl.Workbook()
    for row in cells(rows):
        book.active.append(row)
    book.save(path)


def json_lines(path, rows):
    path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding="utf-8")


WRITERS = {
    "comma.csv": delimited(",", "utf-8"),
    "semicolon.csv": delimited(";", "utf-8-sig"),
    "a.tsv": delimited("\t", "utf-16"),
    "a.xlsx": excel,
    "a.jsonl": json_lines,
    "a.json": lambda path, rows: path.write_text(json.dumps(rows)),
    "a.parquet": lambda path, rows: pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@pytest.mark.parametrize("name", WRITERS)
@quick
@given(rows=tables)
def test_utterances_come_back(folder, name, rows):
    WRITERS[name](folder / name, rows)
    assert read_utterances(folder / name, labelled=True) == [Utterance(**row) for row in rows]


@quick
@given(st.lists(st.tuples(texts.filter(lambda text: "[" not in text), names), min_size=1, max_size=4))
def test_rasa_examples_come_back(folder, rows):
    blocks = [{"intent": label, "examples": [{"text": text}]} for text, label in rows]
    (folder / "nlu.yml").write_text(yaml.safe_dump({"nlu": blocks}))
    assert read_utterances(folder / "nlu.yml") == [Utterance(*row) for row in rows]


@quick
@given(st.lists(st.tuples(texts, names, st.datetimes(datetime(1990, 1, 1)), st.integers(0, 9)), min_size=1))
def test_conversations_come_back(folder, drawn):
    rows = [
        {"text": text, "speaker": speaker, "time": time, "parents": [min(parent, index)]}
        for index, (text, speaker, time, parent) in enumerate(drawn)
    ]
    (folder / "c.jsonl").write_text(json.dumps({"id": "c", "messages": rows}, default=str))
    pyarrow.parquet.write_table(pa.Table.from_pylist([{"id": "c", "messages": rows}]), folder / "c.parquet")
    expected = [Conversation([Message(**row) for row in rows], "c")]
    assert read_conversations(folder / "c.jsonl") == read_conversations(folder / "c.parquet") == expected


KEYS = (
    "text label enabled history messages role content tool_calls time parents id type ts date guild channel"
)
values = st.recursive(
    st.none() | st.integers(-1, 2) | st.sampled_from(["", "message", "Reply", "[", 1e300]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from([*KEYS.split(), "nlu", "intent", "examples", "languageModel"]), inner
        )
    ),
    max_leaves=10,
)


@settings(quick, max_examples=200)
@given(st.sampled_from(["x.json", "x.yml", "x.csv", "x.txt"]), values.map(json.dumps) | texts)
def test_any_file_gives_records_or_an_error_that_names_it(folder, name, content):
    (folder / name).write_text(content, encoding="utf-8")
    try:
        assert read_records(folder / name)
    except KdcError as error:
        assert name in str(error)
