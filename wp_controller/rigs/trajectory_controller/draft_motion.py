"""The motion that `init` proposes for an arm."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.files.urdf import JointLimits
from wp_controller.motion.path import PEAK
from wp_controller.motion.settings import MotionSettings
from wp_controller.rigs.trajectory_controller.survey import Survey

SPEED = 1.0  # rad/s at most
SPEED_SHARE = 0.3  # of the URDF's, at most
CLEARANCE = 0.05  # rad between our position limits and the URDF's
METRES = 0.1  # for a prismatic joint, this many stand for one rad
# Poses, as shares of the amplitude. Gains need only a move each way. A correction depends on the
# pose and on the speed, so there each joint visits its poses in an order of its own.
FOR_GAINS = (1.0, -0.5)
FOR_CORRECTION = (-1.0, -0.6, -0.2, 0.2, 0.6, 1.0)
HELD_OUT = (-0.8, 0.4, 0.8)


def proposed_motion(
    survey: Survey, chosen: Sequence[str], amplitude: float | None, files: Sequence[str]
) -> MotionSettings:
    """The user's `files`, and waypoints within `amplitude` rad if that is given."""
    fastest = top_speeds(survey)
    motion = MotionSettings(files=tuple(files), return_speed=round(min(0.5, fastest.min()), 4))
    if amplitude is None:
        return motion
    by_position = survey.interface == "position"
    start = survey.pose + survey.sag * by_position  # there the command is the pose
    count = len(survey.joints)
    shares = _orders(FOR_CORRECTION, count) if by_position else np.tile(FOR_GAINS, (count, 1))
    unseen = _orders(HELD_OUT, count)
    waypoints: dict[str, tuple[float, ...]] = {}
    held_out = {}
    for j, joint in enumerate(survey.joints):
        waypoints[joint] = (round(float(start[j]), 4),)
        if joint in chosen:
            reach = amplitude * (-1) ** j
            waypoints[joint] += _poses(survey, j, start[j], reach * shares[j])
            if by_position:
                held_out[joint] = _poses(survey, j, start[j], reach * unseen[j])
    steps = [
        np.abs(np.diff([*own, own[0], *held_out.get(joint, ()), own[0]])).max()
        for joint, own in waypoints.items()
    ]
    move_time = math.ceil(20 * max(0.8, *(PEAK * np.array(steps) / fastest))) / 20
    return replace(motion, waypoints=waypoints, held_out=held_out, move_time=move_time)


def top_speeds(survey: Survey) -> Array:
    """The speed in rad/s that a proposed motion keeps each joint under."""
    allowed = [survey.limits(joint).velocity for joint in survey.joints]
    return np.minimum(SPEED * units(survey), SPEED_SHARE * np.array(allowed))


def units(survey: Survey) -> Array:
    """What stands for one rad, for each joint."""
    return np.array([METRES if survey.limits(joint).prismatic else 1.0 for joint in survey.joints])


def brisk_amplitude(limits: Iterable[JointLimits], most: float) -> float:
    """The largest amplitude, up to `most`, at which a move takes the slowest joint a second."""
    speeds = [joint.velocity / (METRES if joint.prismatic else 1.0) for joint in limits]
    return min(most, SPEED_SHARE * min(speeds) / (1.5 * PEAK))


def _orders(shares: Sequence[float], count: int) -> Array:
    """`count` orders of `shares`, each as little like those before it as can be."""
    orders = np.array([*itertools.permutations(shares)])
    chosen = orders[[len(orders) // 3]]
    while len(chosen) < count:
        likeness = ((orders @ chosen.T) ** 4).sum(axis=1)
        chosen = np.vstack([chosen, orders[likeness.argmin()]])
    return chosen


def _poses(survey: Survey, j: int, start: float, steps: Array) -> tuple[float, ...]:
    """Positions `steps` rad from `start`, as far as the URDF leaves room."""
    limits, unit = survey.limits(survey.joints[j]), units(survey)[j]
    low = min(limits.lower + 4 * CLEARANCE * unit, start)
    high = max(limits.upper - 4 * CLEARANCE * unit, start)
    return tuple(np.clip(start + steps * unit, low, high).round(4).tolist())
