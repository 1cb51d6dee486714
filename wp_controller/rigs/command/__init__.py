"""The `command` rig: parameters go to any nodes, and a program of the user's runs the trial."""
