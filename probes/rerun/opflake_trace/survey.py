"""The first traced run: measures every op, and notes the calls that are worth repairing."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field

from opflake_trial.forking import Json
from opflake_trial.tensors import json_number

from . import places
from .calls import STEP, OpCall, Op, Tensor, OpWatcher, torch
from .floors import has_narrow_output, is_measurable, np, own_error, root_mean_square, values_of
from .lineage import Lineage, Node, chain_to, formula_of
from .places import Place
from .wide import widened

MOST_OPS = 200_000
MOST_POINTS = 120
# These only decide what is worth another run of the test. Each is below what opflake takes for a fault.
WORTH_REPAIR = 4  # floors
_WORTH_AMPLIFICATION = 16
_WORTH_SMALLEST_ELEMENT = 256  # times less than the mean size

_ADDS = ("add", "sub", "rsub", "addcmul", "addcdiv", "addmm", "baddbmm", "addmv")  # to their first input
_LOGARITHMS = ("log", "log2", "log10")
_STEEP_AT_ZERO = ("sqrt", "rsqrt", "reciprocal", "div", "pow", *_LOGARITHMS)


@dataclass
class Lead:
    """The calls of one op from one line that stood out."""

    fault: str
    op: str
    file: str
    line: int
    index: int  # of the one that stood out most
    weight: float
    formula: list[int] = field(default_factory=list)  # for a cancellation, the ops to compute wide
    ends: list[int] = field(default_factory=list)  # and those whose results to replace
    backward_of: int = -1  # autograd's number for the call that it differentiates


def lead_at(fault: str, op: Op, place: Place, index: int, weight: float) -> Lead:
    node = torch._C._current_autograd_node()
    return Lead(fault, op.name, place.file, place.line, index, weight, backward_of=node._sequence_nr() if node else -1)


def _size(tensor: Tensor) -> float:
    return root_mean_square(values_of(widened(tensor))) if tensor.dtype in STEP else 0


class Survey(OpWatcher):
    def __init__(self, compared_step: float) -> None:
        super().__init__()
        self._compared_step = compared_step
        self._lineage = Lineage()
        self._points: list[tuple[int, str, int, float, float]] = []
        self._leads: dict[tuple[str, str, str, int], Lead] = {}
        self._places: set[Place] = set()
        self._compiled = self._narrowed = self._has_custom_ops = False

    def wants(self, op: Op, index: int) -> bool:
        return len(self._points) < MOST_OPS

    def visit(self, call: OpCall) -> None:
        self._has_custom_ops |= call.op.is_custom
        if not has_narrow_output(call):
            return
        place = places.current()
        node = self._lineage.add(call, place)
        if place.in_assertion or not is_measurable(call):
            return
        if place not in self._places:
            self._places.add(place)
            self._compiled = self._compiled or places.is_compiled()
        error = own_error(call, WORTH_REPAIR)
        if error.floors > WORTH_REPAIR:
            self._note(lead_at("own-error", call.op, place, call.index, error.floors))
        if error.range_fault:
            self._note(lead_at(error.range_fault, call.op, place, call.index, 1))
        amplification = error.amplification
        if call.op.library == "aten" and error.size:
            amplification = max(amplification, self._look_for_cancellation(call, node, error.size))
        self._look_for_narrowing(call, place)
        self._points.append((call.index, call.op.name, place.line, error.floors, amplification))

    def _note(self, lead: Lead) -> None:
        known = self._leads.setdefault((lead.fault, lead.op, lead.file, lead.line), lead)
        if known is not lead:
            known.formula += lead.formula
            known.ends += lead.ends
        if lead.weight > known.weight:
            known.index, known.weight, known.backward_of = lead.index, lead.weight, lead.backward_of

    def _note_cancellation(self, node: Node, after: list[Node], weight: float) -> None:
        if node.op:
            lead = lead_at("cancellation", node.op, node.place, node.index, weight)
            lead.formula = [*formula_of(node), *(later.index for later in after)]
            lead.ends = [(after or [node])[-1].index]
            self._note(lead)

    def _look_for_cancellation(self, call: OpCall, node: Node, size: float) -> float:
        """Returns how much the call amplifies, where that is plain from the sizes."""
        base = call.op.base
        amplification = _size(call.args[0]) / size if base in _ADDS else 1 / size if base in _LOGARITHMS else 1
        if _WORTH_AMPLIFICATION < amplification < math.inf:
            self._note_cancellation(node, [], amplification)
        elif base in _STEEP_AT_ZERO:
            self._look_behind(call, node)
        return amplification if math.isfinite(amplification) else 1

    def _look_behind(self, call: OpCall, node: Node) -> None:
        """A difference that cancels in a few elements does harm only under a root, a logarithm or a division."""
        steep = call.args[call.op.base == "div"]
        is_power = call.op.base == "pow" and not (isinstance(call.args[1], (int, float)) and call.args[1] < 1)
        if is_power or not isinstance(steep, torch.Tensor) or steep.dtype not in STEP:
            return
        chain = chain_to(self._lineage.writer(steep))
        adds = [at for at, earlier in enumerate(chain) if earlier.op and earlier.op.base in _ADDS]
        if not adds or chain[-1] is node:
            return
        values = values_of(widened(steep))
        if np.abs(values).min() * _WORTH_SMALLEST_ELEMENT < root_mean_square(values):
            self._note_cancellation(chain[adds[0]], [*chain[adds[0] + 1:], node], _WORTH_AMPLIFICATION)

    def _look_for_narrowing(self, call: OpCall, place: Place) -> None:
        step = STEP.get(call.outputs[0].dtype, 0)
        if step > self._compared_step and not self._narrowed:
            self._narrowed = True
            self._note(lead_at("narrowing", call.op, place, call.index, step / self._compared_step))

    def _series(self) -> list[Json]:
        span = max(1, math.ceil(len(self._points) / MOST_POINTS))
        series = []
        for start in range(0, len(self._points), span):
            near = self._points[start:start + span]
            index, op, line, floors, _ = max(near, key=lambda point: max(point[3], point[4] / _WORTH_AMPLIFICATION))
            series.append({"index": index, "op": op, "line": line,
                           "floors": json_number(float(f"{max(point[3] for point in near):.2g}")),
                           "amplification": json_number(float(f"{max(point[4] for point in near):.2g}"))})
        return series

    def report(self) -> Json:
        leads = sorted(self._leads.values(), key=lambda lead: (-lead.weight, lead.index))
        problem = f"Only its first {MOST_OPS:,} ops were measured." if len(self._points) >= MOST_OPS else ""
        return {"uses_pytorch": self.count > 0, "ops": len(self._points), "problem": problem,
                "compiled": self._compiled, "series": self._series(), "unchecked": sorted(self.unchecked),
                "has_custom_ops": self._has_custom_ops, "leads": [asdict(lead) for lead in leads]}
