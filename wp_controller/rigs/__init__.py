"""The table of rigs. A rig is one folder here: its settings, and the Rig that runs its trials."""

from __future__ import annotations

import pkgutil
from dataclasses import fields, make_dataclass
from typing import Any

from wp_controller.errors import BadInput
from wp_controller.schema import setting
from wp_controller.spelling import listing
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.settings import RunSettings

# The value of the setting `rig` -> its folder here, and the stem of its two classes. The folder's
# settings.py has <stem>Settings, and its rig.py has <stem>Rig.
RIGS = {
    "direct": ("direct", "Direct"),
    "external": ("external", "External"),
    "ros2_control": ("trajectory_controller", "Arm"),
    "gymnasium": ("gymnasium", "Gymnasium"),
    "command": ("command", "Command"),
}
SETTINGS: dict[str, type[RunSettings]] = {
    name: pkgutil.resolve_name(f"{__name__}.{folder}.settings:{stem}Settings")
    for name, (folder, stem) in RIGS.items()
}

# The settings of all rigs together. A file is read as these, since it names its rig itself.
AllSettings: Any = make_dataclass(
    "AllSettings",
    [("rig", str | None, setting(None, "What runs a trial", choices=tuple(RIGS)))],
    bases=tuple(SETTINGS.values()),
    frozen=True,
)


def rig_class(settings: RunSettings) -> type[Rig]:
    """The Rig of these settings. It is imported only now, since it may need ROS."""
    folder, stem = RIGS[str(settings.rig)]
    return pkgutil.resolve_name(f"{__name__}.{folder}.rig:{stem}Rig")


def own_settings(given: Any) -> RunSettings:
    """From AllSettings, those of the rig that they name."""
    if given.rig is None:
        raise BadInput(f"rig: is missing; choose {listing(RIGS)}")
    kind = SETTINGS[given.rig]
    return kind(**{field.name: getattr(given, field.name) for field in fields(kind)})


def refuse_unused(given: Any) -> None:
    """Raise BadInput if AllSettings hold any that their rig would ignore."""
    settings = own_settings(given)
    own = {field.name for field in fields(settings)}
    for field in fields(given):
        if field.name not in own and getattr(given, field.name) != field.default:
            raise BadInput(f"{field.name}: the rig `{given.rig}` does not use it")
    settings.refuse_unsupported()
