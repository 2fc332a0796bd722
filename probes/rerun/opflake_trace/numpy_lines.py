"""Finds the expression in the user's NumPy code at which digits are lost.

The test runs as it is, then with its values widened as they are made, then with those moved by a step as well. That
gives each expression's error in floors, and the one whose floors most exceed those of its operands is where it starts.
"""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, Dict, Tuple

from opflake_trial import comparisons, instrument
from opflake_trial.forking import Json
from opflake_trial.frameworks.base import numpy

from .places import Place
from .subject import RESIDUAL, TracedTest

np = numpy()
_SAMPLES = 64  # of a value's elements
_MOST_OF_A_SITE = 4  # its first values, and then those whose count is a power of two
_MOST_VALUES = 2_000
_WORTH_FLOORS = 4

Samples = Dict[str, Tuple[Any, Any, Any]]  # by site and count: high parts, low parts, and the keys of its operands


class _Sampler(instrument.Watcher):
    """`move` is None to leave the values as they are, or else the steps by which to move each one that is widened."""

    def __init__(self, step: float, move: float | None) -> None:
        self._narrow, self._wide = (np.float32, np.float64) if step > 2.0**-52 else (np.float64, np.longdouble)
        self._move = move
        self._signs = np.random.default_rng(1)
        self._counts: Counter[str] = Counter()
        self._recent: list[str] = []
        self._widened: dict[int, tuple[Any, Any]] = {}  # by id, so that each use of a variable gets the same array
        self.samples: Samples = {}

    def open(self) -> int:
        return len(self._recent)

    def _widen(self, value: Any, is_variable: bool) -> Any:
        if id(value) in self._widened:
            return self._widened[id(value)][1]
        step = self._wide(np.finfo(self._narrow).eps) * self._move
        wide = value.astype(self._wide) * (1 + step * self._signs.choice((-1, 1), value.shape).astype(self._wide))
        if is_variable:
            self._widened[id(value)] = value, wide
        return wide

    def see(self, site: str, opened: int, value: Any) -> Any:
        is_number = type(value) is np.ndarray or isinstance(value, np.floating)
        if not is_number or value.dtype not in (self._narrow, self._wide) or not value.size:
            return value
        if self._move is not None and value.dtype == self._narrow:
            value = self._widen(value, site[0] == instrument.NAME)
        self._counts[site] += 1
        count = self._counts[site]
        if len(self.samples) < _MOST_VALUES and (count <= _MOST_OF_A_SITE or count & (count - 1) == 0):
            with comparisons.quietly():
                picked = value.flat[np.linspace(0, value.size - 1, min(value.size, _SAMPLES)).astype(int)]
                high = picked.astype(np.float64)
                key = f"{site}#{count}"
                self.samples[key] = high.tolist(), (picked - high).astype(np.float64).tolist(), self._recent[opened:]
                self._recent[opened:] = [key]
        return value


def _sampled(subject: TracedTest, move: float | None) -> Samples:
    def work() -> Json:
        sampler = _Sampler(subject.step, move)
        subject.recheck(sampler)
        return {"samples": sampler.samples}

    samples: Samples = subject.in_fork(work).get("samples", {})
    return samples


def _floors(step: float, *runs: Any) -> float:
    own, wide, moved = (np.array(high, np.longdouble) + np.array(low) for high, low, _ in runs)
    if not own.shape == wide.shape == moved.shape:
        return 0
    # Most elements must be off, since in any difference a few cancel by chance.
    floors = abs(own - wide) / (np.maximum(abs(moved - wide), np.median(abs(moved - wide))) + step * abs(wide))
    is_residual = np.median(abs(wide)) <= RESIDUAL * np.median(abs(own - wide))
    typical = float(np.median(np.nan_to_num(floors, nan=0)))
    return 0 if is_residual or not math.isfinite(typical) else typical


def trace(subject: TracedTest) -> Json:
    own, wide, moved = (_sampled(subject, move) for move in (None, 0, 1))
    with np.errstate(all="ignore"):
        floors = {key: _floors(subject.step, own[key], wide[key], moved[key]) for key in own
                  if key in wide and key in moved}
    starts = {key: floors[key] / max([1, *(floors.get(operand, 0) for operand in own[key][2])]) for key in floors
              if key[0] in (instrument.OPERATOR, instrument.CALL) and floors[key] > _WORTH_FLOORS}
    if not starts:
        return {}
    # A call of the user's function has the floors of the expression inside it, which comes first.
    key = next(key for key, jump in starts.items() if jump >= max(starts.values()) / 2)
    path, line = key[1:].rsplit(":", 4)[:2]
    call = {"op": "numpy", **Place(path, int(line)).json(), "fault": "cancellation", "floors": floors[key]}
    return {"suspects": [{"call": call}]}
