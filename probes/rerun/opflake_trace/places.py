"""Where in the user's code and model the running op was called."""

from __future__ import annotations

import functools
import linecache
import sys
from types import CodeType, FrameType
from typing import Any, Iterator, NamedTuple

from opflake_trial import user_code
from opflake_trial.forking import Json

_LONGEST_CODE = 200


class Place(NamedTuple):
    file: str = ""
    line: int = 0
    function: CodeType | None = None
    in_assertion: bool = False  # the op is the work of a comparison, not of the code under test

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def json(self) -> Json:
        code = linecache.getline(self.file, self.line).strip()[:_LONGEST_CODE]
        return {"file": self.file.encode(errors="replace").decode(), "line": self.line, "code": code}


@functools.lru_cache(maxsize=None)
def _owner(path: str) -> str:
    if user_code.is_users(path):
        return "user"
    return "assertion" if "/torch/testing/_comparison" in path or "/opflake_trial/" in path else ""


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def current() -> Place:
    in_assertion = False
    frame: FrameType | None = sys._getframe(2)
    while frame:
        code = frame.f_code
        owner = _owner(code.co_filename)
        if owner == "user":
            return Place(code.co_filename, frame.f_lineno, code, in_assertion)
        in_assertion = in_assertion or owner == "assertion"
        frame = frame.f_back
    return Place()


def module_path() -> str:
    """The outermost module's class, and the names that lead from it to the innermost."""
    modules: list[Any] = [frame.f_locals["self"] for frame in _frames()
                          if frame.f_code.co_name == "_call_impl" and "/torch/nn/" in frame.f_code.co_filename][::-1]
    path = [type(module).__name__ for module in modules[:1]]
    for outer, inner in zip(modules, modules[1:]):
        path.append(next((name for name, module in outer.named_modules() if module is inner), type(inner).__name__))
    return ".".join(filter(None, path))


def is_compiled() -> bool:
    """Whether the running op is inside torch.compile, which a trace turns off."""
    return "torch._dynamo" in sys.modules and any(
        frame.f_code.co_name == "compile_wrapper" and "/torch/_dynamo/" in frame.f_code.co_filename
        for frame in _frames())
