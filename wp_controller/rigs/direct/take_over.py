"""What must hold before the first command: its meaning is known, and the plant can be held."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from wp_controller.core.arrays import Array, whole_turns
from wp_controller.motion.limits import Monitor, per_joint
from wp_controller.motion.sample import Sample
from wp_controller.rigs.direct.interface import CommandInterface
from wp_controller.rigs.direct.settings import INTERFACES, DirectSettings
from wp_controller.spelling import listing


@dataclass(frozen=True)
class PlantDescription:
    """What a plant says about its commands."""

    # For each node that subscribes to them, those of `interface_name` and `joints` that it has.
    subscribers: dict[str, dict[str, Any]] = field(default_factory=dict)
    robot: Element | None = None  # its URDF


def meaning_problems(
    settings: DirectSettings, plant: PlantDescription, has_run: bool = False
) -> list[str]:
    """Why the plant may read a command otherwise than the settings mean it.

    Args:
        has_run: Trials have completed with these settings, so a plant may say nothing.
    """
    stated, meant = settings.command_interface, settings.interface
    offers = _offers(plant, settings.joints)
    problems = [
        f"{source} takes {' or '.join(offered)} commands, and "
        + (f"command_interface is {stated}. " if stated else "these settings are for efforts. ")
        + "Set command_interface to what the plant takes, with gains and limits in its units."
        for source, offered in offers.items()
        if meant not in offered
    ]
    confirmed = bool(offers) and all(offered == [meant] for offered in offers.values())
    if not (problems or stated or confirmed or has_run):
        problems.append(
            "nothing says whether the plant's commands are efforts, velocities or positions, and "
            "a wrong guess would move it. Set command_interface to effort, velocity or position."
        )
    for node, parameters in plant.subscribers.items():
        joints = parameters.get("joints")
        if "interface_name" in parameters and joints and joints != list(settings.joints):
            problems.append(
                f"{node} takes commands for {listing(joints)}. List just those in `joints`, "
                "in that order."
            )
    return problems


def start_problems(settings: DirectSettings, sample: Sample) -> Iterator[str]:
    """Why a run cannot begin from `sample`."""
    position = sample.position - extra_turns(settings, sample.position)
    distance = np.abs(position - settings.path().start).max()
    if distance > settings.limits.start_distance:
        yield f"the plant is {distance:.3g} from the first waypoint: move it there."
    here = sample._replace(position=position)
    reference = np.array([position, sample.velocity])
    if trip := Monitor(settings.limits, settings.joints).check(here, reference):
        yield f"before any command, {trip}. Bring the plant within its limits, or widen them."
        return
    loads, largest = starting_load(settings, sample), CommandInterface(settings).largest_output
    for joint, load, allowed in zip(settings.joints, np.abs(loads), largest, strict=True):
        if load > allowed:
            yield (
                f"{joint} carries {load:.3g}, and no command may exceed {allowed:.3g}, so it would "
                "fall. Raise limits.command or limits.effort, or correct hold.load."
            )


def starting_load(settings: DirectSettings, sample: Sample) -> Array:
    """The output that keeps the plant where it is, in N m, shape (joints,). 0 if unknown."""
    if settings.interface == "effort" and not settings.hold.load and sample.effort is not None:
        return sample.effort
    return per_joint(settings.hold.load, len(settings.joints), 0.0)


def extra_turns(settings: DirectSettings, position: Array) -> Array:
    """The whole turns between each continuous joint's first waypoint and its `position`.

    Both are in rad, shape (joints,). The other joints get 0.
    """
    home = [settings.motion.waypoints[joint][0] for joint in settings.joints]
    return np.isin(settings.joints, settings.motion.continuous) * whole_turns(position - home)


def named_interfaces(subscribers: dict[str, dict[str, Any]]) -> dict[str, list[str]]:
    """The interface of each subscriber that names one."""
    return {
        node: [parameters["interface_name"]]
        for node, parameters in subscribers.items()
        if parameters.get("interface_name") in INTERFACES
    }


def _offers(plant: PlantDescription, joints: Sequence[str]) -> dict[str, list[str]]:
    """The interfaces that each source allows. A subscriber knows better than the URDF."""
    named = named_interfaces(plant.subscribers)
    if named or plant.robot is None:
        return named
    offers = {}
    for joint in plant.robot.iterfind("ros2_control/joint"):
        names = [element.get("name") for element in joint.iterfind("command_interface")]
        offers[joint.get("name")] = [name for name in INTERFACES if name in names]
    return {f"in the URDF, {joint}": offers.get(joint) or list(INTERFACES) for joint in joints}
