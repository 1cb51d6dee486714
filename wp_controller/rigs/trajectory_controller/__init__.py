"""The `ros2_control` rig: an arm under joint_trajectory_controller."""
