"""Shows that the parameters change the motion, or a cost that the plant reports.

A node may accept values and ignore them.
"""

from __future__ import annotations

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.parameters import Space
from wp_controller.errors import Stopped
from wp_controller.tuning.journal import Record
from wp_controller.tuning.session import Session

STEP = 0.35  # in the Space's units: a gain falls by 30%, which is the stable direction
ROUNDS = 3  # each adds a trial of both kinds, which narrows the noise
LEAST_CHANGE = 0.05  # the share by which some joint's tracking error must change
POINTS = 150  # at which the errors of two trials are compared


def prove(session: Session, space: Space) -> None:
    """Run the starting values twice for the noise, then lower ones; repeat while in doubt."""
    scale = 1.0
    for rounds in range(1, ROUNDS + 1):
        usual = _gather(session, "noise", space.values(space.start), rounds + 1)
        if tripped := [r["reason"] for r in usual if r["ending"] == "tripped"]:
            raise Stopped(f"the starting values trip a limit on this motion: {tripped[0]}")
        changed = _gather(session, "proof", _changed(space, scale * STEP), rounds)
        alike = [r for r in changed if r["values"] == changed[-1]["values"]]
        if changed[-1]["ending"] == "tripped":
            scale /= 2
        elif differ(_errors(session, usual), _errors(session, alike), scale * LEAST_CHANGE) or (
            session.rig.cost_is_reported
            and differ(_costs(usual), _costs(alike), scale * LEAST_CHANGE)
        ):
            return
    raise Stopped(
        "changing the parameters does not change the motion beyond its noise. Their node may "
        "read them only once, at its start"
    )


def differ(a: Array, b: Array, least: float) -> bool:
    """Whether some joint's error moves by the share `least`, and by 3 standard errors.

    Args:
        a, b: Tracking errors under two sets of values, shape (trials, joints, points).
    """
    change = np.mean((b.mean(axis=0) - a.mean(axis=0)) ** 2, axis=1)
    noise = a.var(axis=0, ddof=1).mean(axis=1) * (1 / len(a) + 1 / len(b))
    return bool(np.any(change > np.maximum(9 * noise, least**2 * np.mean(a**2, axis=(0, 2)))))


def _errors(session: Session, records: list[Record]) -> Array:
    errors = []
    for recording in (session.recording(r) for r in records if r["ending"] == "completed"):
        even = np.linspace(recording.time[0], recording.time[-1], POINTS)
        errors.append([np.interp(even, recording.time, joint) for joint in recording.error.T])
    return np.array(errors)


def _costs(records: list[Record]) -> Array:
    """In the shape that `differ` takes, as of one joint at one point."""
    return np.array([[[r["cost"]]] for r in records if r["ending"] == "completed"])


def _changed(space: Space, size: float) -> dict[str, float]:
    """Everything goes down; or up, if nothing has room to."""
    lowered = np.maximum(space.start - size, space.lower)
    return space.values(lowered if np.any(space.start - lowered > size / 2) else space.start + size)


def _gather(session: Session, phase: str, values: dict[str, float], wanted: int) -> list[Record]:
    while len(valid := [r for r in session.measured[phase] if r["ending"] != "invalid"]) < wanted:
        if not session.left:
            raise Stopped("`trials` is too few to prove that the parameters change the motion")
        session.measure(phase, values)
    return valid[:wanted]
