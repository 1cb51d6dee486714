"""Simulated plants. None of them imports ROS."""
