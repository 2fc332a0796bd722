"""NumPy, and the libraries that compute on its arrays."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .base import MOST_SAVED, Adapter, Comparer, Reader, Restorer, Sides, Tolerance, read_close, read_exact


def _read_decimal(default: int) -> Reader:
    return lambda call: Sides(*call.sides(), Tolerance(1.5 * 10.0 ** -call.get(2, "decimal", default), equal_nan=True,
                                                       broadcasts=False, syntax="numpy"))


class NumPy(Adapter):
    comparers = [
        Comparer("numpy.testing", "assert_allclose", "raises", read_close(1e-7, 0, True, False, "numpy")),
        Comparer("numpy.testing", "assert_almost_equal", "raises", _read_decimal(7)),
        Comparer("numpy.testing", "assert_array_almost_equal", "raises", _read_decimal(6)),
        Comparer("numpy.testing", "assert_approx_equal", "raises", read_exact(True, "numpy")),
        Comparer("numpy.testing", "assert_array_almost_equal_nulp", "raises", read_exact(False, "numpy")),
        Comparer("numpy.testing", "assert_array_equal", "raises", read_exact(True, "numpy")),
        Comparer("numpy.testing", "assert_array_max_ulp", "raises", read_exact(True, "numpy")),
        Comparer("numpy.testing", "assert_equal", "raises", read_exact(True, "numpy")),
        Comparer("numpy", "allclose", "answers", read_close(1e-5, 1e-8, False, True, "numpy")),
        Comparer("numpy", "isclose", "answers", read_close(1e-5, 1e-8, False, True, "numpy")),
        Comparer("numpy", "array_equal", "answers", read_exact(False, "numpy")),
    ]

    def is_array(self, value: object) -> bool:
        return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))

    def scaled(self, array: Any, factors: Any) -> Any:
        if array.dtype.kind in "iu":
            return array * factors
        changed = array if array.flags.writeable else array.copy(order="K")
        changed[...] = array * factors
        return changed

    def restorer(self, value: Any) -> Restorer | None:
        random = sys.modules.get("numpy.random")
        if isinstance(value, getattr(random, "Generator", ())):
            return functools.partial(setattr, value.bit_generator, "state", value.bit_generator.state)
        if isinstance(value, getattr(random, "RandomState", ())):
            return functools.partial(value.set_state, value.get_state(legacy=False))
        if self.is_array(value) and value.dtype.kind in "fc" and value.size <= MOST_SAVED and value.flags.writeable:
            return functools.partial(value.__setitem__, ..., value.copy())
        return None

    def arrays_in(self, value: object) -> list[Any]:
        sparse: Any = sys.modules.get("scipy.sparse")
        is_sparse = sparse and hasattr(sparse, "issparse") and sparse.issparse(value)
        return [data for data in [getattr(value, "data", None)] if self.is_array(data)] if is_sparse else []
