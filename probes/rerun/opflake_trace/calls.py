"""PyTorch's ops as its dispatcher sees them, forward and backward."""

from __future__ import annotations

import contextlib
import functools
import importlib
import re
from dataclasses import dataclass, field
from typing import Any, Callable, Iterable

torch: Any = importlib.import_module("torch")
Tensor = Any
_DispatchMode: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode

# The types that have a wider one, and the distance from 1 to their next number.
STEP = {torch.float32: 2.0**-23, torch.complex64: 2.0**-23, torch.float16: 2.0**-10, torch.bfloat16: 2.0**-7}
_OWN_LIBRARIES = ("aten", "quantized", "prims", "mkldnn", "onednn", "mkl", "profiler", "c10d", "_c10d_functional")
_MAKES_DATA = re.compile(r"aten\.(new_.*|.*_like|empty.*|fill_|zero_|set_|resize_.*|lift_fresh.*)")
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


def tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif type(value) in (list, tuple) and value and type(value[0]) is not int:
            found += tensors_in(value)
    return found


def storage_of(tensor: Tensor) -> int:
    """Equal for a tensor and its views."""
    return int(torch._C._storage_address(tensor)) if torch._C._has_storage(tensor) else id(tensor)


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) not in (list, tuple):
        return change(value)
    return [mapped(item, change) if type(item) in (list, tuple) else change(item) for item in value]


def copied(value: Any) -> Any:
    return mapped(value, lambda item: item.clone() if isinstance(item, torch.Tensor) else item)


class Op:
    """What an overload's schema tells."""

    def __init__(self, function: Any) -> None:
        schema, tags = function._schema, function.tags
        self.function = function
        self.name: str = schema.name.replace("::", ".")
        self.library, _, own_name = self.name.partition(".")
        self.base = own_name.rstrip("_")  # the same in place and out of place
        self.parameters = schema.arguments
        self.is_custom = self.library not in _OWN_LIBRARIES
        self.is_pointwise = torch.Tag.pointwise in tags
        # Attention has the tag for a dropout that its CPU kernel refuses.
        draws = torch.Tag.nondeterministic_seeded in tags and "attention" not in own_name and "rnn" not in own_name
        self.makes_data = draws or bool(_MAKES_DATA.fullmatch(self.name))
        self.is_view = not self.makes_data and (
            function.is_view or torch.Tag.inplace_view in tags or own_name in ("_unsafe_view", "unsafe_split"))
        # Batch norm updates its statistics without saying so.
        updates = ("running_mean", "running_var") if own_name == "native_batch_norm" else ()
        self.written = [(position, parameter.name) for position, parameter in enumerate(self.parameters)
                        if parameter.name in updates or (parameter.alias_info and parameter.alias_info.is_write)]
        has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, function.name())
        # In inference mode these arrive whole; elsewhere autograd has already taken them apart.
        self.is_composite = self.library == "aten" and has_kernel(_COMPOSITE) and not has_kernel("CPU")

    def outputs(self, result: Any, args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
        """What it returned, and then what else it wrote to."""
        outputs = tensors_in((result,))
        if self.written:
            outputs += [tensor for tensor in self._written_in(args, kwargs) if all(tensor is not o for o in outputs)]
        return outputs

    def with_written_copied(self, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Another argument may share its memory with one that is written to."""
        if not self.written:
            return args, kwargs
        written = {storage_of(tensor) for tensor in self._written_in(args, kwargs)}

        def change(value: Any) -> Any:
            return value.clone() if isinstance(value, torch.Tensor) and storage_of(value) in written else value

        return mapped(args, change), {name: mapped(value, change) for name, value in kwargs.items()}

    def _written_in(self, args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
        return tensors_in(args[at] if at < len(args) else kwargs.get(name) for at, name in self.written)


@dataclass
class OpCall:
    """One call of an op, with its arguments as they were before it."""

    op: Op
    args: Any
    kwargs: dict[str, Any]
    index: int = 0
    outputs: list[Tensor] = field(default_factory=list)
    operands: list[Tensor] = field(default_factory=list)  # the test's own tensors, which it may have overwritten
    makes_data: bool = False  # its result does not follow from its arguments

    def inputs(self) -> list[Tensor]:
        return tensors_in((*self.args, *self.kwargs.values()))

    def named(self) -> dict[str, Any]:
        given = {**{parameter.name: value for parameter, value in zip(self.op.parameters, self.args)}, **self.kwargs}
        return {parameter.name: given.get(parameter.name, parameter.default_value) for parameter in self.op.parameters}

    def again(self) -> list[Tensor]:
        args, kwargs = self.op.with_written_copied(self.args, self.kwargs)
        return self.op.outputs(self.op.function(*args, **kwargs), args, kwargs)

    def kept(self) -> OpCall:
        """A copy that later ops cannot change."""
        kwargs = {name: copied(value) for name, value in self.kwargs.items()}
        return OpCall(self.op, copied(self.args), kwargs, self.index, copied(self.outputs))


@functools.lru_cache(maxsize=None)
def op_of(function: Any) -> Op | None:
    """None for control flow and the like, which the dispatcher does not know."""
    with contextlib.suppress(AttributeError, RuntimeError):
        return Op(function)
    return None


class Mode(_DispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first op imports the compiler, which takes seconds


class OpWatcher(Mode):
    """Sees each op that is more than a view, after it has run. Ops have the same index in each run of a test."""

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.unchecked: set[str] = set()

    def wants(self, op: Op, index: int) -> bool:
        return True

    def visit(self, call: OpCall) -> None:
        raise NotImplementedError

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        op, kwargs = op_of(function), kwargs or {}
        if op and op.is_composite and torch.is_inference_mode_enabled():
            with self:
                return function._op_dk(_COMPOSITE, *args, **kwargs)
        if not op or op.is_view:
            return function(*args, **kwargs)
        self.count += 1
        if not self.wants(op, self.count):
            return function(*args, **kwargs)
        before = (args, kwargs) if op.makes_data else op.with_written_copied(args, kwargs)
        generator = torch.get_rng_state() if op.is_custom else None
        result = function(*args, **kwargs)
        try:
            drew = generator is not None and not torch.equal(generator, torch.get_rng_state())
            self.visit(OpCall(op, *before, self.count, op.outputs(result, args, kwargs),
                              tensors_in((*args, *kwargs.values())), op.makes_data or drew))
        except Exception:  # a sparse tensor, a kernel without float64: the test goes on as it would have
            self.unchecked.add(op.name)
        return result
