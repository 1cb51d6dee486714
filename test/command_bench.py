"""Scripts for the `command` rig, and a look at the processes that they start."""

import json
import sys

from programs import is_alive

# It leaves three processes that ignore SIGTERM: a child, an orphan in a session of its own, and
# an orphan without an environment.
HANG = """
import os, signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
orphan = ["/bin/sh", "-c", "sleep 1000 >/dev/null & echo $!"]
pids = [os.getpid(), subprocess.Popen(["sleep", "1000"], env={}, start_new_session=True).pid]
for options in {"start_new_session": True}, {"env": {"PATH": os.defpath}}:
    pids.append(int(subprocess.check_output(orphan, **options)))
print("driving", flush=True)
with open("pids.new", "w") as file:
    print(*pids, file=file)
os.rename("pids.new", "pids")
"""


def script(folder, name, body):
    """An executable file, in which `values` and `trial` are given."""
    head = (
        f"#!{sys.executable} -IS\n"
        "import json, math, os, sys\n"
        "values = json.loads(os.environ.get('WP_VALUES', '{}'))\n"
        "trial = int(os.environ.get('WP_TRIAL', 0))\n"
    )
    (folder / name).write_text(head + body)
    (folder / name).chmod(0o755)
    return f"./{name}"


def hang_if(condition, hurry=False):
    """With `hurry`, the tuner's clock races once the processes are there. See quick_cli.py."""
    code = HANG + "open('../hurry', 'w')\n" * hurry + "time.sleep(1000)"
    return f"if {condition}:\n    exec({code!r})\n"


def survivors(folder):
    """Of the four processes of HANG, those that are alive."""
    pids = (folder / "pids").read_text().split()
    assert len(pids) == 4
    return [pid for pid in pids if is_alive(pid)]


def lines(path):
    """The JSON in each whole line of a file that may still be growing."""
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]
