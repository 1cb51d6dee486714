"""The parameters of joint_trajectory_controller that the stand-in has, with upstream's defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from wp_controller.errors import BadInput
from wp_controller.sim.arm.pid import STRATEGIES, HumblePid, JazzyPid, Pid

PIDS: dict[str, type[Pid]] = {"jazzy": JazzyPid, "humble": HumblePid}
_CHOICES: dict[str, Sequence[Any]] = {
    "command_interfaces": (["effort"], ["velocity"], ["position"], ["position", "velocity"]),
    "state_interfaces": (["position", "velocity"], ["position"]),
    "interpolation_method": ("splines",),
    "antiwindup_strategy": STRATEGIES,
}
_READ_ONLY = {*_CHOICES, "joints", "update_rate", "open_loop_control"}
_READ_ONLY |= {"interpolate_from_desired_state", "action_monitor_rate"}
_RATES = ("action_monitor_rate", "state_publish_rate")
SLOWEST_RATE = 0.1  # Hz


def default_parameters(distribution: str, joints: Sequence[str]) -> dict[str, Any]:
    """Each parameter of a controller for `joints`, in `jazzy` or `humble`."""
    jazzy = distribution == "jazzy"
    gains = {**PIDS[distribution].DEFAULTS, "ff_velocity_scale": 0.0}
    parameters: dict[str, Any] = {
        "joints": list(joints),
        "command_interfaces": ["effort"],
        "state_interfaces": ["position", "velocity"],
        "update_rate": 250,
        "interpolation_method": "splines",
        "open_loop_control": False,
        "allow_partial_joints_goal": False,
        "allow_nonzero_velocity_at_trajectory_end": not jazzy,
        "action_monitor_rate": 20.0,
        "cmd_timeout": 0.0,
        "constraints.goal_time": 0.0,
        "constraints.stopped_velocity_tolerance": 0.01,
    }
    if jazzy:
        parameters["interpolate_from_desired_state"] = False
    else:
        parameters["state_publish_rate"] = 50.0
        gains |= {"angle_wraparound": False, "normalize_error": False}
    for joint in joints:
        parameters |= {f"gains.{joint}.{name}": value for name, value in gains.items()}
        parameters |= {f"constraints.{joint}.{name}": 0.0 for name in ("trajectory", "goal")}
    return parameters


def is_read_only(name: str) -> bool:
    """Whether a parameter can be set only before the controller starts."""
    return name.rpartition(".")[2] in _READ_ONLY


def overridden(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`defaults` with those of `overrides` that it has. As upstream, 10 is not a double."""
    known = {name: value for name, value in overrides.items() if name in defaults}
    for name, value in known.items():
        if type(value) is not type(defaults[name]):
            raise BadInput(f"{name}: {value!r} must be of the same type as {defaults[name]!r}")
        choices = _CHOICES.get(name.rpartition(".")[2], [value])
        if value not in choices:
            raise BadInput(f"{name}: {value!r} must be one of {', '.join(map(str, choices))}")
        if name in _RATES and not value >= SLOWEST_RATE:
            raise BadInput(f"{name}: {value!r} must be at least {SLOWEST_RATE} Hz")
    chosen = {**defaults, **known}
    if "position" not in chosen["command_interfaces"] and chosen["state_interfaces"] == [
        "position"
    ]:
        raise BadInput("state_interfaces: effort and velocity commands need [position, velocity]")
    return chosen
