"""Ways in which real suites are written. Each name starts with what opflake must find."""

import functools
import math
import unittest
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_, assert_allclose, assert_array_almost_equal, assert_array_max_ulp

import kernels
from kernels import data


def both_orders(seed):
    terms = data(seed, 16, 2048)
    return np.add.accumulate(terms, axis=1)[:, -1], terms.sum(1)


def for_each_sample(test):
    """As PyTorch's @ops."""

    @functools.wraps(test)
    def run(self):
        for index in range(3):
            try:
                test(self, data(index, 8, 256) * 10.0**index)
            except Exception as error:
                raise Exception(f"Caused by sample input at index {index}") from error

    return run


@pytest.fixture
def offset_rows():
    return data(1, 8, 256) + 20


class TestSamples(unittest.TestCase):
    @for_each_sample
    def test_rounding_raised_again(self, x):
        assert_allclose(x @ x.T, x.astype("f8") @ x.T, rtol=0, atol=1e-7)

    def test_rounding_in_each_subtest(self):
        for seed in range(3):
            with self.subTest(seed=seed):
                assert_allclose(*both_orders(seed), rtol=1e-7)

    def test_wrong_in_a_later_subtest(self):
        for gain in 1, 1.001:
            with self.subTest(gain=gain):
                one, other = both_orders(1)
                assert_allclose(gain * one, other, rtol=1e-7)

    def test_rounding_by_assert_less(self):
        for seed in range(2):
            x = data(seed, 256)
            self.assertLess(abs(np.tanh(x) - np.tanh(x.astype("f8"))).max(), 1e-9)


def test_rounding_on_one_line():
    x = data(1, 8, 64); y = x @ x.T; assert y.shape == (8, 8); assert abs(y - x.astype("f8") @ x.T).max() < 1e-8  # noqa


def test_wrong_on_one_line():
    x = abs(data(1, 64)) / 999; e = np.exp(x); assert np.allclose(e - 1, np.expm1(x), rtol=1e-6, atol=0)  # noqa


def test_rounding_residual_of_a_solve():
    a, b = data(1, 20, 20, dtype="f8") * 1e4, data(2, 20, dtype="f8")
    assert_array_almost_equal(a @ np.linalg.solve(a, b) - b, 0, decimal=17)


def test_wrong_residual_of_an_unstable_kernel():
    x = abs(data(1, 64)) / 999
    assert_allclose((np.exp(x) - 1) - np.expm1(x), 0, atol=1e-10)


def test_rounding_inverse_of_an_ill_conditioned_matrix():
    hilbert = 1 / (1 + np.add.outer(np.arange(8), np.arange(8)))
    assert_allclose(np.linalg.inv(hilbert) @ hilbert, np.eye(8), atol=1e-12)


def test_rounding_solution_made_up_first():
    hilbert, truth = 1 / (1 + np.add.outer(np.arange(9), np.arange(9))), data(1, 9, dtype="f8")
    b = hilbert @ truth
    assert_allclose(np.linalg.solve(hilbert, b), truth, rtol=1e-12)


def test_wrong_normal_equations_with_a_solution_made_up_first():
    a, truth = np.vander(np.linspace(0, 1, 40), 8), data(1, 8, dtype="f8")
    b = a @ truth
    assert_allclose(np.linalg.solve(a.T @ a, a.T @ b), truth, rtol=1e-10)


def test_rounding_lists_of_integers():
    assert_array_almost_equal(np.linalg.solve([[10, 7, 8], [7, 5, 6], [8, 6, 10]], [25, 18, 24]), [1, 1, 1], 16)


def test_rounding_complex():
    z = (data(1, 256) + 1j * data(2, 256)).astype("c8")
    assert_allclose(np.exp(z) * z, np.exp(z.astype("c16")) * z, rtol=1e-8)


def test_rounding_shared_input_is_derived(offset_rows):
    x = offset_rows * 2 + 60
    assert_allclose(kernels.normalise(x), kernels.normalise(x.astype("f8")), rtol=1e-7)


def test_wrong_reference_is_the_same_kernel_widened(offset_rows):
    assert_allclose(kernels.one_pass_variance(offset_rows), kernels.one_pass_variance(offset_rows.astype("f8")), 1e-6)


def test_wrong_against_golden_values():
    x = np.array([1e-3, 2e-3, 3e-3], "f4")
    grown = np.exp(x)
    assert_allclose(grown - 1, [1.00050021e-3, 2.00200143e-3, 3.00450453e-3], rtol=1e-6)


def test_rounding_against_golden_values():
    x = np.array([20.1, 30.2, 40.3], "f4")
    assert_allclose(np.exp(x), [math.exp(20.1), math.exp(30.2), math.exp(40.3)], rtol=1e-7)


@pytest.mark.parametrize("x", [1e-5])
def test_wrong_scalar(x):
    assert 1 - math.cos(x) == pytest.approx(2 * math.sin(x / 2) ** 2, rel=1e-12, abs=0)


def test_rounding_scalar():
    x = 3.1415
    assert 3 * math.sin(x / 3) - 4 * math.sin(x / 3) ** 3 == pytest.approx(math.sin(x), rel=1e-15, abs=0)


def test_rounding_written_into_an_argument():
    a, out = data(1, 32, 200), np.empty(32, "f4")
    for row in range(32):
        out[row] = sum(a[row], np.float32(0))
    assert_(np.linalg.norm(out - a.sum(1, dtype="f8")) < 1e-8)


def test_wrong_input_of_the_next_comparison_is_no_excuse():
    x = abs(data(1, 64)) / 999
    e = np.exp(x)
    assert_allclose(np.sqrt(e) * 7 / 3, np.sqrt(e.astype("f8")) * 7 / 3, rtol=1e-9)
    assert_allclose(e - 1, np.expm1(x), rtol=1e-6)


def test_rounding_after_an_expected_failure():
    x = data(1, 64)
    with pytest.raises(AssertionError):
        assert_allclose(x, x + 1)
    assert_allclose(x / 3 * 3, x, rtol=1e-9)


def test_unknown_systematic_error_within_the_floor_of_a_long_sum():
    x = 1 + data(1, 400_000) / 2
    assert_allclose(x[:-3].sum(), x.sum(dtype="f8"), rtol=1e-6)


def test_wrong_sum_in_half_precision():
    x = abs(data(1, 4, 8000)).astype("f2")
    assert_allclose(np.add.accumulate(x, axis=1)[:, -1], x.sum(1, dtype="f4"), rtol=2e-3)


def test_wrong_intermediate_that_the_reference_also_uses():
    x = abs(data(1, 64)) / 99
    e, one = np.exp(x), np.ones_like(x)
    assert_allclose((e - one) / e, one * np.expm1(x.astype("f8")) / e, rtol=1e-6)


def test_wrong_first_half_of_a_round_trip():
    x = abs(data(1, 64)) / 999
    assert_allclose(np.log1p(np.exp(x) - 1), x, rtol=1e-6)


def test_rounding_residual_below_a_bound():
    a, b = data(1, 20, 20, dtype="f8"), data(2, 20, dtype="f8")
    np.testing.assert_array_less(abs(a @ np.linalg.solve(a, b) - b), 1e-17)


def test_rounding_probabilities_add_up_to_one():
    e = np.exp(data(1, 20_000, 4))
    p = e / e.sum(0, dtype="f8").astype("f4")
    assert_allclose(p.sum(0), 1, rtol=1e-7)


def test_rounding_centred_data_adds_up_to_zero():
    x = data(1, 4000, 4, dtype="f8")
    assert_allclose((x - x.mean(0)).sum(0), 0, atol=1e-16)


def test_rounding_element_by_element():
    for one, other in zip(*(side[:4] for side in both_orders(1))):
        assert math.isclose(one, other, rel_tol=1e-9)


def test_rounding_in_a_generator():
    one, other = both_orders(1)
    assert all(abs(a - b) < 1e-9 for a, b in zip(one, other))


def test_rounding_none_is_above_the_bound():
    one, other = both_orders(1)
    is_off = abs(one / other - 1) > 1e-9
    assert not is_off.any()


def test_rounding_fails_by_hand():
    one, other = both_orders(1)
    if not np.allclose(one, other, 0, 1e-9):
        pytest.fail("they differ")


def test_rounding_raises_by_hand():
    one, other = both_orders(1)
    worst = abs(one - other).max()
    if worst > 1e-9:
        raise AssertionError(f"off by {worst}")


def is_near(one, other):
    return np.allclose(one, other, 0, 1e-9)


def test_rounding_by_a_predicate_of_its_own():
    assert is_near(*both_orders(1))


def test_rounding_in_steps():
    assert_array_max_ulp(*both_orders(1))


def test_rounding_against_a_fraction():
    for x in 0.3, 0.7, 0.9, 1.1, 1.3:
        if not math.isclose(x * x * x * x * x / 3, Fraction(x) ** 5 / 3, rel_tol=1e-17):
            pytest.fail("it is not the exact value")


def test_rounding_size_that_should_be_zero():
    x = data(1, 8, 256) + 20
    assert abs(kernels.normalise(x).mean(1)).max() < 1e-9


@pytest.mark.parametrize("gains", [(1, 1)])
def test_rounding_failures_reported_together(gains):
    one, other = both_orders(1)
    failures = []
    for gain in gains:
        try:
            assert_allclose(gain * one, other, rtol=1e-8)
        except AssertionError as failure:
            failures.append(str(failure))
    assert not failures, "".join(failures)


def test_wrong_among_failures_reported_together():
    test_rounding_failures_reported_together((1.001, 1))


@pytest.fixture
def generator():
    return np.random.default_rng(3)


def test_rounding_draws_from_a_fixture(generator):
    x = np.float32(10 ** generator.uniform(-3, 1.8, 200))
    assert_allclose(np.exp(x * np.float32(1.1)), np.exp(x.astype("f8") * float(np.float32(1.1))), rtol=1e-8)


def test_rounding_changes_its_fixture(offset_rows):
    offset_rows *= 1000
    assert_allclose(np.add.accumulate(offset_rows, 1)[:, -1], offset_rows.sum(1, dtype="f8"), rtol=1e-9)


def test_rounding_appended_to_a_list():
    rows, totals = data(1, 4, 300, dtype="f8"), []
    for row in rows:
        total = 0.0
        for term in row:
            total += term
        totals.append(total)
    assert_allclose(totals, [math.fsum(row) for row in rows], rtol=1e-17)


def test_rounding_invariance_under_a_shift():
    x = data(1, 8, 64)
    assert_allclose(kernels.normalise(x + 500), kernels.normalise(x), atol=1e-7)


def test_rounding_slope_is_constant():
    x = np.linspace(1, 2, 500)
    assert_allclose(np.gradient(3 * x + 2, x), 3, rtol=1e-15)


def test_wrong_constants_alone():
    assert math.exp(1e-6) - 1 == pytest.approx(1.0000005000001667e-6, rel=1e-13, abs=0)


def test_wrong_first_variable_is_an_intermediate():
    grown = np.exp(np.array([1e-3, 2e-3, 3e-3], "f4"))
    assert_allclose(grown - 1, [1.00050021e-3, 2.00200143e-3, 3.00450453e-3], rtol=1e-6)


def constant_rows():
    return np.full((16, 100), 0.11, "f4") * np.arange(1, 17, dtype="f4")[:, None]


def test_wrong_kernel_that_should_give_zero():
    assert_allclose(kernels.one_pass_variance(1000 * constant_rows()), 0, atol=1e-9)


def test_unknown_formula_that_should_give_zero():
    x = constant_rows()
    variance = (x * x).mean(1) - x.mean(1) ** 2
    assert_allclose(variance, 0, atol=1e-9)


def test_unknown_formula_written_in_the_assertion():
    x = constant_rows()
    assert_allclose((x * x).mean(1) - x.mean(1) ** 2, 0, atol=1e-9)


def test_rounding_difference_from_a_finer_reference():
    a, b = data(1, 8, 64), data(2, 64, 8)
    assert_allclose(a @ b - a.astype("f8") @ b.astype("f8"), 0, atol=1e-9)


def tripled(x):
    return (3 * x).astype(np.float16)


def test_unknown_result_of_a_coarser_type():
    x = data(1, 64)
    assert_allclose(tripled(x), 3 * x, rtol=1e-6)


def test_unknown_cancellation_in_half_precision():
    x = (4 + 2 * data(1, 32, 256)).astype("f2")
    variance = (x * x).mean(1) - x.mean(1) ** 2
    assert_allclose(variance, x.var(1, dtype="f8"), rtol=1e-3)


def test_wrong_round_trip_of_data_that_was_made_in_a_coarser_type():
    x = (abs(data(1, 64)) / 9999).astype("f8")
    assert_allclose(np.log(1 + np.expm1(x)), x, rtol=1e-14)


def test_wrong_against_ones_that_were_made_in_a_coarser_type():
    x = abs(data(1, 64, dtype="f8")) / 9999
    assert_allclose((np.exp(x) - 1) / np.expm1(x), np.ones(64, "f4").astype("f8"), rtol=1e-14)
