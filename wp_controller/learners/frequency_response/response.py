"""The arm's measured frequency response, with its uncertainty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.frequency_response import frequencies
from wp_controller.learners.frequency_response.constants import CONSTANTS
from wp_controller.learners.frequency_response.fit import Fit, fit
from wp_controller.learners.frequency_response.frequencies import TINY, Complex, Frequencies
from wp_controller.learners.frequency_response.loop import FEED_FORWARD, PidLoop
from wp_controller.learners.frequency_response.model import ArmModel, diagonals
from wp_controller.learners.frequency_response.spectra import Spectra

LOCKED = 1e-6  # the share of its mobility and its command that an unmeasured joint keeps


@dataclass(frozen=True)
class Response:
    """A fitted model, and the measured departure from it on the loop's grid of frequencies.

    Attributes:
        correction: Each joint's measured response over the model's, shape (grid, joints).
        uncertainty: The relative standard deviation of that response, shape (grid, joints).
        velocity_filter: The delay and lag of the measured velocity in s, shape (2, joints).
        extremes: The links' mass matrices in the motion's furthest poses.
    """

    model: ArmModel
    correction: Complex
    uncertainty: Array
    velocity_filter: Array
    extremes: Array


def estimate(loop: PidLoop, spectra: Sequence[Spectra]) -> Response:
    """The response that one or more probed trials show."""
    (_, lines), grid = frequencies.probe_lines(loop), frequencies.grid(loop)
    fitted = fit(lines, spectra, loop.interface)
    correction, variance = _departure(fitted, lines, grid)
    beyond = np.clip(np.log(grid.hertz / lines.hertz.max()), 0, 1) * CONSTANTS.beyond_band
    uncertainty = np.sqrt(variance + CONSTANTS.least_uncertainty**2 + beyond**2)
    velocity_filter = spectra[-1].velocity_filter
    return Response(
        fitted.model,
        correction,
        np.minimum(uncertainty, 1),
        velocity_filter,
        np.array(fitted.extremes),
    )


def _departure(fitted: Fit, lines: Frequencies, grid: Frequencies) -> tuple[Complex, Array]:
    """A local regression of the measured position on the predicted one, with no assumed shape.

    A departure counts as far as it stands out from its own noise (empirical Bayes). Returns the
    correction and its variance on the grid.
    """
    kernel = lines.kernel(lines, CONSTANTS.smoothing)
    information = np.sum(abs(fitted.predicted) ** 2 / fitted.variance, axis=0) + TINY
    overlap = np.sum(fitted.predicted.conj() * fitted.residual / fitted.variance, axis=0)
    departure = kernel @ overlap / (kernel @ information)
    noise = kernel**2 @ information / (kernel @ information) ** 2
    wider = lines.kernel(lines, 2 * CONSTANTS.smoothing)
    excess = wider @ (abs(departure) ** 2 / noise) / wider.sum(axis=1, keepdims=True)
    belief = 1 - CONSTANTS.evidence / np.maximum(excess, CONSTANTS.evidence)
    leverage = np.sum(fitted.model_variance / fitted.variance, axis=0)
    variance = belief * noise + (wider @ leverage) / (wider @ information)
    logarithm = np.log(1 + belief * departure)
    phase = np.unwrap(logarithm.imag, axis=0)
    fading = np.minimum(grid.hertz / lines.hertz.min(), 1) ** 2
    exponent = grid.interpolate(lines, logarithm.real) + 1j * grid.interpolate(lines, phase)
    relative = variance / abs(1 + belief * departure) ** 2
    return np.exp(fading * exponent), grid.interpolate(lines, relative)


class Plant:
    """A response on the grid, in the form in which loops are closed around it.

    Attributes:
        link_stiffness: The model's, shape (poses, grid, joints, joints). Pose 0 is the motion's.
        twist: The model's, in the same shape.
        actuator: The command's latency, with the measured correction, shape (grid, joints).
        basis: The feedback for a unit of p, i and d, shape (grid, joints, 3).
        lasting: How many poses the arm may stay in. The others are the ends of the motion.
        measured: Whether each joint answered the probe clearly, shape (joints,). The others
            are taken to be locked.
    """

    def __init__(self, loop: PidLoop, response: Response) -> None:
        self.grid = grid = frequencies.grid(loop)
        self.loop = loop
        self.response = response
        low, high = frequencies.band(loop)
        self.in_band = (grid.hertz[:, 0] >= low) & (grid.hertz[:, 0] <= high)
        uncertainty = np.median(response.uncertainty[self.in_band], axis=0)
        self.measured = uncertainty < CONSTANTS.unmeasured
        brakes = np.where(self.measured, 0, np.diag(response.model.mass) / LOCKED)
        model = replace(response.model, damping=response.model.damping + brakes)
        models = [model, *_in_other_poses(loop, model)]
        self.lasting = len(models)
        if loop.masses is None:
            models += [replace(model, mass=mass) for mass in response.extremes]
        self.link_stiffness = np.array([model.link_stiffness(grid) for model in models])
        self.twist = np.array([model.twist(grid) for model in models])
        self.actuator = grid.lagged(*response.model.latency) * response.correction
        self.actuator[:, ~self.measured] = LOCKED
        self.sensor = grid.rate * grid.lagged(*response.velocity_filter)
        self.basis = np.stack(np.broadcast_arrays(1, 1 / grid.rate, self.sensor), axis=-1)

    def feedback(self, gains: Array) -> Complex:
        """From the position to minus the command, shape (grid, joints)."""
        return np.sum(self.basis * gains[:, :FEED_FORWARD], axis=-1)

    def matrix(self, pose: int = 0) -> Complex:
        """From the commands to the positions, shape (grid, joints, joints)."""
        return self.twist[pose] @ np.linalg.inv(self.link_stiffness[pose]) * self.actuator[:, None]


def _in_other_poses(loop: PidLoop, model: ArmModel) -> list[ArmModel]:
    """The model with every joint at its lightest, and at its heaviest.

    A pose's inertia is that of its links, plus what the measured inertia has beyond them.
    """
    if loop.masses is None:
        return []
    typical, poses = np.asarray(loop.masses.typical), np.asarray(loop.masses.poses)
    if loop.interface == "velocity":
        ratios = diagonals(poses) / np.maximum(np.diag(typical), TINY)
        # At worst all of the lag is that of a critically damped drive, and grows with the inertia.
        lag = np.diag(model.mass) + model.latency.sum() + loop.period / 2
        heavy = np.diag(lag * np.maximum(ratios.max(axis=0), 1))
        light = model.mass * np.maximum(ratios.min(axis=0), 0.01)
        return [replace(model, mass=light), replace(model, mass=heavy, corner=0.25 / lag)]
    size = np.outer(*[np.sqrt(np.diag(model.mass))] * 2)
    values, vectors = np.linalg.eigh((model.mass - typical) / size)
    masses = poses + (vectors * np.maximum(values, 0.01)) @ vectors.T * size
    lightest = np.linalg.inv(_envelope(np.linalg.inv(masses))).astype(float)
    return [replace(model, mass=lightest), replace(model, mass=_envelope(masses))]


def _envelope(matrices: Array) -> Array:
    """A matrix that is at least as large in every direction as each joint's largest of these."""
    bound = matrices.mean(axis=0)
    for matrix in matrices[diagonals(matrices).argmax(axis=0)]:
        root = np.linalg.cholesky(bound)
        values, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, matrix).T))
        bound = (root @ vectors * np.maximum(values, 1)) @ (root @ vectors).T
    return bound
