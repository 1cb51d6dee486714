"""What an installation holds, and what it needs."""

import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "wp_controller"


def python(*arguments, cwd=ROOT):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def import_without(missing, modules):
    block = f"import sys; sys.modules.update(dict.fromkeys({missing!r}))"
    python("-c", "; ".join([block, *(f"import {module}" for module in modules)]))


def contents(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts}


def test_the_library_and_the_command_line_load_without_ros_or_any_extra():
    import_without(["rclpy", "mujoco", "gymnasium"], ["wp_controller.cli"])


def test_every_test_can_be_collected_without_the_extras():
    block = "import sys; sys.modules.update(dict.fromkeys(sys.argv[1:]))"
    collect = "import pytest; sys.exit(pytest.main(['--collect-only', '-q']))"
    python("-c", f"{block}; {collect}", "mujoco", "gymnasium", "rosbags", "xacro")


def test_settings_are_checked_without_ros():
    block = "import sys; sys.modules['rclpy'] = None"
    check = "main(['check', 'config/pendulum.yaml', '--offline'])"
    python("-c", f"{block}; from wp_controller.cli import main; sys.exit({check})")


def test_the_package_finds_the_shipped_settings():
    found = {path.name: path.read_text() for path in (files("wp_controller") / "config").iterdir()}
    assert "pendulum.yaml" in found
    assert found == {path.name: path.read_text() for path in (ROOT / "config").iterdir()}


def test_a_build_from_the_source_archive_has_every_file(tmp_path):
    leftovers = shutil.ignore_patterns(".*", "*.egg-info", "build", "install", "log", "runs")
    shutil.copytree(ROOT, tmp_path / "tree", symlinks=True, ignore=leftovers)
    python("setup.py", "sdist", "--dist-dir", tmp_path, cwd=tmp_path / "tree")
    shutil.unpack_archive(next(tmp_path.glob("*.tar.gz")), tmp_path / "unpacked")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    python("setup.py", "build_py", "-d", tmp_path, "install_data", "-d", tmp_path, cwd=unpacked)

    configs = {"config" / path for path in contents(ROOT / "config")}
    assert contents(tmp_path / "wp_controller") == contents(SOURCE) | configs
    shared = {Path("package.xml"), Path("launch/learn.launch.py"), Path("launch/serve.launch.py")}
    assert contents(tmp_path / "share/wp_controller") == shared | configs
    assert (tmp_path / "share/ament_index/resource_index/packages/wp_controller").is_file()

    use = "import wp_controller.ros.control_msgs as m; print(m.__file__)"
    assert python("-c", use, cwd=tmp_path).startswith(str(tmp_path))
