"""Where control_msgs comes from: an installation, or one cached build for each environment."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory

from wp_controller.errors import Stopped
from wp_controller.ros.control_msgs import build
from wp_controller.ros.control_msgs.build import PACKAGE


def provide() -> None:
    """Make `import control_msgs` work in this process."""
    if _location(PACKAGE):
        return
    site_packages = _wheels()
    folder = _cache() / f"{PACKAGE}-{_key(site_packages)}"
    if not folder.is_dir():
        try:
            _build_once(folder, prefix=site_packages.parents[2])
        except OSError as error:
            raise Stopped(
                f"cannot build {PACKAGE} in {folder.parent}: {error}."
                " Set XDG_CACHE_HOME to a folder that you can write to"
            ) from None
    _load(folder)


def _location(package: str) -> Path | None:
    """The folder that holds `package`. A bare folder of that name, such as a clone, is not it."""
    spec = find_spec(package)
    return Path(spec.origin).parent.parent if spec and spec.origin else None


def _wheels() -> Path:
    """The site-packages folder of the ROS wheels, if they are the ROS 2 in use."""
    folder = _location("rclpy")
    if not folder:
        raise Stopped("this needs ROS 2: source it, or install the extra `ros`")
    if not any(folder.glob("ros_rclpy-*.dist-info")):
        distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise Stopped(
            f"this ROS 2 has no {PACKAGE}."
            f" Install it: sudo apt install ros-{distribution}-control-msgs"
        )
    return folder


def _cache() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root).absolute() / "wp_controller"


def _key(site_packages: Path) -> str:
    """A digest of the interpreter, the environment, its wheels, the field lists and the recipe."""
    wheels = [*site_packages.glob("ros_*.dist-info"), *site_packages.glob("numpy-*.dist-info")]
    sources = [Path(build.__file__), *(build.SOURCE / name for name in build.INTERFACES)]
    facts = [sys.version, *sorted(map(str, wheels)), *(path.read_text() for path in sources)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _build_once(folder: Path, prefix: Path) -> None:
    """One process builds while the others wait. `folder` appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return
        compiler = build.find_compiler()
        print(f"The ROS wheels lack {PACKAGE}: building it once, in {folder}", file=sys.stderr)
        for abandoned in folder.parent.glob(f"{folder.name}.partial*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with TemporaryDirectory(prefix=f"{folder.name}.partial", dir=folder.parent) as work:
            build.build(Path(work), prefix, compiler).rename(folder)


def _load(folder: Path) -> None:
    """Not through sys.path, which a child process in another environment could inherit."""
    spec = spec_from_file_location(PACKAGE, folder / "__init__.py")
    assert spec and spec.loader
    sys.modules[PACKAGE] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
