"""How `ros2 launch` with learn.launch.py ends. It comes with ROS 2, but not with the wheels."""

import contextlib
import os
import re
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from programs import is_alive, until

ROOT = Path(__file__).resolve().parent.parent

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(not find_spec("ros2launch"), reason="needs ros2launch"),
]


class Launch:
    def __init__(self, folder):
        self.log, self.journal = folder / "launch.log", folder / "my run" / "journal.jsonl"

    def start(self, *arguments):
        from wp_controller.cli.demo import isolation

        command = ["ros2", "launch", "--noninteractive", ROOT / "launch" / "learn.launch.py"]
        environment, _ = isolation()
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, f"out:={self.journal.parent}", *arguments],
                env=environment | {"PYTHONUNBUFFERED": "1"},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def until(self, condition):
        until(condition, 300, self.log.read_text)

    def pids(self):
        started = re.findall(
            r"\[(\w+)-\d\]: process started with pid \[(\d+)", self.log.read_text()
        )
        return {name: int(pid) for name, pid in started}

    def is_learning(self):
        return self.journal.exists() and self.journal.read_text().count("\n") > 2

    def end(self):
        """Launch's exit status, once its nodes have gone too."""
        self.until(lambda: self.process.poll() is not None)
        self.until(lambda: not any(map(is_alive, self.pids().values())))
        return self.process.returncode


@pytest.fixture
def launch(tmp_path):
    launch = Launch(tmp_path)
    yield launch
    with contextlib.suppress(ProcessLookupError):
        os.killpg(launch.process.pid, signal.SIGKILL)


@pytest.mark.parametrize("argument", ["config:=/no/such.yaml", "demo:=such", "seed:=such"])
def test_bad_input_fails(launch, argument):
    launch.start(argument)
    assert launch.end() != 0
    assert re.search(r"(error|ERROR).*such", launch.log.read_text())


def test_a_config_starts_only_the_tuner_which_waits(launch):
    launch.start(f"config:={ROOT / 'config' / 'pendulum.yaml'}")
    launch.until(lambda: "waiting for" in launch.log.read_text().lower())
    assert list(launch.pids()) == ["tuner"]
    assert b"--start" not in Path(f"/proc/{launch.pids()['tuner']}/cmdline").read_bytes()
    launch.process.send_signal(signal.SIGINT)
    launch.end()


@pytest.mark.parametrize("node", ["pendulum", "tuner"])
def test_the_death_of_a_node_fails_the_launch(launch, node):
    launch.start()
    launch.until(launch.is_learning)
    os.kill(launch.pids()[node], signal.SIGKILL)
    assert launch.end() != 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_node_outlives_launch(launch, number):
    launch.start()
    launch.until(launch.is_learning)
    launch.process.send_signal(number)
    launch.end()
    assert set(launch.pids()) == {"pendulum", "tuner"}
    assert '"event": "end"' not in launch.journal.read_text()  # it did not just finish
