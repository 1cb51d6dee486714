"""What the rigs share on ROS 2, and the nodes of the simulated plants."""
