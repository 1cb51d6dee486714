"""The table of rigs. A rig is one folder here: its settings, and the Rig that runs its trials."""

from __future__ import annotations

import pkgutil
from dataclasses import fields, make_dataclass
from typing import Any

from wp_controller.errors import BadInput
from wp_controller.rigs.command.settings import CommandSettings, refuse_on_other_rigs
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.external.settings import ExternalSettings
from wp_controller.rigs.gymnasium.settings import GymnasiumSettings
from wp_controller.rigs.trajectory_controller.settings import ArmSettings
from wp_controller.schema import setting
from wp_controller.spelling import listing
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.settings import RunSettings

# A Rig is named, not imported, because settings are read on machines without ROS too.
RIGS: dict[str, tuple[type[RunSettings], str]] = {
    "direct": (DirectSettings, "direct.rig:DirectRig"),
    "external": (ExternalSettings, "external.rig:ExternalRig"),
    "ros2_control": (ArmSettings, "trajectory_controller.rig:ArmRig"),
    "gymnasium": (GymnasiumSettings, "gymnasium.rig:GymnasiumRig"),
    "command": (CommandSettings, "command.rig:CommandRig"),
}

# The settings of all rigs together. A file is read as these, since it names its rig itself.
AllSettings: Any = make_dataclass(
    "AllSettings",
    [("rig", str | None, setting(None, "What runs a trial", choices=tuple(RIGS)))],
    bases=tuple(kind for kind, _ in RIGS.values()),
    frozen=True,
)

# Journals of format 1 hold these for every rig, where their settings did not give them.
FORMER_DEFAULTS = {"margin": 1.2}


def rig_class(settings: RunSettings) -> type[Rig]:
    """The Rig that runs the trials of these settings."""
    return pkgutil.resolve_name(f"{__name__}.{RIGS[str(settings.rig)][1]}")


def own_settings(given: Any) -> RunSettings:
    """From AllSettings, those of the rig that they name. Refuses any that it would ignore."""
    if given.rig is None:
        raise BadInput(f"rig: is missing; choose {listing(RIGS)}")
    kind, _ = RIGS[given.rig]
    own = {field.name: getattr(given, field.name) for field in fields(kind)}
    for field in fields(given):
        defaults = field.default, FORMER_DEFAULTS.get(field.name, field.default)
        if field.name not in own and getattr(given, field.name) not in defaults:
            raise BadInput(f"{field.name}: the rig `{given.rig}` does not use it")
    settings = kind(**own)
    refuse_on_other_rigs(settings)
    return settings
