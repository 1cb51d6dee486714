"""Stability margins, from the characteristic loci of the measured loops."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array, Mask
from wp_controller.learners.frequency_response.frequencies import TINY, Complex, band
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.learners.frequency_response.model import diagonals
from wp_controller.learners.frequency_response.requirement import Requirement
from wp_controller.learners.frequency_response.response import Plant
from wp_controller.learners.frequency_response.stability import poles

LARGEST_GAIN_MARGIN = 60.0  # dB, reported for a loop whose phase never reaches -180°
LOWERINGS = 1.02 ** np.arange(117)  # up to 10
LOWEST_PLOTTED = 0.3  # Hz
PROMINENT = np.sqrt(2)  # a resonance stands 3 dB above what is on either side of it


@dataclass(frozen=True)
class Bode:
    """A joint's open loop, with the other loops closed. Outside the probe's band it is a model's.

    Attributes:
        uncertainty: The response's relative standard deviation u: about 8.7 u dB, and 57 u degrees.
    """

    frequency_hz: list[float]
    magnitude_db: list[float]
    phase_deg: list[float]
    uncertainty: list[float]


@dataclass(frozen=True)
class JointMargins:
    """How far one joint's loop is from instability.

    Attributes:
        gain_db: How far all joints' gains can rise together before this joint oscillates, in the
            worst pose. It is negative if the joint does so already.
        phase_deg: The lag that all loops can take together before it does, in the worst pose.
        gain_db_in_motion: The gain margin in the poses of the measured motion.
        phase_deg_in_motion: The phase margin there.
        bandwidth_hz: Where the closed loop first falls 3 dB below 1. None if it never reaches that.
        resonance_hz: The most prominent resonance in the probe's band, if there is one.
    """

    gain_db: float
    phase_deg: float
    gain_db_in_motion: float
    phase_deg_in_motion: float
    bandwidth_hz: float | None
    resonance_hz: float | None
    bode: Bode


@dataclass(frozen=True)
class Measurement:
    """The margins of one set of gains.

    Attributes:
        joints: Those that answered the probe clearly.
        unmeasured: The others: stuck, braked, or without gains.
        band_hz: The probe's lowest and highest frequency.
        other_poses: 2 if the margins are for the lightest and heaviest arm too, and otherwise 0.
        lowering: The least factor by which to divide every p, i and d that is a parameter, so
            that they keep the margins asked for. It is 1 if they do so already, and None if no
            factor up to 10 is enough or a joint that has such gains is unmeasured.
    """

    joints: dict[str, JointMargins]
    unmeasured: list[str]
    band_hz: list[float]
    other_poses: int
    lowering: float | None

    def to_json(self) -> dict[str, Any]:
        """As JSON data, without NaN or infinities."""
        return asdict(self)


def measurement(plant: Plant, gains: Array, asked: Margins) -> Measurement:
    """The margins of gains of the shape (joints, 4)."""
    loop = plant.loop
    feedback, poses = plant.feedback(gains)[:, None] + TINY, np.arange(plant.lasting)
    unstable = poles(plant, gains, poses, np.ones((len(poses), 1, 1), complex)).unstable
    gain, phase = np.array(
        [_in_pose(plant.matrix(pose) * feedback, not unstable[pose]) for pose in poses.tolist()]
    ).swapaxes(0, 1)
    open_loop = plant.matrix() * feedback
    closed = diagonals(np.linalg.solve(np.eye(len(gains)) + open_loop, open_loop))
    accelerance = abs(diagonals(plant.matrix()) / plant.grid.lagged(*plant.response.model.latency))
    accelerance *= abs(plant.grid.s) ** (2 if loop.interface == "effort" else 1)
    hertz = plant.grid.hertz[:, 0].astype(float)
    joints = {
        joint: JointMargins(
            gain_db=float(gain[:, j].min()),
            phase_deg=float(phase[:, j].min()),
            gain_db_in_motion=float(gain[0, j]),
            phase_deg_in_motion=float(phase[0, j]),
            bandwidth_hz=_bandwidth(hertz, abs(closed[:, j])),
            resonance_hz=_resonance(hertz[plant.in_band], accelerance[plant.in_band, j]),
            bode=_bode(hertz, closed[:, j] / (1 - closed[:, j]), plant.response.uncertainty[:, j]),
        )
        for j, joint in enumerate(loop.joints)
        if plant.measured[j]
    }
    unmeasured = [joint for joint in loop.joints if joint not in joints]
    lowering = least_lowering(plant, gains, asked)
    return Measurement(joints, unmeasured, list(band(loop)), len(poses) - 1, lowering)


def least_lowering(plant: Plant, gains: Array, asked: Margins) -> float | None:
    """`Measurement.lowering` alone, for gains of the shape (joints, 4)."""
    tuned, requirement = np.pad(plant.loop.tuned, ((0, 0), (0, 1))), Requirement(plant, asked, 0)
    if tuned[~plant.measured].any():
        return None
    every = requirement.cases[requirement.cases[:, 0] < plant.lasting]
    failing = every[:1]
    for factor in LOWERINGS:
        lowered = np.where(tuned, gains / factor, gains)
        if not requirement.poles(lowered, failing[:1]).unstable.any():  # a shortcut
            failing = every[requirement.poles(lowered, every).unstable != 0]
            if not failing.size:
                return float(factor)
    return None


def _in_pose(open_loop: Complex, stable: bool) -> tuple[Array, Array]:
    """Each joint's gain and phase margin: the least of the loci in which it has a large part."""
    loci, vectors = np.linalg.eig(open_loop)
    inverses = np.linalg.pinv(vectors)
    overlap = (inverses[:-1] @ vectors[1:]) * (inverses[1:] @ vectors[:-1]).swapaxes(1, 2)
    start = loci[:-1].ravel()
    end = np.take_along_axis(loci[1:], abs(overlap).argmax(axis=2), axis=1).ravel()
    parts = abs(vectors.swapaxes(1, 2) * inverses)[:-1].reshape(start.size, -1)
    involved = parts >= np.minimum(parts.max(axis=1, keepdims=True), 1 / parts.shape[1])

    crossing = (start.imag < 0) & (end.imag >= 0)
    size = -_at_zero(start, end, start.imag, end.imag, crossing).real
    counts = (size > 0) & (size < (1 if stable else 10))
    gain = -20 * np.log10(size[counts])
    gain = np.where(involved[crossing][counts], gain[:, None], np.inf)

    falling = (abs(start) > 1) & (abs(end) <= 1)
    phase = np.angle(-_at_zero(start, end, abs(start) - 1, abs(end) - 1, falling), deg=True)
    phase = np.where(involved[falling], (phase % 360 if stable else phase)[:, None], np.inf)
    return gain.min(axis=0, initial=LARGEST_GAIN_MARGIN), phase.min(axis=0, initial=180.0)


def _at_zero(start: Complex, end: Complex, before: Array, after: Array, chosen: Mask) -> Complex:
    """The points of the chosen chords at which a value that goes from `before` to `after` is 0."""
    return start[chosen] + (end - start)[chosen] * before[chosen] / (before - after)[chosen]


def _bandwidth(hertz: Array, closed: Array) -> float | None:
    above = closed >= 1 / np.sqrt(2)
    falls = np.flatnonzero(above[:-1] & ~above[1:])
    return float(np.sqrt(hertz[falls[0]] * hertz[falls[0] + 1])) if falls.size else None


def _resonance(hertz: Array, size: Array) -> float | None:
    valleys = np.maximum(np.minimum.accumulate(size), np.minimum.accumulate(size[::-1])[::-1])
    prominence = size / valleys
    return float(hertz[prominence.argmax()]) if prominence.max() > PROMINENT else None


def _bode(hertz: Array, response: Complex, uncertainty: Array) -> Bode:
    shown = hertz >= LOWEST_PLOTTED
    phase = np.unwrap(np.angle(response[shown] * np.exp(0.75j * np.pi))) - 0.75 * np.pi
    columns = hertz[shown], 20 * np.log10(abs(response[shown])), np.degrees(phase)
    return Bode(*(column.round(3).tolist() for column in (*columns, uncertainty[shown])))
