"""The parameters of joint_trajectory_controller that the stand-in has, with upstream's defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from wp_controller.errors import BadInput
from wp_controller.sim.arm.pid import STRATEGIES, HumblePid, JazzyPid, Pid

PIDS: dict[str, type[Pid]] = {"jazzy": JazzyPid, "humble": HumblePid}
_CHOICES: dict[str, Sequence[Any]] = {
    "command_interfaces": (["effort"], ["velocity"], ["position"], ["position", "velocity"]),
    "state_interfaces": (["position", "velocity"],),
    "interpolation_method": ("splines",),
    "antiwindup_strategy": STRATEGIES,
}
_READ_ONLY = {*_CHOICES, "joints", "update_rate", "open_loop_control"}
_READ_ONLY.add("interpolate_from_desired_state")


def default_parameters(distribution: str, joints: Sequence[str]) -> dict[str, Any]:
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
        "cmd_timeout": 0.0,
        "constraints.goal_time": 0.0,
        "constraints.stopped_velocity_tolerance": 0.01,
    }
    if jazzy:
        parameters["interpolate_from_desired_state"] = False
    else:
        gains["angle_wraparound"] = False
    for joint in joints:
        parameters |= {f"gains.{joint}.{name}": value for name, value in gains.items()}
        parameters |= {f"constraints.{joint}.{name}": 0.0 for name in ("trajectory", "goal")}
    return parameters


def is_read_only(name: str) -> bool:
    return name.rpartition(".")[2] in _READ_ONLY


def overridden(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """`defaults` with the values given at the start. As upstream, 10 is not a double."""
    for name, value in overrides.items():
        if name not in defaults:
            raise BadInput(f"unknown parameter {name}; the controller has {', '.join(defaults)}")
        if type(value) is not type(defaults[name]):
            raise BadInput(f"{name}: {value!r} must be of the same type as {defaults[name]!r}")
        choices = _CHOICES.get(name.rpartition(".")[2], [value])
        if value not in choices:
            raise BadInput(f"{name}: {value!r} must be one of {', '.join(map(str, choices))}")
    return {**defaults, **overrides}
