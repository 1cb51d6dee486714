"""The settings of the stand-in arm."""

from __future__ import annotations

from dataclasses import dataclass, field

from wp_controller.schema import setting
from wp_controller.sim.arm.parameters import PIDS

FIELDS = ("position", "velocity", "effort")
LIVE = ("speed", "speed_scaling", "payload")  # the settings that may change while the arm runs


@dataclass(frozen=True)
class ServoSettings:
    """The drives under position commands: a PD loop for each joint, with no feed-forward.

    Prismatic joints take m for rad.
    """

    bandwidth: float = setting(40.0, "Of each drive's loop", "rad/s", low=5, high=200)
    sag: float = setting(0.005, "The most that gravity pulls a joint away", "rad", low=0, high=1)
    dead_band: float = setting(0.001, "The error that friction holds", "rad", low=0, high=0.02)
    encoder: float = setting(0.0002, "The step of measured positions", "rad", low=0, high=0.1)


@dataclass(frozen=True)
class SimSettings:
    """The simulated hardware and its driver: the node's `sim.*` parameters."""

    urdf: str = setting("", "The robot's URDF file. Empty for the UR5")
    distribution: str = setting("jazzy", "Whose controller to imitate", choices=tuple(PIDS))
    gravity_compensation: float = setting(0.9, "Share of the weight carried", low=0, high=1)
    pose: tuple[float, ...] = setting((), "Where to start. Empty for a bent pose", "rad")
    speed: float = setting(1.0, "Simulated seconds per second", low=0.01, high=100)
    seed: int = setting(0, "Seed of the noise", low=0)
    delay: int = setting(1, "Control cycles until a command arrives", low=0, high=100)
    noise: float = setting(1.0, "Multiplies the sensors' noise", low=0, high=100)
    clock_offset: float = setting(0.0, "Added to the arm's clock", "s", low=-1e9, high=1e8)
    rate: float = setting(250.0, "Joint states per simulated second", "Hz", low=1, high=2000)
    fields: tuple[str, ...] = setting(FIELDS, "What joint states hold", choices=FIELDS)
    active: bool = setting(True, "Whether the controller starts active")
    speed_scaling: float = setting(1.0, "The speed slider, where 0 pauses", low=0, high=1)
    payload: float = setting(0.0, "A mass at the last link", "kg", low=0, high=1000)
    zero_effort: bool = setting(False, "Report every effort as 0")
    echo: bool = setting(False, "Report the commands as the state")
    echo_offset: float = setting(0.0, "Added to echoed positions", "rad", low=-1, high=1)
    ignore_gains: bool = setting(False, "Accept new gains, but keep using the first ones")
    wrap: bool = setting(False, "Measure continuous joints within ±π")
    shuffle: bool = setting(False, "Report the joints in a new order every time")
    servo: ServoSettings = field(default_factory=ServoSettings)
