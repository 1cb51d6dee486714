"""Changes a live controller's gains in steps, each of which is seen to take effect.

Without gravity compensation, `p` times the error is what holds an arm up. So while the reference
is ours, each step moves it to where the new `p` gives the same effort, and the arm stays still.
Otherwise the arm moves by the change of its sag, and the steps are small enough to make that slow.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import Stopped
from wp_controller.motion.path import Motion
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.executor import TrajectoryExecutor, sag
from wp_controller.rigs.trajectory_controller.gains import FloatValues, gain
from wp_controller.rigs.trajectory_controller.gains_in_effect import (
    LEAST_STATES,
    differing_gains,
    integral,
)
from wp_controller.rigs.trajectory_controller.link import Setup

RATIO = 1.3  # the largest factor by which a step changes a gain
SAG_STEP = 0.004  # rad that a step may move an arm whose reference is not ours
SAG_TIME = 0.06  # s that such a step takes, at least
TRANSIT = 0.02  # s after a reply in which states may still be from before the change
LATE = 0.4  # s after a reply, from which states that show the old gains are believed
DRAIN_STEPS = 3
EMPTY = 1e-6  # an integral below this is none


class LiveGains:
    """`values` is what the controller has in effect, as far as is known."""

    def __init__(self, executor: TrajectoryExecutor, setup: Setup) -> None:
        self._executor = executor
        self._setup = setup
        self.values = dict(setup.originals)
        self._changing = False
        self._stale_states = 0  # so many of the executor's states may show earlier gains

    @property
    def stiffness(self) -> Array:
        """Each joint's `p`, where that carries weight, which is under effort commands. Else 1."""
        return self._p(self.values)

    @property
    def integral(self) -> Array:
        """What each joint's integrator adds to the output."""
        return integral(self._executor.state, self._setup.joints, self.values)

    def change(self, target: FloatValues, ratio: float = RATIO) -> None:
        """Go to `target` in steps, with the arm at rest."""
        old = dict(self.values)
        target = {name: value for name, value in target.items() if value != old[name]}
        gradual = {n: v for n, v in target.items() if not n.endswith((".i", gains.FEED_FORWARD))}
        distance = max(gains.distance(old, gradual), 1e-9)
        carried, share = self.carried(), 0.0
        while target and share < 1:
            error = np.abs(self._executor.state.error[0]).max() + 1e-9
            factor = ratio if self._executor.running else min(ratio, 1 + SAG_STEP / error)
            share += math.log(factor) / distance
            self.step(gains.between(old, target, share), carried)
        self._drain()

    def step(self, values: FloatValues, carried: Array) -> None:
        """Write `values` in one step, while `p` times the error goes on giving `carried` N m.

        Until it is known which gains act, the reference suits the stiffer of the old and the new.
        That errs towards a moment of too little effort, and never towards a jolt.
        """
        executor, old, began = self._executor, self.values, self._executor.time
        self.values = new = old | values
        executor.before_sending()
        written = executor.link.write(values)
        self._changing = True
        try:
            self._suit(np.maximum(self._p(old), self._p(new)), carried)
            self._await(written, old, carried)
            self._suit(self._p(new), carried)
            found = self._await_effect()
            self._go_by(found, carried)
        except Refused:
            self.values = old
            self._suit(self._p(old), carried)
            raise
        finally:
            self._changing = False
        for name, value in found.items():
            raise Stopped(
                f"{name} was set to {new[name]:g}, but {value:g} acts. The controller ignores its "
                "parameters, so setting them does not change the motion"
            )
        if not executor.running:
            executor.wait(lambda: executor.time >= began + SAG_TIME)

    def observe(self, carried: Array) -> None:
        """Wait for enough states, and go by the gains that they show."""
        self._executor.wait(self._has_fresh_states)
        self._go_by(self._differing(self.values), carried)

    def read(self) -> FloatValues:
        """What the parameters read."""
        read = self._executor.link.read(self.values)
        if not self._executor.wait(lambda: read() is not None, self._executor.patience):
            raise Stopped("the parameters cannot be read: their node does not answer")
        return read() or {}

    def glance(self) -> None:
        """Stop the run if the latest states show other gains than were written here."""
        if not self._changing and self._has_fresh_states():
            self._refuse(self._differing(self.values))

    def verify(self) -> None:
        """Stop the run unless the parameters read as they were written."""
        self._refuse({n: v for n, v in self.read().items() if v != self.values[n]})

    def carried(self) -> Array:
        """The effort in N m that `p` times the error gives, for an arm at rest."""
        errors = [state.error[0] for state in self._executor.recent]
        return self.stiffness * np.mean(errors[-3:], axis=0) * (self._setup.interface == "effort")

    def _go_by(self, found: FloatValues, carried: Array) -> None:
        self.values = self.values | found
        self._suit(self.stiffness, carried)
        self._executor.confirm()

    def _refuse(self, found: FloatValues) -> None:
        for name, value in found.items():
            written, self.values = self.values[name], self.values | found
            raise Stopped(f"{name} is {value:g}, not {written:g}: someone else changed it")

    def _differing(self, values: FloatValues) -> FloatValues:
        setup = self._setup
        return differing_gains(self._executor.recent, setup.joints, values, setup.tuned)

    def _await(self, written: Callable[[], bool], old: FloatValues, carried: Array) -> None:
        """While the reply is late, the states tell whether the `old` gains still act."""
        executor = self._executor
        self._stale_states = executor.taken

        def answered() -> bool:
            if self._has_fresh_states():
                self._suit(self._p(old | self._differing(old)), carried)
                self._stale_states = executor.taken
            try:
                return written()
            except Stopped as error:
                raise Refused(str(error)) from None

        if not executor.wait(answered, executor.patience):
            raise Stopped("a node does not answer the request to set its parameters")
        if not executor.caught_up:  # the reply has overtaken the states that are queued
            executor.wait(lambda: executor.caught_up)
        self._stale_states = executor.taken

    def _await_effect(self) -> FloatValues:
        """The gains that stay as they were. States from before a change can follow its reply."""
        executor = self._executor
        overdue = executor.deadline(LATE)

        def decided() -> bool:
            return self._has_fresh_states() and (overdue() or not self._differing(self.values))

        executor.wait(decided)
        return self._differing(self.values)

    def _drain(self) -> None:
        """Empty the integrators whose `i` is back at 0. Jazzy would keep them as a fixed effort."""
        joints, executor = self._setup.joints, self._executor
        names = [gain(joint, "i") for joint in joints]
        off = np.array([name in self._setup.tuned and not self.values[name] for name in names])
        stored = self.integral * off
        if np.abs(stored).max() < EMPTY:
            return
        lift = sag(stored, self.stiffness) * (self._setup.interface == "effort")
        steps = DRAIN_STEPS if executor.running else int(np.abs(lift).max() / SAG_STEP) + 1
        usual = {
            name: (self._setup.originals[name], abs(effort))
            for joint, effort in zip(joints, stored.tolist(), strict=True)
            for name in gains.named([joint], gains.CLAMPS)
            if effort and name in self.values
        }
        for left in np.linspace(1, 0, steps + 1)[1:].tolist():
            clamps = {
                n: math.copysign(left * effort, clamp) for n, (clamp, effort) in usual.items()
            }
            self._write_clamps(clamps, lift / steps)
        self._write_clamps({name: clamp for name, (clamp, _) in usual.items()}, 0 * lift)
        if np.abs(self.integral * off).max() > EMPTY:
            raise Stopped(
                "the controller keeps its integral although `i` is 0, as control_toolbox before "
                "4.9 does. Deactivate and activate it to empty the integral"
            )

    def _write_clamps(self, clamps: FloatValues, lift: Array) -> None:
        """Set the clamps, and move the reference by what the integral gives up, in rad."""
        executor, before = self._executor, self.integral
        self.values = self.values | clamps
        self._await(executor.link.write(clamps), self.values, 0 * lift)
        executor.wait_for(TRANSIT if executor.running else SAG_TIME)
        if executor.running and lift.any():
            emptied = np.abs(self.integral - before) > EMPTY
            executor.move(Motion.still(executor.state.reference[0] + lift * emptied))

    def _suit(self, stiffness: Array, carried: Array) -> None:
        executor = self._executor
        if executor.running and not np.array_equal(stiffness, executor.goals[-1].stiffness):
            executor.hold(stiffness, carried)

    def _has_fresh_states(self) -> bool:
        return self._executor.taken >= self._stale_states + LEAST_STATES

    def _p(self, values: FloatValues) -> Array:
        p = gains.column(values, self._setup.joints, "p")
        return p if self._setup.interface == "effort" else np.ones_like(p)


class Refused(Stopped):
    """A node has refused new values, so the old ones still act."""
