import base64
import json
import math
import random
from dataclasses import asdict
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from wp_controller import Parameter, Recording, schema
from wp_controller.core.trial import Episode
from wp_controller.errors import BadInput
from wp_controller.report import plots, write_report
from wp_controller.rigs import AllSettings
from wp_controller.tuning.journal import Journal, run_folder
from wp_controller.tuning.loop import tune
from wp_controller.tuning.rig import Rig
from wp_controller.tuning.session import Session
from wp_controller.tuning.summary import verdict_sentence

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
GAINS = (Parameter("kp", 1.0, 0.5, 100.0), Parameter("bias", 0.0, -1.0, 1.0))


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.texts, self.tags, self.links, self.pictures = [], set(), [], {}
        self.html = write_report(folder).read_text(encoding="utf-8")
        self.feed(self.html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links += [attributes[key] for key in ("src", "href") if key in attributes]
        if tag == "img":
            svg = base64.b64decode(attributes["src"].partition(",")[2])
            self.pictures[attributes["alt"]] = ElementTree.fromstring(svg)

    def handle_data(self, data):
        if data.strip() and self.lasttag not in ("title", "style"):
            self.texts.append(data.strip())

    def crosses(self):
        """How many trips the learning curve marks, leaving out the legend's."""
        curve = next(svg for alt, svg in self.pictures.items() if "cost of each trial" in alt)
        marks = curve.iterfind(".//{*}use")
        return sum(plots.TRIP in mark.get("style", "") for mark in marks) - 1


def begin(folder, parameters=GAINS, originals=None, **settings):
    settings = AllSettings(**{"rig": "external", "parameters": parameters} | settings)
    header = {"settings": schema.flatten(settings), "parameters": [*map(asdict, parameters)]}
    return settings, Journal.create(run_folder(folder), header | {"originals": originals})


def write(folder, costs, parameters=GAINS, best=None, then=(), **settings):
    """A journal of learning trials, in which a cost of None is a trip."""
    begin(folder, parameters, **settings)[1].close()
    values = {p.name: p.start for p in parameters} | (best or {})
    common = {"event": "trial", "phase": "learn", "values": values, "best": values, "terms": {}}
    records = [
        common | {"id": k, "cost": cost, "ending": "tripped" if cost is None else "completed"}
        for k, cost in enumerate(costs, 1)
    ]
    with (folder / "journal.jsonl").open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in [*records, *then])
    return folder


class Bowl(Rig):
    def __init__(self, depth):
        self.depth = depth

    def run(self, trial):
        if trial.id in (3, 9):
            return Episode("tripped", reason="elbow passed its velocity limit")
        cost = 1 + self.depth * math.log(trial.values["kp"] / 20) ** 2
        still = np.zeros((20, 1))
        error = still + (0.003 if trial.values["kp"] == 1 else 0.001)
        recording = Recording(np.arange(20.0), error, still, still, still, still, joints=("elbow",))
        return Episode("completed", {"": {"cost": cost}}, recording=recording)


def finish(folder, depth):
    settings, journal = begin(folder, trials=40)
    result = tune(Session(settings, Bowl(depth), journal), GAINS)
    journal.append({"event": "end", "result": result})
    journal.close()
    return result


def test_a_finished_run_shows_verdict_values_errors_trips_and_paths(tmp_path):
    result = finish(tmp_path, depth=1)
    page = Page(tmp_path)
    assert result["improved"] and page.texts[0] == verdict_sentence(result)
    row = page.texts.index("kp")
    assert page.texts[row + 1 : row + 3] == ["1", f"{result['values']['kp']:.4g}"]
    assert "RMS 3 → 1 mrad" in page.text and "elbow passed its velocity limit" in page.text
    assert page.crosses() == 2
    assert [alt.split()[-1] for alt in page.pictures] == ["elbow", "marked", "kp", "bias"]
    assert all(link.startswith("data:") for link in page.links)


def test_values_that_did_not_help_are_not_called_new(tmp_path):
    finish(tmp_path, depth=0)
    page = Page(tmp_path)
    assert "starting values stay" in page.texts[0]
    assert "Learned, not kept" in page.texts and "New" not in page.texts


def test_a_run_that_is_under_way_stopped_or_resumed(tmp_path):
    _, journal = begin(tmp_path)
    assert "No verdict yet" in Page(tmp_path).texts[0]
    journal.append({"event": "stop", "reason": "joint states stopped"})
    assert Page(tmp_path).texts[0].endswith("joint states stopped.")
    journal.append({"event": "resume"})
    journal.close()
    with (tmp_path / "journal.jsonl").open("a") as file:
        file.write('{"event": "tri')
    assert "No verdict yet" in Page(tmp_path).texts[0]


@pytest.mark.parametrize(
    "costs",
    [[None], [0.0] * 6, [-5, -7, 3, None], [1e-300, 1e308, 1], [*range(-30, 0), 1e6]],
    ids=["only a trip", "flat", "either sign", "extreme", "one wild"],
)
def test_any_costs_can_be_drawn(tmp_path, costs):
    page = Page(write(tmp_path, costs, GAINS[:1]))
    assert len(page.pictures) == 2 and f"{len(costs)} trials" in page.texts[0]


def test_values_at_a_bound_get_a_note(tmp_path):
    best = {"low": 1.0, "high": 100.0, "middle": 2.0}
    parameters = (*(Parameter(n, 10.0, 1.0, 100.0) for n in best), Parameter("fixed", 1, 1, 1))
    page = Page(write(tmp_path, [1.0], parameters, best))
    assert "Ended at a bound: low, high." in page.text


def test_the_old_values_are_the_controllers_own(tmp_path):
    page = Page(write(tmp_path, [], originals={"kp": 7.0}))
    assert page.texts[page.texts.index("kp") + 1] == "7"


def test_a_demos_report_says_that_it_is_simulated(tmp_path):
    for namespace, simulated in (("/demo_0123abcd", True), ("/demolition", False)):
        folder = run_folder(tmp_path / namespace[1:])
        header = {"settings": {}, "parameters": [], "arguments": {"namespace": namespace}}
        Journal.create(folder, header).close()
        assert ("This run was simulated." in Page(folder).text) == simulated


def test_names_stay_text(tmp_path):
    name = '<script>alert("x")</script> $\\frac{$ &amp; 肘'
    stop = {"event": "stop", "reason": name}
    folder = write(
        tmp_path / "<i>", [1.0], (Parameter(name, 1, 0, 2),), then=[stop], joints=(name,)
    )
    page = Page(folder)
    assert name in page.texts and f"The path of {name}" in page.pictures
    assert not page.tags & {"script", "i"}


@pytest.mark.parametrize("trials, count", [(10_000, 2), (3, 10_000)])
def test_a_large_run_gives_a_small_page(tmp_path, trials, count):
    rng = random.Random(0)
    parameters = tuple(Parameter(f"w{k}", 0.0, -1.0, 1.0) for k in range(count))
    costs = [None if k % 100 == 1 else rng.random() for k in range(trials)]
    page = Page(write(tmp_path, costs, parameters))
    assert len(page.html) < 1_000_000 and page.crosses() == costs.count(None)


def test_a_damaged_record_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="damaged"):
        write_report(write(tmp_path, ["cheap"]))
