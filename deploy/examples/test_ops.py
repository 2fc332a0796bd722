"""A suite to try `opflake rerun` on. Its two failures are of about one size: one is rounding, and one is a bug."""

import numpy as np


def normal(seed: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def layer_norm(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)  # the bug: it has no epsilon


def test_matmul() -> None:
    a, b = normal(1, 16, 512), normal(2, 512, 16)
    exact = a.astype(np.float64) @ b.astype(np.float64)
    np.testing.assert_allclose(a @ b, exact.astype(a.dtype), rtol=0, atol=1e-6)


def test_layer_norm() -> None:
    x = normal(3, 16, 128) / 2
    expected = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(layer_norm(x), expected, rtol=0, atol=1e-6)
