"""Faults for a test to put into a run."""

from wp_controller.policies.pid import Pid


class FaultyPid(Pid):
    def controller(self, weights):
        sound = super().controller(weights)
        return lambda state: sound(state) * (1 / int(state[-1] < 0.5))


def break_scoring():
    from wp_controller.ros import arm_rig

    arm_rig.score = lambda *_: 1 / 0
