"""The two sides of a comparison, as flat arrays of float64, whatever held them."""

from __future__ import annotations

import hashlib
import math
import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any, Mapping

from .forking import Json

# The distance from 1 to the next number, finest first.
STEP = {"f64": 2.0**-52, "f32": 2.0**-23, "f16": 2.0**-10, "bf16": 2.0**-7}
_DTYPES = {"float64": "f64", "complex128": "f64", "float32": "f32", "complex64": "f32", "single": "f32",
           "float16": "f16", "half": "f16", "bfloat16": "bf16", "float128": "f64", "complex256": "f64"}
MOST_PICKS = 64
MOST_SHOWN = 4096


@dataclass
class Tolerance:
    atol: float | None = 0.0  # None: PyTorch's default for the type
    rtol: float | None = 0.0
    larger: bool = False  # the bound is the larger of the two terms, not their sum
    equal_nan: bool = False
    broadcasts: bool = True
    syntax: str = ""  # the function that compared


def numpy() -> Any:
    return sys.modules.get("numpy") or __import__("numpy")


def is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_array(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ())) or is_torch(value)


def float_type(array: Any) -> str:
    """A key of STEP, or "" for anything else."""
    return _DTYPES.get(str(array.dtype).rpartition(".")[2], "")


def _coarsest(*types: str) -> str:
    return max(types, key=lambda name: STEP.get(name, 0), default="")


def _as_numpy(value: Any) -> tuple[Any, str]:
    """Raises TypeError or ValueError for what is not numbers."""
    np = numpy()
    if is_torch(value):
        value = (value.dequantize() if value.is_quantized else value.detach()).cpu()
        dtype = float_type(value)
        return (value.float() if dtype == "bf16" else value).resolve_conj().resolve_neg().numpy(), dtype
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, (list, tuple)) and any(is_array(part) or isinstance(part, Mapping) for part in value[:8]):
        parts = [_as_numpy(part) for part in value]
        alike = len({array.shape for array, _ in parts}) == 1
        joined = np.stack([array for array, _ in parts]) if alike else np.concatenate([a.ravel() for a, _ in parts])
        return joined, _coarsest(*(dtype for _, dtype in parts))
    array = np.asarray(value)
    if array.dtype.kind not in "biu" and not float_type(array):
        raise TypeError("not numbers")
    return array, float_type(array)


def finite_part(value: Any) -> Any:
    """With zero for NaN and infinity."""
    return numpy().nan_to_num(_as_numpy(value)[0], posinf=0, neginf=0)


def _holds_only(values: Any, dtype: str) -> bool:
    """Whether the values are all of that type, and not merely round."""
    np = numpy()
    single = values.astype(np.float32)
    narrowed = {"f32": single, "f16": values.astype(np.float16), "bf16": (single.view("u4") >> 16 << 16).view("f4")}
    return bool(np.array_equal(narrowed[dtype], values) and np.any((values % 0.0625 != 0) | (abs(values) > 2048)))


def _json_numbers(values: Any) -> list[float | str]:
    numbers: list[Any] = values.tolist()
    return numbers if numpy().isfinite(values).all() else [json_number(number) for number in numbers]


def json_number(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def _greatest_finite(values: Any) -> float:
    return float(abs(values[numpy().isfinite(values)]).max(initial=0))


class Pair:
    def __init__(self, actual: Any, expected: Any, tolerance: Tolerance) -> None:
        np = numpy()
        (left, left_type), (right, right_type) = _as_numpy(actual), _as_numpy(expected)
        self.tolerance = tolerance
        self.dtype = _coarsest(left_type, right_type)
        self.indices = left.dtype == right.dtype == np.int64
        self.alike = left.shape == right.shape or 0 in (left.ndim, right.ndim) or tolerance.broadcasts
        try:
            left, right = np.broadcast_arrays(left, right)
        except ValueError:
            self.alike = False
        self.shape = list(left.shape)
        self.is_complex = "c" in (left.dtype.kind, right.dtype.kind)
        wide = np.complex128 if self.is_complex else np.float64
        self.actual, self.expected = (side.astype(wide, order="C").ravel().view(np.float64) for side in (left, right))
        digest = hashlib.sha256(self.actual)
        digest.update(self.expected)
        self.bits = digest.hexdigest()[:16]

    def at(self, picks: list[int]) -> Json:
        return {"actual": _json_numbers(self.actual[picks]), "expected": _json_numbers(self.expected[picks])}

    def greatest_difference(self) -> float:
        return float(abs(self.actual - self.expected).max(initial=0))

    def has_measure(self, figure: Any) -> bool:
        """Whether the figure, or its greatest element, is one of the usual measures of the difference."""
        np = numpy()
        kind = np.complex128 if self.is_complex else np.float64
        sides = [abs(side.view(kind)) for side in (self.actual, self.expected)]
        error = abs((self.actual - self.expected).view(kind))
        norms = [np.max, np.mean, np.sum, np.linalg.norm, lambda x: np.mean(x**2), lambda x: np.mean(x**2) ** 0.5]
        scales = [1, *sides, *(np.maximum(side, 1) for side in sides), sides[0] + sides[1], np.maximum(*sides)]
        measures = [measure for norm in norms for scale in scales
                    for measure in (norm(np.where(error > 0, error / scale, 0)), norm(error) / norm(scale))]
        greatest = abs(_as_numpy(figure)[0]).max()
        return not np.isfinite(error).all() or bool(np.isclose(greatest, measures, rtol=1e-3, atol=0).any())

    def _bounds(self) -> tuple[float, float]:
        atol, rtol = self.tolerance.atol, self.tolerance.rtol
        if atol is not None and rtol is not None:
            return atol, rtol
        defaults = {"f64": (1e-7, 1e-7), "f32": (1e-5, 1.3e-6), "f16": (1e-5, 1e-3), "bf16": (1e-5, 1.6e-2)}
        return defaults.get(self.dtype, (0, 0))

    def _wrong(self) -> Any:
        np = numpy()
        actual, expected = (side.view(np.complex128) if self.is_complex else side
                            for side in (self.actual, self.expected))
        atol, rtol = self._bounds()
        bound = np.maximum(atol, rtol * abs(expected)) if self.tolerance.larger else atol + rtol * abs(expected)
        # The library rounded its own bound, in the compared type.
        close = (abs(actual - expected) < bound * (1 - 4 * STEP.get(self.dtype, 0))) | (actual == expected)
        if self.tolerance.equal_nan:
            close |= np.isnan(actual) & np.isnan(expected)
        return np.flatnonzero(np.repeat(~close, 2) if self.is_complex else ~close)

    def precision(self, test: FrameType | None) -> str:
        """Results are often widened to be compared. A narrower type counts only if the test itself chose it."""
        if not test or not self.dtype:
            return self.dtype
        words = [*test.f_code.co_names, *test.f_code.co_consts, *test.f_locals.values()]
        names = [getattr(word, "__name__", word) if isinstance(word, type) else word for word in words]
        chosen = {float_type(word) for word in words if is_array(word) or isinstance(word, numpy().generic)}
        chosen |= {_DTYPES.get(str(name).rpartition(".")[2], "") for name in names
                   if isinstance(name, str) or type(name).__name__.lower().endswith("dtype")}
        if not self.shape and not chosen - {"", "f64"} and not any(map(is_array, words)):
            chosen.add("f32")  # a Python float does not say what it was computed in
        fitting = [dtype for dtype in chosen if STEP.get(dtype, 0) > STEP[self.dtype]
                   and any(_holds_only(side, dtype) for side in (self.actual, self.expected))]
        return _coarsest(self.dtype, *fitting)

    def describe(self, test: FrameType | None) -> Json | None:
        """The wrong elements, or None if the numbers are not why the comparison failed."""
        np = numpy()
        if not self.alike:
            return {"structural": True}
        wrong = self._wrong()
        if not len(wrong):
            return None
        error = abs(self.actual[wrong] - self.expected[wrong])
        # Sorting puts NaN last, among the worst.
        relative = error / abs(self.expected[wrong])
        worst = [np.argsort(key, kind="stable")[-MOST_PICKS // 2:] for key in (error, relative)]
        picks = sorted(set(wrong[np.concatenate(worst)].tolist()))
        inputs = [_as_numpy(value)[0] for value in (test.f_locals.values() if test else ())
                  if is_array(value) and float_type(value)]
        size = len(self.actual)
        shown = np.linspace(0, size - 1, min(size, MOST_SHOWN)).round().astype(int).tolist()
        atol, rtol = self._bounds()
        return {
            "dtype": self.precision(test) or "s32", "indices": bool(self.indices), "shape": self.shape,
            "size": size, "wrong": len(wrong), "first_wrong": int(wrong[0]), "last_wrong": int(wrong[-1]),
            "atol": json_number(atol), "rtol": json_number(rtol), "syntax": self.tolerance.syntax, "bits": self.bits,
            "error": json_number(float(error.max())), "scale": _greatest_finite(self.expected),
            "input_scale": max(map(_greatest_finite, inputs), default=0),
            "input_size": max((array.size for array in inputs), default=0), "picks": picks, **self.at(picks),
            "shown": {"shape": self.shape if len(shown) == math.prod(self.shape) else [len(shown)], **self.at(shown)},
        }
