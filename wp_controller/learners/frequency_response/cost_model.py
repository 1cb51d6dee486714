"""Predicts a trial's cost under other gains."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response import frequencies
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.disturbance import Disturbance
from wp_controller.learners.frequency_response.frequencies import TINY, Complex, Frequencies
from wp_controller.learners.frequency_response.loop import FEED_FORWARD, D, PidLoop
from wp_controller.learners.frequency_response.model import diagonal_matrices, diagonals
from wp_controller.learners.frequency_response.response import Plant

TONES = 14  # about one and a half to an octave


def cost_weights(loop: PidLoop, recording: Recording) -> Array:
    """What a unit of mean square costs in the error, the velocity error and the command.

    The loop's cost function is given one tone at a time, of the size that the recording has.
    Returns the shape (3, grid, joints).
    """
    time = recording.time[: frequencies.cycle(loop)]
    zeros = np.zeros((len(time), len(loop.gains)))
    pose = zeros + recording.reference_position[0]
    tones = Frequencies(np.geomspace(2 / time[-1], 0.45 / loop.period, TONES), loop.period)
    waves = np.sin(tones.omega * (time - time[0])) * np.hanning(len(time))
    waves /= np.sqrt(np.mean(waves**2, axis=1, keepdims=True))
    signals = (
        recording.error,
        recording.reference_velocity - recording.velocity,
        recording.command,
    )

    def cost(error: Array, velocity_error: Array, command: Array) -> Array:
        assert loop.cost is not None
        terms = loop.cost(Recording(time, pose, zeros, pose - error, -velocity_error, command))
        costs = np.array([sum(terms.get(joint, {}).values()) for joint in loop.joints], float)
        if not (terms.keys() & set(loop.joints) and np.isfinite(costs).all()):
            raise BadInput(f"the loop's cost must give finite terms by joint, not {terms}")
        return costs

    at_rest, grid, weights = cost(zeros, zeros, zeros), frequencies.grid(loop), []
    for index, signal in enumerate(signals):
        size = signal.std(axis=0) + 1e-6
        costs = [
            cost(*(np.outer(wave, size) if k == index else zeros for k in range(3)))
            for wave in waves
        ]
        measured = np.maximum((np.array(costs) - at_rest) / size**2, TINY)
        weights.append(np.exp(grid.interpolate(tones, np.log(measured))))
    return np.array(weights)


class CostModel:
    """The mean cost over some disturbances, from (Z + C) error = load at each frequency."""

    def __init__(self, plant: Plant, disturbances: Sequence[Disturbance], weights: Array) -> None:
        error, velocity_error, command, self._reference_velocity = (
            np.concatenate(signal, axis=-1).astype(complex)
            for signal in zip(*(vars(one).values() for one in disturbances), strict=True)
        )
        inverse = np.linalg.inv(plant.matrix())
        # Friction damps any ringing that would be too sharp for the grid.
        damping = (
            2j
            * CONSTANTS.grid_step
            * abs(diagonals(inverse))
            * plant.actuator.conj()
            / abs(plant.actuator)
        )
        self._plant, self._inverse = plant, inverse + diagonal_matrices(damping)
        self._load = self._inverse @ error + command
        self._noise = velocity_error - plant.sensor[..., None] * error
        self._weights = (weights * plant.measured)[..., None] / len(disturbances)

    def cost(self, gains: Array) -> float:
        """The predicted cost under gains of the shape (joints, 4)."""
        return self._total(self._respond(gains)[1])

    def quadratic(self, gains: Array) -> tuple[float, Array, Array]:
        """The cost, with its gradient and Gauss-Newton Hessian in the flattened gains.

        For gains of the shape (joints, 4), with n entries, those have the shapes (n,) and (n, n).
        """
        closed, signals = self._respond(gains)
        plant, error = self._plant, signals[0]
        drives = np.stack(
            [error, error * plant.basis[..., 1:2], signals[1], self._reference_velocity], axis=2
        ).reshape(len(error), gains.size, -1)
        paths = np.array([-closed, -plant.sensor[..., None] * closed, self._inverse @ closed])
        adjoint = (self._weights * paths).conj().swapaxes(-1, -2)
        pull = np.sum(adjoint @ signals, axis=0).repeat(4, axis=1)
        gradient = 2 * np.sum(drives.conj() * pull, axis=(0, 2)).real
        coupling = np.sum(adjoint @ paths, axis=0).repeat(4, axis=2)
        rows = []
        for j in range(len(gains)):  # one joint's rows at a time stay in the processor's cache
            overlap = drives[:, 4 * j : 4 * j + 4].conj() @ drives.swapaxes(1, 2)
            rows.append(np.einsum("gab,gb->ab", overlap, coupling[:, j]))
        hessian = 2 * np.vstack(rows).real
        return self._total(signals), gradient, hessian

    def _respond(self, gains: Array) -> tuple[Complex, Complex]:
        """The inverse of Z + C, and the spectra of the error, velocity error and command."""
        feedback = self._plant.feedback(gains)
        closed = np.linalg.inv(self._inverse + diagonal_matrices(feedback))
        direct = gains[:, D, None] * self._noise
        direct += gains[:, FEED_FORWARD, None] * self._reference_velocity
        error = closed @ (self._load - direct)
        velocity_error = self._plant.sensor[..., None] * error + self._noise
        return closed, np.array([error, velocity_error, feedback[..., None] * error + direct])

    def _total(self, signals: Complex) -> float:
        return float(np.sum(self._weights * (signals.real**2 + signals.imag**2))) + TINY
