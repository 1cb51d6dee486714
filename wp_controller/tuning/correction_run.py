"""Learns a correction of the command on a route, validates it, and refines it for that route.

The correction follows from the recordings alone. So a resumed run learns from those again, and
needs no snapshot.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from wp_controller.core.trial import Trial, Variant
from wp_controller.motion.route import Route
from wp_controller.tuning.cases import check_payloads, reserved, worse_motion
from wp_controller.tuning.corrector import trained
from wp_controller.tuning.journal import Record
from wp_controller.tuning.session import VALIDATION, Session
from wp_controller.tuning.validation import Verdict, validate

if TYPE_CHECKING:
    from wp_controller.learners.correction import Correction

# Full speed is kept for validation. No two are alike, so none counts as a repeated path.
TRAINING_VARIANTS = (
    Variant(0.7),
    Variant(0.9, backwards=True),
    Variant(0.5, backwards=True),
    Variant(0.9),
    Variant(0.7, backwards=True),
    Variant(0.8),
)
FEWEST_TRAINING_TRIALS = 4  # both directions, each at two speeds
REFINEMENTS = 3  # the most trials that repeat the route after validation
PROGRESS = 0.7  # a cost that falls to this share of the lowest so far makes another trial pay


def tune_correction(
    session: Session, route: Route, blank: Correction
) -> tuple[Verdict, Correction]:
    """The verdict, and a correction that has run as it is."""
    general = _learn(session, route, blank)
    verdict = validate(session, {}, {}, general)
    if not verdict.improved:
        return verdict, general
    refined = _refine(session, route, general, verdict)
    return check_payloads(session, verdict, {}, Trial(0, {}, correction=refined)), refined


def _learn(session: Session, route: Route, correction: Correction) -> Correction:
    """After a trip, the next trial has the last correction that ran to its end."""
    proven, lowest = correction, math.inf
    for k, variant in enumerate(TRAINING_VARIANTS):
        trial = Trial(0, {}, variant=variant, correction=correction)
        may_run = not session.measured["before"] and session.left > reserved(session)
        if not (record := _recall_or_run(session, "learn", k, trial, may_run)):
            break
        if record["ending"] == "tripped":
            correction = proven
        elif record["ending"] == "completed":
            proven = correction
            correction = trained(correction, route.varied(variant), session.recording(record))
            if k + 1 >= FEWEST_TRAINING_TRIALS and _has_levelled_off(session, record, lowest):
                break
            lowest = min(lowest, record["cost"])
    return correction


def _refine(session: Session, route: Route, general: Correction, verdict: Verdict) -> Correction:
    """Repeat the route at full speed, so that each leg gets a finer correction of its own."""
    route = route.varied(VALIDATION)
    validated = [record for record in session.measured["after"] if record["ending"] == "completed"]
    correction = best = general
    for recording in map(session.recording, validated):
        correction = trained(correction, route, recording)
    lowest = verdict.cost_after or 0.0
    for k in range(REFINEMENTS):
        trial = Trial(0, {}, variant=VALIDATION, correction=correction)
        begun = session.measured["payload_before"]
        may_run = not begun and session.left > reserved(session, validated=True)
        record = _recall_or_run(session, "refine", k, trial, may_run)
        if not record or record["ending"] != "completed":
            break
        levelled_off = _has_levelled_off(session, record, lowest)
        if record["cost"] < lowest and not worse_motion(validated, [record]):
            best, lowest = correction, record["cost"]
            session.refined = record
        if levelled_off:
            break
        correction = trained(correction, route, session.recording(record))
    return best


def _has_levelled_off(session: Session, record: Record, lowest: float) -> bool:
    return session.settings.stop_early and record["cost"] > PROGRESS * lowest


def _recall_or_run(
    session: Session, phase: str, k: int, trial: Trial, may_run: bool
) -> Record | None:
    """The record of the phase's trial number `k`, which is run unless the journal has it."""
    if k == len(session.measured[phase]) and may_run:
        session.run(phase, trial)
    return session.measured[phase][k] if k < len(session.measured[phase]) else None
