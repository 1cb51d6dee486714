# The speed loop of a simulated base, tuned through its ROS parameters.
# `wp-controller demo --task wheel` runs it all. To run it by hand:
#   python3 -m wp_controller.ros.wheel_node &
#   wp-controller run wheel.yaml --start
tuner:
  ros__parameters:
    rig: command
    command: [python3, -m, wp_controller.ros.wheel_trial]
    stop: {action: service, service: base/stop}
    trial_timeout: 30.0
    trials: 40
    parameters:
      names: ["base:kp", "base:ki", "base:window"]
      "base:kp": {lower: 0.02, upper: 5.0}
      "base:ki": {lower: 0.1, upper: 50.0}
      "base:window": {lower: 1, upper: 30}
