"""What every node's process needs: arguments, signals and a clean end."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from wp_controller.errors import BadInput
from wp_controller.ros.transport import receiving_over_udp
from wp_controller.schema.arguments import RosArguments

PARENT = "WP_CONTROLLER_PARENT"  # if set, the death of the parent process counts as SIGTERM
DISCOVERY = 8.0  # s until a node counts as absent: Fast DDS may need two announcements, 3 s apart
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Process:
    """A node and its executor. A signal only sets `signalled`, so that last words can be sent."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.signalled: str | None = None
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.wake = node.create_guard_condition(
            lambda: None
        ).trigger  # ends a spin, from any thread
        for number in SIGNALS:
            signal.signal(number, self._on_signal)

    def spin(self, timeout: float = 0.02) -> None:
        """Run one callback, waiting at most `timeout` seconds for it."""
        self._executor.spin_once(timeout_sec=timeout)

    def spin_until(self, until: Callable[[], object], timeout: float) -> bool:
        """Spin until `until()` holds, for at most `timeout` seconds. No signal cuts it short.

        What it waits for may not wake the executor, so it looks often at first.
        """
        deadline, step = time.monotonic() + timeout, 0.001
        while not (done := bool(until())) and (left := deadline - time.monotonic()) > 0:
            self.spin(min(left, step))
            step = min(2 * step, 0.02)
        return done

    def _on_signal(self, number: int, _frame: object) -> None:
        self.signalled = signal.Signals(number).name


@contextmanager
def ros_process(
    name: str, arguments: Sequence[str] | None = None, **options: Any
) -> Iterator[Process]:
    """Start ROS with `arguments` (default: the command line). `options` go to the Node."""
    if parent := os.environ.pop(PARENT, None):
        threading.Thread(target=_follow, args=(int(parent),), daemon=True).start()
    try:
        rclpy.init(
            args=None if arguments is None else [name, *arguments],
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except RuntimeError as error:
        raise BadInput(f"ROS refused the arguments: {error}") from error
    with receiving_over_udp():
        node = rclpy.create_node(name, **options)
    try:
        yield Process(node)
    finally:
        node.destroy_node()
        rclpy.shutdown()


def helper_process(arguments: RosArguments) -> AbstractContextManager[Process]:
    """A hidden node with the tuner's namespace and remappings, not to be taken for a tuner."""
    own = replace(arguments, name="_wp_controller")
    return ros_process(own.name, own.words, start_parameter_services=False)


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGTERM)
