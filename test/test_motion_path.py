"""Reversing a motion, and searching it."""

import numpy as np
import pytest
from motion_files import random_motion

from wp_controller.motion.path import SEARCH_STEP, Motion


def wild_motion(seed, knots=12):
    """Its extremes lie anywhere between the knots."""
    rng = np.random.default_rng(seed)
    return Motion(
        np.r_[0, np.cumsum(rng.uniform(0.1, 3, knots - 1))], rng.normal(size=(knots, 3, 3))
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_extent_is_that_of_a_fine_grid(seed):
    motion = wild_motion(seed)
    position, velocity, _ = motion.along(np.linspace(0, motion.duration, 200_001)).swapaxes(0, 1)
    expected = position.min(axis=0), position.max(axis=0), np.abs(velocity).max(axis=0)
    assert np.array(motion.extent()) == pytest.approx(np.array(expected), abs=1e-4)


def test_a_joint_has_speed_if_it_moves_between_equal_knots_and_none_if_it_stays():
    knots = np.array([[[0.3, 0.7], [1, 0], [0, 0]], [[0.3, 0.7], [-1, 0], [0, 0]]])
    lowest, highest, speed = Motion(np.array([0, 1.0]), knots).extent()
    assert speed[0] == pytest.approx(1) and (lowest[1], highest[1], speed[1]) == (0.7, 0.7, 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_nearest_place_is_the_one_that_a_full_search_finds(seed):
    rng = np.random.default_rng(seed)
    motion = random_motion(rng, 3, moves=40)
    times = np.arange(0, motion.duration + SEARCH_STEP, SEARCH_STEP)
    path = motion.along(times)[:, 0]
    bias = 0.01 * np.minimum(times, motion.duration - times) / motion.duration
    for spread in (0, 0.01, 1):
        pose = rng.choice(path) + spread * rng.normal(size=3)
        at, away = motion.nearest(pose)
        score = np.abs(away).max() + 0.01 * min(at, motion.duration - at) / motion.duration
        assert score == pytest.approx((np.abs(pose - path).max(axis=1) + bias).min(), abs=1e-6)
        assert pose - away == pytest.approx(motion.at(at)[0])
    assert motion.nearest(pose, anywhere=False)[0] == 0


def test_a_reversed_motion_passes_the_same_places_backwards():
    motion = wild_motion(0)
    times = np.linspace(0, motion.duration, 99)
    expected = motion.along(motion.duration - times) * [[1], [-1], [1]]
    assert motion.reversed().along(times) == pytest.approx(expected, abs=1e-8)


def test_a_motion_that_ends_while_braking_can_be_eased_to_rest():
    braking = Motion(np.array([0, 1.0]), np.array([[[0], [0], [6.0]], [[1], [0], [-6.0]]]))
    eased, times = braking.eased(), np.linspace(0, 1, 99)
    assert not eased.knots[[0, -1], 1:].any()
    assert eased.along(times)[:, 0] == pytest.approx(braking.along(times)[:, 0], abs=1e-6)
