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


@dataclass(frozen=True)
class Spec:
    """One entry of arms.json."""

    robot: str
    layout: int  # seeds the home pose
    delay: int  # ticks
    bandwidth: float  # rad/s
    friction: float  # share of the effort limit; it changes by 15% between trials
    encoder: float  # rad a count
    carried: float  # share of gravity that the drives compensate
    period: float = 0.004  # s
    damping: float = 0.7  # ratio
    feed_forward: float = 0.0  # share of the command's speed that the drives feed forward
    integral: float = 0.0  # 1/s; the integral gain over the proportional one
    paths: str = "three_moves"
    held_out: bool = False  # no constant of the method was chosen on it


def specs() -> dict[str, Spec]:
    entries = json.loads((Path(__file__).parent / "arms.json").read_text())
    return {name: Spec(**entry) for name, entry in entries.items()}


class Arm:
    """One robot, with delay, lag, friction, sag and an encoder."""

    def __init__(self, spec: Spec) -> None:
        urdf = ROBOTS / f"{spec.robot}.urdf"
        model = mujoco.MjModel.from_xml_string(urdf.read_text())
        self.joints = [model.joint(j).name for j in range(model.njnt)]
        self.period = spec.period
        joints = {j.get("name"): j for j in ElementTree.parse(urdf).findall("joint")}
        self._limit = np.array([float(joints[j].find("limit").get("effort")) for j in self.joints])
        self._substeps = math.ceil(spec.period / DT)
        model.opt.timestep = step = spec.period / self._substeps
        model.dof_armature[:] = 0.006 * self._limit
        model.dof_damping[:] = 0.02 * self._limit
        self._spec, self._model, self._data = spec, model, mujoco.MjData(model)

        low, high = np.clip(model.jnt_range, -2.0, 2.0).T
        shift = np.random.default_rng(spec.layout).uniform(-0.3, 0.3, model.nv)
        self._data.qpos[:] = self._home = (low + high) / 2 + shift
        mujoco.mj_forward(model, self._data)
        mass = np.zeros((model.nv, model.nv))
        for row, unit in zip(mass, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, self._data, row, unit)
        p = np.maximum(np.diag(mass) * spec.bandwidth**2, self._limit / 0.15)
        stable = 0.25 / np.diag(np.linalg.inv(mass)) / step
        d = np.minimum(2 * spec.damping * np.sqrt(p * np.diag(mass)), stable)
        self._gains = np.array([p, p * spec.integral * step, d])

    def path(self, rng: np.random.Generator) -> np.ndarray:
        return PATHS[self._spec.paths](self._home, rng, self.period)

    def follow(self, command: np.ndarray, seed: int | tuple[int, ...]) -> np.ndarray:
        """The measured positions, one row for each row of `command`."""
        spec, model, data, rng = self._spec, self._model, self._data, np.random.default_rng(seed)
        mujoco.mj_resetData(model, data)
        data.qpos[:] = self._home
        wear = np.exp(0.15 * rng.standard_normal(model.nv))
        model.dof_frictionloss[:] = spec.friction * self._limit * wear
        settle = round(SETTLE / self.period)
        sent = command[np.maximum(np.arange(-settle, len(command)) - spec.delay, 0)]
        speed = spec.feed_forward * np.diff(sent, axis=0, prepend=sent[:1]) / self.period
        seen = _follow(
            model._address, data._address, data.qpos, data.qvel, data.qfrc_applied, data.qfrc_bias,
            sent, speed, self._gains, self._limit, float(spec.carried), self._substeps,
        )[settle:]  # fmt: skip
        return spec.encoder * np.rint(
            (seen + 2e-5 * rng.standard_normal(seen.shape)) / spec.encoder
        )


@numba.njit
def _follow(model, data, q, v, applied, bias, sent, speed, gains, limit, carried, substeps):
    seen, integral = np.zeros_like(sent), np.zeros_like(q)
    for t in range(len(sent)):
        seen[t] = q
        for _ in range(substeps):
            _step1(model, data)
            integral += gains[1] * (sent[t] - q)
            effort = gains[0] * (sent[t] - q) + integral + gains[2] * (speed[t] - v)
            applied[:] = np.minimum(np.maximum(effort, -limit), limit) + carried * bias
            _step2(model, data)
    return seen
