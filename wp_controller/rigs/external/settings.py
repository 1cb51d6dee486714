"""The settings of the `external` rig."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from wp_controller.schema import setting
from wp_controller.tuning.settings import LOST_LINK, RunSettings


@dataclass(frozen=True)
class ExternalSettings(RunSettings):
    """The plant is sent values, and answers with a cost."""

    trial_timeout: float | None = setting(
        None,
        "`external`: longest wait for a cost. Default: 600, then 3 + 10 times the longest so far",
        "s",
        positive=True,
    )

    def plan(self) -> Iterator[str]:
        yield LOST_LINK
