"""The external rig, against a plant in the test, and the example in the docs."""

import itertools
import math
import os
import random
import re
import resource
import signal
import time
from pathlib import Path

import pytest
from lab import until
from std_msgs.msg import Float64MultiArray

pytestmark = pytest.mark.ros

START = [10.0, 1.0]
SETTINGS = {
    "rig": "external",
    "trials": 40,
    "stop_early": False,
    "parameters": {
        "names": ["kp", "kd"],
        "kp": {"start": 10.0, "lower": 1.0, "upper": 100.0},
        "kd": {"start": 1.0, "lower": 0.1, "upper": 10.0},
    },
}


def bowl(kp, kd):
    return 0.1 + math.log(kp / 40) ** 2 + math.log(kd / 3) ** 2


class Plant:
    """`answer(id, kp, kd)` gives the messages to send for a trial."""

    def __init__(self, lab, answer=lambda number, *values: [[number, bowl(*values)]]):
        self.seen, self.answer = [], answer
        self._costs = lab.node.create_publisher(Float64MultiArray, "cost", 100)
        lab.node.create_subscription(Float64MultiArray, "trial", self._take, 100)

    @property
    def ids(self):
        return [data[0] for data in self.seen if data[0]]

    def keeps(self, values):
        return until(lambda: self.seen[-1] == [0, *values], 5, lambda: self.seen[-3:])

    def _take(self, message):
        self.seen.append(list(message.data))
        for data in self.answer(*message.data) if message.data[0] else []:
            self._costs.publish(Float64MultiArray(data=[*map(float, data)]))


def test_the_example_in_the_docs_is_tuned(lab):
    page = (Path(__file__).parent.parent / "docs" / "own-plant.md").read_text()
    (lab.folder / "plant.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    (lab.folder / "tuner.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    lab.python("plant.py")
    lab.run(lab.folder / "tuner.yaml").ends(0)
    assert lab.result["improved"] and lab.result["cost_after"] < lab.result["cost_before"] / 2


def test_only_the_open_trials_first_cost_counts(lab):
    def answer(number, *values):
        if number == 5:
            return [[5, math.nan], [5, 1.0]]
        if number == 7:
            return [[7, math.inf]]
        if number == 9:
            return []
        noise = [[], [number], [number, 1, 2, 3], [number - 1, -9], [number + 1, -9], [0.5, -9]]
        return [*noise, [number, bowl(*values)], [number, -9]]

    plant = Plant(lab, answer)
    lab.run(SETTINGS | {"trial_timeout": 1.0}).ends(0, "Ignored a cost")
    trials = lab.trials()
    odd = {trial["id"]: trial["ending"] for trial in trials if trial["ending"] != "completed"}
    assert odd == {5: "invalid", 7: "tripped", 9: "invalid"}
    assert all(t["cost"] == bowl(*t["values"].values()) for t in trials if t["id"] not in odd)
    assert plant.ids == [*range(1, lab.result["trials"] + 1)] and len(plant.ids) <= 40
    assert lab.result["improved"] and plant.keeps(lab.result["values"].values())


def test_costs_per_group_and_a_warm_start(lab):
    parameters = {name: {"group": name} | SETTINGS["parameters"][name] for name in ("kp", "kd")}
    settings = SETTINGS | {"parameters": {"names": ["kp", "kd"], **parameters}}
    plant = Plant(lab, lambda number, kp, kd: [[number, bowl(kp, 3), bowl(40, kd)]])
    lab.run(settings).ends(0)
    first, learned = lab.out, lab.result["values"]
    assert list(lab.trials()[0]["terms"]) == ["kp", "kd"] and bowl(**learned) < 0.3

    lab.out = lab.folder / "replay"
    lab.run(settings | {"start_from": str(first), "explore": False, "trials": 3}).ends(0)
    assert plant.keeps(learned.values())
    assert [trial["values"] for trial in lab.trials()] == [learned] * 3


def test_wild_costs_and_drift_mislead_nobody(lab):
    """Set WP_RUNS for a longer campaign."""
    rng, plant, claims = random.Random(0), Plant(lab), {"real": 0, "drift": 0}
    costs = {
        "real": lambda number, *values: bowl(*values),
        "drift": lambda number, *_: 0.97**number,
    }
    runs = int(os.environ.get("WP_RUNS", 1))
    for seed, kind in itertools.product(range(runs), costs):

        def answer(number, *values, kind=kind):
            wild = 1000 if rng.random() < 0.05 else 1
            return [[number, costs[kind](number, *values) * rng.gauss(1, 0.05) * wild]]

        plant.answer, lab.out = answer, lab.folder / f"{kind}{seed}"
        lab.run(SETTINGS | {"seed": seed, "trials": 60}).ends(0)
        claims[kind] += lab.result["improved"]
        assert kind == "drift" or bowl(**lab.result["learned"]) < 0.5
    print(claims)
    assert claims["real"] >= 0.95 * runs and claims["drift"] <= 0.05 * runs


def test_a_silent_plant_ends_the_run_with_the_starting_values(lab):
    plant = Plant(lab, lambda number, *values: [[number, bowl(*values)]] * (number < 4))
    lab.run(SETTINGS | {"trial_timeout": 0.5}).ends(1, "no cost came for 3 trials")
    assert len(plant.ids) == 6 and plant.keeps(START)


@pytest.mark.parametrize(
    "instant, invalid", [([math.inf, math.nan, 9.0, math.inf], [2]), ([9.0, 9.0, 9.0, 9.0], [5])]
)
def test_instant_trials_do_not_doom_the_slow_ones_that_follow(lab, instant, invalid):
    def answer(number, *values):
        time.sleep(3.5 * (number in (5, 6)))
        return [[number, instant[int(number) - 1] if number <= 4 else bowl(*values)]]

    Plant(lab, answer)
    lab.run(SETTINGS | {"trials": 8, "explore": False}).ends(0)
    assert [trial["id"] for trial in lab.trials() if trial["ending"] == "invalid"] == invalid


def test_integers_and_booleans_go_out_as_numbers_and_keep_their_types_in_the_run(lab):
    parameters = {
        "names": ["taps", "smooth"],
        "taps": {"start": 2, "lower": 1, "upper": 9, "integer": True},
        "smooth": {"start": False},
    }
    plant = Plant(lab, lambda number, taps, smooth: [[number, 10 - taps - smooth / 2]])
    lab.run(SETTINGS | {"parameters": parameters}).ends(0, "false")
    for values in lab.result["values"], *(trial["values"] for trial in lab.trials()):
        assert [*map(type, values.values())] == [int, bool]
    assert lab.result["improved"] and plant.keeps(lab.result["values"].values())


def test_kills_and_torn_lines_change_nothing_that_is_learned(lab):
    """Set WP_KILLS for a longer campaign."""
    kills, rng = int(os.environ.get("WP_KILLS", 4)), random.Random(0)
    settings = SETTINGS | {"trials": 30 + 12 * kills}
    plant = Plant(lab)
    lab.run(settings).ends(0)
    whole, expected = lab.trials(), lab.result

    lab.out, plant.seen, answer = lab.folder / "killed", [], plant.answer
    tuner = lab.run(settings)
    for kill in range(kills):
        last = len(plant.ids) + rng.randint(1, 8)
        plant.answer = lambda *data, last=last: answer(*data) * (len(plant.ids) <= last)
        until(lambda last=last: len(plant.ids) >= last, describe=lambda tuner=tuner: tuner.output)
        time.sleep(rng.uniform(0, 0.003))
        tuner.kill_group()
        tuner.ends(-9)
        assert plant.keeps(START)
        assert len(lab.trials()) >= len(plant.ids) - kill - 1
        if kill % 2:
            with (lab.out / "journal.jsonl").open("a") as journal:
                journal.write('{"event": "trial", "id": 9')
        plant.answer = answer if kill == kills - 1 else lambda *data: []
        if kill % 4 == 3:  # and once more, while it starts up
            tuner = lab.cli("resume", lab.out)
            time.sleep(rng.uniform(0.1, 0.5))
            tuner.kill_group()
            tuner.ends(-9)
        tuner = lab.cli("resume", lab.out, "--start")
    tuner.ends(0)

    assert lab.result == expected
    assert [t["values"] for t in lab.trials()] == [t["values"] for t in whole]
    assert plant.ids == sorted(set(plant.ids))


def test_a_folder_serves_one_run_with_one_set_of_settings(lab):
    plant = Plant(lab, lambda number, *values: [[number, bowl(*values)]] * (number != 4))
    tuner = lab.run(SETTINGS | {"trial_timeout": 120.0})
    lab.after_trials(3)
    lab.run(SETTINGS | {"trial_timeout": 120.0}).ends(2, "holds a run already")
    lab.cli("resume", lab.out, "--start").ends(2, "another run is using")
    tuner.kill_group(signal.SIGINT)
    tuner.ends(1, "SIGINT")
    assert plant.keeps(START)

    settings = lab.folder / "settings.yaml"
    settings.write_text(settings.read_text().replace("upper: 100.0", "upper: 20.0"))
    lab.cli("resume", lab.out, "--start").ends(2, "parameters.kp.upper changed")
    lab.cli("resume", lab.out, "--start", "--as-begun").ends(0)
    assert lab.result["values"]["kp"] > 20


def test_a_journal_that_cannot_grow_stops_the_run_and_resumes(lab):
    plant = Plant(lab, lambda *data: [])
    tuner = lab.run(SETTINGS, start=False)
    tuner.says("Waiting for the start")
    resource.prlimit(tuner.pid, resource.RLIMIT_FSIZE, (6000, 6000))
    plant.answer = lambda number, *values: [[number, bowl(*values)]]
    lab.call("tuner/start")
    tuner.ends(1, "cannot write")
    assert plant.keeps(START) and len(lab.trials()) == len(plant.ids) - 1
    lab.cli("resume", lab.out, "--start").ends(0)
    assert lab.result["improved"]
