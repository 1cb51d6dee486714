# A 5 kg cart on a rail, sampled at 50 Hz: its PD gains and feed-forward, learned by REINFORCE.
tuner:
  ros__parameters:
    rig: direct
    command_interface: effort
    method: lti_reinforce
    trials: 120
    learning: {sigma: 4.0, discount: 0.92, step: adam, learning_rate: 0.06}
    joints: [cart]
    parameters:
      names: [cart.p, cart.d, cart.ff_acceleration]
      cart.p: {start: 60.0, lower: 10.0, upper: 2000.0}
      cart.d: {start: 20.0, lower: 2.0, upper: 200.0}
      cart.ff_acceleration: {start: 0.0, lower: -10.0, upper: 10.0}
    motion:
      waypoints: {cart: [0.0, 0.3, 0.0]}
      move_time: 1.0
    limits: {effort: 40.0, lower: -0.5, upper: 0.8, tracking_error: 0.3, shake: 0.5}
    stop: {action: zero}
