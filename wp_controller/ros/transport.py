"""Makes Fast DDS deliver to our nodes over UDP, and not through shared memory.

A process that is killed or frozen can leave its shared-memory port locked. Whoever publishes to it
then blocks for seconds, and that is the robot's controller, just when the watchdog needs it.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

import rclpy

OLD_VARIABLE, NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
OWN_SET_UP = (OLD_VARIABLE, NEW_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")
# Jazzy reads only the old name, and Kilted warns of it. Kilted also added this class.
PROFILE_VARIABLE = NEW_VARIABLE if hasattr(rclpy, "InitContextManager") else OLD_VARIABLE
UDP_PROFILE = {PROFILE_VARIABLE: str(files(__package__) / "receive_over_udp.xml")}


@contextmanager
def receiving_over_udp() -> Iterator[None]:
    """Create the first node in here. A user's own Fast DDS set-up is left as it is.

    The environment is put back afterwards, so that the user's programs do not inherit the profile.
    """
    added = {} if any(name in os.environ for name in OWN_SET_UP) else UDP_PROFILE
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
