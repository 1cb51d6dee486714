"""The settings of the `command` rig."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wp_controller.errors import BadInput
from wp_controller.rigs.black_box_settings import BlackBoxSettings
from wp_controller.rigs.command.names import nodes_of
from wp_controller.rigs.command.program import Command
from wp_controller.rigs.ros_names import check_ros_name, check_stop_service
from wp_controller.schema import setting
from wp_controller.schema.arguments import RosArguments
from wp_controller.spelling import listing
from wp_controller.tuning.settings import LOST_LINK

TIMEOUT = 600.0  # s
STOP_ACTIONS = ("service", "command", "none")


@dataclass(frozen=True)
class CommandSettings(BlackBoxSettings):
    """A program runs each trial, and prints its cost."""

    command: tuple[str, ...] = setting(
        (), "The program that runs a trial on the rig `command`, followed by its arguments"
    )
    command_folder: str = setting(
        "",
        "Where the rig `command` runs its programs. The default is the settings file's folder",
    )

    @property
    def timeout(self) -> float:
        """How long the command may run, in s."""
        return self.trial_timeout or TIMEOUT

    @property
    def nodes(self) -> list[str]:
        """The nodes whose parameters are tuned."""
        return nodes_of(p.name for p in self.parameters)

    @property
    def needs_ros(self) -> bool:
        return bool(self.nodes or self.stop.service)

    def refuse_unsupported(self) -> None:
        """This rig has every stop action, and can read a parameter's start from its node."""

    def trial_command(self) -> Command:
        return Command(self.command, self.command_folder)

    def stop_command(self) -> Command | None:
        return Command(self.stop.command, self.command_folder) if self.stop.command else None

    def check(self) -> None:
        if not self.command:
            raise BadInput("command: is missing; write it as [program, argument, ...]")
        for key, words in ("command", self.command), ("stop.command", self.stop.command):
            if words[:1] == ("",) or any("\0" in word for word in words):
                raise BadInput(f"{key}: needs a program's name first, and no NUL character")
        self._check_stop()
        for name in (p.name for p in self.parameters if ":" in p.name):
            check_ros_name(f"parameters.{name}", name.partition(":")[0])
        super().check()

    def resolved(self, arguments: RosArguments) -> CommandSettings:
        parameters = [
            replace(p, name=arguments.full(p.name)) if ":" in p.name else p for p in self.parameters
        ]
        folder = str(Path(arguments.located(self.command_folder)))
        return replace(self, parameters=tuple(parameters), command_folder=folder)

    def plan(self) -> Iterator[str]:
        if self.nodes:
            yield f"Each trial sets parameters of {listing(self.nodes)}."
            yield "  Their starting values and types are read from there."
        yield f"Each trial runs `{shlex.join(self.command)}`, for at most {self.timeout:g} s."
        stop = {
            "service": f"{self.stop.service} is called",
            "command": f"`{shlex.join(self.stop.command)}` runs",
            "none": "NOTHING stops the plant",
        }
        yield "After a failure, a timeout or a trip, and at the end, its processes are ended."
        yield f"  Then {stop[str(self.stop.action)]}."
        if self.nodes:
            yield "  Then the original values go back."
        yield "This rig sees no limits. The command has to watch them, and print `inf` for a trip."
        yield LOST_LINK

    def _check_stop(self) -> None:
        stop = self.stop
        if stop.action not in STOP_ACTIONS:
            what = f"cannot be `{stop.action}` on this rig" if stop.action else "is missing"
            raise BadInput(
                f"stop.action: {what}. A wheel keeps turning after its sender dies, so choose "
                "`service` (call stop.service), `command` (run stop.command) or `none`"
            )
        check_stop_service(stop)
        if (stop.action == "command") != bool(stop.command):
            raise BadInput("stop.command: is the program to run, when stop.action is `command`")
