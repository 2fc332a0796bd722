"""The failure to be traced."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Callable, Iterator

from opflake_trial.forking import Json, run_forked

VERSION = 1  # of what a trace holds
# An exact result this far below its error is no lost value but a residual, such as the test's own a - b.
RESIDUAL = 1e-4


@dataclass
class TracedTest:
    # Runs the test in this process, and gives "held", "error" and "bits" of the comparison that failed.
    # It takes a watcher of expressions, if one is wanted.
    recheck: Callable[..., Json]
    failed: Json  # the same, of the failure itself
    step: float  # of the type that the test compares in
    timeout: float  # for one run
    deadline: float = math.inf  # for them all, by time.monotonic()
    name: str = ""  # dotted
    cases: str = ""  # the folder for op cases
    with_values: bool = True  # whether elements of its tensors may leave the process
    varies: bool = False  # it is known to give a different output from run to run

    def in_fork(self, work: Callable[[], Json]) -> Json:
        """What `work` returns, or else the "problem"."""

        def results() -> Iterator[Json]:
            yield work()

        seconds = min(self.timeout, self.deadline - time.monotonic())
        if seconds <= 0:
            return {"problem": "The time for measuring ran out before its trace was whole."}
        forked = run_forked(results, seconds)
        ending = f"did not end within {seconds:.0f} s" if forked.timed_out else "ended abnormally"
        return forked.results[0] if forked.results else {"problem": f"A traced run {ending}."}


def error_of(recheck: Json) -> float:
    return math.nan if recheck.get("error") is None else float(recheck["error"])


def has_improved(before: Json, after: Json) -> bool:
    """Only decides whether to look further."""
    return bool(after["held"]) or (math.isfinite(error_of(after)) and not error_of(after) * 3 > error_of(before))
