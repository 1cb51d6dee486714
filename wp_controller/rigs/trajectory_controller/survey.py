"""What a live arm and its controller look like, before anything is changed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wp_controller.core.arrays import Array, whole_turns
from wp_controller.files import urdf
from wp_controller.files.urdf import JointLimits
from wp_controller.learners.correction import Correction
from wp_controller.motion.limits import per_joint
from wp_controller.motion.path import Motion
from wp_controller.rigs.trajectory_controller import gains
from wp_controller.rigs.trajectory_controller.gains import FloatValues
from wp_controller.rigs.trajectory_controller.gains_in_effect import differing_gains
from wp_controller.rigs.trajectory_controller.link import ControllerState, Setup
from wp_controller.rigs.trajectory_controller.settings import ArmSettings

SURVEY_TIME = 0.7  # s for which an arm at rest is watched
UNLIMITED = JointLimits(-math.inf, math.inf, math.inf, math.inf, False, False)
REPORT_CURRENT = ("ur_robot_driver/",)  # hardware plugins whose `effort` is in amperes
OFFSET_SPEED = 0.6  # the share of limits.velocity at which a correction may change,
FASTEST_OFFSET = 1.5  # and the most in rad/s
OFFSET_RISE = 0.04  # s in which it may reach that speed


@dataclass(frozen=True)
class Survey:
    """Its arrays follow the order of `joints`. Those from `states` need at least one state."""

    controller: str  # its fully qualified node name
    parameters: dict[str, Any]  # all of the controller's, and any others that are to be tuned
    joints: Sequence[str] = ()  # none, unless it is a trajectory controller
    urdf_text: str = ""
    states: Sequence[ControllerState] = field(default_factory=list)  # about a second of them
    fault: str = ""  # see Link.fault
    foreign_goal: bool = False
    rival: bool = False  # another tuner has the controller
    backup: tuple[Path, FloatValues] | None = None  # see ParameterBackup.read

    @property
    def interface(self) -> str:
        """`position`, `velocity` or `effort`: the first of those that the controller commands."""
        commanded = self.parameters.get("command_interfaces") or []
        return next((name for name in urdf.COMMAND_INTERFACES if name in commanded), "effort")

    @property
    def uses_gains(self) -> bool:
        """Whether the controller closes a PID loop of its own."""
        commanded = self.parameters.get("command_interfaces")
        open_loop = self.parameters.get("open_loop_control")
        return commanded == ["effort"] or (commanded == ["velocity"] and not open_loop)

    @property
    def humble(self) -> bool:
        """Humble declares any key of its YAML file, but only Humble has `normalize_error`."""
        return any(gains.gain(j, "normalize_error") in self.parameters for j in self.joints)

    @property
    def gains(self) -> FloatValues:
        """The controller's gains and its finite clamps, if it uses them."""
        kinds = gains.ON_HUMBLE if self.humble else gains.WATCHED
        names = gains.named(self.joints, kinds) if self.uses_gains else []
        found = {name: self.parameters.get(name) for name in names}
        return {k: v for k, v in found.items() if isinstance(v, float) and math.isfinite(v)}

    @cached_property
    def hidden_gains(self) -> FloatValues:
        """The gains in effect, where they are not those that the parameters read."""
        return differing_gains(self.states, self.joints, self.gains, ())

    @cached_property
    def positions(self) -> Array:
        """In rad, shape (states, joints)."""
        return np.array([state.sample.position for state in self.states])

    @property
    def pose(self) -> Array:
        """Where the arm stands, in rad."""
        return np.median(self.positions, axis=0)

    @property
    def sag(self) -> Array:
        """The error at which the arm stands, in rad."""
        return np.median([state.error[0] for state in self.states], axis=0)

    @property
    def rate(self) -> float:
        """States a second, on the controller's own clock. Lost ones do not count against it."""
        steps = np.diff([state.sample.time for state in self.states])
        return float(1 / np.median(steps[steps < 1.5 * np.quantile(steps, 0.25)]))

    @property
    def measures_effort(self) -> bool:
        """Whether joint_states has efforts that can be compared with limits.effort."""
        return self.states[-1].sample.effort is not None

    @cached_property
    def reports_current(self) -> bool:
        """Whether the driver is known to report amperes in place of N m."""
        plugins = urdf.hardware_plugins(self.urdf_text) if self.urdf_text else {}
        return any(plugins.get(joint, "").startswith(REPORT_CURRENT) for joint in self.joints)

    @cached_property
    def _urdf_limits(self) -> dict[str, JointLimits]:
        return urdf.joint_limits(self.urdf_text) if self.urdf_text else {}

    def limits(self, joint: str) -> JointLimits:
        """The URDF's. A joint that `may_jump` has to stay within the turn that it is in."""
        limits = self._urdf_limits.get(joint, UNLIMITED)
        return replace(limits, lower=-math.pi, upper=math.pi) if self.may_jump(joint) else limits

    def may_jump(self, joint: str) -> bool:
        """Whether its driver may wrap it at ±π, and the controller see an error of 2π there."""
        wraps = gains.named([joint], ("angle_wraparound", "normalize_error"))
        if not self.humble or any(map(self.parameters.get, wraps)):
            return False
        continuous = self._urdf_limits.get(joint, UNLIMITED).continuous
        return continuous and abs(self.pose[self.joints.index(joint)]) <= math.pi

    def turns(self, path: Motion) -> Array:
        """The whole turns, in rad, that bring a path's continuous joints to where the arm is."""
        lowest, highest, _ = path.extent()
        continuous = [self.limits(joint).continuous for joint in self.joints]
        return continuous * whole_turns(self.pose - (lowest + highest) / 2)

    def tolerance(self, joint: str) -> float:
        """The tracking error at which the controller abandons a motion."""
        return max(self.parameters.get(f"constraints.{joint}.trajectory") or 0, 0) or math.inf

    def tolerances(self, settings: ArmSettings) -> list[float]:
        """Those of our goals. They stop an arm that we can no longer reach, and a stale goal."""
        ours = 2 * per_joint(settings.limits.tracking_error, len(self.joints))
        return np.minimum(ours, [self.tolerance(joint) for joint in self.joints]).tolist()

    def setup(
        self,
        settings: ArmSettings,
        originals: FloatValues,
        tuned: Sequence[str],
        turns: Array | None = None,
    ) -> Setup:
        """Given the path's `turns`, the limits on positions move by those. Without, none apply."""
        count, limits = len(self.joints), replace(settings.limits, lower=(), upper=())
        if turns is not None:
            lower = per_joint(settings.limits.lower, count, -math.inf) + turns
            upper = per_joint(settings.limits.upper, count) + turns
            limits = replace(limits, lower=tuple(lower), upper=tuple(upper))
        return Setup(settings.joints, self.interface, originals, (*tuned,), limits, settings.motion)

    def blank_correction(self, settings: ArmSettings) -> Correction:
        """A correction that has learned nothing. It keeps commands within the URDF's range."""
        limits, count = settings.limits, len(self.joints)
        speed = np.minimum(OFFSET_SPEED * per_joint(limits.velocity, count), FASTEST_OFFSET)
        return Correction(
            self.joints,
            1 / self.rate,
            max_offset=per_joint(limits.tracking_error, count),
            max_speed=speed,
            max_acceleration=speed / OFFSET_RISE,
            lower=[self.limits(joint).lower for joint in self.joints],
            upper=[self.limits(joint).upper for joint in self.joints],
        )

    def lag(self, path: Motion) -> Array:
        """The largest error in rad that the path's speed causes, under velocity commands.

        It follows de/dt = ((1 - ff) v - p e) / (1 + d), for a drive that does as it is told.
        """
        if self.interface != "velocity":
            return np.zeros(len(self.joints))
        p, d, ff = (
            gains.column(self.gains, self.joints, k) for k in ("p", "d", gains.FEED_FORWARD)
        )
        times, step = np.linspace(0, path.duration, 2000, retstep=True)
        error = largest = np.zeros(len(self.joints))
        for velocity in path.along(times)[:, 1]:
            error = ((1 + d) * error + step * (1 - ff) * velocity) / (1 + d + step * p)
            largest = np.maximum(largest, np.abs(error))
        return largest

    def identity(self) -> dict[str, Any]:
        """What tells this arm from another with the same names."""
        fingerprint = urdf.fingerprint(self.urdf_text) if self.urdf_text else ""
        return {"interface": self.interface, "urdf": fingerprint}

    def differences(self, identity: Mapping[str, Any]) -> Iterator[str]:
        """How this arm differs from the one that had `identity`, as far as that says."""
        own = self.identity()
        if (before := identity.get("interface", self.interface)) != self.interface:
            yield f"the controller commands {self.interface}, where the run's commanded {before}"
        if identity.get("urdf", own["urdf"]) != own["urdf"]:
            yield "robot_description has other masses, lengths or limits than the run's had"
