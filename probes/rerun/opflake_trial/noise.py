"""Measures how the sides of each failed comparison respond when the inputs of its problem move."""

from __future__ import annotations

import functools
import sys
import time
from collections import Counter
from dataclasses import dataclass
from types import FrameType
from typing import Any, Callable, Iterator

from . import asserts, comparisons, failures, instrument, libraries
from .comparisons import Log, Seen, quietly
from .dataflow import Dataflow, Value, ancestors
from .forking import Json, run_forked
from .frameworks.base import STEP
from .inputs import precision_of, problem_of
from .perturb import Move, Mover
from .responses import Responses
from .tensors import MOST_PICKS, types_named_in, types_used_in

MOST_FAILURES = 200  # of one test
MOST_RACED = 16  # times the error
FULLY_PICKED = 8  # failures; those after them get as many picks each, which keeps a record's size in bounds


@dataclass
class MeasuredTest:
    run: Callable[[], bool]  # runs the test with the seed and backend that failed; true if it passed
    function: object  # the test's
    timeout: float  # for one run
    deadline: float = float("inf")  # for them all, by time.monotonic()


class _BareAsserts:
    """Shows bare assertions to `observe` as comparisons, and lets the test carry on past those that it takes."""

    def __init__(self, observe: Callable[[asserts.BareAssert | None, Seen], bool]) -> None:
        self._observe = observe
        self._counts: Counter[str] = Counter()

    def __call__(self, path: str, line: int, column: int, held: bool) -> bool:
        place, frame, log = f"{path}:{line}:{column}", sys._getframe(1), comparisons.log
        self._counts[place] += 1
        bare = asserts.at_column(path, line, column)
        if not log or log.busy or not (held or failures.is_assertion(sys.exc_info()[1])):
            return False
        log.busy = True
        try:
            with quietly():
                return self._observe(bare, Seen(_reader(bare, frame), held, frame, f"{place}#{self._counts[place]}"))
            return False
        finally:
            log.busy = False


def _reader(bare: asserts.BareAssert | None, frame: FrameType) -> Any:
    return lambda: bare and bare.sides(frame, instrument.rewritten_expression)


def run_watched(subject: MeasuredTest, watcher: instrument.Watcher, must_fail: list[int] | None,
                observe: Callable[[Seen], None],
                observe_bare: Callable[[asserts.BareAssert | None, Seen], bool]) -> bool:
    setattr(watcher, "asserted", _BareAsserts(observe_bare))
    instrument.watch(watcher)
    instrument.instrument(subject.function)
    comparisons.log = Log(must_fail=must_fail, observe=observe)
    return subject.run()


def _is_same_problem(raced: Json) -> bool:
    """A race moves a result by about its error. A test that finds other data has another floor."""
    moved = min(max(abs(float(now) - float(then)) for now, then in zip(raced["start"][side], raced[side]))
                for side in ("actual", "expected"))
    return moved <= MOST_RACED * float(raced["error"])


class _Survey:
    """The unchanged run, carried on past each failure. It finds them all, and the inputs of each."""

    def __init__(self, advice: Json | None, raced: Json | None) -> None:
        """`advice` is a bound to use in place of the test's. `raced` is a failure that will not happen again, to be
        measured where it was compared."""
        self.advice, self.raced = advice, raced
        self.flow = Dataflow()
        self.failures: list[Json] = []
        self.groups: list[Json] = []  # of failures whose inputs can move in the same runs
        self.members: list[tuple[set[Value], set[Value]]] = []  # for each group, its inputs and its kernels
        self.unread = False

    def run(self, subject: MeasuredTest, must_fail: list[int]) -> Iterator[Json]:
        def observe(seen: Seen) -> None:
            pair = seen.pair if self.raced or not seen.held else None
            if self.raced and pair and seen.key == str(self.raced["index"]) and pair.shape == self.raced["shape"]:
                stand_in = {**self.raced, "start": pair.at(self.raced["picks"]), "shown": None}
                self._note(seen, lambda *_: stand_in if _is_same_problem(stand_in) else None)
            elif not seen.held and int(seen.key) not in must_fail:
                self._note(seen, pair.describe if pair else lambda *_: None)

        def observe_bare(bare: asserts.BareAssert | None, seen: Seen) -> bool:
            if seen.held or not bare or not seen.sides:
                return False
            sides = seen.sides
            instrument.watch(instrument.Watcher())  # other runs do not evaluate the figure, so this must not count
            try:
                return self._note(seen, functools.partial(failures.describe_bare, bare, sides, seen.caller))
            finally:
                instrument.watch(self.flow)

        passed = run_watched(subject, self.flow, must_fail, observe, observe_bare)
        yield {"failures": self.failures, "groups": self.groups, "fails_later": self.unread or not passed,
               "places": instrument.places}

    def _note(self, seen: Seen, describe: Callable[[set[str], int], Json | None]) -> bool:
        if self.advice and seen.pair and seen.pair.is_within(self.advice["atol"], self.advice["rtol"]):
            return True
        unread, self.unread = self.unread, True
        if len(self.failures) >= MOST_FAILURES or not seen.sides:
            return False
        behind = ancestors(self.flow.values_of(seen.sides))
        described = describe(types_used_in(seen.test) | {value.dtype for value in behind if not value.inner},
                             MOST_PICKS if len(self.failures) < FULLY_PICKED else FULLY_PICKED)
        if not described:
            return False
        if described.get("dtype") in STEP and seen.pair:
            described["dtype"] = precision_of(self.flow, seen.sides, seen.pair, described["dtype"])
            problem = problem_of(self.flow, seen.sides, seen.pair, described["dtype"], types_named_in(seen.test))
            described.update(operand_scale=problem.operand_scale, order=problem.order, two_sided=problem.two_sided,
                             inputs=sum(use.value.size for use in problem.inputs), chain=problem.chain,
                             cancellation=min(problem.cancellation, 1 / STEP["f64"]), ambiguity=problem.ambiguity)
            group = self._group_for({use.value for use in problem.inputs}, problem.kernel, described["dtype"])
            group["keys"].append(seen.key)
            group["uses"] += [(use.site, use.count, hash(use.value.magnitude)) for use in problem.inputs]
        self.failures.append({**described, "key": seen.key})
        self.unread = unread
        return True

    def _group_for(self, inputs: set[Value], kernel: set[Value], dtype: str) -> Json:
        """One comparison's input may be an intermediate of another's."""
        for group, (all_inputs, kernels) in zip(self.groups, self.members):
            if group["dtype"] == dtype and inputs.isdisjoint(kernels) and kernel.isdisjoint(all_inputs):
                all_inputs |= inputs
                kernels |= kernel
                return group
        self.groups.append({"dtype": dtype, "keys": [], "uses": []})
        self.members.append((inputs, set(kernel)))
        return self.groups[-1]


class _Measurement:
    def __init__(self, subject: MeasuredTest, failed: Json) -> None:
        self._subject, self._failed = subject, failed
        self._one_thread = False
        self.late = False

    def _forked(self, work: Callable[[], Iterator[Json]]) -> Json:
        def prepared() -> Iterator[Json]:
            if self._one_thread:
                libraries.use_threads(1)
            return work()

        left = self._subject.deadline - time.monotonic()
        self.late |= left <= 0
        return {} if self.late else next(iter(run_forked(prepared, min(self._subject.timeout, left)).results), {})

    def survey(self, advice: Json | None) -> Json:
        """Empty unless the failure can be made to happen again."""

        def once(raced: Json | None = None) -> Json:
            return self._forked(lambda: _Survey(advice, raced).run(self._subject, self._failed["must_fail"]))

        def found(survey: Json) -> list[Any]:
            return [(failure.get("bits"), failure.get("start")) for failure in survey.get("failures", [])]

        survey = once()
        if survey.get("fails_later") and self._failed["must_fail"]:
            survey = self._without_expected_failures(once) or survey
        if advice or (self._failed["bits"], None) in found(survey):
            return survey
        # What a race changes must not be taken for what the inputs did.
        self._one_thread = True
        survey = once(self._failed)
        repeats = all(found(once(self._failed)) == found(survey) for _ in range(2))
        return survey if repeats and any(start for _, start in found(survey)) else {}

    def _without_expected_failures(self, once: Callable[[], Json]) -> Json:
        """A test may catch its failures, not since it expects them, but to report them all at its end."""
        caught, self._failed = self._failed, {**self._failed, "must_fail": []}
        survey = once()
        if survey.get("fails_later", True):
            self._failed, survey = caught, {}
        return survey

    def moved(self, wanted: dict[str, Json], group: Json, move: Move) -> Json:
        """The picked elements of the wanted comparisons."""

        def work() -> Iterator[Json]:
            found: Json = {}

            def observe(seen: Seen) -> None:
                if seen.key in wanted and seen.pair and seen.key in group["keys"]:
                    if seen.pair.shape == wanted[seen.key]["shape"]:
                        found[seen.key] = seen.pair.at(wanted[seen.key]["picks"])

            def observe_bare(bare: asserts.BareAssert | None, seen: Seen) -> bool:
                observe(seen)
                return bare is not None or not self._failed["must_fail"]

            salts = {(site, count): salt for site, count, salt in group["uses"]}
            mover = Mover(salts, move, group["dtype"])
            run_watched(self._subject, mover, self._failed["must_fail"], observe, observe_bare)
            yield found

        return self._forked(work)


def measure(subject: MeasuredTest, failed: Json, advice: Json | None = None) -> Json:
    """Every comparison that the test fails, with its responses; or else why not."""
    measurement = _Measurement(subject, failed)
    survey = measurement.survey(advice)
    for place in survey.get("places", []):
        instrument.rewritten(*place)
        asserts.functions_in(place[0])
    wanted = {failure["key"]: failure for failure in survey.get("failures", [])}
    for group in survey.get("groups", []):
        with quietly():
            Responses([wanted[key] for key in group["keys"]], lambda move: measurement.moved(wanted, group, move),
                      bool(group["uses"])).measure()
    if measurement.late or not survey:
        return {"problem": "the time for measuring ran out" if measurement.late else "it did not fail alike again"}
    return {"comparisons": survey["failures"], "fails_later": survey["fails_later"]}
