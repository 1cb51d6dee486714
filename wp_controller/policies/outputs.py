"""How a policy's outputs become commands, with and without noise.

An action is what was sampled. The last axis holds one step, so `log_probability` and `score` take
a whole rollout at once.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wp_controller.core.arrays import Array


class Gaussian:
    """The outputs are the commands. To explore, add noise of standard deviation sigma."""

    def __init__(self, commands: Sequence[str]) -> None:
        self.names = tuple(commands)
        self.owners = self.names  # the command that each output belongs to

    def command(self, outputs: Array) -> Array:
        """The outputs themselves, shape (..., commands)."""
        return outputs

    def noise(self, rng: np.random.Generator, steps: int) -> Array:
        """Noise to add to the outputs for a sigma of 1, shape (steps, outputs)."""
        return rng.standard_normal((steps, len(self.names)))

    def log_probability(self, outputs: Array, actions: Array, sigma: float) -> Array:
        """Of each step's actions (steps, commands), up to a constant: shape (steps,)."""
        return np.asarray(-0.5 * np.sum(((actions - outputs) / sigma) ** 2, axis=-1))

    def score(self, outputs: Array, actions: Array, sigma: float) -> Array:
        """The derivative of `log_probability` by the outputs, shape (steps, outputs)."""
        return (actions - outputs) / sigma**2


class Softmax:
    """Each command is the level with the highest output.

    To explore, add Gumbel noise of scale sigma. That picks a level with probability
    softmax(outputs / sigma).
    """

    def __init__(self, commands: Sequence[str], levels: Sequence[float]) -> None:
        self.names = tuple(f"{name}.level{k}" for name in commands for k in range(len(levels)))
        self.owners = tuple(name for name in commands for _ in levels)
        self._levels = np.array(levels, float)

    def command(self, outputs: Array) -> Array:
        """The chosen levels, from the shape (..., outputs) to (..., commands)."""
        return np.asarray(self._levels[self._by_command(outputs).argmax(axis=-1)])

    def noise(self, rng: np.random.Generator, steps: int) -> Array:
        """Noise to add to the outputs for a sigma of 1, shape (steps, outputs)."""
        return rng.gumbel(size=(steps, len(self.names)))

    def log_probability(self, outputs: Array, actions: Array, sigma: float) -> Array:
        """Of each step's actions (steps, commands): shape (steps,)."""
        chosen = actions[..., None] == self._levels
        return np.asarray(np.sum(chosen * self._log_softmax(outputs, sigma), axis=(-2, -1)))

    def score(self, outputs: Array, actions: Array, sigma: float) -> Array:
        """The derivative of `log_probability` by the outputs, shape (steps, outputs)."""
        chosen = actions[..., None] == self._levels
        surprise = chosen - np.exp(self._log_softmax(outputs, sigma))
        return np.asarray(surprise.reshape(outputs.shape) / sigma)

    def _log_softmax(self, outputs: Array, sigma: float) -> Array:
        logits = self._by_command(outputs) / sigma
        return np.asarray(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))

    def _by_command(self, outputs: Array) -> Array:
        return outputs.reshape(*outputs.shape[:-1], -1, len(self._levels))
