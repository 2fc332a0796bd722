"""What an adapter tells the plugin of one framework."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any, Callable, Iterable

# The distance from 1 to the next number, finest first.
STEP = {"f64": 2.0**-52, "f32": 2.0**-23, "f16": 2.0**-10, "bf16": 2.0**-7}
FLOAT_TYPES = {"float64": "f64", "complex128": "f64", "float32": "f32", "complex64": "f32", "single": "f32",
               "float16": "f16", "half": "f16", "bfloat16": "bf16", "float128": "f64", "complex256": "f64",
               "longdouble": "f64", "clongdouble": "f64"}
KEYWORD = 99  # the position of an argument that has none
MOST_SAVED = 1 << 16  # elements of an array that is copied before each test, which must cost next to nothing

Restorer = Callable[[], object]


def numpy() -> Any:
    return sys.modules.get("numpy") or __import__("numpy")


def float_type(array: Any) -> str:
    """A key of STEP, or "" for anything else."""
    dtype = array.dtype
    return FLOAT_TYPES.get(dtype.type.__name__ if hasattr(dtype, "type") else str(dtype).rpartition(".")[2], "")


@dataclass
class Tolerance:
    atol: float = 0.0
    rtol: float = 0.0
    larger: bool = False  # the bound is the larger of the two terms, not their sum
    equal_nan: bool = False
    broadcasts: bool = True
    syntax: str = ""  # whose function compared


@dataclass
class Sides:
    """What a comparison was given."""

    actual: Any
    expected: Any
    tolerance: Tolerance
    alike: bool = True  # in what the comparison checks beside shapes and values


class Call:
    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs

    def get(self, position: int, name: str, default: Any) -> Any:
        value = self.args[position] if position < len(self.args) else self.kwargs.get(name)
        return default if value is None else value

    def sides(self, skip: int = 0) -> tuple[Any, Any]:
        named = [self.kwargs[name] for name in ("actual", "a", "x", "input", "first", "desired", "expected", "b", "y",
                                                "other", "second") if name in self.kwargs]
        actual, expected, *_ = *self.args[skip:], *named
        return actual, expected


Reader = Callable[[Call], Sides]


def read_close(rtol: float, atol: float, equal_nan: bool, broadcasts: bool, syntax: str) -> Reader:
    return lambda call: Sides(*call.sides(), Tolerance(
        float(call.get(3, "atol", atol)), float(call.get(2, "rtol", rtol)),
        equal_nan=call.get(4, "equal_nan", equal_nan), broadcasts=broadcasts, syntax=syntax))


def read_exact(equal_nan: bool, syntax: str) -> Reader:
    return lambda call: Sides(*call.sides(), Tolerance(equal_nan=equal_nan, broadcasts=False, syntax=syntax))


@dataclass
class Comparer:
    """A function that compares. To say that the sides differ it "raises", "answers" False, or "lists" errors."""

    module: str
    name: str
    style: str
    read: Reader
    owners: Callable[[Any], Iterable[Any]] = lambda module: [module]  # that hold it, within the module


class Adapter:
    comparers: list[Comparer] = []

    def is_array(self, value: object) -> bool:
        return False

    def as_numpy(self, array: Any) -> Any:
        return array

    def scaled(self, array: Any, factors: Any) -> Any:
        """The array itself, changed in place, or a copy where that cannot be done."""
        return array

    def arrays_in(self, value: object) -> list[Any]:
        """Those of an object that holds them, such as a layer's weights."""
        return []

    def restorer(self, value: object) -> Restorer | None:
        """For a random generator or a small array: a function that gives it back its present state."""
        return None
