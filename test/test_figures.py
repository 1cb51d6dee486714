"""Peak error, overshoot and settling time, and their terms in the cost."""

import numpy as np
import pytest

from wp_controller.core.recording import Recording
from wp_controller.motion import figures
from wp_controller.motion.cost import JointCost
from wp_controller.motion.path import Motion
from wp_controller.motion.settings import CostSettings, LimitSettings

MOVE = Motion.stops([0, 1, 2], np.array([[0, 0, 0], [1, -1, 0], [1, -1, 0.0]]))


def recording(excess, rate=500, motion=MOVE):
    """Every joint is `excess(time)` rad above its reference."""
    time = np.arange(2 * rate + 1) / rate
    reference, velocity, _ = motion.along(time).swapaxes(0, 1)
    position = reference + excess(time)[:, None]
    return Recording(time, reference, velocity, position, velocity, 0 * position)


def decay(time):
    return np.where(time >= 1, 0.01 * np.exp(-(time - 1) / 0.1), 0.0)


@pytest.mark.parametrize("rate", [100, 1000])
def test_the_figures_of_an_error_that_decays(rate):
    trial = recording(decay, rate)
    assert figures.peak_error(trial) == pytest.approx(0.01)
    assert figures.rms_error(trial) == pytest.approx(0.01 * np.sqrt(0.05 / 2), rel=0.06)
    assert figures.overshoot(trial) == pytest.approx([0.01, 0, 0])  # the second joint lags
    for band in (0.002, 0.0002):
        expected = 0.1 * np.log(0.01 / band) * np.array([1, 1, 0])
        assert figures.settling_time(trial, band) == pytest.approx(expected, abs=0.025)


def test_a_joint_that_never_settles_counts_the_whole_stop():
    assert figures.settling_time(recording(np.ones_like)) == pytest.approx([1, 1, 0], abs=0.025)


def test_an_error_under_way_or_at_a_turn_is_no_overshoot():
    swing = Motion(
        np.array([0, 1, 2.0]), np.array([[0, 2, 0], [1, 0, -2], [0, -2, 0.0]])[..., None]
    )
    trial = recording(np.ones_like, motion=swing)
    assert figures.overshoot(trial) == 0 and figures.settling_time(trial) == 0


def terms(**weights):
    return JointCost("abc", CostSettings(**weights), LimitSettings(), False, "ab")(recording(decay))


def test_a_figure_is_a_term_only_when_it_has_a_weight():
    plain = terms()
    assert list(plain["a"]) == ["tracking", "roughness"]
    weighed = terms(peak=(1.0,), overshoot=(2.0,), settling=(1.0, 0.0, 0.0), settling_band=(0.001,))
    extra = {"peak": 4, "overshoot": 50, "settling": np.log(10) + 0.18}
    assert weighed["a"] == pytest.approx(plain["a"] | extra, abs=0.05)
    assert weighed["b"] == pytest.approx(plain["b"] | {"peak": 4, "overshoot": 0, "settling": 0})
