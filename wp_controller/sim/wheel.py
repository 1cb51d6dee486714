"""A driven wheel and its PI speed loop, as in the firmware of a small mobile base."""

from __future__ import annotations

import math
import random
from collections import deque

STEP = 0.005  # s, the loop's period
DELAY = 3  # steps from a measurement to the voltage that answers it
SUPPLY = 12.0  # V
SPEED_CONSTANT = 2.0  # rad/s for each volt, at rest
TIME_CONSTANT = 0.15  # s, mechanical
FRICTION = 0.8  # V that dry friction takes
NOISE = 0.15  # rad/s, the standard deviation of a measured speed
LONGEST_WINDOW = 50  # steps


class Wheel:
    """Follows `target`, in rad/s, for as long as nobody changes it: it has no command timeout."""

    def __init__(self, seed: int = 0) -> None:
        self.target = 0.0
        self.speed = 0.0  # rad/s
        self.voltage = 0.0  # V
        self._integral = 0.0
        self._random = random.Random(seed)
        self._measured = deque([0.0], LONGEST_WINDOW)
        self._on_the_way = deque([0.0] * DELAY)

    def step(self, kp: float, ki: float, window: int) -> None:
        """Advance one period.

        Args:
            kp: The proportional gain, in V s/rad.
            ki: The integral gain, in V/rad.
            window: How many measurements of the speed are averaged.
        """
        self._measured.appendleft(self.speed + self._random.gauss(0, NOISE))
        recent = list(self._measured)[:window]
        error = self.target - sum(recent) / len(recent)
        self._integral = _limited(self._integral + ki * error * STEP)
        self._on_the_way.append(_limited(kp * error + self._integral))
        self.voltage = self._on_the_way.popleft()
        drive = self.voltage - FRICTION * math.tanh(self.speed / 0.2)
        self.speed += STEP * (SPEED_CONSTANT * drive - self.speed) / TIME_CONSTANT

    def brake(self) -> None:
        """Stand still, with an empty integrator."""
        self.target = self.speed = self._integral = 0.0
        self._measured = deque([0.0], LONGEST_WINDOW)
        self._on_the_way = deque([0.0] * DELAY)


def _limited(voltage: float) -> float:
    return min(max(voltage, -SUPPLY), SUPPLY)
