"""The two ways in which a command fails, one for each exit status."""


class Stopped(Exception):
    """The run or the check cannot go on (exit status 1)."""


class BadInput(ValueError):
    """A file, setting or argument is wrong (exit status 2)."""


def refuse(problems: list[str]) -> None:
    """Raise Stopped if there are any problems. Several are listed, each on a line of its own."""
    if len(problems) > 1:
        raise Stopped("\n- ".join([f"there are {len(problems)} problems.", *problems]))
    if problems:
        raise Stopped(problems[0])
