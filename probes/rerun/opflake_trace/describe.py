"""What a finding says of a call."""

from __future__ import annotations

import contextlib
import ctypes
import os
import tempfile

from opflake_trial.forking import Json

from . import places, quantized
from .calls import OpCall, Tensor, torch

_MOST_TENSORS = 8
_CHANNELS_LAST = {4: "channels_last", 5: "channels_last_3d"}


def layout_of(tensor: Tensor) -> str:
    if tensor.is_contiguous():
        return "contiguous"
    name = _CHANNELS_LAST.get(tensor.dim())
    if name and tensor.is_contiguous(memory_format=getattr(torch, name)):
        return name
    return f"strides {list(tensor.stride())}"


def _tensors(tensors: list[Tensor]) -> list[Json]:
    return [{"shape": list(tensor.shape), "dtype": str(tensor.dtype).rpartition(".")[2], "layout": layout_of(tensor)}
            for tensor in tensors[:_MOST_TENSORS]]


def _onednn_kernel(call: OpCall) -> str:
    """oneDNN names it only on standard output, so the call is made once more with that in a file."""
    flush, kept = ctypes.CDLL(None).fflush, os.dup(1)
    with tempfile.TemporaryFile("w+", errors="replace") as printed:
        flush(None)
        os.dup2(printed.fileno(), 1)
        with contextlib.suppress(Exception), torch.backends.mkldnn.verbose(1):
            call.again()
        flush(None)
        os.dup2(kept, 1)
        os.close(kept)
        printed.seek(0)
        runs = [line.partition(",exec,cpu,")[2].split(",") for line in printed if ",exec,cpu," in line]
    return next((fields[1] for fields in runs if fields[0] != "reorder"), "")


def call(call: OpCall) -> Json:
    packed = quantized.unpacked(call)
    inputs = [packed.source, packed.other] if packed else call.inputs()
    return {"op": call.op.name, **places.current().json(), "module": places.module_path(), "index": call.index,
            "inputs": _tensors(inputs), "outputs": _tensors(call.outputs), "kernel": _onednn_kernel(call)}
