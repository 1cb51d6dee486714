"""Tune PID gains on each loop's frequency response, measured by probing the reference."""
