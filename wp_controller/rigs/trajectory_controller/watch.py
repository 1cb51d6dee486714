"""Follows the arm state by state: its limits, whether it rests, and whether it is held fast."""

from __future__ import annotations

import math

import numpy as np

from wp_controller.core.arrays import Array, smoothing
from wp_controller.motion.limits import Monitor, Trip, per_joint
from wp_controller.rigs.trajectory_controller.gains import column
from wp_controller.rigs.trajectory_controller.link import ControllerState, Setup

STILL = 0.002  # rad: an arm that stays within this has not moved
SMOOTH_TIME = 0.05  # s over which the speed and the output are averaged
BLOCKED_TIME = 0.15  # s in which an arm that is pushed hard enough has to move
SHAKING_TIME = 0.5  # s: a jolt is over by then
FRICTION = 0.2  # the share of limits.effort that friction can take up, at most
PUSH = 0.05  # rad/s or rad: a change of such a command that any drive follows


class Watch:
    """Takes every state. Its findings stay until `rearm`."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._push = _push(setup)
        self._last: ControllerState | None = None
        self.only_gains_move_it = False  # the reference is left alone, so `p` moves the arm
        self.rearm()

    def rearm(self) -> None:
        """Forget the last trip, and the shaking that led to it."""
        self.trip: Trip | None = None
        self.keeps_shaking = False
        self._calm_at = math.inf
        self.blocked = False  # no joint moved, although the controller pushed
        self.monitor = Monitor(self._setup.limits, self._setup.joints)
        self._pushed_at = math.inf

    def take(self, state: ControllerState) -> None:
        """Check the next state. Its reference must be the path's, without any probe."""
        sample = state.sample
        demand = state.output if self._setup.interface == "effort" else None
        trip = self.monitor.check(sample, state.reference, demand)
        self.trip = self.trip or trip
        if not (trip and trip.is_shaking) or self._calm_at == math.inf:
            self._calm_at = sample.time
        self.keeps_shaking |= sample.time > self._calm_at + SHAKING_TIME
        if self._last is None:
            self._velocity, self._output = sample.velocity, state.output
            self._moving_at = sample.time
            self._last = state
            self._mark(state)
        else:
            share = smoothing(sample.time - self._last.sample.time, SMOOTH_TIME)
            self._velocity = self._velocity + share * (sample.velocity - self._velocity)
            self._output = self._output + share * (state.output - self._output)
        fast = np.abs(self._velocity).max() > self._setup.motion.settle_speed
        if fast or np.any(state.reference[0] != self._last.reference[0]):
            self._moving_at = sample.time
        self._last = state
        self._look_for_a_block(state)

    def has_rested(self, seconds: float) -> bool:
        """Whether the arm and its reference have both been at rest for so long."""
        return self._last is not None and self._last.sample.time - self._moving_at > seconds

    def _look_for_a_block(self, state: ControllerState) -> None:
        if np.abs(state.sample.position - self._position).max() > STILL:
            self._mark(state)
        elif self._pushed_at < math.inf:
            self.blocked |= state.sample.time > self._pushed_at + BLOCKED_TIME
        elif not (self.only_gains_move_it or state.led):
            self._mark(state)
        elif np.any(np.abs(self._output - self._output_then) > self._push):
            led_away = np.abs(state.reference[0] - self._reference).max() > 2 * STILL
            if led_away or self.only_gains_move_it:
                self._pushed_at = state.sample.time

    def _mark(self, state: ControllerState) -> None:
        self._position = state.sample.position
        self._reference = state.reference[0]
        self._output_then = self._output
        self._pushed_at = math.inf


def _push(setup: Setup) -> Array:
    """The change of each joint's command that must move the arm."""
    count = len(setup.joints)
    if setup.interface != "effort":
        return np.full(count, PUSH)
    p = column(setup.originals, setup.joints, "p")
    half_way_to_a_trip = 0.5 * p * per_joint(setup.limits.tracking_error, count)
    return np.minimum(FRICTION * per_joint(setup.limits.effort, count), half_way_to_a_trip)
