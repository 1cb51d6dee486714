"""What a URDF says about a robot's joints, its hardware and its dynamics."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from wp_controller.errors import BadInput

COMMAND_INTERFACES = ("position", "velocity", "effort")  # of several, the first counts
MAX_SIZE = 10_000_000  # characters
MOVING = ("revolute", "continuous", "prismatic")
_MASS = ("inertial/mass", "value")
_INERTIA = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")


@dataclass(frozen=True)
class JointLimits:
    """A joint's limits, infinite where the URDF gives none. Prismatic joints use m and N.

    `lower` and `upper` keep within the soft limits of its `safety_controller`, unless the hard
    ones were asked for. `effort` and `velocity` are the hardware's maxima.
    """

    lower: float  # rad
    upper: float  # rad
    effort: float  # N m
    velocity: float  # rad/s
    continuous: bool
    prismatic: bool


def joint_limits(urdf_text: str, hard: bool = False) -> dict[str, JointLimits]:
    """The limits of every moving joint, in the file's order. `hard` leaves the soft ones out."""
    read = _hard_limits if hard else _soft_limits
    return {name: read(joint) for name, joint in moving_joints(parse(urdf_text)).items()}


def command_interfaces(urdf_text: str) -> dict[str, list[str]]:
    """The command interfaces of each joint in a `ros2_control` tag, in the file's order."""
    found: dict[str, list[str]] = {}
    for joint in parse(urdf_text).findall("ros2_control/joint[@name]"):
        names = [each.attrib["name"] for each in joint.findall("command_interface[@name]")]
        found.setdefault(joint.attrib["name"], []).extend(names)
    return found


def hardware_plugins(urdf_text: str) -> dict[str, str]:
    """The plugin that drives each joint in a `ros2_control` tag, or "" if the tag names none."""
    return {
        joint.attrib["name"]: system.findtext("hardware/plugin", "").strip()
        for system in parse(urdf_text).findall("ros2_control")
        for joint in system.findall("joint[@name]")
    }


def fingerprint(urdf_text: str) -> str:
    """Twelve hex digits that tell one robot's dynamics from another's.

    They cover the links' masses and inertias, and the joints' geometry and limits, to six
    significant digits. Nothing else counts, nor does a default that is spelled out.
    """
    robot = parse(urdf_text)
    facts = [
        *(_link_facts(link) for link in robot.findall("link") if number(link, *_MASS)),
        *(_joint_facts(joint) for joint in robot.findall("joint")),
    ]
    return hashlib.sha256(repr(sorted(map(repr, facts))).encode()).hexdigest()[:12]


def parse(urdf_text: str) -> Element:
    """The <robot> element. Like ROS's own parser, this does not resolve XML namespaces."""
    if len(urdf_text) > MAX_SIZE:
        raise BadInput(f"the URDF has more than {MAX_SIZE:,} characters")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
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
    return _parsed(_text(owner, path, attribute, "0"), owner, path, attribute)


def _text(owner: Element, path: str, attribute: str, default: str = "") -> str:
    element = owner.find(path)
    return default if element is None else element.get(attribute, default)


def _parsed(text: str, owner: Element, path: str, attribute: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise BadInput(
            f"URDF {owner.tag} {owner.get('name')!r}: {path} {attribute}={text!r} is not a number"
        )
    return value


def _hard_limits(joint: Element) -> JointLimits:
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


def _soft_limits(joint: Element) -> JointLimits:
    """Soft limits that leave no range, as when both are 0, count as absent."""
    hard = _hard_limits(joint)
    lower, upper = (
        _parsed(_text(joint, "safety_controller", name, default), joint, "safety_controller", name)
        for name, default in (("soft_lower_limit", "-inf"), ("soft_upper_limit", "inf"))
    )
    lower, upper = max(lower, hard.lower), min(upper, hard.upper)
    return (
        replace(hard, lower=lower, upper=upper) if lower < upper and not hard.continuous else hard
    )


def _link_facts(link: Element) -> list[object]:
    inertia = [number(link, "inertial/inertia", name) for name in _INERTIA]
    origin = [*_vector(link, "inertial/origin", "xyz"), *_vector(link, "inertial/origin", "rpy")]
    return [link.get("name"), *_rounded([number(link, *_MASS), *inertia, *origin])]


def _joint_facts(joint: Element) -> list[object]:
    links = [_text(joint, end, "link") for end in ("parent", "child")]
    numbers = [*_vector(joint, "origin", "xyz"), *_vector(joint, "origin", "rpy")]
    if joint.get("type") in MOVING:
        limits = _hard_limits(joint)
        numbers += _vector(joint, "axis", "xyz", "1 0 0")
        numbers += [limits.lower, limits.upper, limits.effort, limits.velocity]
    return [joint.get("name"), joint.get("type"), *links, *_rounded(numbers)]


def _vector(owner: Element, path: str, attribute: str, default: str = "0 0 0") -> list[float]:
    words = _text(owner, path, attribute, default).split()
    return [_parsed(word, owner, path, attribute) for word in words]


def _rounded(numbers: list[float]) -> list[str]:
    """Xacro leaves dust such as 6e-17 where it means 0."""
    return ["0" if abs(value) < 1e-12 else f"{value:.6g}" for value in numbers]


def _refuse_entity(name: str, *_: object) -> None:
    raise BadInput(f"the URDF declares the XML entity {name!r}; ROS does not expand entities")
