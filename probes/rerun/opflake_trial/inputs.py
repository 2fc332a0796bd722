"""Finds the inputs of the problem that a comparison checks, as opposed to the intermediates of its kernel.

They are the last values that its two sides share. To move an intermediate, such as the exp(x) of exp(x) - 1, would
make the kernel's own instability look like the problem's.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Iterable, Iterator

from .dataflow import Dataflow, Use, Value, ancestors
from .frameworks.base import STEP, Sides
from .instrument import CALL, OPERATOR, VIEW, sums
from .tensors import Pair, coarsest

CANCELLED = 1e-3  # a residual is at most this share of its operands; more in the half types
_GIVES_RESIDUAL = re.compile("err|diff|resid")  # in the name of a function of the user's


@dataclass
class Problem:
    inputs: list[Use]  # where each is to be moved
    kernel: set[Value]  # what lies between the inputs and the sides
    operand_scale: float = 0  # where a residual is compared with zero
    order: int = 0  # of the largest factorisation or transform behind the sides
    two_sided: bool = False  # both sides follow every input, so a response of one alone is not the problem's
    chain: int = 0  # the most operations in a row that the user's code applies
    cancellation: float = 0  # the greatest ratio of two computed terms to their sum
    ambiguity: str | None = None  # as storage/model/trial.hpp has them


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


def _is_residual(end: Value, operands: list[Use]) -> bool:
    """Terms that cancel inside a function of the user's may be its own instability, as in a variance that should be 0.
    Not so where one of them was given to it, or comes from a factorisation."""
    behind = ancestors([end])
    return (any(not _behind_views(use.value).inner for use in operands) or any(value.order for value in behind)
            or any(value.call and _GIVES_RESIDUAL.search(value.call.name.split(".")[-2]) for value in behind))


def _may_be_kernel(operands: list[Use]) -> bool:
    """Whether what should be 0 is a formula of the test's own, and no plain difference of two results. A term of a
    finer type than the other is a reference."""
    terms = [_behind_views(use.value) for use in operands]
    return (len(terms) == 2 and terms[0].dtype == terms[1].dtype
            and any(one.kind == OPERATOR and not one.named for one in terms)
            and not any(term in ancestors([other]) for term, other in (terms, terms[::-1]))
            and not any(value.order for value in ancestors(terms)))


def _is_constant(side: Any, other: Any) -> bool:
    return bool(((side == 0) | (abs(side) == 1)).all() or ((side == side[0]).all() and (other != other[0]).any()))


def _last_terms(ends: list[Value], pair: Pair, dtype: str) -> tuple[list[Use], bool] | None:
    """For an identity, whose one side is constant: what its last step adds up, and whether that cancels."""
    orders = (pair.expected, pair.actual), (pair.actual, pair.expected)
    constant = next((side for side, other in orders if _is_constant(side, other)), None)
    if constant is None:
        return None
    if constant.any():
        calls = [end for end in map(_behind_views, ends) if end.kind == CALL]
        return [use for call in calls for use in call.parents if not use.value.inner], False
    least = pair.greatest_difference() / max(CANCELLED, 8 * STEP[dtype])
    operands = {end: _operands_of_residual(end, least) for end in ends}
    return [use for end in ends if _is_residual(end, operands[end]) for use in operands[end]], True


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
    """For sides that share nothing: what the test made from no other data, and the first variable that holds it, if
    that is given to a function as it is."""
    arguments = {_behind_views(use.value) for value in values if value.call for use in value.call.arguments}
    follows_data: set[Value] = set()
    follows_variable: set[Value] = set()
    has_arrays = any(_is_data(value) and value.size > 1 for value in values)
    for value in values:
        parents = [use.value for use in value.parents]
        is_data = not value.trivial and bool(value.dtype) and (value.size > 1 or not has_arrays)
        is_variable = is_data and value.named is not None and not value.inner
        if is_data and follows_data.isdisjoint(parents):
            yield value.named or value.made
        elif is_variable and value.named and follows_variable.isdisjoint(parents) and _behind_views(value) in arguments:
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


def _transformed(ends: list[Value], shared: set[Value]) -> list[Use]:
    """In f(x + c), compared with f(x), the first f's problem has x + c for its input."""
    calls = [end.call for end in map(_behind_views, ends) if end.call]
    if len(calls) != 2 or calls[0].name != calls[1].name:
        return []
    return [use for one, other in (calls, calls[::-1]) for use, plain in zip(one.arguments, other.arguments)
            if plain.value in shared and use.value.kind == OPERATOR and use.value.dtype == plain.value.dtype]


def _narrowed_apart(kernel: set[Value], shared: set[Value], dtype: str) -> list[Use]:
    """Where the sides share only finer values, as in f(float32(z + c)) against f(z): the test's own first casts."""
    if not shared or any(value.dtype == dtype for value in shared):
        return []
    casts = {value for value in kernel if value.kind == VIEW and not value.inner and value.dtype == dtype
             and _behind_views(value) not in shared and all(use.value.dtype != dtype for use in value.parents)}
    return [use for value in kernel if value.kind != VIEW for use in value.parents if use.value in casts]


def _is_narrowed(inputs: list[Use], values: list[Value], dtype: str) -> bool:
    """Whether the inputs are all of a finer type than the result, with no cast of the test's between."""
    chosen = (value.dtype for value in values if not value.inner and (value.kind == VIEW or not value.parents))
    return bool(inputs) and all(STEP.get(use.value.dtype, 1) < STEP[dtype] for use in inputs) and dtype not in chosen


def _cancellation(kernel: set[Value]) -> float:
    """A term that is an input is exact, so it loses nothing by cancelling."""
    terms = {value: [_behind_views(use.value) for use in value.parents] for value in kernel if value.made.site in sums}
    return max((min(term.magnitude for term in terms[value]) / value.magnitude for value in terms
                if value.magnitude and terms[value] and kernel.issuperset(terms[value])), default=0)


def _is_computed(value: Value) -> bool:
    """By the test itself, from data."""
    return not value.inner and value.kind != VIEW and any(_is_data(use.value) for use in value.parents)


def precision_of(flow: Dataflow, sides: Sides, pair: Pair, by_values: str) -> str:
    """The type in which the sides were computed, given the one that their values suggest. The test may have widened
    them since. A side that the other was computed from is exact, whatever type it was first made in."""
    ends = [end for end in map(_behind_views, flow.values_of(sides)) if not end.inner]
    for given, result in (ends, ends[::-1]) if len(ends) == 2 else ():
        if given is not result and given in ancestors([result]) and result.dtype in STEP:
            between = ancestors([result]) - ancestors([given])
            return coarsest(pair.dtype, result.dtype, *(value.dtype for value in between if _is_computed(value)))
    terms, cancels = _last_terms(ends, pair, by_values) or ([], False)
    if cancels:  # a - b against zero compares a with b
        ends += [_behind_views(use.value) for use in terms]
    return coarsest(by_values, *(end.dtype for end in ends if _is_computed(end)))


def _starting_data(flow: Dataflow, values: list[Value], ends: list[Value], dtype: str) -> list[Use]:
    """Among the values behind the sides, or else among all. To move a side itself would tell nothing."""
    results = set(map(_behind_views, ends))
    found = (_movable((use for use in _sources(among) if _behind_views(use.value) not in results), dtype)
             for among in (values, flow.values))
    return next(filter(None, found), [])


def problem_of(flow: Dataflow, sides: Sides, pair: Pair, dtype: str, named: set[str]) -> Problem:
    """`named` are the types that the test's code names."""
    ends = flow.values_of(sides)
    identity = _last_terms(ends, pair, dtype)
    terms, cancels = identity or ([], False)
    ambiguity = "cancels" if cancels and _may_be_kernel(terms) else None
    if cancels and terms:
        ends = list(dict.fromkeys(use.value for use in terms))
    everything = ancestors(ends)
    values = [value for value in flow.values if value in everything]
    shared = ancestors(ends[:1]) & ancestors(ends[1:]) if len(ends) == 2 else set()
    kernel = everything - shared
    uses = [use for value in kernel for use in value.parents if use.value in shared]
    uses += [end.named for end in ends if end in shared and end.named]
    given = {start for start in map(_behind_views, ends) if start in shared}
    rounded = _transformed(ends, shared) + _narrowed_apart(kernel, shared, dtype)
    uses += [*rounded, *_turning_points(given, values)]
    if identity:
        # inv(a) @ a = I and softmax(x).sum() = 1 hold for any input, so their floors lie in the factors and the terms.
        uses += terms + [use for value in values for use in value.parents if use.value.order]

    inputs = _movable(uses, dtype)
    order = max((value.order for value in (values if given or identity else kernel)), default=0)
    two_sided = bool(inputs) and not (given or identity or order or rounded)
    if given or not shared or not inputs:
        inputs = _first_uses(inputs + _starting_data(flow, values, ends, dtype))
    if dtype == "f64":  # a factorisation converts a matrix of integers, so that is data and not indices
        factorised = [use for value in kernel if value.order for use in value.parents]
        inputs = _first_uses(inputs + [use for use in factorised if _behind_views(use.value).dtype == "int"])
    if two_sided and dtype not in named and _is_narrowed(inputs, values, dtype):
        ambiguity = "narrowed"
    kernel -= ancestors(use.value for use in inputs)
    return Problem(inputs, kernel, max((use.value.magnitude for use in terms if cancels), default=0), order, two_sided,
                   min(len(kernel), max((end.depth for end in ends), default=0)), _cancellation(kernel), ambiguity)
