"""A Correction at work on a route: what to command, and what to learn from a recording."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.motion.path import Motion
from wp_controller.motion.route import HELD_OUT, Route
from wp_controller.motion.sample import differenced

if TYPE_CHECKING:
    from wp_controller.learners.correction import Correction

PERIOD = 0.01  # s between the samples of a leg, which are also the knots of its command


def corrected(route: Route, correction: Correction) -> Motion:
    """The command that makes the arm follow `route`. Each leg is a path of its own."""
    return Route([replace(leg, motion=_command(leg.motion, correction)) for leg in route.legs]).path


def trained(correction: Correction, route: Route, recording: Recording) -> Correction:
    """A copy that has also learned from this recording of `route`, except for a held-out leg."""
    correction = copy.copy(correction)
    for start, leg in route:
        if leg.name == HELD_OUT:
            continue
        times, period = _ticks(leg.motion)
        path = leg.motion.along(times)[:, 0]
        command, measured = (
            path + recording.resampled(signal - recording.reference_position, start + times)
            for signal in (recording.command, recording.position)
        )
        correction.learn(path, command, measured, period)
    return correction


def _command(motion: Motion, correction: Correction) -> Motion:
    times, period = _ticks(motion)
    knots = motion.along(times)
    offset = correction.command(knots[:, 0], period) - knots[:, 0]
    return Motion(times, knots + differenced(offset, period))


def _ticks(motion: Motion) -> tuple[Array, float]:
    count = math.ceil(motion.duration / PERIOD - 1e-6)
    return np.linspace(0, motion.duration, count + 1), motion.duration / count
