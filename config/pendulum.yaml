# The demo: a PID with sloppy gains has to lift a pendulum to 1 rad and hold it there.
tuner:
  ros__parameters:
    rig: direct
    command_interface: effort
    lockstep: true
    method: weight_perturbation
    trials: 60
    joints: [pivot]
    parameters:
      names: [pivot.p, pivot.i, pivot.d]
      pivot.p: {start: 0.6, lower: 0.2, upper: 100.0}
      pivot.i: {start: 0.05, lower: 0.02, upper: 100.0}
      pivot.d: {start: 0.2, lower: 0.05, upper: 5.0}
    motion:
      waypoints: {pivot: [0.0, 1.0]}
      move_time: 0.3
      rest_time: 3.0
      return_speed: 3.0
    cost: {source: running_cost}
    limits:
      effort: 8.0
      command: 5.0
      lower: -1.0
      upper: 2.0
      velocity: 12.0
      tracking_error: 1.2
      shake: 2.0
      start_distance: 2.0
    stop: {action: zero, patience: 0.0}  # a pendulum may swing freely; an arm would fall

pendulum:
  ros__parameters:
    lockstep: true
    goal: 1.0
