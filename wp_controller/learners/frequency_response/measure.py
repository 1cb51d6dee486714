"""Measure the margins of any gains, without tuning them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.core.recording import Recording
from wp_controller.errors import BadInput
from wp_controller.learners.frequency_response import probe, sampling, spectra
from wp_controller.learners.frequency_response.loop import PidLoop
from wp_controller.learners.frequency_response.margins import Margins
from wp_controller.learners.frequency_response.measurement import Measurement, measurement
from wp_controller.learners.frequency_response.response import Plant, Response, estimate


def design_probe(
    loop: PidLoop, values: Mapping[str, float], probed: Sequence[Recording] = (), seed: int = 0
) -> Array:
    """Offsets to add to the reference in a trial under `values`, in rad, shape (ticks, joints).

    Args:
        probed: Earlier probed trials, under any gains. They allow a stronger probe.
    """
    plant = Plant(loop, response_of(loop, probed)) if probed else None
    rng = np.random.default_rng([seed, len(probed)])
    return probe.multisine(loop, loop.table(values), plant, rng)


def measure(
    loop: PidLoop,
    values: Mapping[str, float],
    probed: Sequence[Recording],
    margin: float = 2.0,
    phase_margin: float = 0.0,
) -> Measurement:
    """The margins under `values`, from trials that were probed, best under gains near those.

    Args:
        margin: The factor on the gains that `Measurement.lowering` is to make room for.
        phase_margin: The same for a lag, in degrees.
    """
    margins = Margins(margin, phase_margin)
    return measurement(Plant(loop, response_of(loop, probed)), loop.table(values), margins)


def response_of(loop: PidLoop, probed: Sequence[Recording]) -> Response:
    """The frequency response that probed trials show. It does not depend on the loop's gains."""
    if not isinstance(probed, Sequence) or not probed:
        raise BadInput("a measurement needs a list of one or more probed recordings")
    recordings = (sampling.whole_trial(loop, one) for one in probed)
    return estimate(loop, [spectra.analyse(loop, one) for one in recordings])
