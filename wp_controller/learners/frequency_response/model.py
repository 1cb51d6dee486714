"""An arm with elastic joints, as a linear model (Spong's, with the encoders on the motors)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.learners.frequency_response.frequencies import Complex, Frequencies


@dataclass(frozen=True)
class ArmModel:
    """From the command to the motors' positions. Arrays have the shape (joints,), except `mass`.

    A rigid arm has no compliance, and all of its inertia in `mass`. A drive that takes
    velocities is a rigid joint with a damping of 1, whose mass is its time constant.

    Attributes:
        mass: The links' mass matrix in kg m², shape (joints, joints).
        motor: The inertia on the motor's side of each spring, in kg m².
        compliance: Of each spring, in rad/(N m).
        relaxation: Each spring's damping over its stiffness, in s.
        damping: Viscous friction on the motors, in N m s/rad.
        link_damping: The same, on the links.
        friction: Coulomb friction, in N m.
        latency: The command's delay and its first-order lag in s, shape (2,).
        corner: Of the integral action in a drive's own loop, in rad/s. It is not fitted.
    """

    mass: Array
    motor: Array
    compliance: Array
    relaxation: Array
    damping: Array
    link_damping: Array
    friction: Array
    latency: Array
    corner: Array | float = 0.0

    def springs(self, at: Frequencies) -> Complex:
        """The compliance with its damping, shape (frequencies, joints)."""
        return self.compliance / (1 + self.relaxation * at.s)

    def links(self, at: Frequencies) -> Complex:
        """The links' dynamic stiffness, shape (frequencies, joints, joints)."""
        inertial = at.s**3 / (at.s + self.corner)
        return inertial[..., None] * self.mass + diagonal_matrices(at.s * self.link_damping)

    def twist(self, at: Frequencies) -> Complex:
        """From the links' positions to the motors', shape (frequencies, joints, joints)."""
        return np.eye(len(self.mass)) + self.springs(at)[..., None] * self.links(at)

    def link_stiffness(self, at: Frequencies) -> Complex:
        """From the links' positions to the motors' torques, shape (frequencies, joints, joints)."""
        motors = self.motor * at.s**2 + self.damping * at.s
        return motors[..., None] * self.twist(at) + self.links(at)


def rigid(mass: Array, damping: Array, friction: Array, latency: Array) -> ArmModel:
    """An arm without springs. The arguments have the shapes and units of ArmModel's fields."""
    zeros = np.zeros(len(mass))
    return ArmModel(mass, zeros, zeros, zeros, damping, zeros, friction, latency)


def diagonal_matrices(diagonals: Complex) -> Complex:
    """From the shape (..., joints) to (..., joints, joints)."""
    return diagonals[..., None] * np.eye(diagonals.shape[-1])


def diagonals(matrices: Complex) -> Complex:
    """From the shape (..., joints, joints) to (..., joints)."""
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def positive_definite(matrix: Array, floor: float) -> Array:
    """The symmetric matrix, with eigenvalues of at least `floor` once its diagonal is made 1."""
    size = np.sqrt(abs(np.diag(matrix)))
    size = np.maximum(size, 1e-6 * size.max() + 1e-15)
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(size, size))
    return (vectors * np.maximum(values, floor)) @ vectors.T * np.outer(size, size)
