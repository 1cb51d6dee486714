"""The `gymnasium` rig: an environment in this process is the plant."""
