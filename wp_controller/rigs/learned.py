"""Loads the policy that a run has learned. It needs no ROS."""

from __future__ import annotations

from pathlib import Path

from wp_controller import schema
from wp_controller.core.parameters import Value
from wp_controller.errors import BadInput
from wp_controller.rigs import AllSettings, own_settings
from wp_controller.rigs.direct.learned import JointPolicy
from wp_controller.rigs.direct.settings import DirectSettings
from wp_controller.rigs.gymnasium.learned import EnvironmentPolicy
from wp_controller.rigs.gymnasium.settings import GymnasiumSettings
from wp_controller.tuning.journal import read_journal
from wp_controller.tuning.run_values import read_values
from wp_controller.tuning.tuner_file import File, path_of


def load_policy(folder: File, unvalidated: bool = False) -> JointPolicy | EnvironmentPolicy:
    """The policy of the run in `folder`, with its learned weights and without exploration.

    It raises ValueError if validation has not confirmed those weights, unless `unvalidated`.
    """
    folder = path_of(folder)
    settings = own_settings(schema.build(AllSettings, next(read_journal(folder))["settings"]))
    if not isinstance(settings, DirectSettings | GymnasiumSettings):
        raise BadInput(f"{folder}: the rig `{settings.rig}` runs no policy. See its result.json")
    run = read_values(folder)
    if run.improved or not settings.explore:
        values = run.kept
    elif not run.learned:
        raise BadInput(f"{folder}: that run has learned nothing yet")
    elif unvalidated:
        values = run.learned
    else:
        why = run.reason if run.ended else "the run has not ended"
        raise BadInput(
            f"{folder}: its weights are not validated, as {why}. Resume it, or pass "
            "unvalidated=True to load them all the same"
        )
    if isinstance(settings, GymnasiumSettings):
        return EnvironmentPolicy(settings, values)
    return JointPolicy(settings, values, _recorded_load(folder, values))


def _recorded_load(folder: Path, values: dict[str, Value]) -> list[float] | None:
    """What the rig added to each output in the last trial of `values`, or else in the last one."""
    own = last = None
    for record in read_journal(folder):
        if "load" in record:
            last = record["load"]
            own = last if record["values"] == values else own
    return own or last
