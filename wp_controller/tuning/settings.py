"""The settings of every run. Each rig adds its own, in a subclass."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, TypeVar

from wp_controller.core.parameters import Parameter
from wp_controller.errors import BadInput
from wp_controller.learners import LOOP_METHOD, METHODS, LearningSettings, default_method
from wp_controller.motion.settings import LimitSettings
from wp_controller.policies import Policy
from wp_controller.schema import setting
from wp_controller.schema.arguments import RosArguments
from wp_controller.schema.parameter_list import LiveParameter

S = TypeVar("S", bound="RunSettings")
CORRECTION = "correction"  # the method that learns a Correction, and no parameters
MEASURE = "measure"  # the method that only measures the margins of the present gains
LOST_LINK = (
    "Nothing can cross a lost link: a plant on another computer needs a command timeout of its own."
)


@dataclass(frozen=True)
class StopSettings:
    """The `stop` section: how the plant is left."""

    action: str | None = setting(
        None,
        "How the plant is stopped. `zero` is for `direct`; `command` and `none` are for `command`",
        choices=("zero", "service", "command", "none"),
    )
    service: str = setting("", "The `std_srvs/Trigger` service for the action `service`")
    command: tuple[str, ...] = setting(
        (), "The program and its arguments, for the action `command`"
    )
    patience: float = setting(
        120.0, "How long the watchdog keeps trying to reach a lost plant", "s", low=0, high=86400
    )


@dataclass(frozen=True)
class RunSettings:
    """What every rig is told. Its methods need no ROS and no robot."""

    OWN_METHODS: ClassVar[tuple[str, ...]] = ()  # those that it has beside METHODS

    rig: str | None = setting(None, "What runs a trial")
    method: str | None = setting(
        None,
        "How to learn. Default: the best method for the rig and the parameters",
        choices=(*METHODS, LOOP_METHOD, CORRECTION, MEASURE),
    )
    trials: int = setting(60, "Most trials to run, validation included", low=3, high=10_000_000)
    seed: int = setting(0, "Seed of every random choice", low=0)
    stop_early: bool = setting(True, "Stop learning when more trials are unlikely to pay")
    start_from: str = setting("", "An earlier run, whose result gives the starting values")
    explore: bool = setting(True, "False runs the starting values in every trial")
    parameters: tuple[Parameter, ...] = setting(
        (),
        "What to tune: `names`, and for each name `start`, `lower`, `upper`, `group`, `kind`,"
        " `integer`, `choices`",
    )
    learning: LearningSettings = LearningSettings()
    limits: LimitSettings = LimitSettings()
    stop: StopSettings = StopSettings()

    def check(self) -> None:
        """Raise BadInput if settings contradict each other. It starts with the one at fault."""

    def refuse_unsupported(self) -> None:
        """Raise BadInput for what the shared sections allow, but this rig cannot honour."""
        if self.stop.action in ("command", "none") or self.stop.command:
            key = "stop.command" if self.stop.command else "stop.action"
            raise BadInput(
                f"{key}: only the rig `command` has the stop actions `command` and `none`"
            )
        for parameter in self.parameters:
            if isinstance(parameter, LiveParameter):
                raise BadInput(f"parameters.{parameter.name}: needs start")

    def what_to_tune(self) -> tuple[Policy | None, tuple[Parameter, ...]]:
        """The policy, where the rig runs one, and the parameters."""
        return None, self.parameters

    def best_method(self) -> str:
        """The method for a run that names none and has no `learning` settings."""
        policy, parameters = self.what_to_tune()
        return default_method(parameters, policy, {})

    def with_method(self: S) -> S:
        """The same settings, with a method."""
        if self.method is not None:
            return self
        options = asdict(self.learning)
        if any(value is not None for value in options.values()):
            return replace(self, method=default_method((), None, options))
        return replace(self, method=self.best_method())

    def plan(self) -> Iterator[str]:
        """What a run will do to the plant, in lines for `check`."""
        yield from ()

    def resolved(self: S, arguments: RosArguments) -> S:
        """The same settings, with the names of nodes made absolute."""
        return self
