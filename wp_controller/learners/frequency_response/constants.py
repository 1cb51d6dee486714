"""The choices that shape the method. They were set by judgement and by trying, not by a fit."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class FrequencyResponseConstants:
    """Each constant, with its reason."""

    # The probe
    lowest_frequency: float = 3.0  # Hz: below it, the motion and gravity drown a probe
    highest_frequency: float = 50.0  # Hz: an arm's loops cross over below it
    knot_time: float = 0.01  # s at most: quintics then carry the highest frequency to within 2%
    longest_cycle: float = 3.5  # s: lines 0.3 Hz apart resolve a resonance, so a probe may repeat
    probe_level: float = 0.04  # RMS share of the effort limit: 5%, less room for error
    blind_probe_level: float = 0.025  # for a loop that is not yet measured, and may double it
    velocity_probe: float = 0.125  # of those levels, since a drive turns speed ripple into effort
    fade_time: float = 0.1  # s: longer than a loop's delay, and a small part of a trial

    # The measurement
    grid_step: float = 0.035  # in log frequency: four points across a resonance with 7% damping
    smoothing: float = 0.08  # in log frequency: as narrow as such a resonance
    evidence: float = 3.0  # standard deviations at which the data overrule a simpler explanation
    least_uncertainty: float = 0.02  # of the response: friction is never quite as modelled
    inertia_change: float = 0.1  # expected share by which inertia changes along a motion, RMS
    beyond_band: float = 0.5  # the uncertainty at e times the probe's highest frequency
    unmeasured: float = 0.25  # a response that is more uncertain than this shows no margin
    in_passing: float = 0.85  # of the margins in dB and degrees, at the motion's furthest poses

    # The search
    longest_step: float = 3.0  # in log gain: soft gains are about 20 times too low
    near: float = 0.3  # in log gain: friction acts alike within it, so a measurement carries over
    worthwhile: float = 0.03  # share of the cost: a smaller gain is lost in a trial's scatter
    surprise: float = 1.3  # a cost this many times the predicted one is more than scatter
    risk_penalty: float = 1.5  # on the cost of gains with uncertain margins: more than safety costs
    work: int = 700  # tests of stability in a design, which bounds its time without a clock
    most_trials: int = 9  # leaves 7 of a run's 16 to prove and validate the result
    memory: int = 3  # recordings of each kind that are kept, which bounds time and snapshots


CONSTANTS = FrequencyResponseConstants()
