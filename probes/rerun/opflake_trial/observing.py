"""What the running side asks of the measuring side."""

from __future__ import annotations

from typing import Any, Callable

import pytest

from . import comparisons, noise
from .forking import Json

install = comparisons.install


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    parameters: dict[str, Any] = getattr(getattr(item, "callspec", None), "params", {})
    return parameters


class Observer:
    """Watches one run of a test. A `light` one is for a whole suite, where a pass must cost next to nothing."""

    def __init__(self, item: pytest.Item, light: bool = False) -> None:
        self._log = comparisons.log = comparisons.Log()
        self._found: Json = {}

    def failed(self, report: pytest.TestReport, error: BaseException) -> None:
        if "comparison" not in self._found and isinstance(error, AssertionError):
            self._found["comparison"] = noise.failed_comparison(self._log, error)

    def finish(self) -> Json:
        return {**self._found, "bits": self._log.bits}


def measure(item: pytest.Item, run: Callable[[], bool], request: Json) -> Json:
    """`run` runs the test once in this process, as it failed, and says whether it passed."""
    return noise.measure(noise.Subject(run, parameters_of(item), request["timeout"]), request["measure"],
                         request["deep"])
