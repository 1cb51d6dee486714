"""The settings of the `external` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from wp_controller.errors import BadInput
from wp_controller.rigs.black_box_settings import BlackBoxSettings
from wp_controller.tuning.settings import LOST_LINK


@dataclass(frozen=True)
class ExternalSettings(BlackBoxSettings):
    """The plant is sent values, and answers with a cost."""

    def check(self) -> None:
        super().check()
        if self.stop.action or self.stop.service:
            raise BadInput(
                f"stop.{'action' if self.stop.action else 'service'}: the rig `external` has no "
                "stop action. Stop the plant when the topic `trial` carries the id 0"
            )
        for p in self.parameters:
            if any(isinstance(choice, str) for choice in p.choices or ()):
                raise BadInput(
                    f"parameters.{p.name}.choices: the topic `trial` carries only numbers. "
                    "Number the choices"
                )

    def plan(self) -> Iterator[str]:
        yield LOST_LINK
