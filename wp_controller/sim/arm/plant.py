"""A simulated arm and its drives, with the flaws that make tuning hard.

Rotor inertia, damping and friction grow with each joint's effort limit. Commands arrive late,
the effort lags behind them, and the sensors are noisy.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

import mujoco
import numpy as np

from wp_controller.errors import BadInput
from wp_controller.files.urdf import JointLimits, joint_limits
from wp_controller.sim.arm.model import build_model

ARMATURE, DAMPING, FRICTION = 0.006, 0.02, 0.015  # per N m of the effort limit
LAG = 0.008  # s, the effort's time constant
POSITION_NOISE, VELOCITY_NOISE = 5e-5, 5e-3  # rad, rad/s
EFFORT_NOISE = 2e-4  # share of the effort limit
SERVO_BANDWIDTH = 40.0  # rad/s, of the drives' own loop under position or velocity commands
SERVO_WINDUP = 0.1  # rad
REACH = 0.4  # rad, the room to move around the starting pose


class Arm:
    """Takes one command every `period` seconds. Arrays follow the order of `joints`."""

    def __init__(
        self,
        urdf_text: str,
        joints: Sequence[str],
        interface: str = "effort",
        period: float = 0.004,
        gravity_compensation: float = 0.9,
        delay: int = 1,
        noise: float = 1.0,
        seed: int = 0,
        pose: Sequence[float] = (),
    ) -> None:
        self._model = model = build_model(urdf_text, joints)
        self._data = mujoco.MjData(model)
        self._dofs = np.array([model.joint(name).dofadr[0] for name in joints])
        hard, soft = joint_limits(urdf_text, hard=True), joint_limits(urdf_text)
        limits = [hard[name] for name in joints]
        self.home = _checked(pose, limits) if len(pose) else _bent_pose([soft[j] for j in joints])

        weight = self._largest_weight(limits)
        self.effort_limit = _effort_limit(limits, weight, np.diag(self._inertia_at_home()))
        model.opt.timestep = period
        model.dof_armature[self._dofs] = ARMATURE * self.effort_limit
        model.dof_damping[self._dofs] = DAMPING * self.effort_limit
        mujoco.mj_setConst(model, self._data)
        uncompensated = 1 - gravity_compensation if interface == "effort" else 0.0
        model.opt.gravity[:] *= uncompensated
        self.load = uncompensated * weight  # N m, the most that the controller has to carry
        self.inertia = self._inertia_at_home()  # kg m^2, the mass matrix
        self.latency = (delay + 0.5) * period + LAG  # s, from a sample to the effort it causes
        self.braked = False

        self._interface, self._period = interface, period
        self._rng = np.random.default_rng(seed)
        ones = np.ones(len(joints))
        self._noise = noise * np.array(
            [POSITION_NOISE * ones, VELOCITY_NOISE * ones, EFFORT_NOISE * self.effort_limit]
        )
        self._effort, self._setpoint = 0 * ones, self.home
        self._in_transit = deque([self.home if interface == "position" else 0 * ones] * delay)
        self.set_friction(1.0)

    @property
    def position(self) -> np.ndarray:
        """The true position (rad)."""
        return self._data.qpos[self._dofs]

    @property
    def velocity(self) -> np.ndarray:
        """The true velocity (rad/s)."""
        return self._data.qvel[self._dofs]

    def measure(self) -> np.ndarray:
        """Rows of position, velocity and effort. The effort leaves out gravity compensation."""
        noise = self._noise * self._rng.standard_normal(self._noise.shape)
        return np.array([self.position, self.velocity, self._effort]) + noise

    def set_friction(self, share: float) -> None:
        self._model.dof_frictionloss[self._dofs] = share * FRICTION * self.effort_limit

    def step(self, command: np.ndarray, enabled: bool = True) -> None:
        """Advance by one period. The drives switch off while a command is not finite.

        The brakes hold the arm while it is not `enabled`, and while `braked` is set.
        """
        self._in_transit.append(command)
        command = self._in_transit.popleft()
        if not np.isfinite(command).all():
            self._effort = np.zeros_like(command)
        elif self._interface == "effort":
            share = 1 - math.exp(-self._period / LAG)
            self._effort += share * (self._saturate(command) - self._effort)
        else:
            self._effort = self._saturate(self._servo(command))
        if self.braked or not enabled:
            self._data.qvel[:] = 0
        else:
            self._data.qfrc_applied[self._dofs] = self._effort
            mujoco.mj_step(self._model, self._data)

    def _saturate(self, effort: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(effort, -self.effort_limit), self.effort_limit)

    def _servo(self, command: np.ndarray) -> np.ndarray:
        """The effort of a critically damped loop that follows a position or a velocity."""
        if self._interface == "position":
            speed, self._setpoint = (command - self._setpoint) / self._period, command
        else:
            lead = self._setpoint + command * self._period - self.position
            speed, self._setpoint = command, self.position + lead.clip(-SERVO_WINDUP, SERVO_WINDUP)
        error, error_rate = self._setpoint - self.position, speed - self.velocity
        return self.inertia @ (SERVO_BANDWIDTH**2 * error + 2 * SERVO_BANDWIDTH * error_rate)

    def _place(self, pose: np.ndarray) -> None:
        self._data.qpos[self._dofs] = pose
        mujoco.mj_forward(self._model, self._data)

    def _largest_weight(self, limits: list[JointLimits]) -> np.ndarray:
        """The largest effort (N m) that gravity asks of each joint within reach of home."""
        weight = np.zeros(len(limits))
        for offset in np.random.default_rng(0).uniform(-REACH, REACH, (64, len(limits))):
            self._place(np.clip(self.home + offset, *_ranges(limits)))
            weight = np.maximum(weight, abs(self._data.qfrc_bias[self._dofs]))
        return weight

    def _inertia_at_home(self) -> np.ndarray:
        self._place(self.home)
        matrix = np.zeros((self._model.nv, self._model.nv))
        for row, unit in zip(matrix, np.eye(self._model.nv), strict=True):
            mujoco.mj_mulM(self._model, self._data, row, unit)
        return matrix[np.ix_(self._dofs, self._dofs)]


def _ranges(limits: list[JointLimits]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([j.lower for j in limits]), np.array([j.upper for j in limits])


def _bent_pose(limits: list[JointLimits]) -> np.ndarray:
    """Up to 0.8 rad from the middle of each range, to alternate sides."""
    lower, upper = np.clip(_ranges(limits), -4 * np.pi, 4 * np.pi)
    bend = np.clip((upper - lower) / 2 - 2 * REACH, 0, 0.8) * [not j.prismatic for j in limits]
    return (lower + upper) / 2 + bend * (-1) ** np.arange(len(limits))


def _checked(pose: Sequence[float], limits: list[JointLimits]) -> np.ndarray:
    lower, upper = _ranges(limits)
    if len(pose) != len(limits) or not np.all((lower <= pose) & (pose <= upper)):
        raise BadInput(f"the pose needs {len(limits)} positions, from {lower} to {upper}")
    return np.array(pose, float)


def _effort_limit(limits: list[JointLimits], weight: np.ndarray, inertia: np.ndarray) -> np.ndarray:
    """The URDF's limit, unless it is missing or too small to carry the arm."""
    stated = np.array([joint.effort for joint in limits])
    guess = np.maximum(2 * weight + 20 * inertia, 1.0)
    return np.where(np.isfinite(stated) & (stated > weight), stated, guess)
