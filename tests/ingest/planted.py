#!/usr/bin/python3
"""Scores the log rules on sound results and planted faults, as real assertions print them.

Usage: planted.py OPFLAKE [SEED [CASES]]. PyTorch's assertion and bfloat16 are used too where PyTorch is installed.
"""

import importlib.util
import json
import math
import subprocess
import sys
import unittest
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import numpy as np
import numpy.typing

Array = np.typing.NDArray[Any]
Printer = Callable[[Array, Array, str, float, float], None]
torch: Any = importlib.import_module("torch") if importlib.util.find_spec("torch") else None

# The shares that CI holds. They leave room for the cases to differ with the CPU and the version of NumPy.
LEAST = {"sound called rounding": 0.80, "faults called wrong": 0.78}
MOST = {"sound called wrong": 0.022, "faults excused": 0.01}

PRECISION = {"float64": 53, "float32": 24, "float16": 11, "bfloat16": 8}
erf = np.vectorize(math.erf)


def rounded(values: Array, dtype: str) -> Array:
    if dtype != "bfloat16":
        return values.astype(dtype).astype(np.float64)
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 256) / 256, exponent)


def softmax(x: Array, w: Array) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.cumsum(-1)[:, -1:]


def layer_norm(x: Array, w: Array) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)


OPS: dict[str, Callable[[Array, Array], Any]] = {
    "matmul": lambda x, w: x @ w,
    "sum": lambda x, w: x.cumsum(-1)[:, -1],
    "mean": lambda x, w: x.mean(-1),
    "softmax": softmax,
    "layer_norm": layer_norm,
    "exp": lambda x, w: np.exp(np.tanh(x) * 4),
    "gelu": lambda x, w: x * (0.5 + 0.5 * erf(x / math.sqrt(2))).astype(x.dtype),
    "tanh": lambda x, w: np.tanh(x),
    "block": lambda x, w: np.tanh(layer_norm(x, w) @ w / 8) @ w[:w.shape[1]],
}


def compute(op: str, x: Array, w: Array, dtype: str) -> Array:
    """As a sound kernel would: the half types work in float32, and sums take another order than the reference's."""
    inner = np.float64 if dtype == "float64" else np.float32
    if op == "matmul":
        x, w = x[:, ::-1], w[::-1]
    return rounded(OPS[op](x.astype(inner), w.astype(inner)), dtype)


def plant(fault: str, op: str, x: Array, w: Array, dtype: str, rng: np.random.Generator) -> Array:
    if fault == "dropped term":
        x = np.concatenate([x[:, :-1], 0 * x[:, -1:]], axis=1)
    if fault == "narrower type":
        x = rounded(x, "float32" if dtype == "float64" else "bfloat16")
    out = compute(op, x, w, dtype)
    flat = out.reshape(-1)
    if fault == "one element":
        flat[rng.integers(flat.size)] *= rng.choice([-1, 0, 1.5])
    elif fault == "unwritten tail":
        out[..., -rng.integers(1, 4):] = 0
    elif fault == "shifted":
        flat[:] = np.roll(flat, 1)
    elif fault == "scaled":
        flat *= 1 + 10 ** rng.uniform(-3.5, -0.5)
    elif fault == "biased":
        flat += np.abs(flat).mean() * 10 ** rng.uniform(-3.5, -0.5)
    elif fault == "clamped":
        np.minimum(flat, np.quantile(flat, 0.9), out=flat)
    return rounded(out, dtype)


FAULTS = ["dropped term", "narrower type", "one element", "unwritten tail", "shifted", "scaled", "biased", "clamped"]


def each_element(actual: Array, expected: Array, dtype: str, rtol: float, atol: float) -> None:
    for got, wanted in zip(actual.flat, expected.flat):
        unittest.TestCase().assertAlmostEqual(float(got), float(wanted), delta=atol + rtol)


def greatest_error(actual: Array, expected: Array, dtype: str, rtol: float, atol: float) -> None:
    unittest.TestCase().assertLessEqual(float(np.abs(actual - expected).max()), atol + rtol)


def numpy_close(actual: Array, expected: Array, dtype: str, rtol: float, atol: float) -> None:
    stored = "float32" if dtype == "bfloat16" else dtype
    np.testing.assert_allclose(actual.astype(stored), expected.astype(stored), rtol=rtol, atol=atol)


def numpy_decimals(actual: Array, expected: Array, dtype: str, rtol: float, atol: float) -> None:
    stored = "float32" if dtype == "bfloat16" else dtype
    np.testing.assert_array_almost_equal(actual.astype(stored), expected.astype(stored), round(-math.log10(rtol)))


def torch_close(actual: Array, expected: Array, dtype: str, rtol: float, atol: float) -> None:
    actual, expected = (torch.tensor(side).to(getattr(torch, dtype)) for side in (actual, expected))
    torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol)


PRINTERS: list[Printer] = [numpy_close, numpy_close, numpy_decimals, each_element, greatest_error]
PRINTERS += [torch_close] * 4 if torch else []


def printed_by(printer: Printer, actual: Array, expected: Array, dtype: str, rtol: float, atol: float) -> str:
    try:
        printer(actual, expected, dtype, rtol, atol)
    except AssertionError as error:
        return f"AssertionError: {error}"
    return ""


def draw_failure(rng: np.random.Generator, faulty: bool) -> tuple[str, str, str] | None:
    """A test's name, its truth and what its assertion printed; or None if it passed."""
    op = rng.choice(list(OPS))
    dtype = rng.choice(list(PRECISION), p=[0.2, 0.5, 0.2, 0.1])
    terms = rng.choice([16, 64, 512])
    scale, offset = rng.choice([0.01, 1, 1, 1, 10]), rng.choice([0, 0, 1])
    x = rounded((rng.normal(size=(rng.choice([4, 32]), terms)) + offset) * scale, dtype)
    w = rounded(rng.normal(size=(terms, 16)), dtype)
    expected = OPS[op](x.astype(np.longdouble), w.astype(np.longdouble)).astype(np.float64)
    if PRECISION[dtype] < 24 and rng.random() < 0.7:
        # The reference of a half type is often the same op on inputs that were not rounded.
        expected = OPS[op](x * (1 + rng.uniform(-1, 1, x.shape) * 2.0 ** -PRECISION[dtype]), w)
    actual = sound = compute(op, x, w, dtype)
    fault = rng.choice(FAULTS) if faulty else "sound"
    if faulty:
        noise = max(np.abs(actual - expected).max(), 2.0 ** -PRECISION[dtype] * np.abs(expected).max())
        actual = plant(fault, op, x, w, dtype, rng)
        if np.abs(actual - expected).max() < 16 * noise:
            return None  # no figure could tell it from rounding
    rtol = float(f"{2.0 ** -PRECISION[dtype] * 10 ** rng.uniform(-0.5, 3 if PRECISION[dtype] > 11 else 1):.0e}")
    atol = rng.choice([0, rtol, rtol / 10])
    printer = PRINTERS[rng.integers(len(PRINTERS))]
    text = printed_by(printer, actual, expected, dtype, rtol, atol)
    # An assertion that stops at the first miss may stop on rounding, and never reach the fault.
    if not text or (faulty and text == printed_by(printer, sound, expected, dtype, rtol, atol)):
        return None
    named_dtype = dtype if PRECISION[dtype] < 24 or rng.random() < 0.6 else "case"
    name = f"test_{op if rng.random() < 0.7 else 'kernel'}_{named_dtype}"
    return name, f"{fault}, {dtype}, {printer.__name__}", text


def main(opflake: str, seed: str = "1", cases: str = "2000") -> int:
    rng = np.random.default_rng(int(seed))
    suite = ElementTree.Element("testsuite")
    truths: dict[str, str] = {}
    while len(truths) < int(cases):
        if failure := draw_failure(rng, faulty=len(truths) % 2 == 1):
            name = f"{failure[0]}_{len(truths)}"
            truths[name] = failure[1]
            ElementTree.SubElement(ElementTree.SubElement(suite, "testcase", name=name), "failure").text = failure[2]
    printed = subprocess.run([opflake, "analyze", "--json", "--no-surrogates", "-"], input=ElementTree.tostring(suite),
                             stdout=subprocess.PIPE, check=True).stdout
    outcomes = {("sound", "tolerance-marginal"): "sound called rounding", ("sound", "defect"): "sound called wrong",
                ("fault", "defect"): "faults called wrong", ("fault", "tolerance-marginal"): "faults excused"}
    tally: defaultdict[str | None, float] = defaultdict(float)
    mistakes: Counter[str] = Counter()
    for finding in json.loads(printed)["findings"]:
        truth = truths[finding["test"]]
        outcome = outcomes.get(("sound" if truth.startswith("sound") else "fault", finding["verdict"]["class"]))
        tally[outcome] += 2 / len(truths)
        if outcome in MOST:
            mistakes[f"{outcome}: {truth}"] += 1
    for mistake, count in mistakes.most_common(10):
        print(f"{count:4} {mistake}")
    print(", ".join(f"{outcome} {tally[outcome]:.1%}" for outcome in outcomes.values()))
    held = [tally[key] >= least for key, least in LEAST.items()] + [tally[key] <= most for key, most in MOST.items()]
    return 0 if all(held) else 1


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main(*sys.argv[1:]))
