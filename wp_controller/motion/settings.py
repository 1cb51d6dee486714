"""The settings of a motion, of its limits and of its cost."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.motion.figures import SETTLING_BAND
from wp_controller.schema import setting

PerJoint = tuple[float, ...]  # one number for all joints, or one for each


@dataclass(frozen=True)
class MotionSettings:
    """The `motion` section: the path of a trial."""

    waypoints: dict[str, tuple[float, ...]] = setting(
        {}, "For each joint, the positions to visit. The first is the starting pose", "rad"
    )
    files: tuple[str, ...] = setting(
        (), "`ros2_control`: motions to run after any waypoints, as CSV, YAML or bags"
    )
    held_out: dict[str, tuple[float, ...]] = setting(
        {}, "`ros2_control`: positions to visit from the starting pose, in validation only", "rad"
    )
    payloads: tuple[str, ...] = setting(
        (), "`ros2_control`: names of payloads. It learns with the first, and checks the others"
    )
    move_time: float = setting(1.0, "Time from one waypoint to the next", "s", low=0.01, high=600)
    rest_time: float = setting(0.2, "Rest after each move", "s", low=0, high=600)
    continuous: tuple[str, ...] = setting((), "`direct`: joints that go home the short way round")
    return_speed: float = setting(
        0.5, "Peak speed on the way to the start of a motion", "rad/s", positive=True
    )
    settle_speed: float = setting(0.05, "Slower than this is at rest", "rad/s", positive=True)
    settle_timeout: float = setting(10.0, "Longest wait for rest", "s", positive=True)


@dataclass(frozen=True)
class LimitSettings:
    """The `limits` section: what ends a trial, or the run."""

    effort: PerJoint = setting(
        (), "Largest effort, measured or demanded", "N m", positive=True, infinite=True
    )
    command: PerJoint = setting(
        (), "`direct` saturates its commands here, without a trip", "N m", positive=True
    )
    lower: PerJoint = setting((), "Lowest position", "rad", infinite=True)
    upper: PerJoint = setting((), "Highest position", "rad", infinite=True)
    velocity: PerJoint = setting((), "Largest speed", "rad/s", positive=True)
    tracking_error: PerJoint = setting(
        (0.2,), "Largest distance from the reference", "rad", positive=True
    )
    shake: PerJoint = setting(
        (0.1,), "Largest RMS of the fast part of the velocity", "rad/s", positive=True
    )
    chatter: PerJoint = setting(
        (0.15,), "Largest RMS of the fast part of the effort, as a share of `effort`", positive=True
    )
    start_distance: float = setting(
        0.1, "How far from the starting pose a run may begin", "rad", positive=True
    )
    stale_after: float = setting(
        0.25, "Joint states that stand still this long stop the run", "s", positive=True
    )
    trips_in_a_row: int = setting(4, "This many trips in a row end the run", low=1)


@dataclass(frozen=True)
class CostSettings:
    """The `cost` section: how a recording is scored."""

    source: str = setting(
        "joint_states", "Where the cost comes from", choices=("joint_states", "running_cost")
    )
    tracking: PerJoint = setting((1.0,), "Weight of the mean square tracking error", low=0)
    roughness: PerJoint = setting((1.0,), "Weight of the mean square shaking", low=0)
    peak: PerJoint = setting((0.0,), "Weight of the square of the largest tracking error", low=0)
    overshoot: PerJoint = setting((0.0,), "Weight of the square of the largest overshoot", low=0)
    settling: PerJoint = setting((0.0,), "Weight of the longest settling time", low=0)
    settling_band: PerJoint = setting(
        (SETTLING_BAND,),
        "The error within which a joint has settled",
        "rad",
        positive=True,
    )
