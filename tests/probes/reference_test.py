"""Every op's reference and envelope, against NumPy and against every kernel that this host can run."""

import os
import subprocess
import unittest

import numpy as np

from numpy_ops import OPFLAKE, OPS, gradient, replay, rounded, tensor

POSITIVE = {"log", "log1p", "sqrt", "rsqrt", "reciprocal", "pow", "tensor_pow", "reduce_prod"}
UNARY = ("abs cos elu erf exp expm1 gelu hard_sigmoid hard_swish leaky_relu log log1p mish neg reciprocal relu rsqrt "
         "selu sigmoid sin softplus sqrt square swish tanh").split()
IMAGE = (2, 4, 7, 6)

# op, input shapes, attributes
WITH_BACKWARD = [
    *((op, {"src": (5, 37)}, {}) for op in UNARY),
    ("gelu", {"src": (5, 37)}, {"approximate": "tanh"}),
    ("pow", {"src": (5, 37)}, {"exponent": 2.5}),
    ("clip", {"src": (5, 37)}, {"min": -0.3, "max": 0.7}),
    ("elu", {"src": (5, 37)}, {"alpha": 0.5}),
    ("swish", {"src": (5, 37)}, {"alpha": 1.5}),
    ("softmax", {"src": (3, 19)}, {}),
    ("softmax", {"src": (2, 5, 3)}, {"axis": 1}),
    ("log_softmax", {"src": (3, 19)}, {}),
    ("conv", {"src": (2, 4, 5, 4), "weights": (6, 2, 3, 2), "bias": (6,)},
     {"group": 2, "pads": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]}),
    ("layer_norm", {"src": (3, 19), "scale": (19,), "bias": (19,)}, {}),
    ("layer_norm", {"src": (2, 3, 5)}, {"axis": 1, "epsilon": 0.125}),
    ("batch_norm", {"src": (3, 4, 2, 3), "scale": (4,), "bias": (4,)}, {}),
    ("batch_norm", {"src": (3, 4, 5), "scale": (4,), "bias": (4,), "mean": (4,), "var": (4,)}, {}),
    ("affine", {"src": (5, 37)}, {"alpha": 0.3, "beta": -0.5}),
    ("group_norm", {"src": (2, 6, 3, 2), "scale": (6,), "bias": (6,)}, {"num_groups": 2}),
    ("instance_norm", {"src": (2, 3, 11), "scale": (3,), "bias": (3,)}, {}),
    ("rms_norm", {"src": (3, 19), "scale": (19,)}, {}),
    ("attention", {"src": (2, 4, 3, 4), "key": (2, 2, 5, 4), "value": (2, 2, 5, 3), "attn_mask": (2, 1, 3, 5)}, {}),
    ("attention", {"src": (1, 4, 8), "key": (1, 5, 4), "value": (1, 5, 6)},
     {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1, "softcap": 3, "scale": 0.3}),
    ("resize", {"src": (1, 2, 4, 7)}, {"sizes": [9, 3], "mode": "linear"}),
    ("resize", {"src": (1, 2, 4, 6)}, {"sizes": [8, 3], "nearest_mode": "round_prefer_ceil"}),
    ("resize", {"src": (2, 9, 4)}, {"sizes": [4, 7], "mode": "cubic", "antialias": 1, "exclude_outside": 1}),
]
FORWARD_ONLY = [
    ("group_norm", {"src": (5, 8)}, {"num_groups": 1}),
    ("rms_norm", {"src": (2, 3, 5)}, {"axis": 1}),
    ("attention", {"src": (9, 16), "key": (33, 16), "value": (33, 5), "attn_mask": (33,)}, {}),
    *(("cumsum", {"src": (3, 40, 2)}, {"axis": 1, "exclusive": exclusive, "reverse": reverse})
      for exclusive in (0, 1) for reverse in (0, 1)),
    *(("resize", {"src": IMAGE}, {"scales": [2.5, 0.5], "mode": mode, "coordinate_transformation_mode": grid})
      for mode in ("nearest", "linear", "cubic") for grid in ("half_pixel", "align_corners", "asymmetric")),
    *(("resize", {"src": IMAGE}, {"scales": [4], "nearest_mode": rounding}) for rounding in ("floor", "ceil")),
    *(("cdist", {"src": (2, 1, 5, 19), "other": (3, 7, 19)}, {"p": p}) for p in (0, 0.5, 1, 2, 4, "inf")),
    *(("pairwise_distance", {"src": (5, 19), "other": (19,)}, {"p": p}) for p in (1, 2)),
    ("matmul", {"src": (2, 1, 5, 33), "weights": (3, 33, 7), "bias": (7,)}, {}),
    ("matmul", {"src": (33,), "weights": (2, 33, 7)}, {}),
    ("matmul", {"src": (5, 33), "weights": (33,)}, {}),
    ("matmul", {"src": (33, 5), "weights": (7, 33)}, {"transA": 1, "transB": 1}),
    ("matmul", {"src": (5, 33), "weights": (33, 7), "bias": (5, 1)}, {"alpha": 0.5, "beta": 2}),
    ("conv", {"src": (2, 3, 11), "weights": (5, 3, 3)}, {"strides": [2]}),
    ("conv", {"src": IMAGE, "weights": (4, 1, 3, 3)}, {"group": 4, "pads": [1, 1, 1, 1]}),
    ("conv", {"src": IMAGE, "weights": (5, 4, 2, 3)}, {"auto_pad": "SAME_UPPER", "strides": [1, 2]}),
    ("conv", {"src": IMAGE, "weights": (5, 4, 2, 3)}, {"auto_pad": "SAME_LOWER", "strides": [1, 2]}),
    ("conv", {"src": (1, 2, 4, 5, 6), "weights": (3, 2, 2, 3, 2), "bias": (3,)}, {"pads": [1, 0, 1, 0, 1, 1]}),
    ("conv_transpose", {"src": IMAGE, "weights": (4, 3, 3, 3)}, {}),
    ("conv_transpose", {"src": IMAGE, "weights": (4, 3, 3, 2), "bias": (6,)},
     {"group": 2, "strides": [2, 3], "pads": [1, 0, 1, 1], "output_padding": [1, 2], "dilations": [1, 2]}),
    ("max_pool", {"src": IMAGE}, {"kernel_shape": [2, 3], "dilations": [2, 1], "pads": [1, 1, 0, 1]}),
    ("max_pool", {"src": IMAGE}, {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1}),
    ("average_pool", {"src": (2, 3, 9)}, {"kernel_shape": [3], "pads": [1, 2]}),
    ("average_pool", {"src": IMAGE}, {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "count_include_pad": 1}),
    ("average_pool", {"src": IMAGE},
     {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}),
    ("batch_norm", {"src": IMAGE, "mean": (4,), "var": (4,)}, {"training_mode": 1}),
    ("layer_norm", {"src": (2, 3, 5), "scale": (3, 5)}, {"axis": 1}),
    ("lrn", {"src": (2, 16, 3, 5)}, {"size": 5}),
    ("lrn", {"src": IMAGE}, {"size": 4, "alpha": 0.5, "beta": 0.625, "bias": 2}),
    *((op, {"src": (2, 3, 17), "other": (3, 1)}, {}) for op in "add sub mul div max min prelu tensor_pow".split()),
    ("sub", {"src": (1, 17), "other": (4, 1)}, {}),
    ("add", {"src": (), "other": ()}, {}),
    *((op, {"src": (3, 4, 5, 6)}, {"axes": [1, -1]}) for op in OPS if op.startswith("reduce_")),
    ("reduce_sum", {"src": (3, 4, 5)}, {"keepdims": 0}),
    ("reduce_mean", {"src": (3, 4, 5)}, {"axes": [0], "keepdims": 0}),
    ("transpose", {"src": (3, 4, 5)}, {}),
    ("transpose", {"src": (2, 9, 4, 11)}, {"perm": [0, 2, 3, 1]}),
    ("reorder", {"src": IMAGE}, {}),
    ("cast", {"src": IMAGE}, {}),
]


def draw(rng, op, shapes, dtype):
    def values(name, shape):
        x = rng.uniform(0.5, 2, shape) if op in POSITIVE or name == "var" else rng.normal(0, 2, shape)
        # A difference across a kink is neither side's slope.
        return np.where(rounded(x, dtype) % 0.5 == 0, 1.1 * x, x) if op.startswith("hard_") else x
    return {name: rounded(values(name, shape), dtype) for name, shape in shapes.items()}


def case_of(op, inputs, attrs, types, output, output_type):
    return {"name": f"{op} {attrs} {output_type}", "op": op, "attrs": attrs, "output": {"dtype": output_type},
            "inputs": {name: tensor(x, types.get(name, output_type)) for name, x in inputs.items()},
            "actual": tensor(output, output_type)}


def widened(inputs):
    return {name: x if name in ("index", "offsets") else x.astype(np.longdouble) for name, x in inputs.items()}


def float_cases(rng, dtype):
    for op, shapes, attrs in WITH_BACKWARD + FORWARD_ONLY:
        inputs = draw(rng, op, shapes, dtype)
        output = OPS[op](**widened(inputs), **attrs)
        yield case_of(op, inputs, attrs, {}, output, dtype)
        # Differences are too coarse for f64.
        if dtype == "f64" or (op, shapes, attrs) not in WITH_BACKWARD:
            continue
        diff_dst = rounded(rng.normal(0, 1, output.shape), dtype)
        for wrt in sorted({"src", "weights", "scale", "bias", "key", "value"} & set(inputs)):
            yield case_of(op + "_backward", {**inputs, "diff_dst": diff_dst}, {**attrs, "wrt": wrt}, {},
                          gradient(op, inputs, diff_dst, wrt, **attrs), dtype)
    for shape, index_shape in ((300,), (300,)), ((40, 3), (40,)), ((40, 3), (40, 3)):
        inputs = {"src": rounded(rng.normal(0, 1, shape), dtype), "index": rng.integers(0, 5, index_shape)}
        output = OPS["scatter_add"](**widened(inputs), size=5)
        yield case_of("scatter_add", inputs, {"size": 5}, {"index": "s32"}, output, dtype)
    table, offsets = rounded(rng.normal(0, 1, (9, 5)), dtype), np.array([0, 3, 3, 20, 30])
    listed = {"index": rng.integers(0, 9, 30), "offsets": offsets}
    for inputs, attrs in [({"index": rng.integers(0, 9, (4, 6))}, {"mode": "max"}), (listed, {"padding_idx": 2}),
                          (listed, {"mode": "max", "include_last_offset": 1}),
                          ({**listed, "per_sample_weights": rounded(rng.normal(0, 1, 30), dtype)}, {"mode": "sum"})]:
        inputs = {"src": table, **inputs}
        output = OPS["embedding_bag"](**widened(inputs), **attrs)
        yield case_of("embedding_bag", inputs, attrs, {"index": "s32", "offsets": "s32"}, output, dtype)


def integer_cases(rng):
    def case(op, types, shapes, attrs, output_type, **given):
        # Seven bits, which no kernel saturates on.
        inputs = {name: rng.integers(0 if types[name] == "u8" else -64, 64, shape) for name, shape in shapes.items()}
        inputs.update({name: rounded(x, types[name]) for name, x in given.items()})
        return case_of(op, inputs, attrs, types, OPS[op](**widened(inputs), **attrs), output_type)

    product = {"src": "u8", "weights": "s8", "bias": "s32"}
    for output_type in "s32", "f32", "s8":
        yield case("matmul", product, {"src": (5, 70), "weights": (70, 9), "bias": (9,)}, {}, output_type)
        yield case("conv", product, {"src": IMAGE, "weights": (5, 4, 3, 3)}, {}, output_type)
    for dtype in "s8", "u8":
        types = {"src": dtype, "other": dtype}
        yield case("max_pool", types, {"src": IMAGE}, {"kernel_shape": [2, 2]}, dtype)
        yield case("average_pool", types, {"src": IMAGE}, {"kernel_shape": [2, 2]}, dtype)
        yield case("relu", types, {"src": IMAGE}, {}, dtype)
        yield case("add", types, {"src": IMAGE, "other": (6,)}, {}, dtype)
        yield case("reduce_sum", types, {"src": IMAGE}, {"axes": [2]}, "s32")
        yield case("transpose", types, {"src": IMAGE}, {}, dtype)
        for scale in [0.02], [0.01, 0.03, 0.05, 0.5], [0.25]:
            constants = {"scale": scale, "zero_point": [10] * len(scale)}
            types = {"scale": "f32", "zero_point": dtype}
            yield case("quantize", {**types, "src": "f32"}, {}, {}, dtype, **constants,
                       src=np.rint(rng.normal(0, 40, IMAGE)) / 16)
            yield case("dequantize", {**types, "src": dtype}, {"src": IMAGE}, {}, "f32", **constants)


class References(unittest.TestCase):
    def check(self, cases):
        probes = os.environ.get("OPFLAKE_PROBES")
        for finding in replay(cases, "--trials", "1", *(["--probe", probes] if probes else [])):
            with self.subTest(finding["test"]):
                evidence = finding["verdict"]["evidence"]
                self.assertRegex(evidence[0], "^CI's output: all ")
                # oneDNN 3.13 takes the gradient's mean away there, as is right only for a layer norm.
                backends = ["native"] if finding["op"] == "rms_norm_backward" else ["native", "onednn"]
                statuses = {(cell["backend"], cell["status"]) for cell in finding["cells"]
                            if cell["backend"] in backends}
                self.assertIn(("native", "pass"), statuses)
                self.assertLessEqual({status for _, status in statuses}, {"pass", "unsupported", "unavailable"},
                                     evidence)

    def test_floating_point(self):
        for dtype in "f32", "f64", "bf16", "f16":
            self.check(list(float_cases(np.random.default_rng(1), dtype)))

    def test_integers(self):
        self.check(list(integer_cases(np.random.default_rng(2))))

    def test_every_op_is_checked(self):
        refusal = subprocess.run([OPFLAKE, "replay", "-"], input='{"opcase": 1, "op": "?"}', capture_output=True,
                                 text=True).stderr
        rng = np.random.default_rng(3)
        checked = {case["op"] for case in [*float_cases(rng, "f32"), *integer_cases(rng)]}
        self.assertEqual(set(refusal.split("the ops are ")[1].strip().split(", ")), checked)


if __name__ == "__main__":
    unittest.main()
