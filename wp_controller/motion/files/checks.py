"""What a path must be like before an arm may run it. Each refusal names the sample at fault."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wp_controller.core.arrays import Array
from wp_controller.motion.files.sampled_path import MAX_DURATION, SampledPath

MIN_DURATION = 0.1  # s
MAX_RATE = 10_000.0  # Hz, on average
MAX_POSITION = 4 * math.pi  # rad
MAX_SPEED = 15.0  # rad/s
JUMP = 0.02  # rad: a smaller step may be noise
SPARSE = 0.15  # s: samples that are further apart than this are waypoints
GAP = 10  # a step of time this many times the usual one is a gap in the samples

DEGREES = "Positions must be in radians, not degrees"
TOO_LONG = f"the motion is longer than the limit of {MAX_DURATION:g} s. Time must be in seconds"


def check_numbers(samples: SampledPath) -> None:
    """Refuse a number that is not finite, and time that does not increase."""
    time = samples.time
    fields = (time[:, None], samples.positions, samples.velocities, samples.accelerations)
    for names, values in zip((["time"], *[samples.joints] * 3), fields, strict=True):
        if values is not None and not np.isfinite(values).all():
            k, j = np.argwhere(~np.isfinite(values))[0]
            raise samples.error(k, f"{names[j]} has the value {values[k, j]}, which is not finite")
    for k in np.flatnonzero(time[1:] <= time[:-1])[:1]:
        raise samples.error(k + 1, f"time must increase, but {time[k + 1]} s follows {time[k]} s")


def check_path(samples: SampledPath) -> None:
    """Refuse bad numbers, and a path that is too long, short or dense, in degrees, or jumps."""
    check_numbers(samples)
    time = samples.time - samples.time[0]
    if time[-1] > MAX_DURATION:
        raise samples.error(np.argmax(time > MAX_DURATION), TOO_LONG)
    if time[-1] < MIN_DURATION:
        raise samples.error(
            -1, f"a motion needs two samples or more, over {MIN_DURATION} s or more"
        )
    if len(time) - 1 > 1.001 * MAX_RATE * time[-1]:
        raise samples.error(1, f"the rate is above the limit of {MAX_RATE:,g} Hz")
    for joint, position in zip(samples.joints, samples.positions.T, strict=True):
        for k in np.flatnonzero(np.abs(position) > MAX_POSITION)[:1]:
            raise samples.error(k, f"{joint} is at {position[k]:g}, beyond two turns. {DEGREES}")
    spans = np.diff(time)
    gaps = (spans > max(SPARSE, GAP * float(np.median(spans)))) & (samples.velocities is None)
    for joint, position in zip(samples.joints, samples.positions.T, strict=True):
        steps = np.diff(position)
        for k in np.flatnonzero(gaps & (np.abs(steps) > JUMP))[:1]:
            message = f"{joint} jumps by {steps[k]:.3g} rad across a gap of {spans[k]:.3g} s"
            raise samples.error(k + 1, message)
        too_fast = np.abs(steps) > JUMP + MAX_SPEED * spans
        for k in np.flatnonzero(too_fast | _jumps(spans, steps))[:1]:
            message = f"{joint} jumps by {steps[k]:.3g} rad in {spans[k]:.3g} s"
            raise samples.error(k + 1, message + f". {DEGREES}" * (int(too_fast.sum()) > 2))


def _jumps(spans: Array, steps: Array) -> np.ndarray:
    """Which `steps` in rad, over `spans` in s, are far from what the speed around them explains."""
    found = (np.abs(steps) > JUMP) & (spans <= SPARSE)
    around = sliding_window_view(np.pad(steps / spans, 2, "reflect"), 5)[found]
    expected = np.median(around, axis=1) * spans[found]
    slack = np.abs(np.diff(around, axis=1)).min(axis=1) * spans[found]
    found[found] = np.abs(steps[found] - expected) > JUMP + np.abs(expected) + 4 * slack
    return found
