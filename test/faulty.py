"""A policy of a user's own, with a fault in it."""

from wp_controller.policies.pid import Pid


class FaultyPid(Pid):
    def controller(self, weights):
        sound = super().controller(weights)
        return lambda state: sound(state) * (1 / int(state[-1] < 0.5))
