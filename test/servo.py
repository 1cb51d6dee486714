"""A one-joint plant behind `commands`, whose servo takes positions, velocities or efforts."""

import numpy as np

from wp_controller.motion.sample import Sample

RATE = 100  # Hz
LAG = 0.05  # s, of the position and velocity servos
INERTIA = 0.1  # kg m²
DAMPING = 0.3  # N m s/rad


class Servo:
    """It rests at `position`. Under effort commands, its last command is carrying `load` N m."""

    def __init__(self, interface, position=1.0, load=0.0, reports_effort=True):
        self.interface = interface
        self.position = position
        self.velocity = 0.0
        self.load = load
        self.reports_effort = reports_effort
        self.command = {"position": position, "velocity": 0.0, "effort": load}[interface]
        self.ticks = 0

    @property
    def sample(self):
        effort = self.command if self.interface == "effort" else self.load
        position, velocity, effort = np.array([[self.position], [self.velocity], [effort]])
        return Sample(
            self.ticks / RATE, position, velocity, effort if self.reports_effort else None
        )

    def tick(self):
        if self.interface == "position":
            self.velocity = (self.command - self.position) / LAG
        elif self.interface == "velocity":
            self.velocity += (self.command - self.velocity) / (LAG * RATE)
        else:
            self.velocity += (self.command - self.load - DAMPING * self.velocity) / (INERTIA * RATE)
        self.position += self.velocity / RATE
        self.ticks += 1


def main():
    """The node `servo`. Parameters under `sim.` make the Servo, and the rest are only shown."""
    import rclpy
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Float64MultiArray

    rclpy.init()
    node = rclpy.create_node("servo", automatically_declare_parameters_from_overrides=True)
    servo = Servo(**{name: p.value for name, p in node.get_parameters_by_prefix("sim").items()})
    states = node.create_publisher(JointState, "joint_states", 10)

    def take(message):
        (servo.command,) = message.data

    def tick():
        servo.tick()
        _, position, velocity, effort = servo.sample
        state = JointState(name=["pivot"], position=position.tolist(), velocity=velocity.tolist())
        state.effort = [] if effort is None else effort.tolist()
        stamp = state.header.stamp
        stamp.sec, stamp.nanosec = divmod(servo.ticks * 10**9 // RATE, 10**9)
        states.publish(state)

    node.create_subscription(Float64MultiArray, "commands", take, qos_profile_sensor_data)
    node.create_timer(1 / RATE, tick)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
