"""Carries float64 values from one op to the next, beside the test's own tensors."""

from __future__ import annotations

import weakref
from typing import Any

from .calls import STEP, OpCall, Tensor, torch
from .wide import FLOATS, Widen, run_wide, widened


class Shadows:
    """A wide copy of each storage, so that views need no care. It lives as long as the storage.

    Code outside the dispatcher may write to a tensor. With `checks`, which is for tensors that are made to hold their
    shadow, such an element is taken from the tensor.
    """

    def __init__(self, widen: Widen = widened, checks: bool = False) -> None:
        self._widen, self._checks = widen, checks
        self._copies: weakref.WeakKeyDictionary[Any, tuple[Any, Tensor]] = weakref.WeakKeyDictionary()

    def run(self, call: OpCall) -> list[tuple[Tensor, Tensor]]:
        """Runs the call on the shadows of its inputs. Returns each output with its own."""
        operands = {id(before): operand for before, operand in zip(call.inputs(), call.operands)}
        pairs = run_wide(call, lambda before: self._input(before, operands[id(before)]), FLOATS)
        for output, wide in pairs:
            if output.dtype in STEP:
                self._put(output, wide)
        return pairs

    def drop(self, tensor: Tensor) -> None:
        self._copies.pop(tensor.untyped_storage(), None)

    def _input(self, before: Tensor, operand: Tensor) -> Tensor:
        shadow = self._find(operand)
        if shadow is None:
            # An input that is moved must be moved alike each time it is used.
            return self._widen(before) if self._checks or before is not operand else self._made(operand)
        rounded = shadow.to(before.dtype) if self._checks else None
        if rounded is None or torch.equal(rounded, before):
            return shadow
        return torch.where(rounded == before, shadow, widened(before))

    def _find(self, tensor: Tensor) -> Tensor:
        dtype, copy = self._copies.get(tensor.untyped_storage(), (None, tensor))
        if dtype is not tensor.dtype or tensor.is_conj() or tensor.is_neg():
            return None
        return copy.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def _made(self, tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        self._copies[storage] = tensor.dtype, self._widen(tensor.new_empty(0).set_(storage))
        shadow = self._find(tensor)
        return self._widen(tensor) if shadow is None else shadow

    def _put(self, tensor: Tensor, wide: Tensor) -> None:
        storage = tensor.untyped_storage()
        if storage.nbytes() == tensor.nbytes and wide.stride() == tensor.stride() and not wide.storage_offset():
            self._copies[storage] = tensor.dtype, wide
        else:
            shadow = self._find(tensor)
            (self._made(tensor) if shadow is None else shadow).copy_(wide)
