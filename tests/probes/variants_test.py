"""Outputs computed as PyTorch's CPU kernels compute them, with steps stored in the inputs' type, and the same with a
fault planted in each."""

import math
import unittest

import numpy as np

from numpy_ops import OPS, replay, rounded, taps, tensor

UNSURE, ROUNDING, WRONG = "unknown", "rounding", "wrong-result"


def added_up(parts, dtype):
    total = 0
    for part in parts:
        total = rounded(total + rounded(part, dtype).astype(np.float32), dtype).astype(np.float32)
    return total


def parts_by_tap(images, weights):
    """Of a transposed convolution, which is also a convolution's gradient for its input."""
    size = [n + k - 1 for n, k in zip(images.shape[2:], weights.shape[2:])]
    for tap, at in taps(size, weights.shape[2:], (1, 1), (1, 1)):
        part = np.zeros((len(images), weights.shape[1], *size))
        part[at] = np.einsum("nchw,cm->nmhw", images, weights[(..., *tap)])
        yield part


def narrow_sums(draw):
    """The op, its attributes and inputs, and the parts that its output is the sum of."""
    src, weights, dy = draw(6, 4, 8, 8), draw(16, 4, 3, 3), draw(6, 16, 6, 6)
    conv = {"src": src, "weights": weights, "bias": draw(16), "diff_dst": dy}
    by_image = [np.stack([np.einsum("mhw,chw->mc", g, x[at]) for _, at in taps((8, 8), (3, 3), (1, 1), (1, 1))], -1)
                for x, g in zip(src, dy)]
    rows = {"src": draw(24, 100), "scale": draw(100), "bias": draw(100), "diff_dst": draw(24, 100)}
    return [("conv_transpose", {}, {"src": dy, "weights": weights}, list(parts_by_tap(dy, weights))),
            ("conv_backward", {"wrt": "src"}, conv, list(parts_by_tap(dy, weights))),
            ("conv_backward", {"wrt": "weights"}, conv, [part.reshape(weights.shape) for part in by_image]),
            ("layer_norm_backward", {"wrt": "bias"}, rows, rows["diff_dst"])]


def stored_steps(draw, store):
    """The op, its inputs, and its output."""
    x, dy = draw(2000), draw(2000)
    positive = store(np.abs(x) + 0.5)
    root, inverse = store(positive ** -0.5), store(1 / positive)
    src, scale, bias = draw(40, 30), draw(30), draw(30)
    saved_mean, saved_inverse = store(src.mean(0)), store((src.var(0) + 1e-5) ** -0.5)
    slope = store(2 / math.sqrt(math.pi) * store(np.exp(-store(x * x))))
    return [("erf_backward", {"src": x, "diff_dst": dy}, slope * dy),
            ("rsqrt_backward", {"src": positive, "diff_dst": dy}, -0.5 * dy * store(store(root * root) * root)),
            ("reciprocal_backward", {"src": positive, "diff_dst": dy}, -dy * store(inverse * inverse)),
            ("batch_norm", {"src": src, "scale": scale, "bias": bias},
             (src - saved_mean) * saved_inverse * scale + bias)]


def case(op, attrs, inputs, output, dtype):
    return {"name": f"{op} {attrs} {dtype}", "op": op, "attrs": attrs, "tolerance": {"atol": 0},
            "inputs": {name: tensor(x, dtype) for name, x in inputs.items()}, "actual": tensor(output, dtype)}


def half_precision_cases(dtype):
    rng = np.random.default_rng(4)

    def store(x):
        return rounded(x, dtype).astype(np.float64)

    def draw(*shape):
        return store(rng.normal(0, 1, shape))

    for op, attrs, inputs, parts in narrow_sums(draw):
        yield case(op, attrs, inputs, added_up(parts, dtype), dtype), UNSURE
        yield case(op, attrs, inputs, added_up(parts[:-1], dtype), dtype), WRONG
    for op, inputs, output in stored_steps(draw, store):
        yield case(op, {}, inputs, output, dtype), ROUNDING
        yield case(op, {}, inputs, output * 1.05, dtype), WRONG
    rows = {"src": draw(2000, 20), "bias": draw(20), "diff_dst": draw(2000, 20)}
    yield case("layer_norm_backward", {"wrt": "bias"}, rows, added_up(rows["diff_dst"], dtype), dtype), WRONG


def f64_cases():
    src = np.random.default_rng(5).normal(0, 2, 200)
    exact = {"alpha": 1.6732632423543772, "gamma": 1.0507009873554805}
    selu = exact["gamma"] * OPS["elu"](src, exact["alpha"])
    yield case("selu", {}, {"src": src}, selu, "f64"), UNSURE
    yield case("selu", {}, {"src": src}, selu.astype(np.float32), "f64"), WRONG
    yield case("selu", exact, {"src": src}, np.nextafter(selu, 0), "f64"), ROUNDING
    yield case("leaky_relu", {}, {"src": src}, OPS["leaky_relu"](src, float(np.float32(0.01))), "f64"), UNSURE


class Variants(unittest.TestCase):
    def test_severities(self):
        cases, severities = zip(*half_precision_cases("bf16"), *half_precision_cases("f16"), *f64_cases())
        for finding, severity in zip(replay(cases, "--trials", "1", "--isa", "sse41"), severities):
            with self.subTest(finding["test"]):
                self.assertEqual(finding["verdict"]["severity"], severity, finding["verdict"]["evidence"][0])
                self.assertEqual(finding["verdict"]["cleared"], severity == ROUNDING)


if __name__ == "__main__":
    unittest.main()
