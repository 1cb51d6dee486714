"""`wp-controller` for the tests of the rigs, run as `python -m quick_cli`.

It writes no report, whose plots cost more than a short run, unless WP_KILLS asks for a campaign.

A test of a timeout must not depend on how fast the machine is. So it sets a long timeout, and names
in WP_HURRY the modules that measure it. While the working folder has a file named `hurry`, their
clock leaps ahead each time that it is read.
"""

import os
import sys
import time
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

from wp_controller.cli import main

LEAP = 60.0  # s


class HurriedClock:
    """Stands in for the module `time`."""

    sleep = staticmethod(time.sleep)

    def __init__(self):
        self._ahead = 0.0

    def monotonic(self):
        self._ahead += LEAP * Path("hurry").exists()
        return time.monotonic() + self._ahead


if __name__ == "__main__":
    if "WP_KILLS" not in os.environ:
        sys.modules["wp_controller.report"] = SimpleNamespace(write_report=lambda folder: folder)
    for module in os.environ.get("WP_HURRY", "").split():
        import_module(f"wp_controller.{module}").time = HurriedClock()
    sys.exit(main())
