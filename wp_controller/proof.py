"""Shows that the parameters change the motion. A controller may accept gains and ignore them."""

from __future__ import annotations

import numpy as np

from wp_controller.errors import Stopped
from wp_controller.journal import Record
from wp_controller.session import Session
from wp_controller.space import Space
from wp_controller.trial import Array

PROBE = 0.35  # in the Space's units: gains fall by 30%, which is the stable direction
ROUNDS = 3


def prove(session: Session, space: Space) -> None:
    """Run the starting values twice for the noise, then lower ones; repeat while in doubt."""
    room = space.start - PROBE >= space.lower
    probe = space.values(np.where(room, space.start - PROBE, space.start + PROBE))
    for rounds in range(1, ROUNDS + 1):
        usual = _gather(session, "noise", space.values(space.start), rounds + 1)
        if tripped := [r["reason"] for r in usual if r["ending"] == "tripped"]:
            raise Stopped(f"the starting values trip a limit on this motion: {tripped[0]}")
        probed = _gather(session, "proof", probe, rounds)
        if any(r["ending"] == "tripped" for r in probed) or _differ(usual, probed):
            return
    raise Stopped(
        "changing the parameters by 30% does not change the motion beyond its noise. Either the "
        "controller ignores them (it may read them only once, or command positions), or the "
        "joint states echo the commands"
    )


def _gather(session: Session, phase: str, values: dict[str, float], wanted: int) -> list[Record]:
    while len(valid := [r for r in session.measured[phase] if r["ending"] != "invalid"]) < wanted:
        if not session.left:
            raise Stopped("`trials` is too few to prove that the parameters change the motion")
        session.measure(phase, values)
    return valid[:wanted]


def _differ(usual: list[Record], probed: list[Record]) -> bool:
    a, b = _terms(usual), _terms(probed)
    size = np.abs(np.vstack([a, b])).mean(axis=0) + np.finfo(float).tiny
    change = np.mean(((b.mean(axis=0) - a.mean(axis=0)) / size) ** 2)
    noise = np.mean(a.var(axis=0, ddof=1) / size**2) * (1 / len(a) + 1 / len(b))
    return bool(change > 9 * noise + 0.03**2)


def _terms(records: list[Record]) -> Array:
    return np.array([[c for named in r["terms"].values() for c in named.values()] for r in records])
