"""A simulated arm whose drives close their own position loops, with gains that are out of reach."""

from __future__ import annotations

import json
import math
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numba
import numpy as np

from benchmarks.race.rig import DT, _step1, _step2
from benchmarks.servo.paths import PATHS

ROBOTS = Path(__file__).parent.parent / "robots"
SETTLE = 1.6  # s at the first command, before a trial
NOISE = 2e-5  # rad, the sensor's standard deviation


@dataclass(frozen=True)
class Spec:
    """One entry of arms.json."""

    robot: str
    layout: int  # seeds the home pose
    delay: int  # ticks
    bandwidth: float  # rad/s
    friction: float  # share of the effort limit
    encoder: float  # rad a count
    carried: float  # share of gravity that the drives compensate
    period: float = 0.004  # s
    damping: float = 0.7  # ratio
    feed_forward: float = 0.0  # share of the command's speed that the drives feed forward
    integral: float = 0.0  # 1/s; the integral gain over the proportional one
    paths: str = "three_moves"
    wear: float = 0.15  # how much the friction varies between trials
    resonance: float = 0.0  # Hz, of a spring between each motor and its link; 0 if rigid
    link_encoder: bool = False  # whether an elastic joint reports its link's angle, not its motor's


def specs() -> dict[str, Spec]:
    """The arms of arms.json, on which the method's constants were chosen."""
    entries = json.loads((Path(__file__).parent / "arms.json").read_text())
    return {name: Spec(**entry) for name, entry in entries.items()}


def drawn(seed: int) -> Spec:
    """An arm with every flaw drawn at random."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return low * (high / low) ** rng.random()

    period = float(rng.choice([0.001, 0.002, 0.004, 0.008, 0.01, 0.02]))
    return Spec(
        robot=str(rng.choice(["ur5", "panda", "random_a", "random_b", "random_c"])),
        layout=seed,
        delay=round(between(0.004, 0.08) / period),
        bandwidth=between(18, 60),
        friction=between(0.01, 0.06),
        encoder=between(1e-5, 2e-3),
        carried=float(rng.choice([0, 0.5, 0.95])),
        period=period,
        damping=between(0.4, 1),
        feed_forward=float(rng.choice([0, 0, 0, 0.8])),
        integral=float(rng.choice([0, 0, 0, 2])),
        paths=str(rng.choice(["three_moves", *PATHS])),
        resonance=between(10, 25) * (rng.random() < 1 / 3),
        link_encoder=bool(rng.random() < 1 / 2),
    )


class Arm:
    """One robot, with delay, lag, friction, sag and an encoder."""

    def __init__(self, spec: Spec) -> None:
        urdf = ROBOTS / f"{spec.robot}.urdf"
        model = mujoco.MjModel.from_xml_string(urdf.read_text())
        self.joints = [model.joint(j).name for j in range(model.njnt)]
        self.period = spec.period
        self.resolution = math.hypot(NOISE, spec.encoder / math.sqrt(12))  # rad RMS
        joints = {j.get("name"): j for j in ElementTree.parse(urdf).findall("joint")}
        self._limit = np.array([float(joints[j].find("limit").get("effort")) for j in self.joints])
        self._substeps = math.ceil(spec.period / (DT / 4 if spec.resonance else DT))
        model.opt.timestep = step = spec.period / self._substeps
        model.dof_armature[:] = 0.006 * self._limit
        model.dof_damping[:] = 0.02 * self._limit
        self._spec, self._model, self._data = spec, model, mujoco.MjData(model)

        low, high = np.clip(model.jnt_range, -2.0, 2.0).T
        shift = np.random.default_rng(spec.layout).uniform(-0.3, 0.3, model.nv)
        self._data.qpos[:] = self._home = (low + high) / 2 + shift
        mass = self._mass()
        p = np.maximum(np.diag(mass) * spec.bandwidth**2, self._limit / 0.15)
        stable = 0.25 / np.diag(np.linalg.inv(mass)) / step
        d = np.minimum(2 * spec.damping * np.sqrt(p * np.diag(mass)), stable)
        self._gains = np.array([p, p * spec.integral * step, d])

        self._drive = np.zeros((3, model.nv))  # motor inertia, stiffness, damping; zero if rigid
        if spec.resonance:
            motor = 0.6 * model.dof_armature
            model.dof_armature[:] -= motor
            omega = 2 * np.pi * spec.resonance
            reduced = 1 / (1 / motor + np.diag(np.linalg.inv(self._mass())))
            self._drive[:] = motor, reduced * omega**2, 0.16 * reduced * omega
            self._gains[2] = np.minimum(d, motor / step)

    def path(self, rng: np.random.Generator) -> np.ndarray:
        return PATHS[self._spec.paths](self._home, rng, self.period)

    def follow(self, command: np.ndarray, seed: int | tuple[int, ...]) -> np.ndarray:
        """The measured positions, one row for each row of `command`."""
        spec, model, data, rng = self._spec, self._model, self._data, np.random.default_rng(seed)
        mujoco.mj_resetData(model, data)
        data.qpos[:] = self._home
        wear = np.exp(spec.wear * rng.standard_normal(model.nv))
        friction = spec.friction * self._limit * wear
        model.dof_frictionloss[:] = 0 if spec.resonance else friction
        settle = round(SETTLE / self.period)
        sent = command[np.maximum(np.arange(-settle, len(command)) - spec.delay, 0)]
        speed = spec.feed_forward * np.diff(sent, axis=0, prepend=sent[:1]) / self.period
        seen = _follow(
            model._address, data._address, data.qpos, data.qvel, data.qfrc_applied, data.qfrc_bias,
            sent, speed, self._gains, self._limit, float(spec.carried), self._substeps,
            self._drive, friction, model.opt.timestep, spec.link_encoder,
        )[settle:]  # fmt: skip
        return spec.encoder * np.rint(
            (seen + NOISE * rng.standard_normal(seen.shape)) / spec.encoder
        )

    def _mass(self) -> np.ndarray:
        mujoco.mj_forward(self._model, self._data)
        mass = np.zeros((self._model.nv, self._model.nv))
        for row, unit in zip(mass, np.eye(len(mass)), strict=True):
            mujoco.mj_mulM(self._model, self._data, row, unit)
        return mass


@numba.njit
def _follow(
    model, data, q, v, applied, bias, sent, speed, gains, limit, carried, substeps,
    drive, friction, step, link_encoder,
):  # fmt: skip
    seen, integral = np.zeros_like(sent), np.zeros_like(q)
    elastic = drive.any()
    angle, rate = (q.copy(), v.copy()) if elastic else (q, v)  # of the motors
    for t in range(len(sent)):
        seen[t] = q if link_encoder else angle
        for _ in range(substeps):
            _step1(model, data)
            for j in range(len(q)):
                error = sent[t, j] - angle[j]
                integral[j] += gains[1, j] * error
                effort = gains[0, j] * error + integral[j] + gains[2, j] * (speed[t, j] - rate[j])
                applied[j] = min(max(effort, -limit[j]), limit[j]) + carried * bias[j]
                if elastic:
                    spring = drive[1, j] * (angle[j] - q[j]) + drive[2, j] * (rate[j] - v[j])
                    free = rate[j] + (applied[j] - spring) * step / drive[0, j]
                    rate[j] = np.sign(free) * max(abs(free) - friction[j] * step / drive[0, j], 0.0)
                    angle[j] += rate[j] * step
                    applied[j] = spring
            _step2(model, data)
    return seen
