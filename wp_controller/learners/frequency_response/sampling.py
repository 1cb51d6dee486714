"""Puts a recording on the controller's own cycles."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response.loop import PidLoop

SIGNALS = ("reference_position", "reference_velocity", "position", "velocity", "command")
TOLERANCE = 0.1  # the share of a trial's rows that may be missing, or too many
NEIGHBOURS = 4  # rows on either side, whose stamps tell a late row from a lost one


def whole_trial(loop: PidLoop, recording: Recording | None) -> Recording:
    """`regular`, for a recording that has to be as long as a trial."""
    filled = regular(loop, recording)
    if abs(len(filled.time) - loop.ticks) > TOLERANCE * loop.ticks:
        raise BadInput(f"a recording must last {loop.duration:g} s, not {filled.time[-1]:g} s")
    return filled


def regular(loop: PidLoop, recording: Recording | None) -> Recording:
    """One row for each cycle. Lost rows are interpolated, and the stamps' jitter is ignored."""
    if not isinstance(recording, Recording):
        raise BadInput("the frequency response is measured from a Recording: pass `recording`")
    time = np.asarray(recording.time, float)
    if time.ndim != 1 or time.size <= 4 * NEIGHBOURS or not np.isfinite(time).all():
        raise BadInput(f"a recording's time must be a list of over {4 * NEIGHBOURS} finite numbers")
    signals = {name: np.asarray(getattr(recording, name), float) for name in SIGNALS}
    shape = (time.size, len(loop.gains))
    for name, signal in signals.items():
        if signal.shape != shape or not np.isfinite(signal).all():
            raise BadInput(f"a recording's {name} must be finite and of the shape {shape}")
    if recording.joints and list(recording.joints) != loop.joints:
        raise BadInput(f"a recording must be of the joints {loop.joints}, in that order")
    cycles = _cycles(time / loop.period)
    span = (time[-1] - time[0]) / loop.period
    if cycles[-1] > (1 + TOLERANCE) * time.size or abs(span - cycles[-1]) > 2 + 0.02 * span:
        raise BadInput(f"a recording must have a row every {loop.period:g} s, with few missing")
    every = np.arange(cycles[-1] + 1)
    filled = {
        name: np.column_stack([np.interp(every, cycles, column) for column in signal.T])
        for name, signal in signals.items()
    }
    return Recording(every * loop.period, **filled, joints=tuple(loop.joints))


def _cycles(stamps: Array) -> Array:
    """The cycle of each row, from stamps in periods. A lost row delays all later ones for good."""
    rows = np.arange(stamps.size)
    padded = np.pad(stamps - rows, NEIGHBOURS, mode="reflect")
    delay = np.median(sliding_window_view(padded, 2 * NEIGHBOURS + 1), axis=1)
    lost = np.maximum(np.rint(np.diff(delay, prepend=delay[0])), 0)
    return rows + np.cumsum(lost)
