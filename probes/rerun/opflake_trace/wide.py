"""Runs a call again in float64, on its own inputs or on inputs that are moved by a step."""

from __future__ import annotations

import functools
from typing import Any, Callable, Container

from .calls import STEP, OpCall, Mode, Tensor, mapped, torch

MOST_ELEMENTS = 2**26  # of one tensor; its wide copy takes 512 MB
_WIDER = {dtype: torch.complex128 if dtype.is_complex else torch.float64 for dtype in STEP}
_SIGNS = 65_521  # a prime, so that no row of a tensor has the signs of the one before
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
FLOATS = {*_WIDER, *_WIDER.values()}

Widen = Callable[[Tensor], Tensor]


def widened(tensor: Tensor) -> Tensor:
    if tensor.numel() > MOST_ELEMENTS:
        raise MemoryError
    return tensor.cdouble() if tensor.dtype is torch.complex64 else tensor.double()


@functools.lru_cache(maxsize=None)
def signs() -> Tensor:
    generator = torch.Generator().manual_seed(1)
    return torch.randint(0, 2, (2 * _SIGNS,), generator=generator, device="cpu").double() * 2 - 1


class Widener:
    """Widens tensors, and moves each element by about a step of its own type.

    Half of the move is common to a tensor, since random signs alone average out in a long sum, and roundings need not.
    """

    def __init__(self, draw: int = 0) -> None:
        self._moved = 5 * draw

    def __call__(self, tensor: Tensor) -> Tensor:
        self._moved += 1
        wide, size = widened(tensor), tensor.numel()
        start, common = self._moved * 7_919 % _SIGNS, (0.5, -0.5, 0.25)[self._moved % 3]
        factors = (signs()[start:start + min(size, _SIGNS)] + common).mul_(STEP[tensor.dtype]).add_(1)
        for part in wide.as_strided((size,), (1,)).split(_SIGNS):
            part.mul_(factors[:len(part)])
        return wide


def _wide_type(value: Any) -> Any:
    return _WIDER.get(value, value) if type(value) is torch.dtype else value


class _WideTypes(Mode):
    """A custom op may name a narrow type inside, whatever it is given."""

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*map(_wide_type, args), **{name: _wide_type(value) for name, value in (kwargs or {}).items()})


def _lstm_layer(source: Tensor, *rest: Any) -> Any:
    """oneDNN's has no float64."""
    weights, state, reverse, has_biases = rest[:4], rest[4:6], rest[6], rest[11]
    state = tuple(part.reshape(1, *part.shape[-2:]) for part in state)
    output, *last = torch.lstm(source.flip(0) if reverse else source, state, weights[:4 if has_biases else 2],
                               has_biases, 1, 0.0, False, False, False)
    return output.flip(0) if reverse else output, *last


def _run(call: OpCall, args: Any, kwargs: dict[str, Any]) -> Any:
    function = call.op.function
    if call.op.is_custom:
        with _WideTypes():
            return function.redispatch(_CPU, *args, **kwargs)
    if call.op.base == "mkldnn_rnn_layer":
        return _lstm_layer(*args)
    return function(*args, **kwargs)


def run_wide(call: OpCall, widen: Widen = widened, types: Container[Any] = STEP) -> list[tuple[Tensor, Tensor]]:
    """Each output of those types with its wide form. Raises if the op has none."""

    def change(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return widen(value) if value.dtype in STEP else value
        return _wide_type(value)

    args, kwargs = call.op.with_written_copied(mapped(call.args, change),
                                               {name: mapped(value, change) for name, value in call.kwargs.items()})
    outputs = call.op.outputs(_run(call, args, kwargs), args, kwargs)
    pairs = [(narrow, wide) for narrow, wide in zip(call.outputs, outputs) if narrow.dtype in types and narrow.numel()]
    if any(wide.dtype is not _wide_type(narrow.dtype) or wide.numel() != narrow.numel() for narrow, wide in pairs):
        raise TypeError("it has no wide form")
    return [(narrow, wide if wide.shape == narrow.shape else wide.reshape(narrow.shape)) for narrow, wide in pairs]
