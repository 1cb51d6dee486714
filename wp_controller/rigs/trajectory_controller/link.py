"""What the rig needs of a trajectory controller. ros_link.py provides it over ROS."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from wp_controller.core.arrays import Array
from wp_controller.motion.path import Motion
from wp_controller.motion.sample import Sample
from wp_controller.motion.settings import LimitSettings, MotionSettings
from wp_controller.rigs.trajectory_controller.gains import FloatValues

ROUNDING = 1e-9  # rad/s
OUTPUTS = {"effort": "effort", "velocity": "velocities", "position": "positions"}  # field names
BATCH = 100  # states from which `receive` leaves the rest for its next call


class ControllerState(NamedTuple):
    """One cycle of the controller. `reference` and `error` have rows for position and velocity."""

    sample: Sample
    reference: Array
    error: Array
    output: Array  # N m, rad/s or rad, by the command interface
    trajectory_time: float  # s into the running trajectory; speed scaling slows it
    clock_time: float  # s since that trajectory began

    @property
    def led(self) -> bool:
        """Whether the reference is moving, by more than a rounding error."""
        return bool(abs(self.reference[1]).max() > ROUNDING)


@dataclass(frozen=True)
class Setup:
    """What is known of an arm before the first change. The watchdog gets a copy."""

    joints: tuple[str, ...]
    interface: str  # effort, velocity or position
    originals: FloatValues
    tuned: tuple[str, ...]  # the names in `originals` that a run changes
    limits: LimitSettings
    motion: MotionSettings


class Link(Protocol):
    """Only `receive` blocks, and only briefly, so that the limits are always watched."""

    foreign_goal: bool  # another node's goal is running

    @property
    def fault(self) -> str:
        """Why the arm cannot be used, if a topic beside controller_state says so."""

    def now(self) -> float:
        """A monotonic clock, in s."""

    def receive(self) -> list[ControllerState]:
        """The states that have come since the last call, oldest first, up to about BATCH."""

    def send(self, motion: Motion) -> Callable[[], bool | None]:
        """Send a goal that starts on arrival. The function says if it was accepted, once known."""

    def withdraw(self) -> None:
        """Keep a goal that has not been answered from being delivered later."""

    def write(self, values: FloatValues) -> Callable[[], bool]:
        """Set parameters. The function says whether they are set, and raises if one is refused."""

    def read(self, names: Iterable[str]) -> Callable[[], FloatValues | None]:
        """Ask for parameters. The function gives them, once they have come."""
