"""The trajectory executor: sends goals, and sees in the controller's state that they run."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion
from wp_controller.rigs.trajectory_controller.active_trajectory import EXACT, SentGoal
from wp_controller.rigs.trajectory_controller.gains_in_effect import LEAST_STATES
from wp_controller.rigs.trajectory_controller.link import BATCH, ControllerState, Link, Setup
from wp_controller.rigs.trajectory_controller.watch import Watch

PATIENCE = 30.0  # s: after a lost packet, Fast DDS may hold replies back for 3 s, or again
RESEND_HOLD = 0.06  # s after which a hold that has not been seen or answered is sent again
RESEND_MOVE = 0.3  # s, likewise for a move from rest
RESEND_ACCEPTED = 1.0  # s, likewise for any goal that was accepted
MAX_LATENCY = 0.03  # s that a hold allows for its own way to the controller
RESET = 1.0  # s by which stamps go back when a simulation starts anew
KNOT_DELAY = 1e-4  # s more for each knot: a repeat that crossed a long goal would start it anew
KEPT_GOALS = 8
SUPERSEDED = 1.0  # s: a goal that was sent this long before one that runs cannot start any more


class TrajectoryExecutor:
    """Every wait takes in each state, and then calls `guard`, which may raise Stopped."""

    def __init__(self, link: Link, setup: Setup) -> None:
        self.link = link
        self.watch = Watch(setup)
        self.guard: Callable[[], None] = lambda: None
        self.before_sending: Callable[[], None] = lambda: None
        self.patience = PATIENCE  # s for which an answer is awaited
        self.goals: list[SentGoal] = []  # those that may be running, oldest first
        self.running: SentGoal | None = None  # None while the reference is not ours
        self.displaced = False  # the reference was ours, and then for a moment at least was not
        self.latency = 0.0  # s from the last state before a goal is sent to its start
        self.recent: deque[ControllerState] = deque(maxlen=LEAST_STATES)
        self.taken = 0  # states so far
        self.caught_up = True  # no more are queued
        self.recorded: list[ControllerState] | None = None  # grows, if it is a list
        self._setup = setup
        self._heard = -math.inf
        self._watched = 0.0  # s that have passed for the controller, across any reset
        self.silent = True  # no state has come for limits.stale_after
        self._again: Callable[[], None] = lambda: None  # sends the goal that is wanted
        self._attempts: list[SentGoal] = []  # each time that it was sent
        self._accepted: Callable[[], bool | None] = lambda: True
        self._resend_after = math.inf
        self._awaited_since = math.inf  # the stamp of the first state after the last sending

    @property
    def state(self) -> ControllerState:
        """The last one that has come."""
        return self.recent[-1]

    @property
    def time(self) -> float:
        """The stamp of the last state, in s."""
        return self.state.sample.time

    @property
    def confirmed(self) -> bool:
        """Whether the controller has been seen to run the last goal."""
        return self.running in self._attempts or not self._attempts

    @property
    def finished(self) -> bool:
        """Whether the controller has run the last goal to its end."""
        return self.confirmed and self.running is not None and self.running.finished

    @contextmanager
    def guarded_by(
        self, guard: Callable[[], None], patience: float | None = None
    ) -> Iterator[None]:
        """Use another guard for a while, and another patience if one is given."""
        before = self.guard, self.patience
        self.guard, self.patience = guard, patience or self.patience
        try:
            yield
        finally:
            self.guard, self.patience = before

    def wait(self, until: Callable[[], object], timeout: float = math.inf) -> bool:
        """Take in states until `until()` holds. False if `timeout` seconds passed first."""
        overdue = self.deadline(timeout)
        while True:
            self._take_states()
            self.guard()
            self._resend()
            if until():
                return True
            if overdue():
                return False

    def deadline(self, seconds: float) -> Callable[[], bool]:
        """A function that says whether `seconds` have passed since this call.

        While states come, they must have passed for the controller too, or a simulation that runs
        slowly would never have time to come to rest.
        """
        ours, theirs = self.link.now() + seconds, self._watched + seconds
        return lambda: self.link.now() > ours and (self.silent or self._watched > theirs)

    def wait_for(self, seconds: float) -> None:
        """Let so much of the controller's time pass."""
        end = self.time + seconds
        self.wait(lambda: self.time >= end)

    def adopt(self, stiffness: Array) -> None:
        """Take the reference, which is at rest, for our own."""
        still = Motion.still(self.state.reference[0])
        self.running = SentGoal(still, stiffness, self.time, elapsed=math.inf)
        self.goals = [self.running]

    def move(self, motion: Motion, probe: Motion | None = None) -> SentGoal:
        """Run a motion that starts at rest where the reference is, and wait for its end.

        A `probe` is added to the reference. The limits and any braking go by the motion alone.
        """
        assert self.running
        stiffness = self.running.stiffness
        sent, path = (probe.plus(motion), motion) if probe else (motion, None)
        self._want(lambda: self._send(sent, stiffness, path), RESEND_MOVE)
        self.confirm()
        overdue = self.time + 2 * motion.duration + self.patience
        self.wait(lambda: self.finished or self.time > overdue)
        goal = self.running
        if not self.finished:
            raise Stopped(
                "the controller does not get on with its trajectory. Is the robot paused?"
            )
        if math.isfinite(goal.start):
            self.latency = min(goal.start - goal.sent, MAX_LATENCY)
        return goal

    def hold(self, stiffness: Array, carried: Array) -> None:
        """Brake along the running trajectory, without waiting, and suit it to a new `stiffness`.

        Args:
            stiffness: Each joint's `p`.
            carried: The effort in N m that `p` times the error has to go on giving.
        """

        def send() -> None:
            assert self.running
            goal = self.running
            braking = (goal.path or goal.motion).braking(max(goal.elapsed, 0.0) + self.latency)
            shift = sag(carried, stiffness) - sag(carried, goal.stiffness)
            self._send(braking.shifted(shift), stiffness)

        self._want(send, RESEND_HOLD)

    def confirm(self) -> None:
        """Wait until the controller has been seen to run the last goal."""
        if not self.wait(lambda: self.confirmed or not self.running, self.patience):
            raise Stopped("the controller has not been seen to take its trajectory")

    def _want(self, send: Callable[[], None], resend_after: float) -> None:
        self._again, self._attempts, self._resend_after = send, [], resend_after
        send()

    def _send(self, motion: Motion, stiffness: Array, path: Motion | None = None) -> None:
        leads_away = np.abs(motion.end - self.state.reference[0]).max() > EXACT
        goal = SentGoal(motion, stiffness, self.time, path=path, leads_away=bool(leads_away))
        self.goals = [*self._still_possible(), goal]
        self._attempts.append(goal)
        self.before_sending()
        self._accepted = self.link.send(motion)
        self._awaited_since = math.inf

    def _still_possible(self) -> list[SentGoal]:
        """The goals that run or may yet start. The watchdog is told of each, so they are few."""
        running, latest = self.running, self.goals[-KEPT_GOALS:]
        if running and running.elapsed > RESEND_HOLD:
            latest = [goal for goal in latest if goal.sent > running.sent - SUPERSEDED]
        return [goal for goal in self.goals if goal is running or goal in latest]

    def _take_states(self) -> None:
        states = self.link.receive()
        self.caught_up = len(states) < BATCH
        for state in states:
            if self.recent and state.sample.time <= self.time:
                if state.sample.time > self.time - RESET:  # out of order, or the clock has paused
                    continue
                self.watch = Watch(self._setup)
            elif self.recent:
                self._watched += state.sample.time - self.time
            self.taken += 1
            self._heard = self.link.now()
            self.recent.append(state)
            if self.recorded is not None:
                self.recorded.append(state)
            self._identify(state)
            self.watch.take(self.running.without_probe(state) if self.running else state)
        self.silent = self.link.now() - self._heard > self._setup.limits.stale_after
        if self.silent or self.running is None:
            self.link.withdraw()

    def _identify(self, state: ControllerState) -> None:
        """A goal that is still on its way stays ours: it may yet replace the other trajectory."""
        running = next((goal for goal in self.goals[::-1] if goal.explains(state)), None)
        if running is None or self.link.foreign_goal:
            self.displaced |= self.running is not None
            if running not in self._attempts or running is self.running:
                self.goals = [goal for goal in self.goals if not goal.seen]
            running = None
        self.running = running

    def _resend(self) -> None:
        if self.confirmed or self.silent or self.running is None:
            return
        if (accepted := self._accepted()) is False:
            self._attempts = []
            raise Stopped("the controller refused a trajectory. Its log says why")
        if self.caught_up:
            self._awaited_since = min(self._awaited_since, self.time)
        waited = self.time - self._awaited_since - KNOT_DELAY * len(self._attempts[-1].motion.times)
        if waited > (RESEND_ACCEPTED if accepted else self._resend_after):
            self._again()


def sag(effort: Array, stiffness: Array) -> Array:
    """The error in rad at which each joint's `p` gives `effort`. It is 0 for a joint with none."""
    return effort / np.where(stiffness > 0, stiffness, np.inf)
