"""A simulated arm and its drives, with the flaws that make tuning hard.

Rotor inertia, damping and friction grow with each joint's effort limit. Commands arrive late,
the effort lags behind them, and the sensors are noisy.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import mujoco
import numpy as np

from wp_controller.core.arrays import smoothing
from wp_controller.errors import BadInput
from wp_controller.files.urdf import JointLimits, joint_limits
from wp_controller.sim.arm.model import build_model
from wp_controller.sim.arm.settings import ServoSettings, SimSettings

ARMATURE, DAMPING, FRICTION = 0.006, 0.02, 0.015  # per N m of the effort limit
LAG = 0.008  # s, the effort's time constant
POSITION_NOISE, VELOCITY_NOISE = 5e-5, 5e-3  # rad, rad/s
EFFORT_NOISE = 2e-4  # share of the effort limit
VELOCITY_BANDWIDTH = 40.0  # rad/s, of the drives' own loop under velocity commands
VELOCITY_WINDUP = 0.1  # rad
DAMPING_RATIO = 0.7  # of the drives' own loop under position commands
STICTION = 0.9999  # MuJoCo's impedance of dry friction. With its default, a stuck joint creeps
REACH = 0.4  # rad, the room to move around the starting pose


class ArmPlant:
    """Takes one command every `period` seconds. Arrays follow the order of `joints`."""

    def __init__(
        self,
        urdf_text: str,
        joints: Sequence[str],
        interface: str,
        period: float,
        settings: SimSettings,
    ) -> None:
        pose, delay = settings.pose, settings.delay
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
        self.inertia = self._inertia_at_home()  # kg m^2, the mass matrix
        self._friction = FRICTION * self.effort_limit  # N m
        self._encoder = 0.0  # rad
        uncompensated = 1 - settings.gravity_compensation if interface == "effort" else 0.0
        if interface == "position":
            uncompensated = self._fit_servos(settings.servo, weight)
        self._compensation = (1 - uncompensated) * model.opt.gravity  # m/s^2
        model.opt.gravity[:] *= uncompensated
        self.load = uncompensated * weight  # N m, the most that the loops have to carry
        self._last_link = model.dof_bodyid[-1]
        self._last_link_mass = model.body_mass[self._last_link]  # kg
        self.latency = (delay + 0.5) * period + LAG  # s, from a sample to the effort it causes
        self.braked = False

        self._interface, self._period = interface, period
        self._rng = np.random.default_rng(settings.seed)
        ones = np.ones(len(joints))
        self._noise = settings.noise * np.array(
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
        measured = np.array([self.position, self.velocity, self._effort]) + noise
        if self._encoder:
            measured[0] = self._encoder * np.rint(measured[0] / self._encoder)
        return measured

    def set_friction(self, share: float) -> None:
        """Scale the dry friction."""
        self._model.dof_frictionloss[self._dofs] = share * self._friction

    def set_payload(self, mass: float) -> None:
        """Put `mass` (kg) at the last link's centre of mass. No driver compensates for it."""
        self._model.body_mass[self._last_link] = self._last_link_mass + mass
        self._data.xfrc_applied[self._last_link, :3] = mass * self._compensation
        mujoco.mj_setConst(self._model, mujoco.MjData(self._model))

    def step(self, command: np.ndarray, enabled: bool = True) -> None:
        """Advance by one period. The drives switch off while a command is not finite.

        The brakes hold the arm while it is not `enabled`, and while `braked` is set.
        """
        self._in_transit.append(command)
        command = self._in_transit.popleft()
        implicit: np.ndarray | float = 0.0  # N m, the drives' damping, which MuJoCo applies itself
        if not np.isfinite(command).all():
            self._effort = np.zeros_like(command)
        elif self._interface == "effort":
            self._effort += smoothing(self._period, LAG) * (self._saturate(command) - self._effort)
        elif self._interface == "velocity":
            self._effort = self._saturate(self._velocity_loop(command))
        else:
            implicit = -self._damping * self.velocity
            self._effort = self._saturate(self._stiffness * (command - self.position) + implicit)
        if self.braked or not enabled:
            self._data.qvel[:] = 0
        else:
            self._data.qfrc_applied[self._dofs] = self._effort - implicit
            mujoco.mj_step(self._model, self._data)

    def _saturate(self, effort: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(effort, -self.effort_limit), self.effort_limit)

    def _fit_servos(self, servo: ServoSettings, weight: np.ndarray) -> float:
        """Size the position loops. Returns the share of `weight` (N m) that is left to them.

        MuJoCo integrates their damping implicitly, which keeps them stable at any period.
        """
        inertia = np.diag(self.inertia)
        self._stiffness = servo.bandwidth**2 * inertia  # N m/rad
        self._damping = 2 * DAMPING_RATIO * servo.bandwidth * inertia  # N m s/rad
        self._friction = servo.dead_band * self._stiffness
        self._encoder = servo.encoder
        self._model.dof_damping[self._dofs] += self._damping
        self._model.dof_solimp[:, :2] = STICTION
        full_sag = (weight / self._stiffness).max()  # rad
        return servo.sag / full_sag if servo.sag < full_sag else 1.0

    def _velocity_loop(self, command: np.ndarray) -> np.ndarray:
        """The effort of a critically damped loop that follows a velocity and its integral."""
        lead = self._setpoint + command * self._period * (not self.braked) - self.position
        lead = lead.clip(-VELOCITY_WINDUP, VELOCITY_WINDUP)
        self._setpoint = self.position + lead
        acceleration = VELOCITY_BANDWIDTH * (
            VELOCITY_BANDWIDTH * lead + 2 * (command - self.velocity)
        )
        return self.inertia @ acceleration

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
