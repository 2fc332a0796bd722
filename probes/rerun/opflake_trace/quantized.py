"""Quantised ops, whose exact result is that of the float op on the values that their integers stand for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from .calls import STEP, OpCall, Tensor, torch

_NAME = re.compile(r"(linear|conv[123]d|add|mul)(_relu)?")
# Sums of integers are exact, so a sound kernel misses the nearest level only at a tie: by this much of one.
_TIE = 0.05


@dataclass
class Unpacked:
    function: str  # "linear", "conv2d", "add"
    relu: bool
    source: Tensor
    other: Tensor  # the weights, or the second operand
    bias: Tensor = None
    attributes: dict[str, Any] = field(default_factory=dict)


def unpacked(call: OpCall) -> Unpacked | None:
    name = _NAME.fullmatch(call.op.base) if call.op.library == "quantized" else None
    if not name:
        return None
    function, source, other = name[1], call.args[0], call.args[1]
    if function in ("add", "mul"):
        return Unpacked(function, bool(name[2]), source, other) if isinstance(other, torch.Tensor) else None
    weights, bias = getattr(torch.ops.quantized, f"{function}_unpack")(other)
    geometry = () if function == "linear" else ("stride", "padding", "dilation", "groups")
    attributes = {name: getattr(other, name)() for name in geometry}
    if function == "conv1d":  # packed as 2-D
        attributes = {name: value if name == "groups" else value[-1:] for name, value in attributes.items()}
    return Unpacked(function, bool(name[2]), source, weights, bias, attributes)


def scales_of(tensor: Tensor) -> tuple[Any, Any]:
    """Its scale and zero point, or lists of them by channel."""
    if tensor.qscheme() in (torch.per_tensor_affine, torch.per_tensor_symmetric):
        return tensor.q_scale(), tensor.q_zero_point()
    return tensor.q_per_channel_scales().tolist(), tensor.q_per_channel_zero_points().tolist()


def _real(tensor: Tensor) -> Tensor:
    scale, zero = (torch.tensor(value, dtype=torch.float64).reshape(-1, *[1] * (tensor.dim() - 1))
                   for value in scales_of(tensor))
    return (tensor.int_repr().double() - zero) * scale


def _exact_levels(call: OpCall) -> tuple[Tensor, float]:
    """The output's integers before they are rounded, and how far a sound kernel may be from them past that."""
    output, parts = call.outputs[0], unpacked(call)
    scale, slack = output.q_scale(), _TIE
    if call.op.base == "quantize_per_tensor":
        real = call.args[0].double()
    elif not parts:
        raise TypeError("it has no reference")
    elif parts.function in ("add", "mul"):
        real = getattr(torch, parts.function)(_real(parts.source), _real(parts.other))
    else:
        bias = None if parts.bias is None else parts.bias.double()
        real = getattr(torch.nn.functional, parts.function)(_real(parts.source), _real(parts.other), bias,
                                                            **parts.attributes)
        # Some engines round the bias to the unit of the sum.
        slack += parts.source.q_scale() * float(torch.tensor(scales_of(parts.other)[0]).max()) / scale / 2
    if parts and parts.relu:
        real = real.relu()
    limits = torch.iinfo(output.int_repr().dtype)
    return (real / scale + output.q_zero_point()).clamp(limits.min, limits.max), slack


def _exact_dynamic(call: OpCall) -> tuple[Tensor, float]:
    """A linear layer that quantises its own input, where one tie moves a sum by one level of that times a weight."""
    source, (weights, bias) = call.args[0], torch.ops.quantized.linear_unpack(call.args[1])
    scale, zero = torch._choose_qparams_per_tensor(source, bool(call.named()["reduce_range"]))
    exact = torch.nn.functional.linear(_real(torch.quantize_per_tensor(source, scale, zero, torch.quint8)),
                                       _real(weights), None if bias is None else bias.double())
    return exact.relu() if "relu" in call.op.base else exact, scale * float(_real(weights).abs().max())


def _exact(call: OpCall) -> tuple[Tensor, float, float]:
    """The output's exact elements, what rounding them adds, and the floor past that."""
    if call.op.base == "_int_mm":
        return call.args[0].double() @ call.args[1].double(), 0, _TIE
    if call.op.base in ("linear_dynamic", "linear_relu_dynamic"):
        exact, floor = _exact_dynamic(call)
        return exact, float(exact.abs().max()) * STEP[torch.float32], floor
    levels, floor = _exact_levels(call)
    return levels, 0.5, floor


def is_quantized(call: OpCall) -> bool:
    return bool(call.outputs) and (
        call.op.library == "quantized" or call.op.base == "_int_mm" or call.outputs[0].is_quantized)


def elements_of(tensor: Tensor) -> Tensor:
    return tensor.int_repr() if tensor.is_quantized else tensor


def floors(call: OpCall) -> float:
    exact, rounding, floor = _exact(call)
    return max(0.0, float((elements_of(call.outputs[0]) - exact).abs().max()) - rounding) / floor


def exact_output(call: OpCall) -> Tensor:
    output, exact = call.outputs[0], _exact(call)[0]
    if not output.is_quantized:
        return exact
    levels = exact.round().to(output.int_repr().dtype)
    return torch._make_per_tensor_quantized_tensor(levels, output.q_scale(), output.q_zero_point())
