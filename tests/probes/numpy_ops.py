"""The ops written again in NumPy, from ONNX's definitions, and a way to have opflake judge an output."""

import base64
import io
import json
import math
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

OPFLAKE = os.environ.get("OPFLAKE", str(Path(__file__).parents[2] / "build/bin/opflake"))
TYPES = {"f64": np.float64, "f32": np.float32, "bf16": np.float32, "f16": np.float16,
         "s32": np.int32, "s8": np.int8, "u8": np.uint8}


def rounded(x, dtype):
    if dtype[0] in "su":
        return np.clip(np.rint(x), np.iinfo(TYPES[dtype]).min, np.iinfo(TYPES[dtype]).max).astype(TYPES[dtype])
    x = np.array(x, TYPES[dtype])
    if dtype != "bf16":
        return x
    bits = x.reshape(-1).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype(np.uint32).view(np.float32).reshape(x.shape)


def tensor(x, dtype):
    file = io.BytesIO()
    np.save(file, rounded(x, dtype))
    return {"dtype": dtype, "npy": base64.b64encode(file.getvalue()).decode()}


def replay(cases, *options):
    """The finding for each case, from one run of `opflake replay`."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.json") for i in range(len(cases))]
        for path, case in zip(paths, cases):
            path.write_text(json.dumps({"opcase": 1, **case}))
        done = subprocess.run([OPFLAKE, "replay", "--json", *paths, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["findings"]


def erf(x):
    return np.vectorize(math.erf, otypes=[x.dtype])(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(src, axis=-1):
    terms = np.exp(src - src.max(axis, keepdims=True))
    return terms / terms.sum(axis, keepdims=True)


def channels(x, like):
    return np.reshape(x, (-1,) + (1,) * (like.ndim - 2))


def taps(size, kernel_shape, strides, dilations):
    """For each tap of a window, the slices of a padded input that it reads."""
    outputs = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in zip(size, kernel_shape, strides, dilations)]
    for tap in np.ndindex(*kernel_shape):
        yield tap, (..., *(slice(t * d, t * d + (o - 1) * s + 1, s)
                           for t, d, s, o in zip(tap, dilations, strides, outputs)))


def padded(x, pads, fill=0):
    rank = x.ndim - 2
    return np.pad(x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:])], constant_values=fill)


def conv(src, weights, bias=0, group=1, pads=None, strides=None, dilations=None, auto_pad=None):
    rank, kernel = src.ndim - 2, weights.shape[2:]
    strides, dilations = strides or [1] * rank, dilations or [1] * rank
    if auto_pad:
        total = [max(0, (-(-n // s) - 1) * s + k - n) for n, s, k in zip(src.shape[2:], strides, kernel)]
        halves = [t // 2 for t in total], [t - t // 2 for t in total]
        pads = sum(halves if auto_pad == "SAME_UPPER" else halves[::-1], [])
    x = padded(src, pads or [0] * 2 * rank)
    parts = [sum(np.einsum("nc...,mc->nm...", part[at], filters[(..., *tap)])
                 for tap, at in taps(x.shape[2:], kernel, strides, dilations))
             for part, filters in zip(np.split(x, group, 1), np.split(weights, group))]
    return np.concatenate(parts, 1) + channels(np.array(bias, src.dtype), src)


def conv_transpose(src, weights, bias=0, group=1, pads=(0,) * 4, strides=(1, 1), dilations=(1, 1),
                   output_padding=(0, 0)):
    size = [(n - 1) * s + (k - 1) * d + 1 for n, s, k, d in zip(src.shape[2:], strides, weights.shape[2:], dilations)]
    out = np.zeros((len(src), weights.shape[1] * group, *size), src.dtype)
    for part, filters, into in zip(np.split(src, group, 1), np.split(weights, group), np.split(out, group, 1)):
        for tap, at in taps(size, weights.shape[2:], strides, dilations):
            into[at] += np.einsum("nc...,cm->nm...", part, filters[(..., *tap)])
    out = padded(out, [0, 0, *output_padding])
    out = out[..., pads[0]:out.shape[2] - pads[2], pads[1]:out.shape[3] - pads[3]]
    return out + channels(np.array(bias, src.dtype), src)


def pool(combine, fill):
    def op(src, kernel_shape, pads=None, strides=None, dilations=None, ceil_mode=0, count_include_pad=0):
        rank = len(kernel_shape)
        strides, dilations = strides or [1] * rank, dilations or [1] * rank
        x = padded(src, pads or [0] * 2 * rank, 0 if count_include_pad else fill)
        if ceil_mode:
            x = padded(x, [0] * rank + [(k - n) % s for n, k, s in zip(x.shape[2:], kernel_shape, strides)], fill)
        return combine([x[at] for _, at in taps(x.shape[2:], kernel_shape, strides, dilations)], axis=0)
    return op


def layer_norm(src, scale=1, bias=0, axis=-1, epsilon=1e-5, ddof=0):
    axes = tuple(range(axis % src.ndim, src.ndim))
    variance = src.var(axes, keepdims=True, ddof=ddof)
    return (src - src.mean(axes, keepdims=True)) / np.sqrt(variance + epsilon) * scale + bias


def batch_norm(src, scale=1, bias=0, mean=None, var=None, epsilon=1e-5, training_mode=0, ddof=0):
    if mean is None or training_mode:
        axes = (0, *range(2, src.ndim))
        mean, var = src.mean(axes), src.var(axes, ddof=ddof)
    scale, bias, mean, var = (channels(np.array(x, src.dtype), src) for x in (scale, bias, mean, var))
    return (src - mean) / np.sqrt(var + epsilon) * scale + bias


def group_norm(src, num_groups, scale=1, bias=0, epsilon=1e-5, ddof=0):
    normal = layer_norm(src.reshape(len(src), num_groups, -1), epsilon=epsilon, ddof=ddof).reshape(src.shape)
    return normal * channels(np.array(scale, src.dtype), src) + channels(np.array(bias, src.dtype), src)


def rms_norm(src, scale=1, axis=-1, epsilon=1e-5):
    return src / np.sqrt((src * src).mean(tuple(range(axis % src.ndim, src.ndim)), keepdims=True) + epsilon) * scale


def attention(src, key, value, attn_mask=0, is_causal=0, scale=None, softcap=0, q_num_heads=None, kv_num_heads=None):
    if q_num_heads:
        apart = (x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)
                 for x, heads in ((src, q_num_heads), (key, kv_num_heads), (value, kv_num_heads)))
        return attention(*apart, attn_mask, is_causal, scale, softcap).swapaxes(1, 2).reshape(*src.shape[:2], -1)
    if src.ndim > 2:
        key, value = (np.repeat(x, src.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = src @ key.swapaxes(-1, -2) * (scale or 1 / np.sqrt(src.dtype.type(src.shape[-1])))
    scores = (softcap * np.tanh(scores / softcap) if softcap else scores) + attn_mask
    return softmax(np.where(np.tri(*scores.shape[-2:]), scores, -np.inf) if is_causal else scores) @ value


def cumsum(src, axis, exclusive=0, reverse=0):
    if reverse:
        return np.flip(cumsum(np.flip(src, axis), axis, exclusive), axis)
    return np.cumsum(src, axis) - (src if exclusive else 0)


def resize(src, sizes=None, scales=None, mode="nearest", coordinate_transformation_mode="half_pixel",
           nearest_mode="round_prefer_floor", antialias=0, exclude_outside=0, cubic_coeff_a=-0.75):
    """One axis at a time, by a matrix of weights over the axis and a wide margin."""
    for axis, wanted in enumerate(sizes or scales, -len(sizes or scales)):
        size = src.shape[axis]
        count = wanted if sizes else math.floor(size * wanted)
        step, samples = np.longdouble(size) / count if sizes else 1 / np.longdouble(wanted), np.arange(count)[:, None]
        at = {"half_pixel": (samples + 0.5) * step - 0.5, "asymmetric": samples * step,
              "align_corners": samples * np.longdouble(size - 1) / max(1, count - 1)}[coordinate_transformation_mode]
        places = np.arange(-4 * size, 5 * size)
        x, a = np.abs(places - at) / (max(1, step) if antialias else 1), cubic_coeff_a
        nearest = {"floor": np.floor(at), "ceil": np.ceil(at), "round_prefer_floor": np.ceil(at - 0.5),
                   "round_prefer_ceil": np.floor(at + 0.5)}[nearest_mode]
        weights = {"nearest": places == nearest, "linear": np.maximum(0, 1 - x),
                   "cubic": np.where(x < 1, (a + 2) * x ** 3 - (a + 3) * x ** 2 + 1,
                                     (x < 2) * a * (x ** 3 - 5 * x ** 2 + 8 * x - 4))}[mode]
        weights = weights * (((places >= 0) & (places < size)) | (not exclude_outside))
        edged = np.take(np.moveaxis(src, axis, -1), places, -1, mode="clip")
        src = np.moveaxis(edged @ (weights / weights.sum(1, keepdims=True)).T, -1, axis)
    return src


def embedding_bag(src, index, offsets=None, per_sample_weights=None, mode="mean", include_last_offset=0,
                  padding_idx=-1):
    rows = src[index] if per_sample_weights is None else src[index] * per_sample_weights[..., None]
    if offsets is not None:
        rows, index = (np.split(x, offsets[1:])[:-1 if include_last_offset else None] for x in (rows, index))
    bags = [bag[places != padding_idx] for bag, places in zip(rows, index)]
    return np.stack([getattr(np, mode)(bag, 0) if len(bag) else 0 * src[0] for bag in bags])


def length(differences, p):
    sizes = np.abs(differences)
    return sizes.max(-1) if p == "inf" else (sizes > 0).sum(-1) if p == 0 else (sizes ** p).sum(-1) ** (1 / p)


def lrn(src, size, alpha=1e-4, beta=0.75, bias=1):
    sums = [(src[:, max(0, c - (size - 1) // 2):c + size // 2 + 1] ** 2).sum(1) for c in range(src.shape[1])]
    return src / (bias + alpha / size * np.stack(sums, 1)) ** beta


def gelu(src, approximate="none"):
    if approximate == "tanh":
        return 0.5 * src * (1 + np.tanh(math.sqrt(2 / math.pi) * (src + 0.044715 * src ** 3)))
    return 0.5 * src * (1 + erf(src / math.sqrt(2)))


def scatter_add(src, index, size):
    out = np.zeros((size, *src.shape[1:]), src.dtype)
    np.add.at(out, (index, *np.indices(index.shape)[1:]), src)
    return out


def reduction(function):
    return lambda src, axes=None, keepdims=1: function(src, axis=axes and tuple(axes), keepdims=bool(keepdims))


def along(x, like, axis):
    return np.reshape(x, (-1,) + (1,) * (like.ndim - 1 - axis))


OPS = {
    "matmul": lambda src, weights, bias=0, transA=0, transB=0, alpha=1, beta=1:
        alpha * ((src.T if transA else src) @ (weights.T if transB else weights)) + beta * bias,
    "conv": conv, "conv_transpose": conv_transpose,
    "max_pool": pool(np.max, -np.inf), "average_pool": pool(np.nanmean, np.nan),
    "softmax": softmax, "log_softmax": lambda src, axis=-1: np.log(softmax(src, axis)),
    "layer_norm": layer_norm, "batch_norm": batch_norm, "lrn": lrn, "gelu": gelu,
    "abs": lambda src: np.abs(src), "cos": lambda src: np.cos(src), "sin": lambda src: np.sin(src),
    "clip": lambda src, min=-np.inf, max=np.inf: np.clip(src, min, max),
    "elu": lambda src, alpha=1: np.where(src > 0, src, alpha * np.expm1(src)),
    "selu": lambda src: 1.05070102214813232421875 * OPS["elu"](src, 1.67326319217681884765625),
    "erf": lambda src: erf(src), "exp": lambda src: np.exp(src), "log": lambda src: np.log(src),
    "hard_sigmoid": lambda src, alpha=0.2, beta=0.5: np.clip(alpha * src + beta, 0, 1),
    "hard_swish": lambda src: src * np.clip(src / 6 + 0.5, 0, 1),
    "leaky_relu": lambda src, alpha=0.01: np.where(src > 0, src, alpha * src),
    "mish": lambda src: src * np.tanh(np.log1p(np.exp(src))), "neg": lambda src: -src,
    "pow": lambda src, exponent: src ** exponent, "reciprocal": lambda src: 1 / src,
    "relu": lambda src: np.maximum(src, 0), "rsqrt": lambda src: src ** -0.5, "sigmoid": lambda src: sigmoid(src),
    "softplus": lambda src: np.log1p(np.exp(src)), "sqrt": lambda src: np.sqrt(src), "square": lambda src: src * src,
    "swish": lambda src, alpha=1: src * sigmoid(alpha * src), "tanh": lambda src: np.tanh(src),
    "add": lambda src, other: src + other, "sub": lambda src, other: src - other,
    "mul": lambda src, other: src * other, "div": lambda src, other: src / other,
    "max": lambda src, other: np.maximum(src, other), "min": lambda src, other: np.minimum(src, other),
    "prelu": lambda src, other: np.where(src > 0, src, other * src), "tensor_pow": lambda src, other: src ** other,
    "reduce_sum": reduction(np.sum), "reduce_mean": reduction(np.mean), "reduce_max": reduction(np.max),
    "reduce_min": reduction(np.min), "reduce_prod": reduction(np.prod),
    "reduce_l1": reduction(lambda x, **how: np.abs(x).sum(**how)),
    "reduce_l2": reduction(lambda x, **how: np.sqrt((x * x).sum(**how))),
    "reduce_sum_square": reduction(lambda x, **how: (x * x).sum(**how)),
    "reduce_log_sum_exp": reduction(lambda x, **how: np.log(np.exp(x).sum(**how))),
    "transpose": lambda src, perm=None: src.transpose(perm), "reorder": lambda src: src, "cast": lambda src: src,
    "quantize": lambda src, scale, zero_point=0, axis=1:
        np.rint(src / along(scale, src, axis)) + along(zero_point, src, axis),
    "dequantize": lambda src, scale, zero_point=0, axis=1:
        (src - along(zero_point, src, axis)) * along(scale, src, axis),
    "scatter_add": scatter_add, "embedding_bag": embedding_bag, "attention": attention, "cumsum": cumsum,
    "group_norm": group_norm, "instance_norm": lambda src, **rest: group_norm(src, src.shape[1], **rest),
    "rms_norm": rms_norm, "resize": resize, "affine": lambda src, alpha=1, beta=0: alpha * src + beta,
    "log1p": lambda src: np.log1p(src), "expm1": lambda src: np.expm1(src),
    "cdist": lambda src, other, p=2: length(src[..., None, :] - other[..., None, :, :], p),
    "pairwise_distance": lambda src, other, p=2, epsilon=1e-6: length(src - other + epsilon, p),
}


def gradient(op, inputs, diff_dst, wrt="src", **attrs):
    """By central differences in extended precision, so that it shares no formula with the product."""
    step = np.longdouble(2) ** -20
    wide = {name: x.astype(np.longdouble) for name, x in inputs.items()}

    def change(shift):
        ahead, behind = (OPS[op](**{**wide, wrt: wide[wrt] + sign * shift}, **attrs) for sign in (1, -1))
        return (ahead - behind) / (2 * step) * diff_dst

    if not op.endswith(("conv", "softmax", "norm", "attention", "resize")):
        return change(step)
    shape = inputs[wrt].shape
    return np.reshape([change(step * unit.reshape(shape)).sum() for unit in np.eye(inputs[wrt].size)], shape)
