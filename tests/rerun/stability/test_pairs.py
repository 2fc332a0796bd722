"""Each kernel against a wider type, under a bound that no kernel can meet."""

import numpy as np
import pytest

from pairs import PAIRS
from siblings import SEED


@pytest.mark.parametrize("kind", ["sound", "unstable"])
@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_kernel(pair, kind):
    rng = np.random.default_rng(SEED)
    inputs = [values.astype(pair.dtype) for values in pair.draw(rng)]
    wide = np.longdouble if pair.dtype == "float64" else np.float64
    exact = (pair.exact or pair.sound)(*[values.astype(wide) for values in inputs])
    got = getattr(pair, kind)(*inputs)
    assert got.dtype == pair.dtype
    np.testing.assert_allclose(got, exact, **{"rtol": 0, pair.bound: 1e-30})
