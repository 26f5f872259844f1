import gzip

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from kdc.errors import DataError, KdcError
from kdc.readers import read_utterances
from kdc.records import Utterance

CLEAN = [Utterance("rain, in Orléans?", "sky"), Utterance("a cab", "cabs")]
CSV = 'text,label\n"rain, in Orléans?",sky\na cab,cabs\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv", f"```csv\n{CSV}```\n"),
        ("a.csv", CSV.encode("utf-8-sig")),
        ("a.csv", CSV.replace("\n", "\r\n")),
        ("a.csv", CSV.replace("\n", "\r").strip()),
        ("A.CSV.GZ", gzip.compress(CSV.encode())),
        ("a.csv", "Text;Category\nrain, in Orléans?;sky\na cab;cabs\n"),
        ("a.csv", "sep=|\nQuery|Intent\nrain, in Orléans?|sky\na cab|cabs\n"),
        ("a.txt", "Skill\tSentence\nsky\train, in Orléans?\ncabs\ta cab\n".encode("utf-16")),
        ("a.csv", ',TEXT , label,\n0, "rain,\nin Orléans?", sky,\n1,a cab,cabs,\n'),
        ("a.csv", "Text,\nmade in March,\n\n" + CSV + ",\n  \n"),
        ("a.csv", 'text,label\n"rain, in Orléans?",sky\ntext,label\na cab,cabs\n'),
        ("a.csv", '\ufefftext,label\r\n"rain, in Orléans?",sky\r\n\ufefftext,label\r\na cab,cabs\r\n'),
        ("a.csv", '"text","label"\n"rain, in Orléans?",sky\n\ufeff"text","label"\na cab,cabs\n'),
        ("a.csv", 'text,label\n"rain, in Orléans?",sky\nLabel,Text\ncabs,a cab\n'),
        ("a.csv", 'text,label\n"rain, in Orléans?",sky\nUtterance,Intent\na cab,cabs\n'),
        ("a.csv", 'sentence,label,\n"rain, in Orléans?",sky,\na cab,cabs,was sky before\n'),
        ("a.csv", 'text,label\n"rain, in Orléans?",\u200bsky\na cab,cabs\ufeff\n'),
        ("a.csv", 'text,domain,label\n"rain, in Orléans?",x,sky\na cab,y,cabs\n'),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(write, name, content):
    assert read_utterances(write(name, content), labelled=True) == CLEAN


def test_labels_stay_the_text_that_was_written(write):
    labels = ["no", "007", "NA", "faq/hours", "card payment?", "1.10", "007.0", "Web 2.0", "null"]
    path = write("a.csv", "text,label\n" + "".join(f"hi,{label}\n" for label in labels))
    assert [row.label for row in read_utterances(path)] == labels


@pytest.mark.parametrize(
    "cell",
    [
        "a,b",
        "a; b",
        "a|b",
        '[""a"", ""b""]',
        "['a', 'b']",
        "['a' 'b']",
        "[a, b]",
        "('a', 'b')",
        "{'a', 'b'}",
        "(a, b)",
        '{a,""b""}',
        "'a', 'b'",
        "[u'a', u'b']",
        "[np.str_('a'), np.str_('b')]",
        "array(['a', 'b'], dtype='<U1')",
        "frozenset({'a', 'b'})",
        'c(""a"", ""b"")',
    ],
)
def test_a_list_in_a_cell(write, cell):
    assert read_utterances(write("a.csv", f'text,enabled\nhi,"{cell}"'))[0].enabled == ("a", "b")


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("('a',)", ("a",)),
        ("()", ()),
        ("set()", ()),
        ("[1 2]", ("1", "2")),
        ("[1. 2.]", ("1", "2")),
        ("[np.int64(1), np.int64(2)]", ("1", "2")),
        ("[1-2, 3]", ("1-2", "3")),
        ("(old) a, b (new)", ("(old) a", "b (new)")),
        ("chef's table, 'tis", ("chef's table", "'tis")),
        ("('a, b', 'c)')", ("a, b", "c)")),
    ],
)
def test_other_lists_in_a_cell(write, cell, names):
    assert read_utterances(write("a.csv", f'text,enabled\nhi,"{cell}"'))[0].enabled == names


@pytest.mark.parametrize(
    ("cell", "turns"),
    [("('x', 'y')", ("x", "y")), ("()", ()), ("(well, yes)", ("(well, yes)",)), ("'hi'", ("'hi'",))],
)
def test_history_in_a_cell(write, cell, turns):
    assert read_utterances(write("a.csv", f'text,history\nhi,"{cell}"'))[0].history == turns


def test_a_list_that_numpy_shortened_is_refused(write):
    with pytest.raises(DataError, match="line 2: has a list that was printed with"):
        read_utterances(write("a.csv", "text,enabled\nhi,['a' 'b' ... 'y' 'z']"))


def test_whole_numbers_read_as_they_do_from_parquet(tmp_path):
    frame = pd.DataFrame(
        {"text": ["1.0", "b"], "label": [1, None], "enabled": [[1.0, 2.5], []], "group": 7.0}
    )
    frame.to_csv(tmp_path / "a.csv")
    expected = [Utterance("1.0", "1", ("1", "2.5"), group="7"), Utterance("b", group="7")]
    assert read_utterances(tmp_path / "a.csv") == expected


def test_a_workbook_s_escaped_line_breaks_are_line_breaks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "label_x000D_", "enabled"])
    book.active.append(["one_x000D_\ntwo a_x1234_b", "billing_x000D_", "a_x000D_\nb"])
    book.save(tmp_path / "a.xlsx")
    assert read_utterances(tmp_path / "a.xlsx") == [Utterance("one two a_x1234_b", "billing", ("a", "b"))]


def test_history_is_divided_only_at_line_breaks(write):
    path = write("a.csv", 'text,history\nhi,"well, yes\nno"\nho,\n')
    assert [row.history for row in read_utterances(path)] == [("well, yes", "no"), ()]


def test_in_a_single_column_a_comma_is_text_and_an_empty_text_is_a_row(write):
    rows = read_utterances(write("a.csv", 'text\nwell, yes\n""\n\n"a, b"\n'))
    assert [row.text for row in rows] == ["well, yes", "", "a, b"]


def test_skipped_and_doubtful_rows_are_counted(write, caplog):
    read_utterances(write("a.csv", 'My bot\ntext,label\n"a,x\nb",y\n,\n\ntext,label\n```\n'))
    assert sorted(message.split(": ", 1)[1] for message in caplog.messages) == [
        "blank rows, skipped: 2",
        "cells that a stray quote may have run over rows, from line 3: 1",
        "repeats of the header, skipped: 1",
        "rows above the header, skipped: 1",
        "rows of a single cell, read with the other cells empty: 1",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.encode("cp1252"), "line 2: is not UTF-8 text; save"),
        ("text,label".encode("utf-16-le"), "line 1: is not UTF-8"),
        ("text,label\nwell, yes,agree\n", "line 2: has more cells than the header's 2; put quotes"),
        ("text,label,\nwell, yes,agree,\n", "line 2: has more cells"),
        ('text,label\n"a\nb",x\n"open,y\nc,z\n', "line 4: has a quoted cell"),
        ('text,label\n"a\nb",x\nc,\n', "line 4: has no label; give it one"),
        ("text,answer\na,x\n", "no label column .* found 'text', 'answer'.* --column label=NAME"),
        ("hello,greet,1\nwhat is it,query,2\n", "line 1: has no text column"),
        ("text,intent,domain\na,x,y\n", "'intent' and 'domain' could each be the label"),
        ("text,label,label\na,x,y\n", "two columns named 'label'"),
        ("text,label\n", "holds no utterances"),
        ("", "holds no utterances"),
        (f"text,label\n{'a' * 200_000},x", "line 2: `text` has 200,000 characters"),
    ],
    ids=range(13),
)
def test_a_doubtful_table_gets_its_cause(write, content, message):
    with pytest.raises(DataError, match=f"a.csv.*{message}"):
        read_utterances(write("a.csv", content), labelled=True)


def test_columns_can_be_chosen(write):
    path = write("a.csv", "Question;text;Team\nhi;other;x\n")
    assert read_utterances(path, columns={"text": "question", "label": "Team"}) == [Utterance("hi", "x")]
    with pytest.raises(DataError, match="no column 'Skils' for the enabled"):
        read_utterances(path, columns={"enabled": "Skils"})
    with pytest.raises(KdcError, match="no field 'txt'"):
        read_utterances(path, columns={"txt": "Question"})


def test_excel_with_a_cover_sheet_a_title_and_numbers(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["About this workbook"])
    sheet = book.create_sheet("Data")
    for row in [["My bot"], [], [None, "Utterance", "Intent"], [None, 42, 7], [], [None, "hi", 3.0]]:
        sheet.append(row)
    sheet["C4"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read_utterances(tmp_path / "a.xlsx") == [Utterance("42", "007"), Utterance("hi", "3")]
    assert "sheets other than 'Data', not read: 1" in caplog.text
    sheet["C6"] = None
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="sheet 'Data', row 6: has no label"):
        read_utterances(tmp_path / "a.xlsx", labelled=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", "not a .xlsx file"),
        ("a.xls", "save it as .xlsx"),
        ("a.parquet", "cannot be read as Parquet"),
        ("a.csv.gz", "not a whole gzip file"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(write, name, message):
    with pytest.raises(DataError, match=message):
        read_utterances(write(name, CSV))


def test_data_frames_and_iterables():
    columns = {"Text": ["a", "b"], "intent": [1, None], "enabled": [["x"], None]}
    expected = [Utterance("a", "1", ("x",)), Utterance("b")]
    frame = pd.DataFrame(columns)
    for source in frame, frame.convert_dtypes(), pa.table(columns), iter(frame.to_dict("records")), expected:
        assert read_utterances(source) == expected
    with pytest.raises(DataError, match="row 2: has no label"):
        read_utterances(expected, labelled=True)
    with pytest.raises(DataError, match="row 1: is a tuple"):
        read_utterances([("a", "x")])
