"""The runs that make up the trace of a PyTorch test. Each is a fork, and stops the search if it removes the failure."""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
import os
import tempfile
from typing import Callable

from opflake_trial.forking import Json
from opflake_trial.tensors import json_number

from .calls import OpCall, OpWatcher
from .cases import case_of
from .fingerprints import Fingerprints
from .races import Repetition
from .repairs import Formula, Ranging, Repair, Replacement, Widening
from .scripts import script_for
from .subject import TracedTest, error_of, has_improved
from .survey import WORTH_REPAIR, Lead, Survey
from .twins import Pairing, Substitution

_MOST_LEADS = 3  # of one kind
_MOST_TRIES = 3  # for a failure that comes and goes


def _replacement(lead: Lead) -> Repair:
    return Replacement({lead.op}, lead)


class _Search:
    def __init__(self, subject: TracedTest) -> None:
        self.subject = subject
        self.trace: Json = {"suspects": []}
        self._captured = False

    def _run(self, watcher: OpWatcher) -> Json:
        with watcher:
            return self.subject.recheck()

    def _report(self, watcher: Survey | Repetition | Pairing) -> tuple[Json, list[Lead]]:
        report = self.subject.in_fork(lambda: {"traced": self._run(watcher), **watcher.report()})
        return report, [Lead(**lead) for lead in report.pop("leads", [])]

    def _improves(self, repaired: Json | None) -> bool:
        return bool(repaired and has_improved(self.trace["traced"], repaired))

    def _capture(self, call: OpCall) -> bool:
        case = case_of(call, self.subject.name)
        if case:
            name = hashlib.sha256(self.subject.name.encode(errors="replace")).hexdigest()[:16]
            with open(os.path.join(self.subject.cases, f"{name}.json"), "w") as file:
                json.dump(case, file)
        return bool(case)

    def _repaired(self, lead: Lead, repair: Repair) -> Json:
        repaired = self._run(repair)
        call = {"op": lead.op, "file": lead.file, "line": lead.line, "index": lead.index, **repair.described,
                "fault": lead.fault, "floors": json_number(repair.floors)}
        result: Json = {"call": call, "repaired": repaired}
        race = lead.fault == "race"
        if repair.call and (race or repaired["bits"] != self.trace["traced"]["bits"] or repaired["held"]):
            with contextlib.suppress(Exception):  # the call is named all the same
                call["script"] = script_for(repair.call, race, self.subject.with_values)
            wants_case = self.subject.cases and not race and (repaired["held"] or not self._captured)
            with contextlib.suppress(Exception):
                result["captured"] = bool(wants_case and self._improves(repaired) and self._capture(repair.call))
        return result

    def _try(self, lead: Lead, repair: Callable[[Lead], Repair]) -> bool:
        """Returns whether the search is over."""
        suspect = self.subject.in_fork(lambda: self._repaired(lead, repair(lead)))
        if "problem" in suspect:
            self.trace["problem"] = suspect["problem"]
            return False
        self._captured |= suspect.pop("captured", False)
        self.trace["suspects"].append(suspect)
        stands_out = lead.fault in ("race", "narrowing") or float(suspect["call"]["floors"]) > 2 * WORTH_REPAIR
        return stands_out and bool(suspect["repaired"]["held"])

    def _try_each(self, leads: list[Lead], fault: str, repair: Callable[[Lead], Repair]) -> bool:
        return any(self._try(lead, repair) for lead in [lead for lead in leads if lead.fault == fault][:_MOST_LEADS])

    def _varies(self) -> bool:
        traced, failed = self.trace["traced"], self.subject.failed
        if traced["held"] or traced["bits"] != failed["bits"]:
            untraced = self.subject.in_fork(self.subject.recheck)
            self.trace["untraced"] = untraced if "held" in untraced else None
            return self.subject.varies or untraced.get("held", True) or untraced["bits"] != failed["bits"]
        return self.subject.varies

    def _try_together(self, leads: list[Lead]) -> bool:
        erring = [lead for lead in leads if lead.fault == "own-error"]
        if len(erring) > 1:
            together = self.subject.in_fork(lambda: self._run(Replacement({lead.op for lead in erring})))
            self.trace["together"] = together if "held" in together else None
        return self._improves(self.trace.get("together"))

    def _try_twins(self) -> None:
        with tempfile.TemporaryFile() as file:
            self._try_each(self._report(Pairing(file))[1], "mismatch", lambda lead: Substitution(lead, file))

    def _try_repairs(self, leads: list[Lead]) -> bool:
        return (self._try_each(leads, "own-error", _replacement) or self._try_together(leads)
                or self._try_each(leads, "overflow", Ranging) or self._try_each(leads, "underflow", Ranging)
                or self._try_each(leads, "cancellation", Formula)
                or self._try_each(leads, "narrowing", lambda lead: Widening(self.subject.step, lead)))

    def _widen(self) -> bool:
        """Returns whether the failure goes."""
        widening = Widening(seeks_overflow=not math.isfinite(error_of(self.trace["traced"])))
        result = self.subject.in_fork(lambda: {"widened": self._run(widening), "overflow": widening.overflow})
        overflow = result.pop("overflow", None)
        self.trace.update(result)
        if overflow:
            self.trace["suspects"].append({"call": overflow, "repaired": result["widened"]})
        return self._improves(result.get("widened"))

    def run(self) -> Json:
        report, leads = self._report(Survey(self.subject.step))
        if not report.pop("uses_pytorch", True):
            return {}
        self.trace.update(report)
        if "traced" not in report:
            return self.trace
        if self._varies():
            if self._try_each(self._report(Repetition())[1], "race", _replacement):
                return self.trace
            for _ in range(_MOST_TRIES):
                if report.get("traced", {}).get("held"):
                    report, leads = self._report(Survey(self.subject.step))
                    self.trace.update(report)
        has_custom_ops = self.trace.pop("has_custom_ops")
        if self.trace["traced"]["held"] or (self.trace["ops"] and (self._try_repairs(leads) or self._widen())):
            return self.trace
        if has_custom_ops:
            self._try_twins()
        return self.trace


def trace(subject: TracedTest) -> Json:
    """Empty if the test runs no op."""
    return _Search(subject).run()


def fingerprints(subject: TracedTest) -> list[Json]:
    def work() -> Json:
        with Fingerprints() as watcher:
            subject.recheck()
        return {"taken": watcher.taken}

    taken: list[Json] = subject.in_fork(work).get("taken", [])
    return taken
