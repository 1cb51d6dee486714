"""What a URDF says about a robot's joints."""

from __future__ import annotations

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from wp_controller.errors import BadInput

MAX_SIZE = 10_000_000  # characters
MOVING = ("revolute", "continuous", "prismatic")


@dataclass(frozen=True)
class JointLimits:
    """The hardware's maxima, infinite where the URDF gives none. Prismatic joints use m and N."""

    lower: float  # rad
    upper: float  # rad
    effort: float  # N m
    velocity: float  # rad/s
    continuous: bool
    prismatic: bool


def joint_limits(urdf_text: str) -> dict[str, JointLimits]:
    """The limits of every moving joint, in the file's order."""
    return {name: _limits(joint) for name, joint in moving_joints(parse(urdf_text)).items()}


def parse(urdf_text: str) -> Element:
    """The <robot> element. Like ROS's own parser, this does not resolve XML namespaces."""
    if len(urdf_text) > MAX_SIZE:
        raise BadInput(f"the URDF has more than {MAX_SIZE:,} characters")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(urdf_text.lstrip(), True)
    except expat.ExpatError as error:
        raise BadInput(f"the URDF is not valid XML: {error}") from None
    robot = builder.close()
    if any(element.tag.startswith("xacro:") for element in robot.iter()):
        raise BadInput("this is xacro, not a URDF; expand it first: xacro FILE > robot.urdf")
    if robot.tag != "robot":
        raise BadInput(f"a URDF starts with <robot>, not <{robot.tag}>")
    return robot


def moving_joints(robot: Element) -> dict[str, Element]:
    """The joints with one degree of freedom, by name."""
    joints: dict[str, Element] = {}
    for joint in robot.findall("joint"):
        name = joint.get("name")
        if not name or name in joints:
            raise BadInput(f"each joint of a URDF needs a name of its own, and {name!r} is not")
        joints[name] = joint
    return {name: joint for name, joint in joints.items() if joint.get("type") in MOVING}


def number(owner: Element, path: str, attribute: str) -> float:
    """An attribute of the element at `path` in a link or joint. As in ROS, it defaults to 0."""
    element = owner.find(path)
    text = "0" if element is None else element.get(attribute, "0")
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise BadInput(
            f"URDF {owner.tag} {owner.get('name')!r}: {path} {attribute}={text!r} is not a number"
        )
    return value


def _limits(joint: Element) -> JointLimits:
    lower, upper, effort, velocity = (
        number(joint, "limit", name) for name in ("lower", "upper", "effort", "velocity")
    )
    continuous = joint.get("type") == "continuous"
    if continuous or lower == upper == 0:
        lower, upper = -math.inf, math.inf
    if lower > upper:
        raise BadInput(f"URDF joint {joint.get('name')!r}: lower {lower} is above upper {upper}")
    effort, velocity = (value if value > 0 else math.inf for value in (effort, velocity))
    return JointLimits(lower, upper, effort, velocity, continuous, joint.get("type") == "prismatic")


def _refuse_entity(name: str, *_: object) -> None:
    raise BadInput(f"the URDF declares the XML entity {name!r}; ROS does not expand entities")
