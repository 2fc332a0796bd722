"""Changes a test's floating-point data as it is made, or the type that it computes in."""

from __future__ import annotations

import gc
import sys
import weakref
from types import CodeType, FrameType, FunctionType
from typing import Any, Callable

from . import user_code
from .comparisons import quietly
from .tensors import STEP, float_type, is_array, is_torch, numpy

# A loop over scalars makes no new arrays, and tracing it would take minutes.
_MOST_EVENTS_IN_A_FRAME = 2_000
_MOST_EVENTS = 50_000


class Perturber:
    """Scales each element of each array that the user's code holds, once, by 1 + size or 1 - size.

    The signs depend on `run` alone, so a negative size gives the mirror image. An array of a coarser type than
    `dtype` stays as it is: a detour through such a type is a loss that the test did not ask for.
    """

    def __init__(self, dtype: str, size: float, run: int) -> None:
        self._step, self._size = STEP[dtype], size
        self._signs = numpy().random.default_rng(run)
        self._done: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._done_lists: dict[int, object] = {}

    def visit(self, value: Any) -> None:
        if type(value) is list and value and type(value[0]) is float and id(value) not in self._done_lists:
            self._done_lists[id(value)] = value
            value[:] = [item * factor if type(item) is float else item
                        for item, factor in zip(value, self._factors(len(value)).tolist())]
        elif type(value) in (tuple, list, dict) and len(value) <= 16:
            for item in value.values() if type(value) is dict else value:
                if is_array(item):
                    self._visit_array(item)
        elif is_array(value):
            self._visit_array(value)

    def _factors(self, shape: Any) -> Any:
        return 1 + self._size * (2.0 * self._signs.integers(0, 2, shape, dtype="i1") - 1)

    def _visit_array(self, array: Any) -> None:
        base = "_base" if is_torch(array) else "base"
        while is_array(getattr(array, base, None)):
            array = getattr(array, base)
        if id(array) in self._done:
            return
        self._done[id(array)] = array
        if STEP.get(float_type(array), 1) > self._step:
            return
        with quietly():
            factors = self._factors(tuple(array.shape))
            if not is_torch(array):
                array[...] = array * factors
            elif float_type(array) == "bf16":
                array.data.copy_(array.data.double() * sys.modules["torch"].as_tensor(factors))
            else:
                shared = array.detach().numpy()
                shared[...] = shared * factors


def trace(visit: Callable[[Any], None] | None, on_line: Callable[[FrameType], None] | None) -> None:
    """Shows `visit` the values in the user's frames before each of their lines runs, and what they return."""
    events = 0

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if not user_code.is_users(frame.f_code.co_filename) or not (on_line or events < _MOST_EVENTS):
            return None
        frame_events = 0

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal events, frame_events
            if visit and (event == "return" or frame_events < _MOST_EVENTS_IN_A_FRAME) and events < _MOST_EVENTS:
                events, frame_events = events + 1, frame_events + 1
                named = [frame.f_globals.get(name) for name in frame.f_code.co_names] if frame_events == 1 else []
                for value in (*named, *frame.f_locals.values(), argument):
                    visit(value)
            elif not on_line:
                frame.f_trace_lines = False
            if on_line and event == "line":
                on_line(frame)
            return on_event

        return on_event

    sys.settrace(on_call)


_WIDER = {"float32": "float64", "single": "double", "complex64": "complex128", "f4": "f8"}


def _widened_value(value: Any) -> Any:
    np = numpy()
    if isinstance(value, CodeType):
        return value.replace(co_names=tuple(_WIDER.get(name, name) for name in value.co_names),
                             co_consts=tuple(map(_widened_value, value.co_consts)))
    if isinstance(value, str):
        return _WIDER.get(value, value)
    if is_array(value) and float_type(value) == "f32":
        return value.double() if is_torch(value) else value.astype(np.result_type(value, np.float64))
    torch: Any = sys.modules.get("torch")
    if torch and value is torch.float32:
        return torch.float64
    return np.float64 if value is np.float32 or value is np.dtype("f4") else value


def widen(parameters: dict[str, Any]) -> None:
    """Rewrites the user's functions to compute in float64 wherever they name float32."""
    namespaces = {id(parameters): parameters}
    gc.unfreeze()
    for function in gc.get_objects():
        if type(function) is FunctionType and user_code.is_users(function.__code__.co_filename):
            function.__code__ = _widened_value(function.__code__)
            function.__defaults__ = function.__defaults__ and tuple(map(_widened_value, function.__defaults__))
            for namespace in (function.__globals__, function.__kwdefaults__ or {}):
                namespaces[id(namespace)] = namespace
    for namespace in namespaces.values():
        namespace.update({name: _widened_value(value) for name, value in namespace.items()})
        namespace.update({_WIDER[name]: namespace[name] for name in _WIDER if name in namespace
                          and _WIDER[name] not in namespace})
    torch: Any = sys.modules.get("torch")
    if torch:
        torch.set_default_dtype(torch.float64)
        torch.Tensor.float, torch.float = torch.Tensor.double, torch.float64
