"""Pairs in the many ways in which NumPy's users write a test. Every bound is too tight for the sound kernel too."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_almost_equal, assert_array_max_ulp

from siblings import SEED, siblings


@pytest.fixture
def rng():
    return np.random.default_rng(SEED)


@pytest.fixture
def readings(rng):
    return {"values": (2000 + rng.standard_normal(500)).astype(np.float32), "unit": "Pa"}


class Welford:
    def __init__(self):
        self.count, self.mean, self.squares = 0, np.float32(0), np.float32(0)

    def add(self, value):
        self.count += 1
        step = value - self.mean
        self.mean += step / np.float32(self.count)
        self.squares += step * (value - self.mean)

    def variance(self):
        return self.squares / np.float32(self.count)


class RawMoments:
    def __init__(self):
        self.count, self.total, self.squares = 0, np.float32(0), np.float32(0)

    def add(self, value):
        self.count += 1
        self.total += value
        self.squares += value * value

    def variance(self):
        count = np.float32(self.count)
        return self.squares / count - (self.total / count) ** 2


@siblings(Welford, RawMoments)
def test_streaming_variance_from_a_fixture(kernel, readings):
    moments = kernel()
    for value in readings["values"]:
        moments.add(value)
    assert moments.variance() == pytest.approx(np.var(readings["values"], dtype=np.float64), rel=1e-9)


@siblings(lambda x: math.log1p(x) / x, lambda x: math.log(1 + x) / x)
def test_scalars_in_a_loop(kernel):
    for x in (3e-7, 1.7e-6, 4.1e-6, 9.3e-6, 2.2e-5, 6.1e-5):
        series = sum(Fraction(-x) ** k / (k + 1) for k in range(6))
        assert math.isclose(kernel(x), series, rel_tol=1e-17)


@siblings(lambda x: np.sqrt(1 + x * x) ** -1 * x * x / (1 + np.sqrt(1 + x * x)), lambda x: 1 - 1 / np.sqrt(1 + x * x))
def test_norm_of_the_difference(kernel):
    x = np.linspace(0.004, 0.02, 101, dtype=np.float32)
    want = -np.expm1(-np.log1p(x.astype(np.float64) ** 2) / 2)
    error = np.linalg.norm(kernel(x) - want) / np.linalg.norm(want)
    assert error < 1e-9


@siblings(lambda x: x * x * x / 6 * (1 - x * x / 20 * (1 - x * x / 42)), lambda x: x - np.sin(x))
def test_golden_values(kernel):
    got = kernel(np.array([0.015625, 0.03125, 0.046875, 0.0625], dtype=np.float32))
    assert_allclose(got, [6.3577511663e-07, 5.0860146739e-06, 1.7164251866e-05, 4.0682157620e-05], rtol=1e-9)


@siblings(lambda a: np.linalg.svd(a, compute_uv=False), lambda a: np.sqrt(np.linalg.eigvalsh(a.T @ a))[::-1])
def test_singular_values_that_were_planted(kernel, rng):
    planted = np.geomspace(1, 1e-6, 12)
    u, v = np.linalg.qr(rng.standard_normal((40, 12)))[0], np.linalg.qr(rng.standard_normal((12, 12)))[0]
    assert_array_almost_equal(kernel(u * planted @ v), planted, decimal=17)


@siblings(np.linalg.solve, lambda a, b: np.linalg.inv(a) @ b)
def test_residual_of_a_solver(kernel):
    a = 1 / (1 + np.add.outer(np.arange(8), np.arange(8)))
    b = a @ np.cos(np.arange(8) + SEED)
    assert_allclose(a @ kernel(a, b), b, rtol=0, atol=1e-18)


def classical_gram_schmidt(a):
    q = np.zeros_like(a)
    for j in range(a.shape[1]):
        column = a[:, j] - q[:, :j] @ (q[:, :j].T @ a[:, j])
        q[:, j] = column / np.linalg.norm(column)
    return q


@siblings(lambda a: np.linalg.qr(a)[0], classical_gram_schmidt)
def test_orthogonality(kernel):
    q = kernel(np.vander(np.linspace(0, 1, 30), 7))
    assert np.abs(q.T @ q - np.eye(7)).max() < 1e-17


def integrals_downwards(shift, count):
    values = [0.0]
    for n in range(count + 40, 0, -1):
        values.append((1 / n - values[-1]) / shift)
    return np.array(values[::-1][:count])


def integrals_upwards(shift, count):
    values = [math.log1p(1 / shift)]
    for n in range(1, count):
        values.append(1 / n - shift * values[-1])
    return np.array(values)


@siblings(integrals_downwards, integrals_upwards)
def test_recurrence(kernel):
    shift = 5.5
    nodes, weights = np.polynomial.legendre.leggauss(12)
    t = (nodes + 1) / 2
    assert_allclose(kernel(shift, 9), [weights @ (t**n / (t + shift)) / 2 for n in range(9)], rtol=1e-17)


def angle_by_tangent(u, v):
    return np.arctan2(np.linalg.norm(np.cross(u, v), axis=1), (u * v).sum(1))


def angle_by_cosine(u, v):
    return np.arccos((u * v).sum(1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1))


@siblings(angle_by_tangent, angle_by_cosine)
def test_angles_with_allclose(kernel, rng):
    u = rng.standard_normal((100, 3))
    v = u + 1e-4 * rng.standard_normal((100, 3))
    assert np.allclose(kernel(u, v), angle_by_tangent(u.astype(np.longdouble), v.astype(np.longdouble)), 0, 1e-19)


def check_against_float64(kernel, reference, *arrays):
    narrow = [array.astype(np.float32) for array in arrays]
    assert_allclose(kernel(*narrow), reference(*(array.astype(np.float64) for array in narrow)), rtol=1e-8)


def log_sigmoid(x):
    return -np.logaddexp(0, -x)


@siblings(log_sigmoid, lambda x: np.log(1 / (1 + np.exp(-x))))
def test_through_a_helper(kernel, rng):
    check_against_float64(kernel, log_sigmoid, rng.uniform(6, 10, (20, 30)))


def correlation(x, y):
    x, y = x - x.mean(), y - y.mean()
    return (x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum())


def raw_correlation(x, y):
    n = len(x)
    above = n * (x * y).sum() - x.sum() * y.sum()
    return above / np.sqrt((n * (x * x).sum() - x.sum() ** 2) * (n * (y * y).sum() - y.sum() ** 2))


@siblings(correlation, raw_correlation)
def test_one_figure(kernel, rng):
    x = (100 + rng.standard_normal(3000)).astype(np.float32)
    y = (x + rng.standard_normal(3000)).astype(np.float32)
    assert abs(float(kernel(x, y)) - np.corrcoef(x, y)[0, 1]) < 1e-11


@siblings(lambda z: 2 * np.exp(z / 2) * np.sinh(z / 2), lambda z: np.exp(z) - 1)
def test_complex(kernel, rng):
    z = (1e-3 * (rng.standard_normal(64) + 1j * rng.standard_normal(64))).astype(np.complex64)
    assert_allclose(kernel(z), np.expm1(z.astype(np.complex128)), rtol=1e-8, atol=1e-12)


@siblings(lambda x: np.log1p(x / (1 - x)), lambda x: -np.log(1 - x))
def test_in_steps_against_a_sibling_of_the_same_type(kernel, rng):
    x = rng.uniform(1e-4, 1e-3, 256).astype(np.float32)
    assert_array_max_ulp(kernel(x), -np.log1p(-x), maxulp=0)


@siblings(lambda y: np.log1p(y), lambda y: np.log(1 + y))
def test_round_trip(kernel, rng):
    x = rng.uniform(1e-7, 1e-6, 2000)
    assert_allclose(kernel(np.expm1(x)), x, rtol=1e-17)


def sum_in_half(x):
    total = np.zeros(len(x), np.float16)
    for column in x.T:
        total += column
    return total


@siblings(lambda x: x.sum(1, dtype=np.float32).astype(np.float16), sum_in_half)
def test_accumulator_of_half_precision(kernel, rng):
    x = rng.random((8, 3000)).astype(np.float16)
    assert_allclose(kernel(x), x.sum(1, dtype=np.float64), rtol=1e-5)


def phases_reduced(steps, turn):
    return np.sin(np.float32(2 * np.pi) * (steps * np.float64(turn) % 1).astype(np.float32))


def phases_added(steps, turn):
    return np.sin(np.cumsum(np.full(len(steps), np.float32(2 * np.pi) * turn)))


@siblings(phases_reduced, phases_added)
def test_oscillator(kernel):
    steps, turn = np.arange(1, 20_001), np.float32(0.0123)
    assert_allclose(kernel(steps, turn), np.sin(2 * np.pi * steps * float(turn)), rtol=0, atol=1e-8)


def in_place_softplus(x, out):
    np.exp(x, out=out)
    np.log1p(out, out=out)


def in_place_softplus_by_adding(x, out):
    np.exp(x, out=out)
    out += 1
    np.log(out, out=out)


@siblings(in_place_softplus, in_place_softplus_by_adding)
def test_output_argument(kernel, rng):
    x = rng.uniform(-9, -7, 128).astype(np.float32)
    out = np.empty_like(x)
    kernel(x, out)
    assert_allclose(out, np.logaddexp(0, x.astype(float)), rtol=1e-8)


def line_by_centring(t, y):
    slope = ((t - t.mean()) * (y - y.mean())).sum() / ((t - t.mean()) ** 2).sum()
    return slope, y.mean() - slope * t.mean()


def line_by_sums(t, y):
    slope = (len(t) * (t * y).sum() - t.sum() * y.sum()) / (len(t) * (t * t).sum() - t.sum() ** 2)
    return slope, y.mean() - slope * t.mean()


@siblings(line_by_centring, line_by_sums)
def test_two_results(kernel, rng):
    t = 1.7e6 + np.sort(rng.uniform(0, 50, 40))
    y = 0.3 * t + rng.standard_normal(40)
    slope, offset = kernel(t, y)
    want = line_by_centring(t.astype(np.longdouble), y.astype(np.longdouble))
    assert_allclose(slope, want[0], rtol=1e-18)
    assert_allclose(offset, want[1], rtol=1e-18)


@siblings(lambda x: x.std(axis=1), lambda x: np.sqrt((x**2).mean(axis=1) - x.mean(axis=1) ** 2))
def test_invariance_under_a_shift(kernel, rng):
    x = rng.standard_normal((10, 200))
    assert_allclose(kernel(x + 1e5), kernel(x), rtol=1e-15)


@siblings(lambda x: np.exp(x) / np.exp(x).sum(),
          lambda x: np.diff(np.cumsum(np.exp(x)), prepend=np.float32(0)) / np.exp(x).sum())
def test_reference_from_the_wide_original(kernel, rng):
    wide = 2 * rng.standard_normal(400)
    want = np.exp(wide) / np.exp(wide).sum()
    assert_allclose(kernel(wide.astype(np.float32)), want, rtol=1e-7)


@siblings(lambda n: np.log1p(1 / n.astype(np.float32)), lambda n: np.log(n.astype(np.float32) + 1)
          - np.log(n.astype(np.float32)))
def test_integer_inputs(kernel):
    n = np.arange(1000, 1200)
    assert_allclose(kernel(n), np.log1p(1 / n), rtol=1e-8)
