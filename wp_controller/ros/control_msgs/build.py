"""Builds the field lists beside this file into a Python package, with the ROS wheels' rosidl.

It runs the generators and the compiler itself, because the wheels' CMake files are incomplete.
"""

from __future__ import annotations

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from wp_controller.errors import Stopped

PACKAGE = "control_msgs"
SOURCE = Path(__file__).parent
INTERFACES = (
    "msg/JointComponentTolerance.msg",
    "msg/JointTolerance.msg",
    "msg/JointTrajectoryControllerState.msg",
    "action/FollowJointTrajectory.action",
)
DEPENDENCIES = (
    "action_msgs",
    "builtin_interfaces",
    "geometry_msgs",
    "service_msgs",
    "std_msgs",
    "trajectory_msgs",
    "unique_identifier_msgs",
)
STRUCTS, DISPATCH, PYTHON = "rosidl_generator_c", "rosidl_typesupport_c", "rosidl_generator_py"
TYPE_SUPPORTS = ("rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c")
# Each generator's options, in the order of linking: a library needs only those before it.
GENERATORS: dict[str, Sequence[str]] = {
    STRUCTS: (),
    **dict.fromkeys(TYPE_SUPPORTS, ()),
    DISPATCH: ("--typesupports", *TYPE_SUPPORTS),
    PYTHON: ("--typesupport-impls", DISPATCH),
}
RUNTIME = ("rosidl_runtime_c", DISPATCH, *TYPE_SUPPORTS, "rcutils", "fastcdr")


def find_compiler() -> str:
    """A C++ compiler's path. Raises Stopped without one, or without Python's headers."""
    compiler = next(filter(None, map(shutil.which, ("c++", "g++", "clang++"))), None)
    if compiler and Path(sysconfig.get_path("include"), "Python.h").is_file():
        return compiler
    raise Stopped(
        f"the ROS wheels lack {PACKAGE}, and building it needs"
        f" {'the headers of Python' if compiler else 'a C++ compiler'}. Install both the compiler"
        f" and the headers (sudo apt install g++ python3.{sys.version_info.minor}-dev),"
        f" or source a ROS 2 that has {PACKAGE}"
    )


def build(work: Path, prefix: Path, compiler: str) -> Path:
    """Build in the empty folder `work`, on the wheels under `prefix`. Returns the package."""
    arguments = _describe(work, prefix)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: _generate(name, work, prefix, arguments), GENERATORS))
        objects = {
            name: pool.map(
                lambda path: _compile(path, work, prefix, compiler), _sources(name, work)
            )
            for name in GENERATORS
        }
        package = work / PYTHON / PACKAGE
        libraries: list[Path] = []
        for name in GENERATORS:
            file = f"{PACKAGE}_s__{DISPATCH}.so" if name == PYTHON else f"lib{PACKAGE}__{name}.so"
            _link(package / file, [*objects[name], *libraries], prefix, compiler)
            libraries.append(package / file)
    (package / "__init__.py").touch()
    return package


def _describe(work: Path, prefix: Path) -> dict[str, object]:
    """Write each interface's IDL and type hash. Returns what every generator must be told."""
    from rosidl_adapter import convert_to_idl

    with redirect_stdout(io.StringIO()):
        for name in INTERFACES:
            convert_to_idl(SOURCE, PACKAGE, Path(name), work)
    idls = [Path(name).with_suffix(".idl") for name in INTERFACES]
    hasher = "rosidl_generator_type_description"
    arguments: dict[str, object] = {
        "package_name": PACKAGE,
        "idl_tuples": [f"{work}:{idl}" for idl in idls],
        "include_paths": [f"{name}:{prefix / 'share' / name}" for name in DEPENDENCIES],
        "ros_interface_files": [str(SOURCE / name) for name in INTERFACES],
        "target_dependencies": [],
    }
    _generate(hasher, work, prefix, arguments)
    hashes = [f"{idl}:{work / hasher / PACKAGE / idl.with_suffix('.json')}" for idl in idls]
    return arguments | {"type_description_tuples": hashes}


def _generate(name: str, work: Path, prefix: Path, arguments: dict[str, object]) -> None:
    output, templates = work / name / PACKAGE, prefix / "share" / name / "resource"
    (output / "msg").mkdir(parents=True)
    file = work / f"{name}.json"
    folders = {"output_dir": str(output), "template_dir": str(templates)}
    file.write_text(json.dumps(arguments | folders))
    script = prefix / "lib" / name / name
    _run(sys.executable, script, "--generator-arguments-file", file, *GENERATORS.get(name, ()))
    for template in templates.glob("*visibility_control.h.in"):
        text = template.read_text().replace("@PROJECT_NAME@", PACKAGE)
        text = text.replace("@PROJECT_NAME_UPPER@", PACKAGE.upper())
        (output / "msg" / template.stem).write_text(text)


def _sources(name: str, work: Path) -> list[Path]:
    return [*(work / name).rglob("*.c"), *(work / name).rglob("*.cpp")]


def _compile(source: Path, work: Path, prefix: Path, compiler: str) -> Path:
    headers = [
        *(work / name for name in GENERATORS),
        prefix / "include",
        *(folder for folder in (prefix / "include").iterdir() if (folder / folder.name).is_dir()),
        sysconfig.get_path("include"),
        np.get_include(),
    ]
    language = ("-x", "c") if source.suffix == ".c" else ("-std=c++17",)
    options = ("-O1", "-DNDEBUG", "-fPIC", "-w", *(f"-I{folder}" for folder in headers))
    _run(compiler, *language, *options, "-c", source, "-o", source.with_suffix(".o"))
    return source.with_suffix(".o")


def _link(library: Path, inputs: Sequence[Path], prefix: Path, compiler: str) -> None:
    """rosidl opens a type support by its bare name, which finds a library that is already loaded.

    So each library loads all those before it, whether it uses them or not.
    """
    needed = [*RUNTIME, *(f"{package}__{name}" for package in DEPENDENCIES for name in GENERATORS)]
    options = ["-shared", f"-Wl,-soname,{library.name},-rpath,$ORIGIN", f"-L{prefix / 'lib'}"]
    wheels = ["-Wl,--as-needed", *(f"-l{name}" for name in needed)]
    _run(compiler, *options, "-o", library, "-Wl,--no-as-needed", *inputs, *wheels)


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last_words = "\n".join(done.stderr.splitlines()[-10:])
        raise Stopped(
            f"building {PACKAGE} failed in {command[0]}:\n{last_words}\n"
            f"Reinstall the ROS wheels in a new environment, or source a ROS 2 that has {PACKAGE}"
        )
