"""A one-joint plant behind `commands`, whose servo takes positions, velocities or efforts."""

import numpy as np

from wp_controller.motion.sample import Sample

RATE = 100  # Hz
LAG = 0.05  # s, of the position and velocity servos
INERTIA = 0.1  # kg m²
DAMPING = 0.3  # N m s/rad


class Servo:
    """It rests at `position`. Under effort commands, its last command is carrying `load` N m."""

    def __init__(self, interface, position=1.0, load=0.0, reports_effort=True):
        self.interface = interface
        self.position = position
        self.velocity = 0.0
        self.load = load
        self.reports_effort = reports_effort
        self.command = {"position": position, "velocity": 0.0, "effort": load}[interface]
        self.ticks = 0

    @property
    def sample(self):
        effort = self.command if self.interface == "effort" else self.load
        position, velocity, effort = np.array([[self.position], [self.velocity], [effort]])
        return Sample(
            self.ticks / RATE, position, velocity, effort if self.reports_effort else None
        )

    def tick(self):
        if self.interface == "position":
            self.velocity = (self.command - self.position) / LAG
        elif self.interface == "velocity":
            self.velocity += (self.command - self.velocity) / (LAG * RATE)
        else:
            self.velocity += (self.command - self.load - DAMPING * self.velocity) / (INERTIA * RATE)
        self.position += self.velocity / RATE
        self.ticks += 1
