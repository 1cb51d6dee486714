"""What a name in a parameter file says: the joint of a gain, and the placeholders of a template."""

from __future__ import annotations

import re

from wp_controller.files.parameter_file import SUBSTITUTION, fills

GAIN = re.compile(r"gains\.(?P<joint>.+)\.[^.]+")
PLACEHOLDER = re.compile(
    SUBSTITUTION.pattern  # $(var side)
    + r"|\{\{.*?\}\}|\$?\{[^{}]*\}"  # {{ side }}, ${side}, {side}
    + r"|\$\w+|<[^<>]*>|@\w+@|%(\(\w+\))?s"  # $SIDE, <side>, @SIDE@, %(side)s
)


def joint_of(name: str) -> str | None:
    """The joint of a ros2_control gain, such as `gains.elbow.p`. None for any other name."""
    match = GAIN.fullmatch(name)
    return match["joint"] if match else None


def is_template(written: str) -> bool:
    """Whether something is filled in before ROS reads this name."""
    return PLACEHOLDER.search(written) is not None


def can_become(written: str, name: str) -> bool:
    """Whether `written` is `name`, or can be once its placeholders are filled in."""
    return fills(PLACEHOLDER.sub("$()", written), name)
