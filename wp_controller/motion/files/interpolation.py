"""Trajectory points with velocities, joined as joint_trajectory_controller joins them."""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.files.checks import DEGREES, MAX_SPEED
from wp_controller.motion.files.sampled_path import SampledPath
from wp_controller.motion.path import EASE_TIME, Motion

REST_SPEED = 0.01  # rad/s, the controller's default `stopped_velocity_tolerance`
MAX_ACCELERATION = 200.0  # rad/s²
NEGLIGIBLE = 1e-4  # rad: a step in acceleration times a span², which moves the path by 1 µrad


def interpolated(samples: SampledPath) -> Motion:
    """Quintics between points with accelerations, and cubics between points without."""
    assert samples.velocities is not None
    time, velocities = samples.time - samples.time[0], samples.velocities.copy()
    for k, verb in ((0, "starts"), (-1, "ends")):
        for j in np.flatnonzero(np.abs(velocities[k]) > REST_SPEED)[:1]:
            message = f"{samples.joints[j]} {verb} at {velocities[k, j]:.3g} rad/s, and not at rest"
            raise samples.error(k, message)
        velocities[k] = 0
    if samples.accelerations is None:
        motion = _cubics(time, samples.positions, velocities)
    else:
        motion = Motion(time, np.stack([samples.positions, velocities, samples.accelerations], 1))
    for order, limit, unit, advice in (
        (1, MAX_SPEED, "rad/s", DEGREES),
        (2, MAX_ACCELERATION, "rad/s²", "The velocities must agree with the positions"),
    ):
        peaks = motion.peaks(order)
        for span, j in np.argwhere(~(peaks <= limit))[:1]:
            raise samples.error(
                np.searchsorted(time, motion.times[span : span + 2].mean()),
                f"on the way to this point {samples.joints[j]} reaches {peaks[span, j]:.3g} {unit},"
                f" beyond the limit of {limit:g}. {advice}",
            )
    return motion.eased()


def _cubics(time: Array, positions: Array, velocities: Array) -> Motion:
    """A knot has one acceleration, so a point where two cubics differ in it gets a knot on each."""
    spans = np.diff(time)[:, None]
    slope = np.diff(positions, axis=0) / spans
    leaving = (6 * slope - 4 * velocities[:-1] - 2 * velocities[1:]) / spans
    arriving = (2 * velocities[:-1] + 4 * velocities[1:] - 6 * slope) / spans
    jerk = (arriving - leaving) / spans
    step = np.abs(leaving[1:] - arriving[:-1]) * np.maximum(spans[1:], spans[:-1]) ** 2
    doubled = np.r_[False, step.max(axis=1) > NEGLIGIBLE, False]
    ease = doubled * min(EASE_TIME, spans.min() / 4)

    cubic = np.r_[np.arange(len(spans)), np.flatnonzero(doubled) - 1, len(spans) - 1]
    times = np.r_[(time + ease)[:-1], (time - ease)[doubled], time[-1]]
    order = times.argsort()
    cubic, times = cubic[order], times[order]
    t = (times - time[cubic])[:, None]
    p, v, a, j = positions[cubic], velocities[cubic], leaving[cubic], jerk[cubic]
    knots = np.stack([p + t * (v + t * (a / 2 + t * j / 6)), v + t * (a + t * j / 2), a + t * j], 1)
    knots[-1, :2] = positions[-1], velocities[-1]
    return Motion(times, knots)
