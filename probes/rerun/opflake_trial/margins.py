"""In an ordinary run, lists how much of its bound each passing test used, as far as that costs next to nothing."""

from __future__ import annotations

import os
import time

from .comparisons import Log

SHARE_OF_TIME = 0.01
FIRST_SECONDS = 0.02  # so that the first tests, and small suites, are covered
LEAST_SECONDS = 0.002  # a test that is begun with less would seldom be finished


class MarginFile:
    """pytest-xdist's workers all add to it."""

    def __init__(self) -> None:
        self._path = os.environ.get("OPFLAKE_MARGINS", "")
        self._start = time.monotonic()
        self._spent = 0.0
        self._log = Log()

    def new_log(self) -> Log:
        self._spent += self._log.margin_seconds
        left = FIRST_SECONDS + SHARE_OF_TIME * (time.monotonic() - self._start) - self._spent
        self._log = Log(margin=0, most_margin_seconds=left) if self._path and left > LEAST_SECONDS else Log()
        return self._log

    def keep(self, test: str, log: Log) -> None:
        if log.margin:
            with open(self._path, "a", encoding="utf-8", errors="replace") as margins:
                margins.write(f"{min(log.margin, 1):.4f} {test}\n")
