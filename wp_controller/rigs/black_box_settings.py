"""The settings of the rigs that see only the cost of a trial: `external` and `command`."""

from __future__ import annotations

from dataclasses import dataclass, fields

from wp_controller.errors import BadInput
from wp_controller.schema import setting
from wp_controller.tuning.settings import RunSettings


@dataclass(frozen=True)
class BlackBoxSettings(RunSettings):
    """A program of the user's runs each trial, watches the limits and reports the cost."""

    trial_timeout: float | None = setting(
        None,
        "How long a trial may take on the rigs `command` and `external`. The default is 600 s. Once"
        " three trials have completed, `external` waits 3 s plus ten times the longest so far",
        "s",
        positive=True,
    )

    def check(self) -> None:
        for limit in fields(self.limits):
            if limit.name != "trips_in_a_row" and getattr(self.limits, limit.name) != limit.default:
                raise BadInput(
                    f"limits.{limit.name}: the rig `{self.rig}` does not see the plant. Check the "
                    "limit in your own program, and report a cost of `inf` when it is exceeded"
                )
