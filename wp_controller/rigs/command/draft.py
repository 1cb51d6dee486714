"""`init --node`: a first settings file, from the live values of a node's parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from wp_controller.errors import refuse
from wp_controller.files.yaml_text import inline
from wp_controller.rigs.command.live_values import client_for
from wp_controller.rigs.command.survey import ParameterSurvey
from wp_controller.rigs.ros_names import check_ros_name
from wp_controller.ros.process import helper_process
from wp_controller.schema.arguments import RosArguments

FACTOR = 4  # by which the first bounds let a value grow or shrink
MOST_CHOICES = 9  # for a parameter that its node allows only in steps

TEMPLATE = """\
# Fill in `command` and `stop`, and read the bounds: they are guesses, and every value within
# them may be tried. Then: wp-controller check THIS_FILE
{node}:
  ros__parameters:
    rig: command
    # The program that runs one trial. Its last line is the cost, or `inf` for a trip.
    # command: [./trial.sh]
    # What stops the plant after a timeout, a trip or any death. Choose one:
    # stop: {{action: service, service: /base/stop}}
    # stop: {{action: command, command: [./stop.sh]}}
    # stop: {{action: none}}
    trial_timeout: 600.0
    trials: 60
    parameters:
      names: {names}
{entries}
"""


def draft_settings(arguments: RosArguments, node: str, parameters: Sequence[str]) -> str:
    """`parameters` are those of `node`, unless they name another, as in `/other:name`."""
    written = (name if ":" in name else f"{node}:{name}" for name in parameters)
    names = list(dict.fromkeys(map(arguments.full, written)))
    for name in names:
        check_ros_name("--node", name.partition(":")[0])
    with helper_process(arguments) as process:
        client = client_for(process, names)
        client.reach()
        survey = ParameterSurvey(client, names)
        refuse([*survey.problems(), *survey.leftovers()])
    entries = []
    for name, value in survey.values.items():
        fields = inline(first_bounds(value, *survey.allowed(name)))
        note = ". Add the other choices" * isinstance(value, str)
        entries.append(f"      {inline(name)}: {fields}  # now {inline(value)}{note}")
    tuner = arguments.name if arguments.namespace == "/" else arguments.node
    return TEMPLATE.format(node=inline(tuner), names=inline(names), entries="\n".join(entries))


def first_bounds(value: Any, low: float, high: float, step: float) -> dict[str, Any]:
    """Bounds or choices about the live `value`, within the range that its node declares.

    That range is from `low` to `high`. Its `step` is 0 if any value in between is allowed.
    """
    if isinstance(value, bool | str):
        return {"choices": [False, True] if isinstance(value, bool) else [value]}
    whole = isinstance(value, int)
    if step and not (whole and step == 1):
        near = (value + k * step for k in range(-(MOST_CHOICES // 2), MOST_CHOICES // 2 + 1))
        return {"choices": [choice for choice in near if low <= choice <= high]}
    lower, upper = sorted((value / FACTOR, value * FACTOR))
    if not value:
        size = FACTOR if whole else 1
        lower, upper = (0, size) if high > 0 else (-size, 0)
    lower, upper = max(lower, low), min(upper, high)
    if whole:
        return {"lower": math.ceil(lower), "upper": math.floor(upper)}
    return {"lower": float(lower), "upper": float(upper)}
