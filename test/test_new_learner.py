"""A new method takes one file in `wp_controller/learners/` and one line of its table."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import wp_controller

FILE = '''
import math

from wp_controller.core.snapshot import fields
from wp_controller.learners.learner import Learner, Proposal


class RandomSearch(Learner):
    """Tries a random step from the best point so far, and keeps it if it costs less."""

    SAVED = fields("rng", "x", "cost")

    def __init__(self, space, rng):
        self.space, self.rng = space, rng
        self.x, self.cost = space.start, math.inf

    def propose(self):
        step = self.space.reach * self.rng.uniform(-0.5, 0.5, self.x.size)
        return Proposal(self.space.rounded(self.x + step))

    def learn(self, proposal, episode):
        if episode.cost < self.cost:
            self.x, self.cost = proposal.x, episode.cost

    def best(self):
        return self.x
'''
LINE = '    "random_search": "random_search:RandomSearch.build",\n'
SETTINGS = """
tuner:
  ros__parameters:
    rig: external
    method: random_search
    parameters: {names: [x], x: {start: 0.0, lower: -4.0, upper: 4.0}}
"""
USE = """
import json
from wp_controller import Parameter, Tuner
from wp_controller.cli import main

assert main(["check", "settings.yaml", "--offline"]) == 0
tuner = Tuner([Parameter("x", 0.0, -4.0, 4.0)], "random_search")
best = tuner.optimize(lambda values: (values["x"] - 3) ** 2, 40, file="tuner.json", progress=False)
assert Tuner.load("tuner.json").ask() == tuner.ask()
print(json.dumps(best))
"""


def test_one_file_and_one_line_reach_the_settings_the_tuner_and_its_file(tmp_path):
    package = shutil.copytree(Path(wp_controller.__file__).parent, tmp_path / "wp_controller")
    (package / "learners/random_search.py").write_text(FILE)
    table = package / "learners/__init__.py"
    table.write_text(table.read_text().replace("METHODS = {\n", "METHODS = {\n" + LINE))
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    output = subprocess.check_output([sys.executable, "-c", USE], cwd=tmp_path, text=True)
    assert abs(json.loads(output.splitlines()[-1])["x"] - 3) < 0.3
