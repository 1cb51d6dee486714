"""Turns `joint_states`, as drivers really send them, into Samples."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence

import numpy as np
from sensor_msgs.msg import JointState

from wp_controller.core.arrays import Array, whole_turns
from wp_controller.errors import Stopped
from wp_controller.motion.sample import Sample, derived_velocity
from wp_controller.ros.messages import seconds
from wp_controller.ros.process import DISCOVERY, Process
from wp_controller.ros.receiver import Receiver
from wp_controller.spelling import listing

LISTEN = 0.6  # s for which `check` watches the joint states
MAX_JOINTS = 1000  # in one message
MAX_SPEED = 100.0  # rad/s: a position that moves faster than this has jumped
JUMP = 0.05  # rad, on top of that


class JointStates:
    """Collects the state of `joints` from messages.

    Joints may come in any order, in several messages, and wrapped at ±π.
    Velocity and effort count as reported if the first sample has them, finite, for every joint.
    """

    def __init__(self, joints: Sequence[str], stale_after: float) -> None:
        self._joints = {joint: k for k, joint in enumerate(joints)}
        self._stale_after = stale_after  # s
        self._names: list[str] = []  # of the last message
        self._columns = np.zeros(0, int)  # where that message has our joints
        self._places = np.zeros(0, int)  # where each of those goes in a sample
        self._rows = np.full((3, len(joints)), np.nan)  # position, velocity and effort
        self._awaited = set(range(len(joints)))
        self.strict = False  # raise Stopped for an impossible sample, rather than begin anew
        self.has_velocity = self.has_effort = False
        self._turns: Array = np.zeros(len(joints))  # rad, added to the positions
        self.sample: Sample | None = None
        self.arrived = -math.inf  # when `sample` did, on the monotonic clock

    @property
    def missing(self) -> list[str]:
        """The joints that the next sample still waits for."""
        return [joint for joint, k in self._joints.items() if k in self._awaited]

    @property
    def age(self) -> float:
        """The time since the last sample arrived, in s."""
        return time.monotonic() - self.arrived

    def expect(self) -> None:
        """Count the wait for the next sample from now: in lock-step, it is due after a command."""
        self.arrived = time.monotonic()

    def check(self) -> None:
        """Raise Stopped if no sample has come for too long."""
        if self.sample and self.age > self._stale_after:
            raise Stopped(
                f"no new joint state came for {self._stale_after:g} s (limits.stale_after): "
                f"the plant or its clock has stopped, or nothing reports {listing(self.missing)}"
            )

    def take(self, message: JointState) -> Sample | None:
        """The sample that this message completes, if any."""
        try:
            return self._take(message) if self._merge(message) else None
        except Stopped:
            if self.strict:
                raise
            self.sample, self.arrived = None, -math.inf
            return None

    def _take(self, message: JointState) -> Sample | None:
        stamp = seconds(message.header.stamp)
        last = self.sample
        if last and abs(stamp - last.time) > self._stale_after:
            raise Stopped(f"the stamps of the joint states jumped by {stamp - last.time:+.3g} s")
        if last and stamp <= last.time:
            return None
        if last is None:
            _, self.has_velocity, self.has_effort = np.isfinite(self._rows).all(axis=1).tolist()
        self.sample, self.arrived = self._sample(stamp, last), time.monotonic()
        return self.sample

    def _merge(self, message: JointState) -> bool:
        """Note what `message` says. True if every joint has now been heard of."""
        names = message.name
        if len(names) > MAX_JOINTS:
            raise Stopped(f"a joint state has {len(names)} joints; the limit is {MAX_JOINTS}")
        if names != self._names:
            self._names = names
            self._columns = np.array([k for k, n in enumerate(names) if n in self._joints], int)
            self._places = np.array([self._joints[names[k]] for k in self._columns], int)
        fields = (message.position, message.velocity, message.effort)
        for row, values in zip(self._rows, fields, strict=True):
            whole = len(values) == len(names) > 0
            row[self._places] = np.frombuffer(values)[self._columns] if whole else np.nan
        self._awaited.difference_update(self._places.tolist())
        if self._awaited:
            return False
        self._awaited.update(self._joints.values())
        return True

    def _sample(self, stamp: float, last: Sample | None) -> Sample:
        position, velocity, effort = self._rows.copy()
        total = position.sum()  # finite only if every term is
        total += velocity.sum() if self.has_velocity else 0.0
        total += effort.sum() if self.has_effort else 0.0
        if not math.isfinite(total):
            raise Stopped("a joint state is NaN, infinite or incomplete")
        position += self._turns
        if last:
            step = stamp - last.time
            if np.abs(position - last.position).max() > min(JUMP + MAX_SPEED * step, math.pi):
                position = self._unwrap(position, last.position, JUMP + MAX_SPEED * step)
        if not self.has_velocity:
            velocity = derived_velocity(stamp, position, last)
        return Sample(stamp, position, velocity, effort if self.has_effort else None)

    def _unwrap(self, position: Array, last: Array, reach: float) -> Array:
        turns = whole_turns(last - position)
        self._turns, position = self._turns + turns, position + turns
        if np.abs(position - last).max() > reach:
            raise Stopped("a joint's position jumped: does a second node publish joint states?")
        return position


def listen(process: Process, joints: list[str]) -> tuple[JointStates, list[Sample], str]:
    """A short stretch of joint states, and what is wrong with them, if anything."""
    states, samples, receiver = JointStates(joints, DISCOVERY), [], Receiver(process)
    states.strict = True

    def take(message: JointState) -> None:
        if sample := states.take(message):
            samples.append(sample)

    receiver.subscribe(JointState, "joint_states", take, 100)
    with receiver.running():
        if process.spin_until(lambda: samples or not joints, DISCOVERY):
            process.spin_until(lambda: False, LISTEN)
    try:
        receiver.check()
    except Stopped as error:
        return states, samples, str(error)
    return states, samples, ""
