"""Scales, zero points and post-ops: against NumPy, in oneDNN's kernels, and from the lines that oneDNN prints."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

from numpy_ops import OPFLAKE, OPS, along, replay, rounded, tensor

PROBES = os.environ.get("OPFLAKE_PROBES", str(Path(OPFLAKE).with_name("opflake-probe")))
IMAGE = (2, 8, 6, 6)
RELU, GELU = ("relu", {}, None), ("gelu", {}, None)


class Problem:
    """A fused op. Its integers have seven bits, on which no kernel saturates."""

    def __init__(self, op, inputs, attrs, constants, output_type, post_ops=()):
        self.op, self.attrs, self.constants, self.output_type = op, attrs, constants, output_type
        self.rng = np.random.default_rng(1)
        self.inputs = {name: (dtype, self.draw(dtype, shape)) for name, (dtype, shape) in inputs.items()}
        self.post_ops = [(name, attrs, other and (other[0], self.draw(*other))) for name, attrs, other in post_ops]

    def draw(self, dtype, shape):
        if dtype[0] in "su":
            return self.rng.integers(0, 128, shape) - (0 if dtype == "u8" else 64)
        return rounded(self.rng.normal(0, 1, shape), dtype).astype(np.float64)

    def output(self, constants, post_ops):
        def constant(name, absent):
            return np.array(constants.get(name, absent), np.float32).astype(np.float64)

        real = {}
        for name, (dtype, x) in self.inputs.items():
            if name == "bias":
                real[name] = x * constant("src_scale", 1) * constant("weights_scale", 1) if dtype == "s32" else x
                continue
            axis = 0 if name == "weights" and (self.op == "conv" or self.attrs.get("transB")) else 1
            real[name] = ((x - along(constant(name + "_zero_point", 0), x, axis))
                          * along(constant(name + "_scale", 1), x, axis))
        y = OPS[self.op](**real, **self.attrs)
        for name, attrs, other in post_ops:
            if name == "sum":
                y = y + attrs.get("scale", 1) * (other[1] - attrs.get("zero_point", 0))
            else:
                y = OPS[name](y, *([other[1]] if other else []), **attrs)
        return y / constant("dst_scale", 1) + constant("dst_zero_point", 0)

    def case(self, output):
        return {"name": f"{self.op} {list(self.constants)} {[name for name, *_ in self.post_ops]} {self.output_type}",
                "op": self.op, "attrs": self.attrs, "output": {"dtype": self.output_type},
                "inputs": {name: tensor(x, dtype) for name, (dtype, x) in self.inputs.items()} | self.constants,
                "post_ops": [{"op": name, "attrs": attrs, "inputs": other and {"other": tensor(other[1], other[0])}}
                             for name, attrs, other in self.post_ops],
                "actual": tensor(output, self.output_type)}

    def sound(self):
        return self.case(self.output(self.constants, self.post_ops))

    def faulty(self):
        """With each constant slightly off, each post-op left out, and the fraction dropped."""
        for name, value in self.constants.items():
            wrong = np.add(value, 1) if name.endswith("point") else np.multiply(value, 1.05)
            yield name, self.case(self.output({**self.constants, name: wrong}, self.post_ops))
        for i, (name, *_) in enumerate(self.post_ops):
            yield name, self.case(self.output(self.constants, self.post_ops[:i] + self.post_ops[i + 1:]))
        if "dst_scale" in self.constants and self.output_type[0] in "su":
            yield "floor", self.case(np.floor(self.output(self.constants, self.post_ops)))


def problems():
    """Each has a kernel in every version of oneDNN."""
    by_channel = [0.011, 0.02, 0.007, 0.013, 0.017, 0.009]
    scales = {"src_scale": 0.021, "src_zero_point": 60, "weights_scale": by_channel}
    to_steps = {"dst_scale": 0.13, "dst_zero_point": 100}
    for op, src, weights, attrs, out in [("matmul", (5, 70), (70, 6), {}, (5, 6)),
                                         ("matmul", (5, 70), (6, 70), {"transB": 1}, (5, 6)),
                                         ("conv", IMAGE, (6, 4, 3, 3), {"group": 2, "pads": [1] * 4}, (2, 6, 6, 6)),
                                         ("conv_transpose", IMAGE, (8, 6, 3, 3), {}, (2, 6, 8, 8))]:
        integers = {"src": ("u8", src), "weights": ("s8", weights)}
        floats = {"src": ("f32", src), "weights": ("f32", weights), "bias": ("f32", (6,))}
        channel = (1, 6) + (1,) * (len(out) - 2)
        yield Problem(op, integers, attrs, {"src_zero_point": 60}, "s32")
        yield Problem(op, {**integers, "bias": ("f32", (6,))}, attrs, scales | to_steps, "u8")
        yield Problem(op, {**integers, "bias": ("s32", (6,))}, attrs, scales, "f32", [GELU])
        yield Problem(op, {**integers, "bias": ("f32", (6,))}, attrs, scales | to_steps, "u8",
                      [("sum", {"scale": 0.0625}, ("u8", out)), RELU])
        yield Problem(op, floats, attrs, {}, "f32", [("mul", {}, ("f32", channel)), ("sum", {}, ("f32", out)),
                                                     ("clip", {"min": -1, "max": 6}, None), ("add", {}, ("f32", out))])
    yield Problem("matmul", {"src": ("u8", (5, 70)), "weights": ("s8", (70, 6))}, {},
                  {"src_zero_point": 60, "weights_zero_point": -3}, "s32")
    yield Problem("add", {"src": ("u8", IMAGE), "other": ("s8", IMAGE)}, {},
                  {"src_scale": 0.03, "other_scale": 0.05, **to_steps}, "u8", [RELU])
    yield Problem("reorder", {"src": ("u8", IMAGE)}, {}, {"src_scale": 0.21, "src_zero_point": 60, **to_steps}, "u8")
    yield Problem("average_pool", {"src": ("f32", IMAGE)}, {"kernel_shape": [2, 2]}, {}, "f32", [GELU])
    yield Problem("softmax", {"src": ("f32", (4, 9))}, {}, {"dst_scale": 1 / 255}, "u8")


def printed_by_onednn(case, probe):
    """The line of the case's own primitive, from a probe with oneDNN's verbose output on."""
    with tempfile.TemporaryDirectory() as folder:
        wrapper = Path(folder, "probe")
        wrapper.write_text(f'#!/bin/sh\nONEDNN_VERBOSE=1 exec "{probe}" "$@" >&2\n')
        wrapper.chmod(0o700)
        done = subprocess.run([OPFLAKE, "replay", "-", "--probe", wrapper, "--backend", "onednn", "--isa", "sse41",
                               "--trials", "1"], input=json.dumps({"opcase": 1, **case}),
                              capture_output=True, text=True)
    return next(line for line in done.stderr.splitlines() if ",exec," in line and "post-ops" in line)


class Fusion(unittest.TestCase):
    def test_sound_outputs_are_inside_the_envelope(self):
        for finding in replay([problem.sound() for problem in problems()], "--trials", "2", "--probe", PROBES):
            with self.subTest(finding["test"]):
                evidence = finding["verdict"]["evidence"]
                self.assertRegex(evidence[0], "^CI's output: all ")
                self.assertEqual({cell["status"] for cell in finding["cells"]} - {"unavailable"}, {"pass"}, evidence)

    def test_faults_are_outside_it(self):
        faults, cases = zip(*(fault for problem in problems() for fault in problem.faulty()))
        for fault, finding in zip(faults, replay(cases, "--trials", "1", "--isa", "sse41", "--backend", "native")):
            with self.subTest(f"{fault} of {finding['test']}"):
                self.assertEqual(finding["verdict"]["severity"], "wrong-result")

    def test_a_line_that_onednn_prints_gives_the_same_post_ops(self):
        for probe in PROBES.split(","):
            for problem in (one for one in problems() if one.post_ops and one.op in ("matmul", "conv")):
                line = printed_by_onednn(problem.sound(), probe)
                with self.subTest(line):
                    done = subprocess.run([OPFLAKE, "replay", line, "--json", "--trials", "1", "--backend", "native"],
                                          capture_output=True, text=True)
                    finding, = json.loads(done.stdout)["findings"]
                    case = json.loads(finding["opcase"])
                    self.assertNotIn("not honoured", " ".join(case.get("notes", [])))
                    # Version 2 takes the output's scale as one more.
                    self.assertEqual([post_op["op"] for post_op in case["post_ops"] if post_op["op"] != "affine"],
                                     [name for name, *_ in problem.post_ops])
                    for name in {"src_zero_point", "weights_scale", "dst_zero_point"} & set(problem.constants):
                        self.assertEqual(len(case["inputs"][name]["data"]), np.size(problem.constants[name]))


if __name__ == "__main__":
    unittest.main()
