"""The settings of the `gymnasium` rig."""

from __future__ import annotations

from dataclasses import dataclass

from wp_controller.core.parameters import Parameter
from wp_controller.policies import Policy, PolicySettings
from wp_controller.schema import setting
from wp_controller.tuning.settings import RunSettings


@dataclass(frozen=True)
class GymnasiumSettings(RunSettings):
    """A policy plays episodes of an environment."""

    environment: str = setting("", "The id of the environment that the rig `gymnasium` runs")
    policy: PolicySettings = PolicySettings()

    def what_to_tune(self) -> tuple[Policy, tuple[Parameter, ...]]:
        from wp_controller.rigs.gymnasium.rig import GymnasiumRig  # which imports this module

        rig = GymnasiumRig(self)
        return rig.policy, rig.parameters
