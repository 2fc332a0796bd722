"""Describes the comparison that failed a test, and measures how far rounding alone moves its two sides."""

from __future__ import annotations

from dataclasses import dataclass
from types import FrameType
from typing import Any, Callable, Iterator

from . import asserts, comparisons, libraries, perturb, user_code
from .comparisons import Log, Seen, quietly
from .forking import Json, run_forked
from .tensors import STEP, json_number, numpy

STEP_RUNS = 6
MIRRORED_RUNS = 3
MOST_LATER_FAILURES = 16
# One step barely changes how a long sum rounds; this many change far more. The judge knows the number.
MIRRORED_STEPS = 2048
_EXACT_TYPES = (str, bytes, bool, type(None))


def _is_exact(value: Any) -> bool:
    items = value if isinstance(value, (list, tuple, set, frozenset)) else [value]
    return all(isinstance(item, (int, *_EXACT_TYPES)) for item in items)


def failed_comparison(log: Log, error: BaseException) -> Json | None:
    with quietly():
        if log.last and not log.last.held and log.last.pair:
            described = log.last.pair.describe(log.last.test)
            return described and {**described, "index": log.count - 1, "must_fail": log.failed[:-1]}
        raised = asserts.raising_frame(error.__traceback__)
        bare = raised and asserts.at_line(raised[0].f_code.co_filename, raised[1])
        if not raised or not bare:
            return None
        frame = raised[0]
        actual, expected = bare.values(frame)
        if bare.figure is None and _is_exact(actual) and _is_exact(expected):
            return {"structural": True, "indices": True}
        pair = bare.pair(frame)
        # Sides that come out differently each time they are evaluated are not the ones that failed.
        if pair.bits != bare.pair(frame).bits or not bare.accounts_for_figure(pair, frame):
            return None
        described = pair.describe(user_code.outermost_frame(frame))
        return described and {**described, "must_fail": log.failed, "path": bare.path, "line": bare.line}
    return None


@dataclass
class Subject:
    run: Callable[[], bool]  # runs the test with the seed and backend that failed; true if it passed
    parameters: dict[str, Any]
    timeout: float


class _Measurement:
    def __init__(self, subject: Subject, failed: Json) -> None:
        self.subject, self.failed = subject, failed
        self.bare = asserts.at_line(failed["path"], failed["line"]) if failed.get("line") else None
        self.one_thread = False

    def _watch(self, frame: FrameType) -> None:
        log = comparisons.log
        if log and self.bare and (frame.f_lineno, frame.f_code.co_filename) == (self.bare.line, self.bare.path):
            log.busy = True
            with quietly():
                log.observe(-1, Seen(self.bare.pair(frame), True, user_code.outermost_frame(frame), watched=True))
            log.busy = False

    def _run(self, observe: Callable[[str, Seen], None], perturber: perturb.Perturber | None = None) -> bool:
        """Comparisons are keyed by their order, and the passes over a bare assert by theirs."""
        passes = 0

        def keyed(index: int, seen: Seen) -> None:
            nonlocal passes
            passes += seen.watched
            observe(f"assert {passes}" if seen.watched else str(index), seen)

        if self.one_thread:
            libraries.use_threads(1)
        comparisons.log = Log(must_fail=self.failed["must_fail"], observe=keyed)
        if perturber or self.bare:
            perturb.trace(perturber.visit if perturber else None, self._watch if self.bare else None)
        return self.subject.run()

    def _forked(self, work: Callable[[], Iterator[Json]]) -> Json:
        return next(iter(run_forked(work, self.subject.timeout).results), {})

    def origin(self) -> Json:
        """The unchanged run, carried on past the failure to find what else would fail."""

        def work() -> Iterator[Json]:
            found: Json = {"later": {}, "unread": False}

            def observe(key: str, seen: Seen) -> None:
                if seen.pair and (seen.watched or (not self.bare and key == str(self.failed["index"]))):
                    found["key"] = key
                    found["values"] = {**seen.pair.at(self.failed["picks"]), "bits": seen.pair.bits}
                elif not seen.held and int(key) not in self.failed["must_fail"]:
                    unread, found["unread"] = found["unread"], True
                    described = seen.pair.describe(seen.test) if seen.pair else None
                    if described and len(found["later"]) < MOST_LATER_FAILURES:
                        found["later"][key], found["unread"] = {**described, "shown": None}, unread

            passed = self._run(observe)
            fails_later = found["unread"] or not (passed or self.bare)
            complete = not fails_later and (not self.bare or self.bare.ends_function)
            yield {**found, "complete": complete, "fails_later": fails_later}

        return self._forked(work)

    def changed(self, wanted: dict[str, Json], size: float = 0, run: int = 0) -> Json:
        """The picked elements of the wanted comparisons, in a perturbed run or else a wider type."""

        def work() -> Iterator[Json]:
            found: Json = {}

            def observe(key: str, seen: Seen) -> None:
                if seen.pair and key in wanted and len(seen.pair.actual) == wanted[key]["size"]:
                    found[key] = {**seen.pair.at(wanted[key]["picks"]), "dtype": seen.pair.precision(seen.test),
                                  "error": json_number(seen.pair.greatest_difference())}

            if not size:
                perturb.widen(self.subject.parameters)
            self._run(observe, perturb.Perturber(self.failed["dtype"], size, run) if size else None)
            yield found

        return self._forked(work)


def _sides(values: Json) -> Any:
    return numpy().array([[float(value) for value in values[side]] for side in ("actual", "expected")])


def _greatest(changes: list[Any]) -> list[float]:
    np = numpy()
    greatest: list[float] = np.nan_to_num(abs(np.array(changes)), nan=0, posinf=0).max(axis=(0, 1)).tolist()
    return greatest


def measure(subject: Subject, failed: Json, deep: bool) -> Json:
    """`deep` adds the measurements that long sums need."""
    measurement = _Measurement(subject, failed)
    origin = measurement.origin()
    if origin.get("values", {}).get("bits") != failed["bits"]:
        # What a race changes must not be taken for what the perturbation did.
        measurement.one_thread = True
        origin, *again = (measurement.origin() for _ in range(4))
        if "values" not in origin or any(other.get("values") != origin["values"] for other in again):
            return {}
    wanted: dict[str, Json] = {origin["key"]: {**failed, "shown": None}}
    wanted.update({key: later for key, later in origin["later"].items() if "picks" in later})
    starts = {key: _sides(origin["values"] if key == origin["key"] else wanted[key]) for key in wanted}
    step = STEP[failed["dtype"]]

    # Three quarters of the step at 1 is between half a step and a step and a half of any value, and rounds to one.
    stepped = [measurement.changed(wanted, 0.75 * step, run) for run in range(STEP_RUNS)]
    # Between mirrored perturbations the smooth part of the change cancels, which leaves the rounding.
    mirrored = [[measurement.changed(wanted, sign * MIRRORED_STEPS * step, run) for sign in (1, -1)]
                for run in range(MIRRORED_RUNS if deep and failed["dtype"] in ("f32", "f64") else 0)]
    wide = measurement.changed(wanted) if deep and failed["dtype"] == "f32" else {}
    with quietly():
        for key, comparison in wanted.items():
            changes = [_sides(run[key]) - starts[key] for run in stepped if key in run]
            bends = [(_sides(up[key]) + _sides(down[key])) / 2 - starts[key] for up, down in mirrored
                     if key in up and key in down]
            comparison["step_noise"] = _greatest(changes) if changes else []
            comparison["sum_noise"] = _greatest(bends) if bends else []
            comparison["wide_error"] = wide[key]["error"] if wide.get(key, {}).get("dtype") == "f64" else None
    structural = [later for later in origin["later"].values() if "picks" not in later]
    return {"deep": deep, "complete": origin["complete"], "fails_later": origin["fails_later"],
            "comparisons": [*wanted.values(), *structural]}
