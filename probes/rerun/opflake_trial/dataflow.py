"""Which of a test's values was computed from which."""

from __future__ import annotations

import re
import weakref
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Callable, Iterable, Iterator

from . import instrument
from .frameworks import ADAPTERS, adapter_of
from .frameworks.base import Sides, float_type, numpy
from .instrument import CALL, CONSTANT, GRADIENT, IN_PLACE, NAME, OPERATOR, VIEW
from .tensors import as_numpy, greatest_finite

MOST_VALUES = 100_000  # a loop over scalars would otherwise take minutes
MOST_ITEMS = 16  # of a tuple or list, that are followed one by one
MOST_LINKED = 4096  # items of a list of numbers, or of a loop, that are linked to where they came from
_NUMERICAL_LIBRARIES = ("numpy", "scipy", "torch")
# By the name of a function with its module. SciPy's wrappers of LAPACK are of the type "fortran".
_FACTORISES = re.compile(r"(?!.*(norm|dot|matmul|cross|trace|outer|diag\b|tri[lu]?\b)).*(linalg|fortran)")
# These take only a shape or a type from an argument: from all of them, or from all but the first.
_TAKES_NO_DATA = re.compile(r".*(_like|\.new_(zeros|ones|empty|full))\.")
_TAKES_FIRST = re.compile(r".*(\.to|_as)\.")
_MAY_BE_BANDED = re.compile(r".*(banded|fortran)")
_TRANSFORMS = re.compile(r".*fft")


@dataclass(eq=False)
class Value:
    kind: str  # of the expression that made it, as instrument.py has them
    made: Use
    parents: list[Use]
    dtype: str = ""  # a float type; "int" for a matrix of integers; empty for what cannot be moved
    size: int = 0
    magnitude: float = 0
    trivial: bool = False  # all 0, 1 or -1: a mask or an identity, not data
    inner: bool = False  # made inside a function of the user's that has returned something else
    named: Use | None = None  # where a variable that holds it was first read
    shape: tuple[int, ...] = ()
    order: int = 0  # of the factorisation that it comes from; for a transform, the number of its stages
    depth: int = 0  # of the longest chain of operations behind it
    call: Called | None = None  # the outermost one that returned it


@dataclass(eq=False)
class Use:
    """One evaluation of an expression."""

    site: str
    count: int  # of earlier ones at the site
    time: int
    value: Value = field(init=False)


@dataclass
class Called:
    name: str  # with its module and its type
    arguments: list[Use] = field(default_factory=list)
    first_inner: int = 0  # where the values that it makes begin among all


def ancestors(values: Iterable[Value]) -> set[Value]:
    """Themselves included."""
    found, waiting = set(), list(values)
    while waiting:
        value = waiting.pop()
        if value not in found:
            found.add(value)
            waiting += [use.value for use in value.parents]
    return found


def items_of(value: Any) -> list[Any]:
    if isinstance(value, (tuple, list, dict)):
        return list(value.values() if isinstance(value, dict) else value) if len(value) <= MOST_ITEMS else []
    return [array for adapter in ADAPTERS for array in adapter.arrays_in(value)]


def is_numbers(value: Any) -> bool:
    """An array, a float, or a list of either that is not a shape or a list of indices."""
    if type(value) is list and value:
        return type(value[0]) is list or (not adapter_of(value[0]) and any(map(is_numbers, value[:MOST_ITEMS])))
    return isinstance(value, (float, complex, numpy().inexact)) or adapter_of(value) is not None


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, (int, str, bytes, type, slice, range, tuple, list, dict, numpy().generic))


def _measure(value: Value, numbers: Any) -> None:
    try:
        array, dtype = as_numpy(numbers)
        if adapter_of(numbers) and not float_type(numbers):
            dtype = ""  # quantised
        is_matrix = array.ndim > 1 and array.dtype.kind in "iu" and isinstance(numbers, (list, numpy().ndarray))
        value.dtype, value.size = dtype or ("int" if is_matrix else ""), array.size
        value.magnitude = greatest_finite(array)
        value.trivial = value.magnitude in (0, 1) and bool((array == array.real.round()).all())
        value.shape = array.shape
    except Exception:
        pass  # it is followed all the same


def _order_of(callee: str, operands: list[Use], result: Any) -> int:
    """Zero unless the function is a library's, of a kind that is accurate in norm and not by element."""
    if callee.partition(".")[0] not in _NUMERICAL_LIBRARIES and not callee.endswith("fortran"):
        return 0
    shapes = [use.value.shape or (2,) for use in operands] or [(2,)]
    if _TRANSFORMS.match(callee):
        return max(side for shape in shapes for side in shape).bit_length()
    matrices = [max(shapes, key=len)]
    if _MAY_BE_BANDED.match(callee):  # a band is stored in a few rows, so its vectors show the order better
        matrices += [item.shape for item in items_of(result) if adapter_of(item) and item.ndim > 1]
    return max(min(shape[-2:]) for shape in matrices) if _FACTORISES.match(callee) else 0


def _link(value: Value, operands: list[Use]) -> None:
    """The operands went into a value that was there before."""
    others = [use for use in operands if use.value is not value]
    if others and len(value.parents) < MOST_VALUES:
        value.parents += others
        value.depth = 1 + max(value.depth, *(use.value.depth for use in others))
        value.magnitude = max(value.magnitude, *(use.value.magnitude * value.trivial for use in others))
        value.trivial = False


class Dataflow(instrument.Watcher):
    def __init__(self) -> None:
        self.values: list[Value] = []
        self._known: dict[int, tuple[Callable[[], Any], Value]] = {}
        self._operands: list[Use] = []
        self._counts: Counter[str] = Counter()
        self._time = 0
        self._losses: list[Use] = []  # that backward() was called on
        self._calls: dict[int, Called] = {}  # those under way, by their place in `_starts`
        self._starts: list[int] = []  # of each open expression's operands

    def value_of(self, thing: Any) -> Value | None:
        held, value = self._known.get(id(thing), (None, None))
        return value if held and held() is thing else None

    def values_of(self, sides: Sides) -> list[Value]:
        return [value for value in map(self.value_of, (sides.actual, sides.expected)) if value]

    def open(self) -> int:
        self._starts.append(len(self._operands))
        return len(self._starts) - 1

    def callee(self, function: Any) -> Any:
        module, name = (getattr(function, word, "") for word in ("__module__", "__name__"))
        self._calls[len(self._starts) - 1] = Called(f"{module}.{name}.{type(function).__name__}")
        return super().callee(function)

    def entering(self) -> dict[str, Any]:
        call = self._calls.get(len(self._starts) - 1)
        if call:
            call.arguments, call.first_inner = self._operands[self._starts[-1]:], len(self.values)
        return {}

    def each(self, iterable: Any) -> Any:
        whole = self._operands[-1] if self._operands else None
        return self._items_from(whole, iterable) if whole and whole.value is self.value_of(iterable) else iterable

    def _items_from(self, whole: Use, iterable: Any) -> Iterator[Any]:
        for index, item in enumerate(iterable):
            if index < MOST_LINKED and is_numbers(item) and not self.value_of(item):
                use = Use(VIEW + whole.site[1:], index, self._time)
                use.value = self._remember(item, Value(VIEW, use, [whole]))
            yield item

    def see(self, site: str, opened: int, value: Any) -> Any:
        if opened >= len(self._starts):
            return value  # a generator or a thread has come between
        operands = self._operands[self._starts[opened]:]
        del self._operands[self._starts[opened]:], self._starts[opened:]
        kind, call = site[0], self._calls.pop(opened, None)
        operands = self._data_among(operands, call.name if call else "", kind)
        use = Use(site, self._counts[site], self._time)
        self._counts[site] += 1
        self._time += 1
        if callable(value) and kind == VIEW and not items_of(value):
            self._operands += operands  # a method stands for its object
            return value
        found = self.value_of(value)
        if found and kind in (OPERATOR, IN_PLACE):
            _link(found, operands)
        elif found and type(value) is list and found.shape and found.shape[0] < len(value):
            _link(found, self._known_items(value[found.shape[0]:]))
            found.size, found.shape = max(found.size, len(value)), (len(value), *found.shape[1:])
        if call and kind == CALL:
            self._leave(call, value)
        if not found and len(self.values) < MOST_VALUES:
            found = self._add(value, use, operands, _order_of(call.name, operands, value) if call else 0)
        if found:
            use.value = found
            found.call = call if call and kind == CALL else found.call
            is_field = kind == VIEW and not call and not any(operand.value.dtype for operand in operands)
            found.named = found.named or (use if kind == NAME or is_field else None)
            self._operands.append(use)
        return value

    def _leave(self, call: Called, result: Any) -> None:
        """What a function of the user's has made is inner, but for the numbers that it returns."""
        if call.first_inner == len(self.values):
            return
        returned = [self.value_of(item) for item in ([result] if is_numbers(result) else items_of(result))]
        for value in self.values[call.first_inner:] if any(returned) else ():
            value.inner = value not in returned
            value.kind = value.kind if value.inner else CALL

    def _known_items(self, items: list[Any]) -> list[Use]:
        return [value.named or value.made for value in map(self.value_of, items[:MOST_LINKED]) if value]

    def _data_among(self, operands: list[Use], callee: str, kind: str) -> list[Use]:
        if ".backward." in callee:
            self._losses += operands
        if kind == GRADIENT and operands:
            return operands + [loss for loss in self._losses if operands[0].value in ancestors([loss.value])]
        return [] if _TAKES_NO_DATA.match(callee) else operands[:1] if _TAKES_FIRST.match(callee) else operands

    def stored(self, target: Any) -> None:
        use = self._operands[-1:]
        value = self.value_of(target)
        if value and use and use[0].time == self._time - 1:
            _link(value, use)

    def _add(self, thing: Any, use: Use, operands: list[Use], order: int) -> Value | None:
        kind, numbers = use.site[0], is_numbers(thing)
        items = [] if numbers else [item for item in items_of(thing) if is_numbers(item)]
        if not numbers and not items and (_is_plain(thing) or kind != CALL or not operands):
            return None
        if type(thing) is list and numbers:
            operands = self._known_items(thing) or operands
        value = Value(CALL if kind == IN_PLACE else kind, use, list(operands), order=order * numbers)
        if items:
            # Each item stands by itself, so that two results of one call share its arguments and nothing else.
            value.kind, value.parents = VIEW, [] if isinstance(thing, (tuple, list, dict)) else list(operands)
            value.parents += list(self._uses_of(items, use, operands, order))
        return self._remember(thing, value)

    def _remember(self, thing: Any, value: Value) -> Value:
        value.depth = max((use.value.depth for use in value.parents), default=0) + (value.kind in (OPERATOR, CALL))
        if is_numbers(thing):
            with numpy().errstate(all="ignore"):
                _measure(value, thing)
        self.values.append(value)
        if value.kind != CONSTANT:  # equal constants are one object, but have nothing in common
            try:
                self._known[id(thing)] = weakref.ref(thing), value
            except TypeError:
                self._known[id(thing)] = (lambda: thing), value
        return value

    def _uses_of(self, items: list[Any], whole: Use, operands: list[Use], order: int) -> Iterator[Use]:
        for item in items:
            use = Use(whole.site, whole.count, whole.time)
            value = self.value_of(item) or self._add(item, use, operands, order)
            if value:
                use.value = value
                yield use
