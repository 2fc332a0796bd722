"""NumPy tests that fail, for trace_test.py. A comment "culprit: OP FAULT" marks the line that must be named."""
import numpy as np
from numpy.testing import assert_allclose


def data(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def test_deviation_in_one_pass():
    def deviation(x):
        mean = x.mean(axis=1)
        squares = np.square(x).mean(axis=1)
        variance = squares - mean**2  # culprit: numpy cancellation
        return np.sqrt(variance)

    x = (data(32, 64) + 500).astype(np.float32)
    assert_allclose(deviation(x), x.astype(np.float64).std(axis=1), rtol=1e-5)


def test_hyperbolic_sine_in_float64():
    x = data(100) * 1e-5
    grown = np.exp(x)
    twice = grown - 1 / grown  # culprit: numpy cancellation
    assert_allclose(twice / 2, np.sinh(x), rtol=1e-14)


def test_sound_deviation():
    x = (data(32, 64) + 500).astype(np.float32)
    centred = x - x.mean(axis=1, keepdims=True)
    assert_allclose(np.sqrt(np.square(centred).mean(axis=1)), x.astype(np.float64).std(axis=1), rtol=1e-9)


def test_wrong_formula():
    x = data(8, 8).astype(np.float32)
    assert_allclose(x.var(axis=1), x.var(axis=1, ddof=1))
