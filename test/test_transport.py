"""Our nodes receive over UDP, so that killing one cannot block the robot's publishers."""

import json
import os
from pathlib import Path

import pytest
import rclpy
from programs import until
from std_msgs.msg import String

from wp_controller.ros.transport import OWN_SET_UP, PROFILE_VARIABLE

pytestmark = pytest.mark.ros

# It answers with its environment once it has heard something.
NODE = """
import json, os
from std_msgs.msg import String
from wp_controller.ros.process import ros_process
with ros_process("ours") as process:
    answers = process.node.create_publisher(String, "answers", 1)
    answer = String(data=json.dumps(dict(os.environ)))
    process.node.create_subscription(String, "questions", lambda _: answers.publish(answer), 1)
    while not process.signalled:
        process.spin()
"""


def shared_memory_ports(pid):
    """Fast DDS holds a lock file open for each port on which it listens."""
    opened = (os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir())
    return [path for path in opened if path.startswith("/dev/shm/fast") and "_port" in path]


@pytest.mark.parametrize("own_set_up", [{}, {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}])
def test_only_a_users_own_set_up_makes_a_node_listen_on_shared_memory(lab, monkeypatch, own_set_up):
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("needs Fast DDS")
    for name in OWN_SET_UP:
        monkeypatch.delenv(name, raising=False)
    node = lab.python("-c", NODE, env=own_set_up)
    answers = lab.collect(String, "answers")
    questions = lab.node.create_publisher(String, "questions", 1)
    until(lambda: questions.publish(String()) or answers, describe=lambda: node.output)
    assert bool(shared_memory_ports(node.pid)) == bool(own_set_up)
    assert PROFILE_VARIABLE not in json.loads(answers[0].data)
    assert "deprecated" not in node.output
