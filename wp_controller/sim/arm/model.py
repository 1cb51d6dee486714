"""From a URDF as people write it to a MuJoCo model of its arm."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from wp_controller.errors import BadInput
from wp_controller.files import urdf

if TYPE_CHECKING:
    import mujoco

FINGER = re.compile("finger|gripper|knuckle|jaw|thumb", re.IGNORECASE)
SMALLEST_MASS, SMALLEST_INERTIA = 1e-4, 1e-8  # kg, kg m^2


def arm_joints(urdf_text: str) -> list[str]:
    """The joints that an arm's controller would drive: neither mimics nor a gripper's."""
    robot = urdf.parse(urdf_text)
    moving = urdf.moving_joints(robot)
    free = [name for name, joint in moving.items() if joint.find("mimic") is None]
    mimicked = {mimic.get("joint") for mimic in robot.findall("joint/mimic")}
    fingers = {name for name in free if name in mimicked or FINGER.search(name)}
    above = {_link(joint, "child"): joint for joint in robot.findall("joint")}
    for name in set(free) - fingers:  # whatever carries an arm joint is no finger
        link = _link(moving[name], "parent")
        while (joint := above.pop(link, None)) is not None:
            fingers.discard(joint.attrib["name"])
            link = _link(joint, "parent")
    return [name for name in free if name not in fingers] or free


def build_model(urdf_text: str, joints: Sequence[str]) -> mujoco.MjModel:
    """Masses and kinematics only, with every joint but `joints` welded at 0."""
    import mujoco

    source, limits = urdf.parse(urdf_text), urdf.joint_limits(urdf_text, hard=True)
    if not joints or len(set(joints) & set(limits)) < len(joints):
        raise BadInput(
            f"joints: {list(joints)} must be one or more of the URDF's moving joints, each once:"
            f" {', '.join(limits) or 'it has none'}"
        )
    robot = Element("robot", name="arm")
    SubElement(SubElement(robot, "mujoco"), "compiler", balanceinertia="true")
    links = source.findall("link")
    massless = not any(urdf.number(link, "inertial/mass", "value") > 0 for link in links)
    robot.extend([_bare_link(link, massless) for link in links])
    for joint in source.findall("joint"):
        name = joint.attrib["name"]
        robot.append(_bare_joint(joint, limits[name] if name in joints else None))
    try:
        return mujoco.MjModel.from_xml_string(tostring(robot, encoding="unicode"))
    except ValueError as error:
        raise BadInput(f"MuJoCo cannot simulate this URDF: {error}") from None


def _link(joint: Element, end: str) -> str | None:
    element = joint.find(end)
    return None if element is None else element.get("link")


def _bare_link(source: Element, massless: bool) -> Element:
    """A link with a physical inertia. If the whole robot is `massless`, it weighs 1 kg."""
    mass = 1.0 if massless else max(urdf.number(source, "inertial/mass", "value"), SMALLEST_MASS)
    names = [["ixx", "ixy", "ixz"], ["ixy", "iyy", "iyz"], ["ixz", "iyz", "izz"]]
    tensor = np.array([[urdf.number(source, "inertial/inertia", n) for n in row] for row in names])
    if not np.isfinite(tensor).all() or np.linalg.eigvalsh(tensor)[0] < SMALLEST_INERTIA:
        tensor = np.eye(3) * max(mass * 0.03**2, SMALLEST_INERTIA)
    link = Element("link", name=source.get("name", ""))
    inertial = SubElement(link, "inertial")
    inertial.extend(source.findall("inertial/origin")[:1])
    SubElement(inertial, "mass", value=str(mass))
    SubElement(inertial, "inertia", {names[i][j]: str(tensor[i, j]) for i, j in np.ndindex(3, 3)})
    return link


def _bare_joint(source: Element, limits: urdf.JointLimits | None) -> Element:
    joint = Element("joint", name=source.attrib["name"], type="fixed")
    for tag in ("parent", "child", "origin"):
        joint.extend(source.findall(tag)[:1])
    if limits:
        joint.set("type", "prismatic" if limits.prismatic else "revolute")
        joint.extend(source.findall("axis")[:1] or [Element("axis", xyz="1 0 0")])
        if 0 < limits.upper - limits.lower < np.inf:
            SubElement(joint, "limit", lower=str(limits.lower), upper=str(limits.upper))
    return joint
