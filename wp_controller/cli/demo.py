"""The `demo` command: a simulated plant and the tuner, in two processes, out of any robot's reach.

Importing rclpy fixes the middleware, so nothing here may do that before `isolated` has chosen one.
"""

from __future__ import annotations

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from wp_controller.cli import commands
from wp_controller.errors import BadInput, Stopped
from wp_controller.files.yaml_text import inline
from wp_controller.schema.arguments import FLAG, demo_namespace

TASKS = ("pendulum", "reinforce", "swing_up", "wheel")
ARM_OPTIONS = ("interface", "joints", "motion", "controllers", "controller")
REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
# These obey the discovery range. Zenoh does not: it joins a router, which may lead to a robot.
LOCAL_MIDDLEWARE = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp", "rmw_fastrtps_dynamic_cpp")


def demo(options: Namespace) -> None:
    """Tune a simulated plant over ROS 2, or rehearse on a simulation of your own arm."""
    for name in ARM_OPTIONS:
        if getattr(options, name) and not options.urdf:
            raise BadInput(f"--{name} needs --urdf")
    if options.urdf:
        from wp_controller.cli.rehearsal import rehearse  # no other command needs its imports

        rehearse(options)
        return
    settings = config_path(options.task)
    with isolated() as shared:
        seeded = [*shared, "-p", f"seed:={options.seed}"]
        tuner = [*seeded, "-p", "stop.patience:=0"]
        if options.task == "wheel":  # its script runs under this interpreter, in this namespace
            script = [sys.executable, str(files("wp_controller.ros") / "wheel_trial.py"), *shared]
            tuner += ["-p", f"command:={inline(script)}"]
            simulation = plant("wheel_node", seeded)
        else:
            simulation = plant("pendulum_node", [*seeded, "--params-file", str(settings)])
        with simulation:
            ros = [*tuner, *options.ros]
            commands.run(Namespace(settings=settings, ros=ros, out=options.out, start=True))


def config_path(task: str) -> Path:
    """The settings file of a demo."""
    if task not in TASKS:
        raise BadInput(f"there is no demo {task!r}; choose {', '.join(TASKS)}")
    return Path(str(files("wp_controller") / "config" / f"{task}.yaml"))


def isolation() -> tuple[dict[str, str], str]:
    """A whole environment that keeps ROS on this computer, and a namespace of its own."""
    environment = {name: value for name, value in os.environ.items() if name not in REACHING_OUT}
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    environment["RMW_IMPLEMENTATION"] = _local_middleware()
    environment.pop("ROS_LOCALHOST_ONLY", None)
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment, demo_namespace()


def _local_middleware() -> str:
    """The user's middleware if it can keep to this computer, or else an installed one that can."""
    wanted = os.environ.get("RMW_IMPLEMENTATION", "")
    if wanted in LOCAL_MIDDLEWARE:
        return wanted
    prefixes = [
        *filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)),
        sys.prefix,
    ]
    indexes = (
        Path(prefix, "share/ament_index/resource_index/rmw_typesupport") for prefix in prefixes
    )
    installed = {entry.name for index in indexes for entry in index.glob("rmw_*")}
    for name in LOCAL_MIDDLEWARE:
        if name in installed:
            return name
    if not installed:  # with no index to ask, ROS itself says so if this one is missing
        return LOCAL_MIDDLEWARE[0]
    distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
    raise Stopped(
        f"a demo must stay on this computer, which {wanted or 'this middleware'} does not ensure."
        f" Install Fast DDS for it: sudo apt install ros-{distribution}-rmw-fastrtps-cpp"
    )


@contextmanager
def isolated() -> Iterator[list[str]]:
    """Isolate this process and its children. Yields the ROS arguments for every node."""
    environment, namespace = isolation()
    rclpy = sys.modules.get("rclpy")
    if rclpy and (loaded := rclpy.get_rmw_implementation_identifier()) not in LOCAL_MIDDLEWARE:
        raise Stopped(f"this process has loaded {loaded}. Run the demo in a process of its own")
    with TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(environment, ROS_HOME=home)
        yield [FLAG, "-r", f"__ns:={namespace}", "-r", "/diagnostics:=diagnostics"]


@contextmanager
def plant(module: str, arguments: Sequence[str]) -> Iterator[None]:
    """A simulated plant. Ctrl-C does not reach it, so the tuner can still stop it in good order."""
    from wp_controller.ros.process import PARENT

    command = [sys.executable, "-m", f"wp_controller.ros.{module}", *arguments]
    environment = os.environ | {PARENT: str(os.getpid()), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as child:
        try:
            yield
        finally:
            child.terminate()
