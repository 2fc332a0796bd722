"""Saves a call as an op case, with its real inputs and what it gave."""

from __future__ import annotations

import base64
import io
from typing import Any

from opflake_trial.forking import Json

from .calls import OpCall, Tensor, torch
from .case_forms import Cut, Form, form_of
from .describe import layout_of
from .floors import exact_outputs, np
from .quantized import elements_of

MOST_BYTES = 3 << 20  # of its tensors; a third more in base64
_TYPES = {torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16", torch.quint8: "u8", torch.qint8: "s8",
          torch.int32: "s32"}


def _real(tensor: Tensor) -> Tensor:
    return (tensor.dequantize() if tensor.is_quantized else tensor).double()


def _worst_element(call: OpCall) -> list[int]:
    output, exact = exact_outputs(call)[0]
    error = (_real(output) - _real(exact)).abs().nan_to_num(float("inf"))
    error[_real(output) == _real(exact)] = 0
    return [int(at) for at in np.unravel_index(int(error.flatten().argmax()), tuple(error.shape))]


def _cut_down(form: Form, tensors: dict[str, Tensor], cut: Cut, worst: list[int]) -> None:
    """Halves the tensors along the cut until they fit, and keeps the half with the worst element."""
    axis = cut.axes["actual"]
    while sum(tensor.nbytes for tensor in tensors.values()) > MOST_BYTES and tensors["actual"].shape[axis] > cut.unit:
        units = tensors["actual"].shape[axis] // cut.unit
        first_half = units // 2 * cut.unit
        start, length = (0, first_half) if worst[axis] < first_half else (first_half, units * cut.unit - first_half)
        for name in cut.axes.keys() & tensors.keys():
            tensors[name] = tensors[name].narrow(cut.axes[name], start, length)
        worst[axis] -= start
        if cut.counted_by:
            form.attrs[cut.counted_by] = length // cut.unit


def _layout(tensor: Tensor) -> Json:
    channels_last = layout_of(tensor).startswith("channels_last")
    return {"layout": "a" + "cde"[:tensor.dim() - 2] + "b"} if channels_last else {}


def _encoded(tensor: Tensor) -> Json:
    is_bf16 = tensor.dtype is torch.bfloat16
    values = tensor.clone(memory_format=torch.contiguous_format)
    saved = io.BytesIO()
    np.save(saved, (values.view(torch.int16) if is_bf16 else values).numpy(force=True))
    return {"npy": base64.b64encode(saved.getvalue()).decode(), **({"dtype": "bf16"} if is_bf16 else {})}


def case_of(call: OpCall, name: str) -> Json | None:
    """None if opflake lacks the op, or no part of the call is small enough."""
    form, output = form_of(call), call.outputs[0]
    if not form or output.dtype not in _TYPES:
        return None
    given: dict[str, Any] = {**form.inputs, "actual": output}
    whole = {key: value for key, value in given.items() if isinstance(value, torch.Tensor)}
    tensors = {key: elements_of(tensor) for key, tensor in whole.items()}
    worst = _worst_element(call)
    for cut in form.cuts:
        _cut_down(form, tensors, cut, worst)
    if sum(tensor.nbytes for tensor in tensors.values()) > MOST_BYTES:
        return None
    inputs = {key: {**_encoded(tensors[key]), **_layout(whole[key])} if key in tensors else value
              for key, value in form.inputs.items() if value is not None}
    attrs = {key: int(value) if isinstance(value, bool) else value for key, value in form.attrs.items()
             if value is not None}
    return {"opcase": 1, "name": name, "op": form.op, "attrs": attrs, "inputs": inputs,
            **({"post_ops": form.post_ops} if form.post_ops else {}),
            "output": {"dtype": _TYPES[output.dtype], **_layout(output)}, "actual": _encoded(tensors["actual"]),
            "threads": torch.get_num_threads(), "framework": "pytorch"}
