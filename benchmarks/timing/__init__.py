"""How fast the product is, as ratios to the bare thing, measured side by side."""

import os
import sys
from pathlib import Path

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy loads
sys.path.append(str(Path(__file__).parents[2] / "test"))  # for the tests' harnesses
