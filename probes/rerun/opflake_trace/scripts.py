"""Writes a standalone program that shows a call's fault, on made-up inputs. It is given only if it does show it."""

from __future__ import annotations

import functools
import itertools
import sys
from typing import Any, Callable, Iterator

from . import quantized
from .calls import STEP, OpCall, Tensor, torch
from .describe import layout_of
from .floors import own_error
from .races import varies
from .survey import WORTH_REPAIR

_MOST_LITERALS = 64
Maker = Callable[[Tensor], str]  # of an expression for values that are like a tensor's


def _number(value: float, digits: int = 3) -> str:
    return f"{value:.{digits}g}" if abs(value) < float("inf") else f'float("{value}")'


def _integers(tensor: Tensor) -> str:
    if tensor.dtype is torch.bool:
        return f"torch.rand({list(tensor.shape)}) < {tensor.double().mean():.2g}"
    return f"torch.randint({tensor.min()}, {int(tensor.max()) + 1}, {list(tensor.shape)}, dtype={tensor.dtype})"


def _normal(tensor: Tensor) -> str:
    # By the middle of the values, so that an outlier does not set the scale.
    values = tensor.flatten()[::tensor.numel() // 10_000 * 2 + 1].double().nan_to_num(0, 0, 0).sort().values
    low, middle, high = (float(values[int(share * (len(values) - 1))]) for share in (0.16, 0.5, 0.84))
    deviation = (high - low) / 2
    if not deviation:
        return f"torch.full({list(tensor.shape)}, {middle!r})"
    shift = f" + {_number(middle)}" if abs(middle) > deviation / 4 else ""
    return f"torch.randn({list(tensor.shape)}) * {_number(deviation)}{shift}"


def _uniform(tensor: Tensor) -> str:
    return f"torch.empty({list(tensor.shape)}).uniform_({_number(float(tensor.min()))}, {_number(float(tensor.max()))})"


def _with_outlier(tensor: Tensor) -> str:
    at = int(tensor.abs().flatten().argmax())
    return f"({_normal(tensor)}).put_(torch.tensor({at}), torch.tensor({_number(float(tensor.flatten()[at]))}))"


def _literal(tensor: Tensor) -> str:
    if tensor.numel() > _MOST_LITERALS:
        return _normal(tensor)
    values = ", ".join(_number(value, 9) for value in tensor.flatten().tolist())
    return f"torch.tensor([{values}]).reshape({list(tensor.shape)})"


def _expression(tensor: Tensor, make: Maker) -> str:
    if tensor.is_quantized:
        scale, zero = quantized.scales_of(tensor)
        levels = _integers(tensor.int_repr())
        if isinstance(scale, list):
            scale, zero = max(scale), 0
        return f"torch._make_per_tensor_quantized_tensor({levels}, {_number(scale, 6)}, {zero})"
    text = make(tensor) if tensor.is_floating_point() else _integers(tensor)
    if tensor.is_floating_point() and tensor.dtype is not torch.float32:
        text = f"({text}).to({tensor.dtype})"
    layout = layout_of(tensor)
    if layout.startswith("channels_last"):
        return f"({text}).contiguous(memory_format=torch.{layout})"
    if layout != "contiguous" and 0 not in tensor.stride():
        return f"torch.empty_strided({list(tensor.shape)}, {list(tensor.stride())}, dtype={tensor.dtype}).copy_({text})"
    return text


def _imports(call: OpCall) -> list[str]:
    if not call.op.is_custom:
        return ["import torch"]
    defined = getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}).get(call.op.function.name())
    module = getattr(getattr(defined, "_init_fn", None), "__module__", "")
    return ["import torch", f"import {module}  # defines {call.op.name}" if module else f"# Load {call.op.name} here."]


def _float_script(call: OpCall, make: Maker, output: int, race: bool) -> tuple[list[str], OpCall]:
    lines, made = ["torch.manual_seed(0)"], {"torch": torch}
    written = [name for _, name in call.op.written]

    def argument(name: str, value: Any) -> str:
        if type(value) in (list, tuple):
            return "[" + ", ".join(argument(f"{name}{at}", item) for at, item in enumerate(value)) + "]"
        if not isinstance(value, torch.Tensor):
            return f'torch.device("{value}")' if isinstance(value, torch.device) else repr(value)
        variable = "x" if name in ("self", "input") else name
        lines.append(f"{variable} = {_expression(value, make)}")
        copy = ".clone()" if name in written else ""
        return f"cast({variable}){copy}" if value.dtype in STEP and not race else variable + copy

    given = [argument(parameter.name, value) for parameter, value in zip(call.op.parameters, call.args)]
    given += [f"{name}={argument(name, value)}" for name, value in call.kwargs.items()]
    returns = len(call.op.function._schema.returns)
    if output >= returns:
        raise TypeError("its result is not returned")
    text = f"torch.ops.{call.op.function}({', '.join(given)})" + (f"[{output}]" if returns > 1 else "")
    exec("\n".join(lines), made)
    args, kwargs = eval(f"(lambda *args, **kwargs: (args, kwargs))({', '.join(given)})", {**made, "cast": lambda x: x})
    if race:
        lines += [f"results = [{text} for _ in range(50)]",
                  'print(sum(not torch.equal(results[0], result) for result in results), "of 50 differ")']
        lines.insert(0, f"torch.set_num_threads({torch.get_num_threads()})")
    else:
        lines += ["", "def run(cast):", f"    return {text}", "",
                  "got, want = run(lambda t: t), run(torch.Tensor.double)",
                  'print("greatest error:", (got - want).abs().max().item())',
                  'print("one step of its type:", want.abs().max().item() * torch.finfo(got.dtype).eps)']
    return lines, OpCall(call.op, args, kwargs)


def _quantized_script(call: OpCall, parts: quantized.Unpacked) -> tuple[list[str], OpCall]:
    output, made = call.outputs[0], {"torch": torch}
    geometry = "".join(f", {value}" for value in parts.attributes.values())
    lines = ["torch.manual_seed(0)", f'torch.backends.quantized.engine = "{torch.backends.quantized.engine}"',
             f"x = {_expression(parts.source, _normal)}", f"w = {_expression(parts.other, _normal)}",
             f"packed = torch.ops.quantized.{parts.function}_prepack(w, None{geometry})"]
    exec("\n".join(lines), made)
    scale, zero = float(_number(output.q_scale(), 6)), output.q_zero_point()
    exact = f"torch.nn.functional.{parts.function}(x.dequantize(), w.dequantize(), None{geometry})"
    lines += [f"got = torch.ops.{call.op.function}(x, packed, {scale}, {zero})",
              f"want = torch.quantize_per_tensor({exact}{'.relu()' * parts.relu}, {scale}, {zero}, got.dtype)",
              'print("levels off:", (got.int_repr().int() - want.int_repr()).abs().max().item(), "; 1 is sound")']
    return lines, OpCall(call.op, (made["x"], made["packed"], scale, zero), {})


def _drafts(call: OpCall, race: bool, with_values: bool) -> Iterator[Callable[[], tuple[list[str], OpCall]]]:
    parts = quantized.unpacked(call)
    if parts:
        yield functools.partial(_quantized_script, call, parts)
    if quantized.is_quantized(call):
        return
    output = 0 if race else own_error(call, WORTH_REPAIR).output
    if call.op.base.endswith("backward") and "output_mask" in call.named():  # it returns None for the rest
        output = [at for at, wanted in enumerate(call.named()["output_mask"]) if wanted][output]
    for make in itertools.chain((_normal, _uniform), (_with_outlier, _literal) if with_values else ()):
        yield functools.partial(_float_script, call, make, output, race)


def script_for(call: OpCall, race: bool, with_values: bool) -> str:
    """Without `with_values` it holds no element of the test's tensors, only their range or middle."""
    for draft in _drafts(call, race, with_values):
        try:
            lines, trial = draft()
            trial.outputs, trial.operands = trial.again(), trial.inputs()
            if varies(trial) if race else own_error(trial, WORTH_REPAIR).floors > 2 * WORTH_REPAIR:
                return "\n".join([*_imports(call), "", *lines]) + "\n"
        except Exception:  # made-up inputs may be out of the op's domain
            continue
    return ""
