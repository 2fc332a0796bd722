"""An op's own error, in floors. A floor is how far a step in its inputs moves its exact result, plus a step of it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from opflake_trial.frameworks.base import numpy

from . import quantized
from .calls import STEP, OpCall, Tensor, torch
from .wide import Widener, run_wide, widened

np = numpy()
_SOUND_STEPS = 4  # of the mean size; no element that errs less needs a closer look
_NORMS = ("native_layer_norm", "native_group_norm")  # whose further outputs are the mean and 1 / deviation
_DRAWS = 3  # one move of the inputs may by chance leave a small result where it was
# Adding n terms one by one errs by about sqrt(n) / 7 steps; this keeps such a sum under 4 floors.
_ROOT_OF_TERMS_IN_A_FLOOR = 24
# Only these outputs have one right value: vectors and pivots are not unique, and work space is left unwritten.
_UNIQUE_OUTPUTS = {"_linalg_svd": (1,), "_linalg_eigh": (0,), "_linalg_solve_ex": (0,), "_linalg_det": (0,),
                   "_linalg_slogdet": (1,), "linalg_eig": (), "_linalg_eigvals": (), "linalg_lstsq": (0,),
                   "_ctc_loss": (0,)}
# Smaller values may be flushed to zero, or are subnormal.
_SMALLEST = {dtype: 2.0**-24 if dtype is torch.float16 else 2.0**-126 for dtype in STEP}
_SMALLEST_NORMAL = {dtype: torch.finfo(dtype).tiny for dtype in STEP}


@dataclass
class OwnError:
    floors: float = 0
    amplification: float = 1  # of a relative error in its inputs
    output: int = 0  # the first that errs
    size: float = 0  # its root mean square
    range_fault: str = ""  # "overflow" or "underflow", if its exact result does not fit its type


def values_of(wide: Tensor) -> Any:
    """Only for our own copies: NumPy's view of a tensor forbids resizing it."""
    return (torch.view_as_real(wide.resolve_conj()) if wide.is_complex() else wide).numpy(force=wide.requires_grad)


def root_mean_square(values: Any) -> float:
    flat = values.ravel("K")
    return math.sqrt(flat.dot(flat) / flat.size)


def _greatest(values: Any) -> float:
    return float(max(values.max(), -values.min()))


class Difference:
    """An output against its exact value, over all elements and at the worst one."""

    def __init__(self, narrow: Tensor, wide: Tensor) -> None:
        self._step, self._smallest = STEP[narrow.dtype], _SMALLEST[narrow.dtype]
        self._exact, self._finite = values_of(wide), None
        error = values_of(widened(narrow))
        error -= self._exact
        self.error, overflows = root_mean_square(error), False
        if not math.isfinite(self.error):
            self._finite = np.isfinite(values_of(widened(narrow)))
            should_be = np.isfinite(values_of(widened(wide.to(narrow.dtype))))
            overflows = bool((np.isfinite(self._exact) & ~should_be).any())
            error, self._exact = np.where(self._finite, error, 0), np.where(should_be, self._exact, 0)
            self.error = root_mean_square(error) if np.array_equal(self._finite, should_be) else math.inf
        self.size = root_mean_square(self._exact)
        underflows = 0 < self.size < _SMALLEST_NORMAL[narrow.dtype]
        self.range_fault = "overflow" if overflows else "underflow" if underflows else ""
        self._worst = _greatest(error) if 0 < self.error < math.inf else self.error
        self._response = self._greatest_response = 0.0

    def add_response(self, moved: Tensor) -> None:
        response = values_of(moved) - self._exact
        if self._finite is not None or not math.isfinite(root_mean_square(response)):
            response = np.where(np.isfinite(response) & (self._finite is None or self._finite), response, 0)
        self._response = max(self._response, root_mean_square(response))
        self._greatest_response = max(self._greatest_response, _greatest(response))

    def expect_response(self, size: float) -> None:
        self._response = self._greatest_response = self._step * size

    def floors(self) -> float:
        overall = self.error / (self._response + self._step * self.size + self._smallest)
        # A fault in one element is lost in the mean.
        if self._worst <= _SOUND_STEPS * self._step * self.size:
            return overall
        floor = self._greatest_response + self._step * _greatest(self._exact) + self._smallest
        return max(overall, self._worst / floor)

    def amplification(self) -> float:
        return max(1.0, self._response / (self._step * self.size + self._smallest))


def _terms(call: OpCall, inputs: list[Tensor]) -> int:
    """About the length of the longest sum behind an element of the result."""
    if call.op.base == "convolution":
        return int(inputs[1].numel() // min(inputs[1].shape[:2] if call.args[6] else inputs[1].shape[:1]))
    if call.op.base == "convolution_backward":
        return int(max(inputs[0].numel() // inputs[0].shape[1], inputs[2].numel() // inputs[2].shape[1]))
    fewest = min(output.numel() for output in call.outputs if output.numel())
    return int(max(max([tensor.numel() // fewest, *tensor.shape]) for tensor in inputs))


def _allowance(call: OpCall, dtype: Any) -> float:
    """What a sound kernel adds to the floor in its own arithmetic, which is float32 or wider."""
    if call.op.is_pointwise:
        return 1
    inputs = [tensor for tensor in call.inputs() if tensor.numel()]
    terms = _terms(call, inputs)
    if call.op.base.lstrip("_").startswith(("upsample", "grid_sampler")):
        steps = max(inputs[0].shape[2:]) / 2  # the places of its samples are rounded too
    elif any(tensor.numel() >= terms and bool((tensor == tensor.flatten()[0]).all()) for tensor in inputs[:1]):
        steps = terms / _ROOT_OF_TERMS_IN_A_FLOOR  # the roundings of a sum of one constant do not cancel
    else:
        steps = math.sqrt(terms) / _ROOT_OF_TERMS_IN_A_FLOOR
    return float(1 + steps * STEP[torch.float32] / STEP[dtype])


def has_narrow_output(call: OpCall) -> bool:
    return any(output.dtype in STEP for output in call.outputs) or quantized.is_quantized(call)


def is_measurable(call: OpCall) -> bool:
    return bool(call.operands) and not call.makes_data and call.op.base != "dequantize" and has_narrow_output(call)


def own_error(call: OpCall, enough: float) -> OwnError:
    """Under `enough` floors, the figure may be too high. Raises if the op has no wide form."""
    if quantized.is_quantized(call):
        return OwnError(quantized.floors(call))
    with np.errstate(all="ignore"):
        pairs = run_wide(call)
        judged = [at for at in _UNIQUE_OUTPUTS.get(call.op.base, range(len(pairs))) if at < len(pairs)]
        differences = {at: Difference(*pairs[at]) for at in judged}
        if not differences:
            return OwnError()
        if call.op.base in _NORMS and 2 in differences:
            # A mean near zero is as exact as the deviation about it allows. Knowing so spares most norms a moved run.
            differences[1].expect_response(1 / differences[2].size if differences[2].size else 0)
        floors, worst = max((difference.floors(), at) for at, difference in differences.items())
        allowance = _allowance(call, pairs[worst][0].dtype) if floors > enough else 1
        for draw in range(_DRAWS):
            if floors <= (enough * allowance if draw else enough):
                break
            for at, (_, moved) in enumerate(run_wide(call, Widener(draw))):
                if at in differences:
                    differences[at].add_response(moved)
            floors, worst = max((difference.floors(), at) for at, difference in differences.items())
        first = differences[judged[0]]
        if floors > enough * allowance:
            worst = next(at for at in judged if differences[at].floors() > enough * allowance)
        output = next(at for at, tensor in enumerate(call.outputs) if tensor is pairs[worst][0])
        return OwnError(floors / allowance, first.amplification(), output, first.size, first.range_fault)


def exact_outputs(call: OpCall) -> list[tuple[Tensor, Tensor]]:
    """Each output, with what can be copied over it to make it right."""
    if quantized.is_quantized(call):
        return [(call.outputs[0], quantized.exact_output(call))]
    return run_wide(call)
