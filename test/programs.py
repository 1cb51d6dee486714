"""The programs that a test starts: fresh interpreters, or forks of one that has done the imports.

Most of a short program's CPU time goes into its imports. A fork is still a real process, with its
own ROS context and signals. Watchdogs and trial commands always start afresh.
"""

import contextlib
import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(  # it passes over those that cannot be imported
    [
        __name__,
        "scipy.interpolate",
        "wp_controller.cli",
        "wp_controller.learners.trust_region.learner",
        "wp_controller.report",
        "wp_controller.rigs.command.rig",
        "wp_controller.rigs.direct.rig",
        "wp_controller.rigs.external.rig",
        "wp_controller.rigs.trajectory_controller.rig",
        "wp_controller.ros.stand_in.node",
        "wp_controller.sim.arm.plant",
    ]
)


def until(condition, timeout=90.0, describe=lambda: "", step=0.01):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out\n{describe()}"
        time.sleep(step)
    return value


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    return False


class Program:
    """Runs in a session of its own, and writes all its output to `log`."""

    @property
    def output(self):
        return self.log.read_text()

    def says(self, text, timeout=120):
        def has_said_it_or_ended():
            return text in self.output or self.poll() is not None

        until(has_said_it_or_ended, timeout, lambda: self.output, step=0.03)
        assert text in self.output, self.output

    def ends(self, status, text="", timeout=300):
        until(lambda: self.poll() is not None, timeout, lambda: self.output, step=0.05)
        assert self.returncode == status, self.output
        assert text in self.output, self.output
        assert "Traceback" not in self.output or "Error" in text, self.output

    def kill_group(self, number=signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    @property
    def watchdog(self):
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        (pid,) = (p for p in children if b".watchdog" in Path(f"/proc/{p}/cmdline").read_bytes())
        return int(pid)


class Fresh(Program, subprocess.Popen):
    def __init__(self, command, log, cwd, env):
        self.log = log
        with log.open("w") as file:
            super().__init__(
                command, stdout=file, stderr=file, cwd=cwd, env=env, start_new_session=True
            )


class Forked(Program):
    """Does what `python WORDS` would, and has the methods of Popen that the tests use."""

    def __init__(self, words, log, cwd, env):
        self.log = log
        log.touch()
        self._process = FORKS.Process(target=_become, args=(words, log, cwd, env))
        self._process.start()
        self.pid = self._process.pid
        with contextlib.suppress(ProcessLookupError):
            until(lambda: os.getsid(self.pid) == self.pid)

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self):
        self._process.join()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


def _become(words, log, cwd, env):
    gc.freeze()  # a collection would copy every page of the parent
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env, WP_CONTROLLER_PARENT=str(os.getppid()))
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout.reconfigure(line_buffering=True)
    sys.path.insert(0, str(cwd))
    for module in list(sys.modules.values()):  # each type of message read this when it was imported
        if "ros_python_check_fields" in getattr(module, "__dict__", ()):
            module.ros_python_check_fields = env["ROS_PYTHON_CHECK_FIELDS"]
    option, name, *rest = words
    sys.argv = [name, *rest]
    if option == "-m":
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    else:
        exec(name, {"__name__": "__main__"})
