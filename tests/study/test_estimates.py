import math

import numpy as np
import pytest

from simcluster.stats.estimates import Estimate, Moments, ratio, student_t_975


def test_students_t_has_its_closed_forms():
    assert student_t_975(1) == pytest.approx(math.tan(0.475 * math.pi))
    assert student_t_975(2) == pytest.approx(0.95 * math.sqrt(2 / (1 - 0.95**2)))
    assert math.erf(student_t_975(10**9) / math.sqrt(2)) == pytest.approx(0.95)


def test_a_ratio_worked_by_hand():
    # The ratio is 6/12. Residuals 0, -1 and 1 have a variance of 1, and the mean denominator is 4.
    estimate = ratio([1, 2, 3], [2, 6, 4])
    error = 1 / 3**0.5 / 4
    assert estimate.mean == 0.5
    assert estimate.standard_error == pytest.approx(error)
    assert estimate.high == pytest.approx(0.5 + 4.302653 * error)


def test_one_replication_has_no_interval():
    assert ratio([1], [2]) == Estimate(mean=0.5, low=None, high=None, standard_error=None)


def test_a_tiny_spread_on_a_huge_mean_is_not_lost():
    spread = np.tile([-1e-3, 1e-3], 500)
    estimate = ratio(3e9 + spread, np.full(1000, 4e9))
    assert estimate.standard_error == pytest.approx(1e-3 / 999**0.5 / 4e9, rel=1e-3)


def test_moments_add_up():
    top, bottom = np.random.default_rng(0).uniform(1, 2, (2, 100))
    parts = Moments.of(top[:7], bottom[:7]) + Moments.of(top[7:], bottom[7:])
    assert dict(parts.ratio()) == pytest.approx(dict(ratio(top, bottom)), rel=1e-12)


def test_a_difference_has_the_error_of_its_paired_residuals():
    top, bottom, base_top, base_bottom = np.random.default_rng(1).uniform(1, 2, (4, 50))
    own, base = top.sum() / bottom.sum(), base_top.sum() / base_bottom.sum()
    residuals = (top - own * bottom) / bottom.mean()
    residuals -= (base_top - base * base_bottom) / base_bottom.mean()
    estimate = Moments.paired((top, bottom), (base_top, base_bottom)).difference()
    assert estimate.mean == pytest.approx(own - base)
    assert estimate.standard_error == pytest.approx(residuals.std(ddof=1) / 50**0.5)


def test_equal_samples_differ_by_exactly_nothing():
    top, bottom = np.random.default_rng(2).uniform(1e6, 2e6, (2, 50))
    assert set(dict(Moments.paired((top, bottom), (top, bottom)).difference()).values()) == {0.0}
