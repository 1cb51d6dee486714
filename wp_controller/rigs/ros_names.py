"""Checks the ROS names in a rig's settings, without ROS."""

from __future__ import annotations

import re

from wp_controller.errors import BadInput
from wp_controller.tuning.settings import StopSettings

ROS_NAME = re.compile(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def check_ros_name(key: str, name: str) -> None:
    """Raise BadInput, starting with `key`, unless a node or a service can have this name."""
    if not ROS_NAME.fullmatch(name):
        raise BadInput(f"{key}: {name!r} is not a ROS name, such as /robot/base")


def check_stop_service(stop: StopSettings) -> None:
    """Raise BadInput unless a service is named for the action `service`, and for no other."""
    if (stop.action == "service") != bool(stop.service):
        raise BadInput("stop.service: names the Trigger service, when stop.action is `service`")
    if stop.service:
        check_ros_name("stop.service", stop.service)
