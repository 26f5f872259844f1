import dataclasses
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import kdc


def test_a_spool_reads_like_a_list():
    rows = [kdc.Utterance(f"text {number}", "a") for number in range(5)]
    spool = kdc.Spool(iter(rows))
    assert (len(spool), spool[3], spool[-1]) == (5, rows[3], rows[4])
    assert (list(spool), list(spool[1::2])) == (rows, rows[1::2])


def test_it_does_not_hold_its_items():
    tracemalloc.start()
    spool = kdc.Spool(str(number) * 10_000 for number in range(1000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1_000_000 < sum(map(len, spool))


def test_take_picks_and_reorders():
    spool = kdc.Spool("abcde")
    view = spool.take([4, 0, 0, 2])
    assert ("".join(view), "".join(view.take([3, 0])), "".join(spool)) == ("eaac", "ce", "abcde")


def test_every_field_and_kind_comes_back():
    row = kdc.Utterance("café 雨", "a", ["a", "b"], ["", "earlier"], "user", ["a", "c"])
    items = [row, kdc.Utterance(""), kdc.Conversation([kdc.Message("hi", "ann")], "c"), b"raw", (1,) * 5]
    assert all(dataclasses.astuple(row))  # A new field must join this row.
    assert list(kdc.Spool(items)) == items
    assert list(kdc.Spool([])) == []


def test_threads_read_it_at_once():
    rows = [kdc.Utterance(f"{number} " * (number % 900)) for number in range(2000)]
    spool, orders = kdc.Spool(rows), [random.Random(seed).sample(range(2000), 2000) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        read = list(threads.map(list, map(spool.take, orders)))
    assert read == [[rows[number] for number in order] for order in orders]
