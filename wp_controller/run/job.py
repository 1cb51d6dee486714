"""What a run is asked to do, from the command line or from its journal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from wp_controller import schema
from wp_controller.errors import BadInput
from wp_controller.loop.journal import Record, read_journal
from wp_controller.loop.result import read_result
from wp_controller.loop.tune import starting_at
from wp_controller.policies import Policy
from wp_controller.run.consistency import check_settings, what_to_tune
from wp_controller.schema.arguments import RosArguments
from wp_controller.settings import Settings
from wp_controller.space import Parameter
from wp_controller.spelling import listing


@dataclass(frozen=True)
class Job:
    settings: Settings
    arguments: RosArguments
    parameters: Sequence[Parameter]
    policy: Policy | None
    originals: dict[str, float] | None = None  # of a live controller, once they have been read
    resumed: bool = False

    @classmethod
    def load(cls, arguments: RosArguments) -> Job:
        settings = _settings(arguments, check_settings)
        policy, parameters = what_to_tune(settings)
        if not settings.start_from:
            return cls(settings, arguments, parameters, policy)
        values = read_result(Path(settings.start_from))["values"]
        try:
            if not values.keys() & {p.name for p in parameters}:
                raise BadInput("that run tuned none of these parameters")
            return cls(settings, arguments, starting_at(parameters, values), policy)
        except BadInput as error:
            raise BadInput(f"start_from: {error}") from None

    @classmethod
    def of_run(cls, folder: Path) -> Job:
        header = next(read_journal(folder))
        try:
            settings = schema.build(Settings, header["settings"])
            arguments = RosArguments(**header["arguments"])
            parameters = [Parameter(**parameter) for parameter in header["parameters"]]
        except (KeyError, TypeError, AttributeError) as error:
            raise BadInput(f"the first line of {folder}'s journal is damaged: {error}") from None
        originals = header.get("originals")
        return cls(settings, arguments, parameters, what_to_tune(settings)[0], originals, True)

    def header(self) -> Record:
        return {
            "settings": schema.flatten(self.settings),
            "arguments": asdict(self.arguments),
            "parameters": [asdict(parameter) for parameter in self.parameters],
            "originals": self.originals,
        }

    @property
    def old(self) -> dict[str, float]:
        """The values that a result has to beat."""
        return {p.name: (self.originals or {}).get(p.name, p.start) for p in self.parameters}

    def refuse_changes(self) -> None:
        """Going on under the old settings would ignore, say, a limit that has been lowered."""
        if not all(Path(path).exists() for path in self.arguments.files):
            return
        old: dict[str, Any] = schema.flatten(self.settings)
        new = schema.flatten(_settings(self.arguments))
        if changed := sorted(key for key in old | new if old.get(key) != new.get(key)):
            raise BadInput(
                f"{listing(changed)} changed in {listing(self.arguments.files)} since this run "
                "began. Add --as-begun to go on with its own settings, or start a new run"
            )


def _settings(arguments: RosArguments, check: Callable[[Settings], None] | None = None) -> Settings:
    settings = arguments.load(Settings, check)
    return replace(settings, controller=settings.controller and arguments.full(settings.controller))
