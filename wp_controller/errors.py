"""The two ways in which a command fails, one for each exit status."""


class Stopped(Exception):
    """The run or the check cannot go on (exit status 1)."""


class BadInput(ValueError):
    """A file, setting or argument is wrong (exit status 2)."""
