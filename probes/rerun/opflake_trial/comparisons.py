"""Sees the tensors that tests give to assert_close, allclose and their kind."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import linecache
import re
import sys
import time
import warnings
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Callable, Iterator

from . import asserts, imports, user_code
from .frameworks import ADAPTERS
from .frameworks.base import Call, Comparer, Sides, numpy
from .tensors import Pair, share_of_bound

MOST_KEPT = 256  # failures of one run, which hold their tensors


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Looking at a test's values must not change its outcome: what cannot be read goes unmeasured."""
    errstate = getattr(sys.modules.get("numpy"), "errstate", None)  # a suite need not have NumPy
    with contextlib.suppress(Exception), warnings.catch_warnings(), contextlib.ExitStack() as stack:
        if errstate:
            stack.enter_context(errstate(all="ignore"))
        warnings.simplefilter("ignore")
        yield


@dataclass
class Seen:
    """One comparison. Ask for its sides and its pair at once, since the test may change them."""

    read: Callable[[], Sides]
    held: bool
    caller: FrameType
    key: str = ""  # finds it again in another run
    error: BaseException | None = None  # that it raised

    @functools.cached_property
    def sides(self) -> Sides | None:
        with contextlib.suppress(Exception):
            return self.read()
        return None

    @functools.cached_property
    def pair(self) -> Pair | None:
        """None if the sides are not numbers."""
        with quietly():
            return Pair(self.sides) if self.sides else None
        return None

    @functools.cached_property
    def test(self) -> FrameType | None:
        return user_code.outermost_frame(self.caller)


@dataclass
class Log:
    """The comparisons of one run of a test."""

    bits: str | None = None  # a hash of all that was compared, if it starts as ""
    margin: float | None = None  # the greatest share of a bound that a pass has used, if it starts as 0
    margin_seconds: float = 0
    most_margin_seconds: float = float("inf")
    # Set for a measurement: every comparison is made to hold, but these, which the test expects to fail.
    must_fail: list[int] | None = None
    observe: Callable[[Seen], None] | None = None
    count: int = 0
    failed: list[Seen] = field(default_factory=list)
    last: Seen | None = None
    busy: bool = False  # one comparison function is calling another

    def _note_margin(self, seen: Seen, before: float) -> None:
        started = time.thread_time()
        if seen.sides and (seen.sides.tolerance.atol or seen.sides.tolerance.rtol):
            with contextlib.suppress(Exception), numpy().errstate(all="ignore"):
                self.margin = max(before, share_of_bound(seen.sides))
        self.margin_seconds += time.thread_time() - started
        if self.margin_seconds > self.most_margin_seconds:
            self.margin = None  # that of a part of the test would mislead

    def add(self, seen: Seen) -> bool:
        """Returns whether the test is to take the comparison as holding."""
        seen.key, self.count, self.last = str(self.count), self.count + 1, seen
        if self.bits is not None and seen.pair:
            self.bits = hashlib.sha256((self.bits + seen.pair.bits).encode()).hexdigest()[:16]
        if self.margin is not None and seen.held:
            self._note_margin(seen, self.margin)
        if not seen.held and self.must_fail is None and len(self.failed) < MOST_KEPT:
            self.failed.append(seen)
            _ = seen.pair, seen.test
        if self.observe:
            with quietly():
                self.observe(seen)
        return seen.held or (self.must_fail is not None and int(seen.key) not in self.must_fail)


log: Log | None = None
unhooked: list[str] = []  # the comparison functions that this version of a library does not have where they should be


@functools.lru_cache(maxsize=None)
def _line_asserts(path: str, line: int, function: str) -> bool | None:
    """None if it leaves that to its caller."""
    if not user_code.is_users(path):
        return False
    text = linecache.getline(path, line)
    if re.match(r"\s*if not\b", text):
        return asserts.is_guarded(path, line)
    if re.match(r"\s*return\b(?!\s+not\b)", text):
        return None
    if re.search(r"(^|[;:])\s*(assert\b(?!\s+not\b)|assert_|self\.assert(?!False))", text):
        return True
    return function.startswith("test") and not re.search(r"\b(assert\s+not|assertFalse|if|elif|while)\b", text)


def _is_asserted(caller: FrameType | None) -> bool:
    """Code under test also asks whether values are close, to end a loop, say."""
    if not caller:
        return False
    asserted = _line_asserts(caller.f_code.co_filename, caller.f_lineno, caller.f_code.co_name)
    return _is_asserted(caller.f_back) if asserted is None else asserted


def _watched(real: Any, comparer: Comparer) -> Any:
    style = comparer.style

    @functools.wraps(real)
    def compare(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        active, caller = log, sys._getframe(1)
        if not active or active.busy or (style == "answers" and not _is_asserted(caller)):
            return real(*args, **kwargs)
        active.busy = True
        seen = Seen(lambda: comparer.read(Call(args, kwargs)), False, caller)
        try:
            try:
                result = real(*args, **kwargs)
            except AssertionError as error:
                seen.error = error
                if active.add(seen):
                    return None
                raise
            if style == "answers":
                seen.held = bool(result.all() if hasattr(result, "all") else result is not False)
            else:
                seen.held = style == "raises" or not result
            if active.add(seen) == seen.held:
                return result
            return [] if style == "lists" else result | True
        finally:
            active.busy = False
            if seen.held and active.last is seen:
                active.last = None  # a test may count the references to what it compared

    return compare


def _hook(comparer: Comparer, module: Any) -> None:
    hooked = False
    with contextlib.suppress(AttributeError, LookupError, TypeError):
        for owner in comparer.owners(module):
            imports.replace(owner, comparer.name, _watched(getattr(owner, comparer.name), comparer))
            hooked = True
    if not hooked:
        unhooked.append("pytest.approx" if comparer.module == "pytest" else f"{comparer.module}.{comparer.name}")


def install() -> None:
    for adapter in ADAPTERS:
        for comparer in adapter.comparers:
            imports.when_imported(comparer.module, functools.partial(_hook, comparer))
