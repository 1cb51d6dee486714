"""The rival that also uses recordings: excite the arm once, fit a rigid model, and tune on that.

It is adopted from the project's yardstick, with its times scaled to each arm's control period.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numba
import numpy as np
from scipy import ndimage, optimize, signal

from benchmarks.race.heat import MARGIN, Heat
from benchmarks.race.rig import DURATION, USUAL_PERIOD
from wp_controller import Recording

BAND = [4, 40]  # Hz
PROBE_TORQUE = 0.04  # RMS, as a share of the effort limit
MOVING = 0.05  # rad/s


class Model(NamedTuple):
    """A rigid arm with delay, actuator lag and Coulomb friction."""

    mobility: np.ndarray  # the inverse of the mass matrix
    friction: np.ndarray
    delay: int
    lag: float
    noise: np.ndarray  # of the measured position and velocity


def tune(heat: Heat, step: float = 5.0, margin: float = MARGIN) -> None:
    """Probe once, then refine the load from each trial. No gain moves by more than `step` times."""
    rig, gains, torque = heat.rig, heat.start, PROBE_TORQUE * heat.rig.limit
    rng, dt = np.random.default_rng(heat.seed), rig.flaws.period
    while (outcome := heat.run(gains, _probe(gains, torque, dt, rng))).tripped:
        torque = torque / 2
    model, best, lowest = _fit(outcome.recording), gains, np.inf
    while True:
        if outcome.tripped:
            gains, margin = np.sqrt(gains * best), 1.2 * margin
        else:
            bounds = np.clip([gains / step, gains * step], rig.lower, rig.upper)
            gains = _optimise(model, outcome.recording, gains, bounds, rig.limit, margin)
        outcome = heat.run(gains)
        if outcome.cost < 1.1 * lowest:
            best, lowest = gains, outcome.cost
        heat.recommend(best)


def _probe(gains: np.ndarray, size: np.ndarray, dt: float, rng: np.random.Generator) -> np.ndarray:
    """Offsets of the reference that become a small band-limited torque."""
    p, _, d = gains.reshape(-1, 3).T
    steps = round(DURATION / dt)
    frequency = np.fft.rfftfreq(steps, dt)[:, None]
    phases = np.exp(2j * np.pi * rng.random((frequency.size, size.size)))
    torque = phases * ((frequency > 5) & (frequency < 35))
    torque *= size / np.fft.irfft(torque, steps, axis=0).std(axis=0)
    offset = np.fft.irfft(
        torque / (p + 1j * d * np.sin(2 * np.pi * frequency * dt) / dt), steps, axis=0
    )
    return offset * signal.windows.tukey(steps, 0.05)[:, None]


def _applied(trace: Recording, delay: int, lag: float) -> np.ndarray:
    return signal.lfilter([0] * delay + [lag], [1, lag - 1], trace.command, axis=0)


def _acceleration(trace: Recording) -> np.ndarray:
    return np.diff(trace.velocity, axis=0, append=trace.velocity[-1:]) / trace.time[1]


def _fit(trace: Recording) -> Model:
    dt = trace.time[1]
    sos = signal.butter(2, BAND, "bandpass", fs=1 / dt, output="sos")

    def band(x):
        return signal.sosfiltfilt(sos, x, axis=0)

    acceleration = band(_acceleration(trace))
    direction = band(np.tanh((trace.velocity + dt * _acceleration(trace) / 2) / 0.01))
    lags = 1 - np.linspace(0.8, 0, 9) ** (dt / USUAL_PERIOD)
    n, fits = acceleration.shape[1], []
    for delay, lag in product(range(round(0.024 / dt) + 1), lags):
        inputs = np.hstack([band(_applied(trace, delay, lag)), direction])
        weights, residual = np.linalg.lstsq(inputs, acceleration, rcond=None)[:2]
        fits.append((np.log(residual).sum(), delay, lag, weights))
    _, delay, lag, weights = min(fits, key=lambda fit: fit[0])
    mobility = (weights[:n] + weights[:n].T) / 2
    friction = np.maximum(-np.diag(weights[n:]) / np.diag(mobility), 0)
    noise = [
        np.diff(x, 4, axis=0).std(axis=0) / np.sqrt(70) for x in (trace.position, trace.velocity)
    ]
    return Model(mobility, friction, delay, lag, np.array(noise))


def _optimise(model: Model, trace: Recording, gains, bounds, limit, margin: float) -> np.ndarray:
    dt = trace.time[1]

    def smooth(x, seconds):
        return ndimage.gaussian_filter1d(x, seconds / dt, axis=0, mode="nearest")

    load = _applied(trace, model.delay, model.lag) - _acceleration(trace) @ np.linalg.inv(
        model.mobility
    )
    load -= model.friction * np.tanh(trace.velocity / 0.01)
    moving = (np.abs(smooth(trace.velocity, 0.008)) > MOVING) + 0.02
    load = smooth(load * moving, 0.04) / smooth(moving, 0.04)
    path = signal.savgol_filter(trace.reference_position, 2 * round(0.12 / dt) + 1, 5, axis=0)
    noise = model.noise * np.random.default_rng(0).standard_normal((len(path), *model.noise.shape))
    plant = (model.mobility, model.delay, model.lag, noise, limit, dt)
    speed, still = np.gradient(path, dt, axis=0), 0 * path

    def cost(x: np.ndarray) -> float:
        pid = np.exp(x).reshape(-1, 3)
        nominal = _predict(pid, path, speed, load, model.friction, *plant)
        ringing = _predict(
            margin * pid, still[: round(1.6 / dt)], still, still, 0 * model.friction, *plant
        )
        return np.log(nominal + 0.1 * ringing)

    found = optimize.minimize(
        cost,
        np.log(gains),
        method="L-BFGS-B",
        bounds=np.log(bounds).T,
        options={"maxiter": 25, "eps": 1e-3},
    )
    return np.exp(found.x)


@numba.njit(fastmath=True)
def _predict(pid, path, speed, load, friction, mobility, delay, lag, noise, limit, dt):
    steps, n = path.shape
    q, v, integral, effort = path[0].copy(), np.zeros(n), np.zeros(n), np.zeros(n)
    commands, cost = np.zeros((steps + delay + 1, n)), 0.0
    for t in range(steps):
        for j in range(n):
            error = path[t, j] - q[j] - noise[t, 0, j]
            integral[j] += error * dt
            u = (
                pid[j, 0] * error
                + pid[j, 1] * integral[j]
                + pid[j, 2] * (speed[t, j] - v[j] - noise[t, 1, j])
            )
            commands[t + delay + 1, j] = min(max(u, -1e3 * limit[j]), 1e3 * limit[j])
            change = (commands[t + delay + 1, j] - commands[t + delay, j]) / limit[j]
            cost += (error / 0.002) ** 2 + (change / 0.005) ** 2
            effort[j] += lag * (commands[t + 1, j] - effort[j])
        for j in range(n):
            for k in range(n):
                v[k] += mobility[j, k] * (effort[j] - load[t, j]) * dt
        for j in range(n):
            impulse = min(max(-v[j] / mobility[j, j], -friction[j] * dt), friction[j] * dt)
            for k in range(n):
                v[k] += mobility[j, k] * impulse
        for j in range(n):
            q[j] += v[j] * dt
    return cost / steps
