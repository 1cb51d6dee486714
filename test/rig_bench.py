"""Ways to run `wp-controller` on a Lab, a plant for the direct rig, and the kill campaign."""

import io
import math
import os
import signal
import time
from collections import Counter
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module

import pytest
from programs import is_alive, until
from sensor_msgs.msg import JointState
from servo import RATE, Servo
from std_msgs.msg import Float64MultiArray

from wp_controller.cli import main
from wp_controller.ros.messages import set_nanoseconds
from wp_controller.ros.process import DISCOVERY, SIGNALS
from wp_controller.tuning.journal import read_journal

# These take a node for absent after a few seconds, which a busy machine can need to discover it.
WAIT_FOR_DISCOVERY = ("ros.rig", "ros.parameter_client", "ros.joint_states", "rigs.direct.inquiry")


def start(lab, *words, hurry="", **options):
    """Start a command in a process of its own. See quick_cli.py."""
    return lab.python("-m", "quick_cli", *words, env={"WP_HURRY": hurry}, **options)


def run(lab, settings, wait=False, **options):
    """Start a run into `lab.out`. `settings` is a file, or the tuner's parameters."""
    file = lab.write(settings) if isinstance(settings, dict) else settings
    return start(lab, "run", file, "--out", lab.out, *([] if wait else ["--start"]), **options)


def resume(lab, *words):
    return start(lab, "resume", lab.out, "--start", *words)


@contextmanager
def in_this_process(lab):
    """Let a node of the product run here, in the Lab's folder. Yields its ROS arguments."""
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    try:
        with pytest.MonkeyPatch.context() as patch:
            for module in (import_module(f"wp_controller.{name}") for name in WAIT_FOR_DISCOVERY):
                if module.DISCOVERY == DISCOVERY:  # unless the test has shortened the wait
                    patch.setattr(module, "DISCOVERY", 90.0)
            patch.chdir(lab.folder)
            patch.setenv("ROS_HOME", str(lab.folder / "ros"))
            yield ["--ros-args", "-r", f"__ns:={lab.namespace}"]
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def command(lab, *words, status=0, says=""):
    """Carry out a command that runs no trial, in this process. Returns what it printed."""
    with (
        in_this_process(lab) as ros,
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(output),
    ):
        ended = main([*map(str, words), *ros])
    assert ended == status and says in output.getvalue(), output.getvalue()
    return output.getvalue()


def all_have_ended(lab):
    """Wait until no tuner, watchdog or command is left."""
    while alive := lab.processes():
        until(lambda: not any(map(is_alive, alive)), describe=lambda: f"{alive} live on")


def drain(lab, topic, received):
    """Wait until the list `received` has every array that was sent on `topic` so far.

    An empty array marks the end, and the subscriber must append None for it.
    """
    publisher = lab.node.create_publisher(Float64MultiArray, topic, 1)
    until(publisher.get_subscription_count)
    publisher.publish(Float64MultiArray())
    until(lambda: None in received)
    received.remove(None)
    lab.node.destroy_publisher(publisher)


class ServoPlant:
    """A Servo behind the direct rig's topics, in the Lab's node.

    To the tuner it is a plant in real time. But from the first command on, it ticks only once its
    last state has been answered, so a busy machine adds no delay to the control loop.
    """

    def __init__(self, lab, interface, joint="pivot", declares=True, **options):
        self.servo = Servo(interface, **options)
        self.commands, self.positions = [], [self.servo.position]
        self.driven = False
        self._lab, self._joint = lab, joint
        self._answered, self._halt_above = False, math.inf
        if declares:
            lab.node.declare_parameter("interface_name", interface)
        self._states = lab.node.create_publisher(JointState, "joint_states", 10)
        self._subscription = lab.node.create_subscription(
            Float64MultiArray, "commands", self._take, 1000
        )
        lab.node.create_timer(0.05, self._on_timer)

    def halt_above(self, position):
        """Time stands still while the plant is above `position`."""
        self._halt_above = position

    def has_halted(self):
        return self.positions[-1] > self._halt_above and self._answered

    def last_command(self):
        """The last command of all, once every process has ended."""
        all_have_ended(self._lab)
        drain(self._lab, "commands", self.commands)
        return self.commands[-1] if self.commands else None

    def _take(self, message):
        time.sleep(0.001)  # answers to states from before the first command then come together
        while message:
            self.commands.append(message.data[0] if message.data else None)
            if message.data:
                self.servo.command = message.data[0]
                self.driven = self._answered = True
            taken = self._subscription.handle.take_message(Float64MultiArray, False)
            message = taken and taken[0]
        if self._answered and not self.has_halted():
            self._tick()

    def _on_timer(self):
        if not self.driven or (self._answered and not self.has_halted()):
            self._tick()
        elif not self._answered:
            self._publish()  # best effort may have lost it, and a repeat is ignored

    def _tick(self):
        self._answered = False
        self.servo.tick()
        self.positions.append(self.servo.position)
        self._publish()

    def _publish(self):
        _, position, velocity, effort = self.servo.sample
        state = JointState(name=[self._joint], position=position.tolist())
        state.velocity, state.effort = velocity.tolist(), effort.tolist()
        stamp = state.header.stamp
        set_nanoseconds(stamp, self.servo.ticks * 10**9 // RATE)
        self._states.publish(state)


def kill_campaign(lab, settings, after_kill, after_run):
    """Kill WP_KILLS runs with SIGKILL, at moments spread evenly over the time of a whole run.

    Each is then resumed to its end. Every other one first gets a torn last line, and a second kill.

    Args:
        after_kill: Checks the plant once every process has ended. Returns how many trials the
            plant has begun since the last call of either function.
        after_run: Checks a run that has ended. The first is never killed.
    """
    kills, landed = int(os.environ.get("WP_KILLS", 1)), Counter()
    began = time.monotonic()
    run(lab, settings).ends(0)
    whole = time.monotonic() - began
    after_run()

    def go_on():
        journal = lab.out / "journal.jsonl"
        return resume(lab) if journal.exists() and journal.stat().st_size else run(lab, settings)

    for number in range(kills):
        lab.out, moment = lab.folder / f"killed{number}", (number + 0.5) / kills * whole
        for delay in [moment, (whole - moment) / 2][: 1 + number % 2]:
            earlier, tuner = lab.trials(), go_on()
            time.sleep(delay)
            tuner.kill_group()
            assert tuner.wait() in (0, -signal.SIGKILL), tuner.output
            all_have_ended(lab)
            begun, kept = after_kill(), lab.trials()
            assert kept[: len(earlier)] == earlier and len(kept) - len(earlier) >= begun - 1
            landed[_stage(lab, tuner, begun, len(kept) - len(earlier))] += 1
            if number % 2 and kept:
                with (lab.out / "journal.jsonl").open("a") as journal:
                    journal.write('{"event": "trial", "id": 9')
        go_on().ends(0)
        assert lab.trials()[: len(kept)] == kept and lab.result["trials"] == len(lab.trials())
        after_run()
    print(f"A whole run took {whole:.1f} s. The kills came: {dict(landed)}")


def _stage(lab, tuner, begun, journalled):
    if not tuner.returncode:
        return "too late"
    if not begun:
        return "in start-up"
    records = list(read_journal(lab.out))
    if records[-1]["event"] == "end":
        return "at the finish"
    validating = any(record.get("phase") in ("before", "after") for record in records)
    where = "in a trial" if begun > journalled else "between trials"
    return f"{where} of {'validation' if validating else 'learning'}"
