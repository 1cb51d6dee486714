"""Fixtures for tests on real ROS 2 processes. All traffic stays on this computer."""

import gc
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from wp_controller.errors import Stopped

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
os.environ["ROS_DOMAIN_ID"] = str(20 + (10 * os.getppid() + WORKER) % 80)  # one for each worker
os.environ.setdefault("MUJOCO_GL", "disable")
os.environ["WP_CONTROLLER_WATCHDOG_TIMEOUT"] = "10"  # a busy machine must not look like a freeze
os.environ.setdefault("OMP_NUM_THREADS", "1")
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


def pytest_configure():
    """Build control_msgs, where that is needed, before any worker or any test's timeout starts."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        os.setsid()  # Linux shares the CPUs by session, and each program under test has its own
    if find_spec("rclpy"):
        from wp_controller.ros.transport import PROFILE_VARIABLE

        os.environ[PROFILE_VARIABLE] = str(Path(__file__).with_name("fast_dds.xml"))
        try:
            import wp_controller.ros.control_msgs  # noqa: F401
        except Stopped as error:
            pytest.exit(str(error), returncode=1)


def pytest_collection_modifyitems(items):
    """The longest tests start first. Those on ROS mostly wait, so all the others follow them."""

    def rank(item):
        longest = item.path.stem in ("test_walkthroughs", "test_position_arm", "test_serve_node")
        return not item.get_closest_marker("ros"), not longest

    items.sort(key=rank)
    gc.freeze()  # or every full collection would go through all that the tests have imported


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows the last words of every program, since its cause may lie in any of them."""
    report = (yield).get_result()
    if report.failed and (lab := getattr(item, "funcargs", {}).get("lab")):
        for number, program in enumerate(lab.programs):
            title = f"Program {number}, with exit status {program.poll()}"
            report.sections.append((title, program.output[-1500:] or "It printed nothing."))


@pytest.fixture
def lab(tmp_path):
    """A ROS namespace and a folder of the test's own; see lab.py."""
    from lab import Lab

    with Lab(tmp_path, forks="WP_KILLS" not in os.environ) as lab:
        yield lab
