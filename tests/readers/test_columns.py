from dataclasses import asdict

import openpyxl
import pytest

from kdc import Utterance, read_conversations, read_utterances
from kdc.errors import DataError

ROWS = [Utterance("hi, you", "1"), Utterance("2", "3")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", '1,,"hi, you"\n3,1,2\n'),
        ("a.txt", "\n\t\t\n1\t\thi, you\n3\t1\t2\n"),
        ("a.csv", 'Team,Note,Question\n1,,"hi, you"\n3,1,2\n'),
        ("a.csv", '0,1,2,3\n,1,,"hi, you"\n,3,,2\n'),  # Here the numbers are the columns' names.
    ],
)
def test_columns_by_position(write, name, content):
    assert read_utterances(write(name, content), columns={"text": "3", "label": 1}) == ROWS


def test_positions_in_a_sheet_a_chat_and_live_input(write, tmp_path, pipe):
    book = openpyxl.Workbook()
    for row in [], ["hi, you", 1], [2, 3]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_utterances(tmp_path / "a.xlsx", columns={"text": 1, "label": 2}) == ROWS
    (chat,) = read_conversations(write("a.csv", "ann,hi\nbo,ho"), columns={"speaker": 1, "text": 2})
    assert [(each.speaker, each.text) for each in chat.messages] == [("ann", "hi"), ("bo", "ho")]
    pipe("7;hi, you", "8;ho")
    assert read_utterances("-", columns={"text": 2}) == [Utterance("hi, you"), Utterance("ho")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": 0, "label": 1}, "counting from 1"),
        ({"text": 1, "label": 3}, "no column 3 for the label"),
        ({"label": 2}, "a position for the text too"),
    ],
)
def test_a_wrong_position_is_named(write, columns, message):
    with pytest.raises(DataError, match=message):
        read_utterances(write("a.csv", "hi,x\nho,y"), columns=columns)


def test_a_table_of_empty_cells_holds_nothing(write):
    with pytest.raises(DataError, match="holds no utterances"):
        read_utterances(write("a.csv", '""\n'), columns={"text": 1})


def test_labels_in_cells(write):
    path = write("a.csv", "text,label,labels\na,,x|y\nb,,[]\nc,z,\nd,,\ne,,7.0")
    assert [row.labels for row in read_utterances(path)] == [("x", "y"), (), None, None, ("7",)]


def test_a_label_goes_before_another_column_named_labels(write):
    path = write("a.csv", "text,intent,labels\nhi,bug,bug|urgent")
    assert read_utterances(path) == [Utterance("hi", "bug")]
    assert read_utterances(path, columns={"label": "labels"}) == [Utterance("hi", "bug|urgent")]
    assert read_utterances(path, columns={"labels": "labels"}) == [Utterance("hi", labels=["bug", "urgent"])]
    assert read_utterances([{"text": "hi", "label": 0, "labels": [0, 1]}]) == [Utterance("hi", "0")]


@pytest.mark.parametrize("labels", [[0, 1, 0], [-100, -100, 7], [{"name": "urgent"}], {"team": "a"}])
def test_labels_that_are_no_names_are_not_read(labels):
    assert read_utterances([{"text": "hi", "labels": labels}]) == [Utterance("hi")]


def test_records_with_labels_read_back():
    rows = [Utterance("a", labels=["x", "y"]), Utterance("b", labels=[])]
    assert read_utterances(map(asdict, rows)) == rows
