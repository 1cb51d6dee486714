"""The `external` rig: the plant runs each trial itself, and reports its cost."""
