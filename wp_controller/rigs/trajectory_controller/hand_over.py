"""Gives values to an arm at rest whose reference is not ours, as `apply` and `restore` do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from wp_controller.errors import Stopped
from wp_controller.motion.limits import per_joint
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.executor import sag
from wp_controller.rigs.trajectory_controller.faults import Tripped, check_arm
from wp_controller.rigs.trajectory_controller.link import Setup
from wp_controller.rigs.trajectory_controller.rescue import Rescue
from wp_controller.rigs.trajectory_controller.survey import Survey

WATCH_TIME = 1.0  # s for which the arm is watched under the new values


def mismatches(
    survey: Survey,
    robot: Mapping[str, Any],
    known: list[gains.FloatValues],
    setup: Setup,
    new: gains.FloatValues,
) -> Iterator[str]:
    """What suggests that this is not the arm of the run.

    Args:
        robot: The run's `Survey.identity`.
        known: The sets of values that the run can account for. None are compared if it is empty.
        setup: Its `originals` are the live values.
        new: The values to be given.
    """
    yield from survey.differences(robot)
    live = setup.originals
    differences = [[n for n, v in values.items() if live.get(n, v) != v] for values in known]
    if all(differences) and known:
        names, values = min(zip(differences, known, strict=True), key=lambda pair: len(pair[0]))
        yield from (
            f"{name} is {live[name]:g}, where the run had {values[name]:g}" for name in names
        )
    if setup.interface == "effort":
        old_p, new_p = (gains.column(values, setup.joints, "p") for values in (live, live | new))
        errors = np.abs(sag(old_p * survey.sag, new_p))
        allowed = per_joint(setup.limits.tracking_error, len(setup.joints))
        for joint, error, most in zip(setup.joints, errors, allowed, strict=True):
            if error > most:
                yield f"{joint} would sag by {error:.2g}, beyond limits.tracking_error of {most:g}"


def hand_over(rescue: Rescue, values: gains.FloatValues, check: Callable[[], None]) -> None:
    """Ramp to `values` with every limit watched. Raises Stopped, with the ramp left part way."""
    executor = rescue.executor
    executor.wait(lambda: executor.recent, 1.0)
    rescue.note_load()
    executor.watch.only_gains_move_it = True

    def guard() -> None:
        check()
        check_arm(executor)
        if executor.link.foreign_goal or executor.state.led:
            raise Stopped("another node sent the controller a trajectory")

    try:
        with executor.guarded_by(guard):
            rescue.gains.change(values)
            rescue.gains.step(values, rescue.gains.carried())  # in effect, if only set before
            executor.wait_for(WATCH_TIME)
    except Tripped as error:
        executor.watch.keeps_shaking = error.trip.is_shaking
        raise Stopped(str(error.trip)) from None
    except Stopped:
        # The ramp has wound up the integrators of an arm that is held fast. Only its reference
        # can unwind them, so the rescue gets that.
        integrates = gains.column(rescue.gains.values, rescue.setup.joints, "i").any()
        if executor.watch.blocked and integrates:
            executor.adopt(rescue.gains.stiffness)
        raise
