"""The demos stay on this computer, whichever middleware the user has chosen."""

import sys
from types import SimpleNamespace

import pytest

from wp_controller.cli import demo
from wp_controller.errors import Stopped

ZENOH, FAST_DDS, CYCLONE = "rmw_zenoh_cpp", "rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"


@pytest.fixture
def ros_with(tmp_path, monkeypatch):
    """Pretend that a ROS 2 with only the given middleware is sourced."""

    def source(*installed, wanted):
        index = tmp_path / "share/ament_index/resource_index/rmw_typesupport"
        index.mkdir(parents=True)
        for name in ("rmw_implementation", *installed):
            (index / name).touch()
        monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
        monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
        monkeypatch.setenv("ROS_DISTRO", "jazzy")
        monkeypatch.setenv("RMW_IMPLEMENTATION", wanted)

    return source


@pytest.mark.parametrize(
    ("installed", "wanted", "chosen"),
    [
        ([ZENOH, FAST_DDS], ZENOH, FAST_DDS),
        ([ZENOH, CYCLONE], ZENOH, CYCLONE),
        ([ZENOH, CYCLONE], "", CYCLONE),
        ([FAST_DDS, CYCLONE], CYCLONE, CYCLONE),
    ],
)
def test_a_demo_takes_a_middleware_that_obeys_the_range(ros_with, installed, wanted, chosen):
    ros_with(*installed, wanted=wanted)
    environment, _ = demo.isolation()
    assert environment["RMW_IMPLEMENTATION"] == chosen
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"


@pytest.mark.parametrize("wanted", [ZENOH, ""])
def test_with_zenoh_alone_a_demo_refuses(ros_with, wanted):
    ros_with(ZENOH, wanted=wanted)
    with pytest.raises(Stopped, match="ros-jazzy-rmw-fastrtps-cpp"):
        demo.isolation()


def test_a_process_that_has_loaded_zenoh_refuses(ros_with, monkeypatch):
    ros_with(ZENOH, FAST_DDS, wanted=ZENOH)
    rclpy = SimpleNamespace(get_rmw_implementation_identifier=lambda: ZENOH)
    monkeypatch.setitem(sys.modules, "rclpy", rclpy)
    with pytest.raises(Stopped, match="has loaded rmw_zenoh_cpp"), demo.isolated():
        pass
