"""The `arm` executable: a simulated arm that looks like one under joint_trajectory_controller."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from threading import Event

from wp_controller.errors import BadInput, Stopped
from wp_controller.ros.process import ros_process


def main() -> int:
    """Run until a signal comes. Returns the exit status."""
    try:
        if not find_spec("mujoco"):
            raise Stopped("this needs MuJoCo. Install the extra `arm`, or mujoco")
        from wp_controller.ros.stand_in.node import ArmNode  # may have to build control_msgs

        with ros_process(
            "arm_controller", automatically_declare_parameters_from_overrides=True
        ) as process:
            arm, ended = ArmNode(process.node), Event()
            with ThreadPoolExecutor(1) as pool:
                control = pool.submit(arm.control, ended.is_set)
                try:
                    while not (process.signalled or control.done()):
                        process.spin(0.1)
                finally:
                    ended.set()
            control.result()
    except (BadInput, Stopped) as error:
        print(f"arm: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
