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


def _behind_views(value: Value) -> Value:
    while value.kind == VIEW and len(value.parents) == 1 and value.parents[0].value is not value:
        value = value.parents[0].value
    return value


def _operands_of_residual(residual: Value, least: float) -> list[Value]:
    """The nearest values behind it that have not yet cancelled."""
    level, seen = [residual], {residual}
    while level:
        level = [use.value for value in level for use in value.parents if use.value not in seen]
        seen.update(level)
        if large := [value for value in dict.fromkeys(level) if value.magnitude > least]:
            return large
    return []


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
    floats = [use for use in found if STEP.get(use.value.dtype, 1) <= STEP[dtype]]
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
    `start`, if another call follows. `values` are those behind the result, oldest first."""
    before = set(start)
    turning: set[Value] = set()
    for value in values:
        if value not in start and any(use.value in before for use in value.parents):
            (turning if value.kind == CALL and not value.inner else before).add(value)
    turning &= ancestors(use.value for value in values if value.kind == CALL for use in value.parents)
    return (use for value in values for use in value.parents if use.value in turning)


def problem_of(flow: Dataflow, sides: Sides, pair: Pair, dtype: str) -> Problem:
    ends = flow.values_of(sides)
    constant = next((side for side in (pair.expected, pair.actual) if ((side == 0) | (abs(side) == 1)).all()), None)
    operand_scale = 0.0
    if constant is not None and not constant.any():
        least = pair.greatest_difference() / max(CANCELLED, 8 * STEP[dtype])
        ends = [operand for end in ends for operand in _operands_of_residual(end, least)] or ends
        operand_scale = max((end.magnitude for end in ends if end.magnitude > least), default=0)

    behind = [ancestors([end]) for end in ends]
    everything = ancestors(ends)
    values = [value for value in flow.values if value in everything]
    shared = behind[0] & behind[1] if len(ends) == 2 else set()
    kernel = everything - shared
    uses = [use for value in kernel for use in value.parents if use.value in shared]
    uses += [end.named for end in ends if end in shared and end.named]
    given = [start for start in map(_behind_views, ends) if start in shared]
    if given:
        uses += _turning_points(set(given), values)
    elif constant is not None:
        # An identity such as inv(a) @ a = I holds for any input, so its floor lies in the factors.
        uses += [use for value in values for use in value.parents if use.value.order > 0]
    inputs = _movable(uses, dtype)
    if given or not shared or not inputs:
        inputs = _first_uses(inputs + (_movable(_sources(values), dtype) or _movable(_sources(flow.values), dtype)))
    if dtype == "f64":  # a factorisation converts a matrix of integers, so that is data and not indices
        factorised = [use for value in kernel if value.order for use in value.parents]
        inputs = _first_uses(inputs + [use for use in factorised if _behind_views(use.value).dtype == "int"])
    return Problem(inputs, kernel - ancestors(use.value for use in inputs), operand_scale,
                   max([0, *(value.order for value in (values if given or constant is not None else kernel))]))
