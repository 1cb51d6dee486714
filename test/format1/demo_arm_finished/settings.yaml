# Read this, then: wp-controller check FILE. Lists follow the order of `joints`.
/demo_686ded85/tuner:
  ros__parameters:
    rig: ros2_control
    controller: /demo_686ded85/arm_controller
    method: fitted_perturbation
    trials: 50  # at most, validation included
    joints: [shoulder, elbow]
    motion:  # visits each waypoint, then the first again. Obstacles are NOT checked
      move_time: 0.85  # s
      rest_time: 0.2  # s
      waypoints:  # rad. A joint with only one stays there
        shoulder: [0.8101, 1.1101, 0.6601]
        elbow: [-0.7852, -1.0852, -0.6352]
    limits:  # passing one ends the trial
      lower: [0.4351, -1.3102]
      upper: [1.3351, -0.4102]
      velocity: [2.5, 2.5]
      effort: [48.0, 16.0]
      tracking_error: [0.15, 0.15]
      stale_after: 0.5  # s
    cost: {tracking: 1.0, roughness: 1.0}  # more roughness gives calmer, softer gains
    parameters:
      names:
        - gains.shoulder.p
        - gains.shoulder.d
        - gains.elbow.p
        - gains.elbow.d
      gains.shoulder.p: {start: 95.7, lower: 23.9, upper: 5740.0, group: shoulder}
      gains.shoulder.d: {start: 13.4, lower: 3.35, upper: 268.0, group: shoulder}
      gains.elbow.p: {start: 20.0, lower: 5.0, upper: 1200.0, group: elbow}
      gains.elbow.d: {start: 2.8, lower: 0.7, upper: 56.0, group: elbow}
