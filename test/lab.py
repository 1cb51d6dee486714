"""Starts real processes in a namespace of their own, and watches them from a node."""

import contextlib
import json
import os
import signal
import sys
import threading
import time
import uuid
from pathlib import Path

import rclpy
import yaml
from programs import Forked, Fresh, until
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from wp_controller.ros.receiver import NotForTheExecutor
from wp_controller.tuning.journal import read_journal

ROOT = Path(__file__).resolve().parent.parent


class Lab(contextlib.ExitStack):
    def __init__(self, folder, forks=False):
        """With `forks`, programs skip most of their imports; see programs.py."""
        super().__init__()
        self.forks = forks
        self.folder, self.out = folder, folder / "run"
        self.namespace, self.programs = f"/lab_{uuid.uuid4().hex[:8]}", []
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("lab", namespace=self.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.environment = {"ROS_PYTHON_CHECK_FIELDS": "1"}  # for every program from now on
        self.reports = True  # whether runs write report.html; see quick_cli.py
        self._clients, self._open = {}, True
        self._spinner = threading.Thread(target=self._spin)
        self._spinner.start()
        self.callback(self._close)

    def python(self, *words, parameters=None, prefix=(), env=None):
        """Run Python in the namespace. `parameters` become ROS overrides."""
        ros = ["--ros-args", "-r", f"__ns:={self.namespace}"]
        for name, value in (parameters or {}).items():
            ros += ["-p", f"{name}:={json.dumps(value)}"]
        environment = (
            os.environ
            | self.environment
            | {
                "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "test"), *sys.path]),
                "ROS_HOME": str(self.folder / "ros"),
                "WP_CONTROLLER_PARENT": str(os.getpid()),
                "WP_LAB": self.namespace,
            }
        )
        words, environment = [*map(str, words), *ros], environment | (env or {})
        place = self.folder / f"{len(self.programs)}.log", self.folder, environment
        chooses_middleware = "demo" in words  # which it can do only before rclpy is imported
        if self.forks and words[0] in ("-m", "-c") and not (prefix or chooses_middleware):
            self.programs.append(Forked(words, *place))
        else:
            self.programs.append(Fresh([*prefix, sys.executable, *words], *place))
        return self.programs[-1]

    def cli(self, *words, **options):
        return self.python(
            "-m", "wp_controller" if self.reports else "quick_cli", *words, **options
        )

    def run(self, settings, start=True, **options):
        """`wp-controller run` into `self.out`. `settings` is a file, or the tuner's parameters."""
        file = self.write(settings) if isinstance(settings, dict) else settings
        return self.cli("run", file, "--out", self.out, *["--start"] * start, **options)

    def write(self, settings):
        file = self.folder / "settings.yaml"
        file.write_text(yaml.safe_dump({"tuner": {"ros__parameters": settings}}))
        return file

    def pendulum(self, *files, **parameters):
        words = [word for file in files for word in ("--ros-args", "--params-file", file)]
        return self.python("-m", "wp_controller.ros.pendulum_node", *words, parameters=parameters)

    def collect(self, kind, topic, convert=lambda message: message, qos=1000):
        """A list that grows with every message."""
        found = []

        def take(message):  # the executor's one message a turn would fall behind on a busy machine
            found.append(convert(message))
            for _ in range(100 * len(subscription)):
                if not (more := subscription[0].handle.take_message(kind, False)):
                    break
                found.append(convert(more[0]))

        subscription = []
        subscription.append(self.node.create_subscription(kind, topic, take, qos))
        return found

    def record(self, kind, topic, convert):
        """A function that gives every message so far. It is far cheaper than `collect`."""
        subscription = self.node.create_subscription(
            kind, topic, print, 100_000, callback_group=NotForTheExecutor()
        )
        found = []

        def so_far():
            while taken := subscription.handle.take_message(kind, False):
                found.append(convert(taken[0]))
            return found

        return so_far

    def call(self, service, kind=Trigger, **fields):
        client = self.client(service, kind)
        until(client.service_is_ready)
        for _ in range(10):  # the server may not have discovered the client yet
            future, deadline = client.call_async(kind.Request(**fields)), time.monotonic() + 2
            until(lambda: future.done() or time.monotonic() > deadline)  # noqa: B023
            if future.done():
                return future.result()
        raise AssertionError(f"{service} does not answer")

    def set(self, node, values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        assert self.call(service, SetParametersAtomically, parameters=parameters).result.successful

    def client(self, service, kind=Trigger):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        return self._clients[service]

    def action(self, kind, name):
        """Made in the spinning thread: Kilted hands a client to its executor before it is whole."""
        task = self._executor.create_task(ActionClient, self.node, kind, name)
        until(task.done)
        return task.result()

    def trials(self, folder=None):
        folder = folder or self.out
        if not (path := folder / "journal.jsonl").exists() or b"\n" not in path.read_bytes():
            return []
        return [record for record in read_journal(folder) if record["event"] == "trial"]

    def after_trials(self, count):
        def enough():
            journal = self.out / "journal.jsonl"
            lines = journal.read_bytes().count(b"\n") if journal.exists() else 0
            return lines > count and len(self.trials()) >= count

        until(enough, 600, lambda: self.programs[-1].output)

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    def processes(self):
        """Every live process that was started here, watchdogs included."""
        mark = f"WP_LAB={self.namespace}".encode()  # /proc shows a fork's first environment
        found = {program.pid for program in self.programs if program.poll() is None}
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in path.read_bytes():
                    found.add(int(path.parent.name))
        return sorted(found)

    def _spin(self):
        while self._open:
            self._executor.spin_once(timeout_sec=0.5)

    def _close(self):
        for program in self.programs:  # a clean end frees Fast DDS's shared memory
            program.kill_group(signal.SIGTERM)
            program.kill_group(signal.SIGCONT)
        deadline = time.monotonic() + 1
        until(
            lambda: all(p.poll() is not None for p in self.programs) or time.monotonic() > deadline
        )
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for program in self.programs:
            program.wait()
        self._open = False
        self._executor.wake()
        self._spinner.join()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context)
