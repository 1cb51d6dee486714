"""Puts a recording on the controller's own cycles."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wp_controller.core.arrays import Array, Mask
from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response.frequencies import detrended
from wp_controller.learners.frequency_response.loop import PidLoop

SIGNALS = ("reference_position", "reference_velocity", "position", "velocity", "command")
TOLERANCE = 0.25  # the share by which a trial may be shorter or longer than the loop says
MOST_LOST = 0.35  # of the rows: a controller on a busy computer skips some. A fast one may skip
ENOUGH = 130.0  # more, while this many a second are left: 2.6 for each wave of the probe
NEIGHBOURS = 4  # rows on either side, whose stamps tell a late row from a lost one
SHORT_GAP = 5  # cycles, or
SHORT_TIME = 0.02  # s, across which a spline still follows the probe


def is_usable(loop: PidLoop, recording: Recording) -> bool:
    """Whether a recording has enough of its rows."""
    try:
        _cycles(np.asarray(recording.time, float), loop.row_period)
    except BadInput:
        return False
    return True


def whole_trial(loop: PidLoop, recording: Recording | None) -> Recording:
    """`regular`, for a recording that has to be as long as a trial."""
    filled = regular(loop, recording)
    if abs(len(filled.time) - loop.ticks) > TOLERANCE * loop.ticks:
        raise BadInput(f"a recording must last {loop.duration:g} s, not {filled.time[-1]:g} s")
    return filled


def regular(loop: PidLoop, recording: Recording | None) -> Recording:
    """One row for each cycle. Lost rows are filled in, and the stamps' jitter is ignored."""
    if not isinstance(recording, Recording):
        raise BadInput("the frequency response is measured from a Recording: pass `recording`")
    if set(loop.joints) < set(recording.joints):
        recording = recording.of(loop.joints)
    cycles = _cycles(np.asarray(recording.time, float), loop.row_period)
    signals: Any = {name: np.asarray(getattr(recording, name), float) for name in SIGNALS}
    shape = (cycles.size, len(loop.gains))
    for name, signal in signals.items():
        if signal.shape != shape or not np.isfinite(signal).all():
            raise BadInput(f"a recording's {name} must be finite and of the shape {shape}")
    if recording.joints and list(recording.joints) != loop.joints:
        raise BadInput(f"a recording must be of the joints {loop.joints}, in that order")
    found = Recording(cycles, **signals)
    whole = (
        _filled(_rejoined(found, loop.row_period), loop.row_period)
        if cycles[-1] >= cycles.size
        else found
    )
    signals = {name: _upsampled(getattr(whole, name), loop.stride) for name in SIGNALS}
    return Recording(np.arange(len(signals["command"]), dtype=float) * loop.period, **signals)


def _cycles(time: Array, period: float) -> Array:
    """The number of each row, counting the lost ones. A lost row delays all later ones for good."""
    if time.ndim != 1 or time.size <= 4 * NEIGHBOURS or not np.isfinite(time).all():
        raise BadInput(f"a recording's time must be a list of over {4 * NEIGHBOURS} finite numbers")
    rows = np.arange(time.size)
    padded = np.pad(time / period - rows, NEIGHBOURS, mode="reflect")
    delay = np.median(sliding_window_view(padded, 2 * NEIGHBOURS + 1), axis=1)
    cycles = rows + np.cumsum(np.maximum(np.rint(np.diff(delay, prepend=delay[0])), 0))
    span = (time[-1] - time[0]) / period
    if (
        time.size < min(1 - MOST_LOST, ENOUGH * period) * cycles[-1]
        or abs(span - cycles[-1]) > 8 + 0.02 * span
    ):
        raise BadInput(f"a recording must have a row every {period:g} s, with few missing")
    return cycles


def _rejoined(found: Recording, period: float) -> Recording:
    """Without the steps in position that the speed does not explain, across long gaps.

    A simulator that stalls lets its stamps run on. One such step outweighs the whole probe.
    """
    spans = np.diff(found.time)[:, None]
    travel = period * spans * (found.velocity[1:] + found.velocity[:-1]) / 2
    steps = (np.diff(found.position, axis=0) - travel) * ~_is_short(spans, period)
    shift = np.pad(np.cumsum(steps, axis=0), ((1, 0), (0, 0)))
    return replace(
        found, position=found.position - shift, reference_position=found.reference_position - shift
    )


def _filled(found: Recording, period: float) -> Recording:
    """With the lost rows of a recording whose times are the numbers of its rows.

    The reference has no noise, and the arm smooths what it is given, so those two can be
    interpolated. The command follows from them, by the control law that the other rows show.
    """
    from scipy.interpolate import make_interp_spline  # slow to import

    every = np.arange(found.time[-1] + 1)
    after = np.searchsorted(found.time, every)
    short = _is_short(np.diff(found.time, prepend=0)[after], period)[:, None]

    def interpolated(signal: Array, degree: int) -> Array:
        spline = make_interp_spline(found.time, signal, degree)(every)
        return np.where(short, spline, found.resampled(signal, every))

    reference = [interpolated(x, 7) for x in (found.reference_position, found.reference_velocity)]
    position, velocity = (interpolated(x, 3) for x in (found.position, found.velocity))
    inputs = np.stack([reference[0] - position, reference[1] - velocity, reference[1]], axis=2)
    known = inputs[found.time.astype(int)]
    changes = np.diff(known, axis=0).swapaxes(0, 1)
    law = np.einsum("jkt,tj->jk", np.linalg.pinv(changes), np.diff(found.command, axis=0))
    integral = found.resampled(found.command - (known * law).sum(axis=2), every)
    command = integral + (inputs * law).sum(axis=2)
    return Recording(every, reference[0], reference[1], position, velocity, command)


def _is_short(spans: Array, period: float) -> Mask:
    return spans <= max(SHORT_GAP, SHORT_TIME / period)


def _upsampled(signal: Array, factor: int) -> Array:
    """With `factor` times as many rows, and nothing above the Nyquist frequency that it had."""
    if factor == 1:
        return signal
    rest, rows = detrended(signal), factor * (len(signal) - 1)
    finer = factor * np.fft.irfft(np.fft.rfft(rest[:-1], axis=0), rows, axis=0)
    return finer + np.linspace(signal[0], signal[-1], rows, endpoint=False)
