"""Has opflake judge the outputs of PyTorch's own CPU kernels, and the same outputs with a fault planted in each.
The exit status says whether every sound one is inside the envelope or a variant's, and every plain fault outside."""

import argparse
import base64
import io
import itertools
import re
import sys
import warnings
from collections import defaultdict

import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from numpy_ops import replay

TYPES = {torch.float64: "f64", torch.float32: "f32", torch.bfloat16: "bf16", torch.float16: "f16",
         torch.int64: "s32", torch.int32: "s32", torch.int8: "s8", torch.uint8: "u8", torch.bool: "bool"}
# A fault is plain where its error is this many times the worst sound output's.
BEYOND_ROUNDING = 8


def tensor(x):
    file = io.BytesIO()
    np.save(file, (x.view(torch.int16) if x.dtype == torch.bfloat16 else x).detach().contiguous().numpy())
    return {"dtype": TYPES[x.dtype], "npy": base64.b64encode(file.getvalue()).decode()}


def channels_last(x):
    return x.contiguous(memory_format=torch.channels_last)


def norms(draw):
    """The op, its attributes and inputs, PyTorch's kernel, and the arguments that give it a fault of its own kind.
    Those whose name starts with "sound" choose another sound kernel."""
    for shape, groups, layout in ((2, 32, 9, 11), 4, torch.clone), ((2, 32, 24, 24), 8, channels_last):
        inputs = {"src": layout(draw(*shape)), "scale": draw(32), "bias": draw(32)}
        yield ("group_norm", {"num_groups": groups}, inputs,
               lambda src, scale, bias, n=groups, eps=1e-5: F.group_norm(src, n, scale, bias, eps),
               {"other groups": {"n": 2}, "large epsilon": {"eps": 1e-3}})
        yield ("instance_norm", {}, inputs,
               lambda src, scale, bias, eps=1e-5: F.instance_norm(src, weight=scale, bias=bias, eps=eps),
               {"large epsilon": {"eps": 1e-3}})
    for size in 19, 4096:
        yield ("rms_norm", {"epsilon": 1e-6}, {"src": draw(6, size), "scale": draw(size)},
               lambda src, scale, eps=1e-6: F.rms_norm(src, scale.shape, scale, eps), {"large epsilon": {"eps": 1e-3}})


def attentions(draw):
    shapes = (7, 9, 8, 4), (40, 530, 16, 2)
    for (queries, keys, size, heads), causal, mask in itertools.product(shapes, (0, 1), (0, 1)):
        inputs = {"src": draw(1, 4, queries, size), "key": draw(1, heads, keys, size),
                  "value": draw(1, heads, keys, size)}
        if mask and not causal:
            inputs["attn_mask"] = (torch.rand(queries, keys) > 0.3) & (torch.arange(queries) != 2)[:, None]
        elif mask:
            inputs["src"] = 4 * inputs["src"]

        def kernel(src, key, value, attn_mask=None, backend=SDPBackend.FLASH_ATTENTION, causal=causal, scale=None,
                   skip=0):
            with sdpa_kernel(backend):
                end = key.shape[2] - skip
                return F.scaled_dot_product_attention(
                    src, key[:, :, :end], value[:, :, :end], None if attn_mask is None else attn_mask[:, :end],
                    is_causal=bool(causal), scale=scale, enable_gqa=True)

        yield ("attention", {"is_causal": causal}, inputs, kernel,
               {"sound, unfused": {"backend": SDPBackend.MATH}, "scale off by 2%": {"scale": 1.02 / size ** 0.5},
                "dropped key": {"skip": 1}})


def resizes(draw):
    forms = [({"mode": "nearest"}, {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}),
             ({"mode": "nearest-exact"}, {"nearest_mode": "round_prefer_ceil"})]
    for theirs, ours in ("bilinear", "linear"), ("bicubic", "cubic"):
        forms += [({"mode": theirs, "align_corners": False}, {"mode": ours}),
                  ({"mode": theirs, "align_corners": True},
                   {"mode": ours, "coordinate_transformation_mode": "align_corners"}),
                  ({"mode": theirs, "align_corners": False, "antialias": True},
                   {"mode": ours, "antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5})]
    sizes = ([21, 161], torch.clone), ([6, 33], channels_last)
    for (theirs, ours), (size, layout) in itertools.product(forms, sizes):
        src = layout(draw(1, 4, 14, 58))
        if "antialias" in theirs and src.element_size() < 4:
            continue
        fault = ({"align_corners": not theirs["align_corners"]} if "align_corners" in theirs
                 else {"mode": "nearest-exact" if theirs["mode"] == "nearest" else "nearest"})
        yield ("resize", {**ours, "sizes": size}, {"src": src},
               lambda src, size=size, theirs=theirs, **fault: F.interpolate(src, size, **theirs | fault),
               {"other grid": fault})


def sums(draw):
    for shape in (5, 33), (2, 20_000):
        yield ("cumsum", {"axis": 1}, {"src": draw(*shape)},
               lambda src, skip=0: src.cumsum(1) - skip * src[:, :1], {"dropped term": {"skip": 1}})
    for mode, count in itertools.product(("sum", "mean", "max"), (30, 700)):
        inputs = {"src": draw(50, 37), "index": torch.randint(50, (count,)), "offsets": torch.tensor([0, 4, 4, 21])}
        if mode == "sum":
            inputs["per_sample_weights"] = draw(count)
        yield ("embedding_bag", {"mode": mode}, inputs,
               lambda src, index, offsets, mode=mode, shift=0, **rest:
               F.embedding_bag(index, src, offsets + shift * (offsets > 0), mode=mode, **rest),
               {"shifted bags": {"shift": 1}})
    for p in 1, 2, 3:
        inputs = {"src": draw(30, 96), "other": draw(30, 96)}
        yield ("pairwise_distance", {"p": p}, inputs,
               lambda src, other, p=p, end=None: F.pairwise_distance(src[:, :end], other[:, :end], p),
               {"dropped term": {"end": -1}})
        if inputs["src"].element_size() >= 4:
            yield ("cdist", {"p": p}, inputs,
                   lambda src, other, p=p, end=None: torch.cdist(src[:, :end], other[:, :end], p,
                                                                 "donot_use_mm_for_euclid_dist"),
                   {"dropped term": {"end": -1}})


def spoiled(right):
    tail, unwritten = right.clone(), right.contiguous().clone()
    tail[..., -1] = right[..., -2]
    unwritten.view(-1)[torch.randint(right.numel(), ())] = 0
    return {"wrong tail": tail, "unwritten output": unwritten}


def passes(op, inputs):
    """For the forward pass and each gradient: what it adds to the case, and how to get it from a kernel."""
    yield "", {}, lambda kernel, inputs, dy: kernel(**inputs)
    if not op.endswith(("norm", "attention", "resize")):
        return
    for wrt in sorted(set(inputs) - {"attn_mask"}):
        def gradient(kernel, inputs, dy, wrt=wrt):
            # All at once, as in training. Asked for the scale's alone, the channels-last group norm crashes.
            leaves = {name: x.detach().requires_grad_(x.is_floating_point()) for name, x in inputs.items()}
            kernel(**leaves).backward(dy)
            return leaves[wrt].grad
        yield "_backward", {"wrt": wrt}, gradient


def float_cases(dtype, distribution, only):
    def draw(*shape):
        return distribution(*shape).to(dtype)

    for op, attrs, inputs, kernel, faults in itertools.chain(norms(draw), attentions(draw), resizes(draw), sums(draw)):
        if not re.search(only, op):
            continue
        wide = {name: x.double() if x.is_floating_point() else x for name, x in inputs.items()}
        dy = draw(*kernel(**inputs).shape)
        for ending, more, run in passes(op, inputs):
            exact, sound = run(kernel, wide, dy.double()), run(kernel, inputs, dy)
            outputs = {"sound": sound, **spoiled(sound)}
            outputs |= {kind: run(lambda **given: kernel(**given, **fault), inputs, dy)
                        for kind, fault in faults.items()}
            errors = {kind: float((output - exact).abs().max()) for kind, output in outputs.items()}
            noise = max(float(torch.finfo(dtype).eps * exact.abs().max() / 4),
                        *(error for kind, error in errors.items() if kind.startswith("sound")))
            given = {name: tensor(x) for name, x in (inputs | ({"diff_dst": dy} if ending else {})).items()}
            for kind, output in outputs.items():
                if kind.startswith("sound") or errors[kind] > BEYOND_ROUNDING * noise:
                    yield {"name": f"{kind}: {op}{ending} {attrs | more} {dtype} {list(inputs['src'].shape)}",
                           "op": op + ending, "attrs": attrs | more, "inputs": given, "actual": tensor(output)}


def quantised_cases():
    for engine, conv, relu in itertools.product(("fbgemm", "onednn", "qnnpack"), (False, True), (False, True)):
        torch.backends.quantized.engine = engine
        # Seven bits, on which no kernel saturates.
        x = torch.quantize_per_tensor(torch.rand((2, 16, 9, 9) if conv else (9, 200)), 1 / 100, 17, torch.quint8)
        scales, bias = torch.rand(24).double() / 1000 + 0.002, torch.randn(24)
        w = torch.quantize_per_channel(torch.randn((24, 16, 3, 3) if conv else (24, 200)) / 12, scales,
                                       torch.zeros(24, dtype=torch.int64), 0, torch.qint8)
        ops = torch.ops.quantized

        def kernel(bias=bias, scale=0.031, zero=120):
            packed = ops.conv2d_prepack(w, bias, [1, 1], [1, 1], [1, 1], 1) if conv else ops.linear_prepack(w, bias)
            op = getattr(ops, ("conv2d" if conv else "linear") + ("_relu" if relu else ""))
            return op(x, packed, scale, zero).int_repr()

        case = {"op": "qconv" if conv else "qlinear", "attrs": {"pads": 1} if conv else {}, "post_ops": ["relu"] * relu,
                "inputs": {"src": tensor(x.int_repr()), "weights": tensor(w.int_repr()), "bias": tensor(bias),
                           "src_scale": x.q_scale(), "src_zero_point": 17, "weights_scale": tensor(scales),
                           "dst_scale": 0.031, "dst_zero_point": 120}}
        outputs = {"sound": kernel(), "scale off by 2%": kernel(scale=0.031 * 1.02),
                   "other zero point": kernel(zero=121),
                   "bias off by half a step": kernel(bias + 0.0155)}
        for kind, output in outputs.items():
            yield {**case, "name": f"{kind}: {case['op']} {engine} {relu}", "actual": tensor(output)}


def study(batches):
    counts, reach, failures = defaultdict(lambda: defaultdict(int)), defaultdict(float), []
    for cases in filter(None, map(list, batches)):
        for case, finding in zip(cases, replay(cases, "--trials", "1", "--backend", "native", "--isa", "sse41")):
            evidence, row = finding["verdict"]["evidence"][0], counts[case["op"]]
            sound = case["name"].startswith("sound")
            inside = re.match(r"CI's output: all .* furthest at (\S+) of it", evidence)
            wrong = finding["verdict"]["severity"] == "wrong-result"
            row["sound" if sound else "faults"] += 1
            if sound:
                row["inside" if inside else "called wrong" if wrong else "variant"] += 1
                reach[case["op"]] = max(reach[case["op"]], float(inside[1]) if inside else 0)
            else:
                row["caught" if wrong else "excused" if inside else "in doubt"] += 1
            if wrong if sound else inside:
                failures.append(f"{finding['test']}. {evidence}")
    columns = "sound", "inside", "variant", "called wrong", "faults", "caught", "in doubt", "excused"
    print(f"{'':24}", *(f"{column:>12}" for column in columns), "  furthest sound")
    for op, row in counts.items():
        print(f"{op:24}", *(f"{row[column]:12}" for column in columns), f"{reach[op]:16.2f}")
    print(*failures, sep="\n")
    return not failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--types", default="float32,float64,bfloat16,float16")
    parser.add_argument("--only", default="", help="a pattern for the names of the floating-point ops")
    parser.add_argument("--quick", action="store_true", help="the part that runs with the tests")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    draws = [("float32", torch.randn)] if options.quick else itertools.product(options.types.split(","),
                                                                               (torch.randn, torch.rand))
    floats = (float_cases(getattr(torch, dtype), distribution, options.only) for dtype, distribution in draws)
    sys.exit(not study(itertools.chain([quantised_cases()], floats)))
