"""The state of the process that one test can leave changed for the next."""

from __future__ import annotations

import ctypes
import os
import sys
from typing import Any

from . import libraries, seeds

_TINY = [sys.float_info.min]  # in a list, so that the compiler does not fold the division


def _state() -> dict[str, object]:
    state: dict[str, object] = {
        "flush-to-zero mode": _TINY[0] / 2 == 0,
        "the rounding mode": ctypes.CDLL(None).fegetround(),
        "a global generator's seed": seeds.seedings(),
        "the thread count": libraries.thread_counts(),
        "the environment": {**os.environ, "PYTEST_CURRENT_TEST": ""},
        "the working folder": os.readlink("/proc/self/cwd"),
    }
    numpy: Any = sys.modules.get("numpy")
    if numpy:
        state["NumPy's handling of floating-point errors"] = numpy.geterr()
    torch: Any = sys.modules.get("torch")
    if torch:
        state.update({"PyTorch's default type": torch.get_default_dtype(),
                      "PyTorch's oneDNN switch": torch.backends.mkldnn.enabled,
                      "PyTorch's gradient mode": torch.is_grad_enabled(),
                      "PyTorch's deterministic mode": torch.are_deterministic_algorithms_enabled()})
    return state


class Leftovers:
    def __init__(self) -> None:
        self._before = _state()

    def changed(self) -> list[str]:
        """Since the last call."""
        before, self._before = self._before, _state()
        return [name for name, value in before.items() if self._before.get(name) != value]
