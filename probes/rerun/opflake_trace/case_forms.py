"""The op case that computes the same as a call, where opflake has the op."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Callable, Dict

from . import quantized
from .calls import OpCall, Tensor, torch

Named = Dict[str, Any]  # a call's arguments


@dataclass
class Cut:
    """Along these axes of these tensors, "actual" among them, a part of the case is a case too."""

    axes: dict[str, int]
    unit: int = 1  # elements that belong together
    counted_by: str = ""  # the attribute that holds the number of units


@dataclass
class Form:
    op: str
    inputs: Named
    attrs: Named = field(default_factory=dict)
    cuts: list[Cut] = field(default_factory=list)
    post_ops: list[Named] = field(default_factory=list)


def _along(axis: int, *names: str) -> Cut:
    return Cut({name: axis for name in ("actual", *names)})


def _beside(source: Tensor, axes: Any, *names: str) -> list[Cut]:
    """Every axis but those that the op works along."""
    used = {axis % max(1, source.dim()) for axis in axes}
    return [_along(axis, "src", *names) for axis in range(source.dim()) if axis not in used]


def _each(value: Any, count: int) -> list[int]:
    return list(value) * count if len(value) == 1 else list(value)


_UNARY = {name: name for name in "abs cos erf exp log mish neg reciprocal relu rsqrt sigmoid sin sqrt tanh".split()}
_UNARY.update(gelu="gelu", silu="swish", hardswish="hard_swish", leaky_relu="leaky_relu")
_BINARY = {"add": "add", "sub": "sub", "mul": "mul", "div": "div", "maximum": "max", "minimum": "min"}
_REDUCTIONS = {"sum": "reduce_sum", "mean": "reduce_mean", "amax": "reduce_max", "amin": "reduce_min"}


def _unary(name: str, given: Named) -> Form | None:
    forward = name.replace("_backward", "")
    attrs = {"approximate": given.get("approximate"), "alpha": given.get("negative_slope")}
    if "self" not in given or given.get("self_is_result"):
        return None
    return Form(_UNARY[forward] + name[len(forward):], {"src": given["self"], "diff_dst": given.get("grad_output")},
                attrs, _beside(given["self"], [], "diff_dst"))


def _binary(name: str, given: Named) -> Form | None:
    other = given["other"]
    if given.get("alpha", 1) != 1 or given.get("rounding_mode") or not isinstance(other, torch.Tensor):
        return None
    source, other = torch.broadcast_tensors(given["self"], other)
    return Form(_BINARY[name], {"src": source, "other": other}, cuts=_beside(source, [], "other"))


def _reduction(name: str, given: Named) -> Form | None:
    axes = list(given.get("dim") or range(given["self"].dim()))
    keeps = bool(given.get("keepdim"))
    cuts = _beside(given["self"], axes)
    return Form(_REDUCTIONS[name], {"src": given["self"]}, {"axes": axes, "keepdims": int(keeps)},
                cuts if keeps else [Cut({**cut.axes, "actual": at}) for at, cut in enumerate(cuts)])


def _matmul(name: str, given: Named) -> Form | None:
    source, weights = (given[key] for key in (("mat1", "mat2") if name == "addmm" else ("self", "mat2")))
    bias = given["self"] if name == "addmm" else None
    if bias is not None and bias.shape != weights.shape[-1:]:
        return None
    cuts = [_along(0, "src", "weights")] if name == "bmm" else []
    return Form("matmul", {"src": source, "weights": weights, "bias": bias},
                {"alpha": given.get("alpha"), "beta": given.get("beta")},
                [*cuts, _along(-2, "src"), _along(-1, "weights", "bias")])


def _window(given: Named, rank: int) -> Named:
    return {"strides": _each(given["stride"] or given["kernel_size"], rank), "pads": _each(given["padding"], rank) * 2,
            "dilations": _each(given["dilation"], rank) if "dilation" in given else None}


def _conv_cuts(groups: int, *by_channel: str) -> list[Cut]:
    return [_along(0, "src"), *([Cut({"actual": 1, **{name: 0 for name in by_channel}})] if groups == 1 else [])]


def _convolution(name: str, given: Named) -> Form | None:
    rank = given["input"].dim() - 2
    form = Form("conv", {"src": given["input"], "weights": given["weight"], "bias": given["bias"]},
                {**_window(given, rank), "group": given["groups"]}, _conv_cuts(given["groups"], "weights", "bias"))
    if given["transposed"]:
        form.op, form.cuts = "conv_transpose", form.cuts[:1]
        form.attrs["output_padding"] = _each(given["output_padding"], rank)
    return form


def _pool(name: str, given: Named) -> Form | None:
    rank = 3 if "3d" in name else 2
    if given.get("divisor_override") or given["self"].dim() != rank + 2:
        return None
    attrs = {**_window(given, rank), "kernel_shape": _each(given["kernel_size"], rank),
             "ceil_mode": given["ceil_mode"], "count_include_pad": given.get("count_include_pad")}
    return Form("max_pool" if name.startswith("max") else "average_pool", {"src": given["self"]}, attrs,
                [_along(0, "src"), _along(1, "src")])


def _along_an_axis(name: str, given: Named) -> Form | None:
    op = name.lstrip("_").replace("safe_", "").replace("_data", "")
    source = given.get("self", given.get("output"))
    inputs = {"dst": source, "diff_dst": given["grad_output"]} if "output" in given else {"src": source}
    return Form(op, inputs, {"axis": given["dim"]}, _beside(source, [given["dim"]], "dst", "diff_dst"))


def _norm(name: str, given: Named) -> Form | None:
    source = given["input"]
    form = Form(name.replace("native_", ""), {"src": source, "scale": given["weight"], "bias": given["bias"]},
                {"epsilon": given["eps"]})
    channels = Cut({"actual": 1, "src": 1, "scale": 0, "bias": 0, "mean": 0, "var": 0})
    if form.op == "layer_norm":
        form.attrs["axis"] = source.dim() - len(given["normalized_shape"])
        form.cuts = _beside(source, range(form.attrs["axis"], source.dim()))
    elif form.op == "group_norm":
        form.attrs["num_groups"] = given["group"]
        form.cuts = [_along(0, "src"), Cut(channels.axes, given["C"] // given["group"], "num_groups")]
    elif given["training"]:
        form.cuts = [channels]
    else:
        form.inputs.update(mean=given["running_mean"], var=given["running_var"])
        form.cuts = [_along(0, "src"), channels]
    return form


def _attention(name: str, given: Named) -> Form | None:
    query, mask = given["query"], given["attn_mask"]
    mask = mask if mask is None else mask.expand(*query.shape[:-1], given["key"].shape[-2])
    heads = range(2 if query.shape[1] == given["key"].shape[1] else 1)
    return Form("attention", {"src": query, "key": given["key"], "value": given["value"], "attn_mask": mask},
                {"is_causal": given["is_causal"], "scale": given["scale"]},
                [_along(axis, "src", "key", "value", "attn_mask") for axis in heads])


def _resize(name: str, given: Named) -> Form | None:
    scales = [given[key] for key in given if key.startswith("scales")]
    attrs: Named = {"sizes": list(given["output_size"]), "scales": scales if all(scales) else None}
    if "nearest" in name:
        attrs.update(mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    else:
        corners = "align_corners" if given["align_corners"] else "half_pixel"
        attrs.update(mode="cubic" if "cubic" in name else "linear", coordinate_transformation_mode=corners)
    return Form("resize", {"src": given["self"]}, attrs, [_along(0, "src"), _along(1, "src")])


def _embedding_bag(name: str, given: Named) -> Form | None:
    used, index = given["indices"].unique(return_inverse=True)  # a table may be far larger than a case can be
    padding = (used == given["padding_idx"]).nonzero().flatten().tolist()
    return Form("embedding_bag", {"src": given["weight"][used], "index": index, "offsets": given["offsets"],
                                  "per_sample_weights": given["per_sample_weights"]},
                {"mode": ("sum", "mean", "max")[given["mode"]], "include_last_offset": given["include_last_offset"],
                 "padding_idx": padding[0] if padding else None}, [_along(1, "src")])


def _distances(name: str, given: Named) -> Form | None:
    return Form("cdist", {"src": given["x1"], "other": given["x2"]}, {"p": given.get("p")},
                [_along(-2, "src"), Cut({"actual": -1, "other": -2})])


_FORMS: list[tuple[str, Callable[[str, Named], Form | None]]] = [
    (f"({'|'.join(_UNARY)})(_backward)?", _unary),
    ("|".join(_BINARY), _binary),
    ("|".join(_REDUCTIONS), _reduction),
    ("mm|addmm|bmm|_int_mm", _matmul),
    ("convolution", _convolution),
    ("max_pool[23]d_with_indices|avg_pool[23]d", _pool),
    ("_(log_)?softmax(_backward_data)?|_safe_softmax|cumsum", _along_an_axis),
    ("native_(layer|group|batch)_norm", _norm),
    ("_scaled_dot_product_flash_attention_for_cpu", _attention),
    ("upsample_(nearest|linear|bilinear|trilinear|bicubic)[123]d", _resize),
    ("_embedding_bag(_forward_only)?", _embedding_bag),
    ("_euclidean_dist|_cdist_forward", _distances),
]


def _quantized(parts: quantized.Unpacked, output: Tensor) -> Form:
    second = "other" if parts.function in ("add", "mul") else "weights"
    inputs = {"src": parts.source, second: parts.other, "bias": parts.bias}
    for name, tensor in (("src", parts.source), (second, parts.other), ("dst", output)):
        scale, zero = quantized.scales_of(tensor)
        by_channel = isinstance(scale, list)
        inputs[f"{name}_scale"] = torch.tensor(scale, dtype=torch.float32) if by_channel else scale
        inputs[f"{name}_zero_point"] = torch.tensor(zero, dtype=torch.int32) if by_channel else zero
    form = Form(parts.function, inputs, post_ops=[{"op": "relu"}] if parts.relu else [])
    by_output = ("weights", "bias", "weights_scale", "weights_zero_point")
    if parts.function == "linear":
        form.cuts = [*_beside(parts.source, [-1]), Cut({"actual": -1, **{name: 0 for name in by_output}})]
    elif second == "weights":
        form.op, form.cuts = "conv", _conv_cuts(parts.attributes["groups"], *by_output)
        form.attrs = {**_window(parts.attributes, parts.source.dim() - 2), "group": parts.attributes["groups"]}
    elif parts.source.shape == parts.other.shape:
        form.cuts = _beside(parts.source, [], "other")
    return form


def form_of(call: OpCall) -> Form | None:
    """It stands for the call's first output."""
    parts = quantized.unpacked(call)
    if parts:
        return _quantized(parts, call.outputs[0])
    known = (make for pattern, make in _FORMS if call.op.library == "aten" and re.fullmatch(pattern, call.op.base))
    make = next(known, None)
    return make(call.op.base, call.named()) if make else None
