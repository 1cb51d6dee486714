"""The PID loops of joint_trajectory_controller, as control_toolbox's pid.cpp has them.

The two distributions differ in what their integrator stores, and so in what a change of gains
does to the torque. Each array has one entry for each joint.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

STRATEGIES = ("legacy", "none", "back_calculation", "conditional_integration")
EPSILON = np.finfo(float).eps


class Pid:
    """The PID loops of all joints, with gains that can change while they run."""

    DEFAULTS: ClassVar[dict[str, Any]]  # the parameters under gains.<joint>

    def __init__(self, joints: int) -> None:
        self.gains = {name: np.full(joints, value) for name, value in self.DEFAULTS.items()}
        self.integral = np.zeros(joints)

    def set_gains(self, gains: Mapping[str, np.ndarray]) -> np.ndarray:
        """Returns which joints took them. One with invalid clamps keeps all its old gains."""
        valid = self._valid(gains)
        self.gains = {name: np.where(valid, gains[name], old) for name, old in self.gains.items()}
        return valid

    def _valid(self, gains: Mapping[str, np.ndarray]) -> np.ndarray:
        raise NotImplementedError

    def command(self, error: np.ndarray, error_rate: np.ndarray, period: float) -> np.ndarray:
        """The output for errors in rad and rad/s, shape (joints,), `period` s after the last."""
        raise NotImplementedError


class HumblePid(Pid):
    """Integrates the error, even while `i` is 0, and clamps only the resulting term."""

    DEFAULTS: ClassVar[dict[str, Any]] = {"p": 0.0, "i": 0.0, "d": 0.0, "i_clamp": 0.0}

    def _valid(self, gains: Mapping[str, np.ndarray]) -> np.ndarray:
        return ~(gains["i_clamp"] < 0)

    def command(self, error: np.ndarray, error_rate: np.ndarray, period: float) -> np.ndarray:
        g, finite = self.gains, np.isfinite(error + error_rate)
        self.integral += np.where(finite, period * error, 0)
        i_term = _clamp(g["i"] * self.integral, -g["i_clamp"], g["i_clamp"])
        return np.where(finite, g["p"] * error + i_term + g["d"] * error_rate, 0)


class JazzyPid(Pid):
    """Stores the integral as a command, so `i` = 0 freezes it and only a clamp removes it."""

    DEFAULTS: ClassVar[dict[str, Any]] = {
        "p": 0.0,
        "i": 0.0,
        "d": 0.0,
        "i_clamp": math.inf,
        "i_clamp_max": math.inf,
        "i_clamp_min": -math.inf,
        "u_clamp_max": math.inf,
        "u_clamp_min": -math.inf,
        "antiwindup_strategy": "legacy",
        "tracking_time_constant": 0.0,
        "error_deadband": 0.0,
    }

    def set_gains(self, gains: Mapping[str, np.ndarray]) -> np.ndarray:
        valid = super().set_gains(gains)
        self._i_clamps = _i_clamps(self.gains)
        self._uses = {name: self.gains["antiwindup_strategy"] == name for name in STRATEGIES}
        self._all_legacy = self._uses["legacy"].all()
        return valid

    def _valid(self, gains: Mapping[str, np.ndarray]) -> np.ndarray:
        (low, high), constant = _i_clamps(gains), gains["tracking_time_constant"]
        tracks = (constant >= 0) & np.isfinite(constant)
        return (
            (gains["u_clamp_min"] < gains["u_clamp_max"])
            & ~((low > 0) | (high < 0))
            & (tracks | (gains["antiwindup_strategy"] != "back_calculation"))
        )

    def command(self, error: np.ndarray, error_rate: np.ndarray, period: float) -> np.ndarray:
        g, legacy = self.gains, self._uses["legacy"]
        active = np.isfinite(error + error_rate) & (abs(error) > g["error_deadband"])
        stored = self.integral + np.where(active & legacy, g["i"] * period * error, 0)
        i_term = np.where(legacy, _clamp(stored, *self._i_clamps), stored)
        wanted = g["p"] * error + i_term + g["d"] * error_rate
        command = _clamp(wanted, g["u_clamp_min"], g["u_clamp_max"])
        if not self._all_legacy:
            stored += np.where(active & ~legacy, period * self._growth(error, wanted, command), 0)
        self.integral = _clamp(stored, *self._i_clamps)
        return command

    def _growth(self, error: np.ndarray, wanted: np.ndarray, command: np.ndarray) -> np.ndarray:
        """The integral's rate under the strategies that integrate after the command."""
        p, i, d, constant = (self.gains[name] for name in ("p", "i", "d", "tracking_time_constant"))
        winding_up = (abs(wanted - command) > EPSILON) & (error * wanted > 0)
        growth = np.where(self._uses["conditional_integration"] & winding_up, 0, i * error)
        with np.errstate(all="ignore"):
            constant = np.where(constant != 0, constant, np.where(d != 0, np.sqrt(d / i), p / i))
            unwinding = (command - wanted) / constant
        return growth + np.where(self._uses["back_calculation"] & (i != 0), unwinding, 0)


def _i_clamps(gains: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    low, high, both = gains["i_clamp_min"], gains["i_clamp_max"], gains["i_clamp"]
    return np.where(np.isfinite(low), low, -both), np.where(np.isfinite(high), high, both)


def _clamp(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(value, low), high)
