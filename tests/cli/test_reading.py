from threading import Event

import pytest

import kdc
from kdc.cli.reading import as_they_arrive


def test_rows_are_passed_on_before_the_next_one_comes_and_before_a_bad_one():
    answered, rows = Event(), [kdc.Utterance(text) for text in "abc"]

    def typed():
        yield rows[0]
        answered.wait(10)
        yield from rows[1:]
        raise kdc.KdcError("line 4")

    batches, rest = as_they_arrive(typed()), []
    assert next(batches) == rows[:1]
    answered.set()
    with pytest.raises(kdc.KdcError, match="line 4"):
        for batch in batches:
            rest += batch
    assert rest == rows[1:]
