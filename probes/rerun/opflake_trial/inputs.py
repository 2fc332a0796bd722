"""Finds the inputs of the problem that a comparison checks, as opposed to the intermediates of its kernel.

They are the last values that its two sides share. To move an intermediate, such as the exp(x) of exp(x) - 1, would
make the kernel's own instability look like the problem's.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterable, Iterator

from .dataflow import Dataflow, Use, Value, ancestors
from .frameworks.base import STEP, Sides
from .instrument import CALL, VIEW
from .tensors import Pair

CANCELLED = 1e-3  # a residual is at most this share of its operands; more in the half types


@dataclass
class Problem:
    inputs: list[Use]  # where each is to be moved
    kernel: set[Value]  # what lies between the inputs and the sides
    operand_scale: float = 0  # where a residual is compared with zero
    order: int = 0  # of the largest factorisation or transform behind the sides
    two_sided: bool = False  # both sides follow every input, so a response of one alone is not the problem's


def _behind_views(value: Value) -> Value:
    while value.kind == VIEW and len(value.parents) == 1 and value.parents[0].value is not value:
        value = value.parents[0].value
    return value


def _operands_of_residual(residual: Value, least: float) -> list[Use]:
    """The nearest values behind it that have not yet cancelled."""
    level, seen = [residual], {residual}
    while level:
        uses = [use for value in level for use in value.parents if use.value not in seen]
        if large := [use for use in uses if use.value.magnitude > least]:
            return large
        level = [use.value for use in uses]
        seen.update(level)
    return []


def _last_terms(ends: list[Value], pair: Pair, dtype: str) -> tuple[list[Use], bool] | None:
    """For an identity, whose one side is all zeros and ones: what its last step adds up, and whether that cancels."""
    constant = next((side for side in (pair.expected, pair.actual) if ((side == 0) | (abs(side) == 1)).all()), None)
    if constant is None:
        return None
    if constant.any():
        calls = [end for end in map(_behind_views, ends) if end.kind == CALL]
        return [use for call in calls for use in call.parents if not use.value.inner], False
    least = pair.greatest_difference() / max(CANCELLED, 8 * STEP[dtype])
    return [use for end in ends for use in _operands_of_residual(end, least)], True


def _first_uses(uses: Iterable[Use]) -> list[Use]:
    first: dict[Value, Use] = {}
    for use in sorted(uses, key=lambda use: use.time):
        first.setdefault(use.value, use)
    return list(first.values())


def _movable(uses: Iterable[Use], dtype: str) -> list[Use]:
    """A value of a coarser type stays as it is: a detour through one is a loss that the test did not ask for."""
    found, seen, waiting = [], set(), list(uses)
    while waiting:
        use = waiting.pop()
        if use in seen:
            continue
        seen.add(use)
        if use.value.dtype:
            found.append(use)
        else:
            waiting += use.value.parents
    floats = [use for use in found if STEP.get(use.value.dtype, 1) <= STEP[dtype] and not use.value.trivial]
    integers = [use for use in found if use.value.dtype == "int" and dtype == "f64"]
    return _first_uses(floats if any(use.value.size > 1 for use in floats) else floats + integers)


def _is_data(value: Value) -> bool:
    return value.dtype in STEP and not value.trivial


def _sources(values: list[Value]) -> Iterator[Use]:
    """For sides that share nothing: what the test made from no other data, and the first variable that holds it."""
    follows_data: set[Value] = set()
    follows_variable: set[Value] = set()
    has_arrays = any(_is_data(value) and value.size > 1 for value in values)
    for value in values:
        parents = [use.value for use in value.parents]
        is_data = not value.trivial and bool(value.dtype) and (value.size > 1 or not has_arrays)
        is_variable = is_data and value.named is not None and not value.inner
        if is_data and follows_data.isdisjoint(parents):
            yield value.named or value.made
        elif is_variable and value.named and follows_variable.isdisjoint(parents):
            yield value.named
        if (is_data and value.dtype != "int") or not follows_data.isdisjoint(parents):
            follows_data.add(value)
        if (is_variable and value.dtype != "int") or not follows_variable.isdisjoint(parents):
            follows_variable.add(value)


def _turning_points(start: set[Value], values: list[Value]) -> Iterator[Use]:
    """In g(f(x)), compared with x, g's problem has f(x) for its input: the first result of a call on the way from
    `start`, where another call takes it as it is. `values` are those behind the result, oldest first."""
    before = set(start)
    results: set[Value] = set()
    for value in values:
        if value not in start and any(use.value in before for use in value.parents):
            (results if value.kind == CALL and not value.inner else before).add(value)
    for value in values:
        for use in value.parents:
            if _behind_views(use.value) in results and (value.kind == CALL or _behind_views(use.value).order):
                yield use


def problem_of(flow: Dataflow, sides: Sides, pair: Pair, dtype: str) -> Problem:
    ends = flow.values_of(sides)
    identity = _last_terms(ends, pair, dtype)
    terms, cancels = identity or ([], False)
    if cancels and terms:
        ends = list(dict.fromkeys(use.value for use in terms))
    everything = ancestors(ends)
    values = [value for value in flow.values if value in everything]
    shared = ancestors(ends[:1]) & ancestors(ends[1:]) if len(ends) == 2 else set()
    kernel = everything - shared
    uses = [use for value in kernel for use in value.parents if use.value in shared]
    uses += [end.named for end in ends if end in shared and end.named]
    given = {start for start in map(_behind_views, ends) if start in shared}
    uses += _turning_points(given, values)
    if identity:
        # inv(a) @ a = I and softmax(x).sum() = 1 hold for any input, so their floors lie in the factors and the terms.
        uses += terms + [use for value in values for use in value.parents if use.value.order]

    inputs = _movable(uses, dtype)
    order = max((value.order for value in (values if given or identity else kernel)), default=0)
    two_sided = bool(inputs) and not (given or identity or order)
    if given or not shared or not inputs:
        inputs = _first_uses(inputs + (_movable(_sources(values), dtype) or _movable(_sources(flow.values), dtype)))
    if dtype == "f64":  # a factorisation converts a matrix of integers, so that is data and not indices
        factorised = [use for value in kernel if value.order for use in value.parents]
        inputs = _first_uses(inputs + [use for use in factorised if _behind_views(use.value).dtype == "int"])
    return Problem(inputs, kernel - ancestors(use.value for use in inputs),
                   max((use.value.magnitude for use in terms if cancels), default=0), order, two_sided)
