"""Families whose cost comes from a simulated plant."""

from __future__ import annotations

import math

import numpy as np
from numpy.random import Generator
from scipy import linalg, signal

from benchmarks.suite.problem import Problem, Variable, noise, positive
from wp_controller.core.arrays import Array


def process(rng: Generator) -> Problem:
    """PI or PID on two lags and a dead time: the error after a step, and the valve's travel."""
    gain, slow, fast = 10 ** rng.uniform(-1, 1), rng.uniform(15, 60), rng.uniform(2, 12)  # ticks
    delay = int(rng.integers(3, 20))
    below = np.poly(np.exp([-1 / slow, -1 / fast]))
    above = np.append(np.zeros(delay), gain * below.sum())
    kp = slow / (gain * (2 * delay + fast))
    typical = {"kp": kp / 2, "ki": kp / slow / 2, "kd": kp * fast}
    variables = [positive(rng, *pair) for pair in typical.items()][: rng.integers(2, 4)]

    def cost(values: Array) -> float:
        p, i, d = (*values, 0.0)[:3]
        poles = np.poly([1, 0.7])
        zeros = p * poles + i * np.array([1, -0.7, 0]) + 0.3 * d * np.poly([1, 1])
        closed = np.convolve(zeros, above)
        closed[:5] += np.convolve(poles, below)
        error = signal.lfilter(np.convolve(poles, below), closed, np.ones(500))
        if not np.abs(error).max() < 1.5:
            return math.inf
        travel = np.abs(np.diff(signal.lfilter(zeros, poles, error))).sum()
        return float(np.abs(error).sum() + 0.5 * gain * travel)

    return Problem(variables, cost, noise(rng))


def wheel(rng: Generator) -> Problem:
    """A wheel's speed loop from poor gains, with friction, delay and a voltage limit."""
    lag, gain, friction = rng.uniform(8, 40), rng.uniform(5, 30), rng.uniform(0.02, 0.1)
    delay, jitter = int(rng.integers(1, 4)), (0.01 * gain * rng.normal(size=240)).tolist()
    wanted = np.repeat(gain * rng.uniform(-0.6, 0.6, 4), 60).tolist()
    p = lag / gain / (3 * delay + 3)
    starts = {"p": p * np.exp(rng.uniform(-3.5, 0.5)), "i": p / lag * np.exp(rng.uniform(-3, 2))}
    variables = [
        Variable("wheel.p", starts["p"], p / 100, 20 * p, log=True),
        Variable("wheel.i", starts["i"], p / lag / 100, 100 * p / lag, log=True),
        Variable("feed_forward", 0.0, 0.0, 2 / gain),
        Variable("window", int(rng.integers(1, 9)), 1, 12, integer=True),
    ][: rng.integers(2, 5)]

    def cost(values: Array) -> float:
        p, i, forward, window = [*values.tolist(), *[0.0, 1.0][len(values) - 2 :]]
        speed = integral = total = 0.0
        seen, volts = [0.0] * int(window), [0.0] * delay
        for target, wobble in zip(wanted, jitter, strict=True):
            seen = [*seen[1:], speed + wobble]
            error = target - sum(seen) / window
            integral = min(max(integral + i * error, -1), 1)
            volts.append(min(max(p * error + integral + forward * target, -1), 1))
            speed += (gain * (volts[-1 - delay] - friction * math.tanh(5 * speed)) - speed) / lag
            total += abs(target - speed) / gain + 0.3 * abs(volts[-1] - volts[-2])
        return total

    return Problem(variables, cost, noise(rng))


def weights(rng: Generator) -> Problem:
    """The cost weights of an LQR whose model is wrong, judged by another cost on the plant."""
    size = int(rng.choice([3, 5, 8]))
    a, b = np.eye(size) + 0.12 * rng.normal(size=(size, size)), 0.2 * rng.normal(size=(size, 2))
    true_a, true_b = a + 0.01 * rng.normal(size=a.shape), b * rng.uniform(0.7, 1.4, 2)
    wanted = np.exp(rng.uniform(-2.5, 2.5, size + 2))
    variables = [Variable(f"weight{k}", 1.0, 0.01, 100.0, log=True) for k in range(size + 2)]

    def cost(values: Array) -> float:
        q, r = np.diag(values[:size]), np.diag(values[size:])
        p = linalg.solve_discrete_are(a, b, q, r)
        k = np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
        price = np.diag(wanted[:size]) + k.T @ np.diag(wanted[size:]) @ k
        return _stationary_cost(true_a - true_b @ k, np.eye(size), price)

    return Problem(variables, cost, noise(rng) / 3)


def cascade(rng: Generator) -> Problem:
    """A position loop around a speed loop, on a motor with an elastic load."""
    ring, damping, load = rng.uniform(0.15, 0.5), rng.uniform(0.02, 0.1), rng.uniform(0.3, 2)
    path = np.sin(np.linspace(0, rng.uniform(1, 3) * np.pi, 200)) ** 2
    moves = list(zip(path.tolist(), np.gradient(path).tolist(), strict=True))
    variables = [
        positive(rng, "position.p", 0.03),
        positive(rng, "speed.p", 0.2, 1.5),
        positive(rng, "speed.i", 0.005),
        Variable("feed_forward", rng.uniform(0, 0.5), 0.0, 1.5),
        Variable("smoothing", rng.uniform(0.1, 0.7), 0.0, 0.95),
    ]

    def cost(values: Array) -> float:
        outer, p, i, forward, smoothing = values.tolist()
        motor = speed = tip = tip_speed = integral = torque = total = 0.0
        for tick, (target, rate) in enumerate(moves):
            spring = ring**2 * (motor - tip) + 2 * damping * ring * (speed - tip_speed)
            error = outer * (target - motor) + forward * rate - speed
            speed += torque - load * spring
            tip_speed += spring - 0.001 * (tick > 100)
            motor, tip, integral = motor + speed, tip + tip_speed, integral + i * error
            torque += (1 - smoothing) * (p * error + integral - torque)
            total += abs(target - tip) + 5 * abs(torque)
            if abs(target - tip) > 1.5:
                return math.inf
        return total

    return Problem(variables, cost, noise(rng))


def observer(rng: Generator) -> Problem:
    """The noise variances that a Kalman filter assumes, judged by its error."""
    size = int(rng.choice([2, 4, 6]))
    a = 0.97 * linalg.expm(0.3 * (lambda m: m - m.T)(rng.normal(size=(size, size))))
    c = rng.normal(size=(3, size))
    true = np.exp(rng.uniform(-4, 2, size + 3))
    variables = [positive(rng, f"variance{k}", typical, 3) for k, typical in enumerate(true)]

    def cost(values: Array) -> float:
        q, r = np.diag(values[:size]), np.diag(values[size:])
        p = linalg.solve_discrete_are(a.T, c.T, q, r)
        k = p @ c.T @ np.linalg.inv(c @ p @ c.T + r)
        kept = np.eye(size) - k @ c
        drive = kept @ np.diag(true[:size]) @ kept.T + k @ np.diag(true[size:]) @ k.T
        return _stationary_cost(kept @ a, drive, np.eye(size))

    return Problem(variables, cost, noise(rng) / 2)


def follower(rng: Generator) -> Problem:
    """A base that follows a winding lane: its time and its error. Leaving the lane is a trip."""
    bends = np.repeat(rng.uniform(-0.8, 0.8, 8), 20).tolist()  # 1/m, each 0.1 m
    lag = rng.uniform(0.15, 0.5)  # s
    variables = [
        Variable("speed", rng.uniform(0.2, 0.5), 0.1, 2.5),
        Variable("lookahead", rng.uniform(0.5, 2), 0.2, 3.0),
        Variable("slowing", rng.uniform(0, 2), 0.0, 4.0),
        Variable("preview", int(rng.integers(0, 10)), 0, 15, integer=True),
        Variable("bend_share", rng.uniform(0.4, 0.9), 0.0, 1.5),
        Variable("timeout", 1.0, 0.1, 10.0, log=True),  # it has no effect
    ]

    def cost(values: Array) -> float:
        top, ahead, slowing, preview, share, _ = values.tolist()
        offset = heading = turning = total = 0.0
        for k, bend in enumerate(bends):
            coming = bends[min(k + int(preview), len(bends) - 1)]
            seconds = 0.1 * (1 + slowing * abs(coming)) / top
            asked = share * coming - 2 * (offset + ahead * heading) / ahead**2
            turning += (1 - math.exp(-seconds / lag)) * (asked - turning)
            heading += 0.1 * (turning - bend)
            offset += 0.1 * math.sin(heading)
            total += seconds + 4 * abs(offset) + 0.002 * (turning / seconds) ** 2
            if abs(offset) > 0.6:
                return math.inf
        return total

    return Problem(variables, cost, noise(rng))


def cogging(rng: Generator) -> Problem:
    """The table that cancels a motor's torque ripple, judged by the RMS of what is left."""
    size = int(rng.choice([6, 10, 16]))
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    knots = np.linspace(0, 2 * np.pi, size, endpoint=False)
    basis = np.array([np.interp(angles, knots, row, period=2 * np.pi) for row in np.eye(size)]).T
    ripple = sum(rng.normal() / k * np.sin(k * angles + rng.uniform(0, 7)) for k in (1, 2, 3, 9))
    limit = np.abs(ripple).max() * rng.uniform(1.2, 5)
    variables = [Variable(f"knot{k}", 0.0, -limit, limit) for k in range(size)]

    def cost(values: Array) -> float:
        return float(np.sqrt(0.01 + np.mean((basis @ values - ripple) ** 2)))

    return Problem(variables, cost, noise(rng) / 2, cost(np.linalg.lstsq(basis, ripple, None)[0]))


def _stationary_cost(a: Array, drive: Array, price: Array) -> float:
    """The mean of x' `price` x, where x ← `a` x + noise of the covariance `drive`."""
    if np.abs(np.linalg.eigvals(a)).max() >= 0.999:
        return math.inf
    return float(np.trace(price @ linalg.solve_discrete_lyapunov(a, drive)))
