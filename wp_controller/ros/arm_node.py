"""The `arm` executable: a simulated arm that looks like one under joint_trajectory_controller."""

from __future__ import annotations

import sys
from importlib.util import find_spec

from wp_controller.errors import BadInput, Stopped
from wp_controller.ros.process import ros_process


def main() -> int:
    try:
        if not find_spec("mujoco"):
            raise Stopped("this needs MuJoCo. Install the extra `arm`, or mujoco")
        from wp_controller.ros.stand_in.node import ArmNode  # may have to build control_msgs

        with ros_process(
            "arm_controller", automatically_declare_parameters_from_overrides=True
        ) as process:
            ArmNode(process.node)
            while not process.signalled:
                process.spin()
    except (BadInput, Stopped) as error:
        print(f"arm: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
