"""Measures how far gains are from instability, and lowers them until they keep the margins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from wp_controller.core.parameters import Parameter
from wp_controller.core.trial import Trial
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.measure import design_probe, measure
from wp_controller.learners.frequency_response.measurement import Measurement
from wp_controller.tuning.journal import Record
from wp_controller.tuning.session import Session

Values = dict[str, float]

USED = 3  # the latest probed trials that a measurement draws on
SOFTER = (1.0, 0.7, 0.5, 0.35, 0.25)  # factors on p and i alone, for gains with too little d
BRIEF = ("gain_db", "phase_deg", "bandwidth_hz", "resonance_hz")


class MarginStage:
    """The part of a run that follows learning, for a rig that has a loop.

    It works from the journal's probed trials alone, so a resumed run comes to the same result.
    """

    PROBES = 2  # the first is cautious, and the second is shaped by what the first has shown

    def __init__(self, session: Session, loop: PidLoop, parameters: Sequence[Parameter]) -> None:
        self._session = session
        self._loop = loop
        self._bounds = {p.name: (p.lower, p.upper) for p in parameters}

    def probe(self, values: Values, wanted: int = PROBES) -> None:
        """Run probed trials until `wanted` have completed. Each trip halves the probe."""
        session = self._session
        while len(session.probed) < wanted and session.left:
            earlier = [*map(session.recording, session.probed)]
            probe = design_probe(self._loop, values, earlier, session.settings.seed)
            trips = sum(record["ending"] == "tripped" for record in session.measured["margin"])
            session.run("margin", Trial(0, values, probe=probe / 2**trips))

    def keep(self, learned: Values, old: Values) -> Values | None:
        """`learned`, or lower values, that keep the margins. None if none were found."""
        session = self._session
        if all(record["phase"] == "margin" for record in session.probed):
            # The method has not probed, so its gains may be next to instability.
            self.probe(self._scaled(learned, 1 / session.rig.margins.gain, "pid"), 1)
            first = self._lowered(learned, old, session.probed[:1])
            self.probe(first or old)
        return self._lowered(learned, old, session.probed[-USED:])

    def report(self, values: Values) -> Record:
        """What result.json says of the margins of `values`. The journal gets the whole of it."""
        if not self._session.probed:
            return {}
        found = self._measure(self._loop, values, self._session.probed[-USED:]).to_json()
        self._session.journal.append({"event": "margins", **found})
        margins = {j: {key: own[key] for key in BRIEF} for j, own in found["joints"].items()}
        # How a velocity drive's own loop changes with the pose is assumed, and not measured.
        anywhere = found["other_poses"] and self._loop.interface == "effort"
        where = "within the joint limits" if anywhere else "near the motion"
        asked = self._session.rig.margins
        kept = all(
            own["gain_db"] > 20 * math.log10(asked.gain) - 0.1
            and own["phase_deg"] > asked.phase - 0.5
            for own in margins.values()
        )
        return {"margins": margins, "margins_hold": where, "margins_kept": kept}

    def _lowered(self, values: Values, old: Values, probed: Sequence[Record]) -> Values | None:
        if not probed:
            return None
        loop = self._loop
        # A joint that did not answer the probe has shown no margin, so it keeps its old gains.
        for joint in self._measure(loop, values, probed).unmeasured:
            own = loop.gains[joint]
            values = values | {name: old[name] for name in own if isinstance(name, str)}
            fixed = [old[gain] if isinstance(gain, str) else gain for gain in own]
            loop = replace(loop, gains={**loop.gains, joint: fixed})
        for factor in SOFTER:
            softer = self._scaled(values, factor, "pi", loop)
            lowering = self._measure(loop, softer, probed).lowering
            if lowering == 1:
                return softer
            if lowering:  # a bound may stand in the way
                lower = self._scaled(softer, 0.999 / lowering, "pid", loop)
                if self._measure(loop, lower, probed).lowering == 1:
                    return lower
        return None

    def _measure(self, loop: PidLoop, values: Values, probed: Sequence[Record]) -> Measurement:
        recordings, asked = [*map(self._session.recording, probed)], self._session.rig.margins
        return measure(loop, values, recordings, asked.gain, asked.phase)

    def _scaled(
        self, values: Values, factor: float, kinds: str, loop: PidLoop | None = None
    ) -> Values:
        """With these kinds of gain times `factor`, within bounds, and to four digits for people."""
        scaled = dict(values)
        for own in (loop or self._loop).gains.values():
            for name, kind in zip(own, "pidf", strict=False):
                if isinstance(name, str):
                    lower, upper = self._bounds[name]
                    value = values[name] * (factor if kind in kinds else 1)
                    scaled[name] = min(max(float(f"{value:.4g}"), lower), upper)
        return scaled
