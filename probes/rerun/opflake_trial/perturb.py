"""Moves the inputs of a test's problem as the test uses them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from . import instrument
from .comparisons import quietly
from .dataflow import is_numbers, items_of
from .frameworks import adapter_of
from .frameworks.base import STEP, numpy
from .tensors import as_numpy

LARGEST_MOVE = 0.25
MOST_TIED = 4096  # elements of an array that is searched for equal ones; a larger one keeps only its symmetry


@dataclass
class Move:
    """Scales each element by 1 + size * (a number drawn for it). A negative size gives the mirror image."""

    law: str  # of those numbers: "signs", "cauchy", or "same" for all ones
    size: float
    run: int = 0

    def factors(self, array: Any, salt: int) -> Any:
        """They depend on positions and not on values, which an earlier move may have changed."""
        np = numpy()
        uniform = np.random.Generator(np.random.PCG64([self.run, salt])).uniform(-1, 1, array.size)
        if 1 < array.size <= MOST_TIED:
            # Equal magnitudes move alike, so that ties and symmetries survive.
            _, first, among = np.unique(abs(array).ravel(), return_index=True, return_inverse=True)
            uniform = uniform[first][among] if len(first) > 1 else uniform
        uniform = uniform.reshape(array.shape)
        if array.size > MOST_TIED and array.ndim > 1 and array.shape[-1] == array.shape[-2]:
            uniform = np.where(abs(array) == abs(array.swapaxes(-1, -2)),
                               np.triu(uniform) + np.triu(uniform, 1).swapaxes(-1, -2), uniform)
        if self.law == "cauchy":
            drawn = np.tan(np.pi / 2 * uniform)
        else:
            # Of unequal sizes, or two inputs of equal weight would cancel in every other run.
            drawn = np.copysign(0.6 + 0.75 * abs(uniform), uniform) if self.law == "signs" else np.ones_like(uniform)
        return 1 + np.clip(self.size * drawn, -LARGEST_MOVE, LARGEST_MOVE)


class Mover(instrument.Watcher):
    """`salts` has each input's site and count of earlier evaluations there. Equal salts give equal factors."""

    def __init__(self, salts: dict[tuple[str, int], int], move: Move, dtype: str) -> None:
        self._salts, self._move, self._step = salts, move, STEP[dtype]
        self._counts = Counter({site: 0 for site, _ in salts})
        self._moved: dict[int, tuple[Any, Any]] = {}  # what could not be changed in place is replaced from then on

    def see(self, site: str, opened: int, value: Any) -> Any:
        if site in self._counts:
            salt = self._salts.get((site, self._counts[site]))
            items = [] if salt is None else [value] if is_numbers(value) else filter(is_numbers, items_of(value))
            for index, item in enumerate(items):
                if id(item) not in self._moved:
                    with quietly():
                        scaled = self._scaled(item, (salt or 0) + index)
                        self._moved[id(item)] = self._moved[id(scaled)] = item, scaled
            self._counts[site] += 1
        moved = self._moved.get(id(value))
        return moved[1] if moved else value

    def _scaled(self, value: Any, salt: int) -> Any:
        array, dtype = as_numpy(value)
        if STEP.get(dtype, 0) > self._step or (not dtype and array.ndim < 2):
            return value
        factors, adapter = self._move.factors(array, salt), adapter_of(value)
        if adapter:
            return adapter.scaled(value, factors)
        return (array * factors).tolist() if isinstance(value, list) else type(value)(array * factors)
