import time as clock
from datetime import date, datetime, time, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kdc.errors import DataError
from kdc.readers import read_conversations

NINE = datetime(2026, 3, 1, 9)


def times(source):
    return [message.time for chat in read_conversations(source) for message in chat.messages]


def read(*cells):
    return times([{"text": "", "time": cell} for cell in cells])


@pytest.mark.parametrize(
    "cell",
    [
        "Sun Mar 01 2026 10:00:00 GMT+0100",
        "Sun Mar 01 2026 10:00:00 GMT+0100 (Central European Standard Time)",
        "Sun Mar 01 2026 17:00:00 GMT+0800 (中国标准时间)",
        "Sun Mar 01 2026 03:00:00 GMT-0600 (CST)",
        "Sun, 01 Mar 2026 09:00:00 GMT",
        "Sun Mar 01 10:00:00 +0100 2026",
        "Sun Mar 1 10:00:00 2026 +0100",
        "Sun Mar  1 10:00:00 CET 2026",
        "2026-03-01 10:00 UTC+1",
        "2026-03-01 10:00 utc +01:00",
        "2026-03-01 10:00 (UTC+01:00)",
        "2026-03-01 14:30 GMT+5:30",
        "2026-03-01 04:00 UTC\u221205:00",
        "2026-03-01 10:00:00.000 +0100 CET",
        "2026-03-01T10:00:00+01:00[Europe/Paris]",
        "2026-03-01 10:00 Europe/Berlin",
        "2026-03-01 08:00 Etc/GMT+1",
        "2026-03-01t09:00:00z",
        "March 1, 2026 at 4:00 AM EST",
        "March 1, 2026 1am pst",
        "March 1, 2026 4:00 a.m. ET",
        "1. März 2026 10:00 MEZ",
        "1. 3. 2026 9:00",
        "1.3.2026 9.00",
        "09:00 01.03.2026",
        "09:00 1 Mar 2026",
        1772355600_000000,
        "1772355600000000000",
    ],
)
def test_spellings_of_one_instant(cell):
    assert read(cell) == [NINE]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("2026-03-01 10:00 IST", "zone 'IST' is ambiguous"),
        ("Sun Mar 1 10:00:00 CST 2026", "zone 'CST' is ambiguous"),
        ("2026-03-01 10:00 Mars/Olympus", "ambiguous or unknown"),
        ("2026-03-01 10:00 EST-5", "cannot read"),
        ("2026-03-01 10:00 Eastern Time", "cannot read"),
        ("1.77236E+09", "cannot read"),
        ("100305", "cannot read"),
        ("1 3 2026 10:00", "day or the month first"),
    ],
)
def test_a_time_in_doubt_is_refused(cell, message):
    with pytest.raises(DataError, match=message):
        read(cell)


@pytest.fixture
def in_india(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        clock.tzset()
        yield
    clock.tzset()


def test_the_computers_zone_plays_no_part(in_india):
    assert read("1 March 2026 09:00", "1 March 2026 09:00 UTC", 1772355600) == [NINE] * 3
    with pytest.raises(DataError, match="'IST'"):
        read("1 March 2026 14:30 IST")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)),
    st.integers(-48, 56),
    st.sampled_from(["GMT", "UTC", ""]),
)
def test_any_offset_is_taken_off(instant, quarters, name):
    instant, (hours, minutes) = instant.replace(microsecond=0), divmod(abs(quarters) * 15, 60)
    local, sign = instant + timedelta(minutes=15 * quarters), "-" if quarters < 0 else "+"
    assert read(f"{local:%a %b %d %Y %H:%M:%S} {name}{sign}{hours:02}{minutes:02}") == [instant]


@pytest.mark.parametrize(("form", "whole"), [("%d/%m/%Y", False), ("%m/%d/%Y", True), ("%d-%m-%y", False)])
def test_a_later_date_shows_the_order_of_day_and_month(form, whole):
    days = [datetime(2026, 3, day) for day in (1, 9, 13)]
    rows = [{"text": "", "time": f"{day:{form}} 00:00"} for day in days]
    assert times([{"messages": rows}] if whole else rows) == days


@pytest.mark.parametrize(
    ("day", "cell"),
    [
        ("2026-03-01", "09:00"),
        ("01.03.2026", "9.00"),
        ("1 Mar 2026", "9:00 AM"),
        ("2026-03-01T00:00:00Z", "10:00 Europe/Berlin"),
        (20260301, 900),
        (46082, "090000"),
        (date(2026, 3, 1), timedelta(hours=9)),
        (datetime(2026, 3, 1), datetime(1899, 12, 30, 9)),
        ("Sunday", "2026-03-01 09:00"),
        ("2026-03-01", 1772355600),
        ("2026-03-01 09:00", ""),
        (46082.375, None),
    ],
)
def test_a_date_and_a_time_in_their_own_columns(day, cell):
    assert times([{"text": "", "date": day, "time": cell}]) == [NINE]


def test_date_and_time_columns_in_every_table_format(write, tmp_path):
    rows = [["Date", "Time", "Text"], [date(2026, 3, 1), time(18), "a"], [date(2026, 3, 2), time(9), "b"]]
    rows.append([None, time(10), "on the day above"])
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    pyarrow.parquet.write_table(pa.table(list(zip(*rows[1:], strict=True)), rows[0]), tmp_path / "a.parquet")
    write("a.csv", "\n".join(",".join(str(cell or "") for cell in row) for row in rows))
    expected = [datetime(2026, 3, 1, 18), datetime(2026, 3, 2, 9), datetime(2026, 3, 2, 10)]
    assert [times(tmp_path / name) for name in ("a.csv", "a.xlsx", "a.parquet")] == [expected] * 3


def test_two_times_without_dates_are_not_turned_round():
    assert [found.hour for found in read("23:59", "00:01")] == [23, 0]


def test_a_sheets_count_of_days_is_not_taken_for_seconds(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["time", "text"])
    book.active.append([46082.375, "a"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="date format"):
        times(tmp_path / "a.xlsx")
