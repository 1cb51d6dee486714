"""Motions, limits and costs, without ROS."""

import numpy as np
import pytest

from wp_controller.motion.limits import Monitor
from wp_controller.motion.path import PEAK, Motion, tour
from wp_controller.motion.running_cost import RunningCost
from wp_controller.motion.sample import Sample
from wp_controller.motion.settings import LimitSettings, MotionSettings

PATH = tour(MotionSettings({"a": (0.0, 0.5, -0.2), "b": (1.0, 0.8, 1.3)}), ["a", "b"], closed=True)


def test_a_motion_meets_its_knots_and_its_own_derivatives():
    rng = np.random.default_rng(0)
    times, knots = np.r_[0, np.cumsum(rng.uniform(0.3, 2, 4))], rng.normal(size=(5, 3, 2))
    motion = Motion(times, knots)
    assert motion.along(times) == pytest.approx(knots)
    for time in rng.uniform(0, times[-1], 20):
        slope = (motion.at(time + 1e-6) - motion.at(time - 1e-6)) / 2e-6
        assert slope[:2] == pytest.approx(motion.at(time)[1:], abs=1e-4)
        assert motion.along(np.array([time]))[0] == pytest.approx(motion.at(time))
    assert np.abs(PATH.along(np.linspace(0, 3.6, 3601))[:, 1]).max() == pytest.approx(PEAK * 0.7)


def watch(rate, position=0.0, velocity=0.0, effort=0.0, **limits):
    """The first trip in a second of signals that are numbers, or functions of time."""
    monitor = Monitor(LimitSettings(**{"effort": (10.0,)} | limits), ["a"])
    for time in np.arange(0, 1, 1 / rate):
        row = [np.array([x(time) if callable(x) else x]) for x in (position, velocity, effort)]
        if trip := monitor.check(Sample(time, *row), np.zeros((3, 1))):
            return trip.limit
    return None


def wave(size, hertz):
    return lambda time: size * np.sin(2 * np.pi * hertz * time)


@pytest.mark.parametrize("rate", [100, 250, 1000])
def test_each_limit_means_the_same_at_any_rate(rate):
    assert watch(rate, 0.19, wave(1, 1), wave(9, 1)) is None
    assert watch(rate, 0.21) == "tracking_error"
    assert watch(rate, 0.1, upper=(0.05,)) == "upper"
    assert watch(rate, -0.1, lower=(-0.05,)) == "lower"
    assert watch(rate, effort=-10.1) == "effort"
    assert [watch(rate, velocity=wave(size, 20)) for size in (0.1, 0.25)] == [None, "shake"]
    assert [watch(rate, effort=wave(size, 20)) for size in (1.5, 4)] == [None, "chatter"]


def mean_cost(readings, times):
    costs = RunningCost(())
    for reading in readings:
        costs.add(reading)
    found = costs.during(times)
    return found and found[""]["cost 1"][1:].mean()


def test_running_costs_belong_to_the_span_that_holds_them_however_they_arrive():
    rng, times = np.random.default_rng(0), np.arange(100, 201) / 100
    readings = [[k / 100, 2.0 if 100 < k <= 200 else 50.0] for k in range(300)]
    assert mean_cost(readings, times) == pytest.approx(2)
    kept = [r for r in readings * 2 if rng.random() > 0.3] + [[], [1.5], [np.nan, 1], [1.5, 9, 9]]
    wild = [[t, c * (1000 if rng.random() < 0.05 else 1)] for t, c in readings]
    for messy in (readings[:1] + [kept[k] for k in rng.permutation(len(kept))], wild):
        assert mean_cost(messy, times) == pytest.approx(2)
    assert mean_cost(readings[:150], times) is None
    assert mean_cost([*readings[:150], [1.5, np.nan], *readings[151:]], times) is None
