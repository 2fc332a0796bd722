"""The comparisons of Python's own library, and pytest's."""

from __future__ import annotations

import functools
import random
from typing import Any

from .base import KEYWORD, Adapter, Call, Comparer, Restorer, Sides, Tolerance


def _read_approx(call: Call) -> Sides:
    approx, actual = call.args
    rtol = approx.rel if approx.rel is not None else 1e-6 if approx.abs is None else 0
    return Sides(actual, approx.expected, Tolerance(1e-12 if approx.abs is None else float(approx.abs), float(rtol),
                                                    larger=True, equal_nan=approx.nan_ok, broadcasts=False,
                                                    syntax="approx"))


def _read_math(call: Call) -> Sides:
    return Sides(*call.sides(), Tolerance(call.get(KEYWORD, "abs_tol", 0), call.get(KEYWORD, "rel_tol", 1e-9), True))


def _read_unittest(call: Call) -> Sides:
    return Sides(*call.sides(1), Tolerance(call.get(5, "delta", 0.5 * 10.0 ** -call.get(3, "places", 7)),
                                           syntax="unittest"))


def _approx_classes(pytest: Any) -> list[type]:
    """Those that define a comparison, below whichever is the last of pytest's own in the line of bases."""
    base = [kind for kind in type(pytest.approx(1)).__mro__ if kind.__module__.startswith("_pytest")][-1]
    return [kind for kind in (*base.__subclasses__(), base) if "__eq__" in vars(kind)]


class Python(Adapter):
    comparers = [
        Comparer("math", "isclose", "answers", _read_math),
        Comparer("cmath", "isclose", "answers", _read_math),
        Comparer("unittest", "assertAlmostEqual", "raises", _read_unittest, lambda module: [module.TestCase]),
        Comparer("pytest", "__eq__", "answers", _read_approx, _approx_classes),
    ]

    def restorer(self, value: object) -> Restorer | None:
        return functools.partial(value.setstate, value.getstate()) if type(value) is random.Random else None
