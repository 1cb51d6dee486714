"""Leaves an arm safe: braked to a hold, under its original gains, and seen to be so.

The tuner, its watchdog and `restore` all run this same code.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import BRAKE_TIME, Motion
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.active_trajectory import SentGoal
from wp_controller.rigs.trajectory_controller.executor import TrajectoryExecutor, sag
from wp_controller.rigs.trajectory_controller.faults import check_state
from wp_controller.rigs.trajectory_controller.link import Link, Setup
from wp_controller.rigs.trajectory_controller.live_gains import LiveGains, Refused
from wp_controller.rigs.trajectory_controller.loads import Loads
from wp_controller.rigs.trajectory_controller.watch import STILL

RATIO = 1.6  # the largest factor by which a step changes a gain
LEFT_ALONE = 0.5  # s that an arm under another node's command has to rest
INACTIVE = 0.5  # s of silence from a controller that answers, after which it counts as inactive
RETRY = 0.25  # s after a refusal
RELAX_TIME = 0.25  # s
UNWIND_TIME = 10.0  # s at most
TAUT = {"effort": 0.01, "velocity": 0.01, "position": 0.05}  # rad of error that may be left


@dataclass(frozen=True)
class Situation:
    """What the watchdog has to know of the run so far."""

    goals: list[SentGoal]
    latency: float
    values: gains.FloatValues
    loads: Loads


class Rescue:
    """Owns the executor and the gains, which the manoeuvres of a run share with it."""

    def __init__(self, link: Link, setup: Setup) -> None:
        self.setup = setup
        self.executor = TrajectoryExecutor(link, setup)
        self.gains = LiveGains(self.executor, setup)
        self.loads = Loads(*np.zeros((2, 1, len(setup.joints))))
        self._reacted = False  # to a trip, in this rescue

    @property
    def situation(self) -> Situation:
        """What to tell the watchdog before anything is sent."""
        return Situation(self.executor.goals, self.executor.latency, self.gains.values, self.loads)

    def take_up(self, situation: Situation) -> None:
        """Go on from where another process was. Any of its goals may have started since."""
        self.executor.goals = [replace(g, elapsed=max(g.elapsed, 0.0)) for g in situation.goals]
        self.executor.latency = situation.latency
        self.gains.values = situation.values
        self.loads = situation.loads

    def note_load(self) -> None:
        """Note what holds the arm up, while it is at rest."""
        states = self.executor.recent
        output = np.mean([state.output for state in states], axis=0)
        self.loads = Loads(states[-1].sample.position[None], output[None])

    def adopt(self) -> None:
        """Take the reference of an arm at rest for our own."""
        self.note_load()
        self.executor.adopt(self.gains.stiffness)

    def standing_error(self, pose: Array) -> Array:
        """The error in rad at which the arm stands at `pose`, under the gains in effect."""
        if self.setup.interface == "position":
            return self.loads.outputs[0] - self.loads.poses[0]
        return sag(self._carried(pose), self.gains.stiffness)

    def run(self, patience: float) -> None:
        """Keep trying for `patience` seconds. Raises Stopped with what could not be confirmed."""
        executor = self.executor
        overdue = executor.deadline(patience)
        self._reacted = False
        with executor.guarded_by(lambda: None, patience):
            executor.wait(lambda: not executor.silent, min(patience, INACTIVE))
            while True:
                try:
                    self._attempt()
                    return
                except Stopped as error:
                    if overdue():
                        raise
                    with suppress(Stopped):
                        executor.wait(lambda: False, RETRY * isinstance(error, Refused))

    def _attempt(self) -> None:
        executor, originals = self.executor, self.setup.originals
        if executor.silent:
            self._restore_unseen()
        ours = executor.running is not None

        def guard() -> None:
            check_state(executor)
            if ours != bool(executor.running):
                raise Stopped("the controller has changed hands")
            if self._is_urgent():
                raise Stopped("a limit was exceeded")

        with executor.guarded_by(guard):
            self._react()
            self._restore_others()
            if ours:
                self._come_to_rest()
            else:
                self._wait_for_the_other_node()
            self.gains.change(originals, RATIO)
            if originals:  # a write cures gains that were set while the controller was inactive
                self.gains.step(originals, self.gains.carried())

    def _is_urgent(self) -> bool:
        """Under another node's trajectory, only lasting shaking can be put down to our gains."""
        watch = self.executor.watch
        return not self._reacted and bool(
            watch.trip if self.executor.running else watch.keeps_shaking
        )

    def _react(self) -> None:
        """The braking goal goes first. After a trip, the original gains follow it in one step."""
        executor = self.executor
        carried = self._carried(executor.state.sample.position)
        if executor.running:
            executor.hold(executor.running.stiffness, carried)
        if self._is_urgent():
            self._reacted = True
            with suppress(Refused):
                self.gains.step(self._own_gains(), carried)

    def _come_to_rest(self) -> None:
        executor = self.executor
        self.gains.observe(self._carried(executor.state.sample.position))
        executor.wait(lambda: executor.finished, 4 * BRAKE_TIME)  # a paused robot never finishes
        self._await_rest(0.0)
        position, reference = executor.state.sample.position, executor.state.reference[0]
        slack = np.abs(position + self.standing_error(position) - reference).max()
        if executor.finished and (executor.watch.blocked or slack > TAUT[self.setup.interface]):
            self._relax()

    def _relax(self) -> None:
        """Bring the reference back to an arm that is held fast, so that its release is gentle.

        An integrator has wound up meanwhile. It is unwound by an error that just makes up for it,
        and is then left with no error, since any would wind it up again.
        """
        executor, joints = self.executor, self.setup.joints
        p, i = (gains.column(self.gains.values, joints, kind) for kind in "pi")
        held = np.mean([state.sample.position for state in executor.recent], axis=0)
        load = self.loads.at(held) * (self.setup.interface == "effort")
        deadline = executor.time + UNWIND_TIME

        def lead_to(error: Array) -> None:
            wanted = held + np.where(i > 0, error, self.standing_error(held))
            executor.move(Motion.stops([0, RELAX_TIME], [executor.state.reference[0], wanted]))

        while np.abs(excess := sag(load - self.gains.integral, p) * (i > 0)).max() > STILL:
            released = np.abs(executor.state.sample.position - held).max() > STILL
            if released or executor.time > deadline:
                break
            lead_to(excess / (1 + RELAX_TIME * sag(i, p)))  # what is left of it by then
        lead_to(0 * held)

    def _wait_for_the_other_node(self) -> None:
        """The controller may have been loaded anew since, so its gains are found afresh."""
        self._await_rest(LEFT_ALONE)
        self.gains.values = self.gains.read()
        self.gains.observe(self.gains.carried())

    def _await_rest(self, seconds: float) -> None:
        executor = self.executor
        if not executor.wait(lambda: executor.watch.has_rested(seconds), executor.patience):
            raise Stopped("the arm has not come to rest")

    def _restore_others(self) -> None:
        """Ask for the values that are not the controller's gains. Nothing waits for the reply."""
        own = self._own_gains()
        if others := {n: v for n, v in self.setup.originals.items() if n not in own}:
            self.executor.link.write(others)
            self.gains.values = self.gains.values | others

    def _restore_unseen(self) -> None:
        """Set the parameters of a controller that answers, but publishes no state.

        Nothing is sent over a lost link: it would arrive late, without the hold that suits it.
        """
        executor, link, originals = self.executor, self.executor.link, self.setup.originals
        read = link.read(originals)
        executor.wait(lambda: read() is not None or not executor.silent, executor.patience)
        if executor.wait(lambda: not executor.silent, INACTIVE):
            return
        if read() is None:
            raise Stopped("the controller cannot be reached")
        if read() != originals:
            executor.wait(link.write(originals), executor.patience)
        raise Stopped(
            "the controller publishes no state. An inactive one keeps the gains that it had, "
            "whatever its parameters read"
        )

    def _own_gains(self) -> gains.FloatValues:
        return {n: v for n, v in self.setup.originals.items() if n.startswith("gains.")}

    def _carried(self, pose: Array) -> Array:
        """The effort in N m that `p` times the error has to give, to hold the arm at `pose`."""
        return (self.loads.at(pose) - self.gains.integral) * (self.setup.interface == "effort")
