"""Describes the comparison behind a test's failure."""

from __future__ import annotations

from types import FrameType
from typing import Any

from . import asserts, user_code
from .comparisons import Log, quietly
from .forking import Json
from .frameworks.base import Sides
from .tensors import MOST_PICKS, Pair, as_numpy, json_number, types_used_in

MOST_CAUSES = 8
_EXACT_TYPES = (int, str, bytes, type(None))


def is_assertion(error: BaseException | None) -> bool:
    return isinstance(error, AssertionError) or type(error).__name__ == "Failed"  # as pytest.fail() raises


def assertions_behind(error: BaseException | None) -> list[BaseException]:
    """Itself, those that it groups, and those that it was raised from: PyTorch's @ops raises each again."""
    found: list[BaseException] = []
    for _ in range(MOST_CAUSES):
        if error:
            found += filter(is_assertion, [error, *getattr(error, "exceptions", ())])
            error = error.__cause__ or error.__context__
    return found


def _is_exact(value: Any) -> bool:
    items = value if isinstance(value, (list, tuple, set, frozenset)) else [value]
    return all(isinstance(item, _EXACT_TYPES) for item in items)


def describe_bare(bare: asserts.BareAssert, sides: Sides, frame: FrameType, chosen: set[str],
                  most_picks: int = MOST_PICKS) -> Json | None:
    if bare.figure is None and _is_exact(sides.actual) and _is_exact(sides.expected):
        return {"structural": True, "indices": True}
    pair = Pair(sides)
    figure = float(abs(as_numpy(bare.value(bare.figure, frame))[0]).max()) if bare.figure else 0
    # It is no measure of these sides if it has taken in other differences too, as a running maximum does.
    measure = pair.measure_behind(figure) if bare.figure else "exact"
    described = pair.describe(chosen, most_picks) if measure else None
    stated = json_number(max(figure, described.get("stated_error", 0))) if described else 0
    return described and {**described, "figure": measure, "stated_error": stated, "line": bare.statement.lineno}


def _failed_bare(error: BaseException) -> tuple[Json | None, Sides | None]:
    raised = asserts.raising_frame(error.__traceback__)
    bare = raised and asserts.failed_at(*raised)
    if not raised or not bare:
        return None, None
    sides = bare.sides(raised[0])
    described = describe_bare(bare, sides, raised[0], types_used_in(user_code.outermost_frame(raised[0])))
    # Sides that come out differently each time they are evaluated are not the ones that failed.
    if described and "bits" in described and described["bits"] != Pair(bare.sides(raised[0])).bits:
        return None, None
    return described, sides


def failed_comparison(log: Log, error: BaseException) -> Json | None:
    """With what a measurement needs to find it again."""
    assertions = assertions_behind(error)
    seen = next((seen for seen in log.failed if seen.error and seen.error in assertions), None)
    if not seen and log.last and not log.last.held and (assertions or not log.last.error):
        seen = log.last
    with quietly():
        if seen and seen.pair:
            described, sides, index = seen.pair.describe(types_used_in(seen.test)), seen.sides, int(seen.key)
        else:
            (described, sides), index = _failed_bare(assertions[-1]), -1
        if not described or not sides or described.get("structural"):
            return described
        caught = [int(other.key) for other in log.failed if index < 0 or int(other.key) < index]
        pair = seen.pair if seen and seen.pair else Pair(sides)
        return {**described, "index": index, "must_fail": caught, "shown": pair.sample()}
    return None
