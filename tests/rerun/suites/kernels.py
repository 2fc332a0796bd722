"""Kernels under test, some of them wrong on purpose."""

import numpy as np


def data(seed, *shape, dtype="float32"):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(dtype)


def normalise(x, epsilon=1e-5):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + epsilon)


def doubled_through_half(x):
    narrow = x.astype(np.float16)
    return (narrow * 2).astype(np.float32)


def one_pass_variance(x):
    return (x * x).mean(-1) - x.mean(-1) ** 2


def tanh_with_a_bad_float32_path(x):
    return np.tanh(x) * (1.0001 if x.itemsize == 4 else 1)
