"""Each framework's particulars, in one adapter."""

from __future__ import annotations

from .base import Adapter
from .of_numpy import NumPy
from .of_python import Python
from .of_torch import PyTorch

ADAPTERS: list[Adapter] = [NumPy(), PyTorch(), Python()]


def adapter_of(value: object) -> Adapter | None:
    """None for what is not an array."""
    for adapter in ADAPTERS:
        if adapter.is_array(value):
            return adapter
    return None
