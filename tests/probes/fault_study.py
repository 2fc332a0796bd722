"""Plants faults in ops' outputs, beside correct results in other summation orders, and counts opflake's verdicts.
Then it runs advised bounds on fresh seeds. The exit status says whether every target was met."""

import argparse
import sys
from collections import Counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from numpy_ops import OPS, gelu, replay, rounded, tensor

# A fault exceeds rounding where its error is this many times the worst of the correct results on the same inputs.
BEYOND_ROUNDING = 8


def one_by_one(terms):
    return np.cumsum(terms, -1, dtype=np.float32)[..., -1]


def in_lanes(terms, lanes):
    return one_by_one(np.stack([one_by_one(terms[..., i::lanes]) for i in range(min(lanes, terms.shape[-1]))], -1))


def in_bf16(terms):
    total = np.zeros(terms.shape[:-1], np.float32)
    for term in np.moveaxis(terms, -1, 0):
        total = rounded(total + term, "bf16")
    return total


ORDERS = {
    "one by one": one_by_one,
    "backwards": lambda terms: one_by_one(terms[..., ::-1]),
    "pairwise": lambda terms: np.ascontiguousarray(terms).sum(-1),
    "16 lanes": lambda terms: in_lanes(terms, 16),
    "blocks of 32": lambda terms: one_by_one(np.stack([one_by_one(terms[..., i:i + 32])
                                                       for i in range(0, terms.shape[-1], 32)], -1)),
}
FAULTY_SUMS = {"dropped term": lambda terms: one_by_one(terms[..., :-1]), "bf16 accumulation": in_bf16}


def windows(src, size):
    """[batch, channels, height, width, taps]"""
    view = sliding_window_view(src, (size, size), (2, 3))
    return view.reshape(*view.shape[:4], -1)


def conv(total, src, weights):
    patches = np.moveaxis(windows(src, 3), 1, 3)
    return total(patches.reshape(len(src), 1, *patches.shape[1:3], -1) * weights.reshape(len(weights), 1, 1, -1))


def softmax(total, src):
    terms = np.exp(src - src.max(-1, keepdims=True))
    return terms / total(terms)[..., None]


def layer_norm(total, src):
    centred = src - total(src)[..., None] / np.float32(src.shape[-1])
    return centred / np.sqrt(total(centred * centred)[..., None] / np.float32(src.shape[-1]) + np.float32(1e-5))


def batch_norm(total, src):
    by_channel = np.moveaxis(src, 1, 0)
    return np.moveaxis(layer_norm(total, by_channel.reshape(len(by_channel), -1)).reshape(by_channel.shape), 0, 1)


def matmul(total, src, weights):
    return total(src[:, None, :] * weights.T)


# op, input shapes, attributes, the op over a way to sum, and its own faults
PROBLEMS = [
    *(("matmul", {"src": (5, k), "weights": (k, 19)}, {}, matmul, {}) for k in (7, 300, 4096)),
    ("conv", {"src": (1, 16, 6, 13), "weights": (3, 16, 3, 3)}, {}, conv, {}),
    ("average_pool", {"src": (1, 2, 9, 15)}, {"kernel_shape": [5, 5]},
     lambda total, src: total(windows(src, 5)) / np.float32(25), {}),
    *(("reduce_sum", {"src": (11, k)}, {"axes": [1], "keepdims": 0}, lambda total, src: total(src), {})
      for k in (30, 3000)),
    *(("softmax", {"src": (4, k)}, {}, softmax, {}) for k in (11, 1003)),
    *(("layer_norm", {"src": (4, k)}, {}, layer_norm,
       {"unbiased variance": lambda src: OPS["layer_norm"](src, ddof=1)}) for k in (19, 771)),
    ("batch_norm", {"src": (4, 3, 5, 11)}, {}, batch_norm,
     {"unbiased variance": lambda src: OPS["batch_norm"](src, ddof=1)}),
    ("gelu", {"src": (11, 17)}, {}, lambda total, src: gelu(src), {"wrong GELU form": lambda src: gelu(src, "tanh")}),
    ("gelu", {"src": (11, 17)}, {"approximate": "tanh"}, lambda total, src: gelu(src, "tanh"),
     {"wrong GELU form": lambda src: gelu(src)}),
]
DISTRIBUTIONS = [lambda rng, shape: rng.normal(0, 1, shape), lambda rng, shape: rng.uniform(0, 1, shape)]


def spoiled(right, rng):
    tail = right.copy()
    tail[..., -3:] = right[..., -4:-1]
    unwritten = right.copy()
    unwritten[tuple(rng.integers(right.shape))] = 0
    return {"wrong tail": tail, "unwritten output": unwritten}


def planted(rng):
    """Cases, each with its kind and its error over the worst correct one's."""
    for op, shapes, attrs, compute, own_faults in PROBLEMS:
        for dtype in "f32", "bf16", "f16":
            for distribution in DISTRIBUTIONS:
                given = {name: rounded(distribution(rng, shape), dtype) for name, shape in shapes.items()}
                inputs = {name: x.astype(np.float32) for name, x in given.items()}
                exact = OPS[op](**{name: x.astype(np.float64) for name, x in given.items()}, **attrs)
                correct = [compute(order, **inputs) for order in ORDERS.values()][:1 if op == "gelu" else None]
                faults = {kind: fault(**inputs) for kind, fault in own_faults.items()} | spoiled(correct[0], rng)
                if op != "gelu":
                    faults |= {kind: compute(total, **inputs) for kind, total in FAULTY_SUMS.items()}
                noise = max(np.abs(rounded(output, dtype) - exact).max() for output in correct)
                case = {"op": op, "attrs": attrs, "inputs": {name: tensor(x, dtype) for name, x in given.items()},
                        "tolerance": {"atol": 0, "rtol": 0}}
                for kind, output in [*(("correct", output) for output in correct), *faults.items()]:
                    yield ({**case, "name": f"{kind}: {op} {dtype} {shapes}", "actual": tensor(output, dtype)}, kind,
                           np.abs(rounded(output, dtype) - exact).max() / noise)


def study_faults(rounds):
    tried, beyond, caught, largest_excused = Counter(), Counter(), Counter(), 0
    missed = []
    for seed in range(rounds):
        cases, kinds, ratios = zip(*planted(np.random.default_rng(seed)))
        findings = replay(cases, "--trials", "1", "--backend", "native", "--isa", "avx")
        for finding, kind, ratio in zip(findings, kinds, ratios):
            wrong = finding["verdict"]["severity"] == "wrong-result"
            tried[kind] += 1
            beyond[kind] += ratio > BEYOND_ROUNDING
            caught[kind] += wrong
            largest_excused = max(largest_excused, 0 if wrong else ratio)
            if ratio > BEYOND_ROUNDING and not wrong:
                missed.append(f"{finding['test']}, {ratio:.1f} times the correct results' error")
    print(f"{'':20} {'planted':>8} {'beyond rounding':>16} {'called wrong':>13}")
    for kind in tried:
        print(f"{kind:20} {tried[kind]:8} {beyond[kind]:16} {caught[kind]:13}")
    print(f"Faults beyond rounding that were called rounding: {len(missed)}", *missed, sep="\n  ")
    print(f"The largest error called rounding was {largest_excused:.1f} times the correct results' worst.")
    return not missed and caught["correct"] <= tried["correct"] / 100


def generated(dtype, *shape, **distribution):
    return {"dtype": dtype, "shape": shape, **(distribution or {"normal": [0, 1]})}


ADVISED = [
    ("matmul", {}, {"src": generated("f32", 8, 64), "weights": generated("f32", 64, 8)}),
    ("exp", {}, {"src": generated("f32", 200, normal=[0, 3])}),
    ("matmul", {}, {"src": generated("bf16", 8, 64), "weights": generated("bf16", 64, 8)}),
    ("reduce_sum", {}, {"src": generated("f32", 1000, uniform=[0, 1])}),
    ("reduce_sum", {}, {"src": generated("f32", 300)}),
    ("conv", {}, {"src": generated("f32", 1, 8, 6, 6), "weights": generated("f32", 8, 8, 3, 3)}),
    ("softmax", {}, {"src": generated("f32", 4, 50, normal=[0, 3])}),
    ("layer_norm", {}, {"src": generated("f32", 4, 96)}),
    ("gelu", {}, {"src": generated("f16", 11, 17)}),
    ("gelu", {}, {"src": generated("f32", 11, 17)}),
    ("div", {}, {"src": generated("f32", 100), "other": generated("f32", 100)}),
    ("batch_norm_backward", {}, {"src": generated("f32", 4, 3, 9), "diff_dst": generated("f32", 4, 3, 9)}),
]


def study_advice(problems, seeds):
    met = True
    for op, attrs, inputs in problems:
        case = {"op": op, "attrs": attrs, "inputs": inputs}
        first, = replay([{**case, "tolerance": {"atol": 0, "rtol": 0}}])
        bound = {key: first["advice"][key] for key in ("atol", "rtol")}
        fresh, = replay([{**case, "tolerance": bound, "seed": 2 ** 40}], "--trials", str(seeds))
        cells = [cell for cell in fresh["cells"] if cell["trials"]]
        failures = max(cell["failures"] for cell in cells)
        slack = 1 / max(cell["over_bound"] for cell in cells)
        print(f"{op:20} {inputs['src']['dtype']:5} atol {bound['atol']:<8g} rtol {bound['rtol']:<8g} "
              f"worst cell fails {failures} of {seeds}; the bound is {slack:.2f} times the largest error")
        met = met and failures <= seeds / 10_000 and slack <= 4
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the small part that runs with the tests")
    quick = parser.parse_args().quick
    results = study_faults(1 if quick else 5), study_advice(ADVISED[:2] if quick else ADVISED,
                                                            10_000 if quick else 50_000)
    sys.exit(not all(results))
