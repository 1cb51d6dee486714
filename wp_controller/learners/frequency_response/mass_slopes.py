"""The derivatives of a spectrum in the entries of a symmetric matrix, such as the mass matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array, Indices
from wp_controller.learners.frequency_response.frequencies import Complex


@dataclass(frozen=True)
class MassSlopes:
    """The Jacobian J of `paths @ X @ inputs` in some entries of the symmetric matrix X.

    J has a column for each pair of joints. Least squares needs only its products, which take far
    less time to form from the two factors than from J itself.

    Attributes:
        paths: Shape (lines, joints, joints).
        inputs: Shape (recordings, lines, joints).
        entries: The rows and the columns of the entries, each of the shape (entries,).
    """

    paths: Complex
    inputs: Complex
    entries: tuple[Indices, ...]

    def jacobian(self) -> Complex:
        """J, shape (recordings, lines, joints, entries)."""
        (rows, columns), inputs = self.entries, self.inputs[:, :, None]
        slopes = self.paths[..., rows] * inputs[..., columns]
        return slopes + self.paths[..., columns] * (inputs[..., rows] * (rows != columns))

    def change(self, matrix: Array) -> Complex:
        """The spectrum for X = `matrix`, shape (recordings, lines, joints)."""
        return (self.paths @ (self.inputs @ matrix)[..., None])[..., 0]

    def product(self, precision: Array, columns: Complex) -> Array:
        """The real part of Jᴴ W `columns`, shape (n, entries).

        Args:
            precision: The diagonal of W, shape (recordings, lines, joints).
            columns: Shape (recordings, lines, joints, n).
        """
        pulled = (columns * precision[..., None]).swapaxes(-1, -2) @ self.paths.conj()
        return self._by_entry(_inner(pulled, self.inputs))

    def gram(self, precision: Array, other: MassSlopes) -> Array:
        """As `product`, with the J of `other` for the columns: shape (its entries, entries)."""
        paths = (other.paths * precision[..., None]).swapaxes(-1, -2) @ self.paths.conj()
        inputs = other.inputs.conj()[..., None] * self.inputs[..., None, :]
        by_own_entry = self._by_entry(_inner(paths, inputs).swapaxes(1, 2))
        return other._by_entry(by_own_entry.transpose(2, 0, 1)).T

    def _by_entry(self, slopes: Complex) -> Complex:
        """From (..., joints, joints) to (..., entries): each entry with its mirror image."""
        rows, columns = self.entries
        return slopes[..., rows, columns] + slopes[..., columns, rows] * (rows != columns)


def _inner(first: Complex, second: Complex) -> Array:
    """The real part of the sum over recordings and lines of `first` times conjugated `second`."""
    rows = [np.concatenate([spectra.real, spectra.imag]) for spectra in (first, second)]
    return np.tensordot(rows[0], rows[1], axes=([0, 1], [0, 1]))
