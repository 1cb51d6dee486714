"""Tells from the controller's reference which trajectory it is running: one of ours, or not."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.motion.path import Motion
from wp_controller.rigs.trajectory_controller.link import ControllerState

EXACT = 1e-6  # rad: the controller samples the same quintics that we do
JITTER = 0.001  # s by which its clocks may disagree


@dataclass(eq=False)
class SentGoal:
    """A trajectory that was sent to the controller. Times are on the controller's clock."""

    motion: Motion
    stiffness: Array  # the `p` of each joint under which this reference holds the arm up
    sent: float  # the stamp of the last state before it was sent
    elapsed: float = -math.inf  # s of it that the controller has been seen to run
    start: float = math.nan  # the stamp at which it began, once it has been seen to move
    path: Motion | None = None  # `motion` without its probe, if it has one
    leads_away: bool = False  # it ends elsewhere than the reference was, so its end proves it ran

    @property
    def seen(self) -> bool:
        """Whether the controller has been seen to run any of it."""
        return self.elapsed >= 0

    @property
    def finished(self) -> bool:
        """Whether the controller has been seen to run all of it."""
        return self.elapsed >= self.motion.duration

    def without_probe(self, state: ControllerState) -> ControllerState:
        """A state of this goal, with the reference that the arm is meant to follow."""
        return state._replace(reference=self.path.at(self.elapsed)[:2]) if self.path else state

    def explains(self, state: ControllerState) -> bool:
        """Whether the state's reference is this goal's. If so, note how far the goal has run."""
        position, velocity = state.reference
        since_sent = state.sample.time - self.sent + JITTER
        if state.clock_time <= since_sent and not self.finished:
            tolerance = EXACT + JITTER * np.abs(velocity)
            # UR's scaled controller on Humble reports only the second of these.
            for time in (state.trajectory_time, state.clock_time):
                if np.all(np.abs(self.motion.at(time)[0] - position) <= tolerance):
                    self.elapsed = max(self.elapsed, time)
                    if state.led:
                        self.start = state.sample.time - time
                    return True
        # On success the controller holds the last point, as a trajectory of its own.
        due = since_sent >= self.motion.duration and not state.led
        over = due and (self.seen or self.leads_away)
        if (over or self.finished) and np.abs(self.motion.end - position).max() <= EXACT:
            self.elapsed = math.inf
            return True
        return False
