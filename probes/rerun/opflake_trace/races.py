"""Finds ops whose bits vary on equal inputs."""

from __future__ import annotations

import re
import time
from dataclasses import asdict

from opflake_trial.forking import Json

from . import places
from .calls import OpCall, Op, Tensor, OpWatcher, torch
from .quantized import elements_of
from .survey import Lead, lead_at

_FEWEST_ELEMENTS = 1024  # PyTorch gives less than this to one thread
_REPEATS = 3
# A race may show once in many calls, so ops that write through indices and custom ones get more, while time allows.
_MOST_REPEATS, _MOST_SECONDS = 64, 0.2
_SCATTERS = re.compile("index|scatter|put|embedding|unpool")


def bytes_of(tensor: Tensor) -> Tensor:
    plain = elements_of(tensor).resolve_conj().resolve_neg()
    return plain.clone(memory_format=torch.contiguous_format).reshape(-1).view(torch.uint8)


def results_in(outputs: list[Tensor]) -> list[Tensor]:
    """Further outputs of integers are work space, which an op may leave unwritten."""
    return outputs[:1] + [output for output in outputs[1:] if output.is_floating_point()]


class Repetition(OpWatcher):
    def __init__(self) -> None:
        super().__init__()
        self._leads: dict[tuple[str, str], Lead] = {}

    def wants(self, op: Op, index: int) -> bool:
        return not op.makes_data and not op.is_pointwise

    def visit(self, call: OpCall) -> None:
        is_large = any(tensor.numel() >= _FEWEST_ELEMENTS for tensor in (*call.operands, *call.outputs))
        if call.makes_data or not call.operands or not (is_large or call.op.is_custom):
            return
        place = places.current()
        key = call.op.name, str(place)
        if not place.in_assertion and key not in self._leads and varies(call):
            self._leads[key] = lead_at("race", call.op, place, call.index, 1)

    def report(self) -> Json:
        return {"leads": [asdict(lead) for lead in self._leads.values()]}


def varies(call: OpCall) -> bool:
    first = [bytes_of(output) for output in results_in(call.again())]
    is_likely = call.op.is_custom or _SCATTERS.search(call.op.base)
    deadline = time.process_time() + _MOST_SECONDS
    for repeat in range(_MOST_REPEATS if is_likely else _REPEATS):
        if not all(torch.equal(bits, bytes_of(output)) for bits, output in zip(first, results_in(call.again()))):
            return True
        if repeat >= _REPEATS and time.process_time() > deadline:
            break
    return False
