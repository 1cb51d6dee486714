"""Follows the walk-through of a page under docs/, as its reader would.

A walk-through is the section "The steps". It has three kinds of code block:

- An `sh` block holds commands, one a line. A command that ends in `&` keeps running.
- A `text` block shows what the command before it prints. `...` stands for anything left out.
- Any other block is a file, and its first line is a comment with the file's name.
"""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
EXECUTABLES = {
    "wp-controller": ["-m", "wp_controller"],
    "arm": ["-m", "wp_controller.ros.arm_node"],
    "python3": [],
    "cat": ["-c", "import sys; print(open(sys.argv[1]).read())"],
}
# A table cell may also hold a bound ("over 260"), no value ("–"), or a chain of values.
NUMBER = r"(?:over )?-?\d+(?:[.:]\d+)*(?:e[-+]?\d+)?"
FIGURE = re.compile(rf"{NUMBER}(?: Hz)?(?: → {NUMBER})*|–")


def code_blocks(page):
    """The language and the text of each code block in the page's walk-through."""
    section = (DOCS / page).read_text(encoding="utf-8").split("\n## The steps\n")[1]
    return re.findall(r"^```(\w+)\n(.*?)^```", section.split("\n## ")[0], re.S | re.M)


def assert_wording(shown, printed):
    """Every line that is shown was printed, in that order. Numbers and spacing may differ."""
    remaining = iter(_wording(printed))
    for line in _wording(shown):
        pattern = ".*".join(map(re.escape, line.split("...")))
        found = line == "..." or any(re.fullmatch(pattern, other) for other in remaining)
        assert found, f"The page shows\n{line}\nbut the output was\n{printed}"


def _wording(text):
    lines = (" ".join(FIGURE.sub("#", line).split()) for line in text.splitlines())
    return [line for line in lines if line]


@dataclass
class Step:
    """A command of the page, the files to write before it, and the output that the page shows."""

    command: str
    files: dict[str, str]
    shown: str = ""


class Walkthrough:
    """Runs a page's commands in their order, in the folder and the namespace of a Lab."""

    def __init__(self, lab, page):
        self.lab = lab
        self._steps, self._programs, files = [], [], {}
        for language, text in code_blocks(page):
            if language == "text":
                self._steps[-1].shown = text
            elif language != "sh":
                files[text.splitlines()[0].removeprefix("# ")] = text
            else:
                for command in text.splitlines():
                    if not command.startswith("export ROS_"):  # the Lab isolates in its own way
                        self._steps.append(Step(command, files))
                        files = {}

    def start(self, beginning, *more):
        """Start the next command, which must begin so, with `more` words at its end."""
        step = self._steps[len(self._programs)]
        assert step.command.startswith(beginning), step.command
        for name, text in step.files.items():
            (self.lab.folder / name).write_text(self._in_namespace(text), encoding="utf-8")
        executable, *words = (word for word in shlex.split(step.command, True) if word != "&")
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        env = {"PATH": path, "ROS_PYTHON_CHECK_FIELDS": "0"}  # rclpy's default, and much quicker
        program = self.lab.python(*EXECUTABLES[executable], *words, *more, env=env)
        self._programs.append(program)
        return program

    def run(self, beginning):
        """Run the next command to a successful end, and return what it printed."""
        program = self.start(beginning)
        program.ends(0, timeout=900)
        return program.output

    def finish(self):
        """Check that every command has run, and has printed what the page shows."""
        outputs = [program.output for program in self._programs]
        for number, (step, printed) in enumerate(zip(self._steps, outputs, strict=True)):
            if self._programs[number].poll() == -9:  # a killed run goes on in the next command
                printed += outputs[number + 1]
            assert_wording(step.shown, self._without_namespace(printed))

    def _in_namespace(self, text):
        """A parameter file whose nodes, and whose trial command, are in the Lab's namespace."""
        namespace = self.lab.namespace
        text = re.sub(r"^(\w+:\n  ros__parameters)", rf"{namespace}/\1", text, flags=re.M)
        return re.sub(r"( command: \[.*)\]", rf'\1, --ros-args, -r, "__ns:={namespace}"]', text)

    def _without_namespace(self, text):
        node_key = rf'^( ?)"?{self.lab.namespace}/(\w+)"?:$'
        return re.sub(node_key, r"\1\2:", text, flags=re.M).replace(self.lab.namespace, "")
