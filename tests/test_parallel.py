from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kdc.errors import KdcError
from kdc.parallel import batches, side_by_side


@given(st.lists(st.integers()), st.integers(1, 4))
def test_results_keep_their_order(items, size):
    assert [item for batch in side_by_side(tuple, batches(items, size)) for item in batch] == items


def test_it_reads_only_a_little_ahead_and_passes_errors_on():
    numbers = count()
    assert list(islice(side_by_side(abs, numbers), 2)) == [0, 1]
    assert next(numbers) == 4
    with pytest.raises(ZeroDivisionError):
        list(side_by_side(lambda number: 1 / number, [2, 1, 0]))


@pytest.mark.parametrize("good", range(9))
def test_every_item_before_a_bad_one_is_answered(good):
    def items():
        yield from range(good)
        raise KdcError("bad")

    answered = []
    with pytest.raises(KdcError, match="bad"):
        for batch in side_by_side(tuple, batches(items(), 2)):
            answered += batch
    assert answered == list(range(good))
