"""Turns runs with moved inputs into each picked element's response to them, and its jitter."""

from __future__ import annotations

from typing import Any, Callable

from .forking import Json
from .frameworks.base import STEP, numpy
from .perturb import Move

FIRST_PAIRS, MORE_PAIRS, CAUCHY_RUNS = 3, 2, 9
# How far inputs move, in roundoffs. Far enough that the response stands clear of the kernel's own rounding, but not so
# far that an ill-conditioned problem leaves its linear range.
FEWEST_ROUNDOFFS = 16
MOST_ROUNDOFFS = {"f64": 65536, "f32": 2048, "f16": 32, "bf16": 16}
LINEAR_RANGE = 0.05  # of the result
SCALING = 0.06  # of all inputs alike, which changes how even a long sum rounds
MOST_JITTER = 8  # times the error
# Further runs could not change the verdict on errors this small, in steps of the element and in responses.
PLAIN_STEPS, PLAIN_RESPONSES = 2, 3
GROSS = 20_000  # nor on one of this many of the largest


def _sides(values: Json) -> Any:
    return numpy().array([[float(value) for value in values[side]] for side in ("actual", "expected")])


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.3g}") for value in numpy().nan_to_num(values, nan=0, posinf=0).tolist()]


def _jitter(failure: Json, even: Any) -> Any:
    """Of the difference, which a systematic error leaves still. Without its race, a raced failure has no difference."""
    return abs(even).max(1) if "start" in failure else abs(even[:, 0] - even[:, 1])


def _of_problem(failure: Json, least: Any, most: Any) -> Any:
    """From what each side's response is at least, and at most."""
    return numpy().minimum(least.max(0), most.min(0)) if failure["two_sided"] else least.max(0)


class Responses:
    """For failed comparisons of one type whose inputs move together. It adds its figures to their descriptions."""

    def __init__(self, failures: list[Json], run: Callable[[Move], Json], has_inputs: bool) -> None:
        self._failures, self._run, self._has_inputs = failures, run, has_inputs
        dtype = failures[0]["dtype"]
        self._roundoff = STEP[dtype] / 2
        room = min(max(one["scale"], one["operand_scale"]) / float(one["error"]) for one in failures)
        self._roundoffs = max(FEWEST_ROUNDOFFS, min(MOST_ROUNDOFFS[dtype], LINEAR_RANGE * room))
        self._pairs: list[tuple[Json, Json]] = []

    def _mirrored(self, law: str, size: float, run: int = 0) -> tuple[Json, Json]:
        return self._run(Move(law, size, run)), self._run(Move(law, -size, run))

    def _add_pairs(self, count: int) -> None:
        for _ in range(count):
            self._pairs.append(self._mirrored("signs", self._roundoffs * self._roundoff, len(self._pairs)))

    @staticmethod
    def _parts(failure: Json, pairs: list[tuple[Json, Json]]) -> tuple[Any, Any, Any]:
        """By pair, side and pick: the least and the most that the smooth response can be, and the mean of the mirrored
        runs. That has no response in it, which leaves rounding and jumps; neither may pass for a response."""
        np, key = numpy(), failure["key"]
        start = _sides(failure.get("start", failure))
        runs = np.array([[_sides(run[key]) for run in pair] for pair in pairs if all(key in run for run in pair)])
        runs = runs.reshape(-1, 2, *start.shape)
        even = np.nan_to_num(runs.mean(1) - start, nan=0, posinf=0, neginf=0)
        odd = np.nan_to_num(abs(runs[:, 0] - runs[:, 1]) / 2, nan=0, posinf=0)
        # A kernel that has lost most of its digits moves in large steps, which may fall evenly in any one pair.
        rounding = 2 * np.maximum(abs(even), np.median(abs(even), axis=0))
        return np.maximum(odd - rounding, 0), odd + rounding, even

    def _note_pairs(self, failure: Json) -> None:
        least, most, even = self._parts(failure, self._pairs)
        if len(even):
            response = _of_problem(failure, *((bound**2).mean(0) ** 0.5 for bound in (least, most)))
            failure.update(moved_by=round(self._roundoffs), runs=2 * len(even),
                           response=_rounded(response / self._roundoffs),
                           jitter=_rounded(_jitter(failure, even).max(0)))

    def _is_plain(self, failure: Json) -> bool:
        np, (actual, expected) = numpy(), _sides(failure)
        magnitudes = np.array([float(value) for value in failure["magnitudes"]])
        response = np.array(failure.get("response") or 0)
        allowed = PLAIN_STEPS * 2 * self._roundoff * magnitudes + PLAIN_RESPONSES * response
        return not np.isfinite(actual - expected).all() or bool((abs(actual - expected) <= allowed).all())

    def _is_gross(self, failure: Json) -> bool:
        step = self._roundoff * max(failure["scale"], failure["operand_scale"])
        return bool(failure["error"] > GROSS * (step + max(failure["response"])))

    def measure(self) -> None:
        if not self._has_inputs or all(map(self._is_plain, self._failures)):
            return
        self._add_pairs(FIRST_PAIRS)
        for failure in self._failures:
            self._note_pairs(failure)
        if any(one.get("response") and not self._is_plain(one) and not self._is_gross(one) for one in self._failures):
            self._measure_sums()

    def _measure_sums(self) -> None:
        """The median response to Cauchy-distributed moves is the 1-norm over the inputs. The half types have too few
        digits for that law's tails, and their sound kernels sum in float32."""
        np = numpy()
        self._add_pairs(MORE_PAIRS)
        has_tails = self._roundoff < STEP["f16"] / 2
        scaled = [self._mirrored("same", SCALING)] if has_tails else []
        roundoffs = max(self._roundoffs / 8, FEWEST_ROUNDOFFS)
        runs = [self._run(Move("cauchy", roundoffs * self._roundoff, run)) for run in range(CAUCHY_RUNS * has_tails)]
        for failure in self._failures:
            self._note_pairs(failure)
            key, start = failure["key"], _sides(failure.get("start", failure))
            changes = [np.nan_to_num(abs(_sides(run[key]) - start), nan=0) for run in runs if key in run]
            if not changes or not failure.get("response"):
                continue
            change, rounding = np.median(changes, axis=0), np.median(abs(self._parts(failure, self._pairs)[2]), axis=0)
            total = _of_problem(failure, np.maximum(change - 2 * rounding, 0), change + 2 * rounding) / roundoffs
            least, most, even = self._parts(failure, scaled)
            if len(even):
                total = np.maximum(total, _of_problem(failure, least[0], most[0]) * self._roundoff / SCALING)
                # Unless it is linear or both sides follow alike, so large a move bends the difference beyond its error.
                jitter = _jitter(failure, even)[0]
                jitter[jitter > MOST_JITTER * failure["error"]] = 0
                failure["jitter"] = _rounded(np.maximum(failure["jitter"], jitter))
            failure.update(total_response=_rounded(total), runs=failure["runs"] + len(changes) + 2 * len(even))
