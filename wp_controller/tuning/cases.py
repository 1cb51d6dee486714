"""A result has to be no worse on any motion, with any payload."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from wp_controller.core.trial import Trial
from wp_controller.tuning.journal import Record
from wp_controller.tuning.session import VALIDATION, Session
from wp_controller.tuning.validation import Verdict, pairs

NOISE = 1.05  # a mean cost that rises by less than this factor is no worse
PAYLOAD_PAIRS = 2  # the second runs only if the first looks worse


def reserved(session: Session, validated: bool = False) -> int:
    """The trials that a run keeps for validation, and for the payloads after the first."""
    others = 2 * PAYLOAD_PAIRS * len(session.rig.payloads[1:])
    return others if validated else others + 2 * pairs(session.settings.trials)


def check_payloads(
    session: Session, verdict: Verdict, old: dict[str, float], new: Trial
) -> Verdict:
    """`verdict`, unless the new values are worse than the old on some motion or payload."""
    if not verdict.improved:
        return verdict
    fault = worse_motion(session.measured["before"], session.measured["after"])
    for payload, name in enumerate(session.rig.payloads[1:], 1):
        if not fault and (found := _try_payload(session, payload, Trial(0, old), new)):
            fault = f"{found}, with the payload {name}"
    return replace(verdict, improved=False, reason=fault) if fault else verdict


def worse_motion(before: Sequence[Record], after: Sequence[Record]) -> str:
    """In words, a motion whose mean cost has risen, if there is one."""
    old = _means(before)
    for name, figures in _means(after).items():
        if name in old and figures["cost"] > NOISE * old[name]["cost"]:
            return f"the result is worse on the motion `{name}`"
    return ""


def comparisons(session: Session) -> Iterator[Record]:
    """For each payload and motion, the mean figures under the old and the new values."""
    for payload, name in enumerate(session.rig.payloads or ("",)):
        before, after = (_means(_records(session, payload, side)) for side in ("before", "after"))
        refined = _means([session.refined] if session.refined and not payload else [])
        for motion in filter(after.__contains__, before):
            row = {"motion": motion, "payload": name, "before": before[motion]}
            yield row | {"after": after[motion], "refined": refined.get(motion)}


def _try_payload(session: Session, payload: int, old: Trial, new: Trial) -> str:
    variant = replace(VALIDATION, payload=payload)
    while True:
        before, after = (_records(session, payload, side) for side in ("before", "after"))
        if any(record["ending"] == "tripped" for record in after):
            return "the result tripped a limit"
        if len(before) == len(after) > 0:
            fault = worse_motion(before, after)
            if not fault or len(after) == PAYLOAD_PAIRS:
                return fault
        if not session.left:
            return "too few trials were left to check the result"
        side, trial = ("before", old) if len(before) == len(after) else ("after", new)
        session.run(f"payload_{side}", replace(trial, variant=variant))


def _records(session: Session, payload: int, side: str) -> list[Record]:
    records = session.measured[f"payload_{side}" if payload else side]
    return [r for r in records if r["ending"] != "invalid" and r.get("payload", 0) == payload]


def _means(records: Sequence[Record]) -> dict[str, dict[str, float]]:
    """Motion -> figure -> its mean over the trials that have figures."""
    trials = [record["motions"] for record in records if record.get("motions")]
    return {
        name: {key: fmean(trial[name][key] for trial in trials) for key in figures}
        for name, figures in (trials[0] if trials else {}).items()
    }
