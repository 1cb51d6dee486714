"""A simulated arm under a trajectory controller, seen through a driver with a real one's quirks."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wp_controller import schema
from wp_controller.core.arrays import whole_turns
from wp_controller.errors import BadInput
from wp_controller.files import urdf
from wp_controller.sim.arm.goal import Goal, GoalTolerances
from wp_controller.sim.arm.model import arm_joints
from wp_controller.sim.arm.parameters import default_parameters, overridden
from wp_controller.sim.arm.settings import FIELDS, LIVE, SimSettings
from wp_controller.sim.arm.trajectory import Point
from wp_controller.sim.arm.trajectory_controller import PublishedState, TrajectoryController

UR5 = Path(__file__).with_name("robots") / "ur5.urdf"
SOFT_BANDWIDTH = 10.0  # rad/s, of the default gains
SAG = 0.05  # rad, the most that the default gains give way to gravity
SETTLING = 4.0  # s simulated before the start

if TYPE_CHECKING:
    from wp_controller.sim.arm.plant import ArmPlant


class StandIn:
    """Starts settled, holding `arm.home`. `overrides` are the controller's parameters."""

    def __init__(
        self,
        settings: SimSettings,
        overrides: Mapping[str, Any] = {},
        log: Callable[[str], object] = print,
    ) -> None:
        from wp_controller.sim.arm.plant import ArmPlant  # needs MuJoCo

        self.settings = settings
        self.urdf_text = _read(Path(settings.urdf or UR5))
        limits = urdf.joint_limits(self.urdf_text, hard=True)
        joints = overrides.get("joints") or arm_joints(self.urdf_text)
        if not isinstance(joints, list):
            raise BadInput(f"joints: must be a list of names, not {joints!r}")
        defaults = default_parameters(settings.distribution, joints)
        defaults["update_rate"] = max(defaults["update_rate"], round(settings.rate))
        chosen = overridden(defaults, overrides)
        if not max(100, round(settings.rate)) <= chosen["update_rate"] <= 2000:
            raise BadInput("update_rate: must be 100 to 2000, and at least sim.rate")

        self.period = 1 / chosen["update_rate"]  # s
        interface = chosen["command_interfaces"][0]
        self.arm = ArmPlant(self.urdf_text, joints, interface, self.period, settings)
        continuous = [joint for joint in joints if limits[joint].continuous]
        for name, gains in _soft_gains(self.arm, interface).items():
            chosen |= {f"gains.{j}.{name}": float(g) for j, g in zip(joints, gains, strict=True)}
        self.parameters = chosen | dict(overrides)
        if settings.distribution == "jazzy":  # Humble declares whatever the YAML holds
            for name in sorted(overrides.keys() - chosen.keys()):
                log(f"ignoring the parameter {name}, which this controller does not have")
                del self.parameters[name]
        self.controller = TrajectoryController(
            settings.distribution, self.parameters, continuous, log
        )

        welded = {name: joint for name, joint in limits.items() if name not in joints}
        self._names = [*joints, *welded]
        self._welded = np.zeros((3, len(welded)))
        self._welded[0] = [np.clip(0, joint.lower, joint.upper) for joint in welded.values()]
        self._wraps = settings.wrap & np.isin(joints, continuous)
        self._rng = np.random.default_rng(settings.seed)
        self._cycles = 0
        self.measured = np.zeros((3, len(joints)))  # the last cycle's position, velocity and effort
        self._echoes = deque([(self.arm.home, 0 * self.arm.home)], maxlen=settings.delay + 1)
        self.change_settings({})
        self._settle()
        if not settings.active:
            self.deactivate()

    @property
    def time(self) -> float:
        """Simulated seconds since the start."""
        return self._cycles * self.period

    def set_parameters(self, changes: Mapping[str, Any]) -> None:
        """Write some of the controller's parameters."""
        self.parameters = self.parameters | dict(changes)
        if not self.settings.ignore_gains:
            self.controller.set_parameters(self.parameters)

    def change_settings(self, changes: Mapping[str, Any]) -> None:
        """Change some of the LIVE settings. Raises BadInput for another, or for a bad value."""
        if fixed := sorted(changes.keys() - LIVE):
            raise BadInput(f"{fixed[0]}: cannot change while the arm runs")
        checked = schema.build(SimSettings, changes)
        self.settings = replace(self.settings, **{name: getattr(checked, name) for name in changes})
        self.controller.speed_scaling = self.settings.speed_scaling
        self.arm.set_payload(self.settings.payload)

    def send_goal(
        self,
        names: Sequence[str],
        points: Sequence[Point],
        tolerances: GoalTolerances | None = None,
        stamp: float | None = None,
    ) -> Goal | None:
        """Send a goal that starts at `stamp` (s, as `time`) or at once. None if it is rejected."""
        asked = tolerances or GoalTolerances()
        return self.controller.receive_goal(names, points, asked, self.time, stamp)

    def cancel(self, goal: Goal) -> None:
        """Cancel `goal`, unless it has ended."""
        self.controller.cancel(goal)

    def send_trajectory(
        self, names: Sequence[str], points: Sequence[Point], stamp: float | None = None
    ) -> bool:
        """Send a trajectory as on the topic. False if it is discarded."""
        return self.controller.receive(names, points, self.time, stamp)

    def deactivate(self) -> None:
        """The brakes hold the arm until the controller is active again."""
        self.controller.deactivate()

    def activate(self) -> None:
        """Activate the controller, unless it is active."""
        if not self.controller.active:
            self.controller.activate(self.measured[0])

    def restart(self) -> None:
        """Deactivate and activate the controller."""
        self.deactivate()
        self.activate()

    def step(self) -> None:
        """One control cycle. `time`, `joint_state` and `controller_state` then tell of it."""
        self._cycles += 1
        self.measured = measured = self.arm.measure()
        if self.settings.echo:
            measured[:2] = self._echoes[0]
            measured[0] += self.settings.echo_offset
        if self.settings.zero_effort:
            measured[2] = 0
        if self.settings.wrap:
            measured[0] -= self._wraps * whole_turns(measured[0])
        command = self.controller.update(self.time, measured[0], measured[1])
        self._echoes.append(self.controller.commanded[:2])
        self.arm.step(command, enabled=self.controller.active)

    def controller_state(self) -> PublishedState | None:
        """What the last cycle put on ~/controller_state, or None if it put nothing there."""
        return self.controller.state() if self.controller.publishes else None

    def joint_state(self) -> dict[str, list[Any]]:
        """The fields of a JointState message, as the driver reports them."""
        names, rows = self._names, np.hstack([self.measured, self._welded])
        if self.settings.shuffle:
            order = self._rng.permutation(len(names))
            names, rows = [names[j] for j in order], rows[:, order]
        state = dict(zip(FIELDS, rows.tolist(), strict=True))
        return {"name": names, **{name: state[name] for name in self.settings.fields}}

    def _settle(self) -> None:
        """Without friction, which would catch the arm short of its equilibrium."""
        self.controller.activate(self.arm.home)
        self.arm.set_friction(0.0)
        self._cycles = -round(SETTLING / self.period)
        while self._cycles < 0:
            self.step()
        self.arm.set_friction(1.0)


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(urdf.MAX_SIZE + 1)
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"cannot read the URDF {path}: {error}") from None


def _soft_gains(arm: ArmPlant, interface: str) -> dict[str, np.ndarray]:
    """What a careful person would guess, to three digits."""
    inertia = np.diag(arm.inertia)
    bandwidth = min(SOFT_BANDWIDTH, 0.4 / arm.latency)
    if interface == "effort":
        p = np.maximum(bandwidth**2 * inertia, arm.load / SAG)
        d = 1.4 * np.sqrt(p * inertia)
        fastest = np.linalg.eigvals(np.linalg.solve(arm.inertia, np.diag(d))).real.max()  # 1/s
        d *= min(1.0, 0.9 / (fastest * arm.latency))
    else:
        p, d = np.full_like(inertia, bandwidth), np.full_like(inertia, 0.02)
    return {
        name: np.array([float(f"{gain:.3g}") for gain in gains])
        for name, gains in (("p", p), ("d", d))
    }
