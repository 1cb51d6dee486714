"""The gains that act in the controller, which need not be those that its parameters read.

Its output is p e + d de/dt + an integral, so a regression on a few states gives `p` and `d`.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.rigs.trajectory_controller.gains import FEED_FORWARD, FloatValues, column, gain
from wp_controller.rigs.trajectory_controller.link import ControllerState

LEAST_STATES = 10
PRECISE = 0.005  # an estimate counts if its standard error is below this share of it
DIFFERENT = 0.05  # the share by which it then has to differ


def differing_gains(
    states: Sequence[ControllerState],
    joints: Sequence[str],
    values: FloatValues,
    tuned: Collection[str],
) -> FloatValues:
    """Each `p` and `d` that the states show to be other than in `values`, with its true size.

    A gain is left out if the states do not show it, as when the output is saturated or the gains
    changed among them. Nor do they while feed-forward acts, which some versions take a cycle ahead.
    """
    if len(states) < LEAST_STATES:
        return {}
    integrals = [gain(joint, "i") for joint in joints]
    no_integral = np.array([not values.get(name) and name not in tuned for name in integrals])
    x, y = _rows(states, no_integral)
    believed = np.column_stack([column(values, joints, kind) for kind in "pdi"])
    estimates, deviations = _regress(x, y)
    wrong_by = np.abs(estimates - believed)
    # Where the signals resemble each other, errors in two estimates can cancel. That is no proof.
    unexplained = np.linalg.norm(y - np.einsum("ja,jat->jt", believed, x), axis=1)
    shows = unexplained[:, None] > 0.5 * wrong_by * np.linalg.norm(x, axis=2)
    differs = shows & (deviations < PRECISE * estimates) & (wrong_by > DIFFERENT * estimates)
    moving = np.any([state.reference[1] for state in states], axis=0)
    differs[moving & (column(values, joints, FEED_FORWARD) != 0)] = False
    return {
        gain(joint, kind): float(f"{estimates[j, k]:.6g}")
        for k, kind in enumerate("pd")
        for j, joint in enumerate(joints)
        if differs[j, k] and gain(joint, kind) in values
    }


def integral(state: ControllerState, joints: Sequence[str], values: FloatValues) -> Array:
    """The part of the output that the integrators give, if `values` are in effect."""
    p, d, feed_forward = (column(values, joints, kind) for kind in ("p", "d", FEED_FORWARD))
    return (
        state.output - p * state.error[0] - d * state.error[1] - feed_forward * state.reference[1]
    )


def _rows(states: Sequence[ControllerState], no_integral: Array) -> tuple[Array, Array]:
    """What p, d and i multiply, shape (joints, 3, states), and the output, (joints, states).

    Differences between states remove the integral's unknown start. For a joint that has no
    integral the last state counts as it is, which shows `p` even where nothing changes.
    """
    times = np.array([state.sample.time for state in states])
    signals = np.array([[*state.error, state.output] for state in states]).T
    growth = signals[:, :1, 1:] * np.diff(times)
    rows = np.concatenate(
        [np.diff(signals), signals[..., -1:] * no_integral[:, None, None]], axis=2
    )
    x = np.concatenate([rows[:, :2], np.pad(growth, [(0, 0), (0, 0), (0, 1)])], axis=1)
    whole = np.r_[np.diff(times) < 1.5 * np.diff(times).min(), True]
    usable = whole | no_integral[:, None]  # over a lost state, the integral's growth is unknown
    return x * usable[:, None], rows[:, 2] * usable


def _regress(x: Array, y: Array) -> tuple[Array, Array]:
    """Least squares for p, d and i, and their standard errors. Both are (joints, 3)."""
    norms = np.linalg.norm(x, axis=2) + 1e-30
    x = x / norms[..., None]
    inverse = np.linalg.inv(x @ x.transpose(0, 2, 1) + 1e-12 * np.eye(3))
    weights = np.einsum("jab,jbt,jt->ja", inverse, x, y)
    misfit = np.linalg.norm(y - np.einsum("ja,jat->jt", weights, x), axis=1)
    noise = np.maximum(misfit, 1e-7 * np.linalg.norm(y, axis=1))
    return weights / norms, noise[:, None] * np.sqrt(np.abs(np.einsum("jaa->ja", inverse))) / norms
