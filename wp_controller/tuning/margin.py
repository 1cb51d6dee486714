"""Measures how far gains are from instability, and lowers them until they keep the margins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from wp_controller.core.parameters import Parameter, Values
from wp_controller.core.trial import Trial
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.measure import design_probe, response_of
from wp_controller.learners.frequency_response.measurement import least_lowering, measurement
from wp_controller.learners.frequency_response.response import Plant, Response
from wp_controller.tuning.journal import Record
from wp_controller.tuning.session import Session

USED = 3  # the latest probed trials that a measurement draws on
SOFTER = (1.0, 0.7, 0.5, 0.35, 0.25)  # factors on p and i alone, for gains with too little d
# Margins are reported by another method than the one that enforces them, and the two differ a bit.
GAIN_TOLERANCE = 0.1  # dB
PHASE_TOLERANCE = 0.5  # degrees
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
        self._responses: dict[tuple[int, ...], Response] = {}  # by the ids of the probed trials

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
        asked = self._session.rig.margins
        plant = Plant(self._loop, self._response(self._session.probed[-USED:]))
        found = measurement(plant, self._loop.table(values), asked).to_json()
        self._session.journal.append({"event": "margins", **found})
        margins = {j: {key: own[key] for key in BRIEF} for j, own in found["joints"].items()}
        # How a velocity drive's own loop changes with the pose is assumed, and not measured.
        anywhere = found["other_poses"] and self._loop.interface == "effort"
        where = "within the joint limits" if anywhere else "near the motion"
        kept = bool(margins) and all(
            own["gain_db"] > 20 * math.log10(asked.gain) - GAIN_TOLERANCE
            and own["phase_deg"] > asked.phase - PHASE_TOLERANCE
            for own in margins.values()
        )
        return {"margins": margins, "margins_hold": where, "margins_kept": kept}

    def _lowered(self, values: Values, old: Values, probed: Sequence[Record]) -> Values | None:
        if not probed:
            return None
        loop, response, asked = self._loop, self._response(probed), self._session.rig.margins
        # A joint that did not answer the probe has shown no margin, so it keeps its old gains.
        for joint in compress(loop.joints, ~Plant(loop, response).measured):
            own = loop.gains[joint]
            values = values | {name: old[name] for name in own if isinstance(name, str)}
            fixed = [old[gain] if isinstance(gain, str) else gain for gain in own]
            loop = replace(loop, gains={**loop.gains, joint: fixed})
        plant = Plant(loop, response)
        for factor in SOFTER:
            softer = self._scaled(values, factor, "pi", loop)
            lowering = least_lowering(plant, loop.table(softer), asked)
            if lowering == 1:
                return softer
            if lowering:  # a bound may stand in the way
                lower = self._scaled(softer, 0.999 / lowering, "pid", loop)
                if least_lowering(plant, loop.table(lower), asked) == 1:
                    return lower
        return None

    def _response(self, probed: Sequence[Record]) -> Response:
        """The response that these trials show. Their recordings are read and fitted only once."""
        ids = tuple(record["id"] for record in probed)
        if ids not in self._responses:
            self._responses[ids] = response_of(self._loop, [*map(self._session.recording, probed)])
        return self._responses[ids]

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
