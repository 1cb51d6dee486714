# Gymnasium's CartPole, learned by a softmax network with REINFORCE. It needs no ROS.
tuner:
  ros__parameters:
    rig: gymnasium
    environment: CartPole-v1
    method: episodic_reinforce
    trials: 300
    learning: {baseline: critic, discount: 0.99, step: adam, learning_rate: 0.005}
    policy:
      kind: network
      output: softmax
      lower: [-2.4, -2.0, -0.2, -2.0]  # cart position and speed, pole angle and speed
      upper: [2.4, 2.0, 0.2, 2.0]
