"""Motions from the user's files: CSV, `ros2 topic echo` output and bags. Nothing here needs ROS."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from wp_controller.errors import BadInput
from wp_controller.motion.files.bag import is_bag, read_bag
from wp_controller.motion.files.checks import check_path
from wp_controller.motion.files.echo import is_echo, read_echo
from wp_controller.motion.files.interpolation import interpolated
from wp_controller.motion.files.sampled_path import SampledPath
from wp_controller.motion.files.table import read_csv, read_table, write_csv
from wp_controller.motion.path import Motion

__all__ = ["read_motion", "read_table", "write_csv"]


def read_motion(path: Path, joints: Sequence[str]) -> Motion:
    """The motion in a file, from rest to rest, with its columns in the order of `joints`.

    Raises:
        BadInput: The file is unreadable, lacks a joint, or holds a path that no arm should run.
    """
    from wp_controller.motion.files.smoothing import smoothed  # scipy is slow to import

    if not joints:
        raise BadInput(f"{path}: no joints were named to read from it")
    samples = _read(Path(path), joints)
    check_path(samples)
    return smoothed(samples) if samples.velocities is None else interpolated(samples)


def _read(path: Path, joints: Sequence[str]) -> SampledPath:
    if is_bag(path):
        return read_bag(path, joints)
    return read_echo(path, joints) if is_echo(path) else read_csv(path, joints)
