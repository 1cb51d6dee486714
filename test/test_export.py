import json
import os
import random
import resource
import subprocess
import sys

import pytest
import yaml

from wp_controller.errors import BadInput
from wp_controller.export import export
from wp_controller.tuning.result import read_result

HEAD = "arm:\n  ros__parameters:\n"
P = {"gains.elbow.p": 2.5}


@pytest.fixture
def run(tmp_path):
    """Exports `values` into a file that holds `text`. Returns the bytes and the message."""

    def run(text, values=P, write=True, **fields):
        result = {"controller": "/arm", "improved": True, "values": values} | fields
        (tmp_path / "result.json").write_text(json.dumps(result))
        path = tmp_path / "controllers.yaml"
        data = text.encode() if isinstance(text, str) else text
        path.write_bytes(data)
        try:
            shown = export(tmp_path, path, write)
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
    "exponents": (HEAD + "    a: «1|1.0e-07»\n    b: «1|3.0e+20»\n", {"a": 1e-7, "b": 3e20}),
    "other node": ("fore" + HEAD + "    k: 1\n" + HEAD + "    k: «1|2.0»\n", {"k": 2}),
    "wildcards": ("/**:\n  a: {ros__parameters: {k: 1}}\n/**:\n  arm:\n    ros__parameters:\n"
                  "      k: «1|2.0»\n", {"k": 2}),
    "only a wildcard": ("/**:\n  ros__parameters:\n    k: «1|2.0»\n", {"k": 2}),
    "over a wildcard": ("/**: {ros__parameters: {k: 1}}\nleg: {ros__parameters: {j: 1}}\n"
                        + HEAD + "    j: 1\n«|    k: 2.0\n»", {"k": 2}),
    "substitution": (HEAD + "    gains:\n      $(var x)elbow: {p: «1|2.5»}\n",
                     {"gains.left_elbow.p": 2.5}),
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
    (HEAD + "    k: [1.0]\n", {"k[1]": 2}, "no such item"),
    (HEAD + "    j: 1\n", {"k[1]": 2}, "Add the list"),
    (HEAD + "    $(var x)k: 1\n", {"left_k": 2, "right_k": 3}, "same place as left_k"),
    ("/**: {ros__parameters: {k: 1}}\nleg: {ros__parameters: {j: 1}}", {"k": 2}, "also reach leg"),
    ("/**: {ros__parameters: {use_sim_time: true}}", P, "no parameters for /arm"),
    ("leg: {ros__parameters: {gains.elbow.p: 1}}", P, "no parameters for /arm.*leg"),
    ("", P, "no parameters for /arm"),
]


@pytest.mark.parametrize("text, values, message", REFUSALS)
def test_doubt_is_refused(run, text, values, message):
    with pytest.raises(BadInput, match=message):
        run(text, values)


def test_any_layout_ends_with_the_tuned_values_and_keeps_the_rest(run):
    rng = random.Random(0)
    for _ in range(150):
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
        assert yaml.safe_load(run(text, values)[0]) == tree


def test_nothing_is_written_unasked_or_without_an_improvement(run):
    text = HEAD + "    gains.elbow.p: 1.0\n"
    data, shown = run(text, write=False)
    assert data.decode() == text
    assert "-    gains.elbow.p: 1.0\n+    gains.elbow.p: 2.5\n" in shown and "--write" in shown
    data, shown = run(text, improved=False)
    assert data.decode() == text and "no clear improvement" in shown


def test_values_of_nodes_in_other_files_are_named(run):
    data, shown = run(HEAD + "    k: 1\n", {"k": 2, "/leg:k": 3})
    assert data.endswith(b"k: 2.0\n") and "Not exported" in shown and "/leg:k" in shown


def test_a_result_without_a_controller_goes_to_the_one_node_that_fits(run):
    text = "a: {ros__parameters: {j: 1}}\nb: {ros__parameters: {k: 1}}\n"
    assert run(text, {"k": 2}, controller=None)[0].decode() == text.replace("k: 1", "k: 2.0")
    with pytest.raises(BadInput, match="a, b"):
        run(text, {"j": 2, "k": 2}, controller=None)


def test_a_map_that_ros_misreads_gets_a_warning(run):
    assert "line 3" in run(HEAD + "    gains.elbow: {p: 1}\n    z: 1\n")[1]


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
