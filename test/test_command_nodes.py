"""The `command` rig on the parameters of real ROS 2 nodes."""

import json
import os
import signal
from itertools import groupby

import pytest
import yaml
from command_bench import hang_if, lines, script, survivors
from programs import is_alive, until
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter
from rig_bench import all_have_ended, command, in_this_process, kill_campaign, resume, run, start
from std_srvs.srv import Trigger

from wp_controller.cli import main
from wp_controller.rigs.backup import ParameterBackup
from wp_controller.rigs.command.draft import first_bounds

pytestmark = pytest.mark.ros

LIVE = {
    "FollowPath.vx_std": 0.1,
    "FollowPath.batch_size": 600,
    "FollowPath.visualize": False,
    "FollowPath.model": "010",
    "weights": [1.0, 2.0],
}
NAV2 = """\
planner_server:
  ros__parameters:
    FollowPath: {vx_std: 0.1, batch_size: 600}
lab:
  ros__parameters:
    weights: [1.0, 2.0]
    FollowPath:
      vx_std: 0.1  # m/s
      batch_size: 600
      visualize: false
      model: "010"
"""
COST = """
live = json.load(open("live.json"))
print(json.dumps([values, live]), file=open("seen", "a"))
cost = math.log(live["FollowPath.vx_std"] / 0.3) ** 2 + 0.5 * (not live["FollowPath.visualize"])
print(0.1 + cost + math.log(live["FollowPath.batch_size"] / 2000) ** 2)
"""
# It takes a while, and never ends by itself if its tuner dies meanwhile.
OUTLIVES = """
import time
tuner = os.getppid()
with open("events", "a") as events:
    events.write('"trial"\\n')
time.sleep(0.1)
time.sleep(1000 * (os.getppid() != tuner))
"""


class Server:
    """The lab's node, with parameters and a stop service. It shows its values in live.json."""

    def __init__(self, lab):
        self.lab, self.node = lab, f"{lab.namespace}/lab"
        self.stops, self.refuses = [], lambda values: False
        for name, value in LIVE.items():
            lab.node.declare_parameter(name, value)
        lab.node.add_on_set_parameters_callback(self._set)
        lab.node.create_service(Trigger, "stop", self._stop)

    @property
    def values(self):
        found = {name: self.lab.node.get_parameter(name).value for name in LIVE}
        return found | {"weights": list(found["weights"])}

    def settings(self, body=COST, **more):
        bounds = {
            f"{self.node}:FollowPath.vx_std": {"lower": 0.05, "upper": 0.6},
            f"{self.node}:FollowPath.batch_size": {"lower": 500, "upper": 4000},
        } | more.pop("parameters", {})
        return {
            "rig": "command",
            "command": [script(self.lab.folder, "trial.py", body)],
            "stop": {"action": "service", "service": "stop"},
            "parameters": {"names": list(bounds), **bounds},
        } | more

    def _set(self, changes):
        values = self.values | {p.name: p.value for p in changes}
        if self.refuses(values):
            return SetParametersResult(successful=False, reason="too bold")
        (self.lab.folder / "live.json").write_text(json.dumps(values, default=list))
        return SetParametersResult(successful=True)

    def _stop(self, _request, _response):
        hung = (self.lab.folder / "pids").exists()
        self.stops.append(survivors(self.lab.folder) if hung else [])
        with (self.lab.folder / "events").open("a") as events:
            events.write('"stop"\n')
        return Trigger.Response(success=True)


def test_from_the_draft_to_the_export_every_value_keeps_its_type(lab):
    server = Server(lab)
    names = [*list(LIVE)[:4], "weights[1]"]
    command(lab, "init", "--node", "lab", "--parameters", *names, "--out", "draft.yaml")
    (draft,) = yaml.safe_load((lab.folder / "draft.yaml").read_text()).values()
    draft = draft["ros__parameters"]
    assert main(["check", str(lab.folder / "draft.yaml"), "--offline"]) == 2
    draft["parameters"][f"{server.node}:FollowPath.model"]["choices"].append("on")
    own = {key: server.settings()[key] for key in ("command", "stop")}

    tuner = run(lab, draft | own | {"trials": 40}, wait=True)
    tuner.says("Waiting for the start")
    assert not (lab.folder / "live.json").exists() and not server.stops
    lab.call("tuner/start")
    tuner.ends(0, "showed no effect")
    idle = [f"{server.node}:{name}" for name in names[3:]]
    assert lab.result["no_effect"] == idle
    assert [lab.result["values"][name] for name in idle] == ["010", 2.0]
    assert lab.result["improved"] and server.values == LIVE and server.stops
    seen = lines(lab.folder / "seen")
    assert len(seen) == lab.result["trials"]
    for given, live in seen:
        assert repr([*given.values()]) == repr([*map(live.get, names[:4]), live["weights"][1]])

    tuned = [*lab.result["values"].values()][:4]
    expected = LIVE | dict(zip(LIVE, tuned, strict=False))
    assert tuned[1] > 1000 and tuned[2] is True
    command(lab, "apply", lab.out)
    assert repr(server.values) == repr(expected) != repr(LIVE)
    lab.node.set_parameters([Parameter("FollowPath.batch_size", value=77)])
    command(lab, "restore", lab.out, status=1, says="batch_size is 77")
    command(lab, "restore", lab.out, "--force")
    assert server.values == LIVE

    (file := lab.folder / "nav2.yaml").write_text(NAV2)
    assert main(["export", str(lab.out), "--into", str(file), "--write"]) == 0
    exported = yaml.safe_load(file.read_text())
    assert repr([*exported["lab"]["ros__parameters"]["FollowPath"].values()]) == repr(tuned)
    assert exported["planner_server"] == yaml.safe_load(NAV2)["planner_server"]


def test_the_originals_come_back_after_a_kill_and_by_restore_after_a_power_cut(lab):
    server = Server(lab)
    body = hang_if("trial > 1 and not os.path.exists('pids')") + COST
    tuner = run(lab, server.settings(body, method="weight_perturbation"))
    until((lab.folder / "pids").exists, describe=lambda: tuner.output)
    assert server.values != LIVE and not server.stops
    tuner.kill_group()
    all_have_ended(lab)
    assert server.values == LIVE and server.stops[0] == []
    assert not list(lab.folder.glob("ros/wp_controller/*.json"))

    server.stops.clear()
    (lab.folder / "pids").unlink()
    tuner = resume(lab)
    until((lab.folder / "pids").exists, describe=lambda: tuner.output)
    os.kill(watchdog := tuner.watchdog, signal.SIGSTOP)  # so that neither sees the other die
    tuner.kill_group()
    tuner.wait()
    os.kill(watchdog, signal.SIGKILL)
    until(lambda: not is_alive(watchdog))
    assert server.values != LIVE and not server.stops
    start(lab, "run", "settings.yaml", "--start").ends(1, f"restore {lab.out}")
    command(lab, "restore", lab.out)
    assert server.values == LIVE and server.stops[0] == []
    assert not list(lab.folder.glob("ros/wp_controller/*.json"))


def test_a_trip_and_a_refused_value_each_stop_the_plant_and_bring_the_originals_back(lab):
    server, writes = Server(lab), []

    def refuses_the_second_trial(values):
        writes.append("originals" if values == LIVE else "trial")
        return writes[-1] == "trial" and [key for key, _ in groupby(writes)].count("trial") == 2

    server.refuses = refuses_the_second_trial
    (lab.folder / "earlier.json").write_text(
        json.dumps({"improved": True, "values": {f"{server.node}:FollowPath.vx_std": 0.5}})
    )
    more = {"explore": False, "trials": 3, "start_from": "earlier.json"}
    run(lab, server.settings("print('inf' if trial == 1 else 1)", **more)).ends(0)
    assert [trial["ending"] for trial in lab.trials()] == ["tripped", "invalid", "completed"]
    assert "too bold" in lab.trials()[1]["reason"]
    assert [key for key, _ in groupby(writes)] == ["trial", "originals"] * 3
    assert len(server.stops) >= 3


def test_check_names_each_problem(lab):
    server = Server(lab)
    narrow = ParameterDescriptor(floating_point_range=[FloatingPointRange(to_value=1.0)])
    lab.node.declare_parameter("narrow", 0.5, narrow)
    lab.node.declare_parameter("fixed", 0.5, ParameterDescriptor(read_only=True))
    wide = {"lower": 0.0, "upper": 2.0}
    unusable = {"fixed": "is read-only", "weights": "Name one item", "narow": "mean narrow?"}
    misfits = {
        "narrow": "allows only 0 to 1",
        "FollowPath.batch_size": "is 600 now",
        "FollowPath.visualize": "has the type boolean",
    }
    for problems in unusable, misfits:
        settings = server.settings(parameters={f"{server.node}:{name}": wide for name in problems})
        said = command(lab, "check", lab.write(settings), status=1)
        assert all(words in said for words in problems.values()), said
    assert server.values == LIVE and not server.stops


def test_a_value_that_an_arms_run_has_left_on_another_node_is_seen(lab):
    server = Server(lab)
    file, name = lab.write(server.settings()), f"{server.node}:FollowPath.vx_std"
    with in_this_process(lab):
        arm, own = ParameterBackup("/arm_controller"), ParameterBackup(server.node)
    arm.path.parent.mkdir(parents=True)
    arm.write(lab.out, {"gains.elbow.p": 10.0, name: 0.1})
    command(lab, "check", file, says="ready")
    arm.write(lab.out, {"gains.elbow.p": 10.0, name: 0.2})
    assert str(arm.path) in command(lab, "check", file, status=1, says=f"{name} is left over")

    arm.clear()  # a run on the controller itself would overwrite the backup
    own.write(lab.out, {"FollowPath.vx_std": 0.1, "/other:k": 1.0})
    command(lab, "check", file, status=1, says="/other:k may be left over")


def test_kills_at_any_time_end_the_command_stop_the_plant_and_lose_no_trial(lab):
    """Set WP_KILLS for a longer campaign."""
    server, events, runs = Server(lab), lab.folder / "events", []

    def after_kill():
        happened = lines(events)
        events.unlink(missing_ok=True)
        assert happened[-1:] in ([], ["stop"]) and server.values == LIVE
        assert not (happened and list(lab.folder.glob("ros/wp_controller/*.json")))
        return happened.count("trial")

    def after_run():
        runs.append((lab.result, [trial["values"] for trial in lab.trials()]))
        assert runs[-1] == runs[0] and lab.result["improved"]
        after_kill()

    kill_campaign(lab, server.settings(OUTLIVES + COST, trials=20), after_kill, after_run)


@pytest.mark.parametrize(
    "value, allowed, bounds",
    [
        (-2.0, (-5.0, 5.0, 0), {"lower": -5.0, "upper": -0.5}),
        (0.0, (-9.0, 9.0, 0), {"lower": 0.0, "upper": 1.0}),
        (1, (0, 100, 1), {"lower": 1, "upper": 4}),
        (10, (0, 20, 5), {"choices": [0, 5, 10, 15, 20]}),
    ],
)
def test_drafted_bounds_keep_to_what_the_node_allows(value, allowed, bounds):
    assert repr(first_bounds(value, *allowed)) == repr(bounds)
