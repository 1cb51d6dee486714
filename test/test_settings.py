import json
import os
import random
import subprocess
import sys
from dataclasses import dataclass

import pytest
import yaml

from wp_controller import Parameter, schema
from wp_controller.errors import BadInput
from wp_controller.files.yaml_file import MAX_BYTES
from wp_controller.motion.settings import LimitSettings, MotionSettings
from wp_controller.rigs import AllSettings as Settings
from wp_controller.schema import loader, setting
from wp_controller.schema.parameter_list import MAX_PARAMETERS

CLEAN = """\
tuner:
  ros__parameters:
    rig: external
    trials: 40
    limits:
      velocity: [2.0]
    parameters:
      names: [kp, kd]
      kp: {start: 10.0, lower: 1.0, upper: 100.0}
      kd: {start: 1.0, lower: 0.1, upper: 100.0}
"""
MEANT = Settings(
    rig="external",
    trials=40,
    limits=LimitSettings(velocity=(2.0,)),
    parameters=(Parameter("kp", 10.0, 1.0, 100.0), Parameter("kd", 1.0, 0.1, 100.0)),
)
OTHER = "camera:\n  ros__parameters:\n    trials: many\n    grid: [[1], [2]]\n"


def edit(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


def block(node, line):
    return f"{node}:\n  ros__parameters:\n    {line}\n"


@pytest.fixture
def load(tmp_path):
    def load(*texts, **options):
        paths = [tmp_path / f"{k}.yaml" for k in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        node = f"{loader.namespace(paths, 'tuner') or ''}/tuner"
        return loader.load(Settings, paths, options.pop("node", node), **options)

    return load


SAME = {
    "clean": CLEAN,
    "integers": edit(".0", ""),
    "exponents": edit("100.0", "1e2").replace("0.1", "1E-1").replace("40", "4e1"),
    "quoted numbers": edit("40", '"40"'),
    "one for a list": edit("[2.0]", "2"),
    "letter case": edit("rig: external", "Rig: EXTERNAL").replace("kp: {start", "Kp: {Start"),
    "dotted": edit("limits:\n      velocity", "limits.velocity"),
    "empty section": CLEAN + "    motion:\n      # move_time: 3\n",
    "windows": edit("\n", "\r\n").encode("utf-8-sig"),
    "powershell": edit("\n", "\r\n").encode("utf-16"),
    "pasted comment": CLEAN + "# 10\xa0kg\n",
    "documents": f"---\n{OTHER}---\n{CLEAN}---\n",
    "wildcard": edit("tuner:", "/**:"),
    "any namespace": edit("tuner:", "/**/tuner:"),
    "namespace": edit("tuner:", "/robot/tuner:"),
    "namespace wildcard": edit("tuner:", "/robot/*:"),
    "nested namespace": yaml.dump({"/cell": {"robot": yaml.safe_load(CLEAN)}}),
    "json": json.dumps(yaml.safe_load(CLEAN)),
    "other nodes": OTHER + CLEAN + block("tuner2", "trials: 5"),
    "repeated wildcard": edit("tuner:", "/**:").replace("    trials: 40\n", "")
    + block("/**", "trials: 40"),
    "name over wildcard": CLEAN + block("/**", "trials: 5"),
    "shared wildcard": block("/**", "frame_id: map") + CLEAN,
    "ros's own": CLEAN + "    use_sim_time: true\n    qos_overrides./cost.subscription.depth: 5\n",
    "merge": edit("kp: {", "kp: &p {").replace("0.1, upper: 100.0", "0.1, <<: *p"),
    "anchors apart": "wide: &w {upper: 100}\n" + edit("upper: 100.0", "<<: *w"),
}


@pytest.mark.parametrize("case", SAME)
def test_every_spelling_gives_the_same_settings(load, case):
    assert repr(load(SAME[case])) == repr(MEANT)


REFUSED = [
    (edit("trials", "trails"), 4, "trails: .*Did you mean trials"),
    (edit("velocity", "velocty"), 6, "Did you mean limits.velocity"),
    (edit("      velocity", "    velocity"), 6, "Did you mean limits.velocity"),
    (edit("    parameters", "    paramters"), 8, "Did you mean parameters"),
    (edit("external", "extrenal"), 3, "rig: .*Did you mean external"),
    (edit("tuner", "tunner"), 1, "tunner: .*Did you mean tuner"),
    (block("/**", "seed: 1") + edit("tuner", "tunner"), 4, "tunner"),
    (edit("ros__", "ros_"), 2, "Did you mean ros__parameters"),
    (edit("  ros__parameters:\n", ""), 2, "rig: .*ros__parameters"),
    (CLEAN + "seed: 3\n", 11, "seed: must be indented"),
    (CLEAN + "    Trials: 9\n", 11, "trials: is set twice, first on line 4"),
    (CLEAN + "    limits.velocity: 9\n", 11, "set twice"),
    (CLEAN + block("/**", "seeed: 1"), 13, "Did you mean seed"),
    (CLEAN + block("/**", "limits: {x: 1}"), 13, "limits.x: unknown"),
    (block("/**", "frame_id: map"), 3, "frame_id: unknown"),
    (edit("40", "2"), 4, "trials: must be 3 to"),
    (edit("40", "40.5"), 4, "whole number"),
    (edit("40", "040"), 4, "octal"),
    (edit("40", "true"), 4, "must be a number"),
    (edit("40", "[40]"), 4, "one value"),
    (edit("40", "{a: 1}"), 4, "no keys of its own"),
    (edit(" 40", ""), 4, "missing"),
    (edit("[2.0]", "2,5"), 6, "must be a number"),
    (edit("[2.0]", "[1, 0]"), 6, "above 0"),
    (edit("[2.0]", "[[2.0]]"), 6, "cannot hold lists"),
    (edit("0.1", ".nan"), 10, "kd.lower: must be a finite"),
    (edit("0.1", "0,1"), 10, "parameters.kd.1: unknown"),
    (edit("start: 10.0", "start: 1e3"), 9, "parameters.kp: start"),
    (edit("start: 10.0, ", ""), 9, "parameters.kp: needs start"),
    (edit("start: 10.0", "strat: 10"), 9, "Did you mean start"),
    (edit("kd: {", "kdd: {"), 10, "kdd: is not in parameters.names. Did you mean kd"),
    (edit("[kp, kd]", "[kp, kd, ki]"), 8, "ki needs start, lower, upper"),
    (edit("[kp, kd]", "[kp, kd, kp]"), 8, "kp is listed twice"),
    (edit("      names: [kp, kd]\n", ""), 7, "parameters.names: is missing"),
    (edit("    trials", "\ttrials"), 4, "not tabs"),
    (edit("40", "40 # °").encode("cp1252"), 4, "UTF-8"),
    (edit("kp, kd", "kp,\xa0kd"), 8, "column 18 holds a no-break space"),
    ("", 1, "no settings"),
    ("[" * 40 + "]" * 40, 1, "deeper than the limit of 32"),
    ("[" * 100_000, 1, "nest"),
    ("a: &a [*a]", 1, "anchor"),
    ("a0: &a0 x\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k},' * 99}]\n" for k in range(9)),
     4, "limit of 500,000"),
]  # fmt: skip


@pytest.mark.parametrize("text, line, message", REFUSED, ids=[case[2] for case in REFUSED])
def test_a_mistake_is_named_with_its_line(load, text, line, message):
    with pytest.raises(BadInput, match=rf"0\.yaml:{line}: .*{message}"):
        load(text)


def test_later_files_win_and_then_overrides(load):
    later = block("/**", "trials: 50\n    seed: 1")
    overrides = {"seed": 2, "motion.move_time": 10, "parameters.kd.lower": "1e-3"}
    settings = load(CLEAN, later, overrides=overrides | {"use_sim_time": True})
    assert (settings.trials, settings.seed, settings.parameters[1].lower) == (50, 2, 0.001)
    assert repr(settings.motion.move_time) == "10.0"
    with pytest.raises(BadInput, match=r"^override trials: must be"):
        load(CLEAN, overrides={"trials": 1})
    with pytest.raises(BadInput, match="quotes"):
        load(CLEAN, overrides={"joints": ["x", True]})


def test_each_robot_gets_its_own_block(load):
    assert load(CLEAN, node="/any/tuner") == MEANT
    both = block("/left/tuner", "seed: 1") + block("/right/tuner", "seed: 2")
    with pytest.raises(BadInput, match="/left, /right"):
        load(both)
    assert load(both + CLEAN, node="/right/tuner").seed == 2
    with pytest.raises(BadInput, match="/left/tuner: is another node"):
        load(block("/left/tuner", "seed: 1"), node="/right/tuner")


@pytest.mark.parametrize("name, line", [("limits.velocity", 6), ("limits.effort", 5), ("seed", 1)])
def test_a_check_across_settings_gains_the_nearest_line(load, name, line):
    def check(settings):
        raise BadInput(f"{name}: will not do")

    with pytest.raises(BadInput, match=rf"0\.yaml:{line}: {name}: will not do"):
        load(CLEAN, check=check)


def test_infinity_only_where_it_is_declared():
    @dataclass(frozen=True)
    class Ranges:
        open: float = setting(1.0, "", infinite=True)
        closed: float = setting(1.0, "")

    assert schema.build(Ranges, {"open": "-.inf"}).open < -1e308
    with pytest.raises(BadInput, match="finite"):
        schema.build(Ranges, {"closed": ".inf"})


def awkward_settings(rng):
    words = ["y", "on", "010", "1e3", "null", "names", "a.start", "a", "A", "gains.elbow.p"]
    words += [
        "/admittance:stiffness[2]",
        "a: #b",
        'q"\\',
        "épaule",
        "gains.elbow",
        "a..b.",
        "a." * 60,
    ]
    low, start, high = sorted(rng.uniform(-1, 1) * 10.0 ** rng.randrange(-30, 30) for _ in range(3))
    joints = tuple(rng.sample(words, 3))
    return Settings(
        seed=rng.randrange(2**63),
        joints=joints,
        start_from=rng.choice(words),
        motion=MotionSettings(waypoints=dict.fromkeys(joints, (low, 1e-5, 1e22))),
        parameters=tuple(
            Parameter(name, start, low, high, rng.choice([None, *words]))
            for name in rng.sample(words, rng.randrange(1, len(words)))
        ),
    )


def test_settings_survive_the_journal_and_being_printed(load):
    rng = random.Random(0)
    for settings in [Settings(), *(awkward_settings(rng) for _ in range(50))]:
        assert schema.build(Settings, json.loads(json.dumps(schema.flatten(settings)))) == settings
        assert load(schema.dump(settings, "/robot/tuner")) == settings


@pytest.mark.ros
def test_ros_reads_the_printed_settings_as_we_mean_them(tmp_path):
    settings = awkward_settings(random.Random(1))
    (tmp_path / "s.yaml").write_text(schema.dump(settings, "/tuner"), encoding="utf-8")
    code = (
        "import json, sys, rclpy; rclpy.init(args=['--ros-args', '--params-file', sys.argv[1]]); "
        "node = rclpy.create_node('tuner', automatically_declare_parameters_from_overrides=True); "
        "print(json.dumps({k: p.value for k, p in node.get_parameters_by_prefix('').items()}))"
    )
    local = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
    command = [sys.executable, "-c", code, tmp_path / "s.yaml"]
    read = subprocess.check_output(command, env=os.environ | local, timeout=60)
    assert loader.load(Settings, [], "/tuner", json.loads(read.splitlines()[-1])) == settings


def test_damaged_files_are_read_or_refused_but_never_crash(load):
    rng = random.Random(0)
    pieces = [*" \n\t:-,[]{}&*!|>'\"#?.0\0", "<<: ", "*a ", "&a ", "---\n", "9" * 400]
    refused = 0
    for _ in range(400):
        text = CLEAN
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :]
        try:
            load(text)
        except BadInput as error:
            refused += 1
            assert "0.yaml:" in str(error)
    assert 200 < refused < 400


def test_large_is_read_and_too_large_is_refused(load, tmp_path):
    many = Settings(parameters=tuple(Parameter(f"w{k}", 0.0, -1.0, 1.0) for k in range(2_000)))
    assert load(schema.dump(many, "tuner")) == many
    with pytest.raises(BadInput, match="limit of 20,000"):
        schema.build(Settings, {"parameters.names": range(MAX_PARAMETERS + 1)})
    with pytest.raises(BadInput, match="limit of 8 MiB"):
        load("#" * (MAX_BYTES + 1))
    with pytest.raises(BadInput, match=r"absent\.yaml: cannot be read"):
        loader.load(Settings, [tmp_path / "absent.yaml"], "/tuner")
