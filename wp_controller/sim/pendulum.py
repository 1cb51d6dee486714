"""A pendulum with the flaws of hardware: a torque limit, friction, delay and noise."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from wp_controller.motion.sample import Sample
from wp_controller.schema import setting

GRAVITY = 9.81  # m/s²
SUBSTEPS = 4  # of the integration, in each tick
POSITION_NOISE = 5e-4  # rad, a standard deviation
VELOCITY_NOISE = 0.01  # rad/s, likewise


@dataclass(frozen=True)
class PendulumSettings:
    """The parameters of the `pendulum` node."""

    joint: str = setting("pivot", "The name of the joint, which hangs down at 0")
    mass: float = setting(0.5, "The point mass at the tip", "kg", positive=True)
    length: float = setting(0.3, "The distance from the joint to the mass", "m", positive=True)
    max_torque: float = setting(5.0, "The largest torque of the motor", "N m", positive=True)
    damping: float = setting(0.02, "The viscous friction of the joint", "N m s/rad", low=0)
    friction: float = setting(0.02, "The dry friction of the joint", "N m", low=0)
    rate: float = setting(100.0, "How often it takes a sample", "Hz", low=20, high=5000)
    delay: int = setting(1, "How many samples pass before a command acts", low=0, high=1000)
    noise: float = setting(1.0, "Scales the sensor noise: 1 is 0.5 mrad and 0.01 rad/s", low=0)
    goal: float = setting(1.0, "The cost is 2 - 2 cos of the distance from this angle", "rad")
    effort_weight: float = setting(0.002, "The weight of the squared torque in the cost", low=0)
    cost_noise: float = setting(0.05, "The standard deviation of each reading of the cost", low=0)
    lockstep: bool = setting(False, "Whether it takes one sample a command, as fast as they come")
    seed: int = setting(0, "The seed of the noise", low=0)


class Pendulum:
    """The simulation. `sample` and `cost` are its readings after the last tick."""

    def __init__(self, settings: PendulumSettings) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)
        self._pending = deque([0.0] * settings.delay)
        self._ticks = 0
        self._angle = 0.0  # rad
        self._speed = 0.0  # rad/s
        self._read(0.0)

    def tick(self, command: float) -> None:
        """Advance one period. `command` is a torque, in N m."""
        s = self._settings
        self._pending.append(min(max(command, -s.max_torque), s.max_torque))
        torque = self._pending.popleft()
        step, inertia = 1 / (s.rate * SUBSTEPS), s.mass * s.length**2
        for _ in range(SUBSTEPS):
            weight = s.mass * GRAVITY * s.length * math.sin(self._angle)
            speed = self._speed + step * (torque - weight - s.damping * self._speed) / inertia
            self._speed = math.copysign(max(abs(speed) - step * s.friction / inertia, 0.0), speed)
            self._angle += step * self._speed
        self._ticks += 1
        self._read(torque)

    def _read(self, torque: float) -> None:
        s = self._settings
        draws = self._rng.standard_normal(3).tolist()
        position = self._angle + POSITION_NOISE * s.noise * draws[0]
        velocity = self._speed + VELOCITY_NOISE * s.noise * draws[1]
        self.nanoseconds = round(self._ticks * 1e9 / s.rate)
        self.sample = Sample(self.nanoseconds / 1e9, *np.array([[position], [velocity], [torque]]))
        miss = 2 - 2 * math.cos(self._angle - s.goal)
        self.cost = miss + s.effort_weight * torque**2 + s.cost_noise * draws[2]
