"""Each op's result in a few numbers, to find where two CPUs or backends part."""

from __future__ import annotations

import hashlib

from opflake_trial.forking import Json

from . import places
from .calls import OpCall, Op, OpWatcher, torch
from .races import bytes_of
from .wide import signs

MOST_OPS = 20_000
_DIRECTIONS = 4


class Fingerprints(OpWatcher):
    def __init__(self) -> None:
        super().__init__()
        self.taken: list[Json] = []

    def wants(self, op: Op, index: int) -> bool:
        return "empty" not in op.base and len(self.taken) < MOST_OPS

    def visit(self, call: OpCall) -> None:
        place, output = places.current(), call.outputs[0]
        if place.in_assertion or not (output.is_floating_point() or output.is_quantized):
            return
        values = (output.dequantize() if output.is_quantized else output).double().nan_to_num(0, 0, 0).flatten()
        parts = values.split(len(signs()) // 2)
        projections = [sum(float(torch.dot(part, signs()[101 * direction:][:len(part)])) for part in parts)
                       for direction in range(_DIRECTIONS)]
        self.taken.append({"op": call.op.name, "place": "{file}:{line}".format(**place.json()),
                           "bits": hashlib.sha256(bytes_of(output).numpy()).hexdigest()[:16],
                           "projections": projections, "norm": float(values.norm())})
