"""Faults for a test to put into a run."""

import time

from wp_controller.policies.pid import PidPolicy


def late(state):
    return int(state.ndim == 1 and 0.5 < state[-1] < 0.6 and state[5] > 0.05)


class FaultyPid(PidPolicy):
    def controller(self, weights):
        sound = super().controller(weights)
        return lambda state: sound(state) * (1 / (1 - late(state)))


class HangingPid(PidPolicy):
    def controller(self, weights):
        sound = super().controller(weights)
        return lambda state: time.sleep(1000 * late(state)) or sound(state)


def break_scoring():
    from wp_controller.rigs.trajectory_controller import rig

    rig.score = lambda *_: 1 / 0
