"""An arm's mass matrices, from the inertias in its URDF."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from wp_controller.core.arrays import Array
from wp_controller.errors import BadInput
from wp_controller.files import urdf

POSES = 2000  # random ones; their extremes are then beyond those of all but 1 pose in about 200
TENSOR = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))


@dataclass(frozen=True)
class MassMatrices:
    """The mass matrices of an arm's links in kg m², in the order of `PidLoop.gains`.

    What they leave out, such as the rotors' inertia, is measured.

    Attributes:
        typical: The mean over the motion, shape (joints, joints).
        poses: In the poses in which the margins must hold, shape (poses, joints, joints).
    """

    typical: Array
    poses: Array

    @classmethod
    def from_urdf(cls, urdf_text: str, joints: Sequence[str], path: Array) -> MassMatrices | None:
        """For poses all over the joint limits. None if these joints move no mass.

        Args:
            path: Poses of the motion at even times, in rad, shape (poses, joints).
        """
        typical = mass_matrices(urdf_text, joints, path).mean(axis=0)
        if not typical.any():
            return None
        limits = urdf.joint_limits(urdf_text)
        ranges = np.array([(limits[joint].lower, limits[joint].upper) for joint in joints])
        lower, upper = np.nan_to_num(ranges, posinf=np.pi, neginf=-np.pi).T
        poses = np.random.default_rng(0).uniform(lower, upper, (POSES, len(joints)))
        return cls(typical, mass_matrices(urdf_text, joints, poses))


def mass_matrices(urdf_text: str, joints: Sequence[str], poses: Array) -> Array:
    """The sum over the links of Jᵀ M J, shape (poses, joints, joints). Other joints stay at 0.

    Args:
        poses: In rad or m, shape (poses, joints).
    """
    robot, poses = urdf.parse(urdf_text), np.asarray(poses, float)
    if unknown := [joint for joint in joints if joint not in urdf.moving_joints(robot)]:
        raise BadInput(f"the URDF has no moving joint {unknown[0]!r}")
    if poses.ndim != 2 or poses.shape[1] != len(joints) or not poses.size:
        raise BadInput(f"poses must have the shape (poses, {len(joints)}), not {poses.shape}")
    links = {link.get("name"): link for link in robot.findall("link")}
    above = {_link(joint, "child"): joint for joint in robot.findall("joint")}
    total = np.zeros((len(poses), len(joints), len(joints)))
    # A frame, and for each joint the spin and the speed at the world's origin that it gives it.
    still = np.zeros((len(poses), len(joints), 3))
    world = np.broadcast_to(np.eye(3), (len(poses), 3, 3)), np.zeros((len(poses), 3)), still, still
    waiting = [(name, *world) for name in links if name not in above]
    while waiting:
        name, rotation, place, spin, speed = waiting.pop()
        if (link := links.get(name)) is not None:
            axes, centre = _moved(rotation, place, link.find("inertial/origin"))
            tensor = np.array(
                [[urdf.number(link, "inertial/inertia", n) for n in r] for r in TENSOR]
            )
            linear, angular = speed + np.cross(spin, centre[:, None]), spin @ axes
            total += urdf.number(link, "inertial/mass", "value") * linear @ linear.swapaxes(1, 2)
            total += angular @ tensor @ angular.swapaxes(1, 2)
        for child in [child for child, joint in above.items() if _link(joint, "parent") == name]:
            joint = above.pop(child)
            axes, origin = _moved(rotation, place, joint.find("origin"))
            spins, speeds = spin.copy(), speed.copy()
            if joint.get("name") in joints:
                j, axis = (
                    joints.index(joint.attrib["name"]),
                    _vector(joint.find("axis"), "xyz", "1 0 0"),
                )
                axis /= np.linalg.norm(axis) or 1.0
                if joint.get("type") == "prismatic":
                    speeds[:, j] = axes @ axis
                    origin = origin + speeds[:, j] * poses[:, j, None]
                else:
                    spins[:, j], speeds[:, j] = axes @ axis, np.cross(origin, axes @ axis)
                    axes = axes @ _rotation(axis, poses[:, j, None, None])
            waiting.append((child, axes, origin, spins, speeds))
    if not np.isfinite(total).all():
        raise BadInput("the URDF's masses, inertias and origins must be finite")
    return total


def _moved(rotation: Array, place: Array, origin: Element | None) -> tuple[Array, Array]:
    """The frame that an <origin> puts within another."""
    roll, pitch, yaw = map(_rotation, np.eye(3), _vector(origin, "rpy"))
    return rotation @ yaw @ pitch @ roll, place + rotation @ _vector(origin, "xyz")


def _rotation(axis: Array, angle: Array) -> Array:
    """Rodrigues' formula."""
    cross = np.cross(np.eye(3), axis)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)


def _link(joint: Element, end: str) -> str | None:
    element = joint.find(end)
    return None if element is None else element.get("link")


def _vector(element: Element | None, attribute: str, default: str = "0 0 0") -> Array:
    text = default if element is None else element.get(attribute, default)
    try:
        return np.array(text.split(), float).reshape(3)
    except ValueError:
        raise BadInput(f"the URDF's {attribute}={text!r} is not three numbers") from None
