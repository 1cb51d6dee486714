"""Faults for a test to put into a run."""

import contextlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

from wp_controller.policies.pid import PidPolicy


def late(state):
    """1 for a moment in the midst of a trial, and otherwise 0."""
    return int(state.ndim == 1 and 0.5 < state[-1] < 0.6 and state[5] > 0.05)


class FaultyPid(PidPolicy):
    def controller(self, weights):
        sound = super().controller(weights)
        return lambda state: sound(state) * (1 / (1 - late(state)))


class HangingPid(PidPolicy):
    def controller(self, weights):
        sound = super().controller(weights)

        def hanging(state):
            if late(state):
                Path("hurry").touch()  # see quick_cli.py
                time.sleep(1000)
            return sound(state)

        return hanging


class FreezingPid(PidPolicy):
    """It freezes its whole process between a joint state and the command for it."""

    def controller(self, weights):
        sound = super().controller(weights)

        def freezing(state):
            if late(state):
                sys.setswitchinterval(10)  # so that this thread is the first to run after the thaw
                signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)
            return sound(state)

        return freezing


def block_terminal():
    """From the first trial's line on, standard output is a full pipe that nobody reads."""
    from wp_controller.tuning.progress import Progress

    show = Progress.show

    def blocked(*arguments):
        _, pipe = os.pipe()
        os.set_blocking(pipe, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(pipe, b"x")
        os.set_blocking(pipe, True)
        os.dup2(pipe, 1)
        show(*arguments)

    Progress.show = blocked


def break_scoring():
    from wp_controller.motion.cost import JointCost

    JointCost.rates = lambda *_: 1 / 0
