"""Failures that are the same on every run. Each name starts with what opflake must find."""

import ctypes
import math
import unittest

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernels
from kernels import data


def test_rounding_matmul():
    a, b = data(1, 8, 1024), data(2, 1024, 8)
    assert_allclose(a @ b, a.astype("f8") @ b.astype("f8"), rtol=1e-8)


def test_rounding_long_sum():
    x = abs(data(1, 200_000))
    assert float(np.cumsum(x)[-1]) == pytest.approx(math.fsum(x), rel=1e-9)


def test_rounding_bare_allclose():
    x = data(1, 512) ** 5
    assert np.allclose(np.log(np.exp(x)), x, rtol=1e-8, atol=0)


def test_rounding_bare_figure():
    x = data(1, 4, 512) + 50
    error = abs(kernels.normalise(x) - kernels.normalise(x.astype("f8"))).max()
    assert error < 1e-7


class TestCase(unittest.TestCase):
    def test_rounding_half(self):
        x = data(1, 64).astype(np.float16)
        assert_array_equal((x / 3).astype("f4"), x.astype("f4") / 3)


def test_wrong_epsilon():
    x = data(1, 4, 512)
    assert_allclose(kernels.normalise(x, 1e-6), kernels.normalise(x.astype("f8")), rtol=1e-6)


def test_wrong_detour_through_half():
    x = data(1, 512)
    assert_allclose(kernels.doubled_through_half(x), x * 2, rtol=1e-5)


def test_wrong_unstable_algorithm():
    x = data(1, 4, 512) + 10_000
    assert_allclose(kernels.one_pass_variance(x), x.astype("f8").var(-1), rtol=1e-3)


def test_wrong_at_a_discontinuity():
    x = np.arange(10) + 0.5
    assert_array_equal(np.floor(x + 0.5), np.round(x))


def test_wrong_behind_a_tight_bound():
    x = data(1, 512)
    assert_allclose(x / 3 * 3, x, rtol=1e-9)
    assert_allclose(x + 0.01, x, rtol=1e-3)


def test_wrong_nan_among_rounding():
    x = data(1, 512)
    x[7] = np.nan
    assert np.allclose(x / 3 * 3, x, rtol=1e-9, atol=0)


def test_wrong_not_finite():
    with np.errstate(over="ignore"):
        y = np.exp(data(1, 512) * 200)
    assert np.isfinite(y).all()


def test_wrong_nan_anywhere():
    with np.errstate(invalid="ignore"):
        assert not np.any(np.isnan(np.log(data(1, 512))))


def test_wrong_shape():
    assert np.zeros((2, 3)).T.shape == (2, 3)


def test_wrong_float32_path():
    x = data(1, 512)
    assert_allclose(kernels.tanh_with_a_bad_float32_path(x), np.tanh(x.astype("f8")), rtol=1e-6)


def test_unknown_fails_again_later():
    x = data(1, 512)
    assert_allclose(x / 3 * 3, x, rtol=1e-9)
    assert x.min() > 0


def test_unmeasured_running_maximum():
    x, worst = data(1, 512), 0
    for y in (x + 1e-3, x / 3 * 3):
        worst = max(worst, abs(y - x).max())
    assert worst < 1e-9


def test_crash_signal():
    ctypes.string_at(0)


@pytest.mark.parametrize("index", [pytest.param(5, id="a/b.py::c")])
def test_crash_exception(index):
    np.zeros(3)[index]
