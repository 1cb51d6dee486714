"""What the `ros2_control` rig knows about an arm and its controller. None of it imports ROS."""
