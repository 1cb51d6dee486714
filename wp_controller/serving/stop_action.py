"""What the node and its watchdog do when the node ends: stop our goal, and nobody else's."""

from __future__ import annotations

import time

from wp_controller.rigs.trajectory_controller.ros_link import Address
from wp_controller.ros.process import Process
from wp_controller.ros.stop_action import StopAction
from wp_controller.serving.link import Link

QUIET = 0.5  # s without a goal of ours, in which one that was still on its way would have shown


class CancelOurGoal(StopAction):
    """A stop counts once the goal has ended, and the controller's reference is seen at rest."""

    def __init__(self, link: Link) -> None:
        self._link = link

    @classmethod
    def for_watchdog(cls, process: Process, address: Address) -> CancelOurGoal:
        return cls(Link(process, address))

    def connected(self) -> bool:
        return self._link.connected()

    def carry_out(self, patience: float) -> bool:
        link, stopping = self._link, False
        began = last_seen = time.monotonic()
        link.state()
        while time.monotonic() - began < max(patience, 2 * QUIET):
            for goal_id in link.ours:
                link.cancel(goal_id)
                stopping, last_seen = True, time.monotonic()
            state = link.state(wait=0.05)
            if link.ours:
                self.problem = "the controller has not ended the goal"
            elif stopping and not link.foreign_goal and (state is None or state.moving):
                self.problem = "the controller's reference has not been seen at rest"
            elif time.monotonic() - last_seen > QUIET:
                return True
            time.sleep(0.01)
        return False
