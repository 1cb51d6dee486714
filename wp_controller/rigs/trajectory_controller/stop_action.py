"""The arm's rescue, as the stop action that the tuner and its watchdog each hold."""

from __future__ import annotations

from wp_controller.errors import Stopped
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.trajectory_controller.link import Setup
from wp_controller.rigs.trajectory_controller.rescue import Rescue
from wp_controller.rigs.trajectory_controller.ros_link import Address, RosLink
from wp_controller.ros.parameter_client import ParameterClient
from wp_controller.ros.process import Process
from wp_controller.tuning.stop_action import StopAction

WATCHDOG_DEPTH = 10  # states: the watchdog takes none until it has to act


class ArmStop(StopAction):
    """The gain backup goes only once the original gains have been seen in effect."""

    def __init__(self, link: RosLink, setup: Setup) -> None:
        self._link = link
        self.rescue = Rescue(link, setup)

    @classmethod
    def for_watchdog(
        cls,
        process: Process,
        address: Address,
        setup: Setup,
        arrays: dict[tuple[str, str], list[float]],
    ) -> ArmStop:
        """Make one in the watchdog's process. For `arrays`, see ParameterClient."""
        client = ParameterClient(process, address.controller, setup.originals)
        client.arrays = arrays
        return cls(RosLink(process, address, client, WATCHDOG_DEPTH), setup)

    def connected(self) -> bool:
        return self._link.connected()

    def carry_out(self, patience: float) -> bool:
        try:
            if self.situation:
                self._link.flush()
                self.rescue.take_up(self.situation)
            self.rescue.run(patience)
        except Stopped as error:
            self.problem = str(error)
            return False
        ParameterBackup(self._link.address.controller).clear()
        return True
