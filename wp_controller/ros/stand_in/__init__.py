"""The stand-in arm on ROS 2: a thin shell around wp_controller.sim.arm."""
