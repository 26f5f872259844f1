import tracemalloc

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
