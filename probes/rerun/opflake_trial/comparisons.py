"""Sees the tensors that tests give to assert_close, allclose and their kind."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import linecache
import sys
import unittest
import warnings
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Callable, Iterator

import pytest

from . import imports, user_code
from .tensors import Pair, Tolerance, is_torch, numpy


@dataclass
class Seen:
    pair: Pair | None  # None if the sides are not numbers
    held: bool
    test: FrameType | None
    watched: bool = False  # from a bare assert


@dataclass
class Log:
    """The comparisons of one run of a test."""

    # Set for a measurement: every comparison is made to hold, but these, which the test expects to fail.
    must_fail: list[int] | None = None
    observe: Callable[[int, Seen], None] = lambda index, seen: None
    count: int = 0
    failed: list[int] = field(default_factory=list)
    last: Seen | None = None
    bits: str = ""
    busy: bool = False  # one comparison function is calling another

    def add(self, seen: Seen) -> bool:
        """Returns whether the test is to take the comparison as holding."""
        index, self.count, self.last = self.count, self.count + 1, seen
        if seen.pair:
            self.bits = hashlib.sha256((self.bits + seen.pair.bits).encode()).hexdigest()[:16]
        if not seen.held:
            self.failed.append(index)
        with quietly():
            self.observe(index, seen)
        return seen.held or (self.must_fail is not None and index not in self.must_fail)


log: Log | None = None


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Looking at a test's values must not change its outcome: what cannot be read goes unmeasured."""
    with contextlib.suppress(Exception), warnings.catch_warnings(), numpy().errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


class _Call:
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


_KEYWORD = 99  # the position of an argument that has none
Reader = Callable[[_Call], Pair]


def _read_close(rtol: float, atol: float, equal_nan: bool, broadcasts: bool, syntax: str) -> Reader:
    return lambda call: Pair(*call.sides(), Tolerance(
        float(call.get(3, "atol", atol)), float(call.get(2, "rtol", rtol)),
        equal_nan=call.get(4, "equal_nan", equal_nan), broadcasts=broadcasts, syntax=syntax))


def _read_exact(equal_nan: bool) -> Reader:
    return lambda call: Pair(*call.sides(), Tolerance(equal_nan=equal_nan, broadcasts=False))


def _read_decimal(default: int) -> Reader:
    return lambda call: Pair(*call.sides(), Tolerance(1.5 * 10.0 ** -call.get(2, "decimal", default), equal_nan=True,
                                                      broadcasts=False, syntax="numpy"))


def _read_torch(call: _Call) -> Pair:
    actual, expected = call.sides()
    pair = Pair(actual, expected, Tolerance(call.kwargs.get("atol"), call.kwargs.get("rtol"), syntax="torch",
                                            equal_nan=call.kwargs.get("equal_nan", False), broadcasts=False))
    if is_torch(actual) and is_torch(expected) and call.kwargs.get("check_dtype", True):
        pair.alike = pair.alike and actual.dtype == expected.dtype
    return pair


def _read_approx(call: _Call) -> Pair:
    approx, actual = call.args
    rtol = approx.rel if approx.rel is not None else 1e-6 if approx.abs is None else 0
    return Pair(actual, approx.expected, Tolerance(1e-12 if approx.abs is None else float(approx.abs), float(rtol),
                                                   larger=True, equal_nan=approx.nan_ok, broadcasts=False,
                                                   syntax="approx"))


def _read_math(call: _Call) -> Pair:
    return Pair(*call.sides(), Tolerance(call.get(_KEYWORD, "abs_tol", 0), call.get(_KEYWORD, "rel_tol", 1e-9), True))


def _read_unittest(call: _Call) -> Pair:
    return Pair(*call.sides(1), Tolerance(call.get(5, "delta", 0.5 * 10.0 ** -call.get(3, "places", 7))))


# How a function says that the sides differ: it "raises", it "answers" False, or it "lists" errors.
_FUNCTIONS: list[tuple[str, str, str, Reader]] = [
    ("numpy.testing", "assert_allclose", "raises", _read_close(1e-7, 0, True, False, "numpy")),
    ("numpy.testing", "assert_almost_equal", "raises", _read_decimal(7)),
    ("numpy.testing", "assert_array_almost_equal", "raises", _read_decimal(6)),
    ("numpy.testing", "assert_approx_equal", "raises", _read_exact(True)),
    ("numpy.testing", "assert_array_almost_equal_nulp", "raises", _read_exact(False)),
    ("numpy.testing", "assert_array_equal", "raises", _read_exact(True)),
    ("numpy.testing", "assert_array_max_ulp", "raises", _read_exact(True)),
    ("numpy.testing", "assert_equal", "raises", _read_exact(True)),
    ("numpy", "allclose", "answers", _read_close(1e-5, 1e-8, False, True, "numpy")),
    ("numpy", "isclose", "answers", _read_close(1e-5, 1e-8, False, True, "numpy")),
    ("numpy", "array_equal", "answers", _read_exact(False)),
    ("torch.testing", "assert_close", "raises", _read_torch),
    ("torch.testing._comparison", "not_close_error_metas", "lists", _read_torch),  # behind TestCase.assertEqual
    ("torch", "allclose", "answers", _read_close(1e-5, 1e-8, False, True, "torch")),
    ("torch", "equal", "answers", _read_exact(False)),
    ("math", "isclose", "answers", _read_math),
]


def _is_asserted(caller: FrameType) -> bool:
    """Code under test also asks whether values are close, to end a loop, say."""
    if not user_code.is_users(caller.f_code.co_filename):
        return False
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno).lstrip()
    if line.startswith(("assert not", "self.assertFalse", "if ", "elif ", "while ")):
        return False
    return line.startswith(("assert", "self.assert")) or caller.f_code.co_name.startswith("test")


def _wrap(owner: Any, name: str, style: str, read: Reader) -> None:
    real: Any = getattr(owner, name, None)
    if real is None:
        return

    @functools.wraps(real)
    def compare(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        active, caller = log, sys._getframe(1)
        if not active or active.busy or (style == "answers" and not _is_asserted(caller)):
            return real(*args, **kwargs)
        active.busy = True
        seen = Seen(None, False, user_code.outermost_frame(caller))
        try:
            with quietly():
                seen.pair = read(_Call(args, kwargs))
            try:
                result = real(*args, **kwargs)
            except AssertionError:
                if active.add(seen):
                    return None
                raise
            answers = bool(result.all() if hasattr(result, "all") else result is not False)
            seen.held = {"raises": True, "answers": answers, "lists": style == "lists" and not result}[style]
            if active.add(seen) == seen.held:
                return result
            return [] if style == "lists" else result | True
        finally:
            active.busy = False

    setattr(owner, name, compare)


def install() -> None:
    for module, name, style, read in _FUNCTIONS:
        imports.when_imported(module, functools.partial(_wrap, name=name, style=style, read=read))
    _wrap(unittest.TestCase, "assertAlmostEqual", "raises", _read_unittest)
    base = type(pytest.approx(1)).__mro__[-2]
    for kind in [*base.__subclasses__(), base]:
        if "__eq__" in vars(kind):
            _wrap(kind, "__eq__", "answers", _read_approx)
