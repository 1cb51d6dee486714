"""The `wp-controller` program: its arguments and exit status. Its siblings do the work."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from wp_controller.cli import commands, demo, record, serve
from wp_controller.errors import BadInput, Stopped
from wp_controller.files.urdf import COMMAND_INTERFACES
from wp_controller.schema.arguments import FLAG

ROS_MODULES = ("rclpy", "rcl_interfaces", "builtin_interfaces", "std_srvs")


def main(words: Sequence[str] | None = None) -> int:
    """0 when done, 1 if the run or the check failed, 2 for bad input."""
    words = list(sys.argv[1:] if words is None else words)
    own = words.index(FLAG) if FLAG in words else len(words)
    options = _parser().parse_args(words[:own])
    options.ros = words[own:]
    try:
        options.command(options)
    except BadInput as error:
        return _fail(f"Error: {error}", 2)
    except (Stopped, OSError) as error:
        return _fail(f"Stopped: {error}", 1)
    except KeyboardInterrupt:
        return _fail("Stopped: it received SIGINT", 1)
    except ModuleNotFoundError as error:
        if not str(error.name).endswith((*ROS_MODULES, "_msgs", "mujoco")):
            raise
        remedy = (
            "Install the extra `arm`"
            if error.name == "mujoco"
            else "Source ROS 2, or install the extra `ros`"
        )
        return _fail(f"Stopped: this needs {error.name}. {remedy}", 1)
    return 0


def tuner() -> int:
    """The `tuner` executable, which takes its settings from `--ros-args`."""
    return main(["run", *sys.argv[1:]])


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "wp-controller",
        description="Tune a robot's controller by trial. Add --ros-args for the nodes.",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None]) -> Callable[..., object]:
        sub = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(command=run)
        return sub.add_argument

    out = {"type": Path, "metavar": "DIR", "help": "the run's folder (default: a new one in runs/)"}
    start = {"action": "store_true", "help": "do not wait for the ~/start service"}

    add = command(demo.demo)
    add("--urdf", type=Path, metavar="FILE", help="simulate this arm, and rehearse the whole flow")
    add("--interface", choices=COMMAND_INTERFACES, help="default: the controller's or the URDF's")
    add("--joints", nargs="+", default=[], metavar="JOINT", help="tune and move only these")
    add("--motion", nargs="+", type=Path, default=[], metavar="FILE", help="motions of your own")
    add("--controllers", type=Path, metavar="FILE", help="simulate the controller in this YAML")
    add("--controller", metavar="NAME", help="which one, if that file has several")
    add("--task", default="pendulum", help="without --urdf: pendulum, reinforce, swing_up or wheel")
    add("--out", **out)
    add("--seed", type=int, default=0, metavar="N")

    add = command(record.record)
    add("--controller", required=True, metavar="NAME", help="the trajectory controller's node")
    add("--out", required=True, type=Path, metavar="FILE.csv")
    add("--seconds", type=float, metavar="N", help="end after this long")

    add = command(commands.init)
    add("--node", metavar="NAME", help="any node, to be tuned by a command of your own")
    add("--parameters", nargs="+", default=[], metavar="NAME", help="those of that node to tune")
    add("--controller", metavar="NAME", help="the trajectory controller's node")
    add("--amplitude", type=float, metavar="RAD", help="how far each joint may move")
    add("--motion", nargs="+", type=Path, default=[], metavar="FILE", help="motions of your own")
    add("--out", required=True, type=Path, metavar="SETTINGS")
    add("--joints", nargs="+", default=[], metavar="JOINT", help="tune and move only these")
    add("--integral", action="store_true", help="also tune an `i` that is 0 now")

    add = command(commands.check)
    add("settings", type=Path)
    add("--offline", action="store_true", help="do not look at the robot")

    add = command(commands.run)
    add("settings", type=Path, nargs="?")
    add("--out", **out)
    add("--start", **start)

    add = command(commands.measure)
    add("settings", type=Path)
    add("--out", **out)
    add("--start", **start)

    add = command(commands.resume)
    add("folder", type=Path)
    add("--start", **start)
    add("--trials", type=int, metavar="N", help="raise the run's trials to N, even after its end")
    add("--as-begun", action="store_true", help="go on although the settings file has changed")

    force = {"action": "store_true", "help": "go ahead although this does not match the run"}
    for run in (commands.apply, commands.restore):
        add = command(run)
        add("folder", type=Path)
        add("--force", **force)

    add = command(serve.serve)
    add("folder", type=Path)
    add("--controller", metavar="NAME", help="the trajectory controller's node, if not the run's")
    add("--force", **force)

    add = command(serve.correct)
    add("folder", type=Path)
    add("--trajectory", required=True, type=Path, metavar="IN.csv")
    add("--out", required=True, type=Path, metavar="OUT.csv")

    command(commands.report)("folder", type=Path)

    add = command(commands.export)
    add("result", type=Path, help="a run's folder, or its result.json")
    add("--into", required=True, type=Path, metavar="FILE", help="the controller's YAML file")
    add("--write", action="store_true", help="make the change")
    add("--force", **force)
    return parser
