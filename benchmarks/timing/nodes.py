"""The bare rclpy nodes that the tuner is compared with, and the plant that times both."""

import json
import sys
import time

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

JOINTS = [f"joint{k}" for k in range(7)]


def echo(node, reliable):
    """Answers each joint state with a command, and computes nothing."""
    commands = node.create_publisher(Float64MultiArray, "commands", 10)

    def answer(state):
        commands.publish(Float64MultiArray(data=state.position))

    node.create_subscription(
        JointState, "joint_states", answer, 10 if reliable else qos_profile_sensor_data
    )
    rclpy.spin(node)


def plant(node, period, seconds):
    """Seven unit masses. Prints the time from each joint state to its command, in s."""
    states, commands = node.create_publisher(JointState, "joint_states", 10), []
    node.create_subscription(Float64MultiArray, "commands", commands.append, 10)
    executor = rclpy.get_global_executor()
    executor.add_node(node)
    position, velocity, latencies = [0.0] * 7, [0.0] * 7, []
    state, end = JointState(name=JOINTS), None
    for tick in range(10**9):
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(tick * 10**6, 10**9)
        state.position, state.velocity = position, velocity
        commands.clear()
        sent = time.perf_counter()
        states.publish(state)
        while not commands and time.perf_counter() - sent < 0.1:
            executor.spin_once(0.1)
        if commands or end:
            latencies.append(time.perf_counter() - sent)
            end = end or sent + seconds
            if sent > end:
                break
        if commands and period:
            velocity = [v + 1e-3 * u for v, u in zip(velocity, commands[0].data, strict=True)]
            position = [q + 1e-3 * v for q, v in zip(position, velocity, strict=True)]
            time.sleep(max(0.0, sent + period - time.perf_counter()))
    print(json.dumps(latencies[100:]))


if __name__ == "__main__":
    role, *numbers = sys.argv[1 : sys.argv.index("--ros-args")]
    rclpy.init()
    {"echo": echo, "plant": plant}[role](rclpy.create_node(role), *map(float, numbers))
