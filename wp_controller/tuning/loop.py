"""The one loop: prove, learn, validate. Simulation and hardware differ only in the rig."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from wp_controller.core.parameters import Parameter, Space
from wp_controller.core.trial import Trial
from wp_controller.learners import LOOP_METHOD
from wp_controller.policies import Policy
from wp_controller.tuning.cases import check_payloads, comparisons, reserved
from wp_controller.tuning.correction_run import tune_correction
from wp_controller.tuning.journal import Record
from wp_controller.tuning.proof import prove
from wp_controller.tuning.result import CORRECTION_FILE, FORMAT
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import CLOSING, Session
from wp_controller.tuning.settings import CORRECTION, MEASURE, RunSettings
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
    margins = None
    if loop := rig.loop:
        from wp_controller.tuning.margin import MarginStage  # only a rig with a loop needs it

        margins = MarginStage(session, loop, parameters)
    if margins and settings.method == MEASURE:
        margins.probe(old)
        verdict = Verdict(False, None, None, "it only measured the margins")
        return result_of(session, verdict, old, old) | margins.report(old) | {"measured": True}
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
        probes = margins.PROBES if margins and settings.method != LOOP_METHOD else 0
        _learn(session, parameters, policy, reserved(session) + probes)
    learned = session.best or start
    candidate = margins.keep(learned, old) if margins else learned
    if candidate is None:
        asked = f"{rig.margins.gain:g} times and {rig.margins.phase:g}°"
        verdict = Verdict(False, None, None, f"no gains were found with margins of {asked}")
    elif candidate == old:
        verdict = Verdict(False, None, None, "learning found none that were better")
    else:
        verdict = validate(session, old, candidate)
        verdict = check_payloads(session, verdict, old, Trial(0, candidate))
    result = result_of(session, verdict, old, candidate or learned)
    if verdict.improved:
        result["at_bound"] = [p.name for p in parameters if p.is_at_bound(result["values"][p.name])]
    return result | (margins.report(result["values"]) if margins else {})


def make_tuner(
    settings: RunSettings,
    parameters: Sequence[Parameter],
    policy: Policy | None,
    rig: Rig | None = None,
) -> Tuner:
    """The Tuner that the settings ask for. The method `frequency_response` needs the `rig`."""
    options = asdict(settings.learning)
    if rig and settings.method == LOOP_METHOD:
        options = {"loop": rig.loop, "margin": rig.margins.gain, "phase_margin": rig.margins.phase}
    return Tuner(parameters, settings.method, settings.seed, policy, **options)


def starting_at(parameters: Sequence[Parameter], values: dict[str, float]) -> list[Parameter]:
    """The same parameters, starting from `values` where it has them."""
    return [replace(p, start=values.get(p.name, p.start)) for p in parameters]


def _learn(
    session: Session, parameters: Sequence[Parameter], policy: Policy | None, kept: int
) -> None:
    settings = session.settings
    snapshot = session.snapshot() if session.best else None
    start = (snapshot or {}).get("start", {})  # what differs from the parameters' own start
    tuner = make_tuner(settings, starting_at(parameters, start), policy, session.rig)
    if session.best and not (snapshot and tuner.restore(snapshot)):
        start = session.best
        tuner = make_tuner(settings, starting_at(parameters, start), policy, session.rig)
    while session.left > kept and not (session.stop_early and tuner.finished()):
        session.learn(tuner, start)


def result_of(
    session: Session, verdict: Verdict, start: dict[str, float], learned: dict[str, float]
) -> Record:
    """The content of result.json. Its `values` are the `learned` ones only if they improved."""
    return {
        "format": FORMAT,
        "trials": session.counts.total(),
        "trials_by_phase": dict(session.counts),
        "tripped": session.tripped,
        **asdict(verdict),
        "values": learned if verdict.improved else start,
        "start": start,
        "learned": learned,
        "no_effect": session.no_effect,
        **({"motions": rows} if (rows := list(comparisons(session))) else {}),
        **session.rig.identity,
    }
