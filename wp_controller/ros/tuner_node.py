"""The tuner node's face: its services, its status, and the one way to wait."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import Trigger

from wp_controller import schema
from wp_controller.errors import Stopped
from wp_controller.ros.process import Process
from wp_controller.tuning.journal import Record
from wp_controller.tuning.progress import say
from wp_controller.tuning.settings import RunSettings


class TunerNode:
    """Offers ~/start, ~/pause and ~/stop, and publishes the state of the run."""

    def __init__(self, process: Process, settings: RunSettings, start: bool) -> None:
        self.process = process
        self.ros = process.node
        self.checks: list[Callable[[], None]] = []  # run while waiting; they raise Stopped
        self.started = start  # false again when a pause has been asked for
        self.not_before = 0.0  # on the monotonic clock
        self._stop = False
        self._state, self._level = "starting", DiagnosticStatus.OK
        self._facts: dict[str, object] = {}  # of the last trial
        node = self.ros
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._cost = node.create_publisher(Float64, "~/cost", 100)
        self._values = node.create_publisher(Float64MultiArray, "~/values", 100)
        node.create_timer(1.0, self._publish_status)
        self._declare(settings)
        for name, act in (("start", self._start), ("pause", self._pause), ("stop", self._halt)):
            node.create_service(Trigger, f"~/{name}", _service(act))

    def check(self) -> None:
        """Raise Stopped if the run must stop."""
        if self.process.signalled or self._stop:
            raise Stopped(f"it received {self.process.signalled or 'a call to ~/stop'}")
        for check in self.checks:
            check()

    def wait(self, until: Callable[[], object], what: str = "", timeout: float = math.inf) -> bool:
        """Spin until `until()` holds, or `timeout` seconds pass. Raises if the run must stop.

        A wait for `what` that lasts over a second is announced.
        """
        began, state = time.monotonic(), self._state
        while True:
            self.check()
            waited = time.monotonic() - began
            if (done := bool(until())) or waited >= timeout:
                self.announce(state)
                return done
            if what and waited > 1.0:
                say(f"Waiting for {what}")
                self.announce(f"waiting for {what}")
                what = ""
            self.process.spin(min(timeout - waited, 0.02))

    @property
    def start_hint(self) -> str:
        """The command that starts the run."""
        return f"ros2 service call {self.ros.resolve_service_name('~/start')} std_srvs/srv/Trigger"

    def wait_for_start(self) -> None:
        """Return at once, unless the run has not been started or is paused."""
        self.wait(lambda: self.started, f"the start: {self.start_hint}")
        self.wait(lambda: time.monotonic() >= self.not_before, "any other tuner to show itself")
        self.announce("running")

    def announce(self, state: str, failed: bool = False) -> None:
        """Publish a new state of the run on /diagnostics."""
        if state != self._state:
            self._state = state
            self._level = DiagnosticStatus.ERROR if failed else DiagnosticStatus.OK
            self._publish_status()

    def publish(self, record: Record, tally: Record) -> None:
        """Publish the cost and the values of a trial; see `Rig.publish`."""
        cost = math.nan if record["cost"] is None else float(record["cost"])
        self._cost.publish(Float64(data=cost))
        values = [math.nan if isinstance(v, str) else float(v) for v in record["values"].values()]
        self._values.publish(Float64MultiArray(data=values))
        self._facts = {**tally, "phase": record["phase"], "cost": cost}

    def _publish_status(self) -> None:
        name = self.ros.get_fully_qualified_name()
        values = [KeyValue(key=key, value=str(value)) for key, value in self._facts.items()]
        status = DiagnosticStatus(level=self._level, name=name, message=self._state, values=values)
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.ros.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _declare(self, settings: RunSettings) -> None:
        """Show the settings as read-only ROS parameters."""
        rules = schema.rules(type(settings))
        for name, value in schema.flatten(settings).items():
            if name in rules and value not in (None, []):
                descriptor = ParameterDescriptor(description=rules[name].meaning, read_only=True)
                self.ros.declare_parameter(name, value, descriptor)

    def _start(self) -> str:
        self.started = True
        return "running"

    def _pause(self) -> str:
        self.started = False
        return "pausing at the next rest; ~/start goes on"

    def _halt(self) -> str:
        self._stop = True
        return "stopping"


def _service(act: Callable[[], str]) -> Callable[..., Trigger.Response]:
    return lambda _request, _response: Trigger.Response(success=True, message=act())
