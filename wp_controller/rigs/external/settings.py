"""The settings of the `external` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from wp_controller.errors import BadInput
from wp_controller.schema import setting
from wp_controller.tuning.settings import LOST_LINK, RunSettings


@dataclass(frozen=True)
class ExternalSettings(RunSettings):
    """The plant is sent values, and answers with a cost."""

    trial_timeout: float | None = setting(
        None,
        "`external`: longest wait for a cost. Default: 600 until three trials have completed, then"
        " 3 + 10 times the longest so far. `command`: longest run of the command. Default: 600",
        "s",
        positive=True,
    )

    def check(self) -> None:
        for p in self.parameters:
            if any(isinstance(choice, str) for choice in p.choices or ()):
                raise BadInput(
                    f"parameters.{p.name}.choices: the topic `trial` carries only numbers. "
                    "Number the choices"
                )

    def plan(self) -> Iterator[str]:
        yield LOST_LINK
