"""The types of control_msgs that this package uses: the installed ones, or else our own build.

Importing this raises Stopped, with the remedy, if there is no control_msgs and none can be built.
"""

from wp_controller.ros.control_msgs.cache import provide

provide()

from control_msgs.action import FollowJointTrajectory  # noqa: E402
from control_msgs.msg import JointTolerance, JointTrajectoryControllerState  # noqa: E402

__all__ = ["FollowJointTrajectory", "JointTolerance", "JointTrajectoryControllerState"]
