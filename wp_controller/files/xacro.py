"""A robot's description from a URDF file, or from a xacro file where xacro is installed."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from wp_controller.errors import BadInput
from wp_controller.files.urdf import MAX_SIZE


def read_description(path: Path) -> str:
    """The text of a URDF. A xacro file is expanded with the defaults of its arguments."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_SIZE + 1)
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"cannot read the URDF {path}: {error}") from None
    if "<xacro:" not in text or len(text) > MAX_SIZE:
        return text
    by_hand = f"expand it first: xacro {path} [NAME:=VALUE ...] > robot.urdf"
    try:
        xacro = import_module("xacro")
    except ModuleNotFoundError:
        if path.suffix == ".urdf":  # the tags may be in comments, and the parser can tell
            return text
        raise BadInput(f"{path} needs xacro. Install the extra `files`, or {by_hand}") from None
    try:
        return str(xacro.process_file(str(path)).toxml())
    except Exception as error:  # it evaluates the file's own expressions, which raise anything
        raise BadInput(f"xacro failed on {path}: {error}\nMend that, or {by_hand}") from None
