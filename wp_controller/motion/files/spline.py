"""A penalised B-spline (P-spline) that starts and ends at rest."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded

from wp_controller.core.arrays import Array

DEGREE = 5
PINNED = 3  # equal coefficients at an end fix the position, with no velocity or acceleration


class SmoothingSpline:
    """Minimises ∫ (path - samples)² + τ⁶ jerk² dt, on a uniform `grid` of knots.

    That is a low-pass filter without lag, whose gain at ω rad/s is 1 / (1 + (ω τ)⁶).
    """

    def __init__(self, time: Array, spacing: float) -> None:
        """`time` has the shape (samples,) and starts at 0. Knots are at most `spacing` s apart."""
        self.grid = np.linspace(0, time[-1], math.ceil(time[-1] / spacing) + 1)
        self._knots = np.pad(self.grid, DEGREE, "edge")
        self._basis = BSpline.design_matrix(time, self._knots, DEGREE).tocsr()
        self._weighted = (sparse.diags(np.gradient(time)) @ self._basis).T.tocsr()
        self._gram = self._weighted @ self._basis
        self._roughness = self._jerk_penalty()
        self._bands = _bands(self._gram), _bands(self._roughness)

    def fit(self, position: Array, ends: Array, time_constant: float) -> Array:
        """The coefficients for one joint's `position`, in rad, shape (samples,).

        The spline goes from `ends[0]` to `ends[1]`, and `time_constant` is τ in s.
        """
        coefficients = np.zeros(self._basis.shape[1])
        coefficients[-PINNED:] = ends[1] - ends[0]
        weight = time_constant**6
        pull = self._weighted @ (position - ends[0]) - self._gram @ coefficients
        pull -= weight * (self._roughness @ coefficients)
        free = slice(PINNED, -PINNED)
        bands = self._bands[0] + weight * self._bands[1]
        coefficients[free] = solveh_banded(bands, pull[free], lower=True, check_finite=False)
        return coefficients + ends[0]

    def at_samples(self, coefficients: Array) -> Array:
        """The position in rad at each sample's time, shape (samples,)."""
        return self._basis @ coefficients

    def on_grid(self, coefficients: Array) -> Array:
        """Position, velocity and acceleration, in rad and s, shape (grid, 3)."""
        spline = BSpline(self._knots, coefficients - coefficients[0], DEGREE)
        states = np.column_stack([spline(self.grid, order) for order in range(3)])
        states[:, 0] += coefficients[0]
        states[[0, -1]] = np.outer(coefficients[[0, -1]], [1, 0, 0])
        return states

    def _jerk_penalty(self) -> sparse.spmatrix:
        """∫ jerk² dt as a quadratic form in the coefficients, by a Riemann sum."""
        knots = self._knots
        derivative = sparse.identity(self._basis.shape[1])
        for degree in range(DEGREE, DEGREE - 3, -1):
            knots = knots[1:-1]
            scale = degree / (knots[degree:] - knots[:-degree])
            shape = len(scale), len(scale) + 1
            derivative = sparse.diags([-scale, scale], [0, 1], shape) @ derivative
        widths = (knots[3:] - knots[:-3]) / 3
        return (derivative.T @ sparse.diags(widths) @ derivative).tocsr()


def _bands(matrix: sparse.spmatrix) -> Array:
    """The part of a symmetric matrix between the pinned ends, as LAPACK stores its lower bands."""
    inner = matrix.tocsr()[PINNED:-PINNED, PINNED:-PINNED]
    count = min(DEGREE + 1, inner.shape[0])
    return np.array([np.pad(inner.diagonal(-k), (0, k)) for k in range(count)])
