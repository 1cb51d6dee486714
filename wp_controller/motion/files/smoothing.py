"""From sampled positions to a smooth motion with few knots.

A low-pass filter at 8 Hz leaves a residual, which comes from noise, rounding and sharp corners.
The cutoff is then lowered for as long as the path stays about that near to the samples.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

from wp_controller.core.arrays import Array
from wp_controller.motion.files.checks import DEGREES, MAX_SPEED, SPARSE
from wp_controller.motion.files.sampled_path import SampledPath
from wp_controller.motion.files.spline import SmoothingSpline
from wp_controller.motion.path import Motion

TIME_CONSTANTS = 0.02 * 2 ** np.arange(0, 4.1, 0.5)  # s, for cutoffs from 8 Hz to 0.5 Hz
GRID = 0.02  # s between the places where a knot may be
LONGEST_SPAN = 512  # steps of the grid
TOLERANCE = 1e-4  # rad, allowed once to the filter and once to the choice of knots
MAX_RESIDUAL = 0.01  # rad
REST_SPEED = 0.05  # rad/s
END_WINDOW = 0.05  # s over which the speed at an end is judged


def smoothed(samples: SampledPath) -> Motion:
    """A motion from rest to rest, on the samples' own time, starting at 0 s."""
    given = _even_if_rounded(samples.time - samples.time[0])
    time, positions = _with_gaps_filled(given, samples.positions)
    spline = SmoothingSpline(time, GRID)
    residual = np.array(
        [_largest_residual(samples, j, time, p, spline) for j, p in enumerate(positions.T)]
    )
    # The filter follows some of the noise, and more of it where the samples are few.
    seen = np.sqrt(max(1 - 0.39 * np.median(np.diff(time)) / TIME_CONSTANTS[0], 0.3))
    allowed = TOLERANCE + np.minimum(1.15 * residual / seen, MAX_RESIDUAL)
    closed = (np.abs(positions[-1] - positions[0]) <= allowed).all()
    ends = positions[[0, 0 if closed else -1]]
    states = np.empty((len(spline.grid), 3, len(allowed)))
    for j, position in enumerate(positions.T):
        states[..., j] = _smoothest(spline, position.copy(), ends[:, j], allowed[j])
    for k, j in np.argwhere(np.abs(states[:, 1]) > MAX_SPEED)[:1]:
        message = f"{samples.joints[j]} moves faster than the limit of {MAX_SPEED:g} rad/s"
        raise samples.error(np.searchsorted(given, spline.grid[k]), f"{message}. {DEGREES}")
    kept = _needed_knots(spline.grid[1], states, TOLERANCE + 0.1 * residual)
    return Motion(spline.grid[kept], states[kept])


def _even_if_rounded(time: Array) -> Array:
    """Even times, if `time` is what rounding makes of them: steps of just two lengths."""
    even = np.linspace(0, time[-1], len(time))
    steps = np.diff(time)
    digit = np.ptp(steps)
    two_lengths = (np.minimum(steps - steps.min(), steps.max() - steps) < 1e-6).all()
    rounded = two_lengths and digit < 0.011 and np.abs(time - even).max() <= digit
    return even if rounded and min(np.bincount(steps > steps.mean())) > 1 else time


def _with_gaps_filled(time: Array, positions: Array) -> tuple[Array, Array]:
    """With samples added between waypoints, on cubics that do not overshoot them."""
    gaps = np.flatnonzero(np.diff(time) > SPARSE)
    if not len(gaps):
        return time, positions
    counts = (np.diff(time) / GRID).astype(int)
    added = [np.linspace(time[k], time[k + 1], counts[k] + 1)[1:-1] for k in gaps]
    times = np.sort(np.concatenate([time, *added]))
    filled = np.empty((len(times), positions.shape[1]))
    for j, position in enumerate(positions.T):
        slopes = PchipInterpolator(time, position)(time, 1)
        slopes[[0, -1]] = 0
        filled[:, j] = CubicHermiteSpline(time, position, slopes)(times)
    return times, filled


def _largest_residual(
    samples: SampledPath, j: int, time: Array, position: Array, spline: SmoothingSpline
) -> float:
    """The most that the lightest smoothing moves a sample of joint `j`, in rad."""
    fitted = spline.at_samples(spline.fit(position, position[[0, -1]], TIME_CONSTANTS[0]))
    residual = np.abs(fitted - position)
    joint, noise = samples.joints[j], 1.5 * float(np.median(residual))
    for k, verb, speed in (
        (0, "starts", _first_speed(time, position, noise)),
        (-1, "ends", _first_speed(time[-1] - time[::-1], position[::-1], noise)),
    ):
        if speed:
            raise samples.error(k, f"{joint} {verb} at about {speed:.2g} rad/s, and not at rest")
    if residual.max() > MAX_RESIDUAL:
        raise samples.error(
            np.abs(samples.time - samples.time[0] - time[residual.argmax()]).argmin(),
            f"{joint} jumps, shakes or turns too sharply: a smooth path misses it by"
            f" {residual.max():.3g} rad, and the limit is {MAX_RESIDUAL:g} rad",
        )
    return float(residual.max())


def _first_speed(time: Array, position: Array, noise: float) -> float:
    """The speed at time 0 in rad/s, or 0 if rest and `noise` (a deviation in rad) explain it."""
    window = min(max(END_WINDOW, time[1]), time[-1] / 2)
    first, second = np.diff(np.interp(window * np.arange(3), time, position)) / window
    speed = (1.5 * first - 0.5 * second) * np.sign(first)
    explained = REST_SPEED + 0.25 * abs(first) + 10 * noise / window
    return abs(first) if min(speed, abs(first)) > explained else 0.0


def _smoothest(spline: SmoothingSpline, position: Array, ends: Array, allowed: float) -> Array:
    """One joint's states on the grid, at the lowest cutoff that keeps `allowed` to the samples."""
    middle = np.median(position)
    if np.abs(position - middle).max() <= allowed:
        return np.array([middle, 0, 0])
    best = spline.fit(position, ends, TIME_CONSTANTS[0])
    for time_constant in TIME_CONSTANTS[1:]:
        coefficients = spline.fit(position, ends, time_constant)
        if np.abs(spline.at_samples(coefficients) - position).max() > allowed:
            break
        best = coefficients
    return spline.on_grid(best)


def _needed_knots(step: float, states: Array, tolerance: Array) -> list[int]:
    """The knots to keep of those `step` s apart: each quintic reaches as far as bisection finds."""

    @cache
    def basis(steps: int) -> Array:
        unit = Motion(np.array([0, steps * step]), np.eye(6).reshape(2, 3, 6))
        return unit.along(np.arange(steps, dtype=float) * step)[:, 0]

    def fits(first: int, steps: int) -> bool:
        quintic = basis(steps) @ states[[first, first + steps]].reshape(6, -1)
        return bool((np.abs(quintic - states[first : first + steps, 0]) <= tolerance).all())

    kept = [0]
    while left := min(len(states) - 1 - kept[-1], LONGEST_SPAN):
        good, bad = 1, left + 1
        while bad - good > 1:
            steps = min(4 * good, (good + bad) // 2)
            good, bad = (steps, bad) if fits(kept[-1], steps) else (good, steps)
        kept.append(kept[-1] + good)
    return kept
