"""The files that other programs own: YAML, ROS 2 parameter files and URDF."""
