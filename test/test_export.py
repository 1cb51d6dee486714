import difflib
import itertools
import json
import os
import random
import re
import resource
import subprocess
import sys

import pytest
import yaml

from wp_controller.cli import main
from wp_controller.errors import BadInput
from wp_controller.export import export
from wp_controller.tuning.result import read_result

HEAD = "arm:\n  ros__parameters:\n"
P = {"gains.elbow.p": 2.5}


@pytest.fixture
def run(tmp_path):
    """Exports `values` into a file that holds `text`. Returns the bytes and the message."""

    def run(text, values=P, write=True, force=False, **fields):
        result = {"controller": "/arm", "improved": True, "values": values} | fields
        (tmp_path / "result.json").write_text(json.dumps(result))
        path = tmp_path / "controllers.yaml"
        data = text.encode() if isinstance(text, str) else text
        path.write_bytes(data)
        try:
            shown = export(tmp_path, path, write, force)
        except BadInput:
            assert path.read_bytes() == data
            raise
        return path.read_bytes(), shown

    return run


# «old|new» marks each change.
CHANGES = {
    "comments": (HEAD + "    gains:  # é 🤖\n      elbow:\n        p:   «1|2.5»  # p: 1\n", P),
    "flow": (HEAD + "    gains: { elbow: { p: «6.|2.5», i: 0 } }", P),
    "dotted": (HEAD + "    gains:\n      elbow.p: «1e1|2.5»\n", P),
    "anchor used once": (HEAD + "    gains.elbow.p: &p «1.0|2.5»\n", P),
    "quoted": (HEAD + "    gains.elbow.p: «'1.0'|2.5»\n", P),
    "empty value": (HEAD + "    gains.elbow.p:«| 2.5»  # to do\n", P),
    "exponents": (HEAD + "    a: «1.|1.0e-07»\n    b: «1.|3.0e+20»\n", {"a": 1e-7, "b": 3e20}),
    "other node": ("fore" + HEAD + "    k: 1\n" + HEAD + "    k: «1.0|2.0»\n", {"k": 2}),
    "wildcards": ("/**:\n  a: {ros__parameters: {k: 1}}\n/**:\n  arm:\n    ros__parameters:\n"
                  "      k: «1.0|2.0»\n", {"k": 2}),
    "only a wildcard": ("/**:\n  ros__parameters:\n    k: «1.0|2.0»\n", {"k": 2}),
    "over a wildcard": ("/**: {ros__parameters: {k: 1.0}}\nleg: {ros__parameters: {j: 1}}\n"
                        + HEAD + "    j: 1\n«|    k: 2.0\n»", {"k": 2}),
    "substitution": (HEAD + "    gains:\n      $(var x)elbow: {p: «1|2.5»}\n",
                     {"gains.left_elbow.p": 2.5}),
    "integer": (HEAD + "    steps: «40|47»\n", {"steps": 47.0}),
    "list of integers": (HEAD + "    k: [1, «2|5»]\n", {"k[1]": 5}),
    "integer over a wildcard": ("/**: {ros__parameters: {k: 1}}\nleg: {ros__parameters: {j: 1}}\n"
                                + HEAD + "    j: 1\n«|    k: 2\n»", {"k": 2}),
    "list item": (HEAD + "    k: [«1|1.0», 0.5, «3|4.5»]\n", {"k[2]": 4.5}),
    "another node's list": (HEAD + "    k: 1\n/ns:\n  b:\n    ros__parameters:\n      k:\n"
                            "        - «1.0|4.5»\n        - 2.0\n", {"/ns/b:k[0]": 4.5}),
    "add in flow": (HEAD + "    gains:\n      elbow: { d: 1«|, p: 2.5» }  # c\n", P),
    "add in block": (HEAD + "    gains:\n      elbow:\n        d: 1  # c\n«|        p: 2.5\n»"
                     "\n    # next\n    z: 1\n", P),
    "add dotted": (HEAD + "    gains.elbow.d: 1«|\n    gains.elbow.p: 2.5»", P),
    "add a joint": (HEAD + "    gains:\n      wrist: {p: 1}\n«|      elbow: {p: 2.5}\n»", P),
    "add a section": (HEAD + "    joints:\n    - y\n«|    gains:\n      \"y\":\n        p: 2.5\n»",
                      {"gains.y.p": 2.5}),
    "add to nothing": (HEAD + "    gains:  # none\n«|      elbow:\n        p: 2.5\n»    z: 1\n", P),
    "add to {}": (HEAD + "    gains: {«|elbow: {p: 2.5}»}\n", P),
    "add after text": (HEAD + "    note: |\n      a\n«|    k: 2.0\n»b: {}\n", {"k": 2}),
    "add with a prefix": (HEAD + "    joints: [$(var x)elbow]\n"
                          '    gains: {«|"$(var x)elbow": {p: 2.5}»}\n', P),
}  # fmt: skip


def side(marked, new):
    head, *changes = marked.split("«")
    for change in changes:
        pair, rest = change.split("»")
        head += pair.split("|")[new] + rest
    return head


@pytest.mark.parametrize("case", CHANGES)
@pytest.mark.parametrize(
    "newline, encoding", [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_only_the_values_change(run, case, newline, encoding):
    marked, values = CHANGES[case]
    old, new = (side(marked, k).replace("\n", newline).encode(encoding) for k in (0, 1))
    assert run(old, values)[0] == new
    again, shown = run(new, values)
    assert again == new and "already" in shown


REFUSALS = [
    (HEAD + "    gains.elbow.p: 1\n    gains: {elbow: {p: 1}}\n", P, ":4: .*also set on line 3"),
    (HEAD + "    gains:\n      elbow: &g {p: 1}\n      wrist: *g\n", P, "gains.wrist.p.*anchor"),
    (HEAD + "    gains:\n      elbow: &g {d: 1}\n      wrist: {<<: *g}\n", P, "wrist.p.*anchor"),
    (HEAD + "    a: &v 1\n    b: *v\n", {"a": 2, "b": 3}, "anchor"),
    (HEAD + "    gains.elbow.p: $(var p)\n", P, "not a number"),
    (HEAD + "    gains.elbow.p: [1.0]\n", P, "not a number"),
    (HEAD + "    gains: 3\n", P, "inside a value"),
    (HEAD + "    steps: 40\n", {"steps": 47.31}, ":3: steps: is an integer here.*47.31"),
    (HEAD + "    steps: 40\n", {"steps": 1e30}, "is an integer here"),
    (HEAD + "    k: [1, 2]\n", {"k[1]": 2.5}, "is an integer here"),
    (HEAD + "    version: '1.0'\n", {"version": 2.5}, "ROS reads text"),
    (HEAD + "    ${side}_k: 1.0\n", {"left_k": 2, "right_k": 3}, "same place as left_k"),
    (
        "/**: {ros__parameters: {gains.elbow.d: 1, gains: {}}}\nleg: {ros__parameters: {j: 1}}",
        P,
        "also reach leg",
    ),
    (HEAD + "    k: [1.0]\n", {"k[1]": 2}, "no such item"),
    (HEAD + "    j: 1\n", {"k[1]": 2}, "Add the list"),
    (HEAD + "    $(var x)k: 1\n", {"left_k": 2, "right_k": 3}, "same place as left_k"),
    ("/**: {ros__parameters: {k: 1}}\nleg: {ros__parameters: {j: 1}}", {"k": 2}, "also reach leg"),
    ("/**: {ros__parameters: {use_sim_time: true}}", P, "no parameters for /arm"),
    ("leg: {ros__parameters: {gains.elbow.p: 1}}", P, "no parameters for /arm.*leg"),
    ("", P, "no parameters for /arm"),
]


@pytest.mark.parametrize("text, values, message", REFUSALS)
def test_a_change_that_could_be_wrong_is_refused_even_by_force(run, text, values, message):
    with pytest.raises(BadInput, match=message):
        run(text, values, force=True)


def arm(joints="[elbow]", interfaces="[effort]", gains="{p: 1.0}", node="arm"):
    return (
        f"{node}:\n  ros__parameters:\n    joints: {joints}\n"
        f"    command_interfaces: {interfaces}\n    gains:\n      elbow: {gains}\n"
    )


START = {"start": {"gains.elbow.p": 1.0}}
MISMATCHES = [
    (arm(gains="{p: 10}"), START, "gains.elbow.p is 10.0 in the file, and the run began with 1.0"),
    (arm(gains="{d: 1.0}"), START, "gains.elbow.p is not set in the file"),
    (arm(gains="{p: .inf}"), START, "gains.elbow.p is inf"),
    (arm(gains="{p: 0.7}"), START | {"earlier": [{"gains.elbow.p": 0.5}, {}]}, "is 0.7"),
    (arm(joints="[left_elbow]"), {}, "joints are left_elbow, without the run's elbow"),
    (arm(), {"joints": ["shoulder", "elbow"]}, "without the run's shoulder"),
    (arm(interfaces="[velocity]"), {"interface": "effort"}, "commands velocity, and .* effort"),
    (arm(interfaces="[velocity, position]"), {}, "commands position, so it ignores the gains"),
    (arm(), {"simulated": True}, "simulated plant"),
    (arm(node="/arm"), {"controller": "/demo_0a1b2c3d/arm"}, "simulated plant"),
]


@pytest.mark.parametrize("text, fields, message", MISMATCHES)
def test_a_mismatch_is_shown_and_refused_unless_forced(run, text, fields, message):
    for write in (False, True):
        with pytest.raises(BadInput, match=f"(?s)Mismatch: .*{message}.*--force"):
            run(text, write=write, **fields)
    data, shown = run(text, force=True, **fields)
    assert b"p: 2.5" in data and shown.count("Mismatch: ") == 1


@pytest.mark.parametrize(
    "text, fields",
    [
        (arm(gains="{p: 1}"), START | {"joints": ["elbow"], "interface": "effort"}),
        (arm(gains="{p: 2.5}"), START),
        (arm(gains="{d: 1.0}"), {"start": {"gains.elbow.p": 0.0}}),
        (arm(gains="{p: 0.5}"), START | {"earlier": [{"gains.elbow.p": 0.5}, {"k": 1}]}),
        (arm(gains="{d: 1.0}"), START | {"earlier": [{"gains.elbow.p": 0.0}]}),
        (arm(joints="[wrist, elbow]"), {"joints": ["elbow"], "simulated": False}),
        (arm(joints="$(var joints)", interfaces="[$(var mode)]"), {"interface": "velocity"}),
        (arm(), {"controller": "/demo_cell/arm"}),
    ],
)
def test_the_runs_own_file_is_no_mismatch(run, text, fields):
    data, shown = run(text, **fields)
    assert b"p: 2.5" in data and "Mismatch" not in shown


def test_the_command_exits_2_on_a_mismatch_and_takes_force(run, tmp_path, capsys):
    run(arm(), write=False, force=True, simulated=True)
    file = tmp_path / "controllers.yaml"
    words = ["export", str(tmp_path), "--into", str(file), "--write"]
    assert main(words) == 2 and "Mismatch" in capsys.readouterr().err
    assert file.read_text() == arm()
    assert main([*words, "--force"]) == 0 and file.read_text() == arm(gains="{p: 2.5}")


LEFT = "/left/arm: {ros__parameters: {rate: 1}}\n"
RIGHT = "/right/arm: {ros__parameters: {rate: 1}}\n"
MANAGERS = "".join(
    f"/{side}/controller_manager: {{ros__parameters: {{arm: {{type: a/B}}}}}}\n"
    for side in ("left", "right")
)


@pytest.mark.parametrize("gains", ["{p: 1.0}", "{d: 1.0}"])
@pytest.mark.parametrize(
    "pattern, rest",
    [
        ("/**/arm", RIGHT),
        ("/*/arm", RIGHT),
        ("/**", RIGHT),
        ("arm", RIGHT),
        ("/**/arm", MANAGERS),
        ("/**/arm", "/right/**: {ros__parameters: {joints: [elbow]}}\n"),
    ],
)
def test_a_block_that_two_arms_share_is_never_changed(run, pattern, rest, gains):
    with pytest.raises(BadInput, match=r"also reach /right/arm\. Put a block for /left/arm"):
        run(arm(node=pattern, gains=gains) + rest, controller="/left/arm", force=True)


def test_one_of_two_arms_gets_its_values_in_its_own_later_block(run):
    shared = arm(node="/**/arm") + RIGHT
    data, _ = run(shared + LEFT, controller="/left/arm", **START)
    assert data.decode() == shared + LEFT.replace("1}", "1, gains: {elbow: {p: 2.5}}}")
    with pytest.raises(BadInput, match="also reach /right/arm"):
        run(LEFT + shared, controller="/left/arm")


@pytest.mark.parametrize(
    "rest",
    [
        arm(node="/right/arm"),
        "/right/gripper: {ros__parameters: {rate: 1}}\n",
        "/camera/**: {ros__parameters: {rate: 1}}\n",
        "/**/controller_manager: {ros__parameters: {arm.type: a/B}}\n",
    ],
)
def test_a_wildcard_block_is_changed_if_no_other_node_takes_the_value(run, rest):
    data, _ = run(arm(node="/**/arm") + rest, controller="/left/arm")
    assert data.decode() == arm(node="/**/arm", gains="{p: 2.5}") + rest


@pytest.mark.parametrize(
    "joint",
    ["${side}_lift", "$(var side)_lift", "'{{ side }}_lift'", "'{side}_lift'", "<side>_lift",
     "'@SIDE@_lift'", "'%(side)s_lift'", "left_$JOINT"],
)  # fmt: skip
def test_a_templates_key_is_patched_and_gets_no_twin(run, joint):
    marked = HEAD + f"    joints:\n      - {joint}\n    gains:\n      {joint}: "
    marked += "{p: «40.0|90.0»«|, d: 4.0»}\n"
    values = {"gains.left_lift.p": 90, "gains.left_lift.d": 4}
    assert run(side(marked, 0), values)[0].decode() == side(marked, 1)


def test_any_layout_ends_with_the_tuned_values_and_keeps_the_rest(run):
    rng = random.Random(0)
    for _ in range(100):
        joints = [f"j{k}" for k in range(4)]
        gains = {
            j: {g: rng.randrange(9) for g in rng.sample("pid", rng.randrange(4))} for j in joints
        }
        gains = dict(rng.sample(sorted(gains.items()), rng.randrange(5)))
        tree = {"arm": {"ros__parameters": {"gains": gains, rng.choice("az"): joints}}}
        text = yaml.dump(
            tree, default_flow_style=rng.choice([True, False, None]), indent=rng.choice([2, 4])
        )
        values = {}
        for joint in rng.sample(joints, 3):
            for gain in rng.sample("pid", 2):
                value = rng.uniform(-1, 1) * 10.0 ** rng.randrange(-20, 20)
                values[f"gains.{joint}.{gain}"] = gains.setdefault(joint, {})[gain] = value
        changed, shown = run(text, values)
        assert yaml.safe_load(changed) == tree
        assert patched(text, shown) == changed.decode().splitlines()


def patched(text, diff):
    """The lines of `text` after a unified diff, whose line numbers and context must fit."""
    old, new, done = text.splitlines(), [], 0
    for hunk in re.split(r"(?m)^@@ ", diff)[1:]:
        head, *rows = hunk.splitlines()
        before, after = ([r[1:] for r in rows if r[0] in marks] for marks in (" -", " +"))
        spans = re.fullmatch(r"-(\d+),?(\d*) \+(\d+),?(\d*) @@", head).groups()
        first, removed, new_first, added = (int(number or 1) for number in spans)
        new += old[done : first - 1]
        done = first - 1 + removed
        assert (old[first - 1 : done], len(new) + 1, len(after)) == (before, new_first, added)
        new += after
    return new + old[done:]


def test_the_diff_is_the_usual_one(run, tmp_path):
    text = HEAD + "".join(f"    p{k}: 1.0\n" for k in range(40))
    changed, shown = run(text, {f"p{k}": 2.5 for k in (0, 1, 8, 16, 39, 40)})
    name, lines = str(tmp_path / "controllers.yaml"), changed.decode().splitlines()
    usual = difflib.unified_diff(text.splitlines(), lines, name, name, lineterm="")
    assert shown.splitlines()[:-1] == list(usual)


@pytest.mark.parametrize("kind", ["keys", "new keys", "items"])
def test_the_work_grows_no_faster_than_the_file(run, kind):
    def steps(count):
        keys = "".join(f"      k{k}: 1.0\n" for k in range(count))
        block = f":\n  ros__parameters:\n    list: {[1.0] * count}\n    map:\n{keys}"
        name = {"keys": "map.k{}", "new keys": "map.new{}", "items": "list[{}]"}[kind]
        values = {name.format(k): 2.0 + k for k in range(count)}
        counter, usual = itertools.count(), sys.gettrace()

        def trace(*_):  # counts the lines that Python runs, which no busy machine changes
            next(counter)
            return trace

        sys.settrace(trace)
        try:
            run(f"/a/arm{block}/b/arm{block}", values, write=False, controller="/a/arm")
        finally:
            sys.settrace(usual)
        return next(counter)

    assert steps(200) < 4.2 * steps(50)


def test_nothing_is_written_unasked_or_without_an_improvement(run):
    text = HEAD + "    gains.elbow.p: 1.0\n"
    data, shown = run(text, write=False)
    assert data.decode() == text
    assert "-    gains.elbow.p: 1.0\n+    gains.elbow.p: 2.5\n" in shown and "--write" in shown
    data, shown = run(text, improved=False)
    assert data.decode() == text and "no clear improvement" in shown


def test_values_of_nodes_in_other_files_are_named(run):
    data, shown = run(HEAD + "    k: 1.0\n", {"k": 2, "/leg:k": 3})
    assert data.endswith(b"k: 2.0\n") and "Not exported" in shown and "/leg:k" in shown


def test_a_result_without_a_controller_goes_to_the_one_node_that_fits(run):
    text = "a: {ros__parameters: {j: 1}}\nb: {ros__parameters: {k: 1}}\n"
    assert run(text, {"k": 2}, controller=None)[0].decode() == text.replace("k: 1", "k: 2")
    with pytest.raises(BadInput, match="a, b"):
        run(text, {"j": 2, "k": 2}, controller=None)


def test_a_map_that_ros_misreads_gets_a_warning(run):
    assert "line 3" in run(HEAD + "    gains.elbow: {p: 1}\n    z: 1\n")[1]


@pytest.mark.parametrize(
    "old, start, value, kind, new",
    [
        ("k: 1000", 1000, 1500, "integer", "k: 1500"),
        ("j: 1", 1000, 1500, "integer", "j: 1\n    k: 1500"),
        ("k: 1", 1.0, 2, "double", "k: 2.0"),
        ("k: False  # no", False, True, "boolean", "k: true  # no"),
        ("k: 'Omni'", "Omni", "DiffDrive", "string", "k: 'DiffDrive'"),
        ("k: Omni", "Omni", "010", "string", 'k: "010"'),
        ("k: 'a'", "a", "it's #1", "string", 'k: "it\'s #1"'),
    ],
)
def test_a_value_is_written_in_its_nodes_type_and_block(run, old, start, value, kind, new):
    name = "/local_costmap/local_costmap:k"
    head = (
        f"global_costmap:\n global_costmap:\n  ros__parameters:\n    {old}\n"
        "local_costmap:\n local_costmap:\n  ros__parameters:\n    "
    )
    fields = {"controller": None, "start": {name: start}, "types": {name: kind}}
    assert run(f"{head}{old}\n", {name: value}, **fields)[0].decode() == f"{head}{new}\n"


@pytest.mark.parametrize(
    "old, value, kind, message",
    [
        ("$(var model)", "b", "string", "Set it by hand"),
        ("[a]", "b", "string", "Set it by hand"),
        ("c", "b", "string", "is 'c' in the file"),
        ("fast", True, "boolean", "not true or false"),
        ("1", 1.5, "integer", "of the type integer"),
    ],
)
def test_a_typed_value_that_does_not_fit_is_refused(run, old, value, kind, message):
    start = {"string": "a", "boolean": False, "integer": 1}[kind]
    with pytest.raises(BadInput, match=message):
        run(f"{HEAD}    k: {old}\n", {"k": value}, start={"k": start}, types={"k": kind})


def test_links_and_modes_survive(run, tmp_path):
    real = tmp_path / "source.yaml"
    real.touch()
    real.chmod(0o640)
    (tmp_path / "controllers.yaml").symlink_to(real)
    run(HEAD + "    gains.elbow.p: 1\n")
    assert (tmp_path / "controllers.yaml").is_symlink()
    assert "2.5" in real.read_text() and real.stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_file_whole(run, tmp_path):
    data, _ = run(HEAD + "    gains.elbow.p: 1\n" + "# padding\n" * 100, write=False)
    code = (
        "import sys, pathlib; from wp_controller.export import export; "
        "p = pathlib.Path(sys.argv[1]); export(p, p / 'controllers.yaml', True)"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", code, tmp_path],
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert b"cannot be written" in done.stderr
    assert (tmp_path / "controllers.yaml").read_bytes() == data
    assert sorted(p.name for p in tmp_path.iterdir()) == ["controllers.yaml", "result.json"]


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"improved": true,\n"values": {', ":2: not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "not the result"),
        ('{"values": {}}', "improved"),
        ('{"improved": "false", "values": {}}', "improved must be true or false"),
        ('{"improved": true, "values": {"k": NaN}}', "k must be a finite"),
        ('{"improved": true, "values": {"k": true}}', "k must be a finite"),
        ('{"improved": true, "values": {"k": 1, "k": 2}}', "k is given twice"),
        ('{"improved": true, "values": {"a\\nb": 1}}', "not the name"),
        ('{"improved": true, "values": {}, "start": {"k": "1"}}', "start must be a finite"),
        ('{"improved": true, "values": {}, "earlier": {"k": 1}}', "earlier must be a list"),
        ('{"improved": true, "values": {}, "joints": "elbow"}', "joints must be a list"),
        ('{"improved": true, "values": {}, "interface": ["effort"]}', "interface must be"),
        ('{"improved": true, "values": {}, "simulated": "no"}', "simulated must be"),
        ('{"improved": true, "values": {}, "format": 99}', "format 99"),
    ],
    ids=lambda text: text[:40],
)
def test_a_damaged_result_is_refused(tmp_path, text, message):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_result(tmp_path)


def test_a_result_saved_on_windows_is_read(tmp_path):
    path = tmp_path / "result.json"
    path.write_text('{"improved": true,\r\n"values": {"k": 3}}', encoding="utf-8-sig")
    assert repr(read_result(path)["values"]) == "{'k': 3.0}"
