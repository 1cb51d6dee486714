"""The constants of the method. Positions are in rad, or m for a prismatic joint."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CorrectionConstants:
    """Each constant, with the reason for its size."""

    # Signals
    smoothing: float = 0.02  # s; passes 10 Hz, above the bandwidth of most position loops
    taper: float = 0.04  # s; to leave the static offset without a jolt, and miss little lead
    creep: float = 0.02  # rad/s; a coarse encoder cannot tell a slower joint from one at rest
    memories: tuple[float, ...] = (0.05, 0.2, 0.6)  # s; from feed-forward to a slow integrator
    detail: float = 0.2  # of a motion's speed over its acceleration; resolves its moves
    time_scales: tuple[float, float] = (0.03, 0.2)  # s; of the briskest and the slowest motions
    resolution: float = 1e-5  # rad; less is nothing, which keeps noiseless fits well conditioned

    # Dead time
    longest_delay: float = 0.3  # s; a serial bus with a filtering driver stays under this
    delay_step: float = 0.004  # s; the speed term absorbs the remainder
    delay_noise: float = 1e-4  # rad; with more, the prior prefers a long delay to a lag

    # The prior: the size of a term's weight, in rad for a unit of the term. It is only the order
    # of magnitude for a position loop of a few hertz, as the trials rescale each one.
    lag: float = 0.05
    inertia: float = 2e-3
    jerk: float = 3e-5
    friction: float = 3e-3
    gravity: float = 0.01
    weak: float = 0.15  # of a side effect: coupling beside inertia, wear beside friction
    degree: float = 0.5  # for each further factor that depends on the pose

    # Regression
    block: int = 8  # joints that are modelled together; the terms grow as its cube
    correlation: float = 3.0  # neighbouring samples that share one error of the model
    neighbourhood: float = 0.1  # rad; trials that pass this close share much of it too
    stuck_weight: float = 0.02  # a joint at rest can be anywhere in its dead band
    outlier: float = 2.0  # standard deviations at which a sample counts half
    rounds: int = 10  # of the evidence update, which has settled by then
    dead_band: float = 0.2  # rad; wider than that of the loosest hobby servo
    stalled: float = 0.2  # of the commanded travel; no working drive falls so short

    # Fading
    near: float = 0.5  # rad outside the range of the trials, with the full correction
    far: float = 1.5  # rad, with none; a cubic in the angles says little there
    pace_reach: float = 4.0  # times its own pace that a joint is trusted at, if another was so fast
    fast: float = 2.0  # times the pace of the trials, with the full correction; none at twice this

    # Repeated paths
    knot_spacing: float = 0.01  # s; resolves all that the smoothing passes
    same_path: float = 0.005  # of the path's extent; covers linear resampling at 50 Hz
    progress: float = 0.6  # an error that falls to this share of the last is not yet noise
    least_gain: float = 0.15  # averages a dozen runs, and still follows wear
    diverged: float = 0.5  # of the error without correction; above it a rising error is no noise

    # Memory, which bounds the snapshot and the time to learn
    samples: int = 1200  # several for each weight
    trials: int = 24  # older ones are forgotten, so that the model follows wear
    runs: int = 6  # of one path that train the general model; more would crowd out other paths
    paths: int = 8  # repeated ones; the moves of a small production cycle
    knots: int = 12_000  # two minutes, for all repeated paths together


CONSTANTS = CorrectionConstants()
