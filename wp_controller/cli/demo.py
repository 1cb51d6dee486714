"""The demos: a simulated plant and the tuner, in two processes, out of any robot's reach."""

from __future__ import annotations

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from wp_controller.errors import BadInput
from wp_controller.files.yaml_text import inline
from wp_controller.ros.process import PARENT

TASKS = ("pendulum", "reinforce", "swing_up")
ARM_SPEED = 2.0  # simulated seconds per second
REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)


def config_path(task: str) -> Path:
    if task not in TASKS:
        raise BadInput(f"there is no demo {task!r}; choose {', '.join(TASKS)}")
    return Path(str(files("wp_controller") / "config" / f"{task}.yaml"))


def isolation() -> tuple[dict[str, str], str]:
    """A whole environment that keeps ROS on this computer, and a namespace of its own."""
    environment = {name: value for name, value in os.environ.items() if name not in REACHING_OUT}
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    environment.pop("ROS_LOCALHOST_ONLY", None)
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment, f"/demo_{uuid.uuid4().hex[:8]}"


@contextmanager
def isolated() -> Iterator[list[str]]:
    """Isolate this process and its children. Yields the ROS arguments for every node."""
    environment, namespace = isolation()
    with TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(environment, ROS_HOME=home)
        yield ["--ros-args", "-r", f"__ns:={namespace}", "-r", "/diagnostics:=diagnostics"]


def arm_arguments(urdf: Path, seed: int) -> list[str]:
    options = {"urdf": str(urdf.absolute()), "seed": seed, "speed": ARM_SPEED}
    return [
        word for name, value in options.items() for word in ("-p", f"sim.{name}:={inline(value)}")
    ]


@contextmanager
def plant(module: str, arguments: Sequence[str]) -> Iterator[None]:
    """A simulated plant. Ctrl-C does not reach it, so the tuner can still stop it in good order."""
    command = [sys.executable, "-m", f"wp_controller.ros.{module}", *arguments]
    environment = os.environ | {PARENT: str(os.getpid()), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as child:
        try:
            yield
        finally:
            child.terminate()
