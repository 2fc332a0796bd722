"""Tests whose outcome varies, and some that only look as if it might."""

import os
import random
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

np.random.seed(0)
CALLS = []


def test_inputs_default_rng():
    assert np.random.default_rng().random() > 0.3


def test_inputs_python():
    assert random.random() > 0.3


def test_process_hash_order():
    assert list({"relu", "gelu"}) == ["relu", "gelu"]


def test_threads_order():
    order = []
    # The scheduler cannot be relied on to race, so the parity of a new thread's id stands in for it.
    worker = threading.Thread(target=lambda: order.append(bin(threading.get_native_id()).count("1") % 2))
    worker.start()
    worker.join()
    assert order == [0]


def test_isa_dispatch():
    assert np.core._multiarray_umath.__cpu_features__["AVX"]


def test_stable_seeded_at_import():
    assert np.random.rand() == pytest.approx(0.5488135)


def test_stable_keeps_state(tmp_path):
    CALLS.append(os.listdir(tmp_path))
    assert CALLS == [[]]


def test_stable_expects_a_mismatch():
    with pytest.raises(AssertionError):
        assert_allclose(1.0, 2.0)
    assert not np.allclose(1, 2)


@pytest.mark.skip
def test_skipped():
    raise AssertionError
