"""The one loop: prove, learn, validate. Simulation and hardware differ only in the rig."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from wp_controller.core.parameters import Parameter, Space
from wp_controller.core.trial import Trial
from wp_controller.policies import Policy
from wp_controller.tuning.cases import check_payloads, comparisons, reserved
from wp_controller.tuning.correction_run import tune_correction
from wp_controller.tuning.journal import Record
from wp_controller.tuning.margin import TRIES, keep_margin, with_headroom
from wp_controller.tuning.proof import prove
from wp_controller.tuning.result import CORRECTION_FILE, FORMAT
from wp_controller.tuning.session import CLOSING, Session
from wp_controller.tuning.settings import CORRECTION, RunSettings
from wp_controller.tuning.tuner import Tuner
from wp_controller.tuning.validation import Verdict, validate


def tune(
    session: Session,
    parameters: Sequence[Parameter],
    policy: Policy | None = None,
    old: dict[str, float] | None = None,
) -> Record:
    """Run, or go on with, a whole run and return its result.

    The result has to beat `old`, by default the starting values.
    """
    settings, start = session.settings, {p.name: p.start for p in parameters}
    old = old or start
    rig = session.rig
    gains, margin = rig.gains, rig.margin
    if not settings.explore:
        while session.left:
            session.measure("play", start)
        return result_of(session, Verdict(False, None, None, "`explore` is off"), old, start)
    if settings.method == CORRECTION:
        verdict, correction = tune_correction(session, rig.route, rig.blank_correction)
        correction.save(session.journal.folder / CORRECTION_FILE)
        return result_of(session, verdict, {}, {}) | {"correction": CORRECTION_FILE}
    if rig.needs_proof:
        prove(session, Space(parameters))
    if not any(session.measured[phase] for phase in CLOSING):
        kept = reserved(session) + (TRIES - 1) * bool(gains)
        _learn(session, with_headroom(parameters, gains, margin), policy, kept)
    learned = session.best or start
    candidate = keep_margin(session, parameters, gains, learned) if gains else learned
    if candidate is None:
        reason = f"the learned gains did not keep a margin of {margin:g}"
        return result_of(session, Verdict(False, None, None, reason), old, learned)
    verdict = check_payloads(session, validate(session, old, candidate), old, Trial(0, candidate))
    return result_of(session, verdict, old, candidate)


def make_tuner(
    settings: RunSettings, parameters: Sequence[Parameter], policy: Policy | None
) -> Tuner:
    return Tuner(parameters, settings.method, settings.seed, policy, **asdict(settings.learning))


def starting_at(parameters: Sequence[Parameter], values: dict[str, float]) -> list[Parameter]:
    """The same parameters, starting from `values` where it has them."""
    return [replace(p, start=values.get(p.name, p.start)) for p in parameters]


def _learn(
    session: Session, parameters: Sequence[Parameter], policy: Policy | None, kept: int
) -> None:
    settings = session.settings
    snapshot = session.snapshot() if session.best else None
    start = (snapshot or {}).get("start", {})  # what differs from the parameters' own start
    tuner = make_tuner(settings, starting_at(parameters, start), policy)
    if session.best and not (snapshot and tuner.restore(snapshot)):
        start = session.best
        tuner = make_tuner(settings, starting_at(parameters, start), policy)
    while session.left > kept and not (settings.stop_early and tuner.finished()):
        session.learn(tuner, start)


def result_of(
    session: Session, verdict: Verdict, start: dict[str, float], learned: dict[str, float]
) -> Record:
    return {
        "format": FORMAT,
        "trials": session.counts.total(),
        "trials_by_phase": dict(session.counts),
        "tripped": session.tripped,
        **asdict(verdict),
        "values": learned if verdict.improved else start,
        "start": start,
        "learned": learned,
        **({"motions": rows} if (rows := list(comparisons(session))) else {}),
        **session.rig.identity,
    }
