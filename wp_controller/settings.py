"""Every setting of the tuner node."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.learners import METHODS, LearningSettings
from wp_controller.policies import PolicySettings
from wp_controller.schema import setting
from wp_controller.space import Parameter

PerJoint = tuple[float, ...]  # one number for all joints, or one for each


@dataclass(frozen=True)
class MotionSettings:
    waypoints: dict[str, tuple[float, ...]] = setting(
        {}, "For each joint, the positions to visit. The first is the starting pose", "rad"
    )
    move_time: float = setting(1.0, "Time from one waypoint to the next", "s", low=0.01, high=600)
    rest_time: float = setting(0.2, "Rest after each move", "s", low=0, high=600)
    continuous: tuple[str, ...] = setting((), "`direct`: joints that go home the short way round")
    return_speed: float = setting(
        0.5, "Peak speed on the way back to the starting pose", "rad/s", positive=True
    )
    settle_speed: float = setting(0.05, "Slower than this is at rest", "rad/s", positive=True)
    settle_timeout: float = setting(10.0, "Longest wait for rest", "s", positive=True)


@dataclass(frozen=True)
class LimitSettings:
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
    source: str = setting(
        "joint_states", "Where the cost comes from", choices=("joint_states", "running_cost")
    )
    tracking: PerJoint = setting((1.0,), "Weight of the mean square tracking error", low=0)
    roughness: PerJoint = setting((1.0,), "Weight of the mean square shaking", low=0)


@dataclass(frozen=True)
class HoldSettings:
    p: PerJoint = setting((), "Gain known to hold the plant. Default: the PID's start", low=0)
    i: PerJoint = setting((), "Its integral gain", low=0)
    d: PerJoint = setting((), "Its derivative gain", low=0)


@dataclass(frozen=True)
class StopSettings:
    action: str | None = setting(
        None, "What `direct` does when it lets go of the plant", choices=("zero", "service")
    )
    service: str = setting("", "The `std_srvs/Trigger` service for the action `service`")
    patience: float = setting(
        120.0, "How long the guardian keeps trying to reach a lost plant", "s", low=0, high=86400
    )


@dataclass(frozen=True)
class Settings:
    rig: str | None = setting(
        None, "What runs a trial", choices=("direct", "external", "ros2_control", "gymnasium")
    )
    method: str = setting("weight_perturbation", "How to learn", choices=tuple(METHODS))
    trials: int = setting(60, "Most trials to run, validation included", low=3, high=10_000_000)
    seed: int = setting(0, "Seed of every random choice", low=0)
    stop_early: bool = setting(True, "Stop learning when more trials are unlikely to pay")
    start_from: str = setting("", "An earlier run, whose result gives the starting values")
    explore: bool = setting(True, "False runs the starting values in every trial")
    parameters: tuple[Parameter, ...] = setting(
        (), "What to tune: `names`, and for each name `start`, `lower`, `upper`, `group`, `kind`"
    )
    joints: tuple[str, ...] = setting((), "Joint names, in the order of the commands")
    lockstep: bool = setting(False, "`direct`: the plant waits for a command after each sample")
    trial_timeout: float | None = setting(
        None,
        "`external`: longest wait for a cost. Default: 600, then 3 + 10 times the longest so far",
        "s",
        positive=True,
    )
    controller: str = setting("", "`ros2_control`: the node name of the trajectory controller")
    margin: float = setting(
        1.2, "`ros2_control`: the result must run with its gains this many times larger", low=1
    )
    environment: str = setting("", "`gymnasium`: the id of the environment")
    learning: LearningSettings = LearningSettings()
    policy: PolicySettings = PolicySettings()
    motion: MotionSettings = MotionSettings()
    limits: LimitSettings = LimitSettings()
    cost: CostSettings = CostSettings()
    hold: HoldSettings = HoldSettings()
    stop: StopSettings = StopSettings()
