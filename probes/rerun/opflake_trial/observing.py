"""What the running side asks of the measuring side."""

from __future__ import annotations

from typing import Callable

import pytest

from . import comparisons, failures, noise, tracing, user_code
from .forking import Json

PROTOCOL = 2  # kProtocol in storage/model/trial.hpp

install = comparisons.install


class Observer:
    """Watches one run of a test. A `light` one is for a whole suite, where a pass must cost next to nothing."""

    def __init__(self, item: pytest.Item, light: bool = False) -> None:
        self._log = comparisons.log = comparisons.Log(bits=None if light else "", margin=0)
        self._found: Json = {}

    def failed(self, report: pytest.TestReport, error: BaseException) -> None:
        """Only the first failure is described. Its measurement carries on to all the others."""
        if self._found:
            return
        comparison = failures.failed_comparison(self._log, error)
        self._found = {"comparison": comparison, "unhooked": comparisons.unhooked}
        if comparison or failures.assertions_behind(error.__cause__):
            self._found["outcome"] = "fail"

    def finish(self) -> Json:
        comparisons.log = None
        return {**self._found, "bits": self._log.bits or "", "margin": self._log.margin}


def measured(subject: noise.MeasuredTest, failed: Json, advice: Json | None = None) -> Json:
    """The one place where a failure is measured, in a rerun and in a record alike."""
    return {"protocol": PROTOCOL, "unhooked": comparisons.unhooked, **noise.measure(subject, failed, advice)}


def measure(item: pytest.Item, run: Callable[[], bool], request: Json) -> Json:
    """`run` runs the test once in this process, as it failed, and says whether it passed."""
    user_code.begin_test(item)
    subject = noise.MeasuredTest(run, getattr(item, "function", None), request["timeout"])
    if "trace" in request["measure"]:
        return tracing.answer(subject, request["measure"]["trace"])
    return measured(subject, request["measure"], request.get("advice"))
