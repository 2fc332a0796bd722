"""Tells the user's code from libraries, and finds in it what could differ between runs."""

from __future__ import annotations

import dis
import functools
import os
import sys
from types import CodeType, FrameType
from typing import Iterator

_test_file = ""

_LIBRARIES = (os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(__file__)), "<")
HINT_NAMES = {
    "hash": {"set", "frozenset", "hash", "keys", "id", "subprocess", "executable"},
    "threads": {"Thread", "ThreadPool", "ThreadPoolExecutor", "start_new_thread"},
    "process": {"getpid", "urandom", "secrets", "SystemRandom", "uuid4", "time", "time_ns", "perf_counter",
                "perf_counter_ns", "monotonic", "monotonic_ns", "now", "Pool", "Process", "ProcessPoolExecutor"},
}


@functools.lru_cache(maxsize=None)
def _is_library(path: str) -> bool:
    return path.startswith(_LIBRARIES) or "site-packages" in path or "dist-packages" in path


def begin_test(item: object) -> None:
    """A test's own file is the user's even where it is installed."""
    global _test_file
    _test_file = str(getattr(item, "path", ""))


def is_users(path: str) -> bool:
    return path == _test_file or not _is_library(path)


def outermost_frame(frame: FrameType | None) -> FrameType | None:
    """The test function's frame, from one that it called."""
    found = None
    while frame and not (found and "_pytest" in frame.f_code.co_filename):
        if is_users(frame.f_code.co_filename):
            found = frame
        frame = frame.f_back
    return found


def _hints_in(code: CodeType) -> Iterator[str]:
    yield from (hint for hint, names in HINT_NAMES.items() if not names.isdisjoint(code.co_names))
    if any(isinstance(constant, frozenset) for constant in code.co_consts):
        yield "hash"
    if any(step.opname == "BUILD_SET" for step in dis.get_instructions(code)):
        yield "hash"


class FunctionsRun:
    """Notes which of the user's functions run. A hint only earns a test more trials."""

    def __init__(self) -> None:
        self._called: dict[CodeType, dict[str, object]] = {}  # with their globals
        sys.settrace(self._note)

    def _note(self, frame: FrameType, event: str, argument: object) -> None:
        if is_users(frame.f_code.co_filename):
            self._called[frame.f_code] = frame.f_globals

    def used(self) -> tuple[list[str], list[str]]:
        """The files of the functions that ran, and the names of those functions and in them."""
        return (list({code.co_filename for code in self._called}),
                list({name for code in self._called for name in (code.co_name, *code.co_names)}))

    def finish(self) -> set[str]:
        sys.settrace(None)
        hints = {hint for code in self._called for hint in _hints_in(code)}
        named = (names.get(name) for code, names in self._called.items() for name in code.co_names)
        return hints | {"hash" for value in named if type(value) in (set, frozenset)}
