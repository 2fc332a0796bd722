"""Passing tests' margins reach a test's history, and a sweep uploads each CPU as a variant."""

import pytest

SUITE = """import numpy as np
from numpy.testing import assert_allclose
def test_roomy(): assert_allclose(1.00001, 1, rtol=1e-3)
def test_creeping(): assert_allclose(1 + {error}, 1, rtol=1e-3)
"""
ROUNDING = """
def test_rounding():
    x = np.random.default_rng(0).standard_normal((64, 512)).astype(np.float32)
    assert_allclose(np.cumsum(x, axis=1)[:, -1], x.sum(axis=1), rtol=1e-7)
"""
NEEDS_AVX = """
def test_isa(): assert np.core._multiarray_umath.__cpu_features__["AVX"]
"""


def margins(ci, test):
    return [(entry["commit"], entry["margin"]) for entry in ci.get("history", test=test)["margins"]]


def sweep(ci, commit, **variables):
    with open("/proc/cpuinfo") as flags:
        if "avx" not in flags.read().split():
            pytest.skip("needs AVX")
    return ci.opflake("sweep", "--cpu", "host,nehalem", "--trials", 2, "--upload", "--commit", commit, "--job", "sweep",
                      "--retries", 0, "--", *ci.PYTEST, **variables)


def test_a_history_shows_the_error_creeping_up(ci):
    for number, error in enumerate([2e-4, 7e-4, 2e-3]):
        ci.write("test_a.py", SUITE.format(error=error))
        ci.run(*ci.PYTEST, commit=f"c{number}")
    assert margins(ci, "test_a.test_creeping") == [(0, 0.2), (1, 0.7)]
    assert margins(ci, "test_a.test_roomy") == []


def test_margins_are_checked_and_go_with_their_run(ci):
    route = f"runs/{ci.upload(ci.junit())['id']}"
    assert ci.post(route + "/margins", {"s.t0": 0.5, "s.t1": 0.01, "unknown": 0.5}) == {"kept": 1}
    for body in ['{"s.t0": 1.5}', '{"s.t0": "nan"}', '{"s.t0": null}', "[]", ""]:
        assert ci.call("POST", route + "/margins", body)[0] == 400, body
    assert ci.call("POST", route + "/margins", {str(number): 0.5 for number in range(10_001)})[0] == 413
    assert ci.call("POST", "runs/999999/margins", {"s.t0": 0.5})[0] == 404
    assert margins(ci, "s.t0") == [(0, 0.5)]
    assert ci.call("DELETE", route)[0] == 200


def test_the_gate_agrees_with_a_sweep(ci):
    ci.write("test_a.py", SUITE.format(error=6e-4) + ROUNDING)
    done = sweep(ci, "c1")
    assert (done.returncode, ci.decision("c1")) == (0, "pass"), done.stdout + done.stderr
    runs = {run["variant"]: run for run in ci.get("runs")["items"]}
    assert (sorted(runs), runs["nehalem"]["machine"]["isa"]) == (["host", "nehalem"], "sse41")
    assert margins(ci, "test_a.test_creeping") == [(0, 0.6), (0, 0.6)]

    ci.write("test_a.py", SUITE.format(error=0) + ROUNDING + NEEDS_AVX)
    assert (sweep(ci, "c2").returncode, ci.decision("c2")) == (1, "block")


def test_a_sweep_that_was_not_stored_fails(ci):
    ci.write("test_a.py", SUITE.format(error=0))
    assert sweep(ci, "c1", OPFLAKE_TOKEN="").returncode == 2
    assert sweep(ci, "c1", OPFLAKE_TOKEN="wrong").returncode == 1
