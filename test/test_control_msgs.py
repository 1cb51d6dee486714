"""control_msgs: the installed one where there is one, and one safe build on the wheels."""

import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
ON_WHEELS = any(Path(find_spec("rclpy").origin).parents[1].glob("ros_rclpy-*.dist-info"))
on_wheels = pytest.mark.skipif(not ON_WHEELS, reason="only the wheels need a build")
pytestmark = pytest.mark.ros

USE = """
from wp_controller.ros.control_msgs import FollowJointTrajectory, JointTolerance
import control_msgs.action
from rclpy.serialization import deserialize_message, serialize_message
goal = FollowJointTrajectory.Goal(path_tolerance=[JointTolerance(name="a", position=-1.0)])
assert deserialize_message(serialize_message(goal), type(goal)) == goal
assert control_msgs.action.FollowJointTrajectory is FollowJointTrajectory
"""
USE_OR_EXIT = """
from wp_controller.errors import Stopped
try:
    import wp_controller.ros.control_msgs
except Stopped as error:
    raise SystemExit(str(error))
"""


def start(*arguments, first=(), **changes):
    """Python, with the folders `first` ahead of all others."""
    path = os.pathsep.join(map(str, [*first, ROOT, *filter(None, [os.getenv("PYTHONPATH")])]))
    environment = os.environ | {name: str(value) for name, value in changes.items()}
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=environment | {"PYTHONPATH": path},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def ends(process, status=0):
    """What it wrote to stderr."""
    try:
        said = process.communicate(timeout=600)[1]
    finally:
        process.kill()
    assert process.returncode == status and "Traceback" not in said, said
    return said


def fake(folder, modules):
    for name, text in modules.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [folder]


def test_once_built_it_needs_no_compiler_and_says_nothing():
    assert ends(start("-c", USE, PATH="")) == ""


def test_an_installed_control_msgs_is_the_one_used(tmp_path):
    installed = {
        "control_msgs/__init__.py": "",
        "control_msgs/action.py": "FollowJointTrajectory = 'installed'",
        "control_msgs/msg.py": "JointTolerance = JointTrajectoryControllerState = None",
    }
    check = (
        "import wp_controller.ros.control_msgs as m; assert m.FollowJointTrajectory == 'installed'"
    )
    ends(start("-c", check, first=fake(tmp_path, installed), XDG_CACHE_HOME=tmp_path / "cache"))
    assert not (tmp_path / "cache").exists()


@on_wheels
def test_a_clone_of_control_msgs_is_not_taken_for_an_installation(tmp_path):
    ends(start("-c", USE, first=fake(tmp_path, {"control_msgs/package.xml": ""})))


@on_wheels
def test_a_sourced_ros_without_it_is_told_what_to_install(tmp_path):
    sourced = fake(tmp_path, {"rclpy/__init__.py": ""})
    said = ends(start("-c", USE_OR_EXIT, first=sourced, ROS_DISTRO="humble"), 1)
    assert "apt install ros-humble-control-msgs" in said


@on_wheels
def test_without_a_compiler_the_remedy_is_named(tmp_path):
    assert "apt install g++" in ends(start("-c", USE_OR_EXIT, PATH="", XDG_CACHE_HOME=tmp_path), 1)


@on_wheels
def test_a_cache_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert "Set XDG_CACHE_HOME" in ends(
        start("-c", USE_OR_EXIT, XDG_CACHE_HOME=tmp_path / "file"), 1
    )


@on_wheels
def test_a_killed_build_is_redone_once_by_several_processes(tmp_path):
    """To save time, the compiler here copies the libraries of the real build."""
    built = Path(find_spec("control_msgs").origin).parent
    compiler = tmp_path / "bin/c++"
    copy = f'while [ "$1" != -o ]; do shift; done; cp {built}/"${{2##*/}}" "$2" || touch "$2"'
    fake(tmp_path, {"bin/c++": f"#!/bin/sh\n{copy}"})
    compiler.chmod(0o755)
    cache = tmp_path / "wp_controller"
    changes = {"XDG_CACHE_HOME": tmp_path, "PATH": f"{compiler.parent}:{os.environ['PATH']}"}
    killed = start("-c", USE, **changes)
    try:
        while not any(cache.glob("*.partial*")):
            assert killed.poll() is None
            time.sleep(0.02)
    finally:
        os.killpg(killed.pid, signal.SIGKILL)
    ends(killed, -signal.SIGKILL)

    rivals = [start("-c", USE, **changes) for _ in range(3)]
    (line,) = "".join(map(ends, rivals)).splitlines()
    assert "building it once" in line
    assert sorted(path.suffix for path in cache.iterdir()) == ["", ".lock"]


def test_each_environment_python_and_set_of_wheels_has_its_own_build(tmp_path, monkeypatch):
    from wp_controller.ros.control_msgs.cache import _key

    def key(folder, *wheels):
        for wheel in wheels:
            (tmp_path / folder / f"{wheel}.dist-info").mkdir(parents=True)
        return _key(tmp_path / folder)

    keys = [key("a", "ros_rclpy-7.1.6"), key("b", "ros_rclpy-7.1.6"), key("a", "ros_fastcdr-3")]
    keys.append(key("a", "numpy-1.21.5"))
    assert key("a", "unrelated-1") == keys[-1]
    monkeypatch.setattr(sys, "version", "3.99")
    assert len({*keys, key("a")}) == 5
