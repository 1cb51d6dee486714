"""Two coupled joints with delay and noise, whose exact poles are known."""

import numpy as np

from wp_controller import Parameter, PidLoop, Recording, Tuner

JOINTS = ("a", "b")
PERIOD, TICKS, DELAY = 0.004, 500, 3
LIMIT = np.array([60.0, 20.0])  # N m
MASS = np.array([[1.2, 0.25], [0.25, 0.3]])  # kg m²
DAMPING = np.array([1.0, 0.3])  # N m s/rad
SOFT = {"a.p": 150.0, "a.i": 50.0, "a.d": 16.0, "b.p": 40.0, "b.i": 10.0, "b.d": 4.0}
NAMES = {joint: [f"{joint}.{kind}" for kind in "pid"] for joint in JOINTS}


def cost(recording):
    tracking = np.mean((recording.error / 0.002) ** 2, axis=0)
    roughness = np.mean((np.diff(recording.command, axis=0) / LIMIT / 0.005) ** 2, axis=0)
    return {j: {"tracking": tracking[k], "roughness": roughness[k]} for k, j in enumerate(JOINTS)}


def loop(**changes):
    given = {"gains": NAMES, "period": PERIOD, "duration": PERIOD * TICKS}
    return PidLoop(**given | {"command_limit": LIMIT, "cost": cost} | changes)


def tuner(start=SOFT, seed=0, **options):
    parameters = [Parameter(n, v, v / 10, v * 100, n[0]) for n, v in start.items()]
    return Tuner(parameters, seed=seed, **{"loop": loop()} | options)


def gains(values):
    return np.array([[(SOFT | values)[name] for name in names] for names in NAMES.values()]).T


def run(values, probe=None, seed=0, noise=1.0, free=(1, 1), travel=0.3):
    """A joint that is not `free` is braked."""
    time, (p, i, d) = PERIOD * np.arange(TICKS), gains(values)
    path = np.outer(1 - np.cos(np.pi * time), [travel, -travel]) + (0 if probe is None else probe)
    speed = np.gradient(path, PERIOD, axis=0)
    errors = noise * np.random.default_rng(seed).normal(0, [[5e-5], [5e-3]], (TICKS, 2, 2))
    mobility = np.linalg.pinv(MASS * np.outer(free, free))
    q, v, integral = np.zeros((3, 2))
    rows = np.zeros((TICKS + DELAY, 3, 2))
    for k in range(TICKS):
        position, velocity = q + errors[k, 0], v + errors[k, 1]
        integral = integral + PERIOD * (path[k] - position)
        command = p * (path[k] - position) + i * integral + d * (speed[k] - velocity)
        rows[k + DELAY] = position, velocity, command
        v = v + PERIOD * mobility @ (rows[k, 2] - DAMPING * v)
        q = q + PERIOD * v
    return Recording(time, path, speed, *rows[DELAY:].swapaxes(0, 1))


def step(tuner, number=0, **arm):
    trial = tuner.ask()
    recording = run(trial.values, trial.probe, number, **arm)
    tuner.tell(trial, cost(recording), recording=recording)
    return trial, recording


def finish(tuner, **arm):
    trials = []
    while not tuner.finished():
        trials.append(step(tuner, len(trials), **arm))
    return trials


def stable(values, factor=1.0, mass=MASS):
    """Whether all poles are within the unit circle, with the feedback times a complex `factor`.

    A lag is a rotation at positive frequencies, so only poles there count.
    """
    p, i, d = gains(values)[..., None]
    q, v, integral, *queue = np.eye(2 * (3 + DELAY)).reshape(3 + DELAY, 2, -1)
    integral = integral - PERIOD * q
    queue.append(factor * (i * integral - p * q - d * v))
    v = v + PERIOD * np.linalg.solve(mass, queue.pop(0) - DAMPING[:, None] * v)
    poles = np.linalg.eigvals(np.vstack([q + PERIOD * v, v, integral, *queue]))
    return bool(np.all(abs(poles[poles.imag >= 0]) < 1))


def margins(values, mass=MASS):
    """The true gain margin in dB, and the true phase margin in degrees."""

    def least_unstable(factor, step):
        """The first multiple of `step` that is unstable: in tens of steps, then in single ones."""
        coarse = next(n for n in range(0, 900, 10) if not stable(values, factor(n * step), mass))
        fine = range(max(coarse - 9, 0), coarse + 1)
        return step * next(n for n in fine if not stable(values, factor(n * step), mass))

    gain = least_unstable(lambda decibels: 10 ** (decibels / 20), 0.1)
    return gain, least_unstable(lambda degrees: np.exp(-1j * np.radians(degrees)), 0.5)
