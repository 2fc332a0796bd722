"""Problems, each with a sound kernel and one that loses digits which the problem does not."""

from dataclasses import dataclass
from typing import Callable

import numpy as np


@dataclass
class Pair:
    name: str
    draw: Callable  # (generator) -> the inputs, in float64
    sound: Callable
    unstable: Callable
    dtype: str = "float32"
    bound: str = "rtol"  # the kind that its test uses
    exact: Callable = None  # for the wider type; by default the sound kernel


def uniform(low, high, *shape):
    return lambda rng: [rng.uniform(low, high, shape)]


def spread(low, high, count):
    return lambda rng: [10 ** rng.uniform(low, high, count)]


def around(mean, *shape, count=1):
    return lambda rng: [mean + rng.standard_normal(shape) for _ in range(count)]


def neighbours(mean, gap, *shape):
    def draw(rng):
        a = mean + rng.standard_normal(shape)
        return [a, a + gap * rng.standard_normal(shape)]
    return draw


def graded(rng, rows, columns, condition):
    left, right = (np.linalg.qr(rng.standard_normal((side, columns)))[0] for side in (rows, columns))
    return left * np.geomspace(1, 1 / condition, columns) @ right


def fit(rows, columns, condition):
    def draw(rng):
        a = graded(rng, rows, columns, condition)
        return [a, a @ rng.standard_normal(columns)]
    return draw


def tiny_pivot(order, pivot):
    def draw(rng):
        a = np.linalg.qr(rng.standard_normal((order, order)))[0]
        a[0, 0] = pivot
        return [a, rng.standard_normal(order)]
    return draw


def centred(x):
    return x - x.mean(-1, keepdims=True)


def raw_variance(x):
    return (x * x).mean(-1, keepdims=True) - x.mean(-1, keepdims=True) ** 2


def variance(x):
    return (centred(x) ** 2).mean(-1, keepdims=True)


def raw_third_moment(x):
    mean = x.mean(-1)
    return (x**3).mean(-1) - 3 * mean * (x * x).mean(-1) + 2 * mean**3


def orthonormal(a, passes=2):
    """Gram-Schmidt. One pass of the classical kind loses orthogonality as the square of the condition number."""
    q = a.copy()
    for j in range(q.shape[1]):
        for _ in range(passes):
            q[:, j] -= q[:, :j] @ (q[:, :j].T @ q[:, j])
        q[:, j] /= np.sqrt(q[:, j] @ q[:, j])
    return q


def eliminate(a, b, pivots=True):
    rows = np.column_stack([a, b])
    for j in range(len(b)):
        best = j + np.argmax(abs(rows[j:, j])) * pivots
        rows[[j, best]] = rows[[best, j]]
        rows[j + 1:] -= np.outer(rows[j + 1:, j] / rows[j, j], rows[j])
    x = np.zeros_like(b)
    for j in reversed(range(len(b))):
        x[j] = (rows[j, -1] - rows[j, :-1] @ x) / rows[j, j]
    return x


def least_squares(a, b):
    q = orthonormal(a)
    return eliminate(q.T @ a, q.T @ b)


def taylor_exp(x):
    term, total = np.ones_like(x), np.ones_like(x)
    for k in range(1, 90):
        term = term * x / k
        total = total + term
    return total


def haversine(u, v):
    return 2 * np.arcsin(np.sqrt(np.sin((u - v) / 2) ** 2))


def windows(x, width=8):
    return np.lib.stride_tricks.sliding_window_view(x, width).sum(-1)


def windows_by_prefix(x, width=8):
    prefix = np.concatenate([x[:1] * 0, np.cumsum(x)])
    return prefix[width:] - prefix[:-width]


def softmax_by_offset(x):
    shifted = x + x.dtype.type(1000)
    e = np.exp(shifted - shifted.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def shoelace(x, y):
    return (x * np.roll(y, -1, -1) - y * np.roll(x, -1, -1)).sum(-1) / 2


def distance(a, b):
    return np.sqrt(((a - b) ** 2).sum(-1))


def expanded_distance(a, b):
    return np.sqrt((a * a).sum(-1) + (b * b).sum(-1) - 2 * (a * b).sum(-1))


def covariance(x, y):
    return (centred(x) * centred(y)).mean(-1)


def raw_covariance(x, y):
    return (x * y).mean(-1) - x.mean(-1) * y.mean(-1)


PAIRS = [
    Pair("log1p_over_decades", spread(-6, 0, 400), np.log1p, lambda x: np.log(1 + x)),
    Pair("log1p_f64", spread(-9, -5, 50), np.log1p, lambda x: np.log(1 + x), "float64"),
    Pair("log1p_f16", uniform(2e-3, 1e-2, 300), np.log1p, lambda x: np.log(1 + x), "float16"),
    Pair("expm1_f16", uniform(2e-3, 1e-2, 300), np.expm1, lambda x: np.exp(x) - 1, "float16"),
    Pair("expm1_of_three", uniform(1e-4, 1e-3, 3), np.expm1, lambda x: np.exp(x) - 1, bound="atol"),
    Pair("exprel_f64", uniform(1e-6, 1e-5, 100), lambda x: np.expm1(x) / x, lambda x: (np.exp(x) - 1) / x, "float64"),
    Pair("sinh", uniform(1e-3, 1e-2, 2000), np.sinh, lambda x: (np.exp(x) - np.exp(-x)) / 2),
    Pair("arcsinh_of_negatives", uniform(-90, -30, 200), np.arcsinh, lambda x: np.log(x + np.sqrt(x * x + 1))),
    Pair("arctanh", uniform(1e-3, 4e-3, 200), np.arctanh, lambda x: np.log((1 + x) / (1 - x)) / 2, bound="atol"),
    Pair("root_difference", uniform(300, 3000, 200), lambda x: 1 / (np.sqrt(x + 1) + np.sqrt(x)),
         lambda x: np.sqrt(x + 1) - np.sqrt(x)),
    Pair("root_difference_f64", spread(4, 8, 20), lambda x: 1 / (np.sqrt(x + 1) + np.sqrt(x)),
         lambda x: np.sqrt(x + 1) - np.sqrt(x), "float64"),
    Pair("reciprocal_difference", uniform(100, 900, 100), lambda x: 1 / (x * (x + 1)), lambda x: 1 / x - 1 / (x + 1)),
    Pair("versine", uniform(0.02, 0.1, 500), lambda x: 2 * np.sin(x / 2) ** 2, lambda x: 1 - np.cos(x)),
    Pair("sigmoid_complement", uniform(5, 9, 300), lambda x: 1 / (1 + np.exp(x)), lambda x: 1 - 1 / (1 + np.exp(-x))),
    Pair("tanh_derivative", uniform(3, 5, 300), lambda x: 1 / np.cosh(x) ** 2, lambda x: 1 - np.tanh(x) ** 2),
    Pair("softplus_of_both_signs", uniform(-12, 12, 1000), lambda x: np.log1p(np.exp(x)),
         lambda x: np.log(1 + np.exp(x))),
    Pair("compound_interest", uniform(1e-4, 3e-4, 100), lambda r: np.exp(3650 * np.log1p(r)),
         lambda r: (1 + r) ** 3650),
    Pair("exp_by_series", uniform(-8, -5, 50), np.exp, taylor_exp),
    Pair("exp_by_series_f64", uniform(-12, -6, 50), np.exp, taylor_exp, "float64"),
    Pair("expanded_power", uniform(1.2, 1.4, 100), lambda x: (x - 1) ** 5,
         lambda x: ((((x - 5) * x + 10) * x - 10) * x + 5) * x - 1),
    Pair("small_angle", neighbours(0, 0.03, 200), haversine,
         lambda u, v: np.arccos(np.minimum(np.cos(u) * np.cos(v) + np.sin(u) * np.sin(v), 1)), bound="atol"),
    Pair("variance_at_8", around(8, 32, 128), variance, raw_variance),
    Pair("variance_at_20_long", around(20, 4, 20_000), variance, raw_variance),
    Pair("variance_at_300", around(300, 16, 64), variance, raw_variance, bound="atol"),
    Pair("variance_f64", around(1e4, 1, 1000), variance, raw_variance, "float64"),
    Pair("variance_f16", around(12, 16, 32), variance, raw_variance, "float16"),
    Pair("layer_norm_at_25", around(25, 8, 512), lambda x: centred(x) / np.sqrt(variance(x)),
         lambda x: centred(x) / np.sqrt(raw_variance(x)), bound="atol"),
    Pair("layer_norm_f64", around(1000, 4, 48), lambda x: centred(x) / np.sqrt(variance(x)),
         lambda x: centred(x) / np.sqrt(raw_variance(x)), "float64"),
    Pair("third_moment", around(20, 16, 200), lambda x: (centred(x) ** 3).mean(-1), raw_third_moment, bound="atol"),
    Pair("covariance", around(30, 16, 300, count=2), covariance, raw_covariance, bound="atol"),
    Pair("covariance_f64", around(1e5, 3, 40, count=2), covariance, raw_covariance, "float64"),
    Pair("distance", neighbours(2, 0.1, 50, 64), distance, expanded_distance),
    Pair("distance_f64", neighbours(0, 1e-3, 10, 3), distance, expanded_distance, "float64", "atol"),
    Pair("polygon_area", around(500, 30, 6, count=2), lambda x, y: shoelace(centred(x), centred(y)), shoelace,
         bound="atol"),
    Pair("moving_sum", uniform(0, 1, 20_000), windows, windows_by_prefix),
    Pair("softmax_by_offset", around(0, 8, 100), softmax, softmax_by_offset),
    Pair("least_squares", fit(40, 6, 300), least_squares, lambda a, b: eliminate(a.T @ a, a.T @ b), bound="atol"),
    Pair("least_squares_f64", fit(100, 10, 1e5), least_squares, lambda a, b: np.linalg.inv(a.T @ a) @ (a.T @ b),
         "float64"),
    Pair("gram_schmidt_f64", lambda rng: [graded(rng, 30, 8, 1e5)], orthonormal, lambda a: orthonormal(a, 1),
         "float64", "atol"),
    Pair("no_pivoting", tiny_pivot(8, 1e-4), eliminate, lambda a, b: eliminate(a, b, False), bound="atol"),
    Pair("no_pivoting_f64", tiny_pivot(20, 1e-7), np.linalg.solve, lambda a, b: eliminate(a, b, False), "float64",
         exact=eliminate),
]
