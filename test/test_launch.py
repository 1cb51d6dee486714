"""learn.launch.py under launch_testing, which comes with ROS 2 but not with the wheels."""

import json
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

import pytest

LAUNCH_FILE = Path(__file__).resolve().parent.parent / "launch" / "learn.launch.py"
AVAILABLE = find_spec("launch_testing") is not None

pytestmark = [pytest.mark.ros, pytest.mark.skipif(not AVAILABLE, reason="needs launch_testing")]

if AVAILABLE:
    import launch_testing
    from launch.actions import IncludeLaunchDescription
    from launch.launch_description_sources import PythonLaunchDescriptionSource
    from launch_testing.actions import ReadyToTest

    from launch import LaunchDescription

    @pytest.mark.ros  # the plugin takes its marks from here, not from the module
    @pytest.mark.launch_test
    def generate_test_description():
        folder = tempfile.TemporaryDirectory()
        demo = IncludeLaunchDescription(
            PythonLaunchDescriptionSource(str(LAUNCH_FILE)),
            launch_arguments=[("out", f"{folder.name}/run"), ("seed", "1")],
        )
        return LaunchDescription([demo, ReadyToTest()]), {"folder": folder}


class TestWhileRunning(unittest.TestCase):
    def test_the_tuner_finishes(self, proc_info):
        proc_info.assertWaitForStartup(process="pendulum", timeout=120)
        proc_info.assertWaitForShutdown(process="tuner", timeout=900)


class TestAfterwards(unittest.TestCase):
    def test_both_nodes_end_cleanly(self, proc_info):
        assert len({event.pid for event in proc_info}) == 2
        launch_testing.asserts.assertExitCodes(proc_info)

    def test_the_cost_falls_fivefold(self, folder):
        with folder:
            result = json.loads(Path(folder.name, "run", "result.json").read_text())
        assert result["improved"]
        assert result["cost_after"] * 5 <= result["cost_before"]


if AVAILABLE:
    launch_testing.post_shutdown_test()(TestAfterwards)
