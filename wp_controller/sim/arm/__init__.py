"""The stand-in: a simulated arm under an imitation of joint_trajectory_controller."""
