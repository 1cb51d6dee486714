"""The external rig, against a plant in the test."""

import itertools
import math
import os
import random
import resource
import time
from contextlib import contextmanager

import pytest
from programs import until
from rig_bench import all_have_ended, command, drain, in_this_process, kill_campaign, resume, run
from std_msgs.msg import Float64MultiArray

from wp_controller.cli.jobs import load_job
from wp_controller.core.trial import Trial
from wp_controller.rigs.external.rig import ExternalRig
from wp_controller.ros.rig import tuner_node
from wp_controller.schema.arguments import RosArguments

pytestmark = pytest.mark.ros

START = [10.0, 1.0]
SETTINGS = {
    "rig": "external",
    "trials": 30,
    "stop_early": False,
    "trial_timeout": 600.0,
    "parameters": {
        "names": ["kp", "kd"],
        "kp": {"start": 10.0, "lower": 1.0, "upper": 100.0},
        "kd": {"start": 1.0, "lower": 0.1, "upper": 10.0},
    },
}
QUICK = SETTINGS | {"method": "weight_perturbation"}  # for the tests that are not about learning


def bowl(kp, kd):
    return 0.1 + math.log(kp / 40) ** 2 + math.log(kd / 3) ** 2


def answer_bowl(number, *values):
    return [[number, bowl(*values)]]


class Plant:
    """`answer(id, kp, kd)` gives the messages to send for a trial."""

    def __init__(self, lab, answer=answer_bowl):
        self.seen, self.answer, self._lab = [], answer, lab
        self._costs = lab.node.create_publisher(Float64MultiArray, "cost", 100)
        lab.node.create_subscription(Float64MultiArray, "trial", self._take, 100)

    @property
    def ids(self):
        return [data[0] for data in self.seen if data[0]]

    def last_message(self):
        """The last message of all, once every process has ended."""
        all_have_ended(self._lab)
        drain(self._lab, "trial", self.seen)
        return self.seen[-1] if self.seen else None

    def keeps(self, values):
        return self.last_message() == [0, *values]

    def _take(self, message):
        self.seen.append(list(message.data) or None)
        for data in self.answer(*message.data) if message.data and message.data[0] else []:
            self._costs.publish(Float64MultiArray(data=[*map(float, data)]))


class TimedPlant:
    """A plant in the rig's own node, and the rig's clock, which runs only while the plant works.

    `answer(id)` gives the seconds that a trial takes, and the messages that follow.
    """

    def __init__(self, node, answer):
        self._now, self._answer, self._work = 0.0, answer, []
        self.costs = node.create_publisher(Float64MultiArray, "cost", 100)
        node.create_subscription(Float64MultiArray, "trial", self._take, 100)

    def monotonic(self):
        while self._work and self._work[0][0] <= self._now:
            for data in self._work.pop(0)[1]:
                self.costs.publish(Float64MultiArray(data=[*map(float, data)]))
        self._now += 0.125 * bool(self._work)
        return self._now

    def _take(self, message):
        seconds, messages = self._answer(int(message.data[0]))
        self._work.append((self._now + seconds, messages))
        self._work.sort()


@contextmanager
def timed_rig(lab, settings, answer):
    """Yields a function that runs the trial with a given id, on a TimedPlant."""
    with in_this_process(lab) as ros, pytest.MonkeyPatch.context() as patch:
        job = load_job(RosArguments.parse("tuner", ros, lab.write(settings)))
        with tuner_node(job, start=True) as node:
            plant, rig = TimedPlant(node.ros, answer), ExternalRig(node, job)
            until(plant.costs.get_subscription_count)
            patch.setattr("wp_controller.rigs.external.rig.time", plant)
            yield lambda number: rig.run(Trial(number, job.old))


def test_only_the_open_trials_first_cost_counts(lab, capfd):
    odd = {2: (0, [[2, math.nan], [2, 1.0]]), 4: (0, [[4, math.inf]]), 6: (1.25, [])}

    def answer(number):
        noise = [[], [number], [number, 1, 2, 3], [number - 1, -9], [number + 1, -9], [0.5, -9]]
        return odd.get(number) or (0, [*noise, [number, 10 * number], [number, -9]])

    with timed_rig(lab, SETTINGS | {"trial_timeout": 1.0}, answer) as run_trial:
        episodes = [run_trial(number) for number in range(1, 8)]
    assert [episode.cost for episode in episodes[::2]] == [10, 30, 50, 70]
    assert [episode.ending for episode in episodes[1::2]] == ["invalid", "tripped", "invalid"]
    assert "no cost came within 1 s" in episodes[5].reason
    assert "Ignored a cost" in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "instant, invalid", [([math.inf, math.nan, 9.0, math.inf], [2]), ([9.0, 9.0, 9.0, 9.0], [5])]
)
def test_instant_trials_do_not_doom_the_slow_ones_that_follow(lab, instant, invalid):
    def answer(number):
        if number <= 4:
            return 0, [[number, instant[number - 1]]]
        return 4.0, [[number, 1.0]]

    settings = {key: value for key, value in SETTINGS.items() if key != "trial_timeout"}
    with timed_rig(lab, settings, answer) as run_trial:
        assert [n for n in range(1, 8) if run_trial(n).ending == "invalid"] == invalid


def test_check_looks_for_the_plant(lab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("wp_controller.ros.rig.DISCOVERY", 0.0)
        said = command(lab, "check", lab.write(SETTINGS), status=1, says="nothing subscribes to")
    assert "nothing publishes" in said
    Plant(lab)
    command(lab, "check", lab.write(SETTINGS), says="ready")


def test_costs_per_group_and_a_warm_start(lab):
    parameters = {name: {"group": name} | SETTINGS["parameters"][name] for name in ("kp", "kd")}
    settings = SETTINGS | {"parameters": {"names": ["kp", "kd"], **parameters}}
    plant = Plant(lab, lambda number, kp, kd: [[number, bowl(kp, 3), bowl(40, kd)]])
    run(lab, settings).ends(0)
    first, learned = lab.out, lab.result["values"]
    assert list(lab.trials()[0]["terms"]) == ["kp", "kd"] and bowl(**learned) < 0.3
    assert plant.keeps(learned.values()) and plant.ids == [*range(1, lab.result["trials"] + 1)]

    lab.out = lab.folder / "replay"
    run(lab, settings | {"start_from": str(first), "explore": False, "trials": 3}).ends(0)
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
        run(lab, SETTINGS | {"seed": seed, "trials": 60}).ends(0)
        claims[kind] += lab.result["improved"]
        assert kind == "drift" or bowl(**lab.result["learned"]) < 0.5
    print(claims)
    assert claims["real"] >= 0.95 * runs and claims["drift"] <= 0.05 * runs


def test_a_silent_plant_ends_the_run_with_the_starting_values(lab):
    def answer(number, *values):
        if number < 4:
            return answer_bowl(number, *values)
        (lab.folder / "hurry").touch()
        return []

    plant = Plant(lab, answer)
    run(lab, QUICK, hurry="rigs.external.rig").ends(1, "no cost came for 3 trials")
    assert plant.keeps(START) and plant.ids == [1, 2, 3, 4, 5, 6]


def test_integers_and_booleans_go_out_as_numbers_and_keep_their_types_in_the_run(lab):
    parameters = {
        "names": ["taps", "smooth"],
        "taps": {"start": 2, "lower": 1, "upper": 9, "integer": True},
        "smooth": {"start": False},
    }
    plant = Plant(lab, lambda number, taps, smooth: [[number, 10 - taps - smooth / 2]])
    run(lab, SETTINGS | {"parameters": parameters}).ends(0, "false")
    for values in lab.result["values"], *(trial["values"] for trial in lab.trials()):
        assert [*map(type, values.values())] == [int, bool]
    assert lab.result["improved"] and plant.keeps(lab.result["values"].values())


def test_kills_at_any_time_change_nothing_that_is_learned(lab):
    """Set WP_KILLS for a longer campaign."""
    plant = Plant(lab, lambda *data: time.sleep(0.05) or answer_bowl(*data))
    runs, ids = [], []

    def after_kill():
        last = plant.last_message()
        assert last in (None, [0, *START], [0, *runs[0][0]["values"].values()])
        begun, plant.seen = plant.ids, []
        ids.extend(begun)
        return len(begun)

    def after_run():
        runs.append((lab.result, [trial["values"] for trial in lab.trials()]))
        assert runs[-1] == runs[0] and lab.result["improved"]
        assert plant.last_message() in (None, [0, *lab.result["values"].values()])
        after_kill()
        assert ids == sorted(set(ids))
        ids.clear()

    kill_campaign(lab, SETTINGS, after_kill, after_run)


def test_a_folder_serves_one_run_with_one_set_of_settings(lab):
    plant = Plant(lab, lambda number, *values: answer_bowl(number, *values) * (number != 4))
    tuner, settings = run(lab, QUICK), lab.folder / "settings.yaml"
    until(lambda: 4 in plant.ids, describe=lambda: tuner.output)
    command(lab, "run", settings, "--out", lab.out, status=2, says="holds a run already")
    command(lab, "resume", lab.out, status=2, says="another run is using")
    tuner.kill_group()
    assert plant.keeps(START) and len(lab.trials()) == 3
    with (lab.out / "journal.jsonl").open("a") as journal:
        journal.write('{"event": "trial", "id": 4')

    settings.write_text(settings.read_text().replace("upper: 100.0", "upper: 20.0"))
    command(lab, "resume", lab.out, status=2, says="parameters.kp.upper changed")
    resume(lab, "--as-begun").ends(0)
    assert lab.result["values"]["kp"] > 20
    assert [trial["id"] for trial in lab.trials()][:4] == [1, 2, 3, 5]


def test_a_journal_that_cannot_grow_stops_the_run_and_resumes(lab):
    def answer(number, *values):
        if number == 1:
            resource.prlimit(lab.programs[-1].pid, resource.RLIMIT_FSIZE, (6000, 6000))
        return answer_bowl(number, *values)

    plant = Plant(lab, answer)
    run(lab, QUICK).ends(1, "cannot write")
    assert plant.keeps(START) and len(lab.trials()) == len(plant.ids) - 1 > 0
    resume(lab).ends(0)
    assert lab.result["improved"]
