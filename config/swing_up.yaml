# Learn to swing a pendulum up and balance it. Holding it level would take 1.47 N m, and the motor
# has 0.8, so it has to swing back and forth first.
tuner:
  ros__parameters:
    rig: direct
    command_interface: effort
    lockstep: true
    method: episodic_reinforce
    trials: 600
    joints: [pivot]
    learning: {sigma: 0.8, discount: 0.98, baseline_rate: 0.3, step: adam, learning_rate: 0.02}
    policy:
      kind: rbf
      inputs: [pivot.position, pivot.velocity]
      angles: [pivot.position]
      lower: -12.0
      upper: 12.0
      centres: 6
      weight_limit: 4.0
    motion:  # the policy ignores the reference, so this only sets the starting pose and the length
      waypoints: {pivot: [0.0, 0.0]}
      move_time: 4.0
      rest_time: 0.0
      continuous: [pivot]
      return_speed: 6.0
      settle_speed: 0.2
    hold: {p: 0.5, d: 0.3}
    cost: {source: running_cost}
    limits:  # it may go round and round, but not too fast
      effort: 1.0
      command: 0.8
      velocity: 25.0
      tracking_error: 100.0
      shake: 5.0
      chatter: 1.0
    stop: {action: zero, patience: 0.0}

pendulum:
  ros__parameters:
    lockstep: true
    rate: 40.0
    max_torque: 0.8
    goal: 3.14159
