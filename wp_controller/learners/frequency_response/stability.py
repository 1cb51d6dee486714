"""The closed loop's stability and lightly damped poles, from its frequency response alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, Indices, Mask
from wp_controller.learners.frequency_response.frequencies import TINY, Complex
from wp_controller.learners.frequency_response.loop import FEED_FORWARD
from wp_controller.learners.frequency_response.response import Plant

SHARP_TURN = 0.3  # rad between two frequencies: a pole with less than about 10% damping is near
SMALL_CHANGE = 0.28  # of a mode between two frequencies: under it, no pole is near enough to list


@dataclass(frozen=True)
class Poles:
    """The poles near the imaginary axis in several cases. One may be listed twice.

    Attributes:
        unstable: The number of unstable pairs in each case, near or not, shape (cases,).
        case: The case of each pole, shape (poles,).
        damping: Its damping ratio, which is negative if it is unstable, shape (poles,).
        slopes: The damping's derivatives in the gains, shape (poles, joints, 4).
    """

    unstable: Indices
    case: Indices
    damping: Array
    slopes: Array

    @property
    def accounted_for(self) -> bool:
        """Whether every unstable pole is among those listed."""
        listed = np.bincount(self.case[self.damping < 0], minlength=len(self.unstable))
        return bool(np.all(abs(self.unstable) <= listed))


def poles(plant: Plant, gains: Array, poses: Indices, factors: Complex) -> Poles:
    """The generalised Nyquist criterion, for all the joints' loops at once.

    The closed loop's matrix is taken to be linear between two frequencies of the grid. The zeros
    of its determinant there are then eigenvalues, which gives the turn of its phase exactly.

    Args:
        gains: Shape (joints, 4).
        poses: The pose of each case, shape (cases,).
        factors: What multiplies each joint's feedback in each case, shape (cases, grid, joints).
    """
    actuator, twist = factors * plant.actuator, plant.twist[poses]
    feedback = actuator * plant.feedback(gains) + TINY
    matrix = feedback[..., None] * twist
    matrix += plant.link_stiffness[poses]
    pivots = _pivots(matrix)
    turns = np.angle(pivots[..., 1:] / pivots[..., :-1])
    turn = turns.sum(axis=0)
    case, at = np.nonzero((abs(turn) > SHARP_TURN) | (abs(turns).max(axis=0) > 1))
    inverse = np.linalg.inv(matrix[case, at])
    change = inverse @ matrix[case, at + 1]
    change -= np.eye(len(gains))

    # Many joints turn the phase sharply between them even where no pole is near. The pivots give
    # that turn but for whole circles, which two terms of the logarithm's series settle.
    far = _eigenvalues_within(change, SMALL_CHANGE)
    series = np.einsum("kii->k", change) - np.einsum("kij,kji->k", change, change) / 2
    circles = np.rint((series.imag - turn[case, at]) / (2 * np.pi))
    turn[case, at] += 2 * np.pi * circles
    case, at, inverse = case[~far], at[~far], inverse[~far]
    ratios, right = np.linalg.eig(change[~far] + np.eye(len(gains)))
    turn[case, at] = np.angle(ratios).sum(axis=1)

    # Like a mass with damping, each stable pivot ends at a phase from 90° to 180°.
    springs = _pivots(twist[:, -1])
    end = np.angle(pivots[..., -1] / springs * np.exp(-0.75j * np.pi)) + 0.75 * np.pi
    expected = np.sum(end + np.angle(springs * -1j) + np.pi / 2, axis=0)
    reached = np.angle(pivots[..., 0]).sum(axis=0) + turn.sum(axis=1)
    unstable = np.rint((expected - reached) / (2 * np.pi)).astype(np.intp)

    zeros = 1 / (1 - ratios + TINY)  # as shares of the way from one frequency to the next
    row, mode = np.nonzero((abs(zeros.real - 0.5) < 0.6) & (abs(zeros.imag) < 1 / SHARP_TURN))
    dual = np.linalg.solve(right[row].swapaxes(1, 2), np.eye(len(gains))[mode, :, None])
    left = (dual.swapaxes(1, 2) @ inverse[row])[:, 0]
    case, at, zero, vector = case[row], at[row], zeros[row, mode, None], right[row, :, mode, None]
    step = np.diff(np.log(plant.grid.hertz[:, 0]))[at]
    slopes = np.zeros((len(case), *gains.shape), complex)
    for index, share in ((at, 1 - zero), (at + 1, zero)):
        motors = (twist[case, index] @ vector)[..., 0]
        change = step[:, None] * zero * share * left * actuator[case, index] * motors
        slopes[..., :FEED_FORWARD] += change[..., None] * plant.basis[index]
    return Poles(unstable, case, step * zero[:, 0].imag, slopes.imag)


def _eigenvalues_within(matrices: Complex, radius: float) -> Mask:
    """Whether the norm of a high power proves that all of a matrix's eigenvalues are that small."""
    power, unproven = matrices * (1 / radius), np.arange(len(matrices))
    with np.errstate(over="ignore", invalid="ignore"):  # a power that overflows proves nothing
        for _ in range(5):
            power = power @ power
            parts = power.view(float)
            large = ~(np.einsum("kij,kij->k", parts, parts) < 1)
            power, unproven = power[large], unproven[large]
    return np.isin(np.arange(len(matrices)), unproven, invert=True)


def _pivots(matrices: Complex) -> Complex:
    """Those of Gaussian elimination, from the shape (..., joints, joints) to (joints, ...)."""
    matrix = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    for k, row in enumerate(matrix[:-1]):
        multiples = row[k + 1 :] / row[k]
        for below in matrix[k + 1 :]:  # one row at a time stays in the processor's cache
            below[k + 1 :] -= below[k] * multiples
    return np.array([row[k] for k, row in enumerate(matrix)])
