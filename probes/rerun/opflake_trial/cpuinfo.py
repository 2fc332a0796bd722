"""Makes the flags that Python reads in /proc/cpuinfo agree with CPUID, since tests skip and check by them."""

from __future__ import annotations

import builtins
import functools
import io
import os
from typing import Any

_PATH = "/proc/cpuinfo"


class _Open:
    """A function would become a method of any class that keeps `open` as a member, as the built-in does not."""

    def __init__(self, hidden: set[str]) -> None:
        self._real, self._hidden = io.open, hidden
        functools.update_wrapper(self, self._real)

    def _without_hidden(self, line: str) -> str:
        if not line.startswith("flags"):
            return line
        return " ".join(word for word in line.rstrip("\n").split(" ") if word not in self._hidden) + "\n"

    def __call__(self, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if not isinstance(file, (str, os.PathLike)) or os.fspath(file) != _PATH:
            return self._real(file, mode, *args, **kwargs)
        with self._real(_PATH, encoding="utf-8") as lines:
            text = "".join(map(self._without_hidden, lines))
        return io.BytesIO(text.encode()) if "b" in mode else io.StringIO(text)


def install() -> None:
    if hidden := os.environ.get("OPFLAKE_HIDDEN_FLAGS"):  # set by as-cpu
        opener = _Open(set(hidden.split()))
        for module in (builtins, io):
            setattr(module, "open", opener)
