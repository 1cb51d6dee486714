"""The physical figures of a recording. Arrays have the shape (joints,). Prismatic joints use m."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording

SETTLING_BAND = 0.002  # rad
STOPPED = 0.01  # rad/s: a slower reference is at rest
SHORTEST_STOP = 0.05  # s: a reference that only turns round does not stop


def rms_error(recording: Recording) -> Array:
    """The root mean square over time of the tracking error, in rad."""
    spans = np.diff(recording.time)
    if not spans.sum():
        return peak_error(recording)
    return np.sqrt(spans @ recording.error[1:] ** 2 / spans.sum())


def peak_error(recording: Recording) -> Array:
    """The largest tracking error, in rad."""
    return np.abs(recording.error).max(axis=0)


def overshoot(recording: Recording) -> Array:
    """The furthest that a joint gets past a stop of its reference, in rad. 0 with no stop."""
    error = recording.error
    furthest = np.zeros(error.shape[1])
    for j, ticks, direction in _stops(recording):
        furthest[j] = max(furthest[j], (-direction * error[ticks, j]).max())
    return furthest


def settling_time(recording: Recording, band: float | Array = SETTLING_BAND) -> Array:
    """The longest time in s from a stop of the reference until the error stays within `band` rad.

    A joint that does not settle counts the whole stop, and one with no stop counts 0.
    """
    outside = np.abs(recording.error) > band
    longest = np.zeros(outside.shape[1])
    for j, ticks, _ in _stops(recording):
        time = recording.time[ticks]
        longest[j] = max(longest[j], (time - time[0])[outside[ticks, j]].max(initial=0.0))
    return longest


def settles(recording: Recording, band: float | Array = SETTLING_BAND) -> bool:
    """Whether every joint's error is within `band` rad at the end of each of its stops."""
    outside = np.abs(recording.error) > band
    return not any(outside[ticks, j][-1] for j, ticks, _ in _stops(recording))


def _stops(recording: Recording) -> Iterator[tuple[int, slice, float]]:
    """Each rest of a joint's reference after a move: the joint, the ticks and the move's sign."""
    time = recording.time
    for j, velocity in enumerate(recording.reference_velocity.T):
        edges = np.flatnonzero(np.diff(np.r_[False, np.abs(velocity) < STOPPED, False]))
        for first, end in edges.reshape(-1, 2):
            if first and (end == len(time) or time[end - 1] - time[first] >= SHORTEST_STOP):
                yield j, slice(first, end), float(np.sign(velocity[first - 1]))
