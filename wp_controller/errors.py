"""The two ways in which a command fails, one for each exit status."""


class Stopped(Exception):
    """The run or the check cannot go on (exit status 1)."""


class BadInput(ValueError):
    """A file, setting or argument is wrong (exit status 2)."""


def refuse(problems: list[str]) -> None:
    """Raise Stopped, with each problem on a line of its own, if there are any."""
    if problems:
        raise Stopped("\n".join(f"Problem: {problem}" for problem in problems))
