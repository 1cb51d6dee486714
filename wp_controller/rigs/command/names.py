"""Tells the parameters that live on a node, `/node:name`, from those with plain names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from wp_controller.errors import BadInput
from wp_controller.files.target import target

ROS_NAME = re.compile(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def check_ros_name(key: str, name: str) -> None:
    """Raise BadInput, starting with `key`, unless a node or a service can have this name."""
    if not ROS_NAME.fullmatch(name):
        raise BadInput(f"{key}: {name!r} is not a ROS name, such as /robot/base")


def nodes_of(names: Iterable[str]) -> list[str]:
    return sorted({node for name in names if (node := target(name)[0])})


def on_nodes(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if target(name)[0]}
