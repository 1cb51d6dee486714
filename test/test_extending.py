"""The architecture page's learner, rig and cost each take one file or folder and one line."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SETTINGS = """
tuner:
  ros__parameters:
    rig: bowl
    bottom: 3.0
    method: random_search
    parameters: {names: [x], x: {start: 0.0, lower: -4.0, upper: 4.0}}
"""
USE = """
from pathlib import Path
import numpy as np
from wp_controller import Parameter, Recording, Tuner
from wp_controller.cli import main
from wp_controller.motion.cost import JointCost
from wp_controller.motion.settings import CostSettings, LimitSettings
from wp_controller.tuning.result import read_result

assert main(["run", "settings.yaml", "--out", "run"]) == 0
assert abs(read_result(Path("run"))["values"]["x"] - 3) < 0.3

tuner = Tuner([Parameter("x", 0.0, -4.0, 4.0)], "random_search")
tuner.optimize(lambda values: (values["x"] - 3) ** 2, 5, file="tuner.json", progress=False)
assert Tuner.load("tuner.json").ask() == tuner.ask()

still = np.zeros((50, 1))
recording = Recording(np.arange(50) / 100, still, still, still, still, still + 20)
cost = JointCost(["a"], CostSettings(effort=(0.5,)), LimitSettings(), False, ["a"])
assert abs(cost(recording)["a"]["effort"] - 2) < 1e-9
"""


def test_the_examples_work_in_a_copy_of_the_package(tmp_path):
    package = shutil.copytree(ROOT / "wp_controller", tmp_path / "wp_controller")
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"```python\n# (?:in (\w+) of )?(\S+)\n(.*?)```", page, re.S)
    for table, name, code in examples:
        file = package / name
        if table:  # after the first line of the table, and after a class's docstring
            head = rf'^({table} = {{\n|class {table}\b.*\n +"""(?s:.*?)"""\n)'
            code, count = re.subn(head, rf"\1{code}", file.read_text(), flags=re.M)
            assert count == 1
        file.parent.mkdir(exist_ok=True)
        file.write_text(code)
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, check=True)
