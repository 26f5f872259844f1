from kdc.progress import Progress


def test_a_long_step_logs_its_share_and_the_time_left(monkeypatch, caplog):
    caplog.set_level("INFO")
    clock = iter([0, 10, 12, 20, 30, 50])  # The first unit is slow.
    monkeypatch.setattr("kdc.progress.monotonic", lambda: next(clock))
    progress = Progress("Encoding", 100)
    for units in (10, 2, 8, 10, 70):
        progress.advance(units)
    assert caplog.messages == ["Encoding: 20%, about 80 s left"]
