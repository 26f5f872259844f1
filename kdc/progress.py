"""Logging how far a long step has come."""

import logging
from time import monotonic

log = logging.getLogger(__name__)

_INTERVAL = 15.0  # Seconds between lines, so a short step has none.


class Progress:
    """Counts the units of work of a step, and now and then logs the share done and the time left."""

    def __init__(self, step: str, total: int, done: int = 0) -> None:
        self.step, self.total, self.done = step, total, done
        self.logged = monotonic()
        self.first: tuple[float, int] | None = None  # The first units also pay for tracing, so give no rate.

    def advance(self, units: int = 1) -> None:
        self.done, now = self.done + units, monotonic()
        if self.first is None:
            self.first = now, self.done
        elif now - self.logged >= _INTERVAL and self.first[1] < self.done < self.total:
            left = (self.total - self.done) * (now - self.first[0]) / (self.done - self.first[1])
            shown = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
            log.info(f"{self.step}: {self.done / self.total:.0%}, about {shown} left")
            self.logged = now
