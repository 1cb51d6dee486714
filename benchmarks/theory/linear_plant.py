"""x ← A x + B u under u = K x + noise, at a cost of |x|² + u² a step. All of it can be solved."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wp_controller import Parameter, Trial
from wp_controller.core.arrays import Array
from wp_controller.core.trial import WHOLE, Episode, scored
from wp_controller.policies import Actor, Layout, PolicySettings, make_policy

A = np.array([[0.9, 0.4], [-0.1, 0.85]])
B = np.array([0.0, 0.6])
SIGMA = 0.5  # of the noise on u
POLICY = make_policy(PolicySettings(kind="linear"), Layout(("x0", "x1"), ("u",)), seed=0)


def gains(start: Array) -> list[Parameter]:
    return [replace(p, start=k) for p, k in zip(POLICY.parameters, start.tolist(), strict=True)]


class LinearPlant:
    """A trial starts on a circle, with covariance I, unless it continues the one before."""

    def __init__(self, steps: int, rng: np.random.Generator, disturbance: float = 0.0) -> None:
        self._steps, self._rng, self._disturbance = steps, rng, disturbance
        self._state = np.zeros(2)

    def __call__(self, trial: Trial) -> Episode:
        actor, costs = Actor(POLICY, trial), []
        continuing = trial.exploration and trial.exploration.continuing
        angle = self._rng.uniform(0, 2 * np.pi)
        x = self._state if continuing else np.sqrt(2) * np.array([np.cos(angle), np.sin(angle)])
        for push in self._rng.normal(0, self._disturbance, (self._steps, 2)):
            u = float(actor.act(x)[1][0])
            costs.append(float(x.dot(x)) + u * u)
            x = A.dot(x) + B * u + push
        self._state = x
        return replace(scored({WHOLE: {"cost": sum(costs)}}), rollout=actor.rollout(costs))


def exact_gradient(gain: Array, steps: int) -> Array:
    """Of the expected cost of one trial, with the noise on."""
    closed, covariance, gradient = A + np.outer(B, gain), np.eye(2), np.zeros(2)
    for step in range(steps):
        gradient += 2 * covariance @ (gain + B @ value(gain, steps=steps - step - 1) @ closed)
        covariance = closed @ covariance @ closed.T + SIGMA**2 * np.outer(B, B)
    return gradient


def online_mean(gain: Array, decay: float, disturbance: float) -> Array:
    """The online rule's mean estimate. At a decay of 1 it is the gradient of the cost per step."""
    closed, covariance = A + np.outer(B, gain), np.zeros((2, 2))
    pushes = SIGMA**2 * np.outer(B, B) + disturbance**2 * np.eye(2)
    for _ in range(500):
        covariance = closed @ covariance @ closed.T + pushes
    return 2 * covariance @ (gain + decay * B @ value(gain, decay) @ closed)


def value(gain: Array, discount: float = 1.0, steps: int = 500) -> Array:
    """P, such that x'Px is the cost to come without noise (Lyapunov's recursion)."""
    closed, p = A + np.outer(B, gain), np.zeros((2, 2))
    for _ in range(steps):
        p = np.eye(2) + np.outer(gain, gain) + discount * closed.T @ p @ closed
    return p


def riccati_cost() -> float:
    """The least expected cost of an endless trial without noise."""
    p = np.eye(2)
    for _ in range(500):
        p = np.eye(2) + A.T @ p @ A - np.outer(B @ p @ A, B @ p @ A) / (1 + B @ p @ B)
    return float(p.trace())
