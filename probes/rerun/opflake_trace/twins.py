"""Holds a custom op to its twin: the tensor in which the test's other side computes the same from the same inputs.

That finds a kernel that is as wrong in float64, or has no such form.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import asdict, dataclass, field
from typing import IO, Iterator

from opflake_trial.forking import Json

from . import places
from .calls import OpCall, Op, Tensor, OpWatcher, storage_of, torch
from .repairs import Repair
from .survey import Lead, lead_at

_MOST_BYTES = 256 << 20  # of the tensors that are kept
_MOST_CALLS = 64  # of one op
_MOST_ANCESTORS = 256  # of a twin, among which the op's inputs must be
_MOST_CANDIDATES = 64  # for one twin
_UNRELATED = 0.25  # past this relative distance, to be nearer means nothing
_PARTS_BY = 16  # times more at the op's output than at its inputs


@dataclass(eq=False)
class _Kept:
    values: Tensor
    made_by: str = ""
    inputs: list[tuple[Tensor, _Kept | None]] = field(default_factory=list)  # each with the result that it views
    custom_ops: frozenset[str] = frozenset()  # that it comes from

    def sources(self) -> Iterator[Tensor]:
        waiting, seen = [self], {self}
        while waiting:
            for values, earlier in waiting.pop(0).inputs:
                yield values
                if earlier and earlier not in seen:
                    seen.add(earlier)
                    waiting.append(earlier)


def _distance(one: Tensor, other: Tensor) -> float:
    if one.numel() != other.numel():
        return math.inf
    one, other = (tensor.double().flatten().nan_to_num(0, 0, 0) for tensor in (one, other))
    return float(torch.dist(one, other) / max(one.norm(), other.norm(), 1e-300))


class Pairing(OpWatcher):
    """Finds the twins, and saves them in `file` for the runs that try them."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        self._file, self._bytes = file, 0
        self._writers: dict[int, _Kept] = {}
        self._results: list[_Kept] = []
        self._calls: dict[str, list[tuple[Lead, _Kept]]] = {}

    def wants(self, op: Op, index: int) -> bool:
        return self._bytes < _MOST_BYTES

    def _copy(self, tensor: Tensor) -> Tensor:
        self._bytes += tensor.nbytes
        return tensor.detach().clone()

    def visit(self, call: OpCall) -> None:
        place = places.current()
        if place.in_assertion or not call.outputs or not call.outputs[0].is_floating_point():
            return
        inputs = [(self._copy(before), self._writers.get(storage_of(operand)))
                  for before, operand in zip(call.inputs(), call.operands)
                  if before.is_floating_point() and not call.makes_data]
        behind = frozenset([call.op.name] if call.op.is_custom else []).union(
            *(earlier.custom_ops for _, earlier in inputs if earlier))
        kept = _Kept(self._copy(call.outputs[0]), f"{call.op.name} at line {place.line}", inputs, behind)
        self._writers.update((storage_of(output), kept) for output in call.outputs)
        self._results.append(kept)
        if call.op.is_custom and inputs:
            self._calls.setdefault(call.op.name, []).append((lead_at("mismatch", call.op, place, call.index, 0), kept))

    def _twin_of(self, op: str, kept: _Kept) -> _Kept | None:
        """The nearest result. If none is near, the earliest that comes from the same inputs."""
        others = [other for other in self._results
                  if op not in other.custom_ops and other.inputs and other.values.numel() == kept.values.numel()]
        nearest = min(others, key=lambda other: _distance(kept.values, other.values), default=None)
        if nearest and _distance(kept.values, nearest.values) < _UNRELATED:
            return nearest
        return next((other for other in others[:_MOST_CANDIDATES] if self._starts_here(kept, other)), nearest)

    @staticmethod
    def _starts_here(kept: _Kept, twin: _Kept) -> bool:
        """An op that is given other inputs than its twin only passes the difference on."""
        most = _distance(kept.values, twin.values) / _PARTS_BY
        sources = list(itertools.islice(twin.sources(), _MOST_ANCESTORS))
        return all(any(_distance(values, source) < most for source in sources) for values, _ in kept.inputs)

    def report(self) -> Json:
        leads, twins = [], {}
        for op, calls in self._calls.items():
            pairs = [(lead, kept, twin) for lead, kept in calls[:_MOST_CALLS] if (twin := self._twin_of(op, kept))]
            twins.update({lead.index: (twin.values, twin.made_by) for lead, _, twin in pairs})
            leads += [asdict(lead) for lead, kept, twin in pairs if self._starts_here(kept, twin)][:1]
        torch.save(twins, self._file)
        self._file.flush()
        return {"leads": leads}


class Substitution(Repair):
    """Gives each call of the lead's op its twin's values."""

    def __init__(self, lead: Lead, file: IO[bytes]) -> None:
        super().__init__(lead)
        file.seek(0)
        self._op, self._index, self._twins = lead.op, lead.index, torch.load(file)

    def repairs(self, op: Op, index: int) -> bool:
        return op.name == self._op and index in self._twins

    def visit(self, call: OpCall) -> None:
        output, (twin, made_by) = call.outputs[0], self._twins[call.index]
        if call.index == self._index:
            self.describe(call)
            self.described["twin"] = made_by
            self.floors = _distance(output, twin) / torch.finfo(output.dtype).eps
        output.copy_(twin.reshape(output.shape))
