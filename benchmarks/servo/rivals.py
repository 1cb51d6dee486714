"""What a controls engineer would try first. Each has the interface of `Correction`."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

LONGEST_LAG = 0.16  # s, or 40 ticks if that is longer


class Shift:
    """Sends the path early, by each joint's lag."""

    def __init__(self, joints: list[str], period: float) -> None:
        self.period = period
        self.lags = np.zeros(len(joints), int)

    def command(self, path: np.ndarray) -> np.ndarray:
        return _ahead(path, self.lags)

    def learn(self, path: np.ndarray, command: np.ndarray, measured: np.ndarray) -> None:
        lags = range(max(40, round(LONGEST_LAG / self.period)))
        misfit = [(_ahead(measured, lag + 0 * self.lags) - command).var(axis=0) for lag in lags]
        self.lags = np.argmin(misfit, axis=0)


class Ilc(Shift):
    """Textbook iterative learning control, with a phase lead and a low-pass filter."""

    offset = 0.0

    def command(self, path: np.ndarray) -> np.ndarray:
        return path + self.offset

    def learn(self, path: np.ndarray, command: np.ndarray, measured: np.ndarray) -> None:
        if not self.lags.any():
            super().learn(path, command, measured)
        offset = self.offset + _ahead(path - measured, self.lags)
        self.offset = ndimage.gaussian_filter1d(offset, 0.024 / self.period, axis=0, mode="nearest")


class Fit:
    """Ridge regression of the offset on speed, direction, the accelerations and the pose."""

    def __init__(self, joints: list[str], period: float) -> None:
        self.period = period
        self.home, self.seen, self.weights = None, [], []

    def command(self, path: np.ndarray) -> np.ndarray:
        offsets = [self._features(path, j) @ weights for j, weights in enumerate(self.weights)]
        return path + np.transpose(offsets) if offsets else path

    def learn(self, path: np.ndarray, command: np.ndarray, measured: np.ndarray) -> None:
        self.home = path[0] if self.home is None else self.home
        self.seen.append((path, command - measured, 1.3 ** len(self.seen)))
        total, self.weights = self.seen[-1][2], []
        for j in range(path.shape[1]):
            x = np.vstack([self._features(q, j) * weight / total for q, _, weight in self.seen])
            y = np.concatenate([offset[:, j] * weight / total for _, offset, weight in self.seen])
            self.weights.append(np.linalg.solve(x.T @ x + 1e-4 * np.eye(x.shape[1]), x.T @ y))

    def _features(self, path: np.ndarray, j: int) -> np.ndarray:
        """Each is scaled to the offset that it might explain, in rad."""
        speed, x = np.gradient(path, self.period, axis=0), path - self.home
        acceleration, bends = np.gradient(speed, self.period, axis=0), x[:, 1:4]
        direction = np.tanh(speed[:, j] / 0.05)
        own = [0.03 + 0 * x[:, j], 0.1 * speed[:, j], 0.01 * direction, 0.002 * acceleration[:, j]]
        products = (bends[:, :, None] * bends[:, None]).reshape(len(x), -1)
        return np.column_stack([*own, 0.0002 * acceleration, 0.01 * x, 0.003 * products])


def _ahead(rows: np.ndarray, lags: np.ndarray) -> np.ndarray:
    ticks = np.minimum(np.arange(len(rows))[:, None] + lags, len(rows) - 1)
    return np.take_along_axis(rows, ticks, axis=0)
