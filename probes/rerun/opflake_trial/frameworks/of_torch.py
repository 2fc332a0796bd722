"""PyTorch."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .base import (MOST_SAVED, STEP, Adapter, Call, Comparer, Restorer, Sides, Tolerance, float_type, read_close,
                   read_exact)

_DEFAULT_BOUNDS = {"f64": (1e-7, 1e-7), "f32": (1e-5, 1.3e-6), "f16": (1e-5, 1e-3), "bf16": (1e-5, 1.6e-2)}


def _torch() -> Any:
    return sys.modules.get("torch")


def _float_types_in(value: Any) -> list[str]:
    if isinstance(value, (list, tuple, dict)):
        parts = value.values() if isinstance(value, dict) else value
        return [name for part in parts for name in _float_types_in(part)]
    return [float_type(value)] if hasattr(value, "dtype") else ["f64"] if isinstance(value, (float, complex)) else []


def _read_assertion(call: Call) -> Sides:
    actual, expected = call.sides()
    atol, rtol = call.kwargs.get("atol"), call.kwargs.get("rtol")
    if atol is None or rtol is None:
        coarsest = max(_float_types_in([actual, expected]), key=lambda name: STEP.get(name, 0), default="")
        atol, rtol = _DEFAULT_BOUNDS.get(coarsest, (0, 0))
    tolerance = Tolerance(float(atol or 0), float(rtol or 0), equal_nan=call.kwargs.get("equal_nan", False),
                          broadcasts=False, syntax="torch")
    typed = all(isinstance(side, _torch().Tensor) for side in (actual, expected))
    must_match = typed and call.kwargs.get("check_dtype", True)
    return Sides(actual, expected, tolerance, not must_match or actual.dtype == expected.dtype)


def _module_and_tensor(torch: Any) -> list[Any]:
    return [torch, torch.Tensor]


class PyTorch(Adapter):
    comparers = [
        Comparer("torch.testing", "assert_close", "raises", _read_assertion),
        Comparer("torch.testing._comparison", "not_close_error_metas", "lists", _read_assertion),  # assertEqual's
        Comparer("torch", "allclose", "answers", read_close(1e-5, 1e-8, False, True, "torch"), _module_and_tensor),
        Comparer("torch", "equal", "answers", read_exact(False, "torch")),
    ]

    def is_array(self, value: object) -> bool:
        return isinstance(value, getattr(_torch(), "Tensor", ()))

    def as_numpy(self, array: Any) -> Any:
        array = (array.dequantize() if array.is_quantized else array.detach()).cpu()
        if array.layout != _torch().strided:
            array = array.to_dense()
        return (array.float() if float_type(array) == "bf16" else array).resolve_conj().resolve_neg().numpy()

    def scaled(self, array: Any, factors: Any) -> Any:
        changed = _torch().as_tensor(self.as_numpy(array) * factors)
        if 0 in array.stride():
            return changed.to(array)
        array.data.copy_(changed)  # unseen by autograd
        return array

    def restorer(self, value: Any) -> Restorer | None:
        if isinstance(value, getattr(_torch(), "Generator", ())):
            return functools.partial(value.set_state, value.get_state())
        is_plain = self.is_array(value) and type(value) in (_torch().Tensor, _torch().nn.Parameter)
        if not is_plain or not value.is_cpu or not value.is_leaf or value.numel() > MOST_SAVED:
            return None
        data, gradient = value.detach().clone(), None if value.grad is None else value.grad.clone()

        def restore() -> None:
            value.data.copy_(data)
            value.grad = gradient

        return restore

    def arrays_in(self, value: Any) -> list[Any]:
        is_layer = isinstance(value, getattr(getattr(_torch(), "nn", None), "Module", ()))
        return list(value.parameters()) if is_layer and hasattr(value, "_parameters") else []
