"""What the node and its watchdog do when the node ends: stop our goal, and nobody else's."""

from __future__ import annotations

import time

from wp_controller.rigs.trajectory_controller.ros_link import Address
from wp_controller.ros.process import Process
from wp_controller.serving.client import ControllerClient
from wp_controller.tuning.stop_action import StopAction

QUIET = 0.5  # s without a goal of ours, in which one that was still on its way would have shown


class CancelOurGoal(StopAction):
    """A stop counts once the goal has ended, and the controller's reference is seen at rest."""

    def __init__(self, client: ControllerClient) -> None:
        self._client = client

    @classmethod
    def for_watchdog(cls, process: Process, address: Address) -> CancelOurGoal:
        """One with a client of its own, on the watchdog's node."""
        return cls(ControllerClient(process, address))

    def connected(self) -> bool:
        """Whether the controller's action has been discovered."""
        return self._client.connected()

    def carry_out(self, patience: float) -> bool:
        """Try for `patience` s. Returns whether no goal of ours is left moving the arm."""
        client, stopping = self._client, False
        client.state()
        if not client.ours:
            client.catch_up()  # a busy controller may not yet have accepted our last goal
        began = last_seen = time.monotonic()
        while time.monotonic() - began < max(patience, 2 * QUIET):
            for goal_id in client.ours:
                client.cancel(goal_id)
                stopping, last_seen = True, time.monotonic()
            quiet = time.monotonic() - last_seen > QUIET
            state = client.state()
            if client.ours:
                self.problem = "the controller has not ended the goal"
            elif stopping and not client.foreign_goal and (state is None or state.moving):
                self.problem = "the controller's reference has not been seen at rest"
            elif quiet:
                return True
            time.sleep(0.005)
        return False
