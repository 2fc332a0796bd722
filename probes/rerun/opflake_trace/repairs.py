"""Runs of the test in which suspect ops give the result that float64 would. If the failure goes, they caused it."""

from __future__ import annotations

import math
import weakref
from typing import Any

from opflake_trial.forking import Json

from . import describe, places
from .calls import STEP, OpCall, Op, OpWatcher, torch
from .floors import Difference, exact_outputs, is_measurable, np, own_error
from .shadows import Shadows
from .subject import RESIDUAL
from .survey import WORTH_REPAIR, Lead
from .wide import Widener


class Repair(OpWatcher):
    """Also describes the call that a lead points to, which would have been wasted on every op of the survey."""

    def __init__(self, lead: Lead | None = None) -> None:
        super().__init__()
        self.lead = lead
        self.described: Json = {}
        self.floors = 0.0
        self.call: OpCall | None = None  # kept for its script and its op case
        self._forward: Json = {}

    def repairs(self, op: Op, index: int) -> bool:
        raise NotImplementedError

    def wants(self, op: Op, index: int) -> bool:
        seeks_forward = self.lead and self.lead.backward_of >= 0 and not self._forward
        if self.lead and seeks_forward and torch._C._autograd._get_sequence_nr() > self.lead.backward_of:
            self._forward = {"forward": str(places.current()), "module": places.module_path()}
        return self.repairs(op, index)

    def describe(self, call: OpCall) -> None:
        self.described = {**describe.call(call), **self._forward}


class Replacement(Repair):
    """Replaces the results of an op that errs or varies: those from the lead's line, or all of the named ops."""

    def __init__(self, names: set[str], lead: Lead | None = None) -> None:
        super().__init__(lead)
        self._names = names

    def repairs(self, op: Op, index: int) -> bool:
        return op.name in self._names

    def visit(self, call: OpCall) -> None:
        lead = self.lead
        if lead and places.current()[:2] != (lead.file, lead.line):
            return
        if lead and (call.index == lead.index or not self.described):
            self.describe(call)
            self.call = call.kept()
            self.floors = own_error(call, WORTH_REPAIR).floors if is_measurable(call) else 0
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if lead and lead.fault == "race" else threads)
        try:
            pairs = exact_outputs(call) if is_measurable(call) else []
            for output, exact in pairs or (zip(call.outputs, call.again()) if lead and lead.fault == "race" else ()):
                output.copy_(exact)
        finally:
            torch.set_num_threads(threads)


class Formula(Repair):
    """Takes the ops that lead to a cancellation as one op: measures it against its floor, and replaces its result."""

    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._index, self._formula, self._ends = lead.index, set(lead.formula), set(lead.ends)
        self._first, self._last = min(lead.formula), max(lead.formula)
        self._exact, self._moved = Shadows(), Shadows(Widener())

    def repairs(self, op: Op, index: int) -> bool:
        return index in self._formula or (bool(op.written) and self._first < index < self._last)

    def visit(self, call: OpCall) -> None:
        if call.index not in self._formula:
            for output in call.outputs:
                self._exact.drop(output)
                self._moved.drop(output)
            return
        if call.index == self._index:
            self.describe(call)
        exact, moved = self._exact.run(call), self._moved.run(call)
        if call.index in self._ends:
            with np.errstate(all="ignore"):
                difference = Difference(*exact[0])
                difference.add_response(moved[0][1])
                if difference.size > RESIDUAL * difference.error or difference.error == math.inf:
                    self.floors = max(self.floors, difference.floors())
            exact[0][0].copy_(exact[0][1])


class Ranging(Repair):
    """Carries values that do not fit their type in float64, from the lead's line until they fit again.

    The floors of an overflow are those of the ops after it, which are few where it does no harm, as in a sigmoid.
    """

    def __init__(self, lead: Lead) -> None:
        super().__init__(lead)
        self._start, self._index = (lead.op, lead.file, lead.line), lead.index
        self._shadows = Shadows(checks=True)
        self._unfit: weakref.WeakSet[Any] = weakref.WeakSet()  # storages

    def repairs(self, op: Op, index: int) -> bool:
        return index >= self._index

    def visit(self, call: OpCall) -> None:
        if not is_measurable(call):
            return
        follows = any(operand.untyped_storage() in self._unfit for operand in call.operands)
        if not follows and (call.op.name, *places.current()[:2]) != self._start:
            return
        if call.index == self._index:
            self.describe(call)
        for output, wide in self._shadows.run(call):
            if output.dtype not in STEP:
                continue
            with np.errstate(all="ignore"):
                difference = Difference(output, wide)
            if follows:
                self.floors = max(self.floors, difference.floors())
            if difference.range_fault == "underflow":
                self.floors = max(self.floors, difference.error / (STEP[output.dtype] * difference.size))
            if difference.range_fault:
                self._unfit.add(output.untyped_storage())
            if follows or difference.range_fault:
                output.copy_(wide)


class Widening(Repair):
    """Computes every op that touches a type coarser than `step` in float64, from the wide results before it."""

    def __init__(self, step: float = 0, lead: Lead | None = None, seeks_overflow: bool = False) -> None:
        super().__init__(lead)
        self._step, self._seeks_overflow = step, seeks_overflow
        self._shadows = Shadows(checks=True)
        self.overflow: Json = {}  # the first call that is not finite where its wide result is

    def repairs(self, op: Op, index: int) -> bool:
        return not op.makes_data and op.library != "quantized"

    def visit(self, call: OpCall) -> None:
        floats = [output for output in call.outputs if output.is_floating_point() or output.is_complex()]
        is_coarse = any(STEP.get(tensor.dtype, 0) > self._step for tensor in (*call.operands, *floats))
        if call.makes_data or not call.operands or not floats or not is_coarse:
            return
        if self.lead and call.index == self.lead.index:
            self.describe(call)
        for output, wide in self._shadows.run(call):
            if self._seeks_overflow and not self.overflow and (wide.isfinite() & ~output.isfinite()).any():
                self.overflow = {**describe.call(call), "fault": "overflow", "floors": "inf"}
            output.copy_(wide)
