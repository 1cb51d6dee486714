"""The settings of a motion, of its limits and of its cost."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from wp_controller.motion.figures import SETTLING_BAND
from wp_controller.schema import setting

PerJoint = tuple[float, ...]  # one number for all joints, or one for each


def weight(default: float, meaning: str) -> Any:
    """The setting that weighs the term in the file of the same name in `motion/terms`."""
    declared = setting((default,), meaning, low=0)
    return field(default=declared.default, metadata={**declared.metadata, "weight": default})


@dataclass(frozen=True)
class MotionSettings:
    """The `motion` section: the path of a trial."""

    waypoints: dict[str, tuple[float, ...]] = setting(
        {}, "The positions that each joint visits in turn. The first is the starting pose", "rad"
    )
    files: tuple[str, ...] = setting(
        (), "`ros2_control`: the motion files (CSV, YAML or bags) that run after any waypoints"
    )
    held_out: dict[str, tuple[float, ...]] = setting(
        {}, "`ros2_control`: the positions that each joint visits in validation only", "rad"
    )
    payloads: tuple[str, ...] = setting(
        (),
        "`ros2_control`: the names of your payloads. The run learns with the first, and checks "
        "its result with the others",
    )
    move_time: float = setting(
        1.0, "The time that a move from one waypoint to the next takes", "s", low=0.01, high=600
    )
    rest_time: float = setting(0.2, "The time of rest after each move", "s", low=0, high=600)
    continuous: tuple[str, ...] = setting(
        (), "`direct`: the joints that turn freely, and return to the start the short way round"
    )
    return_speed: float = setting(
        0.5, "The peak speed on the way to the start of a motion", "rad/s", positive=True
    )
    settle_speed: float = setting(
        0.05, "A joint that is slower than this counts as at rest", "rad/s", positive=True
    )
    settle_timeout: float = setting(
        10.0, "The longest time to wait for the joints to come to rest", "s", positive=True
    )


@dataclass(frozen=True)
class LimitSettings:
    """The `limits` section: what ends a trial, or the run."""

    effort: PerJoint = setting(
        (), "The largest effort, whether measured or commanded", "N m", positive=True, infinite=True
    )
    command: PerJoint = setting(
        (),
        "`direct`: commands are clipped to this size, and the trial goes on",
        "N m",
        positive=True,
    )
    lower: PerJoint = setting((), "The lowest position", "rad", infinite=True)
    upper: PerJoint = setting((), "The highest position", "rad", infinite=True)
    velocity: PerJoint = setting((), "The highest speed", "rad/s", positive=True)
    tracking_error: PerJoint = setting(
        (0.2,), "The largest distance from the reference", "rad", positive=True
    )
    shake: PerJoint = setting(
        (0.1,),
        "The largest RMS of the velocity error from about 10 to 40 Hz",
        "rad/s",
        positive=True,
    )
    chatter: PerJoint = setting(
        (0.15,),
        "The largest RMS of the effort from about 10 to 40 Hz, as a share of `effort`",
        positive=True,
    )
    start_distance: float = setting(
        0.1, "The furthest from the starting pose that a run may begin", "rad", positive=True
    )
    stale_after: float = setting(
        0.25, "The run stops if no new joint state comes for this long", "s", positive=True
    )
    trips_in_a_row: int = setting(
        4, "The run ends when this many trials in a row have exceeded a limit", low=1
    )


@dataclass(frozen=True)
class CostSettings:
    """The `cost` section: how a recording is scored. Its weights are the table of terms."""

    source: str = setting(
        "joint_states",
        "Whether the cost is computed from the joint states, or reported by the plant as it runs",
        choices=("joint_states", "running_cost"),
    )
    tracking: PerJoint = weight(1.0, "The weight of the mean square tracking error")
    roughness: PerJoint = weight(1.0, "The weight of the mean square shaking")
    peak: PerJoint = weight(0.0, "The weight of the square of the largest tracking error")
    overshoot: PerJoint = weight(0.0, "The weight of the square of the largest overshoot")
    settling: PerJoint = weight(0.0, "The weight of the longest settling time")
    settling_band: PerJoint = setting(
        (SETTLING_BAND,),
        "A joint has settled once its error stays below this",
        "rad",
        positive=True,
    )
