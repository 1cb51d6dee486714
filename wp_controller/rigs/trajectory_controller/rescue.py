"""Puts an arm's original gains back and brings it to a hold, at once."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from wp_controller.errors import Stopped
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.backup import GainBackup
from wp_controller.rigs.trajectory_controller.controller import SENDS, Controller, Unanswered
from wp_controller.rigs.trajectory_controller.course import Course
from wp_controller.ros.joint_states import JointStates
from wp_controller.ros.process import Process
from wp_controller.ros.stop_action import StopAction

PROMPT = 0.025  # s: a reply that takes longer is not waited for before braking
FRESH = 0.1  # s: a joint state older than this does not say where the arm is
DRAIN_TIME = 0.1  # s for which the integral's clamp stays at 0


@dataclass(frozen=True)
class Originals:
    """What a rescue has to know, from before the first change."""

    controller: str
    joint_states: str
    joints: Sequence[str]
    values: gains.Values
    tuned: Sequence[str]
    sim_time: bool  # the plant's clock may pause

    @property
    def drained(self) -> list[str]:
        """The joints whose `i` is tuned from 0."""
        integrals = {joint: gains.gain(joint, "i") for joint in self.joints}
        return [j for j, name in integrals.items() if name in self.tuned and not self.values[name]]


class Rescue(StopAction):
    situation: Course | None = None

    def __init__(self, process: Process, originals: Originals, states: JointStates) -> None:
        self._process, self._originals, self._states = process, originals, states
        self.controller = Controller(process, originals.controller, originals.values)
        self.on_brake: Callable[[Course], None] = lambda course: None
        self.stalled = False  # the arm does not follow, so the course says nothing of where it is

    def connected(self) -> bool:
        return self.controller.connected()

    def carry_out(self, patience: float) -> bool:
        with suppress(Stopped):
            self.act(patience)
            GainBackup(self._originals.controller).clear()
            return True
        return False

    def act(self, patience: float) -> None:
        """The gains go first: the offset that soft gains need would be a jolt under stiff ones."""
        originals, began = self._originals, time.monotonic()
        changed = [*originals.tuned, *gains.named(originals.joints, "p")]
        values = gains.draining(originals.values, originals.drained)
        urgent = {k: v for k, v in values.items() if k in changed or v != originals.values[k]}
        try:
            self.controller.write(urgent, PROMPT)
        except Unanswered:
            self._brake(restored=False, late=False)
            self.controller.write(urgent, patience)
        late = time.monotonic() - began > 3 * FRESH
        if late:
            self._process.spin_until(lambda: self._states.age < FRESH, 3 * FRESH)
        for _ in range(SENDS):
            if self._brake(restored=True, late=late):
                break
        self._process.spin_until(lambda: not originals.drained, DRAIN_TIME)
        self.controller.write(originals.values, patience)

    def _brake(self, restored: bool, late: bool) -> bool:
        """False if the hold may have been lost on its way.

        With no joint states, go by our own clock if it can be trusted, or let the move run out.
        After a `late` reply anything may have happened, so hold the arm only where it is seen.
        """
        course, sample = self.situation, self._states.sample
        if course is None:
            return True
        if sample and self._states.age < FRESH:
            now = sample.time + self._states.age * course.pace
            position = sample.position + sample.velocity * (now - sample.time)
        elif restored and not late and not self._originals.sim_time:
            now = course.start + (time.monotonic() - course.sent) * course.pace
            position = course.path.at(float(course.move.progress.at(now - course.start)[0, 0]))[0]
        else:
            return True
        over = not course.start - FRESH <= now < course.end
        if over and not (course.altered or self.stalled):
            return True
        reference = course.move.command.at(now - course.start)[0]
        position = position + math.tau * np.round((reference - position) / math.tau)
        anchored = restored and (course.altered or self.stalled or late)
        move = course.braking(now, position if anchored else None, self.stalled or over)
        course = course.after(move, now, time.monotonic(), course.pace)
        self.situation = replace(course, altered=course.altered and not restored)
        self.on_brake(self.situation)
        return self.controller.send(
            self.controller.trajectory(self._originals.joints, move.command)
        )


class WatchdogRescue(Rescue):
    """Reads joint states only when it has to act, so that waiting costs nothing."""

    def __init__(self, process: Process, originals: Originals) -> None:
        super().__init__(process, originals, JointStates(originals.joints, math.inf))
        newest = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)
        process.node.create_subscription(JointState, originals.joint_states, self._take, newest)
        self._samples = 0

    def carry_out(self, patience: float) -> bool:
        self._process.spin_until(lambda: self._samples > 2, 2 * FRESH)  # past any that were queued
        if self._samples <= 2:
            self._states.arrived = -math.inf
        return super().carry_out(patience)

    def _take(self, message: JointState) -> None:
        self._samples += self._states.take(message) is not None
