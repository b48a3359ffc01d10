import numpy as np
import pytest

from barncount_training.evaluation.bootstrap import interval


@pytest.mark.parametrize("pictures", [100, 400])
def test_a_means_interval_reaches_two_standard_errors_each_way(pictures):
    reach = 1.96 * 0.5 / pictures**0.5
    low, high = interval([0, 1] * (pictures // 2), np.mean, draws=4000)
    assert (0.5 - low, high - 0.5) == pytest.approx((reach, reach), rel=0.08)


def test_the_same_pictures_give_the_same_interval():
    errors = np.random.default_rng(1).random(20).tolist()
    assert interval(errors, np.mean) == interval(errors, np.mean)
