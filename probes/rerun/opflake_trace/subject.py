"""The failure to be traced."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable, Iterator

from opflake_trial.forking import Json, run_forked

VERSION = 1  # of what a trace holds


@dataclass
class Subject:
    # Runs the test in this process, and gives "held", "error" and "bits" of the comparison that failed.
    recheck: Callable[[], Json]
    failed: Json  # the same, of the failure itself
    step: float  # of the type that the test compares in
    timeout: float  # for one run
    name: str = ""  # dotted
    cases: str = ""  # the folder for op cases
    with_values: bool = True  # whether elements of its tensors may leave the process
    varies: bool = False  # it is known to give other bits from run to run

    def in_fork(self, work: Callable[[], Json]) -> Json:
        """What `work` returns, or else the "problem"."""

        def results() -> Iterator[Json]:
            yield work()

        forked = run_forked(results, self.timeout)
        ending = f"did not end within {self.timeout:.0f} s" if forked.timed_out else "ended abnormally"
        return forked.results[0] if forked.results else {"problem": f"A traced run {ending}."}


def has_improved(before: Json, after: Json) -> bool:
    """Only decides whether to look further."""
    error, left = (float(run["error"]) if run.get("error") is not None else math.nan for run in (before, after))
    return bool(after["held"]) or (math.isfinite(left) and not left * 3 > error)
