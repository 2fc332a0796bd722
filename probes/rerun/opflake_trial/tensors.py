"""The two sides of a comparison, as flat arrays of float64, whatever held them."""

from __future__ import annotations

import functools
import hashlib
import math
from numbers import Number
from types import FrameType
from typing import Any, Mapping

from .forking import Json
from .frameworks import adapter_of
from .frameworks.base import FLOAT_TYPES, STEP, Sides, float_type, numpy

MOST_PICKS = 64
MOST_SHOWN = 4096
_TYPE_WORDS = {**FLOAT_TYPES, "f4": "f32", "c8": "f32", "f2": "f16", "autocast": "bf16"}


def coarsest(*types: str) -> str:
    return max(types, key=lambda name: STEP.get(name, 0), default="")


def as_numpy(value: Any) -> tuple[Any, str]:
    """With its type's name. Raises TypeError or ValueError for what is not numbers."""
    np = numpy()
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, (list, tuple)) and any(adapter_of(part) or isinstance(part, Mapping) for part in value[:8]):
        parts = [as_numpy(part) for part in value]
        alike = len({array.shape for array, _ in parts}) == 1
        joined = np.stack([array for array, _ in parts]) if alike else np.concatenate([a.ravel() for a, _ in parts])
        return joined, coarsest(*(dtype for _, dtype in parts))
    adapter = adapter_of(value)
    array = np.asarray(adapter.as_numpy(value) if adapter else value)
    if array.dtype.kind == "O" and all(isinstance(item, Number) for item in array.flat):  # fractions, decimals
        array = array.astype(np.float64 if any(not isinstance(item, int) for item in array.flat) else object)
    dtype = (float_type(value) if adapter else "") or float_type(array)
    if array.dtype.kind not in "biu" and not dtype:
        raise TypeError("not numbers")
    return array, dtype


def finite_part(value: Any) -> Any:
    """With zero for NaN and infinity."""
    return numpy().nan_to_num(as_numpy(value)[0], posinf=0, neginf=0)


def greatest_finite(values: Any) -> float:
    greatest = float(abs(values).max(initial=0))
    return greatest if math.isfinite(greatest) else float(abs(values[numpy().isfinite(values)]).max(initial=0))


def _holds_only(values: Any, dtype: str) -> bool:
    """Whether the values are all of that type, and not merely round."""
    np = numpy()
    single = values.astype(np.float32)
    narrowed = {"f32": single, "f16": values.astype(np.float16), "bf16": (single.view("u4") >> 16 << 16).view("f4")}
    return bool(np.array_equal(narrowed[dtype], values) and np.any((values % 0.0625 != 0) | (abs(values) > 2048)))


def json_numbers(values: Any) -> list[float | str]:
    numbers: list[Any] = values.tolist()
    return numbers if numpy().isfinite(values).all() else [json_number(number) for number in numbers]


def json_number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def types_named_in(test: FrameType | None) -> set[str]:
    """The float types that a test's function names, or has for parameters."""
    words = [*test.f_code.co_names, *test.f_code.co_consts, *test.f_locals.values()] if test else []
    names = [getattr(word, "__name__", word) if isinstance(word, type) else word for word in words]
    return {_TYPE_WORDS.get(str(name).rpartition(".")[2], "") for name in names
            if isinstance(name, str) or type(name).__name__.lower().endswith("dtype")}


def types_used_in(test: FrameType | None) -> set[str]:
    """Also those of its variables."""
    held = test.f_locals.values() if test else ()
    return types_named_in(test) | {float_type(value) for value in held
                                   if adapter_of(value) or isinstance(value, numpy().generic)}


def share_of_bound(sides: Sides) -> float:
    """The greatest share of its bound that an element uses. It is asked of every pass, so it copies little."""
    np, tolerance = numpy(), sides.tolerance
    actual, expected = as_numpy(sides.actual)[0], as_numpy(sides.expected)[0]
    relative = tolerance.rtol * np.abs(expected, dtype=np.float64 if expected.dtype.kind != "c" else None)
    bound = np.maximum(tolerance.atol, relative) if tolerance.larger else tolerance.atol + relative
    error = abs(np.subtract(actual, expected, dtype=np.result_type(actual.dtype, expected.dtype, np.float32)))
    return min(float(np.fmax.reduce(error / bound, axis=None, initial=0)), 1.0)


class Pair:
    """A complex element is two of its elements."""

    def __init__(self, sides: Sides) -> None:
        np = numpy()
        (left, left_type), (right, right_type) = as_numpy(sides.actual), as_numpy(sides.expected)
        self.tolerance = sides.tolerance
        self.dtype = coarsest(left_type, right_type)
        self.indices = left.dtype == right.dtype == np.int64
        self.alike = sides.alike and (left.shape == right.shape or 0 in (left.ndim, right.ndim)
                                      or self.tolerance.broadcasts)
        try:
            left, right = (left, right) if left.shape == right.shape else np.broadcast_arrays(left, right)
        except ValueError:
            self.alike = False
        self.shape = list(left.shape)
        self.is_complex = "c" in (left.dtype.kind, right.dtype.kind)
        # A long double can differ from a double by less than float64 holds.
        is_extended = self.alike and any(side.dtype.char in "gG" for side in (left, right))
        self._extended_error = abs(left - right).astype(np.float64).ravel() if is_extended else None
        wide = np.complex128 if self.is_complex else np.float64
        self.actual, self.expected = (side.astype(wide, order="C").ravel().view(np.float64) for side in (left, right))

    @functools.cached_property
    def bits(self) -> str:
        digest = hashlib.sha256(self.actual)
        digest.update(self.expected)
        return digest.hexdigest()[:16]

    def at(self, picks: list[int]) -> Json:
        return {"actual": json_numbers(self.actual[picks]), "expected": json_numbers(self.expected[picks])}

    def greatest_difference(self) -> float:
        return float(abs(self.actual - self.expected).max(initial=0))

    def _whole(self, parts: Any) -> Any:
        return parts.view(numpy().complex128) if self.is_complex else parts

    def _for_each_part(self, values: Any) -> Any:
        return numpy().repeat(values, 2) if self.is_complex else values

    def measure_behind(self, figure: float) -> str:
        """Whether the figure is a usual measure of the difference: an "absolute" one, which weighs all elements
        alike, or a "relative" one. Empty if neither."""
        np = numpy()
        sides = [abs(self._whole(side)) for side in (self.actual, self.expected)]
        error = abs(self._whole(self.actual - self.expected))
        norms = [np.max, np.mean, np.sum, np.linalg.norm, lambda x: np.mean(x**2), lambda x: np.mean(x**2) ** 0.5]
        scales = [1, *sides, *(np.maximum(side, 1) for side in sides), sides[0] + sides[1], np.maximum(*sides)]
        measures = {"relative": [norm(np.where(error > 0, error / scale, 0)) for norm in norms for scale in scales[1:]],
                    "absolute": [norm(error) / norm(scale) for norm in norms for scale in scales]}
        slack = {"relative": STEP.get(self.dtype, 0), "absolute": 0}  # a / b - 1 is itself rounded
        matching = [kind for kind in measures if np.isclose(figure, measures[kind], rtol=1e-3, atol=slack[kind]).any()]
        return matching[-1] if matching else "" if np.isfinite(error).all() else "absolute"

    def precision(self, chosen: set[str]) -> str:
        """Results are often widened to be compared. A narrower type counts only if the test itself chose it."""
        if not self.dtype:
            return ""
        fitting = [dtype for dtype in chosen if STEP.get(dtype, 0) > STEP[self.dtype]
                   and any(_holds_only(side, dtype) for side in (self.actual, self.expected))]
        return coarsest(self.dtype, *fitting)

    def is_within(self, atol: float, rtol: float) -> bool:
        actual, expected = self._whole(self.actual), self._whole(self.expected)
        relative = rtol * abs(expected)
        bound = numpy().maximum(atol, relative) if self.tolerance.larger else atol + relative
        return self.alike and bool(((abs(actual - expected) <= bound) | (actual == expected)
                                    | ((actual != actual) & (expected != expected))).all())

    def describe(self, chosen: set[str], most_picks: int = MOST_PICKS) -> Json | None:
        """The wrong elements, or None if the numbers are not why the comparison failed."""
        np, tolerance = numpy(), self.tolerance
        if not self.alike:
            return {"structural": True}
        actual, expected = self._whole(self.actual), self._whole(self.expected)
        error = abs(actual - expected) if self._extended_error is None else self._extended_error
        relative_bound = tolerance.rtol * abs(expected)
        bound = np.maximum(tolerance.atol, relative_bound) if tolerance.larger else tolerance.atol + relative_bound
        # The library rounded its own bound, in the compared type.
        close = (error < bound * (1 - 4 * STEP.get(self.dtype, 0))) | ((actual == expected) & ~(error > 0))
        if tolerance.equal_nan:
            close |= np.isnan(actual) & np.isnan(expected)
        wrong = np.flatnonzero(~close)
        if not len(wrong):
            return None
        # Sorting puts NaN last, among the worst.
        by_error, by_ratio = (wrong[np.argsort(key, kind="stable")]
                              for key in (error[wrong], error[wrong] / abs(expected[wrong])))
        each = max(1, most_picks // (4 if self.is_complex else 2))
        picks = np.union1d(by_error[-each:], by_ratio[-each:])
        magnitudes = self._for_each_part(np.maximum(abs(actual[picks]), abs(expected[picks])))
        picks = (np.stack([2 * picks, 2 * picks + 1], 1).ravel() if self.is_complex else picks).tolist()
        worst, relatively_worst = by_error[-1], by_ratio[-1]
        return {
            "dtype": self.precision(chosen) or "s32", "indices": bool(self.indices), "shape": self.shape,
            "size": len(error), "wrong": len(wrong), "first_wrong": int(wrong[0]), "last_wrong": int(wrong[-1]),
            "atol": json_number(tolerance.atol), "rtol": json_number(tolerance.rtol), "syntax": tolerance.syntax,
            "bits": self.bits, "error": json_number(float(error[worst])), "bound": json_number(float(bound[worst])),
            "stated_error": greatest_finite(error),
            "relative_error": json_number(float(error[relatively_worst] / abs(expected[relatively_worst]))),
            "scale": greatest_finite(expected), "picks": picks, "magnitudes": json_numbers(magnitudes),
            **self.at(picks),
        }

    def sample(self) -> Json:
        """For display."""
        size = len(self.actual)
        shown = numpy().linspace(0, size - 1, min(size, MOST_SHOWN)).round().astype(int).tolist()
        return {"shape": self.shape if len(shown) == math.prod(self.shape) else [len(shown)], **self.at(shown)}
