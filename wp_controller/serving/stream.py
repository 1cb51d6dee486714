"""Streams of short trajectories, as from MoveIt Servo. They get only the static offset.

The rest of a correction leads the path, and a stream does not say where its path is going.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from wp_controller.serving.controller import Controller, ends_moving
from wp_controller.serving.offsets import Offsets
from wp_controller.serving.planner import Uncorrected
from wp_controller.serving.state import ArmState
from wp_controller.serving.trajectory import Request

SHORT = 0.3  # s; a message that lasts less, or follows another sooner, is part of a stream
FADE_IN = 0.5  # s
POSES = 16  # of a message at which the offset is evaluated, at most


class Stream:
    """Follows the messages on the topic. `now` is in s, on any one steady clock."""

    def __init__(self, offsets: Offsets, controller: Controller) -> None:
        self._offsets = offsets
        self._controller = controller
        self._heard = self._corrected = self._began = -math.inf
        self._withheld = np.zeros(len(controller.joints))  # rad of offset, at the stream's start

    def includes(self, request: Request, now: float) -> bool:
        """Whether this message is part of a stream. Ask once for every message."""
        follows, self._heard = now - self._heard < SHORT, now
        return follows or request.trajectory.end < SHORT or ends_moving(request)

    def corrected(self, request: Request, state: ArmState, now: float) -> Request:
        """The message with the static offset, and its own stamp, times and velocities."""
        if reason := self._controller.refusal(request, state):
            raise Uncorrected(reason)
        trajectory, reference = request.trajectory, state.reference[0]
        columns = [self._controller.joints.index(joint) for joint in request.joints]
        poses = np.tile(state.measured, (len(trajectory.times), 1))
        poses[:, columns] = trajectory.knots[0]
        rows = np.linspace(0, len(poses) - 1, min(len(poses), POSES)).round().astype(int)
        static = np.array([self._offsets.at_rest(pose) for pose in poses[rows]])

        turns = self._controller.turns(poses[0] - reference)
        if begins := now - self._corrected > SHORT:
            # A stream may start at the measured pose, or at a reference that has no offset yet.
            nearest = np.clip(reference + turns - poses[0], *np.sort([0 * turns, static[0]], 0))
            self._began, self._withheld = now, static[0] - nearest
        self._corrected = now
        static -= self._withheld * max(1 - (now - self._began) / FADE_IN, 0)
        offset = [np.interp(trajectory.times, trajectory.times[rows], x) for x in static.T[columns]]
        trajectory = trajectory.moved(np.transpose(offset))
        if begins and not (state.moving or request.stamp) and trajectory.times[0] > 0:
            start = np.zeros((3, len(columns)))
            start[0] = (reference + turns)[columns]
            trajectory = trajectory.starting_from(start)
        return replace(request, trajectory=trajectory)
